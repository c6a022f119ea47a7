"""What a run did: its calls, its waits, slices and snapshots, and its log."""

from collections.abc import Iterator, Sequence
from typing import Any

from actors.environment import Environment
from actors.ids import time_of
from actors.ports import Query
from actors.reports.times import iso
from actors.store import journal, marks
from actors.store.journal import PAGE_BYTES
from actors.vault import Masker
from fairlane.worker import calls

PREVIEW_BYTES = 1000


def history_of(query: Query, run: int, last_calls: int, environment: Environment) -> dict[str, Any]:
    masker = environment.masker
    [(traceback, marked)] = query("SELECT traceback, marks FROM runs WHERE id = ?", (run,))
    log = b"".join(text for (text,) in query("SELECT text FROM logs WHERE run = ? ORDER BY position", (run,)))
    return {
        "call_count": _count(query, run),
        "calls": calls_of(query, run, last_calls, None, environment),
        "turns": list(_turns(marked, masker)),
        "turns_cut": len(marked) >= marks.KEPT_CHARACTERS,
        **masker.value({"traceback": traceback, "log": log.decode(errors="replace")}),
    }


def calls_of(
    query: Query, run: int, limit: int, before: int | None, environment: Environment
) -> list[dict[str, Any]]:
    """The last ones before a number, oldest first."""
    masker, cover = environment.masker, environment.cover
    end = _count(query, run) if before is None else min(before - 1, _count(query, run))
    sql = (
        "SELECT number, request, answer, site, failures, called_at, answered_at FROM journal"
        " WHERE run = ? AND number >= ? AND number < ? ORDER BY number"
    )
    return [
        {
            "number": number + 1,
            "call": masker.text(journal.request_in(cover, request).label()),
            **_answer(answer and cover.lift(answer), masker),
            "site": site,
            "failed_attempts": failures,
            "called_at": iso(called_at),
            "answered_at": iso(answered_at),
        }
        for first, last in _pieces(query, run, max(0, end - limit), end)
        for number, request, answer, site, failures, called_at, answered_at in query(sql, (run, first, last))
    ]


def open_call(query: Query, run: int, environment: Environment) -> calls.Request | None:
    sql = "SELECT request, answered_at FROM journal WHERE run = ? ORDER BY number DESC LIMIT 1"
    for request, answered_at in query(sql, (run,)):
        if answered_at is None:
            return journal.request_in(environment.cover, request)
    return None


def _count(query: Query, run: int) -> int:
    return int(query("SELECT coalesce(max(number) + 1, 0) FROM journal WHERE run = ?", (run,))[0][0])


def _pieces(query: Query, run: int, first: int, end: int) -> Iterator[tuple[int, int]]:
    """Ranges of calls that are small enough to hold at once."""
    sql = (
        "SELECT number, length(request) + coalesce(length(answer), 0) FROM journal"
        " WHERE run = ? AND number >= ? AND number < ? ORDER BY number"
    )
    total = 0
    for number, size in query(sql, (run, first, end)):
        total += size
        if total >= PAGE_BYTES or number == end - 1:
            yield first, number + 1
            first, total = number + 1, 0


def _turns(marked: str, masker: Masker) -> Iterator[dict[str, Any]]:
    before = marks.Mark(0, 0, 0, "")
    for mark in marks.parse(marked):
        happened = {
            "snapshot": mark.snapshots > before.snapshots,
            "restore": mark.restores > before.restores,
            "wait" if mark.waiting_for else "slice": mark.waiting_for != before.waiting_for,
        }
        for kind in filter(happened.get, happened):
            reason = masker.text(mark.waiting_for) if kind == "wait" else None
            yield {"time": iso(time_of(mark.stamp)), "kind": kind, "waiting_for": reason}
        before = mark


def _answer(stored: bytes | None, masker: Masker) -> dict[str, Any]:
    if stored is None:
        return {"answer": None, "failed": False}
    answer = calls.decode_answer(stored)
    failed = (
        isinstance(answer, calls.Failure)
        or (isinstance(answer, calls.StepAnswer) and answer.raised)
        or (isinstance(answer, calls.HttpAnswer) and answer.status >= 400)
    )
    return {"answer": masker.text(_preview(answer)), "failed": failed}


def _preview(answer: calls.Answer) -> str:
    match answer:
        case calls.StepAnswer():
            return answer.preview
        case calls.Failure():
            return f"{answer.kind}: {answer.message}"
        case calls.HttpAnswer():
            return f"{answer.status} {_whole_or_size([answer.body])}".rstrip()
        case calls.Value():
            return _whole_or_size([answer.json])
        case calls.Rows():
            return _whole_or_size([value or b"(none)" for value in answer.values])


def _whole_or_size(parts: Sequence[bytes]) -> str:
    """Never cut short: half of a secret would escape masking."""
    size = sum(map(len, parts))
    return b", ".join(parts).decode(errors="replace") if size <= PREVIEW_BYTES else f"<{size} bytes>"
