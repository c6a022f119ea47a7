"""The Database port on PostgreSQL. Writes wait here, and travel with the next read or commit."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import trio

from actors.ports import Change, Query, Row, StoreFailed
from actors.refusals import Refusal
from actors.store.postgres import dialect
from actors.store.postgres.address import Address
from actors.store.postgres.session import Rejected, Session

T = TypeVar("T")
REPORTS_AT_ONCE = 3
_BEGIN: Change = ("BEGIN", ())
_COMMIT: Change = ("COMMIT", ())
_BEGIN_REPORT: Change = ("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", ())
# Nodes that start together would each find the tables missing.
_LOCK_SCHEMA: Change = ("SELECT pg_advisory_xact_lock(?)", (int.from_bytes(b"fairlane"),))
_CANNOT_CREATE = ("42501", "3F000", "42P07")  # no privilege, no schema, or another's table of that name


def _label(epoch: int) -> str:
    return f"fairlane epoch {epoch}"


class Postgres:
    def __init__(self, address: Address, session: Session) -> None:
        self.session = session
        self._address = address
        self._unsent: list[Change] = []
        self._in_transaction = False
        self._readers: list[Session] = []
        self._idle_readers: list[Session] = []
        self._reports = trio.CapacityLimiter(REPORTS_AT_ONCE)

    @classmethod
    async def open(cls, address: Address) -> "Postgres":
        return cls(address, await address.connect())

    async def write(self, changes: list[Change]) -> None:
        if not self._in_transaction:
            self._in_transaction = True
            self._unsent.append(_BEGIN)
        if changes and dialect.defines_tables(changes[0][0]):
            await self._define(changes)
        else:
            self._unsent += changes

    async def read(self, sql: str, parameters: Sequence[Any]) -> list[Row]:
        return await self._send((sql, parameters))

    async def commit(self) -> None:
        if self._in_transaction:
            self._in_transaction = False
            await self._send(_COMMIT)

    async def report(self, reader: Callable[[Query], T]) -> T:
        return await trio.to_thread.run_sync(self._report, reader, limiter=self._reports)

    async def label(self, epoch: int) -> None:
        await self.read("SELECT set_config('application_name', ?, false)", (_label(epoch),))

    async def cut_off(self, epoch: int) -> None:
        await self.read(
            "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity"
            " WHERE application_name = ? AND datname = current_database() AND usename = current_user",
            (_label(epoch),),
        )

    def close(self) -> None:
        for session in (self.session, *self._readers):
            session.close()

    async def _send(self, *last: Change) -> list[Row]:
        statements, self._unsent = [*self._unsent, *last], []
        return await self.session.run(statements)

    async def _define(self, changes: list[Change]) -> None:
        try:
            await self._send(_LOCK_SCHEMA, *changes)
        except Rejected as error:
            if error.sqlstate in _CANNOT_CREATE:
                cause = f"cannot make the tables: {error}; give Fairlane an empty database that its user owns"
                raise Refusal("CONFLICT", cause) from None
            raise

    def _report(self, reader: Callable[[Query], T]) -> T:
        session, beginning = self._reader(), [_BEGIN_REPORT]

        def query(sql: str, parameters: Sequence[Any]) -> list[Row]:
            statements, beginning[:] = [*beginning, (sql, parameters)], ()
            return session.run_blocking(statements)

        try:
            if self.session.closed:
                session.close()
            return reader(query)
        finally:
            self._put_back(session)

    def _reader(self) -> Session:
        with contextlib.suppress(IndexError):
            while not (session := self._idle_readers.pop()).closed:  # as all are, after `close`
                if not session.was_dropped():
                    return session
                self._readers.remove(session)
                session.close()
        self._readers.append(session := self._address.connect_blocking())
        return session

    def _put_back(self, session: Session) -> None:
        try:
            session.run_blocking([_COMMIT])
            self._idle_readers.append(session)
        except StoreFailed:
            self._readers.remove(session)
