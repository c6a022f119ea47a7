"""Work grows no faster than the project. It is counted in lines executed, which no clock can disturb."""

import sys
from pathlib import Path

import pytest

import actors
from sim.running import simulated
from tests.rules.projects import ECHO, endpoint, project, table, trigger

RUNTIME = str(Path(actors.__file__).parent)
FEW, MANY = 25, 200
SOURCES = {
    "an endpoint each": lambda name: endpoint(name) + trigger(name, name),
    "a schedule each": lambda name: table(f"[[scripts.{name}.triggers]]", kind="scheduler", cron="1 0 * * *"),
}


def lines_for_each_script(source, count):
    names, lines = [f"job{n}" for n in range(count)], 0

    def trace(frame, event, _):
        nonlocal lines
        lines += event == "line"
        return trace if frame.f_code.co_filename.startswith(RUNTIME) else None

    @simulated()
    async def publish_and_run_each(sim):
        await sim.publish(project(*map(SOURCES[source], names), **dict.fromkeys(names, ECHO)))
        for name in names if source == "an endpoint each" else ():
            await sim.send(name, 1)
        await sim.advance("2m")
        assert sim.rows("SELECT count(*) FROM runs WHERE state = 'succeeded'") == [(count,)]

    sys.settrace(trace)
    try:
        publish_and_run_each()
    finally:
        sys.settrace(None)
    return lines / count


@pytest.mark.parametrize("source", SOURCES)
def test_a_script_costs_the_same_in_a_large_project(source):
    assert 0 < lines_for_each_script(source, MANY) < 1.1 * lines_for_each_script(source, FEW)
