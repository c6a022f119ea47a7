"""A tenant whose actors fail is rebuilt from the store, and the others do not notice."""

import pytest

from actors.lane import Lane
from fairlane.durations import SECOND
from sim.running import simulated
from tests.rules.projects import WORK, endpoint, project, trigger
from tests.rules.watching import most_at_once, starts

ORDERS = project(endpoint("orders"), trigger("job", "orders"), job=WORK)


async def planted_bug():
    raise ZeroDivisionError("planted")


@pytest.mark.rule("C7", "Q2")
@pytest.mark.parametrize("failures", [1, 4])
@simulated(slots=2)
async def test_a_failing_tenant_is_rebuilt_while_another_goes_on(sim, failures):
    runs = {}
    for tenant in ("failing", "healthy"):
        await sim.publish(ORDERS, tenant=tenant)
        runs[tenant] = [(await sim.send("orders", 5, tenant=tenant)).run for _ in range(4)]

    for _ in range(failures):
        await sim.advance("2s")
        sim.machine.runtime.node.tenants["failing"].crew.spawn(planted_bug)
        await sim.advance("100ms")
        assert "planted" in sim.history.errors.pop()
        assert (await sim.send("orders", 5, tenant="failing")).code == "UNAVAILABLE"
        runs["healthy"].append((await sim.send("orders", 5, tenant="healthy")).run)
    await sim.advance("2s")
    runs["failing"].append((await sim.send("orders", 5, tenant="failing")).run)
    await sim.drain(within="1m")

    for own in runs.values():
        assert {sim.state(run) for run in own} == {"succeeded"}
        assert [run for run in starts(sim) if run in own] == own
        assert most_at_once(sim, among=own) == 1
    healthy = [step for step in sim.steps if step.run in runs["healthy"]]
    assert not any(step.cut_off for step in healthy)
    assert healthy[-1].ended_at - healthy[0].at < (5 * len(healthy) + 1) * SECOND
    assert sum(step.cut_off for step in sim.steps) == failures
    assert (await sim.status())["slots"]["held"] == {}


@pytest.mark.rule("C7")
@simulated(slots=2)
async def test_a_restarted_tenant_goes_on_at_once_and_a_dismissed_one_leaves_nothing(sim):
    for tenant in ("restarted", "dismissed"):
        await sim.publish(ORDERS, tenant=tenant)
    runs = [(await sim.send("orders", 5, tenant=tenant)).run for tenant in ("restarted", "dismissed")]
    await sim.advance("1s")
    node, began = sim.machine.runtime.node, sim.now

    await node.restart("restarted")
    await node.dismiss("dismissed")

    assert sim.now - began < SECOND // 10
    assert [step.cut_off for step in sim.steps[:2]] == [True, True]
    assert (await sim.send("orders", 5, tenant="restarted")).code is None
    assert (await sim.send("orders", 5, tenant="dismissed")).code == "NOT_FOUND"
    await sim.advance("1m")
    assert [sim.state(run) for run in runs] == ["succeeded", "running"]
    assert (await sim.status())["slots"]["held"] == {}


@simulated()
async def test_a_fault_while_an_event_is_taken_leaves_the_tenant_able_to_go_on(sim):
    def queue_and_fail(lane, *arguments):
        queue(lane, *arguments)
        raise ZeroDivisionError("planted")

    await sim.publish(ORDERS)
    queue = Lane.queue
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lane, "queue", queue_and_fail)
        assert (await sim.send("orders", 1)).code == "UNAVAILABLE"
    await sim.advance("5s")
    assert "planted" in sim.history.errors.pop()
    assert sim.history.errors == []

    run = (await sim.send("orders", 1)).run
    await sim.advance("5s")
    assert sim.state(run) == "succeeded"
