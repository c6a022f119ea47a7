"""One ordered log of changes, flushed by group commit.

Actors append and go on. Only what is about to leave the runtime waits for a flush (rule D1), so a
crash loses at most a suffix that nobody outside has seen. What is appended with no `await` in between
is committed together. After any failure the store stays failed, and the runtime rebuilds itself.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import trio

from actors.actor import Promise, Promises
from actors.ids import Ids
from actors.ports import Change, Database, Query, Row, StoreFailed
from actors.refusals import Refusal, unavailable

T = TypeVar("T")
UNHURRIED_SECONDS = 0.005  # how long a change that nobody waits for stays unflushed
CROWDED_CHANGES = 5000


class StoreStatistics(msgspec.Struct, frozen=True):
    commits: int
    changes: int


class Store:
    ids: Ids  # its node's, for rows that record the order of their changes

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = trio.Lock()
        self._unwritten: list[Change] = []
        self._dirty = False  # something is appended that no commit has taken yet
        self._callbacks: list[Callable[[], object]] = []
        self._committing: list[Callable[[], object]] | None = None
        self._wanted = trio.Event()
        self._touched = trio.Event()
        self._promises = Promises()
        self._failure: StoreFailed | None = None
        self._commits = self._changes = 0

    def append(self, sql: str, *parameters: Any) -> None:
        self._unwritten.append((sql, parameters))
        if not self._dirty:
            self._dirty = True
            self._touched.set()

    def after_flush(self, callback: Callable[[], object]) -> None:
        """Call back once all that has been appended so far is on disk; never, if the store fails."""
        if self._dirty:
            self._callbacks.append(callback)
            self._wanted.set()
        elif self._committing is not None:
            self._committing.append(callback)
        elif self._failure is None:
            callback()

    def keep_after_flush(self, promise: Promise[T], value: T | Refusal) -> None:
        self.after_flush(functools.partial(promise.keep, value))

    async def flushed(self) -> None:
        await self._promises.ask(lambda promise: self.keep_after_flush(promise, None))

    @property
    def crowded(self) -> bool:
        """Writers that never wait for a flush do so now, so that they cannot outrun a slow disk."""
        return len(self._unwritten) > CROWDED_CHANGES

    async def read(self, sql: str, *parameters: Any) -> list[Row]:
        """Sees all that has been appended, flushed or not."""
        await self._acquire()
        try:
            await self._write()
            return await self._database.read(sql, parameters)
        except StoreFailed as failure:
            self._failure = failure
            self._wanted.set()
            raise
        finally:
            self._lock.release()

    async def report(self, reader: Callable[[Query], T]) -> T:
        """For people: sees all that has been appended, and nothing that is not on disk."""
        await self.flushed()
        try:
            return await self._database.report(reader)
        except StoreFailed as failure:
            raise unavailable(f"the store cannot be read ({failure})") from None

    def statistics(self) -> StoreStatistics:
        return StoreStatistics(self._commits, self._changes)

    async def run(self) -> None:
        """Commit until cancelled. Raises StoreFailed."""
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._hurry_eventually)
                while True:
                    await self._wanted.wait()
                    await self._commit()
        finally:
            self._failure = self._failure or StoreFailed("the store is closed")
            self._promises.break_all()

    async def _commit(self) -> None:
        await self._acquire()
        try:
            self._wanted = trio.Event()
            callbacks = self._committing = self._callbacks
            self._callbacks, self._dirty = [], False
            await self._write()
            await self._database.commit()
        except StoreFailed as failure:
            self._failure = failure
            raise
        finally:
            self._committing = None
            self._lock.release()
        self._commits += 1
        for callback in callbacks:
            callback()

    async def _acquire(self) -> None:
        try:
            self._lock.acquire_nowait()
        except trio.WouldBlock:
            await self._lock.acquire()

    async def _write(self) -> None:
        if self._failure is not None:
            raise StoreFailed(str(self._failure))
        if self._unwritten:
            changes, self._unwritten = self._unwritten, []
            self._changes += len(changes)
            await self._database.write(changes)

    async def _hurry_eventually(self) -> None:
        while True:
            await self._touched.wait()
            commits = self._commits
            await trio.sleep(UNHURRIED_SECONDS)
            if not self._dirty:
                self._touched = trio.Event()
            elif commits == self._commits:
                self._wanted.set()
