"""What the outside saw, in order: committed rows, answers, requests, steps and faults.

Checkers and reports read only this and the stored rows, never the actors' own bookkeeping. Times are
microseconds since the simulation began.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from actors.project.model import Config
from actors.store.runs import ENDINGS

CLOCK_FAULTS = "clock_step", "clock_drift"


class Record(msgspec.Struct, tag=True):
    at: int


class RunChanged(Record):
    run: str
    environment: int
    script: str
    source: str
    lane: str
    event: str
    state: str
    waiting_for: str | None
    wake_at: int | None  # on the wall clock
    version: int | None

    @property
    def ended(self) -> bool:
        return self.state in ENDINGS


class CallChanged(Record):
    run: str
    number: int
    site: str
    request: bytes
    in_doubt: int
    answered: int


class EnvironmentChanged(Record):
    environment: int
    tenant: str
    name: str
    version: int | None
    digest: str | None


class StoreOpened(Record):
    """From here on the runtime knows only what was committed."""


class Delivery(Record):
    """A request at a door, noted when it is answered."""

    sent_at: int
    path: str
    headers: dict[str, str]
    done: bool = False
    code: str | None = None  # the refusal's, LOST in a crash, or ABANDONED by its sender
    message: str = ""
    event: str | None = None
    runs: list[str] = msgspec.field(default_factory=list)
    duplicate: bool = False
    answering: str | None = None  # the `api_service` run, with its ending and its result
    ending: str | None = None
    result: Any = None

    @property
    def run(self) -> str:
        [run] = self.runs
        return run


class Command(Record):
    """A command about a run, noted when it is answered."""

    action: str
    run: str
    obeyed: bool


class Request(Record):
    """An outbound request, noted as it leaves."""

    connection: str
    method: str
    url: str
    path: str  # what follows the connection's address
    headers: dict[str, str]
    body: bytes
    incidental: bool = False  # no script asked for it: it fetches a token, or follows a redirect
    took_effect: bool = False
    status: int | None = None
    ended_at: int | None = None
    cut_off: bool = False  # the runtime stopped waiting for it

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Step(Record):
    """One execution of a step, noted as it begins."""

    run: str
    call: int
    name: str
    raised: bool = False
    ended_at: int | None = None
    cut_off: bool = False  # its worker ended first


class WorkerLaunched(Record):
    hash_seed: int  # its environment's
    ended_at: int | None = None


class Fault(Record):
    kind: str
    until: int | None = None  # None while it lasts
    halts: bool = False  # work is not expected to flow meanwhile


R = TypeVar("R", bound=Record)


class History:
    def __init__(self) -> None:
        self.records: list[Record] = []
        self.runs: dict[str, RunChanged] = {}  # as last committed
        self.unfinished: dict[str, RunChanged] = {}
        self.environments: dict[int, EnvironmentChanged] = {}
        self.configs: dict[str, Config] = {}  # of all that was offered for publishing, by digest
        self.errors: list[str] = []  # the runtime's own exceptions
        self.reached: Counter[str] = Counter()
        self.watchers: list[Callable[[Record], object]] = []
        self._by_kind: defaultdict[type, list[Any]] = defaultdict(list)
        self._traps: defaultdict[str, list[Callable[[], object]]] = defaultdict(list)

    def note(self, record: R) -> R:
        if isinstance(record, RunChanged) and record.state == "failed" and record.run not in self.unfinished:
            return record  # it has been retried
        self.records.append(record)
        self._by_kind[type(record)].append(record)
        if isinstance(record, RunChanged):
            self.runs[record.run] = self.unfinished[record.run] = record
            if record.ended:
                del self.unfinished[record.run]
        elif isinstance(record, EnvironmentChanged):
            self.environments[record.environment] = record
        for watcher in self.watchers:
            watcher(record)
        return record

    def all(self, kind: type[R]) -> list[R]:
        return self._by_kind[kind]

    def reach(self, moment: str) -> None:
        """Count a moment, and spring the traps that were set for it."""
        self.reached[moment] += 1
        for trap in self._traps.pop(moment, ()):
            trap()

    def trap(self, moment: str, callback: Callable[[], object]) -> None:
        """Call back once, in the very midst of the next such moment."""
        self._traps[moment].append(callback)

    def clear_traps(self) -> None:
        self._traps.clear()

    def faults_between(self, start: int, end: int) -> Iterator[Fault]:
        return (f for f in self.all(Fault) if f.at <= end and (f.until is None or f.until >= start))

    def trace(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.records)).hexdigest()[:16]
