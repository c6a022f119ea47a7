"""Lists of runs, and one run in full."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import trio

from actors.environment import Environment
from actors.ids import event_name, no_such_run, run_name
from actors.ports import Query, Row
from actors.reports.history import history_of
from actors.reports.times import iso
from actors.store.runs import STATES
from actors.vault import Masker
from fairlane.bodies import depth_within

LISTED_RESULT_BYTES = 65_536
LONGEST_WAIT_SECONDS = 60
SHOWN_CALLS = 10_000
SHOWN_DEPTH = 300
_PLAIN = ["script", "source", "lane", "state", "slices", "snapshots", "restores", "snapshot_note", "attempts"]
_PLAIN += ["concurrency_key", "max_concurrency", "reused"]
_MASKED = ["waiting_for", "error", "line"]
_TIMES = ["queued_at", "started_at", "ended_at", "wake_at", "times_out_at"]
_RELATIVES = ["parent", "retry_of", "retried_as"]
_COLUMNS = _PLAIN + _MASKED + _TIMES + _RELATIVES
_SELECT = (
    f"SELECT runs.id, event, versions.number, stopping, length(result),"
    f" CASE WHEN length(result) <= ? THEN result END, {', '.join(_COLUMNS)}"
    " FROM runs LEFT JOIN versions ON versions.id = runs.version"
)
# Hops along the index, so the cost follows the scripts and not their runs. The last name is NULL.
_FIRST_SCRIPT = "SELECT min(script) FROM runs WHERE environment = ? AND state = ?"
_SCRIPTS = (
    f"WITH RECURSIVE scripts (name) AS ({_FIRST_SCRIPT} UNION ALL"
    f" SELECT ({_FIRST_SCRIPT} AND script > name) FROM scripts WHERE name IS NOT NULL)"
)
IDS_AT_ONCE = 500


def rows_by_id(query: Query, sql: str, ids: Sequence[int], *parameters: object) -> Iterator[Row]:
    """`sql` ends with the column that the ids are values of."""
    for first in range(0, len(ids), IDS_AT_ONCE):
        some = ids[first : first + IDS_AT_ONCE]
        yield from query(f"{sql} IN ({', '.join('?' * len(some))})", (*parameters, *some))


def scripts_in(query: Query, environment: int, state: str) -> list[str]:
    sql = f"{_SCRIPTS} SELECT name FROM scripts WHERE name IS NOT NULL ORDER BY name"
    return [name for (name,) in query(sql, (environment, state) * 2)]


def newest_ids(
    query: Query,
    environment: int,
    states: Sequence[str],
    script: str | None,
    limit: int,
    before: int | None,
    condition: str = "",
) -> list[int]:
    """One index serves queues and lists, so a list merges each state's and script's newest."""
    own = f"SELECT id FROM runs WHERE environment = ? AND state = ? AND id < ?{condition} AND script ="
    newest: list[int] = []
    end = before or 2**63 - 1
    for state in states:
        latest: list[Row] = [(script, end)]
        if not script:  # newest first, so that most scripts need no query of their own
            sql = f"{_SCRIPTS} SELECT name, ({own} name ORDER BY id DESC LIMIT 1) FROM scripts"
            found = query(sql, (*(environment, state) * 3, end))
            latest = sorted((row for row in found if row[1]), key=itemgetter(1), reverse=True)
        for name, last in latest:
            floor = newest[-1] if newest and len(newest) == limit else 0
            if last < floor:
                break
            sql = f"{own} ? AND id > ? ORDER BY id DESC LIMIT ?"
            found = query(sql, (environment, state, end, name, floor, limit))
            newest = sorted([*newest, *(run for (run,) in found)], reverse=True)[:limit]
    return newest


async def list_runs(
    environment: Environment, script: str | None, state: str | None, limit: int, before: int | None
) -> list[dict[str, Any]]:
    def read(query: Query) -> list[dict[str, Any]]:
        newest = newest_ids(query, environment.id, [state] if state else STATES, script, limit, before)
        shown = summaries(query, environment, newest, LISTED_RESULT_BYTES)
        return [shown[run] for run in newest]

    return await environment.node.store.report(read)


async def show_run(
    environment: Environment, run: int, history: bool = True, last_calls: int = SHOWN_CALLS
) -> dict[str, Any]:
    def read(query: Query) -> dict[str, Any]:
        shown = summary(query, environment, run, 2**31 - 1)
        return shown | history_of(query, run, last_calls, environment) if history else shown

    return await environment.node.store.report(read)


async def awaited(
    environment: Environment, run: int, seconds: int, last_calls: int = SHOWN_CALLS
) -> dict[str, Any]:
    """The run once it has ended; without its calls and log, if it does not within a wait."""
    if not seconds:
        return await show_run(environment, run, True, last_calls)
    with trio.move_on_after(seconds) as waiting:
        await environment.node.outcomes.wait(run)
    return await show_run(environment, run, not waiting.cancelled_caught, last_calls)


def summary(query: Query, environment: Environment, run: int, result_bytes: int) -> dict[str, Any]:
    for row in query(
        f"{_SELECT} WHERE runs.environment = ? AND runs.id = ?", (result_bytes, environment.id, run)
    ):
        return _shown(environment, row)
    raise no_such_run(run_name(run))


def summaries(
    query: Query, environment: Environment, ids: Sequence[int], result_bytes: int
) -> dict[int, dict[str, Any]]:
    """The ids must have been found in this environment."""
    rows = rows_by_id(query, f"{_SELECT} WHERE runs.id", ids, result_bytes)
    return {row[0]: _shown(environment, row) for row in rows}


def _shown(environment: Environment, row: Row) -> dict[str, Any]:
    run, event, version, stopping, size, result, *rest = row
    shown: dict[str, Any] = {"id": run_name(run), **dict(zip(_COLUMNS, rest, strict=True))}
    shown |= {"version": version, "event": event_name(event), **_result(result, environment.masker)}
    shown |= {name: iso(shown[name]) for name in _TIMES}
    shown |= {name: shown[name] and run_name(shown[name]) for name in _RELATIVES}
    shown |= {name: environment.masker.text(shown[name]) if shown[name] else None for name in _MASKED}
    shown |= {"tenant": environment.tenant.name, "environment": environment.name}
    if stopping and shown["state"] == "running":
        shown["waiting_for"] = "its call in flight to end, to stop"
    if size and result is None:
        shown["result_omitted"] = f"{size} bytes; `runs show` has it"
    return shown


def _result(stored: bytes | None, masker: Masker) -> dict[str, Any]:
    """One run's result must never keep a list of runs from being shown."""
    with contextlib.suppress(RecursionError, ValueError):
        value = json.loads(stored or b"null")
        if depth_within(value, SHOWN_DEPTH):
            return {"result": masker.value(value)}
    return {"result": None, "result_omitted": "it is nested too deeply, or holds too long a number, to show"}
