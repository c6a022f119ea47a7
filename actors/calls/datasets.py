"""An environment's datasets. A write is appended together with the call's answer, so it happens once."""

import itertools
import json
from collections.abc import Callable

import trio

from actors.settings import MEGABYTE
from actors.store import lookups
from actors.store.log import Store
from fairlane.bodies import exact_json
from fairlane.worker.calls import NOTHING, Answer, DatasetCall, Failure, Rows, Value

SCAN_ROWS = 1000
SCAN_BYTES = 2 * MEGABYTE
_ROWS = "FROM dataset_rows WHERE environment = ? AND dataset = ?"
_PUT = (
    "INSERT INTO dataset_rows (environment, dataset, key, value) VALUES (?, ?, ?, ?)"
    " ON CONFLICT (environment, dataset, key) DO UPDATE SET value = excluded.value"
)
_PAST_ANY_TEXT = b"\xff"  # never part of UTF-8


class Datasets:
    def __init__(self, store: Store, environment: int, answer_bytes: int) -> None:
        self._store = store
        self._environment = environment
        self._answer_bytes = answer_bytes
        self._lock = trio.Lock()  # `add` waits for a read between looking and writing

    def write_now(self, call: DatasetCall) -> bool:
        """Do a put or a delete, unless it has to wait its turn."""
        if call.operation not in ("put", "delete") or self._lock.locked() or self._store.crowded:
            return False
        self._write(call)
        return True

    async def perform(self, call: DatasetCall, record: Callable[[Answer], bytes]) -> bytes:
        if self._store.crowded:
            await self._store.flushed()
        try:
            self._lock.acquire_nowait()
        except trio.WouldBlock:
            await self._lock.acquire()
        try:
            return record(await self._apply(call))
        finally:
            self._lock.release()

    def _write(self, call: DatasetCall) -> None:
        if call.operation == "put":
            for key, value in zip(call.keys, call.values, strict=True):
                self._store.append(_PUT, self._environment, call.dataset, key.encode(), value)
        else:
            for key in call.keys:
                self._store.append(
                    f"DELETE {_ROWS} AND key = ?", self._environment, call.dataset, key.encode()
                )

    async def _apply(self, call: DatasetCall) -> Answer:
        if call.operation in ("put", "delete"):
            self._write(call)
            return NOTHING
        store, dataset = self._store, (self._environment, call.dataset)
        keys = [key.encode() for key in call.keys]
        match call.operation:
            case "get":
                return Rows([await self._get(dataset, keys[0])])
            case "get_many":
                return await self._get_many(dataset, keys)
            case "add":
                return self._add(call, dataset, await self._get(dataset, keys[0]))
            case "count":
                sql = f"SELECT count(*) {_ROWS} AND key >= ? AND key < ?"
                [(count,)] = await store.read(sql, *dataset, keys[0], keys[0] + _PAST_ANY_TEXT)
                return Value(b"%d" % count)
            case "scan":
                return await self._scan(dataset, keys[0], keys[1] + b"\0" if len(keys) > 1 else keys[0])

    async def _get(self, dataset: tuple[int, str], key: bytes) -> bytes | None:
        rows = await self._store.read(f"SELECT value {_ROWS} AND key = ?", *dataset, key)
        return rows[0][0] if rows else None

    async def _get_many(self, dataset: tuple[int, str], keys: list[bytes]) -> Answer:
        sizes = await lookups.each(self._store, f"SELECT length(value) {_ROWS} AND key", dataset, keys)
        if sum(sizes.get(key, 0) for key in keys) > self._answer_bytes:
            return Failure("ValueError", f"these values are over {self._answer_bytes} bytes; ask for fewer")
        values = await lookups.each(self._store, f"SELECT value {_ROWS} AND key", dataset, list(sizes))
        return Rows([values.get(key) for key in keys])

    def _add(self, call: DatasetCall, dataset: tuple[int, str], stored: bytes | None) -> Answer:
        try:
            number = 0 if stored is None else json.loads(stored)
            if type(number) not in (int, float):
                raise ValueError("the value there is not a number")
            total = exact_json(number + json.loads(call.values[0]))
        except (ValueError, OverflowError, RecursionError) as error:
            return Failure("ValueError", f"{call.label()}: {error}")
        self._store.append(_PUT, *dataset, call.keys[0].encode(), total)
        return Value(total)

    async def _scan(self, dataset: tuple[int, str], prefix: bytes, first: bytes) -> Answer:
        span = f"{_ROWS} AND key >= ? AND key < ? ORDER BY key LIMIT ?"
        bounds = *dataset, first, prefix + _PAST_ANY_TEXT
        sizes = await self._store.read(f"SELECT length(value) {span}", *bounds, SCAN_ROWS + 1)
        fitting = sum(total <= SCAN_BYTES for total in itertools.accumulate(size for (size,) in sizes))
        rows = await self._store.read(f"SELECT key, value {span}", *bounds, max(1, min(fitting, SCAN_ROWS)))
        pairs = b",".join(b"[%b,%b]" % (exact_json(key.decode()), value) for key, value in rows)
        return Value(b"[[%b],%b]" % (pairs, exact_json(len(sizes) > len(rows))))
