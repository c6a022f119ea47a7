"""A tenant's terms in force: the world as it may reach it, and whether it has room for more."""

import functools
from typing import TYPE_CHECKING

import trio
from msgspec.structs import replace

from actors.messages import Admit, Order, RoomInLane
from actors.ports import Allowed, HttpRequest, MailAccount, MailConnection, World
from actors.refusals import Refusal
from actors.slots import Weigh
from actors.store import tenants
from actors.tenancy.meter import Meter
from actors.tenancy.terms import Terms, default_terms, stored_terms
from actors.workers.roster import Allowance
from fairlane.worker.calls import HttpAnswer

if TYPE_CHECKING:
    from actors.tenant import Tenant

RETRY_SECONDS = 1  # for a `start` that found no room


class OverQuota(Refusal):
    """Every source knows what to do about a full lane, and the same is right here."""

    def __init__(self, message: str) -> None:
        super().__init__("LANE_FULL", message)


class Account:
    def __init__(self, tenant: "Tenant") -> None:
        node = tenant.node
        self.confined = not node.accounts[tenant.name].trusted
        self.terms = default_terms(not self.confined)
        self.removing = False
        self.workers = Allowance(node.settings.slice)
        self.meter = Meter(tenant.crew, node.store, tenant.name)
        self.room = 0  # for at least this many more queued runs; counted again when it is used up
        self._tenant = tenant
        self._allowed: Allowed = ()
        self._waiters: list[Order] = []

    @functools.cached_property
    def world(self) -> World:
        world = self._tenant.node.world
        if not self.confined:
            return world
        return replace(world, send_request=self._send_request, open_mailbox=self._open_mailbox)

    @functools.cached_property
    def vetting(self) -> trio.Lock:
        """Held while a draft is installed and loaded, which takes processes beyond the quota."""
        return trio.Lock()

    async def load(self) -> None:
        row = await tenants.standing(self._tenant.node.store, self._tenant.name)
        self.removing = bool(row.removing)
        self.adopt(stored_terms(not self.confined, row.terms))

    def adopt(self, terms: Terms) -> None:
        if terms.weight != self.terms.weight:
            for slots in (self._tenant.node.slots, self._tenant.node.test_slots):
                slots.tell(Weigh(self._tenant.name, terms.weight))
        self.terms, self._allowed, self.room = terms, terms.networks(), 0
        self.workers.limit(terms.workers)
        self.meter.limit(terms.stored_bytes)

    def queued(self, prefix: str = "") -> int:
        """In the lanes whose names begin so."""
        lanes = (lane for each in self._tenant.environments.values() for lane in each.lane_depths().items())
        return sum(depth for name, (depth, _) in lanes if name.startswith(prefix))

    def full(self, for_runs: bool = True) -> OverQuota | None:
        if self.meter.is_full():
            return OverQuota(self.meter.describe())
        if for_runs and (most := self.terms.queued) is not None and self.room <= 0:
            self.room = most - (queued := self.queued())
            if self.room <= 0:
                return OverQuota(
                    f"tenant {self._tenant.name} has {queued} queued runs, and its quota is {most}"
                )
        return None

    def objection(self, admit: Admit) -> OverQuota | None:
        """Asked by a lane that has room. Occurrences are always taken, and a schedule queues only one."""
        if (self.terms.queued is None and self.meter.quota is None) or admit.source == "system":
            return None
        origin = admit.origin
        if isinstance(origin, Order) and origin.parent is not None:
            refusal = self._full_of_starts()
            if refusal:
                self._waiters.append(origin)
                if len(self._waiters) == 1:
                    self._tenant.crew.spawn(self._wake_waiters)
        else:
            refusal = self.full(for_runs=admit.source != "scheduler")
        if refusal is None:
            self.meter.charge(len(origin.arrival.body))
        return refusal

    def require_space(self, size: int) -> None:
        if self.meter.is_full():
            raise Refusal("TOO_LARGE", self.meter.describe())
        self.meter.charge(size)

    def _full_of_starts(self) -> OverQuota | None:
        """They are counted apart, or the backlog behind a run could keep it waiting for ever."""
        is_full = self.room <= 0 and self.terms.queued and self.queued("start ") >= self.terms.queued
        return (
            OverQuota(f"tenant {self._tenant.name} has its quota of started runs queued") if is_full else None
        )

    async def _wake_waiters(self) -> None:
        await trio.sleep(RETRY_SECONDS)
        while self._full_of_starts():
            await trio.sleep(RETRY_SECONDS)
        waiters, self._waiters = self._waiters, []
        for order in waiters:
            assert order.parent is not None
            order.environment.run(order.parent).tell(RoomInLane())

    async def _send_request(self, request: HttpRequest) -> HttpAnswer:
        """A request in flight holds a slot, which nothing could take back."""
        node = self._tenant.node
        timeout = min(request.timeout, node.settings.yield_timeout)
        return await node.world.send_request(replace(request, allowed=self._allowed, timeout=timeout))

    async def _open_mailbox(self, account: MailAccount) -> MailConnection:
        return await self._tenant.node.world.open_mailbox(replace(account, allowed=self._allowed))
