"""Removes ended runs and their events once they are older than the retention.

It works in small batches, each with a commit and a pause of its own, so runs go on between them.
"""

import functools
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable

import msgspec
import trio

from actors import messages
from actors.environment import Environment
from actors.node import Node
from actors.ports import StoreFailed
from actors.refusals import Refusal, unavailable
from actors.runtime import Runtime
from actors.store import expiry, leftovers
from actors.store.expiry import Batch, Period
from actors.store.log import Store
from fairlane.durations import MINUTE, SECOND

logger = logging.getLogger("fairlane")
PAUSE_SECONDS = 0.005
FIRST_SWEEP_SECONDS = 30  # so that a server which is often restarted sweeps too
LONGEST_INTERVAL = 10 * MINUTE
RECHECKED_ROWS = 5000  # for each sweep, on average


def interval_seconds(retention: int) -> float:
    return max(SECOND, min(retention // 20, LONGEST_INTERVAL)) / SECOND


async def keep_up(runtime: Runtime, afterwards: Callable[[Store], Awaitable[None]] | None) -> None:
    sweeper, interval = Sweeper(), interval_seconds(runtime.settings.retention)
    await trio.sleep(min(interval, FIRST_SWEEP_SECONDS))
    while True:
        try:
            await sweeper.sweep(runtime.node)
            if afterwards:
                await afterwards(runtime.node.store)
        except (Refusal, StoreFailed):
            pass  # the store is away, and the next sweep makes up for it
        except Exception:  # tidying must never end the server
            logger.exception("old runs could not be removed")
        await trio.sleep(interval)


async def pause(store: Store) -> None:
    await store.flushed()
    await trio.sleep(PAUSE_SECONDS)


class _Cursor(msgspec.Struct):
    """Old rows that are still needed get another look, and the more there are the more rarely."""

    place: tuple[int, int] = (0, 0)
    kept: int = 0

    async def advance(self, store: Store, remove: Callable[[tuple[int, int]], Awaitable[Batch]]) -> None:
        self.kept -= RECHECKED_ROWS
        if self.kept <= 0:
            self.place, self.kept = (0, 0), 0
        more = True
        while more:
            self.place, kept, more = await remove(self.place)
            self.kept += kept
            await pause(store)


class Sweeper:
    def __init__(self) -> None:
        self._cursors: defaultdict[tuple[int, str], _Cursor] = defaultdict(_Cursor)

    async def sweep(self, node: Node) -> Period:
        """Raises a refusal, or StoreFailed, if the store goes away."""
        now = node.world.now()
        period = Period(now - node.settings.retention, now)
        hosted = {each.id: each for tenant in node.tenants.values() for each in tenant.environments.values()}
        self._cursors = defaultdict(_Cursor, {k: v for k, v in self._cursors.items() if k[0] in hosted})
        due = await node.store.report(functools.partial(leftovers.environments, period=period))
        for environment in filter(None, map(hosted.get, due)):
            try:
                await self._sweep(environment, period)
            except Refusal:
                await node.store.flushed()  # if the store is still there, only this tenant has gone
        await _remove_claims(node, hosted, now)
        return period

    async def _sweep(self, environment: Environment, period: Period) -> None:
        store, home = environment.node.store, environment.id

        async def remove_runs(after: tuple[int, int]) -> Batch:
            work = functools.partial(expiry.remove_runs, store, home, after, period)
            batch: Batch = await environment.tenant.ask(lambda done: messages.Chore(work, done))
            while await expiry.remove_details(_while_hosted(environment), home):
                await pause(store)
            return batch

        await self._cursors[home, "runs"].advance(store, remove_runs)
        await self._cursors[home, "events"].advance(
            store, lambda after: expiry.remove_events(_while_hosted(environment), home, after, period)
        )
        versions, signals = await store.report(
            lambda query: (leftovers.versions(query, home, period), leftovers.signals(query, home, period))
        )
        for version in versions:
            _while_hosted(environment).append("DELETE FROM versions WHERE id = ?", version)
            await pause(store)
        for first in range(0, len(signals), expiry.BATCH_ROWS):
            expiry.spend_ids(_while_hosted(environment), home)
            for signal in signals[first : first + expiry.BATCH_ROWS]:
                store.append("DELETE FROM signals WHERE id = ?", signal)
            await pause(store)


def _while_hosted(environment: Environment) -> Store:
    """In a cluster, a tenant that has moved is another node's to write."""
    if environment.crew.over:
        raise unavailable()
    return environment.node.store


async def _remove_claims(node: Node, hosted: dict[int, Environment], now: int) -> None:
    after = 0
    while rows := await node.store.report(functools.partial(leftovers.claims, after=after, now=now)):
        for expires_at, environment, digest in rows:
            if environment in hosted and not hosted[environment].crew.over:
                sql = "DELETE FROM claims WHERE environment = ? AND digest = ? AND expires_at = ?"
                node.store.append(sql, environment, digest, expires_at)
        after = rows[-1][0]
        await pause(node.store)
