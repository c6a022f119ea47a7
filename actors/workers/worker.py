"""One worker process as the runtime sees it: which runs execute there, and whether it still answers."""

import logging
from collections.abc import Awaitable, Callable
from typing import Protocol

import msgspec
import trio

from actors.confinement import hearing
from actors.ports import WorkerGone, WorkerProcess, elapsed
from actors.settings import Settings
from actors.tenancy.meter import Meter
from fairlane.durations import SECOND, describe
from fairlane.worker import wire

logger = logging.getLogger("fairlane")
_PINGS_PER_TIMEOUT = 4
_RELAUNCH_SECONDS = 1
_MOST_UNREAD = 8  # messages that a confined worker may be ahead of one of its runs
_CATCH_UP_SECONDS = 0.005


class NoRoom(WorkerGone):
    """It was never launched, because of its tenant's quota."""


class WorkerDied(msgspec.Struct, frozen=True):
    worker: "Worker"
    cause: str
    unexplained: bool  # one of its runs may be to blame


class WorkerRetiring(msgspec.Struct, frozen=True):
    worker: "Worker"


class Listener(Protocol):
    @property
    def unread(self) -> int: ...

    def tell(self, message: WorkerDied | WorkerRetiring) -> None: ...

    def hand(self, message: wire.FromRun) -> None: ...


class Worker:
    """Only attached runs are heard, so nothing from a worker that a run has left can reach it."""

    def __init__(
        self,
        version: int,
        isolated: bool,
        settings: Settings,
        meter: Meter | None = None,
        confined: bool = False,
    ) -> None:
        self.version = version
        self.isolated = isolated
        self.attached: dict[int, Listener] = {}
        self.pinned = 0  # parked runs whose progress exists only here
        self.usable = True  # takes more runs
        self.alive = True
        self.asked_back: dict[int, int] = {}  # since when each run's slot has been wanted
        self.problems: list[str] | None = None
        self._settings = settings
        self._meter = meter
        self._confined = confined
        self._winding_down = False
        self._flushing = False
        self._outbox: list[wire.ToWorker] = []
        self._posted = trio.Event()
        self._process: WorkerProcess | None = None
        self._doomed: set[int] = set()
        self._heard = self.ever_heard = self._used = False
        self._killed_for: tuple[str, bool] | None = None

    @property
    def welcomes(self) -> bool:
        return self.usable and not self._winding_down

    @property
    def unused(self) -> bool:
        return not self.attached and not self.pinned

    def send(self, message: wire.ToWorker) -> None:
        if type(message) is wire.Pause:
            self.asked_back.setdefault(message.run, elapsed())
        elif self._meter and self._meter.quota and type(message) is wire.Resume:
            self._meter.charge(len(message.answer or b""))
        self._post(message)

    def _post(self, message: wire.ToWorker) -> None:
        """At once for a lone run. With several, the writer's task sends a batch."""
        if self._flushing and self._process is not None:  # the process bounds what is left unread
            self._process.send([message])
        elif self._outbox or len(self.attached) > 1 or not (self.ever_heard and self.alive):
            self._outbox.append(message)
        elif self._process is not None and self._process.send([message]):
            return
        self._posted.set()

    def attach(self, run: int, listener: Listener) -> None:
        self.attached[run] = listener
        self.asked_back.pop(run, None)
        self._used = True

    def detach(self, run: int) -> None:
        self.attached.pop(run, None)
        self.asked_back.pop(run, None)
        self._doomed.discard(run)
        if self.isolated:
            self.usable = False
        self._kill_if_vacated()

    def retire(self, doomed: int | None = None) -> None:
        """A thread cannot be killed: to end the step of run `doomed`, move the others out, then kill."""
        if doomed is not None:
            self._doomed.add(doomed)
        if self.usable:
            self.usable = False
            for listener in self.attached.values():
                listener.tell(WorkerRetiring(self))
        self._kill_if_vacated()

    def wind_down(self) -> None:
        """Like `retire`, but a run whose progress exists only here may stay until that is safe."""
        if self.unused:
            self.retire()
        elif self.ever_heard:
            self._winding_down = True
            for run in self.attached:
                self._post(wire.Pause(run))

    def spare(self, run: int) -> None:
        """Its step ended by itself."""
        self._doomed.discard(run)

    def _kill_if_vacated(self) -> None:
        if not self.usable and self.attached.keys() <= self._doomed:
            self._kill("it was retired", unexplained=False)

    def _kill(self, cause: str, unexplained: bool) -> None:
        self.usable = self.alive = False
        self._killed_for = self._killed_for or (cause, unexplained)
        if self._process is not None:
            self._process.kill()

    async def serve(
        self, launch: Callable[[], Awaitable[WorkerProcess]], files: Callable[[], Awaitable[dict[str, bytes]]]
    ) -> str:
        """Returns the cause of the worker's end."""
        try:
            process = self._process = await launch()
            try:
                folder = f"{self.version:x}" if self.version else ""
                self._outbox.insert(0, wire.Load(await files(), self._settings.worker_limits(), folder))
                if self._killed_for:
                    process.kill()
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._write, process)
                    nursery.start_soon(self._watch)
                    cause = await self._read(process)
                    nursery.cancel_scope.cancel()
            finally:
                self.usable = self.alive = False
                await process.aclose()
        except NoRoom:
            self._kill(cause := "its tenant has no room for it", unexplained=False)
        except WorkerGone as gone:
            cause = str(gone)
        self.usable = self.alive = False
        if not self.ever_heard and not self._killed_for:
            logger.error("a worker ended before it could run anything: %s", cause)
            await trio.sleep(_RELAUNCH_SECONDS if self.attached else 0)
        cause, unexplained = self._killed_for or (cause, True)
        for run, listener in list(self.attached.items()):
            if run in self.asked_back and not self.ever_heard:  # or it would keep its slot while none starts
                listener.hand(wire.Paused(run, saved=True))
            else:
                listener.tell(WorkerDied(self, cause, unexplained and self.ever_heard))
        return cause

    async def _write(self, process: WorkerProcess) -> None:
        while True:
            messages, self._outbox, self._posted = self._outbox, [], trio.Event()
            if messages:
                process.send(messages)
            self._flushing = True
            await process.flush()
            self._flushing = False
            await self._posted.wait()

    async def _read(self, process: WorkerProcess) -> str:
        while True:
            try:
                messages = await process.receive()
            except WorkerGone as gone:
                return str(gone)
            self._heard = self.ever_heard = True
            for message in messages:
                if isinstance(message, wire.Checked):
                    self.problems = message.problems
                    self.retire()
                elif not isinstance(message, wire.Alive) and (listener := self.attached.get(message.run)):
                    listener.hand(self._vetted(message) if self._is_watched else message)
                    while self._confined and listener.unread > _MOST_UNREAD:
                        await trio.sleep(_CATCH_UP_SECONDS)

    @property
    def _is_watched(self) -> bool:
        return self._confined or bool(self._meter and self._meter.quota)

    def _vetted(self, message: wire.FromRun) -> wire.FromRun:
        """In place of a message that cannot be taken, the end of its run."""
        error = hearing.objection(message, self._settings) if self._confined else None
        if not (error := error or (self._meter.hear(message) if self._meter else None)):
            return message
        self.send(wire.Forget(message.run))
        return wire.Finished(message.run, "", error=error)

    async def _watch(self) -> None:
        """A worker answers a ping at any boundary, so silence means that a script has reached none."""
        timeout = self._settings.boundary_timeout
        interval = timeout // _PINGS_PER_TIMEOUT
        silent = idle = 0
        while True:
            self._heard = self._used = False
            self.send(wire.Ping())
            await trio.sleep(interval / SECOND)
            silent = 0 if self._heard else silent + 1
            idle = 0 if self._used or self.attached or self.pinned else idle + interval
            if silent >= _PINGS_PER_TIMEOUT:
                self._kill(f"a script ran for {describe(timeout)} without reaching a call or a loop", True)
            elif self._confined and self._keeps_a_slot():
                waited = describe(self._settings.yield_timeout)
                self._kill(f"a step kept its slot for {waited} after it was asked back", True)
            elif idle >= self._settings.worker_idle_timeout and not self.isolated:
                self.retire()

    def _keeps_a_slot(self) -> bool:
        deadline = elapsed() - self._settings.yield_timeout
        return any(since <= deadline and run in self.attached for run, since in self.asked_back.items())
