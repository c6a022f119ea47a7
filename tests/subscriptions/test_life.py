"""A subscription through publishes, pauses, failures and crashes, on virtual time."""

import contextlib
import itertools

import pytest
from msgspec.structs import replace

from actors import controls, requests
from actors.refusals import Refusal
from fairlane.durations import SECOND
from sim.running import simulate, simulated
from sim.subscriptions.project import SCRIPT, files
from sim.subscriptions.provider import KEY_HEADER, Created, Provider, live
from sim.world import machine
from sim.world.timing import Timing

HANDLER = '\n[[scripts.alert.triggers]]\nkind = "system"\non = ["marked.failing"]\n'


async def publish(sim, style="plain", topic="a", by_name=False, script=True, edit=("", "")):
    """Returns the event trigger's part of the report, or the leftovers if there is none."""
    project = files(style, topic, script) | {"alert.py": "def main(event): return event.data"}
    project["fairlane.toml"] = project["fairlane.toml"].replace(*edit) + HANDLER
    return part(await sim.publish(project, script=SCRIPT if by_name else None))


def part(report):
    return next((each for each in report["triggers"] if each["kind"] == "event"), report["leftovers"])


async def status(sim):
    return part((await sim.status())["environments"][0])


async def flip(sim, switch, thrown=True):
    with sim.machine.connection() as node:
        [home] = await requests.environments(node, None, None)
        return part(await controls.flip(home, switch, SCRIPT, thrown))


async def alerts(sim):
    await sim.drain()
    return [run["result"] for run in await sim.runs("alert") if "subscription" in run["result"]]


def methods(sim):
    return " ".join(each.method for each in sim.requests)


def topics(sim):
    return [each.topic for each in live(sim.history)]


@pytest.mark.rule("T8", "L2")
@simulated()
async def test_twenty_publishes_and_restarts_make_one_subscription_and_a_pause_none(sim):
    Provider(sim)
    for number in range(20):
        trigger = await publish(
            sim, by_name=number % 3 == 0, edit=('timeout = "2s"', f'timeout = "{number + 1}s"')
        )
        assert (trigger["state"], trigger["subscription"]) == ("subscribed", 1)
        await sim.crash()
    assert [each.url for each in live(sim.history)] == [trigger["url"]]
    assert (await sim.finish((await sim.send(trigger["path"], {"n": 1})).run))["result"] == "event"

    assert (await flip(sim, "paused"))["state"] == "unsubscribed"

    assert (methods(sim), topics(sim)) == ("POST DELETE", [])
    assert (await sim.send(trigger["path"], {"n": 2})).runs == []


@pytest.mark.rule("I4")
@simulated()
async def test_an_equal_body_is_a_repeat_for_fifteen_minutes(sim):
    Provider(sim)
    path = (await publish(sim))["path"]
    first = await sim.send(path, {"n": 1})
    await sim.advance("14m")
    again, other = await sim.send(path, {"n": 1}), await sim.send(path, {"n": 2})
    await sim.advance("2m")
    late = await sim.send(path, {"n": 1})
    assert [each.duplicate for each in (first, again, other, late)] == [False, True, False, False]


@pytest.mark.rule("I3", "T8")
@simulated()
async def test_a_filter_and_a_delivery_id_apply_without_a_new_subscription(sim):
    Provider(sim)
    await publish(sim)
    keys = 'kind = "event"', 'kind = "event", when = { type = "x" }, delivery_id = "body:id"'
    path = (await publish(sim, edit=(keys[0], keys[1].replace(", ", "\n"))))["path"]
    bodies = [{"id": 1, "type": "x"}, {"id": 1, "type": "x", "try": 2}, {"id": 2, "type": "y"}]
    sent = [await sim.send(path, body) for body in bodies]
    assert [(len(each.runs), each.duplicate) for each in sent] == [(1, False), (1, True), (0, False)]
    assert methods(sim) == "POST"


@pytest.mark.rule("L4", "L5")
@simulated()
async def test_off_keeps_the_subscription_and_only_a_publish_by_name_undoes_a_pause(sim):
    Provider(sim)
    await publish(sim)
    assert (await flip(sim, "off"))["state"] == (await flip(sim, "off", False))["state"] == "subscribed"
    await flip(sim, "paused")
    await sim.crash()
    assert (await publish(sim, topic="b"))["silenced"] == f"{SCRIPT} is paused"
    assert methods(sim) == "POST DELETE"

    assert (await publish(sim, topic="b", by_name=True))["state"] == "subscribed"
    assert topics(sim) == ["b"]


@pytest.mark.rule("T8", "T5")
@simulated()
async def test_a_new_request_or_url_deletes_the_old_subscription_first(sim, monkeypatch):
    Provider(sim)
    await publish(sim)
    await publish(sim, topic="b")
    with sim.machine.connection() as node:
        await requests.rotate(*await requests.environments(node, None, None), SCRIPT)
    await sim.advance("1s")
    world = machine.World
    monkeypatch.setattr(machine, "World", lambda **ports: replace(world(**ports), public_url="https://new"))
    await sim.crash()
    await sim.advance("1s")

    assert methods(sim) == "POST" + " DELETE POST" * 3
    assert len({each.url for each in sim.history.all(Created)}) == 3
    assert [each.url for each in live(sim.history)] == ["https://new" + (await status(sim))["path"]]


@pytest.mark.rule("L2")
@pytest.mark.parametrize("script", [True, False], ids=["its trigger", "its script"])
@simulated()
async def test_a_subscription_is_deleted_after_all_that_declared_it_is_removed(sim, script):
    Provider(sim)
    path = (await publish(sim))["path"]
    await sim.crash()
    assert await publish(sim, topic=None, script=script) == []
    assert (topics(sim), (await sim.send(path, {})).code) == ([], "NOT_FOUND")
    assert sim.rows("SELECT key FROM source_state") == []


@pytest.mark.rule("X4", "L2")
@simulated()
async def test_an_old_address_gets_its_delete_with_the_credential_that_was_its_own(sim):
    Provider(sim)
    project = files("plain", "a")
    config = project["fairlane.toml"].replace(
        "timeout", 'auth = { kind = "bearer", secret = "TOKEN" }, timeout'
    )
    for address, token in (
        ("provider", "first-token"),
        ("provider", "second-token"),
        ("moved", "third-token"),
    ):
        moved = config.replace("provider.example", f"{address}.example")
        await sim.publish(project | {"fairlane.toml": moved}, {"TOKEN": token})
        await sim.crash()
    assert [(each.url[8:13], each.headers["authorization"]) for each in sim.requests] == [
        ("provi", "Bearer first-token"),
        ("provi", "Bearer second-token"),
        ("moved", "Bearer third-token"),
    ]
    [(stored,)] = sim.rows("SELECT value FROM source_state")
    assert b"-token" not in stored


@pytest.mark.rule("L2", "L3", "L4", "T7")
@pytest.mark.parametrize("mishap", ["unreachable", "reset", "hang", "500 with no effect", "403"])
@simulated()
async def test_a_failed_delete_parks_the_trigger_until_it_is_published_by_name(sim, mishap):
    Provider(sim, [None, mishap])
    path = (await publish(sim))["path"]
    parked = await flip(sim, "paused")
    assert parked["state"] == "parked" and f"publish --script {SCRIPT}" in parked["note"]
    assert (await sim.send(path, {})).runs == []
    await sim.advance("1d")
    await sim.crash()
    assert (await publish(sim, topic="b"))["state"] == "parked"
    assert methods(sim) == "POST DELETE"
    [alert] = await alerts(sim)
    assert (alert["subscription"], alert["parked"]) == (f"{SCRIPT}/event", True)

    assert (await publish(sim, topic="b", by_name=True))["state"] == "subscribed"
    assert (methods(sim), topics(sim)) == ("POST DELETE DELETE POST", ["b"])


@pytest.mark.rule("L3")
@simulated()
async def test_a_parked_trigger_starts_nothing_and_is_reported_after_its_removal(sim):
    Provider(sim, [None, "403"])
    path = (await publish(sim))["path"]
    await publish(sim, topic="b")
    assert (await sim.send(path, {})).runs == []
    assert (await sim.events())[-1]["left_out"] == {SCRIPT: "its trigger event is parked"}
    [leftover] = await publish(sim, topic=None)
    assert "parked" in leftover and "403" in leftover

    assert await publish(sim, topic=None, by_name=True) == []
    assert (methods(sim), topics(sim)) == ("POST DELETE DELETE", [])


@pytest.mark.rule("L4")
@simulated()
async def test_a_parked_trigger_is_still_reported_when_a_webhook_takes_its_name(sim):
    Provider(sim, [None, "403"])
    await publish(sim)
    config = f'scripts.{SCRIPT}.triggers = [{{ kind = "webhook", name = "event" }}]'
    [leftover] = (await sim.publish(files("plain", None) | {"fairlane.toml": config}))["leftovers"]
    assert "parked" in leftover


@pytest.mark.rule("L3")
@simulated()
async def test_a_release_goes_on_past_a_refused_delete_but_not_past_one_that_could_not_leave(sim):
    Provider(sim, [None, "403", "unreachable", "403"])
    await publish(sim)
    await flip(sim, "paused")
    assert (await publish(sim, by_name=True))["state"] == "parked"
    fresh = await publish(sim, by_name=True)
    assert fresh["subscription"] == 2 and "deleted by hand" in fresh["note"]
    assert "subscription 1 failed: it answered 403" in (await sim.events())[-1]["note"]


@pytest.mark.rule("T8")
@simulated()
async def test_a_subscription_that_was_given_up_is_not_taken_for_its_successor(sim):
    Provider(sim, [None, "403", "403", "500 with no effect"])
    await publish(sim, "listed")
    await flip(sim, "paused")
    await publish(sim, "listed", "b", by_name=True)
    await sim.crash()
    await sim.advance("1m")
    assert ((await status(sim))["subscription"], topics(sim)) == (2, ["a", "b"])


@pytest.mark.rule("L3")
@simulated()
async def test_a_corrected_unsubscribe_is_used_for_the_release(sim):
    Provider(sim, [None, "403"])
    await publish(sim, edit=("/hooks/{id}", "/wrong/{id}"))
    await flip(sim, "paused")
    await publish(sim, by_name=True)
    assert [each.path for each in sim.requests] == ["/hooks", "/wrong/1", "/hooks/1", "/hooks"]


@pytest.mark.rule("T7", "T8")
@simulated()
async def test_a_provider_that_is_down_is_tried_with_backoff_and_marked_failing_once(sim):
    provider = Provider(sim, ["unreachable"] * 1000)
    assert (await publish(sim))["state"] == "failing"
    await sim.advance("10m")
    gaps = [later.at - earlier.at for earlier, later in itertools.pairwise(sim.requests)]
    assert gaps[0] < SECOND and gaps[-1] >= 60 * SECOND and len(gaps) < 20
    assert (await sim.status())["environments"][0]["failing_connections"] == ["provider"]
    await sim.crash()
    await sim.advance("1m")
    provider.mishaps.clear()
    await sim.advance("3m")
    assert ((await status(sim))["state"], topics(sim), len(await alerts(sim))) == ("subscribed", ["a"], 1)


@pytest.mark.rule("T8")
@simulated()
async def test_a_refused_subscribe_waits_for_the_next_publish(sim):
    Provider(sim, ["403"])
    assert 'it answered 403 {"message":"not now"}' in (await publish(sim))["note"]
    await sim.advance("1d")
    assert methods(sim) == "POST"
    assert (await publish(sim))["state"] == "subscribed"


@pytest.mark.rule("D3")
@simulated()
async def test_a_429_is_waited_out_however_often_one_publishes(sim):
    Provider(sim, ["429", None, "429"])
    await publish(sim)
    await publish(sim)
    await sim.advance("5s")
    assert (await flip(sim, "paused"))["state"] == "unsubscribing"
    await sim.advance("5s")
    assert (methods(sim), topics(sim), await alerts(sim)) == ("POST POST DELETE DELETE", [], [])
    assert sim.requests[1].at - sim.requests[0].at >= 4 * SECOND


@simulated()
async def test_requests_keep_to_the_rate_of_their_connection(sim):
    Provider(sim)
    for topic in "ab":
        await publish(sim, topic=topic, edit=("timeout", 'rate = "1/m", timeout'))
    await sim.advance("5m")
    assert [round(each.at / SECOND / 60) for each in sim.requests] == [0, 1, 2]


@pytest.mark.rule("T8", "D3")
@pytest.mark.parametrize("mishap", ["reset", "hang", "500"])
@pytest.mark.parametrize(
    ("style", "sent"),
    [("plain", "POST"), ("keyed", "POST POST"), ("listed", "POST GET"), ("issued", "POST GET DELETE POST")],
)
@simulated()
async def test_a_subscribe_in_doubt_is_never_sent_again_blindly(sim, mishap, style, sent):
    Provider(sim, [mishap])
    for _ in range(2):
        await publish(sim, style)
        await sim.advance("1h")
        await sim.crash()
    assert (methods(sim), topics(sim)) == (sent, ["a"])
    assert (await status(sim))["state"] == ("parked" if style == "plain" else "subscribed")
    assert len({each.headers.get(KEY_HEADER) for each in sim.requests}) == 1


@pytest.mark.rule("L3")
@pytest.mark.parametrize(
    ("mishap", "edit"), [("500 with no effect", ("", "")), (None, ("json =", 'id = "x", json ='))]
)
@simulated()
async def test_a_subscription_that_cannot_be_named_is_parked_and_then_made_afresh(sim, mishap, edit):
    Provider(sim, [mishap])
    assert "delete any subscription to this URL" in (await publish(sim, edit=edit))["note"]
    assert (await publish(sim))["state"] == "parked"
    assert (await publish(sim, by_name=True))["state"] == "subscribed"
    assert methods(sim) == "POST POST"


@pytest.mark.rule("D7")
@simulated()
async def test_a_shutdown_lets_a_request_end_and_leaves_the_next_for_the_restart(sim):
    Provider(sim)
    await publish(sim)
    sim.history.trap("during a request", lambda: sim.nursery.start_soon(sim.shut_down))
    with contextlib.suppress(Refusal):
        await publish(sim, topic="b")
    await sim.advance("1m")
    assert methods(sim) == "POST DELETE"
    await sim.boot()
    await sim.advance("1s")
    assert ((await status(sim))["state"], topics(sim)) == ("subscribed", ["b"])


@pytest.mark.rule("D7")
@simulated(timing=Timing(query=1000))
async def test_a_shutdown_in_the_midst_of_recovery_lets_a_request_end(sim):
    Provider(sim)
    for name in ("prod", "recovered-later"):
        await sim.publish({"fairlane.toml": ""}, env=name)
    sim.history.trap("during a request", sim.machine.power_off)
    with contextlib.suppress(Refusal):
        await publish(sim, "keyed")
    await sim.advance("1s")
    sim.history.trap("during a request", lambda: sim.nursery.start_soon(sim.shut_down))
    await sim.boot()
    await sim.advance("1m")
    assert [each.cut_off for each in sim.requests] == [True, False]


@pytest.mark.rule("D1", "T8", "L2", "L3")
@pytest.mark.parametrize("style", ["plain", "keyed", "listed", "issued"])
@pytest.mark.parametrize("moment", ["before a commit", "after a commit", "during a request"])
def test_a_crash_at_any_step_makes_no_second_subscription(style, moment):
    crashes = []

    async def crashing(sim, nth):
        def count():
            if next(moments) < nth:
                sim.history.trap(moment, count)
            else:
                crashes.append(nth)
                sim.machine.power_off()

        Provider(sim)
        moments = itertools.count()
        sim.history.trap(moment, count)
        for topic in "aabb":
            with contextlib.suppress(Refusal):
                await publish(sim, style, topic)
            await sim.boot()
            await sim.advance("5s")
            assert len(topics(sim)) <= 1
        sim.history.clear_traps()
        if (await status(sim))["state"] != "parked":
            assert topics(sim) == ["b"]
        elif style != "plain":
            await publish(sim, style, "b", by_name=True)
            assert topics(sim) == ["b"]

    for nth in itertools.takewhile(lambda nth: nth == len(crashes), itertools.count()):
        simulate(lambda sim, nth=nth: crashing(sim, nth))
    assert len(crashes) >= 3
