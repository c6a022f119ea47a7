"""Work grows no faster than the project. It is counted in lines executed, which no clock can disturb."""

import sys
from pathlib import Path

import pytest

import actors
from actors.reports.runs import newest_ids
from actors.store.runs import STATES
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


@simulated()
async def test_a_list_of_runs_needs_no_query_for_each_script(sim):
    names, asked = [f"job{n}" for n in range(60)], []
    await sim.publish(
        project(endpoint("all"), *(trigger(name, "all") for name in names), **dict.fromkeys(names, ECHO))
    )
    for _ in range(2):
        await sim.send("all", 1)
    await sim.advance("1m")

    def query(sql, parameters):
        asked.append(sql)
        return sim.rows(sql, *parameters)

    [(environment,)] = sim.rows("SELECT id FROM environments")
    stored = [run for (run,) in sim.rows("SELECT id FROM runs ORDER BY id DESC")]
    assert newest_ids(query, environment, STATES, None, 5, None) == stored[:5]
    assert len(asked) <= len(STATES) + 5
    assert newest_ids(query, environment, STATES, None, 70, stored[9]) == stored[10:80]
