"""Throughput: with each kind of call, and over time."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks import APPS, BenchmarkError
from benchmarks.alone.finding import Finding
from benchmarks.alone.server import Server, moment
from benchmarks.contenders.fairlane import ALL_SLOTS, BURST, Script, project_files
from benchmarks.load import HOST, Connection, fetch, flood
from benchmarks.marks import new_marks
from benchmarks.processes import Processes
from benchmarks.workloads import STEPS_PER_RUN, sustained_rate, time_burst

STAND_IN_PORT = 8800
STEADY_SECONDS = 300
REQUESTS = Script("three_requests", "three_requests.py")
WRITES = Script("three_writes", "three_writes.py")
COUNT_WRITES = Script("count_writes", "count_writes.py", trigger="api_service")


def calls(scale: float) -> list[Finding]:
    """Burst sizes itself, so `scale` does not apply."""
    steps, requests, writes = rate_with_steps(), _rate_with_requests(), _rate_with_writes()
    return [
        Finding("Burst with three steps", steps, "runs/s"),
        Finding("Burst with three HTTP calls", requests, "runs/s"),
        Finding("Burst with three dataset writes", writes, "runs/s"),
        Finding("Dataset writes against steps", writes / steps, "x", above=1),
    ]


class _Newcomer(Server):
    port = 8701


def steady(scale: float) -> list[Finding]:
    """One burst after another, so that the load is full and the backlog is bounded.

    The machine's own speed drifts meanwhile, so at the end the server also takes turns with a new one.
    """
    project = project_files([BURST])
    with Server.serving("steady", project) as server:
        time_runs = partial(time_burst, server.port, server.door(BURST.name))
        warm_rate, _ = sustained_rate(time_runs)
        runs = round(warm_rate * 2)
        durations: list[float] = []
        while sum(durations) < STEADY_SECONDS * scale or len(durations) < 2:
            durations.append(time_runs(runs))
        tenth = max(1, len(durations) // 10)
        with _Newcomer.serving("newcomer", project) as new:
            time_new = partial(time_burst, new.port, new.door(BURST.name))
            time_new(runs)
            turns = [(time_new(runs), time_runs(runs)) for _ in range(tenth)]
        server.settle(BURST.name)
    first, last = (runs * tenth / sum(part) for part in (durations[:tenth], durations[-tenth:]))
    new_seconds, own_seconds = map(sum, zip(*turns, strict=True))
    return [
        Finding(f"First tenth of {sum(durations):.0f} s of load", first, "runs/s"),
        Finding("Last tenth", last, "runs/s"),
        Finding("Last against first", last / first, "x", above=0.9),
        Finding("Afterwards, against a new server", new_seconds / own_seconds, "x", above=0.9),
    ]


def rate_with_steps() -> float:
    with Server.serving("steps", project_files([BURST])) as server:
        return _burst(server, BURST)[0]


def _rate_with_requests() -> float:
    connection = f'[connections.stand_in]\nurl = "http://{HOST}:{STAND_IN_PORT}"\n'
    project = project_files([REQUESTS], settings=connection)
    with Server.serving("requests", project) as server, _stand_in(server):
        rate, runs = _burst(server, REQUESTS)
        _require_calls(fetch(STAND_IN_PORT, "/")["served"], runs)
    return rate


def _rate_with_writes() -> float:
    with Server.serving("writes", project_files([WRITES, COUNT_WRITES])) as server:
        rate, runs = _burst(server, WRITES)
        _require_calls(fetch(server.port, server.door(COUNT_WRITES.name), {}), runs)
    return rate


def _burst(server: Server, script: Script) -> tuple[float, int]:
    """Timed by the runs' own records, since a mark would be a fourth call."""

    def time_runs(runs: int) -> float:
        with new_marks() as marks:
            requests = list(marks.requests(server.door(script.name), runs))
            began = time.time()
            flood(server.port, requests)
            server.settle(script.name)
        # Runs start in order, so the last to end is among the newest.
        newest = server.runs(script.name, "succeeded", limit=2 * ALL_SLOTS)
        return max(moment(run, "ended_at") for run in newest) - began

    return sustained_rate(time_runs)


def _require_calls(seen: int, runs: int) -> None:
    if seen != runs * STEPS_PER_RUN:
        raise BenchmarkError(f"{runs:,} runs made {seen:,} calls, not {STEPS_PER_RUN} each")


@contextmanager
def _stand_in(server: Server) -> Iterator[None]:
    processes = Processes(server.folder)
    try:
        processes.spawn("stand-in", sys.executable, APPS / "stand_in.py", HOST, STAND_IN_PORT)
        server.retry_while_starting(lambda: Connection(STAND_IN_PORT).close())
        yield
    finally:
        processes.kill()
