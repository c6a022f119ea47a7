"""One connection to PostgreSQL, which sends many statements in one round trip.

psycopg's own waiting knows only threads and asyncio, so this drives its libpq wrapper, without blocking.
An exchange is a generator that says when to wait, so that the event loop and a thread can each run one.
"""

import contextlib
import os
import select
import socket
from collections.abc import Generator, Iterator
from typing import Any

import psycopg
import trio
from psycopg.adapt import Transformer
from psycopg.pq import DiagnosticField, ExecStatus
from psycopg.pq.abc import PGresult

from actors.ports import Change, Row, StoreFailed
from actors.store.postgres import dialect

SILENT_SECONDS = 60  # after which a statement counts as hung, though the server may answer others
PREPARED_STATEMENTS = 1000
_SUCCEEDED = (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK)
_BINARY = 1
# It yields whether it has more to send, as well as something to receive.
_Exchange = Generator[bool, None, list[Row]]


class Rejected(StoreFailed):
    """The server is there, and said no."""

    def __init__(self, result: PGresult) -> None:
        super().__init__(
            (result.error_field(DiagnosticField.MESSAGE_PRIMARY) or b"").decode(errors="replace")
        )
        self.sqlstate = (result.error_field(DiagnosticField.SQLSTATE) or b"").decode()


class Session:
    """Raises StoreFailed, after which it is closed. One task or thread uses it at a time."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection
        self._libpq = connection.pgconn
        self._libpq.nonblocking = 1
        self._libpq.enter_pipeline_mode()
        self.socket = socket.socket(fileno=os.dup(self._libpq.socket))  # libpq closes its own at any error
        self._loader = Transformer(connection)
        self._prepared: dict[tuple[object, ...], tuple[bytes, list[int]]] = {}
        self._busy = self.closed = False

    async def run(self, statements: list[Change]) -> list[Row]:
        """The rows of the last statement. Only `close` can interrupt it."""
        deadline = trio.current_time() + SILENT_SECONDS
        with self._exchanging(statements) as exchange, trio.CancelScope(shield=True, deadline=deadline):
            try:
                while True:
                    await (self._either() if next(exchange) else trio.lowlevel.wait_readable(self.socket))
            except StopIteration as end:
                rows: list[Row] = end.value
                return rows
        self.close()
        raise _silence()

    def run_blocking(self, statements: list[Change]) -> list[Row]:
        poller = select.poll()
        with self._exchanging(statements) as exchange:
            try:
                while True:
                    poller.register(self.socket, select.POLLIN | select.POLLOUT * next(exchange))
                    if not poller.poll(SILENT_SECONDS * 1000):
                        raise _silence()
            except StopIteration as end:
                rows: list[Row] = end.value
                return rows

    def was_dropped(self) -> bool:
        """Between exchanges, the other end speaks only to hang up."""
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        return bool(poller.poll(0))

    def close(self) -> None:
        """Whoever is waiting for an answer fails at once, and then frees the connection."""
        self.closed = True
        if self._busy:
            with contextlib.suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)
        else:
            self._connection.close()
            self.socket.close()

    @contextlib.contextmanager
    def _exchanging(self, statements: list[Change]) -> Iterator[_Exchange]:
        self._busy = True
        try:
            if self.closed:
                raise StoreFailed("the connection to PostgreSQL is closed")
            yield self._exchange(statements)
        except Exception as error:  # whatever it was, the transaction is now incomplete
            self.closed = True
            raise error if isinstance(error, StoreFailed) else StoreFailed(first_line(error)) from None
        finally:
            self._busy = False
            if self.closed:
                self.close()

    def _exchange(self, statements: list[Change]) -> _Exchange:
        libpq, last = self._libpq, None
        self._send(statements)
        while libpq.flush():
            yield True
            libpq.consume_input()  # or a server that cannot send its answers would stop reading
        while True:
            while libpq.is_busy():
                yield False
                libpq.consume_input()
            if (result := libpq.get_result()) is None:
                continue  # between the results of two statements
            if result.status in _SUCCEEDED:
                last = result
            elif result.status == ExecStatus.PIPELINE_SYNC:
                return self._rows(last)
            else:
                raise Rejected(result)

    def _send(self, statements: list[Change]) -> None:
        libpq, prepared = self._libpq, self._prepared
        if len(prepared) > PREPARED_STATEMENTS:
            libpq.send_query_params(b"DEALLOCATE ALL", None)
            prepared.clear()
        for sql, parameters in statements:
            shape = sql, *map(type, parameters)
            if (known := prepared.get(shape)) is None:
                known = prepared[shape] = b"s%d" % len(prepared), [_BINARY] * len(parameters)
                libpq.send_prepare(known[0], dialect.translate(sql), dialect.parameter_types(parameters))
            libpq.send_query_prepared(known[0], dialect.binary(parameters), known[1], _BINARY)
        libpq.pipeline_sync()

    def _rows(self, result: PGresult | None) -> list[Row]:
        if result is None or not result.ntuples:
            return []
        self._loader.set_pgresult(result)
        rows = self._loader.load_rows(0, result.ntuples, tuple)
        self._loader.set_pgresult(None)
        return rows

    async def _either(self) -> None:
        async def wait(ready: Any) -> None:
            await ready(self.socket)
            nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(wait, trio.lowlevel.wait_readable)
            nursery.start_soon(wait, trio.lowlevel.wait_writable)


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _silence() -> StoreFailed:
    return StoreFailed(f"PostgreSQL gave no answer within {SILENT_SECONDS} s")
