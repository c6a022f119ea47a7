"""Plays the generated scenarios of many seeds, over all cores."""

import functools
import multiprocessing
import os
import signal
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sim.generator import generate
from sim.playing import play
from sim.scenario.action import Table
from sim.scenario.model import parse

_SEEDS_PER_ERRAND = 5


class Verdict(NamedTuple):
    summary: dict[str, Any]
    reached: Counter[str]


def try_seed(seed: int, generate: Callable[[int], Table] = generate) -> Verdict:
    try:
        outcome = play(parse(generate(seed)))
    except Exception as error:  # a pool waits for ever for an exception that it cannot unpickle
        raise RuntimeError(f"seed {seed} cannot be played: {error}") from error
    return Verdict(outcome.summary(), outcome.reached)


def sweep(
    seeds: range, jobs: int | None = None, generate: Callable[[int], Table] = generate
) -> Iterator[Verdict]:
    """In the order of the seeds."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = min(jobs or cores, len(seeds) // _SEEDS_PER_ERRAND)
    trying = functools.partial(try_seed, generate=generate)
    if jobs <= 1:
        yield from map(trying, seeds)
    else:
        with multiprocessing.get_context("spawn").Pool(jobs, _leave_interrupts_to_parent) as pool:
            yield from pool.imap(trying, seeds, _SEEDS_PER_ERRAND)


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
