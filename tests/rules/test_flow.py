"""Flow control at the key: a limit for each value, throttles, `on_busy`, priorities and timeouts."""

import itertools

import pytest
import trio

from actors.ids import parse_id
from actors.reports import waiting
from actors.store import flow
from fairlane.durations import HOUR, SECOND
from sim.running import simulated
from sim.traffic.retries import retry
from tests.rules.projects import ECHO, GET, HOLD, WORK, connection, project, script
from tests.rules.watching import ended_at, settled, start_many, starts, watch_reads

BY_ID = script("job", concurrency_by="id")


def home(sim):
    return sim.machine.runtime.node.tenants["default"].environments["prod"]


async def start_each(sim, *values):
    return [await sim.start("job", {"id": value}) for value in values]


def seconds(sim, runs):
    times = starts(sim)
    return [round((times[run] - times[runs[0]]) / SECOND) for run in runs]


async def shown(sim):
    return (await sim.status())["environments"][0]["scripts"][0]


@pytest.mark.rule("W1")
@simulated(key_window=2)
async def test_each_value_has_its_own_limit_and_order(sim):
    await sim.publish(project(script("job", concurrency_by="id", max_concurrency=2), job=HOLD))
    ones = await start_each(sim, 1, 1.0, 1, 1)
    others = await start_each(sim, "1", True, "x" * 5000, "\0\ud800", {"a": 1})
    missing = [await sim.start("job", data) for data in (None, {"id": None}, [])]
    await sim.crash()

    assert await settled(sim, *ones) == ["waiting", "waiting", "queued", "queued"]
    assert await settled(sim, *others, *missing) == ["waiting"] * 7 + ["queued"]
    why = await waiting.why(home(sim), parse_id(missing[2], "run"))
    assert ([each["id"] for each in why["holders"]], why["ahead"]) == (missing[:2], 0)
    assert [each["id"] for each in (await shown(sim))["behind"]] == ones[:2]
    await sim.steer(ones[1], "continue")
    assert await settled(sim, *ones) == ["waiting", "succeeded", "waiting", "queued"]


@pytest.mark.rule("W1")
@simulated(key_window=4)
async def test_one_values_backlog_stays_on_disk_and_holds_up_no_other(sim):
    await sim.publish(project(BY_ID, job="def main(event): event.data.get('hold') and checkpoint('go')"))
    holder = await sim.start("job", {"id": 1, "hold": True})
    backlog = await start_each(sim, *[1] * 60)
    await sim.crash()
    assert await settled(sim, *await start_each(sim, 2)) == ["succeeded"]

    reads = watch_reads(sim)
    await sim.steer(holder, "continue")
    await sim.drain()
    await settled(sim)

    assert [run for run in starts(sim) if run in backlog] == backlog
    assert max(reads) <= 4 and sum(reads) < 4 * len(backlog)
    key = home(sim).keys["job"]
    assert not key._lines and not key._values


@pytest.mark.rule("W1")
@simulated()
async def test_a_publish_gives_unfinished_runs_their_values_by_the_new_path(sim):
    await sim.publish(project(job=HOLD))
    runs = [await sim.start("job", {"id": id, "shop": shop}) for id, shop in ("ax", "ay", "bx")]

    await sim.publish(project(BY_ID, job=HOLD))
    assert await settled(sim, *runs) == ["waiting", "queued", "waiting"]
    await sim.publish(project(script("job", concurrency_by="shop"), job=HOLD))
    assert await settled(sim, *runs, await sim.start("job", {"shop": "x"})) == ["waiting"] * 3 + ["queued"]


@pytest.mark.rule("W1")
@simulated()
async def test_scripts_that_share_a_key_share_each_value_and_a_retry_keeps_its_own(sim):
    other = script("other", concurrency_key="job", concurrency_by="customer.id")
    await sim.publish(project(BY_ID, other, job=HOLD, other="def main(event): 1 / 0"))
    failed = (await sim.finish(await sim.start("other", {"customer": {"id": 1}})))["id"]
    await start_each(sim, 1)
    free = await sim.start("other", {"customer": {"id": 2}})

    assert await settled(sim, await retry(sim, failed), free) == ["queued", "failed"]


@pytest.mark.rule("W6")
@simulated()
async def test_waiting_for_a_run_is_a_deadlock_only_within_ones_own_value(sim):
    job = "def main(event): return 'to' in event.data and result(start('job', {'id': event.data['to']}))"
    await sim.publish(project(BY_ID, job=job))

    assert await settled(sim, *[await sim.start("job", {"id": n, "to": 1}) for n in (1, 2)]) == [
        "failed",
        "succeeded",
    ]


@pytest.mark.rule("W2")
@simulated()
async def test_a_throttle_spaces_starts_in_order_across_restarts_and_publishes(sim):
    tables = script("job", max_concurrency=9, throttle={"rate": "2/m"})
    await sim.publish(project(tables, job=ECHO))
    runs = await start_many(sim, "job", 5)
    await sim.advance(40)
    await sim.crash()
    await sim.publish(project(tables, job=ECHO, new=ECHO))

    assert (await shown(sim))["throttled_until"]
    assert (await waiting.why(home(sim), parse_id(runs[-1], "run")))["cause"] == "throttle"
    await sim.drain()
    assert seconds(sim, runs) == [0, 30, 60, 90, 120]
    await settled(sim)
    assert sim.rows("SELECT * FROM throttles") == []


@pytest.mark.rule("W2")
@pytest.mark.parametrize("limits", [{}, {"concurrency_by": "id"}])
@simulated()
async def test_a_throttle_by_value_delays_no_other_value(sim, limits):
    await sim.publish(project(script("job", throttle={"rate": "1/m", "by": "id"}, **limits), job=ECHO))
    runs = await start_each(sim, *"aaabb")
    await sim.advance(10)
    await sim.crash()
    await sim.steer(runs.pop(1), "stop")
    await sim.drain()

    assert seconds(sim, runs) == [0, 60, 0, 60]


@pytest.mark.rule("W2")
@simulated()
async def test_publishing_a_faster_throttle_takes_effect_at_once(sim):
    await sim.publish(project(script("job", throttle={"rate": "1/d"}), job=ECHO))
    runs = await start_many(sim, "job", 2)
    await sim.publish(project(script("job", throttle={"rate": "1/s"}), job=ECHO))

    assert await settled(sim, *runs) == ["succeeded"] * 2


@pytest.mark.rule("C4")
@pytest.mark.parametrize("flow", [{"throttle": {"rate": "9/s"}}, {"concurrency_by": "id"}, {"timeout": "1d"}])
@simulated()
async def test_a_limit_that_is_lowered_below_its_holders_admits_nobody(sim, flow):
    await sim.publish(project(script("job", max_concurrency=2), job=HOLD))
    runs = await start_many(sim, "job", 3)
    await settled(sim)
    await sim.publish(project(script("job", **flow), job=HOLD))

    assert await settled(sim, *runs) == ["waiting", "waiting", "queued"]


@pytest.mark.rule("W4")
@simulated()
async def test_skip_drops_a_newcomer_but_not_what_was_queued_before(sim):
    await sim.publish(project(BY_ID, job=HOLD))
    holder, earlier = await start_each(sim, 1, 1)
    await sim.publish(project(script("job", concurrency_by="id", on_busy="skip"), job=HOLD))
    skipped, other = await start_each(sim, 1, 2)
    await sim.crash()

    assert await settled(sim, holder, earlier, skipped, other) == ["waiting", "queued", "dropped", "waiting"]
    assert f"job: it was skipped, because {holder} had not ended" in (await sim.events())[2]["note"]
    await sim.steer(other, "continue")
    await sim.finish(other)
    assert await settled(sim, *await start_each(sim, 2)) == ["waiting"]


@pytest.mark.rule("W4", "C7")
@pytest.mark.parametrize("crash", [False, True])
@simulated()
async def test_replace_stops_the_holder_and_the_newest_starts_after_its_call(sim, crash):
    sim.connection("erp", latency="10s")
    await sim.publish(project(connection(), script("job", on_busy="replace"), job=GET))
    holder = await sim.start("job")
    await sim.advance(1)
    second, newest = await start_many(sim, "job", 2)
    await sim.advance(1)
    assert [sim.state(run) for run in (holder, second, newest)] == ["running", "dropped", "queued"]
    if crash:
        await sim.crash()

    assert await settled(sim, holder, newest) == ["stopped", "succeeded"]
    assert starts(sim)[newest] >= ended_at(sim, holder)
    notes = [event["note"] for event in await sim.events()]
    assert f"replaced by {second}" in notes[0] and f"replaced by {newest}" in notes[1] and not notes[2]


@pytest.mark.rule("W5")
@pytest.mark.parametrize("high, low", [(5, 0), (0, -5)])
@simulated(slots=1, slice=HOUR)
async def test_a_higher_priority_gets_four_turns_in_five(sim, high, low):
    tables = script("high", priority=high), script("low", priority=low, max_concurrency=2)
    await sim.publish(project(*tables, high=WORK, low=WORK))
    await sim.start("high", 5)
    lows, highs = await start_many(sim, "low", 6, 1), await start_many(sim, "high", 12, 1)
    await sim.drain()

    order = list(starts(sim))[1:]
    assert "".join("h" if run in highs else "l" for run in order) == "hhhhl" * 3 + "lll"
    assert [run for run in order if run in lows] == lows


@pytest.mark.rule("W5")
@simulated(slots=1, slice=HOUR)
async def test_priority_never_reorders_a_key_or_starves_the_lowest_of_many(sim):
    names = [f"p{number}" for number in range(5)]
    tables = [script(name, priority=number) for number, name in enumerate(names)]
    shared = script("mate", concurrency_key="p4", priority=-1)
    await sim.publish(project(*tables, shared, mate=WORK, **dict.fromkeys(names, WORK)))
    await sim.start("p4", 5)
    runs = [await sim.start(name, 1) for name in itertools.islice(itertools.cycle([*names, "mate"]), 120)]
    await sim.drain()

    order = list(starts(sim))
    of_key = sorted(runs[4::6] + runs[5::6])
    assert [run for run in order if run in of_key] == of_key
    assert 20 < order.index(runs[0]) <= 27


@pytest.mark.rule("C7")
@pytest.mark.parametrize("body", ["sleep('1d')", "checkpoint('go')", "while True: sleep(7)", "work(999)"])
@simulated()
async def test_a_timeout_fails_the_run_and_frees_its_place(sim, body):
    job = WORK.replace("work(event.data)", body)
    await sim.publish(project(script("job", timeout="1m"), job=job))
    first, second = await start_many(sim, "job", 2)
    await sim.advance(20)
    await sim.crash()
    await sim.publish(project(script("job", timeout="2m"), job=job))
    await sim.drain()

    assert [(await sim.run(run))["error"][:12] for run in (first, second)] == ["TimeoutError"] * 2
    lengths = [(ended_at(sim, run) - starts(sim)[run]) // SECOND for run in (first, second)]
    assert lengths == pytest.approx([60, 120], abs=1)


@simulated()
async def test_a_timeout_that_passes_during_a_request_or_downtime_still_fails_the_run(sim):
    sim.connection("erp", latency="20s")
    await sim.publish(project(connection(), script("job", timeout="5s"), job=GET))
    for up in (10, 1):
        run = await sim.start("job")
        await sim.advance(up)
        assert sim.state(run) == "running"
        await sim.crash(down=10)
        assert "timeout" in (await sim.finish(run))["error"]
    assert len(sim.requests) == 2


@simulated()
async def test_a_run_that_ends_while_a_publish_finds_its_value_is_left_alone(sim):
    async def slowly(*arguments):
        found = await unlined(*arguments)
        await trio.sleep(5)
        return found

    await sim.publish(project(job="def main(event): sleep(12)"))
    run, unlined = await sim.start("job", {"id": 1}), flow.unlined
    await sim.advance("4s")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(flow, "unlined", slowly)
        await sim.publish(project(BY_ID, job=HOLD))

    assert sim.state(run) == "succeeded"
    assert sim.rows("SELECT line FROM runs") == [(None,)]
