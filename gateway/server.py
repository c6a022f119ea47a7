"""`fairlane serve`: the runtime in the real world, behind its listener, until a signal ends it."""

import contextlib
import functools
import gc
import importlib
import logging
import os
import resource
import signal
import time
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING, Any

import msgspec
import trio

from actors import requests, retention, tallying
from actors.node import Node
from actors.overwriting import WouldOverwrite
from actors.ports import Database, HttpRequest, MailAccount, MailConnection, World
from actors.project.draft import Draft
from actors.refusals import Refusal, unavailable
from actors.runtime import Runtime, first_leaf
from actors.settings import Settings
from actors.store.shrinking import shrink
from actors.store.sqlite import Sqlite
from actors.vault import WrongKey
from actors.workers.process import Launcher
from actors.workers.spawning import Spawner
from fairlane.worker.calls import HttpAnswer
from gateway.admission import Admission
from gateway.data_folder import DataFolder
from gateway.listener import Listener, bind
from gateway.operator_token import OperatorToken
from gateway.reloading import Reloader

if TYPE_CHECKING:
    from gateway.endings import Endings
    from gateway.tls import Tls

YOUNG_OBJECTS = 10_000  # so that most requests end before a collection has to look at them
FAREWELL_SECONDS = 0.05  # for the 503s of callers who were still waiting


Startup = tuple[Draft, dict[str, str]]  # a project, and the secrets that it names


class Server(msgspec.Struct, frozen=True, kw_only=True):
    folder: DataFolder
    spawner: Spawner
    settings: Settings
    host: str
    port: int
    public_url: str | None
    express: bool
    projects: list[Startup]
    first_projects: Callable[[], list[Startup]]  # for a server that is given none and has none
    announce: Callable[[str, list[dict[str, Any]]], None]
    reloaders: list[Reloader]  # none, or one for each of `projects`
    tls: "Tls | None"
    endings: "Endings | None"

    def run(self) -> None:
        with contextlib.suppress(ValueError, OSError):
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65_536), hard))
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        gc.enable()
        try:
            trio.run(self._serve)
        except* (Refusal, WrongKey) as group:
            cause = first_leaf(group)
            raise Refusal(cause.code if isinstance(cause, Refusal) else "CONFLICT", str(cause)) from None

    async def _serve(self) -> None:
        with (
            bind(self.host, self.port) as sock,
            trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals,
        ):
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
            scheme = "https" if self.tls else "http"
            url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{sock.getsockname()[1]}"
            world = self._world((self.public_url or url).rstrip("/"))
            async with self._assembled(world, url) as (admission, token), trio.open_nursery() as gateway:
                runtime = admission.runtime
                gateway.start_soon(Listener(admission, token, self.express, self.tls).serve, sock)
                async with trio.open_nursery() as core:
                    core.start_soon(runtime.run)
                    core.start_soon(tallying.keep_up, runtime)
                    core.start_soon(self._tidy, runtime)
                    if self.endings:
                        core.start_soon(self.endings.follow, runtime)
                    core.start_soon(self._open, admission, url)
                    await anext(signals)
                    core.start_soon(_drain, runtime, self.endings, core.cancel_scope)
                    await anext(signals)  # a second signal cuts the grace period short
                    core.cancel_scope.cancel()
                await trio.sleep(FAREWELL_SECONDS)
                gateway.cancel_scope.cancel()

    # A node of a cluster has its own version of the next four.

    @contextlib.asynccontextmanager
    async def _assembled(self, world: World, url: str) -> AsyncIterator[tuple[Admission, OperatorToken]]:
        admission = Admission(Runtime(world, self.settings, self.folder.secret_key()))
        yield admission, OperatorToken(self.folder.announce(url), functools.partial(self._keep_token, url))

    async def _tidy(self, runtime: Runtime) -> None:
        await retention.keep_up(runtime, shrink)

    def _has_tenants(self, node: Node) -> bool:
        return bool(node.tenants)

    async def _publish(self, runtime: Runtime, project: Startup) -> dict[str, Any]:
        return await publish_at_start(runtime.node, *project)

    async def _keep_token(self, url: str, token: str) -> None:
        try:
            self.folder.announce(url, token)
        except OSError as error:
            raise unavailable(f"the new token cannot be stored ({error.strerror})") from None

    async def _open(self, admission: Admission, url: str) -> None:
        runtime, published = admission.runtime, []
        await runtime.opened()
        is_new = not runtime.draining and not self._has_tenants(runtime.node)
        for project in self.projects or (self.first_projects() if is_new else []):
            while not runtime.draining:
                await runtime.opened()
                try:
                    published.append(await self._publish(runtime, project))
                    break
                except Refusal as refusal:
                    if refusal.code != "UNAVAILABLE":
                        raise
                    await trio.sleep(1)
        await runtime.opened()
        admission.open = True
        self.announce(url, published)
        async with trio.open_nursery() as watchers:
            for reloader, (draft, _) in zip(self.reloaders, self.projects, strict=False):
                watchers.start_soon(reloader.watch, runtime, draft)

    def _world(self, public_url: str) -> World:
        async def open_database() -> Database:
            return Sqlite(self.folder.database)

        launcher = Launcher(self.spawner, self.settings, self.folder.path.absolute())
        return World(
            now=lambda: time.time_ns() // 1000,
            entropy=os.urandom,
            open_database=open_database,
            launch_worker=launcher.launch,
            packages=launcher.packages,
            send_request=_LazyNetwork().send,
            open_mailbox=_open_mailbox,
            public_url=public_url,
        )


async def publish_at_start(node: Node, draft: Draft, secrets: dict[str, str]) -> dict[str, Any]:
    try:
        return await requests.publish(node, draft, secrets)
    except WouldOverwrite as refusal:  # a restart must neither undo the edit nor fail
        config = draft.config
        logging.warning("%s/%s stays as it is: %s", config.tenant, config.environment, refusal)
        [kept] = await requests.environments(node, config.tenant, config.environment)
        return await requests.settled(kept)


async def _open_mailbox(account: MailAccount) -> MailConnection:
    from actors.triggers.mail.imap import connect  # most servers never need it

    return await connect(account)


class _LazyNetwork:
    """httpx is slow to import, and many servers make no request for a long while after they start."""

    def __init__(self) -> None:
        self._network: Any = None

    async def send(self, request: HttpRequest) -> HttpAnswer:
        if self._network is None:
            module = await trio.to_thread.run_sync(importlib.import_module, "actors.calls.network")
            self._network = self._network or module.Network()
        answer: HttpAnswer = await self._network.send(request)
        return answer


async def _drain(runtime: Runtime, endings: "Endings | None", core: trio.CancelScope) -> None:
    logging.warning("Stopping: calls in flight get time to finish.")
    await runtime.drain()
    if endings:
        await endings.catch_up()
    core.cancel()
