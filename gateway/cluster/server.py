"""The server as a node of a cluster, which may be a cluster of one."""

import contextlib
import functools
import importlib
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from typing import Any

import trio

from actors import retention
from actors.cluster.node import ClusterNode
from actors.cluster.ports import Errand, Links, Seat
from actors.cluster.runtime import ClusterRuntime
from actors.node import Node
from actors.ports import World
from actors.project.draft import make_draft
from actors.project.folder import DATA_MARKER
from actors.refusals import Refusal
from actors.runtime import Runtime
from actors.store.postgres.address import Address
from actors.store.postgres.database import Postgres
from gateway.admission import Admission
from gateway.cluster import watchdog
from gateway.cluster.doors import ClusterAdmission
from gateway.cluster.link import Link
from gateway.cluster.peers import Peers
from gateway.listener import bind
from gateway.operator_token import OperatorToken
from gateway.server import Server, Startup, publish_at_start

_ANY_HOST = ("0.0.0.0", "::")


class ClusterServer(Server, frozen=True, kw_only=True):
    database: str
    node_address: str | None

    @contextlib.asynccontextmanager
    async def _assembled(self, world: World, url: str) -> AsyncIterator[tuple[Admission, OperatorToken]]:
        database, key = Address(self.database), self.folder.secret_key()
        host, port = _host_and_port(self.node_address or "")
        host = host or ("" if self.host in _ANY_HOST else self.host)
        peers = Peers(key)

        def address() -> str:
            known = host or database.local_host or socket.gethostname()
            return f"{f'[{known}]' if ':' in known else known}:{listening.getsockname()[1]}"

        async def ask(seat: Seat, function: Errand, arguments: Sequence[Any]) -> Any:
            return await peers.ask(seat, "errand", (function.__module__, function.__name__, arguments))

        async def answer(_: Link, epoch: int, errand: list[Any]) -> Any:
            module, name, arguments = errand
            return await runtime.answer(epoch, getattr(importlib.import_module(module), name), arguments)

        def use_token(value: str) -> None:
            token.value = value
            self.folder.announce(url, value)

        token = OperatorToken(self.folder.announce(url), lambda value: runtime.node.replace_token(value))
        with bind(self.host if self.host in _ANY_HOST else host, port) as listening, _watchdog() as deadlines:
            links = Links(
                holder=self._holder(),
                address=address,
                open_database=functools.partial(Postgres.open, database),
                ask=ask,
                doom_workers=functools.partial(_doom_workers, deadlines),
                first_token=token.value,
                use_token=use_token,
            )
            runtime = ClusterRuntime(world, self.settings, key, links)
            peers.handlers["errand"] = answer
            async with trio.open_nursery() as nursery:
                nursery.start_soon(peers.serve, listening.dup())
                yield ClusterAdmission(runtime, peers, token), token
                nursery.cancel_scope.cancel()

    async def _tidy(self, runtime: Runtime) -> None:
        await retention.keep_up(runtime, None)

    def _has_tenants(self, node: Node) -> bool:
        assert isinstance(node, ClusterNode)
        return node.steward.tenants > 0

    async def _publish(self, runtime: Runtime, project: Startup) -> dict[str, Any]:
        assert isinstance(runtime, ClusterRuntime)
        draft, secrets = project
        home = draft.config.tenant, draft.config.environment
        return await runtime.at_owner(publish_files, draft.files, *home, secrets)

    def _holder(self) -> str:
        """Whoever has this lock since this boot knows that the one before, and its workers, are gone."""
        lock = (self.folder.path / DATA_MARKER).stat()
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {lock.st_dev} {lock.st_ino}"


async def publish_files(
    node: Node, files: dict[str, bytes], tenant: str, environment: str, secrets: dict[str, str]
) -> dict[str, Any]:
    await node.visit(tenant, create=True)
    draft = await trio.to_thread.run_sync(make_draft, files, tenant, environment)
    return await publish_at_start(node, draft, secrets)


def _host_and_port(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:\[([\da-fA-F:.]+)\]|([\w.-]*))(?::(\d{1,5}))?", text, re.ASCII)
    if not found or (found[1] or found[2]) in _ANY_HOST or int(found[3] or 0) > 65_535:
        cause = (
            f"--node-address is where other nodes reach this one, like 10.0.0.5:8701 or :8701, not {text!r}"
        )
        raise Refusal("BAD_REQUEST", cause)
    return found[1] or found[2], int(found[3] or 0)


@contextlib.contextmanager
def _watchdog() -> Iterator[int]:
    command = [sys.executable, "-I", "-S", watchdog.__file__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env={}, start_new_session=True) as process:
        assert process.stdin is not None
        os.set_blocking(process.stdin.fileno(), False)
        yield process.stdin.fileno()


def _doom_workers(deadlines: int, at: float) -> None:
    with contextlib.suppress(OSError):  # without it, the server still kills them itself unless it is frozen
        os.write(deadlines, watchdog.DEADLINE.pack(time.monotonic() + (at - trio.current_time())))
