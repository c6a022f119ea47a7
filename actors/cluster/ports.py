"""What a node of a cluster knows of the world, beyond actors/ports.py."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, Protocol

import msgspec

from actors.ports import Database

Errand = Callable[..., Awaitable[Any]]  # a module's function, of a node and plain values


class Seat(NamedTuple):
    """A row of `leases`. Each new holder, and each eviction, gives it an epoch that no seat has had."""

    number: int
    epoch: int
    beat: int
    holder: str | None
    address: str
    length: int  # of its lease
    draining: int
    tenants: int


class SharedDatabase(Database, Protocol):
    """A `read` outside any transaction commits by itself, so it may change rows too."""

    async def label(self, epoch: int) -> None: ...

    async def cut_off(self, epoch: int) -> None:
        """End the sessions with this label. A frozen node's open transaction would keep its rows locked."""


class NotHere(Exception):
    """The other node was not reached, or is not the one to ask. The request had no effect."""


class Links(msgspec.Struct, frozen=True, kw_only=True):
    holder: str  # the same at a new start only if the earlier process and its workers are surely gone
    address: Callable[[], str]  # for other nodes; known once the database has been opened
    open_database: Callable[[], Awaitable[SharedDatabase]]
    ask: Callable[[Seat, Errand, Sequence[Any]], Awaitable[Any]]  # raises NotHere, or a refusal
    doom_workers: Callable[[float], None]  # kills them at this time, even if the server is frozen by then
    first_token: str  # the operator's, should this node found the cluster
    use_token: Callable[[str], None]
