"""What a checker gets to see, and what it says."""

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs

from actors.flow.values import data_of
from actors.ports import Row
from actors.settings import Settings
from actors.store.events import decode_headers
from fairlane.durations import SECOND
from fairlane.worker import calls
from sim.checkers.ledger import Ledger
from sim.history import CLOCK_FAULTS, CallChanged, History, Request, Step
from sim.world.projects import Projects
from sim.world.timing import Timing
from sim.world.vault import cover_of

if TYPE_CHECKING:
    from sim.retention.archive import Archive

_RECOVERY = 3 * SECOND  # the runtime's longest pause before it opens the store again, and a little


class Violation(NamedTuple):
    rule: str
    message: str


class JournalRow(NamedTuple):
    run: str
    environment: int
    request: calls.Request
    answer: calls.Answer | None
    site: str
    called_at: int
    answered_at: int | None

    @property
    def outcome_unknown(self) -> bool:
        return isinstance(self.answer, calls.Failure) and self.answer.kind == "OutcomeUnknown"


@attrs.define(slots=False)
class Evidence:
    history: History
    settings: Settings
    timing: Timing
    rows: Callable[..., list[Row]]  # queries what is stored
    projects: Projects
    end: int
    wall_end: int
    status: dict[str, Any] | None  # as `fairlane status` gave it at the end
    archive: "Archive | None" = None  # of what retention removed

    @functools.cached_property
    def margin(self) -> int:
        """Longer than the runtime should ever take over something that it can do at once."""
        timing = self.timing
        return SECOND + 100 * (timing.commit + timing.message) + 2000 * timing.query + 10 * timing.launch

    def calm(self, start: int, end: int) -> int:
        """The longest stretch between two times in which no fault held up the work."""
        longest = 0
        for fault in self.history.faults_between(start - _RECOVERY, end):
            if fault.halts:
                longest = max(longest, fault.at - start)
                start = max(start, (end if fault.until is None else fault.until) + _RECOVERY)
        return max(longest, end - start)

    def longest_call(self, start: int, end: int) -> int:
        spans = ((each.at, each.ended_at or self.end) for each in self.effects)
        return max((ended - began for began, ended in spans if began <= end and ended >= start), default=0)

    def had(self, *kinds: str) -> int:
        return sum(fault.kind in kinds for fault in self.history.faults_between(0, self.end))

    @functools.cached_property
    def clock_moved(self) -> bool:
        return bool(self.had(*CLOCK_FAULTS))

    def ledger(self) -> Ledger:
        scripts = (script for config in self.history.configs.values() for script in config.scripts.values())
        return Ledger(self.history, self.data if any(script.line_path for script in scripts) else None)

    @functools.cached_property
    def data(self) -> dict[str, Any]:
        """Of each event."""
        rows = self.rows("SELECT printf('evt_%016x', id), headers, body, source FROM events")
        return {
            event: data_of(decode_headers(headers), body, source) for event, headers, body, source in rows
        }

    @functools.cached_property
    def journal(self) -> list[JournalRow]:
        """Without the calls that a retry took over from its failed run."""
        rows = self.rows(
            "SELECT printf('run_%016x', run), environment, request, answer, site, called_at, answered_at"
            " FROM journal JOIN runs ON runs.id = run"
            " WHERE number >= coalesce(reused, 0) + (carried_key IS NOT NULL) ORDER BY run, number"
        )
        found = []
        for run, home, request, answer, *rest in rows:
            lift = cover_of(home).lift
            request, answer = (
                calls.decode_request(lift(request)),
                answer and calls.decode_answer(lift(answer)),
            )
            found.append(JournalRow(run, home, request, answer, *rest))
        return found

    @functools.cached_property
    def requests(self) -> list[tuple[Request, list[CallChanged]]]:
        """Each request, with the calls that it could be for: alike, unanswered, and on disk as begun."""
        begun: defaultdict[object, dict[object, CallChanged]] = defaultdict(dict)
        found = []
        for record in self.history.records:
            if isinstance(record, CallChanged):
                if isinstance(call := calls.decode_request(record.request), calls.HttpCall):
                    alike = begun[likeness(call)]
                    alike[record.run, record.number] = record
                    if record.answered or not record.in_doubt:
                        del alike[record.run, record.number]
            elif isinstance(record, Request) and not record.incidental:
                found.append((record, [*begun[likeness(record)].values()]))
        return found

    @functools.cached_property
    def effects(self) -> list[Request | Step]:
        return [*self.history.all(Request), *self.history.all(Step)]


def likeness(request: calls.HttpCall | Request) -> object:
    """What a call and the request that it becomes have in common, whatever the connection's address."""
    path = request.path.replace("#", "%23").partition("?")[0]
    return request.method, request.body, path.strip("/").rpartition("/")[2]
