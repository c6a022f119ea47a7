"""A key whose runs stand in lines, one for each value (rule W1), or meet a busy one with `on_busy` (rule W4).

It reads its queue in order, once. A run whose line has room joins the window; any other stays in the store,
and its line fetches it when room comes. So only lines with a started, startable or throttled run are in
memory, and no backlog of one value hides the runs of another.
"""

import bisect
import math
from operator import attrgetter
from typing import TYPE_CHECKING

import trio

from actors import steering
from actors.flow.paced_key import PacedKey
from actors.flow.values import NO_VALUE
from actors.ids import run_name
from actors.messages import Halt
from actors.project.model import Script
from actors.store import flow, runs
from actors.store.runs import Holder, Outcome, Position, QueuedRun, RunRow

if TYPE_CHECKING:
    from actors.environment import Environment

_ID = attrgetter("id")


class Line:
    __slots__ = ("holders", "parked_after", "ready", "rivals")

    def __init__(self) -> None:
        self.holders: set[int] = set()
        self.ready: set[int] = set()  # in the window
        self.parked_after: int | None = None  # it may have runs past this id that are only in the store
        self.rivals: dict[
            int, str
        ] = {}  # the runs that a newcomer may replace, oldest first, with their lanes


class LinedKey(PacedKey):
    def __init__(self, environment: "Environment", scripts: dict[str, Script], version: int) -> None:
        super().__init__(environment, scripts, version)
        first = next(iter(scripts.values()))  # publishing has made sure that the others agree
        self._by_value = first.line_path is not None
        self._replaces = first.on_busy == "replace"
        self._limit_by_value = first.concurrency_by is not None
        self._spacing = next((each for each in self._spacings.values() if each.by_value), None)
        self._line_limit = math.inf if self._spacing and not self._limit_by_value else self._limit or math.inf
        self._lines: dict[str, Line] = {}
        self._values: dict[int, str] = {}  # of the runs that the lines know
        self._freed: dict[str, None] = {}  # parked lines that may have room
        if any(script.on_busy != "queue" for script in scripts.values()):
            self._capacity = math.inf  # each newcomer is judged as it comes, and a line keeps only a few

    def count(self, holder: Holder) -> None:
        super().count(holder)
        line = self._know(holder.id, holder.line)
        line.holders.add(holder.id)
        if self._replaces and holder.script in self.scripts:
            line.rivals[holder.id] = ""

    def ahead_of(self, queued: Position) -> tuple[list[set[int]], int | None]:
        if not self._limit_by_value:
            return super().ahead_of(queued)
        line = self._lines.get(self._value(queued.line))
        return [line.holders] if line else [], self._limit

    async def settle(self) -> None:
        await super().settle()
        if self._wants_more():  # the page held only blocked runs
            await trio.lowlevel.checkpoint()
            self.tell(None)

    def _places(self) -> float:
        return math.inf if self._limit_by_value else super()._places()

    def _enter(self, run: QueuedRun) -> None:
        if self.retired:
            return
        on_busy = run.on_busy if run.on_busy == self.scripts[run.script].on_busy else None
        value = self._value(run.line)
        if on_busy == "replace":
            self._replace(value, run)
        line = self._lines.get(value) or self._lines.setdefault(value, Line())
        busy = line.parked_after is not None or self._room(value, line) <= 0
        if busy and on_busy == "skip":
            other = min(line.holders or line.ready, default=None)
            cause = f"it was skipped, because {run_name(other) if other else 'an earlier run'} had not ended"
            self._drop(run.id, run.lane, Outcome("dropped", f'{cause} (on_busy = "skip")'))
            return
        if self._replaces:
            self._know(run.id, value).rivals[run.id] = run.lane
        if not busy:
            self._admit(run)
        elif line.parked_after is None:
            line.parked_after = run.id - 1

    def _replace(self, value: str, newcomer: QueuedRun) -> None:
        """Until the newcomer and the rivals that are left fit the limit."""
        by = run_name(newcomer.id)
        while (line := self._lines.get(value)) and len(line.rivals) >= self._line_limit:
            oldest = next(iter(line.rivals))
            lane = line.rivals.pop(oldest)
            if oldest in line.holders:
                self._environment.run(oldest).tell(Halt(by))
            else:
                self._take_out(oldest)
                self._drop(oldest, lane, Outcome("dropped", steering.stopped(by).error))

    def _room(self, value: str, line: Line) -> float:
        room = self._line_limit - len(line.holders) - len(line.ready)
        if self._spacing is None:
            return room
        return 0 if line.ready or self._spacing.closed(value) else min(room, 1)

    def _admit(self, run: QueuedRun) -> None:
        self._know(run.id, run.line).ready.add(run.id)
        if self._window and self._window[-1].id > run.id:
            bisect.insort(self._window, run, key=_ID)
        else:
            self._window.append(run)

    async def _refill(self) -> None:
        while self._freed and not self.retired:
            await self._fetch(self._freed.popitem()[0])
        await super()._refill()

    async def _fetch(self, value: str) -> None:
        line = self._lines.get(value)
        if line is None or line.parked_after is None:
            return
        wanted = int(min(self._room(value, line), self._page - len(line.ready)))
        if wanted <= 0:
            return
        found: list[QueuedRun] = []
        for script in self.scripts:
            span = self._node.store, self._environment.id, script, line.parked_after, self._seen, wanted + 1
            found += await (flow.queued_in_line(*span, value) if self._by_value else runs.queued(*span))
        found.sort(key=_ID)
        for run in found[:wanted]:
            self._admit(run)
        line.parked_after = found[wanted - 1].id if len(found) > wanted else None
        if not found:
            self._vacated(value)

    def _hold_place(self, run: QueuedRun, now: int) -> None:
        super()._hold_place(run, now)
        line = self._lines[self._values[run.id]]
        line.ready.remove(run.id)
        line.holders.add(run.id)
        self._vacated(run.line)

    def _free_place(self, row: RunRow) -> None:
        super()._free_place(row)
        self._forget(row.id)

    def _drop(self, run: int, lane: str, outcome: Outcome) -> None:
        super()._drop(run, lane, outcome)
        self._forget(run)

    def _vacated(self, line: str | None) -> None:
        value = self._value(line)
        if (found := self._lines.get(value)) is None:
            return
        if found.parked_after is not None:
            self._freed[value] = None
        elif not found.holders and not found.ready:
            del self._lines[value]

    def _know(self, run: int, line: str | None) -> Line:
        value = self._values[run] = self._value(line)
        return self._lines.get(value) or self._lines.setdefault(value, Line())

    def _forget(self, run: int) -> None:
        if (value := self._values.pop(run, None)) is not None:
            line = self._lines[value]
            line.holders.discard(run)
            line.ready.discard(run)
            line.rivals.pop(run, None)
            self._vacated(value)

    def _value(self, line: str | None) -> str:
        return line if self._by_value and line else NO_VALUE
