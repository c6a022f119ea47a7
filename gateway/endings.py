"""Runs that have ended, for the log and for traces.

They are read from the store after the fact, on another thread, so a run pays nothing for being watched, and
a slow collector only delays its own spans.
"""

import contextlib
import functools
import logging
import time
from collections.abc import Callable, Container
from typing import NamedTuple

import trio

from actors.environment import Environment
from actors.ids import Ids, event_name, run_name
from actors.node import Node
from actors.ports import Query
from actors.refusals import Refusal
from actors.runtime import Runtime
from fairlane.durations import SECOND

logger = logging.getLogger("fairlane.runs")
LOOK_EVERY_SECONDS = 0.5
PAGE = 500
ERROR_CHARACTERS = 2000


class Ending(NamedTuple):
    id: int
    environment: int
    script: str
    source: str
    state: str
    event: int
    parent: int | None
    queued_at: int
    started_at: int | None
    ended_at: int
    error: str | None


Watcher = Callable[[Query, Environment, Ending], object]


def hosted(node: Node) -> dict[int, Environment]:
    return {each.id: each for tenant in node.tenants.values() for each in tenant.environments.values()}


def ended_between(query: Query, environments: Container[int], after: int, last: int) -> list[int]:
    """Between two values of `changed`. One query for all environments makes PostgreSQL read every run."""
    changed = query(
        "SELECT id FROM environments WHERE"
        " (SELECT max(changed) FROM runs WHERE environment = environments.id AND changed IS NOT NULL) > ?",
        (after,),
    )
    sql = (
        "SELECT changed, id FROM runs WHERE environment = ? AND changed > ? AND changed <= ?"
        " AND ended_at IS NOT NULL"
    )
    homes = [home for (home,) in changed if home in environments]
    return [run for _, run in sorted(row for home in homes for row in query(sql, (home, after, last)))]


class Endings:
    def __init__(self, watchers: list[Watcher]) -> None:
        """Each hears of every run that ends from now on."""
        self._watchers = watchers
        self._seen = Ids(lambda: time.time_ns() // 1000, 0).next()
        self._node: Node | None = None
        self._turn = trio.Lock()

    async def follow(self, runtime: Runtime) -> None:
        while True:
            with contextlib.suppress(Refusal):  # a server that is stopping still has runs that end
                self._node = runtime.node
            await self.catch_up()
            await trio.sleep(LOOK_EVERY_SECONDS)

    async def catch_up(self) -> None:
        async with self._turn:
            if (node := self._node) is not None and (last := node.ids.last) > self._seen:
                with contextlib.suppress(Refusal):
                    await node.store.report(functools.partial(self._tell, hosted(node), last))
                    self._seen = last

    def _tell(self, environments: dict[int, Environment], last: int, query: Query) -> None:
        runs = ended_between(query, environments, self._seen, last)
        for first in range(0, len(runs), PAGE):
            some = runs[first : first + PAGE]
            sql = f"SELECT {', '.join(Ending._fields)} FROM runs WHERE id IN ({', '.join('?' * len(some))})"
            for ending in map(Ending._make, query(f"{sql} ORDER BY changed", some)):
                environment = environments[ending.environment]
                error = ending.error and environment.masker.text(ending.error)[:ERROR_CHARACTERS]
                self._tell_each(query, environment, ending._replace(error=error))

    def _tell_each(self, query: Query, environment: Environment, ending: Ending) -> None:
        for watcher in self._watchers:
            try:
                watcher(query, environment, ending)
            except Exception:  # watching must never end the server
                logger.exception("%s could not be reported", run_name(ending.id))


def log_ending(_: Query, environment: Environment, run: Ending) -> None:
    started_at = run.started_at or run.ended_at
    fields = {
        "run": run_name(run.id),
        "tenant": environment.tenant.name,
        "environment": environment.name,
        "script": run.script,
        "source": run.source,
        "event": event_name(run.event),
        "state": run.state,
        "waited_seconds": (started_at - run.queued_at) / SECOND,
        "took_seconds": (run.ended_at - started_at) / SECOND,
        "error": run.error,
    }
    logger.info("run ended", extra={"fields": fields})
