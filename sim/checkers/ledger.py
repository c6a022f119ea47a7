"""Queues, places and slots at each point of a history, worked out from the committed rows alone."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from actors.flow.values import NO_VALUE, line_of
from actors.project.model import Config, Script
from actors.store.runs import FOR_SLOT
from sim.history import CLOCK_FAULTS, EnvironmentChanged, Fault, History, Record, RunChanged, StoreOpened


class Ledger:
    """Test runs are left out: they need no place, and have slots of their own."""

    def __init__(self, history: History, data: Mapping[str, Any] | None = None) -> None:
        """`data` is that of each event. Without it, all runs have one `concurrency_by` value."""
        self.runs: dict[str, RunChanged] = {}
        self.environments: dict[int, EnvironmentChanged] = {}
        self.configs: dict[int, Config] = {}
        self.depths: Counter[tuple[int, str]] = Counter()  # by lane
        self.slots: defaultdict[str, set[str]] = defaultdict(set)  # by tenant
        self._history = history
        self._data = data
        self.ready: defaultdict[str, set[str]] = defaultdict(set)
        self._queued: defaultdict[tuple[int, str], dict[str, dict[str, None]]] = defaultdict(dict)  # in lines
        self._places: dict[str, str] = {}  # each holder's key
        self._paths: dict[str, str] = {}  # the latest that each run's script had
        self._lines: dict[str, str] = {}  # each run's value there
        self._by_key: Counter[tuple[int, str]] = Counter()
        self._by_script: Counter[tuple[int, str]] = Counter()
        self._by_line: Counter[tuple[int, str, str]] = Counter()
        self._started: dict[tuple[int, str, str | None], int] = {}  # the latest, by script and by its value
        self._clock_stepped = any(fault.kind in CLOCK_FAULTS for fault in history.all(Fault))

    def changes(self) -> Iterator[RunChanged]:
        """Yields each change while the ledger still shows what it found."""
        for record in self._records():
            if isinstance(record, RunChanged):
                yield record
            self._enter(record)

    def stretches(self, end: int) -> Iterator[tuple[int, int]]:
        """Yields the start and end of each stretch of time while the ledger shows how it was."""
        since = 0
        for record in self._records():
            if record.at > since:
                yield since, record.at
                since = record.at
            self._enter(record)
        yield since, end

    def _records(self) -> Iterator[Record]:
        for record in self._history.records:
            if isinstance(record, RunChanged):
                last = self.runs.get(record.run)
                same = last and (last.state, last.waiting_for) == (record.state, record.waiting_for)
                if record.source != "test" and not same:
                    yield record
            elif isinstance(record, EnvironmentChanged | StoreOpened):
                yield record

    def starts(self, change: RunChanged) -> bool:
        return change.state == "running" and change.run not in self._places

    def tenant(self, change: RunChanged) -> str:
        return self.environments[change.environment].tenant

    def tenants(self) -> list[str]:
        return list(dict.fromkeys(each.tenant for each in self.environments.values()))

    def cap(self, slots: int) -> int:
        return slots if len(self.tenants()) < 2 else math.ceil(slots * 3 / 4)

    def line(self, run: RunChanged) -> str:
        script = self._script(run)
        return self._lines.get(run.run, NO_VALUE) if script and script.line_path else NO_VALUE

    def priority(self, run: RunChanged) -> int:
        return max(script.priority for script in self._sharing(run).values())

    def room(self, run: RunChanged) -> tuple[float, float]:
        """How far the holders of its key or value, and its script's own runs, are below the limit."""
        script = self.configs[run.environment].scripts[run.script]
        limit, key = script.max_concurrency or math.inf, (run.environment, script.concurrency_key)
        if script.concurrency_by or any(each.on_busy != "queue" for each in self._sharing(run).values()):
            return limit - self._by_line[*key, self.line(run)], math.inf
        return limit - self._by_key[key], limit - self._by_script[run.environment, run.script]

    def front(self, run: RunChanged) -> str:
        """The oldest queued run of its key and value."""
        lines = (self._queued[run.environment, name].get(self.line(run)) for name in self._sharing(run))
        return min((next(iter(line)) for line in lines if line), default=run.run)

    def queued(self) -> Iterator[RunChanged]:
        return (self.runs[run] for lines in self._queued.values() for line in lines.values() for run in line)

    def startable(self, now: int) -> Iterator[RunChanged]:
        """For each script that has one, a queued run that lacks only a slot."""
        for lines in list(self._queued.values()):
            for line in lines.values():
                run = self.runs[next(iter(line))]
                first = self._script(run) and self.front(run) == run.run
                if first and min(self.room(run)) > 0 and not self._throttled(run, now):
                    yield run
                    break

    def runnable(self, now: int) -> dict[str, str]:
        """For each tenant that has one, a run that lacks only a slot."""
        found = {tenant: min(ready) for tenant, ready in self.ready.items() if ready}
        for run in self.startable(now):
            found.setdefault(self.tenant(run), run.run)
        return found

    def _script(self, run: RunChanged) -> Script | None:
        return self.configs[run.environment].scripts.get(run.script)

    def _sharing(self, run: RunChanged) -> dict[str, Script]:
        scripts = self.configs[run.environment].scripts
        key = scripts[run.script].concurrency_key
        return {name: script for name, script in scripts.items() if script.concurrency_key == key}

    def _throttled(self, run: RunChanged, now: int) -> bool:
        """Another script's throttle may hold it back too."""
        for name, script in self._sharing(run).items():
            if throttle := script.throttle:
                started = self._started.get((run.environment, name, self.line(run) if throttle.by else None))
                if self._clock_stepped or (started is not None and now < started + throttle.interval):
                    return True
        return False

    def _enter(self, record: Record) -> None:
        if isinstance(record, RunChanged):
            self._move(record)
        elif isinstance(record, EnvironmentChanged):
            self.environments[record.environment] = record
            if record.digest is not None:
                self._publish(record.environment, self._history.configs[record.digest])
        elif isinstance(record, StoreOpened):
            for tenant, running in self.slots.items():
                self.ready[tenant] |= running
                running.clear()

    def _publish(self, environment: int, config: Config) -> None:
        unfinished = [run for run in self.runs.values() if run.environment == environment and not run.ended]
        for run in unfinished:
            self._count(run, -1)
        self.configs[environment] = config
        for run in unfinished:
            self._count(run, 1)

    def _move(self, change: RunChanged) -> None:
        run, tenant = change.run, self.tenant(change)
        if run in self.runs:
            self._count(self.runs[run], -1)
        self.slots[tenant].discard(run)
        self.ready[tenant].discard(run)
        if self.starts(change):
            script = self._script(change)
            self._places[run] = script.concurrency_key if script else change.script
            for value in (None, self.line(change)):
                self._started[change.environment, change.script, value] = change.at
        if change.state == "running":
            self.slots[tenant].add(run)
        elif change.waiting_for == FOR_SLOT:
            self.ready[tenant].add(run)
        self.runs[run] = change
        self._count(change, 1)

    def _count(self, run: RunChanged, step: int) -> None:
        """Add a run to its queue or its places, or take it out."""
        home, script = run.environment, self._script(run)
        path = script and script.line_path
        if script and path and path != self._paths.get(run.run) and self._data is not None:
            self._paths[run.run] = path
            self._lines[run.run] = line_of(script, self._data.get(run.event)) or NO_VALUE
        if run.state == "queued":
            self.depths[home, run.lane] += step
            lines, value = self._queued[home, run.script], self.line(run)
            if step > 0:
                lines.setdefault(value, {})[run.run] = None
            else:
                del lines[value][run.run]
                if not lines[value]:
                    del lines[value]
        elif not run.ended:
            self._by_key[home, self._places[run.run]] += step
            self._by_script[home, run.script] += step
            for key in {self._places[run.run], script.concurrency_key if script else self._places[run.run]}:
                by_value = any(
                    e.concurrency_key == key and e.line_path for e in self.configs[home].scripts.values()
                )
                self._by_line[home, key, self._lines.get(run.run, NO_VALUE) if by_value else NO_VALUE] += step


def lane_limit(config: Config, lane: str) -> int:
    endpoint = config.endpoints.get(lane.removeprefix("endpoint ")) if lane.startswith("endpoint ") else None
    return (endpoint or config).queue_limit
