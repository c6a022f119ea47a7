"""The root of the supervision tree. A failed or doubtful commit is a crash: all is rebuilt from the store."""

import contextlib
import logging

import trio

from actors.ids import Ids
from actors.node import Node
from actors.ports import StoreFailed, World
from actors.refusals import Refusal, unavailable
from actors.settings import Settings
from actors.slots import DRAINING_SLICE
from actors.store import catalog
from actors.store.log import Store
from actors.store.schema import migrate
from actors.vault import Vault
from fairlane.durations import SECOND

logger = logging.getLogger("fairlane")
FIRST_RETRY_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 2.0


class Runtime:
    def __init__(self, world: World, settings: Settings, secret_key: bytes) -> None:
        self.world = world
        self.settings = settings
        self.draining = False
        self._vault = Vault(secret_key, world.entropy)
        self._node: Node | None = None  # also while it recovers, when its first tenants already make calls
        self._opened = trio.Event()
        self._trouble = "the server is starting"

    @property
    def node(self) -> Node:
        """Raises a refusal while the runtime takes no requests."""
        if self.draining:
            raise unavailable("the server is shutting down")
        if self._node is None or not self._opened.is_set():
            raise unavailable(self._trouble)
        return self._node

    async def opened(self) -> None:
        while not self._opened.is_set():
            await self._opened.wait()

    async def run(self) -> None:
        """Serve until cancelled. Ends by itself only if the data is not for this release or this key."""
        pause = FIRST_RETRY_SECONDS
        while True:
            began = trio.current_time()
            try:
                await self._serve()
            except* StoreFailed as failures:
                self._trouble = "the store cannot write"
                logger.error(
                    "the store failed, so doors answer 503 until it is back: %s", first_leaf(failures)
                )
            was_well = trio.current_time() - began > LONGEST_RETRY_SECONDS
            pause = FIRST_RETRY_SECONDS if was_well else min(2 * pause, LONGEST_RETRY_SECONDS)
            await trio.sleep(pause)
            if self.draining:
                await trio.sleep_forever()

    async def drain(self) -> None:
        """Rule D7. Afterwards, cancelling `run` interrupts only calls that outlasted the grace period."""
        self.draining = True
        if self._node is not None:
            await self._drain(self._node)

    async def _drain(self, node: Node) -> None:
        with trio.move_on_after((self.settings.grace + DRAINING_SLICE) / SECOND):
            await node.drain()
        with contextlib.suppress(Refusal):
            await node.store.flushed()

    async def _serve(self) -> None:
        with contextlib.closing(await self.world.open_database()) as database:
            await migrate(database, self.world.now())
            store = Store(database)
            for environment, name, sealed in await catalog.any_secret(store):
                self._vault.open(environment, name, sealed)
            ids = Ids(self.world.now, await catalog.last_id(store))
            await self._operate(Node(self.world, self.settings, self._vault, store, ids))

    async def _operate(self, node: Node) -> None:
        node.crew.spawn(self._open_doors, node)
        await node.run()

    async def _open_doors(self, node: Node) -> None:
        self._node = node
        try:
            await node.recover()
            self._opened.set()
            await trio.sleep_forever()
        finally:
            if self._opened.is_set():
                self._opened, self._trouble = trio.Event(), "the store cannot write"
            self._node = None


def first_leaf(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
