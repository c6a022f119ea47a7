"""Builds a world around a coroutine, runs it to its end, and clears it away."""

import contextlib
import functools
import inspect
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

import trio
from msgspec.structs import replace

from actors.settings import Settings
from sim.cluster.machine import Cluster
from sim.history import History
from sim.simulation import Simulation
from sim.world.clock import Clock
from sim.world.machine import Machine
from sim.world.scheduler import ROUNDS, Scheduler
from sim.world.timing import Timing

# The one default that follows the real machine would make a seed mean something else on another.
SETTINGS = Settings(workers_per_version=2)
TIMING = Timing()


@contextlib.contextmanager
def new_machine(seed: int, settings: Settings, timing: Timing, nodes: int | None = None) -> Iterator[Machine]:
    with tempfile.TemporaryDirectory(prefix="fairlane-sim-") as folder:
        parts = seed, settings, timing, Clock(), History(), Path(folder).resolve()
        machine = Cluster(*parts, nodes) if nodes else Machine(*parts)
        with contextlib.closing(machine.disk.sqlite):
            yield machine


def operate(
    machine: Machine, seed: int, main: Callable[[Simulation], Awaitable[object]], rounds: int = ROUNDS
) -> None:
    """Start the machine, and give it to `main` once its doors are open. Raises Stuck."""

    async def powered() -> None:
        async with trio.open_nursery() as nursery:
            with machine.plugged_in(nursery):
                await machine.opened()
                await main(Simulation(machine, nursery))
            nursery.cancel_scope.cancel()

    Scheduler(machine.clock, machine.disk.timing.round, rounds).run(seed, powered)


def simulate(
    main: Callable[[Simulation], Awaitable[object]],
    *,
    seed: int = 0,
    timing: Timing = TIMING,
    **settings: Any,
) -> History:
    """`settings` are fields of Settings. Fails if the runtime raised an exception and carried on."""
    with new_machine(seed, replace(SETTINGS, **settings), timing) as machine:
        try:
            operate(machine, seed, main)
        finally:
            if machine.history.errors:
                raise AssertionError(f"the runtime failed:\n{machine.history.errors[0]}")
    return machine.history


def simulated(**options: Any) -> Callable[[Callable[..., Awaitable[object]]], Callable[..., None]]:
    """Makes a plain test of `async def test(sim, ...)`. The options are those of `simulate`."""

    def decorate(test: Callable[..., Awaitable[object]]) -> Callable[..., None]:
        @functools.wraps(test)
        def plain(**fixtures: Any) -> None:
            simulate(functools.partial(test, **fixtures), **options)

        vars(plain)["__signature__"] = inspect.Signature([*inspect.signature(test).parameters.values()][1:])
        return plain

    return decorate
