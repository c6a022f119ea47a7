"""Rule W3: the events that a debounce or a batch holds, until they become one queued run.

A lane appends each event with its row in `held_events`. Only a count and two times for each open gathering
are kept here. Like a key, a gatherer serves one version, and the next is built from the store.
"""

import heapq
import json
from collections import Counter
from typing import TYPE_CHECKING, Any

import msgspec
import trio

from actors.actor import Actor
from actors.alarm import Timer
from actors.flow.values import data_of, line_of, value_at
from actors.ids import event_name, run_name
from actors.project.model import Script
from actors.store import events, flow
from actors.store.events import Arrival
from actors.store.flow import Held
from actors.store.runs import QueuedRun
from fairlane.bodies import JSON

if TYPE_CHECKING:
    from actors.environment import Environment

LOADED_AT_ONCE = 200
_STALE_DUES = 100
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=repr).encode


class Gathering(msgspec.Struct, gc=False):
    id: int
    script: str
    kind: str
    value: str
    count: int
    size: int
    first_at: int
    last_at: int


def _json(data: Any) -> bytes:
    return _encode(data).encode(errors="surrogatepass")


class Gatherer(Actor[Gathering]):
    """Its mail is the gatherings that are complete, which it queues in that order."""

    def __init__(self, environment: "Environment", scripts: dict[str, Script]) -> None:
        super().__init__(environment.crew)
        self._environment = environment
        self._node = environment.node
        self._scripts = scripts
        self._open: dict[tuple[str, str], Gathering] = {}  # by script and value
        self._counts: Counter[str] = Counter()  # of the open ones, by script
        self._dues: list[tuple[int, int, str, str]] = []  # a heap; a debounce may since have become later
        self._timer = Timer(self.crew, self._node.world.now, self._ring)
        self._retired = False

    def resume(self, stored: list[tuple[int, str, str, str, int, int, int, int]]) -> None:
        for gathering in (Gathering(*row) for row in stored):
            script = self._scripts.get(gathering.script)
            if earlier := self._open.get((gathering.script, gathering.value)):
                self._close(earlier)
            if script is None or script.gathers != gathering.kind:
                self.tell(gathering)
            else:
                self._begin(gathering)
                self._close_if_full(gathering)

    def retire(self) -> None:
        self._retired = True
        self._timer.stop()

    def crowded(self, name: str, data: Any, limit: int) -> bool:
        """Each open gathering will be a queued run, so a lane's limit bounds them too."""
        return self._counts[name] >= limit and (name, self._value(name, data)) not in self._open

    def hold(self, name: str, event: int, source: str, lane: str, arrival: Arrival) -> None:
        script, value, now = self._scripts[name], self._value(name, arrival.data), self._node.world.now()
        kind, size = script.gathers, len(_json(arrival.data)) + 1 if script.batch else 0
        assert kind is not None
        gathering = self._open.get((name, value))
        if gathering and (
            self._due(gathering) <= now or gathering.size + size >= self._node.settings.body_bytes
        ):
            self._close(gathering)
            gathering = None
        if gathering is None:
            self._begin(gathering := Gathering(event, name, kind, value, 0, 0, now, now))
        gathering.count += 1
        gathering.size += size
        gathering.last_at = now
        held = Held(event, name, gathering.id, kind, value, source, lane, arrival.depth, size, now)
        flow.hold(self._node.store, self._environment.id, held)
        self._close_if_full(gathering)

    def _value(self, name: str, data: Any) -> str:
        settings = self._scripts[name].debounce or self._scripts[name].batch
        return value_at(settings.by if settings else None, data)

    def _due(self, gathering: Gathering) -> int:
        script = self._scripts[gathering.script]
        if script.batch:
            return gathering.first_at + script.batch.wait
        assert script.debounce is not None
        quiet = gathering.last_at + script.debounce.wait
        return quiet if script.debounce.max is None else min(quiet, gathering.first_at + script.debounce.max)

    def _begin(self, gathering: Gathering) -> None:
        self._open[gathering.script, gathering.value] = gathering
        self._counts[gathering.script] += 1
        self._watch(gathering)

    def _watch(self, gathering: Gathering) -> None:
        heapq.heappush(self._dues, (self._due(gathering), gathering.id, gathering.script, gathering.value))
        self._timer.set(self._dues[0][0])

    def _close_if_full(self, gathering: Gathering) -> None:
        if (batch := self._scripts[gathering.script].batch) and gathering.count >= batch.size:
            self._close(gathering)

    def _close(self, gathering: Gathering) -> None:
        del self._open[gathering.script, gathering.value]
        self._counts[gathering.script] -= 1
        self.tell(gathering)
        if len(self._dues) > 2 * len(self._open) + _STALE_DUES:  # of batches that filled before their time
            self._dues = sorted((self._due(each), each.id, *key) for key, each in self._open.items())

    async def _ring(self) -> None:
        now = self._node.world.now()
        while self._dues and self._dues[0][0] <= now:
            _, first, script, value = heapq.heappop(self._dues)
            gathering = self._open.get((script, value))
            if gathering is not None and gathering.id == first:
                self._close(gathering) if self._due(gathering) <= now else self._watch(gathering)
        if self._dues:
            self._timer.set(self._dues[0][0])

    async def handle(self, message: Gathering) -> None:
        """A publish may have changed what the script expects, and no event of a batch is lost by that."""
        await trio.lowlevel.checkpoint()
        if self._retired:
            return
        store, script = self._node.store, self._scripts.get(message.script)
        last_only = message.kind == "debounce" or script is None
        held = await flow.held(store, self._environment.id, message.script, message.id, last_only)
        size = script.batch.size if script and script.batch else 1
        for first in range(0, len(held), size):
            some = held[first : first + size]
            data = await self._data(some) if script and (script.batch or script.line_path) else [None]
            if self._retired:
                return
            run = flow.DROPPED if script is None else self._queue(script, some, data)
            flow.release(store, self._environment.id, some[-1], run)

    async def _data(self, held: list[Held]) -> list[Any]:
        data = []
        for first in range(0, len(held), LOADED_AT_ONCE):
            wanted = [(each.event, each.source) for each in held[first : first + LOADED_AT_ONCE]]
            loaded = await events.load(self._node.store, wanted)
            data += [data_of(each.headers, each.body, each.source) for each in loaded]
        return data

    def _queue(self, script: Script, held: list[Held], data: list[Any]) -> int:
        """A debounce's run is of its last event, and a batch is an event of its own."""
        node, last = self._node, held[-1]
        event, now = node.ids.next() if script.batch else last.event, node.world.now()
        line, depth = line_of(script, data if script.batch else data[0]), max(each.depth for each in held)
        on_busy = None if script.on_busy == "queue" else script.on_busy
        run = QueuedRun(
            node.ids.next(), last.script, last.source, last.lane, event, None, depth, line, on_busy
        )
        if script.batch:
            note = f"a batch of {len(held)}, ending with {event_name(last.event)}"
            trail = {"runs": {run.script: run_name(run.id)}, "note": note, "replayable": False}
            arrival = Arrival(now, {"content-type": JSON}, "", _json(data))
            events.add(node.store, self._environment.id, event, last.source, last.lane, arrival, trail)
        self._environment.lane(last.lane).queue(run, None, now)
        return run.id
