"""A concurrency key: its places, and the front of its queue. It alone ends a run's time in the queue.

The backlog stays in the store, and a window of its oldest runs is kept here. A key serves one version:
a publish retires it, and builds another from the store. `actors/flow/` has the keys with flow control.
"""

import bisect
import itertools
import math
from collections import defaultdict, deque
from typing import TYPE_CHECKING

from actors import endings
from actors.actor import Actor
from actors.messages import Due, Granted, Left, Queued, Recover, Released, Start, Withdraw
from actors.project.model import Script
from actors.slots import Release, Retract, Slot, Want
from actors.store import events, runs
from actors.store.runs import Holder, Outcome, Position, QueuedRun, RunRow

if TYPE_CHECKING:
    from actors.environment import Environment

KeyMessage = Queued | Granted | Released | Withdraw | Recover | Due
EXPIRED = Outcome("dropped", "its caller's reply_timeout passed before it could start")
SWITCHED_OFF = Outcome("dropped", "its script was off when it would have started")


class Key(Actor[KeyMessage]):
    lingers = True

    def __init__(self, environment: "Environment", scripts: dict[str, Script], version: int) -> None:
        super().__init__(environment.crew)
        first = next(iter(scripts.values()))
        self.name = first.concurrency_key
        self.scripts = scripts
        self.priority = max(script.priority for script in scripts.values())  # older runs must go first
        self.outranks = False  # some other key has a lower priority
        self.retired = False
        self._environment = environment
        self._node = environment.node
        self._limit = first.max_concurrency
        self._version = version
        self._holders: defaultdict[str, set[int]] = defaultdict(set)
        self._strays: dict[str, set[int]] = {}  # its scripts' runs that hold a place of an earlier key
        self._window: deque[QueuedRun] = deque()
        self._page = self._node.settings.key_window
        self._capacity: float = self._page
        self._seen = 0  # each queued run up to this id has entered
        self._more = False  # the store has queued runs past that
        self._asked = 0
        self._granted: deque[Slot] = deque()
        self._spare: list[Slot] = []

    async def load(self) -> None:
        """Whatever else it needs from the store, while it is being built."""

    def retire(self) -> None:
        self.retired = True
        if self._asked:  # or its claims would use up the turns of its priority
            self._asked = 0
            self._node.slots.tell(Retract(self._environment.tenant.name, self))
            self.tell(None)

    def count(self, holder: Holder) -> None:
        """Only while the key is being built."""
        if holder.concurrency_key == self.name:
            self._holders[holder.script].add(holder.id)
        else:
            self._strays.setdefault(holder.script, set()).add(holder.id)

    def ahead_of(self, queued: Position) -> tuple[list[set[int]], int | None]:
        """Each group of started runs that must be under a queued run's limit, and that limit."""
        if self._limit is None:
            return [], None
        own = self._holders[queued.script] | self._strays.get(queued.script, set())
        return [set[int]().union(*self._holders.values()), own], self._limit

    def expects_mail(self) -> bool:
        return self._asked > 0 or super().expects_mail()

    async def handle(self, message: KeyMessage) -> None:
        match message:
            case Queued(run):
                self._more = self._more or len(self._window) >= self._capacity
                if run.id > self._seen and not self._more:
                    self._seen = run.id
                    self._enter(run)
            case Granted(slot):
                self._asked = max(self._asked - 1, 0)
                self._granted.append(slot)
            case Released(row, slot):
                self._free_place(row)
                if slot is not None:
                    self._spare.append(slot)
            case Withdraw():
                await self._withdraw(message)
            case Recover():
                self._more = True

    async def settle(self) -> None:
        await self._refill()
        while self._granted and (count := min(len(self._granted), self._admissible())) > 0:
            await self._start(count)
            await self._refill()
        while self._granted:
            self._node.slots.hand(Release(self._granted.popleft()))
        tenant, slots = self._environment.tenant.name, self._node.slots
        for position in range(self._asked, self._admissible()):
            self._asked += 1
            slots.hand(Want(tenant, (self._environment.id, self._window[position].lane), self, self.priority))
        while self._spare:
            slots.hand(Release(self._spare.pop()))

    def _enter(self, run: QueuedRun) -> None:
        self._window.append(run)

    def _hold_place(self, run: QueuedRun, now: int) -> None:
        self._holders[run.script].add(run.id)

    def _free_place(self, row: RunRow) -> None:
        self._holders[row.script].discard(row.id)
        if row.script in self._strays:
            self._strays[row.script].discard(row.id)
            self._strays = {script: ids for script, ids in self._strays.items() if ids}

    def _admissible(self) -> int:
        """How many of the oldest runs may start now."""
        if self.retired or not self._window:
            return 0
        return int(max(0, min(len(self._window), self._page, self._places())))

    def _places(self) -> float:
        limit = self._limit or math.inf
        room = limit - sum(map(len, self._holders.values()))
        if self._strays:  # rule C6; rare enough to go one run at a time
            script = self._window[0].script
            room = min(room, 1, limit - len(self._holders[script]) - len(self._strays.get(script, ())))
        return room

    async def _start(self, count: int) -> None:
        """The oldest runs have slots now, and only now are their events loaded (rule P1)."""
        store, front = self._node.store, list(itertools.islice(self._window, count))
        loaded = await events.load(store, [(run.event, run.source) for run in front])
        if self.retired:
            return
        now = self._node.world.now()
        for run, event in zip(front, loaded, strict=True):
            self._window.popleft()
            if run.deadline is not None and run.deadline <= now:
                self._drop(run.id, run.lane, EXPIRED)
                continue
            if self._environment.switches.thrown("off", run.script):
                self._drop(run.id, run.lane, SWITCHED_OFF)
                continue
            row = runs.start(store, run, self._version, self.name, self._limit, now)
            self._hold_place(run, now)
            self._environment.lane(run.lane).hand(Left())
            self._environment.run(run.id).hand(Start(row, self._granted.popleft(), event))

    def _wants_more(self) -> bool:
        return self._more and not self.retired and len(self._window) <= self._capacity / 2

    async def _refill(self) -> None:
        if not self._wants_more():
            return
        wanted, last = int(min(self._capacity - len(self._window), self._page)), self._node.ids.last
        found: list[QueuedRun] = []
        for script in self.scripts:
            found += await runs.queued(
                self._node.store, self._environment.id, script, self._seen, last, wanted
            )
        page = sorted(found)[:wanted]
        self._more = len(found) >= wanted
        self._seen = page[-1].id if self._more else last
        for run in page:
            self._enter(run)

    async def _withdraw(self, message: Withdraw) -> None:
        steer = message.origin
        row = await runs.load(self._node.store, self._environment.id, steer.run)
        if self.retired or row is None or row.state != "queued":
            self._environment.tenant.tell(steer)
            return
        self._take_out(row.id)
        self._drop(row.id, row.lane, message.outcome)
        self._node.store.keep_after_flush(steer.done, None)

    def _take_out(self, run: int) -> None:
        position = bisect.bisect_left(self._window, run, key=lambda each: each.id)
        if position < len(self._window) and self._window[position].id == run:
            del self._window[position]

    def _drop(self, run: int, lane: str, outcome: Outcome) -> None:
        runs.withdraw(self._node.store, run, outcome, self._node.world.now())
        self._environment.lane(lane).tell(Left())
        endings.announce(self._environment, run, outcome)
