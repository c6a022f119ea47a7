"""An environment's schedules (rules S3 to S6), on one heap and one timer.

Each stores a cursor: every due time up to it has a run or an entry in the trail. The cursor moves in the
commit that adds those, so no crash loses a time or repeats one, and nothing is written between due times.
"""

import functools
import heapq
import itertools
from typing import TYPE_CHECKING, Any

import msgspec
import trio

from actors import trail
from actors.alarm import LONGEST_NAP
from actors.messages import Accepted, Knock
from actors.project.scheduler import Scheduler
from actors.refusals import Refusal
from actors.schedules import reading
from actors.schedules.timetable import Timetable
from actors.schedules.zones import utc_text
from actors.store import runs
from actors.store.events import Arrival
from actors.tenancy.account import OverQuota
from actors.triggers.sources import Source
from fairlane.bodies import JSON, exact_json
from fairlane.durations import DAY, SECOND

if TYPE_CHECKING:
    from actors.environment import Environment

KEY_LASTS = 30 * DAY
ON_TIME_WITHIN = 2 * LONGEST_NAP  # any later, and the machine slept or its clock jumped
LONGEST_STEP_BACK = DAY  # any longer, and the clock was wrong before, so its old readings are not waited for
LISTED_SKIPS = 100  # of one schedule at once; one more entry covers the rest
LISTED_SKIPS_IN_ALL = 10_000
BATCH = 256

STILL_QUEUED = "its previous run was still queued"
SUPERSEDED = (
    "it was missed while the server was down or its clock jumped, and only the latest such time fires"
)
NO_CATCH_UP = "it was missed while the server was down or its clock jumped, and catch_up is false"
EDITED = "the schedule was changed or removed before it could fire"


class Stored(msgspec.Struct, frozen=True, array_like=True):
    cron: str
    timezone: str
    cursor: int


class Schedule(msgspec.Struct, eq=False):
    lane: str
    name: str
    timetable: Timetable
    cursor: int
    catch_up: bool = True
    silence: str | None = None  # why it is off or paused
    due: int | None = None  # the first time that is neither behind the cursor nor on its way to the lane


class Schedules(Source):
    def __init__(self, environment: "Environment", kind: str) -> None:
        super().__init__(environment, kind)
        self._now = environment.node.world.now
        self._schedules: dict[str, Schedule] = {}
        self._heap: list[tuple[int, str]] = []
        self._nap: trio.CancelScope | None = None
        self._furthest = 0  # the latest cursor
        self._back_at = 0  # when the downtime ended
        self._queued_while_down: set[str] = set()

    async def load(self) -> None:
        self._back_at = self._now()
        for lane, value in (await self.state.scan()).items():
            stored = msgspec.msgpack.decode(value, type=Stored)
            self._add(lane, reading.read_schedule(stored.cron, stored.timezone), stored.cursor)
        backlog = await runs.backlog(self.environment.node.store, self.environment.id)
        self._queued_while_down = {lane for _, lane, _ in backlog}

    def reconcile(self, released: str | None) -> None:
        now, wanted = self._now(), self._wanted()
        for lane in [lane for lane in self._schedules if lane not in wanted]:
            self._skip(self._schedules[lane], now, EDITED)
            del self._schedules[lane]
            self.state.delete(lane)
        for lane, (script, trigger) in wanted.items():
            schedule = self._current(lane, reading.read_schedule(trigger.cron or "", trigger.timezone), now)
            if schedule.silence:  # before the switch is forgotten (rule S4)
                self._skip(schedule, now, schedule.silence)
            schedule.catch_up = trigger.catch_up
            schedule.silence = self.environment.switches.silence(script, trigger.name)
            if schedule.silence:
                self._skip(schedule, now, schedule.silence)
            elif lane in self._queued_while_down:  # that run may start before a knock gets to the lane
                self._skip(schedule, self._back_at, STILL_QUEUED)
        self._queued_while_down.clear()
        self._sort()
        if self._nap is not None:
            self._nap.cancel()
        elif self._heap:
            self._nap = trio.CancelScope()
            self.environment.crew.spawn(self._keep_time)

    def describe(self, lane: str) -> dict[str, Any]:
        schedule = self._schedules[lane]
        return _described(schedule.timetable, schedule.due)

    def _wanted(self) -> dict[str, tuple[str, Scheduler]]:
        return {
            lane: (script, trigger)
            for lane, door in self.environment.doors.items()
            for script, trigger in door.triggers
            if isinstance(trigger, Scheduler)
        }

    def _current(self, lane: str, timetable: Timetable, now: int) -> Schedule:
        """A new or edited schedule has no past."""
        old = self._schedules.get(lane)
        if old and old.timetable == timetable:
            return old
        if old:
            self._skip(old, now, EDITED)
        schedule = self._add(lane, timetable, max(now, old.cursor if old else now))
        self._save(schedule, schedule.cursor)
        return schedule

    def _add(self, lane: str, timetable: Timetable, cursor: int) -> Schedule:
        schedule = self._schedules[lane] = Schedule(lane, lane.partition("/")[2], timetable, cursor)
        schedule.due = timetable.next_after(cursor)
        self._furthest = max(self._furthest, cursor)
        return schedule

    def _sort(self) -> None:
        self._heap = sorted(
            (each.due, lane) for lane, each in self._schedules.items() if each.due is not None
        )

    async def _keep_time(self) -> None:
        while self._heap:
            now = self._now()
            if now < self._furthest - LONGEST_STEP_BACK:
                self._rewind(now)
            elif (remaining := self._heap[0][0] - now) > 0:
                with trio.move_on_after(min(remaining, LONGEST_NAP) / SECOND) as self._nap:
                    await trio.sleep_forever()
            else:
                self._ring(now)
                await trio.lowlevel.checkpoint()
        self._nap = None

    def _ring(self, now: int) -> None:
        for _ in range(BATCH):
            if not self._heap or self._heap[0][0] > now:
                return
            schedule = self._schedules[heapq.heappop(self._heap)[1]]
            self._come_due(schedule, now)
            if schedule.due is not None:
                heapq.heappush(self._heap, (schedule.due, schedule.lane))

    def _come_due(self, schedule: Schedule, now: int) -> None:
        assert schedule.due is not None
        latest = schedule.timetable.latest(schedule.due, now)
        missed = latest <= self._back_at or now - latest > ON_TIME_WITHIN
        if schedule.silence or (missed and not schedule.catch_up):
            self._skip(schedule, now, schedule.silence or NO_CATCH_UP)
            return
        self._skip(schedule, latest - 1, SUPERSEDED)
        schedule.due = schedule.timetable.next_after(latest)
        arrival = self._arrival(schedule, latest)
        answered = functools.partial(self._answered, schedule, latest, arrival)
        door, key = self.environment.doors[schedule.lane], (f"due={latest}", KEY_LASTS)  # rule I2
        self.environment.tenant.tell(Knock(door, arrival, answered, True, key))

    def _answered(self, schedule: Schedule, due: int, arrival: Arrival, answer: Accepted | Refusal) -> None:
        """A note is dated as its knock was, since the clock may have gone back meanwhile."""
        if isinstance(answer, OverQuota):
            self._note(schedule, due, answer.message, arrival)
        elif isinstance(answer, Refusal):
            self._note(schedule, due, STILL_QUEUED if answer.code == "LANE_FULL" else EDITED, arrival)
        if self._schedules.get(schedule.lane) is schedule and due > schedule.cursor:
            self._save(schedule, due)

    def _skip(self, schedule: Schedule, until: int, reason: str) -> None:
        """Every due time up to and including `until`."""
        if schedule.due is None or schedule.due > until:
            return
        timetable, last = schedule.timetable, schedule.timetable.latest(schedule.due, until)
        listed = min(LISTED_SKIPS, LISTED_SKIPS_IN_ALL // len(self._schedules))
        for number, due in enumerate(itertools.chain([schedule.due], timetable.after(schedule.due))):
            if number == listed and due < last:
                text = f"skipped every due time from {utc_text(due)} to {utc_text(last)}: {reason}"
                trail.note(self.environment, schedule.lane, "scheduler", text)
                break
            self._note(schedule, due, reason, self._arrival(schedule, due))
            if due >= last:
                break
        schedule.due = timetable.next_after(last)
        self._save(schedule, last)

    def _rewind(self, now: int) -> None:
        """The keys of the times that have fired still keep those from firing again."""
        for schedule in self._schedules.values():
            if schedule.cursor > now:
                text = f"the clock went back from {utc_text(schedule.cursor)}, so the schedule starts afresh"
                trail.note(self.environment, schedule.lane, "scheduler", text)
                schedule.due = schedule.timetable.next_after(now)
                self._save(schedule, now)
        self._furthest, self._back_at = now, min(self._back_at, now)
        self._sort()

    def _save(self, schedule: Schedule, cursor: int) -> None:
        schedule.cursor, self._furthest = cursor, max(self._furthest, cursor)
        stored = Stored(schedule.timetable.cron.text, schedule.timetable.timezone, cursor)
        self.state.put(schedule.lane, msgspec.msgpack.encode(stored))

    def _note(self, schedule: Schedule, due: int, reason: str, arrival: Arrival) -> None:
        text = f"skipped {utc_text(due)}: {reason}"
        trail.note(self.environment, schedule.lane, "scheduler", text, arrival)

    def _arrival(self, schedule: Schedule, due: int) -> Arrival:
        cron, timezone = schedule.timetable.cron.text, schedule.timetable.timezone
        data = {"due": utc_text(due), "trigger": schedule.name, "cron": cron, "timezone": timezone}
        return Arrival(self._now(), {"content-type": JSON}, "", exact_json(data), data)


@functools.lru_cache(256)
def _described(timetable: Timetable, due: int | None) -> dict[str, Any]:
    echoed = reading.echo(timetable, () if due is None else timetable.after(due - 1))
    return echoed | {"note": reading.sentence(echoed)}
