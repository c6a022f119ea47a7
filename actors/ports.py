"""All that the runtime knows of the world, and so all that the simulator replaces.

Waiting goes through Trio's own clock, which the simulator swaps for a virtual one.
"""

from collections.abc import Awaitable, Callable, Sequence
from ipaddress import IPv4Network, IPv6Network
from typing import Any, NamedTuple, Protocol, TypeVar

import msgspec
import trio

from fairlane.durations import SECOND
from fairlane.worker import wire
from fairlane.worker.calls import HttpAnswer

T = TypeVar("T")
Row = tuple[Any, ...]
Change = tuple[str, Sequence[Any]]
Query = Callable[[str, Sequence[Any]], list[Row]]
Allowed = tuple[IPv4Network | IPv6Network, ...]  # beyond the public addresses


class StoreFailed(Exception):
    """The database could not do something, or may not have. The runtime treats this as a crash."""


class Database(Protocol):
    """Raises StoreFailed. The first three are used by one task at a time, and cannot be cancelled."""

    async def write(self, changes: list[Change]) -> None:
        """Apply changes in order, inside the open transaction."""

    async def read(self, sql: str, parameters: Sequence[Any]) -> list[Row]:
        """Query inside the open transaction."""

    async def commit(self) -> None:
        """Return once the transaction would outlast a power cut."""

    async def report(self, reader: Callable[[Query], T]) -> T:
        """Run queries on one view of what is committed, without holding up the others."""

    def close(self) -> None:
        """Drop whatever is not committed."""


class WorkerGone(Exception):
    """The worker's process has ended; the message says how."""


class WorkerProcess(Protocol):
    def send(self, messages: list[wire.ToWorker]) -> bool:
        """False if some are left for `flush`. Messages to a process that has ended are dropped."""

    async def flush(self) -> None: ...

    async def receive(self) -> list[wire.ToServer]:
        """Raises WorkerGone after the last message, once nothing of the process executes any more."""

    def kill(self) -> None: ...

    async def aclose(self) -> None:
        """Kill it and wait for its end, even when cancelled."""


class Launch(msgspec.Struct, frozen=True):
    hash_seed: int = 0
    pins: str | None = None  # its packages, which are installed first if they are missing
    confined: bool = False
    mask: Callable[[str], str] = str  # for what it prints outside any run's log


class InstallFailed(Exception):
    """The message is uv's reason."""


class Packages(Protocol):
    async def resolve(self, requirements: list[str], preferred: str | None, confined: bool) -> str:
        """Pins that meet them, as close to `preferred` as can be. Raises InstallFailed."""

    async def install(self, pins: str, confined: bool) -> object:
        """Raises InstallFailed."""

    async def keep_only(self, wanted: list[tuple[str, bool]]) -> None:
        """Remove other installations, unless they are in use."""


class HttpRequest(msgspec.Struct, frozen=True):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes
    timeout: int
    answer_bytes: int
    allowed: Allowed | None = None  # None allows any address


class NotSent(Exception):
    """The request certainly had no effect."""


class NoAnswer(Exception):
    """The request may have had its effect."""


class UnreadableAnswer(Exception):
    """An answer came, but too large or garbled to keep. Asking again would not help."""


class MailFailed(Exception):
    """The connection to a mailbox is of no more use."""

    def __init__(self, cause: str, login_refused: bool = False) -> None:
        super().__init__(cause)
        self.login_refused = login_refused


class MailAccount(msgspec.Struct, frozen=True, kw_only=True):
    host: str
    port: int
    security: str
    authorities: str | None  # certificates to trust in place of the system's
    user: str
    credential: str
    is_token: bool
    folder: str
    timeout: int
    poll: int
    allowed: Allowed | None = None

    def __repr__(self) -> str:
        return f"<the mailbox of {self.user} at {self.host}>"  # without the credential


class MailSummary(NamedTuple):
    uid: int
    size: int
    received: int  # by the server's clock
    opening: bytes  # its chief headers, and the start of its body


class MailConnection(Protocol):
    """Raises MailFailed. What the server does not hand over is left out of the answer."""

    async def listing(self, after: int) -> tuple[int, list[int]]:
        """The folder's UIDVALIDITY, and its UIDs above `after`, rising."""

    async def summaries(self, uids: list[int]) -> dict[int, MailSummary]: ...

    async def fetch(self, uids: list[int], most_bytes: int) -> dict[int, bytes]: ...

    async def wait(self, longest: int) -> None:
        """Return once mail may have come since the last listing."""

    async def aclose(self) -> None:
        """Works even when cancelled."""


async def _no_mailboxes(account: MailAccount) -> MailConnection:
    raise MailFailed("no mailbox can be reached from here")


class World(msgspec.Struct, frozen=True, kw_only=True):
    now: Callable[[], int]  # microseconds since 1970; may step either way
    entropy: Callable[[int], bytes]
    open_database: Callable[[], Awaitable[Database]]
    launch_worker: Callable[[Launch], Awaitable[WorkerProcess]]  # may raise WorkerGone
    send_request: Callable[[HttpRequest], Awaitable[HttpAnswer]]  # follows no redirect
    open_mailbox: Callable[[MailAccount], Awaitable[MailConnection]] = _no_mailboxes
    packages: Packages | None = None  # without them, scripts use whatever is installed
    public_url: str = "http://localhost"  # where senders reach the doors


def elapsed() -> int:
    """Microseconds on a clock that never steps."""
    return round(trio.current_time() * SECOND)
