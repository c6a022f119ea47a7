"""The slots: hands them out in rotation, and asks for those back that have had their slice."""

from typing import Any

import msgspec
import trio

from actors.actor import Actor, Crew
from actors.messages import Granted, Message, Overdue
from actors.ports import elapsed
from actors.rotation import Rotation
from fairlane.durations import SECOND

DRAINING_SLICE = SECOND  # at shutdown, a run shorter than this finishes


class Slot:
    """Passed from the slots to a key, on to a run, and back."""

    __slots__ = ("holder", "overdue", "since", "tenant")

    def __init__(self, tenant: str, since: int) -> None:
        self.tenant = tenant
        self.since = since
        self.holder: Actor[Any] | None = None
        self.overdue = False


class Join(Message):
    """A tenant begins, or begins again after a failure."""

    tenant: str


class Leave(Message):
    """A tenant whose actors have all ended."""

    tenant: str


class Weigh(Message):
    tenant: str
    weight: int


class Want(Message):
    tenant: str
    lane: object  # None for a run that resumes after a wait
    claimant: Actor[Any]
    priority: int = 0


class Retract(Message):
    """All of a key's claims."""

    tenant: str
    claimant: Actor[Any]


class Release(Message):
    slot: Slot


class Drain(Message):
    emptied: trio.Event


class SliceOver(Message):
    deadline: int


class SlotStatistics(msgspec.Struct, frozen=True):
    total: int
    held: dict[str, int]
    wanted: dict[str, int]


SlotsMessage = Join | Leave | Weigh | Want | Retract | Release | Drain | SliceOver


class Slots(Actor[SlotsMessage]):
    def __init__(self, crew: Crew, count: int, slice: int) -> None:
        super().__init__(crew)
        self._rotation: Rotation[Actor[Any]] = Rotation(count)
        self._slice = slice
        self._held: dict[Slot, None] = {}  # oldest first
        self._alarm: int | None = None
        self._emptied: trio.Event | None = None

    def react(self, message: SlotsMessage) -> None:
        match message:
            case Want():
                self._rotation.want(message.tenant, message.lane, message.claimant, message.priority)
            case Retract():
                self._rotation.retract(message.tenant, message.claimant)
            case Release(slot):
                del self._held[slot]
                self._rotation.release(slot.tenant, elapsed() - slot.since)
            case Join(tenant) | Leave(tenant):
                self._held = {slot: None for slot in self._held if slot.tenant != tenant}
                (self._rotation.join if isinstance(message, Join) else self._rotation.leave)(tenant)
            case Weigh():
                self._rotation.weigh(message.tenant, message.weight)
            case Drain():
                self._emptied, self._alarm = message.emptied, None
                self._slice = min(self._slice, DRAINING_SLICE)
            case SliceOver() if message.deadline == self._alarm:
                self._alarm = None
        self._hand_out()

    def _hand_out(self) -> None:
        now = elapsed()
        while self._emptied is None and (turn := self._rotation.grant()):
            slot = Slot(turn[0], now)
            self._held[slot] = None
            turn[1].tell(Granted(slot))
        if self._emptied is not None and not self._held:
            self._emptied.set()
        if self._rotation.waiting or self._emptied is not None:
            self._recall(now)

    def _recall(self, now: int) -> None:
        for slot in self._held:
            deadline = slot.since + self._slice
            if deadline > now:
                if self._alarm is None:
                    self._alarm = deadline
                    self.crew.spawn(self._ring, deadline)
                return
            # While slots are free, what waits is held back by its tenant's cap, and only its own slots help.
            helps = not self._rotation.free or self._rotation.shares[slot.tenant].wanted
            if (helps or self._emptied is not None) and not slot.overdue:
                slot.overdue = True
                if slot.holder is not None:
                    slot.holder.tell(Overdue(slot))

    async def _ring(self, deadline: int) -> None:
        await trio.sleep_until(deadline / SECOND)
        self.tell(SliceOver(deadline))

    def statistics(self) -> SlotStatistics:
        shares = self._rotation.shares.items()
        held = {tenant: share.held for tenant, share in shares if share.held}
        wanted = {tenant: share.wanted for tenant, share in shares if share.wanted}
        return SlotStatistics(self._rotation.slots, held, wanted)
