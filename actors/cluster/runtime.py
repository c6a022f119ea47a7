"""The runtime as one node of a cluster. Losing the lease is a crash like any other, and it joins anew."""

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import trio
from msgspec.structs import replace

from actors.cluster import routes
from actors.cluster.founding import shared_vault
from actors.cluster.lease import LAPSED, Fenced, Lease
from actors.cluster.node import ClusterNode
from actors.cluster.ports import Errand, Links, NotHere
from actors.ids import NodeIds
from actors.node import Node
from actors.ports import Database, HttpRequest, NotSent, StoreFailed, World
from actors.refusals import unavailable
from actors.runtime import Runtime
from actors.settings import Settings
from actors.store import catalog
from actors.store.log import Store
from actors.store.schema import migrate
from fairlane.durations import SECOND
from fairlane.worker.calls import HttpAnswer

T = TypeVar("T")
HANDOVER_SECONDS = 10  # that a drain may take beyond the grace period


class ClusterRuntime(Runtime):
    _node: ClusterNode | None

    def __init__(self, world: World, settings: Settings, secret_key: bytes, links: Links) -> None:
        super().__init__(world, settings, secret_key)
        self._links = links
        self._key = secret_key

    @property
    def node(self) -> ClusterNode:
        """A node that drains still takes requests: the tenants are here, or it knows where they went."""
        if self._node is None or not self._opened.is_set():
            raise unavailable("the server is shutting down" if self.draining else self._trouble)
        return self._node

    def node_of(self, epoch: int) -> ClusterNode:
        """A request that waited out a freeze was given up by its sender, and must not be obeyed now."""
        node = self._node if self._opened.is_set() else None
        if node is None or node.lease.epoch != epoch or not node.lease.holds:
            raise NotHere
        return node

    async def answer(self, epoch: int, function: Errand, arguments: Sequence[Any]) -> Any:
        """The other end of `Links.ask`."""
        node = self.node_of(epoch)
        return await routes.only_here(lambda _: function(node, *arguments))

    async def at_owner(self, function: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        node = self.node
        return await node.routes.follow(
            lambda _: function(node, *arguments), lambda seat: self._links.ask(seat, function, arguments)
        )

    async def _drain(self, node: Node) -> None:
        with trio.move_on_after(self.settings.grace / SECOND + HANDOVER_SECONDS):
            await node.drain()

    async def _serve(self) -> None:
        links, world = self._links, self.world
        with (
            contextlib.closing(await links.open_database()) as control,
            contextlib.closing(await links.open_database()) as database,
        ):
            await migrate(database, world.now())
            vault = await shared_vault(control, world.entropy, self._key, self._key, links.first_token)
            last_id = await catalog.last_id(Store(database))
            lease = await Lease.take(control, links, self.settings.lease)
            ids = NodeIds(world.now, last_id, lease.number)
            store = Store(Fenced(database, lease, ids))
            await control.label(lease.epoch)
            await database.label(lease.epoch)

            async def send_request(request: HttpRequest) -> HttpAnswer:
                if not lease.holds:
                    raise NotSent(LAPSED)
                return await world.send_request(request)

            fenced_world = replace(world, send_request=send_request)
            node = ClusterNode(fenced_world, self.settings, vault, store, ids, links, control, lease)
            node.crew.spawn(_hang_up_at_the_end, lease, control, database)
            with lease.scope:
                await self._operate(node)
            raise StoreFailed(LAPSED)


async def _hang_up_at_the_end(lease: Lease, *databases: Database) -> None:
    """Only closing interrupts a statement, and behind a partition one would never return."""
    try:
        await trio.sleep_forever()
    finally:
        lease.end()
        for database in databases:
            database.close()
