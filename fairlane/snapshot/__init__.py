"""Saves a running script's stack at a boundary, and continues it in another process.

A snapshot may be declined at any boundary, but must never be wrong. docs/snapshots.md explains how.
Most runs never need one, so the code that takes and loads them is imported on first use.
"""

import importlib
from collections.abc import Callable, Mapping
from types import FrameType, ModuleType

from fairlane.snapshot.errors import Declined, Obstacle, Unusable
from fairlane.snapshot.landmarks import note_landmarks
from fairlane.snapshot.names import DUE, IMPORTED, TICK
from fairlane.snapshot.program import Program

__all__ = [
    "DUE",
    "HELPERS",
    "TICK",
    "Declined",
    "Obstacle",
    "Program",
    "Unusable",
    "capture",
    "preload",
    "restore",
]

# Prepared code needs these among its builtins, beside DUE and TICK.
HELPERS: dict[str, object] = {IMPORTED: note_landmarks}


def preload() -> None:
    """Import now what `restore` will need."""
    for module in ("loading", "frames", "prologue", "recipes"):
        importlib.import_module(f"{__name__}.{module}")


def capture(
    program: Program, modules: Mapping[str, ModuleType], frame: FrameType, extra: object, limit: int
) -> bytes:
    """Save a run whose innermost frame, `frame`, is making a call. Raises Declined.

    `modules` are the run's own, the script's first. Call this on the run's stack, and not from an
    `except` block: the exception being handled is taken to be the script's.
    """
    from fairlane.snapshot import saving

    return saving.capture(program, modules, frame, extra, limit)


def restore(
    program: Program, blob: bytes, load: Callable[[str], ModuleType], finish: Callable[[], object]
) -> tuple[object, Callable[[], object]]:
    """Load a snapshot into fresh modules, in the current context. Raises Unusable.

    Returns `extra` and a function that continues the run: `finish` stands in for the pending call,
    and the result is that of `main`.
    """
    from fairlane.snapshot import loading

    return loading.restore(program, blob, load, finish)
