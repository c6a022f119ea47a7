"""What is tried out before a draft becomes a version: its requirements, and the loading of its scripts."""

import functools
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec.structs import replace

from actors.ports import InstallFailed, Launch, Packages, WorkerProcess
from actors.project.draft import Draft
from actors.project.requirements import require_index
from actors.refusals import Refusal
from actors.settings import Settings
from actors.workers.process import Launcher
from actors.workers.spawning import Spawner
from actors.workers.worker import Worker
from fairlane.worker import wire

Launching = Callable[[Launch], Awaitable[WorkerProcess]]


async def with_packages(draft: Draft, packages: Packages, preferred: str | None, confined: bool) -> Draft:
    """Pins its requirements, unless they are already, and installs them."""
    try:
        if confined:
            require_index(draft.config.requirements)
        pins = draft.pins
        if pins is None:
            pins = await packages.resolve(draft.config.requirements, preferred, confined)
        if pins:
            await packages.install(pins, confined)
    except (InstallFailed, ValueError) as failure:
        raise Refusal("BAD_PROJECT", f"its requirements cannot be installed:\n{failure}") from None
    return replace(draft, pins=pins)


async def rehearse(draft: Draft, launch: Launching, settings: Settings, confined: bool = False) -> None:
    """Load each script in a worker, so that a missing package is refused now and fails no run later."""

    async def files() -> dict[str, bytes]:
        return draft.files

    worker = Worker(0, True, settings)
    worker.send(wire.Check(list(draft.config.scripts)))
    cause = await worker.serve(functools.partial(launch, Launch(0, draft.pins, confined)), files)
    if confined and not worker.ever_heard:
        raise Refusal(
            "FORBIDDEN",
            f"tenant {draft.config.tenant} is not marked trusted, and this machine cannot confine its "
            f"scripts. A confined worker was tried, and {cause}",
        )
    if worker.problems is None:
        raise Refusal("BAD_PROJECT", f"the worker that was loading the project's scripts ended: {cause}")
    if worker.problems:
        raise Refusal("BAD_PROJECT", "\n".join(worker.problems))


async def rehearse_here(draft: Draft) -> None:
    """Without a server."""
    with tempfile.TemporaryDirectory() as scratch:
        launcher = Launcher(Spawner(Path(scratch)), Settings(), Path(scratch))
        if draft.config.requirements:
            draft = await with_packages(draft, launcher.packages, None, confined=False)
        await rehearse(draft, launcher.launch, Settings())
