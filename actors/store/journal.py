"""A run's history: its calls, its latest snapshot and its log."""

import contextlib

import msgspec

from actors.ports import Row
from actors.settings import MEGABYTE
from actors.store.log import Store
from actors.vault import Cover, WrongKey
from fairlane.worker.calls import Request, decode_request
from fairlane.worker.wire import Called, Entry

PAGE_BYTES = 8 * MEGABYTE


class Call(msgspec.Struct, gc=False):
    number: int
    request: Request
    called_at: int
    failures: int = 0
    in_doubt: bool = False  # an attempt has begun, and may have taken effect
    answer: bytes | None = None


def add(store: Store, cover: Cover, run: int, call: Call, called: Called, now: int) -> None:
    store.append(
        "INSERT INTO journal (run, number, called_at, answered_at, failures, in_doubt, site, readings,"
        " request, answer) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(run, call.number, call.called_at, None if call.answer is None else now, call.failures),
        *(int(call.in_doubt), called.site, called.readings, cover.put(called.request)),
        call.answer and cover.put(call.answer),
    )


def update(store: Store, cover: Cover, run: int, call: Call, now: int) -> None:
    store.append(
        "UPDATE journal SET answered_at = ?, failures = ?, in_doubt = ?, answer = ?"
        " WHERE run = ? AND number = ?",
        *(None if call.answer is None else now, call.failures, int(call.in_doubt)),
        *(call.answer and cover.put(call.answer), run, call.number),
    )


def copy(store: Store, source: int, run: int, count: int) -> None:
    """The first `count` calls of `source`."""
    columns = "number, called_at, answered_at, failures, in_doubt, site, readings, request, answer"
    store.append(
        f"INSERT INTO journal (run, {columns}) SELECT CAST(? AS BIGINT), {columns} FROM journal"
        " WHERE run = ? AND number < ? ORDER BY number",
        *(run, source, count),
    )


def copy_in_doubt(store: Store, source: int, run: int, number: int) -> None:
    """One call of `source`, as if a crash had cut it off."""
    store.append(
        "INSERT INTO journal (run, called_at, number, failures, in_doubt, site, readings, request)"
        " SELECT CAST(? AS BIGINT), called_at, number, 0, 1, site, readings, request FROM journal"
        " WHERE run = ? AND number = ?",
        *(run, source, number),
    )


async def called_at(store: Store, run: int, number: int) -> int:
    [(time,)] = await store.read("SELECT called_at FROM journal WHERE run = ? AND number = ?", run, number)
    return int(time)


def request_in(cover: Cover, stored: bytes) -> Request:
    return decode_request(cover.lift(stored))


async def last_call(store: Store, cover: Cover, run: int) -> Call | None:
    rows = await store.read(
        "SELECT number, request, called_at, failures, in_doubt, answer FROM journal"
        " WHERE run = ? ORDER BY number DESC LIMIT 1",
        run,
    )
    for number, request, called_at, failures, in_doubt, answer in rows:
        request, answer = request_in(cover, request), answer and cover.lift(answer)
        return Call(number, request, called_at, failures, bool(in_doubt), answer)
    return None


async def page(store: Store, cover: Cover, run: int, first: int, count: int) -> list[Entry]:
    """At most `count` calls from `first` on, and fewer if they are large."""
    [(last,)] = await store.read(
        "SELECT max(number) FROM (SELECT number,"
        " sum(length(request) + coalesce(length(answer), 0)) OVER (ORDER BY number) AS total"
        " FROM journal WHERE run = ? AND number >= ? AND number < ?) AS sizes WHERE total <= ?",
        *(run, first, first + count, PAGE_BYTES),
    )
    rows = await store.read(
        "SELECT request, readings, site, answer FROM journal WHERE run = ? AND number BETWEEN ? AND ?"
        " ORDER BY number",
        *(run, first, last or first),
    )
    return entries(cover, rows)


def entries(cover: Cover, rows: list[Row]) -> list[Entry]:
    return [
        Entry(cover.lift(request), readings, site, answer and cover.lift(answer))
        for request, readings, site, answer in rows
    ]


def put_snapshot(store: Store, cover: Cover, run: int, calls: int, snapshot: bytes) -> None:
    store.append(
        "INSERT INTO snapshots (run, calls, snapshot) VALUES (?, ?, ?)"
        " ON CONFLICT (run) DO UPDATE SET calls = excluded.calls, snapshot = excluded.snapshot",
        *(run, calls, cover.put(snapshot)),
    )


def drop_snapshot(store: Store, run: int) -> None:
    store.append("DELETE FROM snapshots WHERE run = ?", run)


async def snapshot(store: Store, cover: Cover, run: int) -> tuple[int, bytes | None]:
    """The number of calls that it covers, and the snapshot."""
    for calls, stored in await store.read("SELECT calls, snapshot FROM snapshots WHERE run = ?", run):
        with contextlib.suppress(WrongKey):  # a damaged one leaves the whole journal
            return calls, cover.lift(stored)
    return 0, None


def add_log(store: Store, run: int, position: int, text: bytes, now: int) -> None:
    store.append(
        "INSERT INTO logs (run, position, written_at, text) VALUES (?, ?, ?, ?)", run, position, now, text
    )


async def log_size(store: Store, run: int) -> int:
    sql = "SELECT position + length(text) FROM logs WHERE run = ? ORDER BY position DESC LIMIT 1"
    rows = await store.read(sql, run)
    return int(rows[0][0]) if rows else 0
