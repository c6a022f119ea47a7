"""Events, their trail, and the claims that make a repeat queue nothing."""

import hashlib
import json
from typing import Any

import msgspec

from actors.ids import event_name
from actors.store import lookups
from actors.store.log import Store
from fairlane.worker.wire import EventData

decode_headers = msgspec.msgpack.Decoder(dict[str, str]).decode
_encode_json = json.JSONEncoder(check_circular=False).encode


class Arrival(msgspec.Struct, frozen=True, gc=False):
    """An event before it has an id. Every source makes one of these."""

    time: int
    headers: dict[str, str]
    query: str
    body: bytes
    data: Any = None  # the parsed body, for filters and delivery ids
    depth: int = 0  # how many system occurrences lie in its chain of causes


class Claim(msgspec.Struct, frozen=True, gc=False):
    event: int
    run: int
    dropped: bool


def add(
    store: Store,
    environment: int,
    event: int,
    source: str,
    lane: str,
    arrival: Arrival,
    trail: dict[str, Any],
) -> None:
    untaken = 0 if trail.get("runs") or trail.get("held") else 1
    store.append(
        "INSERT INTO events (id, environment, source, lane, received_at, untaken, trail, headers, query,"
        " body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(event, environment, source, lane, arrival.time, untaken, _encode_json(trail).encode()),
        *(msgspec.msgpack.encode(arrival.headers), arrival.query.encode(), arrival.body),
    )


async def load(store: Store, wanted: list[tuple[int, str]]) -> list[EventData]:
    """Each of these events, as a run with that source sees it."""
    sql = (
        f"SELECT id, received_at, headers, query, body FROM events WHERE id IN ({'?,' * (len(wanted) - 1)}?)"
    )
    rows = {row[0]: row for row in await store.read(sql, *[event for event, _ in wanted])}
    loaded = []
    for event, source in wanted:
        _, time, headers, query, body = rows[event]
        loaded.append(
            EventData(event_name(event), source, time, decode_headers(headers), query.decode(), body)
        )
    return loaded


def count_repeat(store: Store, event: int) -> None:
    store.append("UPDATE events SET repeats = repeats + 1 WHERE id = ?", event)


def count_miss(store: Store, environment: int, lane: str) -> None:
    store.append(
        "INSERT INTO misses (environment, lane, count) VALUES (?, ?, 1)"
        " ON CONFLICT (environment, lane) DO UPDATE SET count = misses.count + 1",
        *(environment, lane),
    )


def claim_digest(lane: str, script: str, key: str) -> bytes:
    """Of fixed size, and storable whatever the sender put in the key."""
    return hashlib.sha256(f"{lane}\0{script}\0{key}".encode(errors="surrogatepass")).digest()


async def claimed(store: Store, environment: int, digests: list[bytes]) -> set[bytes]:
    """Those that have a claim, even an expired one."""
    lookup = "SELECT run FROM claims WHERE environment = ? AND digest"
    return set(await lookups.each(store, lookup, (environment,), digests))


async def find_claim(store: Store, environment: int, digest: bytes, now: int) -> Claim | None:
    rows = await store.read(
        "SELECT claims.event, claims.run, runs.state FROM claims LEFT JOIN runs ON runs.id = claims.run"
        " WHERE claims.environment = ? AND digest = ? AND expires_at > ?",
        *(environment, digest, now),
    )
    return Claim(rows[0][0], rows[0][1], rows[0][2] == "dropped") if rows else None


def add_claim(store: Store, environment: int, digest: bytes, event: int, run: int, expires_at: int) -> None:
    store.append(
        "INSERT INTO claims (environment, digest, event, run, expires_at) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (environment, digest) DO UPDATE"
        " SET event = excluded.event, run = excluded.run, expires_at = excluded.expires_at",
        *(environment, digest, event, run, expires_at),
    )


async def stored(
    store: Store, environment: int, event: int
) -> tuple[str, str, dict[str, Any], Arrival] | None:
    """An event's source, lane, trail and arrival, without its data."""
    columns = "source, lane, trail, received_at, headers, query, body"
    sql = f"SELECT {columns} FROM events WHERE environment = ? AND id = ?"
    for source, lane, trail, time, headers, query, body in await store.read(sql, environment, event):
        return source, lane, json.loads(trail), Arrival(time, decode_headers(headers), query.decode(), body)
    return None
