"""One event, one run."""

import pytest
import trio

from actors.store import events
from fairlane.durations import SECOND
from sim.running import simulated
from tests.rules.projects import ECHO, HOLD, endpoint, project, trigger
from tests.rules.watching import settled, start_many

KEY = {"Idempotency-Key": "evt_1"}
ORDERS = project(endpoint("orders"), trigger("job", "orders"), job=ECHO)
ONE_IN_THE_LANE = project(endpoint("orders", queue_limit=1), trigger("job", "orders"), job=HOLD)


@pytest.mark.rule("I1")
@simulated()
async def test_a_delivery_sent_twice_at_once_and_after_a_restart_is_one_run(sim):
    await sim.publish(project(endpoint("orders"), trigger("job", "orders", delivery_id="body:id"), job=ECHO))
    sent = [sim.send_soon("orders", {"id": "evt_1"}) for _ in range(2)]
    await sim.until(lambda: all(each.done for each in sent))
    await sim.crash()
    sent.append(await sim.send("orders", {"id": "evt_1"}))

    [run] = await sim.runs()
    assert [(each.code, each.runs) for each in sent] == [(None, [run["id"]])] * 3
    assert sorted(each.duplicate for each in sent) == [False, True, True]


@pytest.mark.rule("I1")
@simulated()
async def test_a_key_is_separate_for_each_environment_door_and_script(sim):
    tables = endpoint("a"), endpoint("b"), trigger("one", "a"), trigger("two", "a"), trigger("one", "b")
    for env in ("prod", "staging"):
        await sim.publish(project(*tables, one=ECHO, two=ECHO), env=env)

    for duplicate in (False, True):
        sent = [await sim.send(door, 1, KEY, env=env) for env in ("prod", "staging") for door in "ab"]
        assert [(each.duplicate, len(each.runs)) for each in sent] == [(duplicate, 2), (duplicate, 1)] * 2
    assert len(await sim.runs()) == 6


@pytest.mark.rule("I1", "D1")
@simulated()
async def test_a_repeat_is_not_answered_before_the_original_is_on_disk(sim):
    await sim.publish(ORDERS)
    sim.disk.slowness = 5 * SECOND
    first = sim.send_soon("orders", 1, KEY)
    await sim.advance("1s")
    repeat = await sim.send("orders", 1, KEY)

    assert repeat.duplicate and first.done
    assert sim.rows("SELECT count(*) FROM runs") == [(1,)]


@pytest.mark.rule("I1")
@pytest.mark.parametrize("moment", ["before a commit", "during a commit", "after a commit"])
@simulated()
async def test_a_key_and_its_run_are_kept_or_lost_together(sim, moment):
    await sim.publish(ORDERS)
    sim.history.trap(moment, sim.machine.power_off)
    assert (await sim.send("orders", 1, KEY)).code == "LOST"
    await sim.boot()
    kept = bool(await sim.runs())

    retry = await sim.send("orders", 1, KEY)
    await sim.drain()

    assert retry.duplicate == kept
    assert [(run["id"], run["state"]) for run in await sim.runs()] == [(retry.run, "succeeded")]


@pytest.mark.rule("I1")
@simulated()
async def test_a_repeat_succeeds_at_a_full_lane(sim):
    await sim.publish(ONE_IN_THE_LANE)
    await settled(sim, (await sim.send("orders")).run)
    first = await sim.send("orders", 1, KEY)

    assert (await sim.send("orders")).code == "LANE_FULL"
    repeat = await sim.send("orders", 1, KEY)
    assert (repeat.code, repeat.runs) == (None, first.runs)


@pytest.mark.rule("I1")
@simulated()
async def test_a_repeated_call_gets_the_first_result_during_the_run_and_after_it(sim):
    slow = "def main(event): sleep(5); return event.data"
    await sim.publish(project(endpoint("quote"), trigger("job", "quote", "api_service"), job=slow))
    first = sim.send_soon("quote", "first", KEY)
    await sim.advance("1s")
    during = await sim.send("quote", "second", KEY)
    await sim.crash()
    after = await sim.send("quote", "third", KEY)

    assert (during.result, after.result) == ("first", "first")
    assert [run["id"] for run in await sim.runs()] == [after.run] and first.done


@pytest.mark.rule("I3", "I4")
@pytest.mark.parametrize(
    ("place", "within", "beyond"), [("body:id", "29d", "2d"), ("body-hash", "14m", "2m")]
)
@simulated()
async def test_a_key_is_forgotten_in_time(sim, place, within, beyond):
    await sim.publish(project(endpoint("orders"), trigger("job", "orders", delivery_id=place), job=ECHO))
    await sim.send("orders", {"id": 1})

    await sim.advance(within)
    assert (await sim.send("orders", {"id": 1})).duplicate
    await sim.advance(beyond)
    assert not (await sim.send("orders", {"id": 1})).duplicate


@pytest.mark.rule("I5")
@simulated()
async def test_equal_manual_runs_at_one_instant_are_separate(sim):
    await sim.publish(ORDERS)
    sim.clock.freeze()
    runs = await start_many(sim, "job", 3, {"id": 1})

    assert len(set(runs)) == 3
    assert await settled(sim, *runs) == ["succeeded"] * 3


@pytest.mark.rule("I6")
@simulated()
async def test_a_delivery_refused_by_a_full_lane_is_new_when_retried(sim):
    await sim.publish(ONE_IN_THE_LANE)
    await settled(sim, holder := (await sim.send("orders")).run)
    await sim.send("orders")
    assert (await sim.send("orders", 1, KEY)).code == "LANE_FULL"

    await sim.steer(holder, "continue")
    await settled(sim)
    retry = await sim.send("orders", 1, KEY)

    assert (retry.code, retry.duplicate, sim.state(retry.run)) == (None, False, "queued")


@pytest.mark.rule("I6", "D6")
@simulated()
async def test_a_delivery_refused_by_a_full_disk_is_new_when_retried(sim):
    await sim.publish(ORDERS)
    sim.disk.full = True
    assert (await sim.send("orders", 1, KEY)).code == "UNAVAILABLE"
    sim.disk.full = False
    await settled(sim)

    retry = await sim.send("orders", 1, KEY)

    assert not retry.duplicate
    assert (await sim.finish(retry.run))["result"] == 1


@pytest.mark.rule("I6", "Q5")
@simulated()
async def test_a_call_that_timed_out_in_the_queue_is_new_when_retried(sim):
    job = "def main(event): return event.data or checkpoint('go')"
    await sim.publish(project(endpoint("quote"), trigger("job", "quote", "api_service"), job=job))
    holder = await sim.start("job")
    assert (await sim.send("quote", "first", KEY)).code == "TIMEOUT"

    await sim.steer(holder, "continue")

    assert (await sim.send("quote", "retry", KEY)).result == "retry"


@pytest.mark.rule("I1", "Q2")
@simulated()
async def test_deliveries_that_come_together_share_a_lookup_and_keep_their_order(sim):
    await sim.publish(ORDERS)
    keys = ["a", "b", None, "a", "c", None, "b"] + [f"more{n}" for n in range(30)]
    asked = []

    async def claimed(store, environment, digests):
        asked.append(digests)
        await trio.sleep(0.1)
        return await look_up(store, environment, digests)

    look_up = events.claimed
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(events, "claimed", claimed)
        sent = []
        for number, key in enumerate(keys):
            sent.append(sim.send_soon("orders", number, {"Idempotency-Key": key} if key else {}))
            await sim.advance("1ms")
        await sim.advance("1m")

    assert len(asked) == 2
    assert [number for number, each in enumerate(sent) if each.duplicate] == [3, 6]
    assert [run["result"] for run in await sim.runs()] == [n for n in range(len(keys)) if n not in (3, 6)]
