"""The side-by-side workloads. Each takes a fresh system and returns its figures, by row."""

import json
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from benchmarks import BenchmarkError
from benchmarks.contenders.base import Contender
from benchmarks.load import Connection, flood
from benchmarks.marks import Marks, new_marks
from benchmarks.waiting import wait_until

Figures = dict[str, float]

STEPS_PER_RUN = 3
WARM_UP_RUNS = 32
BURST_SECONDS = 3.0
MAX_BURST_RUNS = 50_000
REPLIES = 200
LONG_STEPS = 10_000
CRASH_AT_STEP = 5_000
STEPS_AFTER_CRASH = 1_000
SETTLE_SECONDS = 1.0


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was seen."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def results_of(runs: int) -> range:
    """What runs numbered from 0 return and mark: each step adds one."""
    return range(STEPS_PER_RUN, STEPS_PER_RUN + runs)


def time_burst(port: int, door: str, runs: int) -> float:
    """Seconds from the first POST to the last run's last step."""
    with new_marks() as marks:
        requests = list(marks.requests(door, runs))
        began = time.monotonic()
        flood(port, requests)
        return marks.finish_time(results_of(runs)) - began


def sustained_rate(time_runs: Callable[[int], float]) -> tuple[float, int]:
    """Runs a second in the first burst that lasts long enough, and the runs made in all.

    Contenders differ fiftyfold, so no one size suits all. The bursts that prove too short are the warm-up.
    """
    runs = total = WARM_UP_RUNS
    seconds = time_runs(runs)
    while True:
        runs = min(max(WARM_UP_RUNS, round(runs / seconds * BURST_SECONDS)), MAX_BURST_RUNS)
        seconds = time_runs(runs)
        total += runs
        if seconds >= BURST_SECONDS * 2 / 3 or runs == MAX_BURST_RUNS:
            return runs / seconds, total


def time_replies(port: int, door: str, count: int) -> list[float]:
    """Seconds that one caller waits for each of its runs, one after another."""
    waits = []
    with new_marks() as marks, closing(Connection(port)) as connection:
        for request, result in zip(marks.requests(door, count), results_of(count), strict=True):
            began = time.monotonic()
            answer = connection.exchange(request)
            waits.append(time.monotonic() - began)
            if json.loads(answer) != result:
                raise BenchmarkError(f"a run answered {answer!r} instead of {result}")
    return waits


def memory_at_rest(system: Contender) -> float:
    time.sleep(SETTLE_SECONDS)
    system.processes.require_alive()
    return system.memory_mib()


def throughput(system: Contender) -> Figures:
    system.start()
    rate, runs = sustained_rate(partial(time_burst, system.port, system.door(system.workload)))
    system.confirm_succeeded(runs)
    return {system.workload: rate}


def reply(system: Contender) -> Figures:
    system.start()
    waits = time_replies(system.port, system.door("reply"), WARM_UP_RUNS + REPLIES)
    system.confirm_succeeded(len(waits))
    return {f"reply_p{percent}": percentile(waits[WARM_UP_RUNS:], percent) * 1000 for percent in (50, 99)}


def long(system: Contender) -> Figures:
    system.start()
    with new_marks() as marks:
        flood(system.port, marks.requests(system.door("long"), 1, steps=LONG_STEPS))
        seconds = marks.finish_time(range(1, LONG_STEPS + 1)) - marks.read()[0][1]
    system.confirm_succeeded(1)
    return {"long": (LONG_STEPS - 1) / seconds}


def resume(system: Contender) -> Figures:
    steps = CRASH_AT_STEP + STEPS_AFTER_CRASH
    system.start()
    with new_marks() as marks:
        flood(system.port, marks.requests(system.door("resume"), 1, steps=steps))
        marks.wait_for(CRASH_AT_STEP, every=0.005)
        killed = time.monotonic()
        system.processes.kill()
        reached = max(number for number, _ in marks.read())
        if reached == steps:
            raise BenchmarkError("the run ended before it could be killed")
        system.start()
        resumed = _first_time_of(marks, reached + 1)
        _first_time_of(marks, steps)
    system.confirm_succeeded(1)
    return {"resume": resumed - killed}


def _first_time_of(marks: Marks, step: int) -> float:
    marks.wait_for(step)  # steps that are done again leave more marks, never fewer
    wait_until(lambda: step in dict(marks.read()), f"step {step:,}", every=0.2)
    return next(moment for number, moment in marks.read() if number == step)


def start(system: Contender) -> Figures:
    """From an empty data folder to the result of a first run; then the memory, at rest."""
    began = time.monotonic()
    system.start()
    time_replies(system.port, system.door("reply"), 1)
    seconds = time.monotonic() - began
    memory = memory_at_rest(system)
    system.confirm_succeeded(1)
    return {"start": seconds, "idle": memory}


WORKLOADS: dict[str, Callable[[Contender], Figures]] = {
    "burst": throughput,
    "serial": throughput,
    "reply": reply,
    "long": long,
    "resume": resume,
    "start": start,
}
