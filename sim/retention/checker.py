"""Retention removes nothing that is young or still needed, and in the end all the rest."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from actors.ids import event_name, run_name
from actors.store import flow
from sim.checkers.evidence import Evidence, Violation
from sim.retention.archive import Archive, Removal

RULE = "retention"
EXPECTED = ["a run expired", "an event expired"]
_NEVER = Removal(2**63, 2**63)


class _Run(NamedTuple):
    id: int
    event: int
    version: int | None
    parent: int | None
    retry_of: int | None
    source: str
    state: str
    ended_at: int | None


def retention_holds(evidence: Evidence) -> Iterator[Violation]:
    if (archive := evidence.archive) is not None:
        runs = {row[0]: _Run(*row) for row in evidence.rows(f"SELECT {', '.join(_Run._fields)} FROM runs")}
        for check in (_nothing_early, _nothing_needed, _nothing_left):
            yield from (Violation(RULE, text) for text in check(evidence, archive, runs))


def states(evidence: Evidence) -> Iterator[str]:
    if archive := evidence.archive:
        yield from ["a run expired"] * len(archive.removed["runs"])
        yield from ["an event expired"] * len(archive.removed["events"])


def _slack(evidence: Evidence) -> float:
    """A sweep that began before the clock was set back goes by the earlier reading."""
    return math.inf if evidence.clock_moved else 0


def _nothing_early(evidence: Evidence, archive: Archive, runs: dict[int, _Run]) -> Iterator[str]:
    retention, slack = evidence.settings.retention, _slack(evidence)
    for run, removal in archive.removed["runs"].items():
        if (ended_at := runs[run].ended_at) is None or removal.at + slack < ended_at + retention:
            yield f"{run_name(run)} was removed early"
    for event, received_at in evidence.rows("SELECT id, received_at FROM events"):
        if archive.removed["events"].get(event, _NEVER).at + slack < received_at + retention:
            yield f"{event_name(event)} was removed early"
    for run, expires_at, removal in archive.claims:
        if removal.at + slack < expires_at and not (run in runs and runs[run].source == "script"):
            yield f"the delivery key of {run_name(run)} was forgotten early"


def _nothing_needed(evidence: Evidence, archive: Archive, runs: dict[int, _Run]) -> Iterator[str]:
    def removal(table: str, row: int | None) -> Removal:
        return archive.removed[table].get(row or 0, _NEVER)

    slack = _slack(evidence)
    repeatable_until: dict[int, int] = dict(evidence.rows("SELECT run, expires_at FROM claims"))
    for run in runs.values():
        own = removal("runs", run.id)
        for table, row in (("events", run.event), ("versions", run.version), ("runs", run.retry_of)):
            if removal(table, row).turn < own.turn:
                yield f"{run_name(run.id)} lost what it needs from {table}"
        if run.parent and own.at + slack < (runs[run.parent].ended_at or _NEVER.at):
            yield f"{run_name(run.id)} was removed before the run that started it had ended"
        if run.source == "api_service" and own.at + slack < repeatable_until.get(run.id, 0):
            yield f"the result of {run_name(run.id)} was removed while its call could be repeated"
    for event, taker in evidence.rows("SELECT event, run FROM held_events"):
        if taker != flow.DROPPED and removal("events", event).turn < removal("runs", taker).turn:
            yield f"{event_name(event)} was removed while it was held for a run"


def _nothing_left(evidence: Evidence, archive: Archive, runs: dict[int, _Run]) -> Iterator[str]:
    if archive.last_sweep is None:
        return
    for table, orphan in archive.orphans:
        yield f"{run_name(orphan)} is gone, but still has rows in {table}"
    counted: dict[str, int] = dict(
        evidence.rows("SELECT state, sum(runs) FROM tallies WHERE span = 0 GROUP BY 1")
    )
    if lost := Counter(runs[run].state for run in archive.removed["runs"]) - Counter(counted):
        yield f"the counts of ended runs have lost {dict(lost)}"
    if evidence.clock_moved or evidence.history.unfinished:
        return
    cutoff = archive.last_sweep.cutoff
    if any((run.ended_at or 0) > cutoff for run in runs.values()):
        return
    staying = [run for run in runs.values() if run.id not in archive.removed["runs"]]
    needed = {run.event for run in staying}
    needed |= {event for (event,) in evidence.rows("SELECT event FROM held_events WHERE run IS NULL")}
    claimed = {run for (run,) in evidence.rows("SELECT run FROM claims WHERE expires_at > ?", (cutoff,))}
    for run in staying:
        if not (run.source == "api_service" and run.id in claimed) and not _is_related(run, staying):
            yield f"{run_name(run.id)} is past its retention, and is still there"
    for event, trail in evidence.rows("SELECT id, trail FROM events WHERE received_at <= ?", (cutoff,)):
        is_named = any(run_name(run.id).encode() in trail for run in staying)
        if event not in archive.removed["events"] and event not in needed and not is_named:
            yield f"{event_name(event)} is past its retention, and is still there"


def _is_related(run: _Run, staying: list[_Run]) -> bool:
    return any(other.retry_of in (run.id, run.parent or 0) for other in staying)
