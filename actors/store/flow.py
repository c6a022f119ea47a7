"""The rows of flow control: runs' lines and timeouts, the latest throttled starts, and held events."""

from typing import NamedTuple

from actors.store.log import Store
from actors.store.runs import QUEUED, QueuedRun, State

DROPPED = 0  # in place of the run of a held event


class Held(NamedTuple):
    event: int
    script: str
    gathering: int  # its first event
    kind: str
    value: str
    source: str
    lane: str
    depth: int
    size: int
    held_at: int


_WAITING = "FROM held_events WHERE environment = ? AND run IS NULL"


async def queued_in_line(
    store: Store, environment: int, script: str, after: int, last: int, n: int, line: str
) -> list[QueuedRun]:
    sql = f"{QUEUED} AND line = ? AND id > ? AND id <= ? ORDER BY id LIMIT ?"
    return [QueuedRun(*row) for row in await store.read(sql, environment, script, line, after, last, n)]


async def unlined(
    store: Store, environment: int, started: bool, script: str, path: str, after: int, n: int
) -> list[tuple[int, int, str]]:
    """Runs whose line was not found by this path, with their events and sources."""
    state = "state IN ('running', 'waiting')" if started else "state = 'queued'"
    return await store.read(
        f"SELECT id, event, source FROM runs WHERE environment = ? AND {state} AND script = ? AND id > ?"
        " AND (line_by IS NULL OR line_by != ?) ORDER BY id LIMIT ?",
        *(environment, script, after, path, n),
    )


def set_line(store: Store, run: int, line: str | None, path: str) -> None:
    store.append("UPDATE runs SET line = ?, line_by = ? WHERE id = ? AND ended_at IS NULL", line, path, run)


def set_timeout(store: Store, run: int, time: int) -> None:
    store.append("UPDATE runs SET times_out_at = ? WHERE id = ?", time, run)


async def timeouts(
    store: Store, environment: int, after: tuple[int, int], n: int
) -> list[tuple[int, int, State]]:
    return await store.read(
        "SELECT times_out_at, id, state FROM runs WHERE environment = ? AND times_out_at IS NOT NULL"
        " AND (times_out_at, id) > (?, ?) ORDER BY times_out_at, id LIMIT ?",
        *(environment, *after, n),
    )


def note_start(store: Store, environment: int, script: str, value: str, now: int) -> None:
    store.append(
        "INSERT INTO throttles (environment, script, value, started_at) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (environment, script, value) DO UPDATE SET started_at = excluded.started_at",
        *(environment, script, value, now),
    )


def forget_start(store: Store, environment: int, script: str, value: str) -> None:
    sql = "DELETE FROM throttles WHERE environment = ? AND script = ? AND value = ?"
    store.append(sql, environment, script, value)


def forget_starts(store: Store, environment: int, script: str) -> None:
    store.append("DELETE FROM throttles WHERE environment = ? AND script = ?", environment, script)


async def starts(store: Store, environment: int, script: str) -> list[tuple[str, int]]:
    sql = "SELECT value, started_at FROM throttles WHERE environment = ? AND script = ?"
    return await store.read(f"{sql} ORDER BY started_at, value", environment, script)


def hold(store: Store, environment: int, held: Held) -> None:
    store.append(
        f"INSERT INTO held_events (environment, {', '.join(Held._fields)})"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(environment, *held),
    )


async def gatherings(store: Store, environment: int) -> list[tuple[int, str, str, str, int, int, int, int]]:
    """Each one's id, script, kind and value; the number and size of its events; the first and last time."""
    return await store.read(
        "SELECT gathering, script, kind, value, count(*), CAST(sum(size) AS BIGINT), min(held_at),"
        f" max(held_at) {_WAITING} GROUP BY script, gathering, kind, value ORDER BY gathering, script",
        environment,
    )


async def held(store: Store, environment: int, script: str, gathering: int, last_only: bool) -> list[Held]:
    order = "DESC LIMIT 1" if last_only else ""
    sql = (
        f"SELECT {', '.join(Held._fields)} {_WAITING} AND script = ? AND gathering = ? ORDER BY event {order}"
    )
    return [Held(*row) for row in await store.read(sql, environment, script, gathering)]


def release(store: Store, environment: int, last: Held, run: int) -> None:
    """Link the events of a gathering, up to `last`, to their run."""
    store.append(
        "UPDATE held_events SET run = ? WHERE environment = ? AND run IS NULL AND script = ?"
        " AND gathering = ? AND event <= ?",
        *(run, environment, last.script, last.gathering, last.event),
    )
