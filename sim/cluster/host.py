"""One node's machine, which can crash, freeze, lose its lines, and keep its own time."""

import contextlib
import contextvars
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import trio
from msgspec.structs import replace

from actors.cluster.ports import Errand, Links, Seat, SharedDatabase
from actors.cluster.runtime import ClusterRuntime
from actors.ports import HttpRequest, Launch, NoAnswer, NotSent, StoreFailed, WorkerGone, WorkerProcess, World
from actors.refusals import unavailable
from actors.settings import Settings
from actors.vault import KEY_BYTES
from fairlane.durations import SECOND
from fairlane.worker.calls import HttpAnswer
from sim.cluster.database import Session
from sim.cluster.line import Line
from sim.world.machine import ConnectionLost
from sim.world.timing import Dice
from sim.world.workers import Worker

if TYPE_CHECKING:
    from sim.cluster.machine import Cluster

T = TypeVar("T")
HOST: contextvars.ContextVar["Host | None"] = contextvars.ContextVar("host", default=None)
_DOWN = "the machine is down"


class Host:
    def __init__(self, cluster: "Cluster", name: str, dice: Dice) -> None:
        self.name = name
        self.runtime: ClusterRuntime | None = None
        self.freezes = 0
        self.skew = 0  # of its wall clock
        self.rate = 1.0  # of its other clock
        self.to_database = Line(cluster.clock, dice)
        self.to_peers = Line(cluster.clock, dice)
        self._cluster = cluster
        self._dice = dice
        self._scopes: dict[trio.CancelScope, None] = {}
        self._requests: dict[trio.CancelScope, None] = {}
        self._sessions: list[Session] = []
        self._workers: list[Worker] = []
        self._doom = 0.0

    @property
    def is_busy(self) -> bool:
        return any(worker in self._cluster.workers.alive for worker in self._workers)

    def power_on(self) -> None:
        if self.runtime is not None:
            return
        cluster = self._cluster

        async def open_database() -> SharedDatabase:
            if self.runtime is not runtime:
                raise StoreFailed(_DOWN)
            self._sessions.append(Session(cluster.server, self.to_database, self.rate))
            return self._sessions[-1]

        async def launch_worker(launch: Launch) -> WorkerProcess:
            if self.runtime is not runtime:
                raise WorkerGone(_DOWN)
            self._workers.append(await cluster.workers.launch(launch.hash_seed))
            return self._workers[-1]

        async def send_request(request: HttpRequest) -> HttpAnswer:
            if self.runtime is not runtime:
                raise NotSent(_DOWN)
            return await cluster.apart(None, lambda: self._send(request))

        async def ask(seat: Seat, function: Errand, arguments: Sequence[Any]) -> Any:
            return await cluster.forward(self, seat, lambda node: function(node, *arguments))

        world = World(
            now=lambda: cluster.clock.wall() + self.skew,
            entropy=self._dice.randbytes,
            open_database=open_database,
            launch_worker=launch_worker,
            send_request=send_request,
        )
        links = Links(
            holder=self.name,
            address=lambda: self.name,
            open_database=open_database,
            ask=ask,
            doom_workers=self._doom_workers,
            first_token="simulated",
            use_token=lambda _: None,
        )
        runtime = self.runtime = ClusterRuntime(world, self._settings(), bytes(KEY_BYTES), links)
        cluster.nursery.start_soon(self._serve, runtime)

    def drift(self, skew: int, rate: float) -> None:
        """The rate counts from the next lease that it takes."""
        self.skew, self.rate = skew, rate
        if self.runtime is not None:
            self.runtime.settings = self._settings()

    def _settings(self) -> Settings:
        return replace(self._cluster.settings, lease=round(self._cluster.settings.lease / self.rate))

    def power_off(self) -> None:
        self.runtime = None
        for session in self._sessions:
            session.close()
        self._sessions.clear()
        self._end_calls()
        for scope in self._scopes:
            scope.cancel()

    async def shut_down(self) -> None:
        """As on SIGTERM."""
        if (runtime := self.runtime) is not None and not runtime.draining:
            with contextlib.suppress(ConnectionLost):
                await self.execute(lambda _: runtime.drain())
                self.power_off()

    async def execute(self, work: Callable[[ClusterRuntime], Awaitable[T]]) -> T:
        """As one of its own tasks. Raises a refusal, which is ConnectionLost if no answer could come."""
        if (runtime := self.runtime) is None:
            raise unavailable(_DOWN)

        async def while_on() -> T:
            with trio.CancelScope() as scope:
                self._scopes[scope] = None
                try:
                    if self.runtime is runtime:
                        value = await work(runtime)
                        if self.runtime is runtime:
                            return value
                finally:
                    del self._scopes[scope]
            raise ConnectionLost

        return await self._cluster.apart(self, while_on)

    async def _serve(self, runtime: ClusterRuntime) -> None:
        if self.runtime is runtime:
            with contextlib.suppress(ConnectionLost):
                await self.execute(ClusterRuntime.run)

    async def _send(self, request: HttpRequest) -> HttpAnswer:
        with trio.CancelScope() as scope:
            self._requests[scope] = None
            try:
                return await self._cluster.network.send(request)
            finally:
                del self._requests[scope]
        raise NoAnswer("the connection was dropped")

    def _doom_workers(self, at: float) -> None:
        def watchdog() -> None:
            if self._doom == at:
                if any(each.executing and each in self._cluster.workers.alive for each in self._workers):
                    self._cluster.history.reach("a step ended by the watchdog")
                self._end_calls()

        self._doom, clock = at, self._cluster.clock
        clock.later(max(0, round(at * SECOND) - clock.elapsed), watchdog)

    def _end_calls(self) -> None:
        """A service that works on after this is in the window that fencing leaves, which is not simulated."""
        workers, self._workers = self._workers, []
        for worker in workers:
            worker.kill()
        for scope in self._requests:
            scope.cancel()
