"""Signals and results: what one run waits for from outside, or from another."""

import pytest

from actors.refusals import Refusal
from sim.running import simulated
from sim.traffic.signals import signal
from sim.world.timing import Timing
from tests.rules.projects import ECHO, HOLD, project, script
from tests.rules.watching import settled, start_many

pytestmark = pytest.mark.rule("W6")
PAID = "def main(event): return checkpoint('paid', key=event.data, timeout='1d')"
CALLS = "def main(event): return result(start({!r}, event.data))"
MANY = script("job", max_concurrency=9)


async def results(sim, *runs):
    return [(await sim.finish(run))["result"] for run in runs]


@simulated()
async def test_a_signal_continues_the_run_that_has_waited_longest_for_its_name_and_key(sim):
    await sim.publish(project(MANY, job=PAID))
    other, first = await sim.start("job", 7), await sim.start("job", 42)
    await settled(sim)
    second = await sim.start("job", "42")
    await settled(sim)
    await sim.crash()

    assert await signal(sim, "sent", "42") is None
    assert await signal(sim, "paid", "42", {"sum": 5}) == first
    await sim.crash()

    assert await settled(sim, other, first, second) == ["waiting", "succeeded", "waiting"]
    assert await results(sim, first) == [{"sum": 5}]
    assert (await sim.run(second))["waiting_for"] == "checkpoint paid for 42"


@simulated(timing=Timing(query=1000))
async def test_early_signals_are_kept_in_order_and_each_is_taken_once(sim):
    await sim.publish(project(MANY, job=PAID, tell="def main(event): signal('paid', 1, event.data)"))
    await signal(sim, "paid", "1", "a")
    await sim.finish(await sim.start("tell", "b"))
    await sim.crash()

    first = await results(sim, await sim.start("job", 1))
    for _ in range(3):
        sim.nursery.start_soon(sim.start, "job", 1)
    await settled(sim)

    rest = [run["result"] for run in await sim.runs("job", "succeeded")]
    assert (first, rest, len(await sim.runs("job", "waiting"))) == (["a"], ["a", "b"], 2)


@simulated()
async def test_a_wait_that_has_ended_otherwise_takes_no_signal(sim):
    await sim.publish(project(MANY, job=PAID))
    stopped, continued, late = await start_many(sim, "job", 3, 1)
    await settled(sim)
    await sim.steer(stopped, "stop")
    await sim.steer(continued, "continue", "by hand")

    assert "TimeoutError" in (await sim.finish(late, "2d"))["error"]
    assert await signal(sim, "paid", "1", "kept") is None
    assert await results(sim, continued, await sim.start("job", 1)) == ["by hand", "kept"]
    assert sim.rows("SELECT * FROM waits") == sim.rows("SELECT * FROM signals") == []


@simulated()
async def test_a_signal_stays_in_its_environment_and_needs_a_printable_key(sim):
    for env in ("prod", "dev"):
        await sim.publish(project(job=PAID), env=env)
    run = await sim.start("job", 1, env="prod")
    await signal(sim, "paid", "1", env="dev")

    with pytest.raises(Refusal, match="key is printable text"):
        await signal(sim, "paid", "\0", env="prod")
    assert "text or a whole number" in (await sim.finish(await sim.start("job", [1], env="dev")))["error"]
    assert await settled(sim, run) == ["waiting"]


@simulated(slots=1)
async def test_a_fan_out_gets_every_result_across_crashes(sim):
    parent = "def main(event): return [result(run) for run in [start('job', n) for n in range(20)]]"
    await sim.publish(project(MANY, parent=parent, job="def main(event): sleep(1); return event.data * 2"))
    run = await sim.start("parent")
    for _ in range(5):
        await sim.advance(0.5)
        await sim.crash()

    assert await results(sim, run) == [list(range(0, 40, 2))]
    assert len(await sim.runs("job")) == 20


@pytest.mark.parametrize("ending", ["failed: TypeError", "was stopped", "was dropped: version 2 deleted"])
@simulated()
async def test_the_result_of_a_run_that_did_not_succeed_raises(sim, ending):
    parent = "def main(event): return result(event.data)"
    await sim.publish(project(parent=parent, job="def main(event): checkpoint('go') + 1"))
    holder, queued = await start_many(sim, "job", 2)
    target = holder if "failed" in ending else queued
    run = await sim.start("parent", target)
    await settled(sim)

    if "dropped" in ending:
        await sim.publish(project(parent=parent))
    else:
        await sim.steer(target, "continue" if target == holder else "stop")

    assert (await sim.finish(run))["error"].startswith(f"RunFailed: {target} {ending}")


@simulated()
async def test_result_times_out_and_knows_only_its_own_environment(sim):
    files = project(parent="def main(event): result(event.data, timeout='1h')", job=HOLD)
    for env in ("prod", "dev"):
        await sim.publish(files, env=env)
    held = await sim.start("job", env="prod")

    for env, name, error in [("prod", held, "Timeout"), ("dev", held, "Lookup"), ("dev", "x", "Lookup")]:
        assert (await sim.finish(await sim.start("parent", name, env=env)))["error"].startswith(error)


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(
            project(script("job", concurrency_key="top"), top=CALLS.format("job"), job=ECHO), id="one key"
        ),
        pytest.param(
            project(
                script("job", concurrency_key="top"),
                top=CALLS.format("middle"),
                middle=CALLS.format("job"),
                job=ECHO,
            ),
            id="through another run",
        ),
        pytest.param(project(script("top", max_concurrency=3), top=CALLS.format("top")), id="every place"),
    ],
)
@simulated()
async def test_waiting_for_a_run_that_needs_the_waiters_place_raises(sim, files):
    await sim.publish(files)

    assert "RuntimeError: deadlock" in (await sim.finish(await sim.start("top"), "1m"))["error"]


@simulated()
async def test_a_place_that_will_come_free_is_no_deadlock_until_a_publish_takes_it_away(sim):
    def files(limit):
        tables = [
            script(name, concurrency_key="one", max_concurrency=limit) for name in ("top", "job", "hold")
        ]
        return project(*tables, top=CALLS.format("job"), job=ECHO, hold=HOLD)

    await sim.publish(files(2))
    for limit, state in ((2, "succeeded"), (1, "failed")):
        holder, top = await sim.start("hold"), await sim.start("top")
        assert await settled(sim, top) == ["waiting"]
        await sim.publish(files(limit))
        await sim.steer(holder, "stop")
        assert await settled(sim, top) == [state]


@simulated()
async def test_a_deadlock_on_a_scripts_own_limit_is_found_while_another_holds_its_new_key(sim):
    """Rule C6 keeps the waiter in its child's way, long after the key's own holder has gone."""
    top = "def main(event): return event.data or (checkpoint('go'), result(start('top', 1)))"
    await sim.publish(project(top=top, hold=HOLD))
    holder, waiter = await sim.start("hold"), await sim.start("top")
    await settled(sim, holder, waiter)
    await sim.publish(project(script("top", concurrency_key="hold"), top=top, hold=HOLD))
    await sim.steer(waiter, "continue")

    assert "RuntimeError: deadlock" in (await sim.finish(waiter, "1m"))["error"]


@simulated()
async def test_a_deadlock_is_found_though_another_holder_past_a_lowered_limit_can_end(sim):
    top = "def main(event): return result(start(event.data, 'hold')) if event.data else checkpoint('go')"
    await sim.publish(project(script("top", max_concurrency=3), top=top, hold=HOLD))
    patient, third, waiter = [await sim.start("top", data) for data in ("hold", None, "top")]
    assert await settled(sim, patient, third, waiter) == ["waiting"] * 3
    await sim.publish(project(top=top, hold=HOLD))

    assert "RuntimeError: deadlock" in (await sim.finish(waiter, "1m"))["error"]
    assert sim.state(patient) == "waiting"
