"""A lane: the queue of one source. It claims keys, keeps the limit, and appends events and their runs."""

import functools
from collections import deque
from typing import TYPE_CHECKING, Any

from actors.actor import Actor
from actors.flow.values import data_of, line_of
from actors.ids import run_name
from actors.messages import Accepted, Admit, Knock, Left, Order, Queued, RoomInLane, Taker
from actors.refusals import Refusal
from actors.store import events, runs
from actors.store.events import Arrival, Claim
from actors.store.runs import QueuedRun

if TYPE_CHECKING:
    from actors.environment import Environment


HELD = 0  # in place of the run of an event that a debounce or a batch holds


class Lane(Actor[Admit | Left]):
    lingers = True

    def __init__(self, environment: "Environment", name: str, limit: int, queued: int) -> None:
        super().__init__(environment.crew)
        self.name = name
        self._environment = environment
        self._node = environment.node
        self._limit = limit
        self._queued = queued
        self._waiters: deque[int] = deque()  # runs whose `start` found the lane full
        self._unchecked: list[Admit] = []  # waiting for their claims to be looked up
        self._retired = False
        self._scripts = environment.version.config.scripts if environment.version else {}

    def depth(self) -> tuple[int, int]:
        """Its queued runs, and its limit."""
        return self._queued, self._limit

    def retire(self) -> None:
        """A publish builds new lanes. What is still on its way here goes back to the tenant."""
        self._retired = True
        self._wake(len(self._waiters))

    def full(self) -> Refusal | None:
        if self._queued < self._limit:
            return None
        return Refusal("LANE_FULL", f"{self.name} has {self._queued} queued runs, which is its limit")

    def queue(self, run: QueuedRun, parent: int | None, now: int) -> None:
        store, environment = self._node.store, self._environment
        key = environment.keys_by_script[run.script]
        if run.line is None and run.on_busy is None:
            runs.queue(store, environment.id, run, parent, now)
        else:
            runs.queue_in_line(store, environment.id, run, parent, now, key.scripts[run.script].line_path)
        self._queued += 1
        self._environment.tenant.account.room -= 1
        key.tell(Queued(run))

    def react(self, message: Admit | Left) -> None:
        if isinstance(message, Left):
            self._queued -= 1
            if self._waiters and self._queued < self._limit:
                self._wake(1 if self._queued else len(self._waiters))  # some may have been stopped
        elif self._unchecked or any(taker.claim for taker in message.takers):
            self._unchecked.append(message)
            if not self.unread:
                self.tell(None)
        else:
            self._admit(message, [None] * len(message.takers))

    async def settle(self) -> None:
        """Most events are no repeats, which one query shows for all that have come."""
        if not self._unchecked:
            return
        messages, self._unchecked = self._unchecked, []
        digests = [taker.claim for message in messages for taker in message.takers if taker.claim]
        known = await events.claimed(self._node.store, self._environment.id, digests)
        for message in messages:
            claims = [await self._earlier(each) if each.claim in known else None for each in message.takers]
            self._admit(message, claims)
            known.update(taker.claim for taker in message.takers if taker.claim)

    def _admit(self, message: Admit, claims: list[Claim | None]) -> None:
        origin = message.origin
        parent = origin.parent if isinstance(origin, Order) else None
        if self._retired:
            self._environment.tenant.tell(origin)
        elif claims and all(claims):
            self._repeat(message, [claim for claim in claims if claim])
        elif message.refusal is not None:
            origin.reply(message.refusal)
        elif refusal := self.full() or self._crowded(message):
            origin.reply(refusal)
            if parent is not None:
                self._waiters.append(parent)
        elif refusal := self._environment.tenant.account.objection(message):
            origin.reply(refusal)
        else:
            self._accept(message, claims, parent)

    def _gathers(self, message: Admit, taker: Taker) -> str | None:
        """Whoever orders a run gets its id at once, so only what comes through a door is held."""
        return self._scripts[taker.script].gathers if isinstance(message.origin, Knock) else None

    def _crowded(self, message: Admit) -> Refusal | None:
        gatherer, data = self._environment.gatherer, message.origin.arrival.data
        for taker in message.takers:
            if self._gathers(message, taker) and gatherer.crowded(taker.script, data, self._limit):
                cause = (
                    f"{taker.script} holds events for {self._limit} values, which is the limit of {self.name}"
                )
                return Refusal("LANE_FULL", cause)
        return None

    async def _earlier(self, taker: Taker) -> Claim | None:
        assert taker.claim is not None
        claim = await events.find_claim(
            self._node.store, self._environment.id, taker.claim, self._node.world.now()
        )
        # A caller whose run was dropped got an error and nothing ran, so its retry is new (rule I6).
        return None if claim and claim.dropped and taker.deadline is not None else claim

    def _repeat(self, message: Admit, claims: list[Claim]) -> None:
        events.count_repeat(self._node.store, claims[0].event)
        self._reply(message, claims[0].event, [claim.run for claim in claims], True)

    def _accept(self, message: Admit, claims: list[Claim | None], parent: int | None) -> None:
        """The event goes first, so that no fault on the way can leave a run without it."""
        store, environment, arrival = self._node.store, self._environment, message.origin.arrival
        event = self._node.ids.next()
        trail: dict[str, Any] = {"runs": {}, **message.trail}
        ids = [self._allot(message, *pair, trail) for pair in zip(message.takers, claims, strict=True)]
        events.add(store, environment.id, event, message.source, self.name, arrival, trail)
        for taker, claim, run in zip(message.takers, claims, ids, strict=True):
            if claim:
                continue
            if run == HELD:
                environment.gatherer.hold(taker.script, event, taker.source, self.name, arrival)
            else:
                self._queue(taker, run, event, parent, arrival)
            if taker.claim:
                expires_at = arrival.time + taker.claim_lasts
                events.add_claim(store, environment.id, taker.claim, event, run, expires_at)
        if not ids and not trail.get("left_out"):
            events.count_miss(store, environment.id, self.name)
        self._reply(message, event, ids, False)

    def _allot(self, message: Admit, taker: Taker, claim: Claim | None, trail: dict[str, Any]) -> int:
        """The id of a taker's run, noted in the trail."""
        if claim:
            run = claim.run
        elif kind := self._gathers(message, taker):
            run = HELD
            trail.setdefault("held", {})[taker.script] = f"held for its {kind}"
        else:
            run = self._node.ids.next()
            if self._scripts[taker.script].on_busy != "queue":
                trail["on_busy"] = True  # so the trail looks up what became of the run
        if run != HELD:
            trail["runs"][taker.script] = run_name(run)
        return run

    def _queue(self, taker: Taker, run_id: int, event: int, parent: int | None, arrival: Arrival) -> None:
        script, line = self._scripts[taker.script], None
        if script.line_path is not None:  # only doors parse what they pass on
            data = (
                data_of(arrival.headers, arrival.body, taker.source) if arrival.data is None else arrival.data
            )
            line = line_of(script, data)
        on_busy = None if script.on_busy == "queue" else script.on_busy
        origin = taker.script, taker.source, self.name, event
        run = QueuedRun(run_id, *origin, taker.deadline, arrival.depth, line, on_busy)
        self.queue(run, parent, arrival.time)
        if run.deadline is not None:
            self._environment.alarm.set(run.deadline)

    def _reply(self, message: Admit, event: int, ids: list[int], duplicate: bool) -> None:
        answering = [
            run for taker, run in zip(message.takers, ids, strict=True) if taker.deadline is not None
        ]
        accepted = Accepted(
            event,
            [run for run in ids if run != HELD] if HELD in ids else ids,
            duplicate,
            answering[0] if answering else None,
        )
        if answering or message.origin.prompt:  # nothing leaves the runtime yet
            message.origin.reply(accepted)
        else:
            self._node.store.after_flush(functools.partial(message.origin.reply, accepted))

    def _wake(self, count: int) -> None:
        for _ in range(count):
            self._environment.run(self._waiters.popleft()).tell(RoomInLane())
