"""The due times of a cron expression in a time zone, as microseconds since 1970.

croniter finds the matching readings of a clock that never changes. Which instants those are is decided
here, because croniter would fire a fixed time twice in an hour that repeats (rule S5).
"""

import bisect
import functools
import threading
from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
from croniter import CroniterBadDateError, croniter

from actors.schedules import zones
from actors.schedules.cron import Cron
from fairlane.durations import MINUTE

SEARCH_YEARS = 40  # the calendar repeats after 28 years, or after 40 across a century that is not leap
LAST_YEAR = 9998  # so that no zone's clock goes past what a datetime holds
REMEMBERED = 4096
_searching = threading.Lock()  # a croniter keeps its position, and drafts are checked on threads


class Timetable(msgspec.Struct, frozen=True, cache_hash=True):
    cron: Cron
    timezone: str

    def next_after(self, instant: int) -> int | None:
        return _next_after(self, instant)

    def after(self, instant: int) -> Iterator[int]:
        while (due := self.next_after(instant)) is not None:
            yield due
            instant = due

    def latest(self, due: int, now: int) -> int:
        """The last due time up to `now`, given one that is. It bisects, as years may lie between them."""

        def is_last(instant: int) -> bool:
            following = self.next_after(instant)
            return following is None or following > now

        if is_last(due):
            return due
        minutes = range(due, now + MINUTE, MINUTE)
        return minutes[bisect.bisect_left(minutes, True, key=is_last)]


@functools.lru_cache(REMEMBERED)  # schedules that are due together mostly ask the same
def _next_after(timetable: Timetable, instant: int) -> int | None:
    cron, zone = timetable.cron, ZoneInfo(timetable.timezone)
    start = zones.moment_of(instant, zone).replace(tzinfo=None, fold=0)
    if cron.follows_real_time and len(both := zones.showings(start, zone)) == 2 and instant < both[1]:
        start -= timedelta(microseconds=both[1] - both[0])  # what the clock has just shown comes again
    repeat = None
    for wall in _matches(cron, start):
        instants = zones.showings(wall, zone)
        if not cron.follows_real_time:
            instants = instants[:1] or [zones.end_of_gap(wall, zone)]
        if instants and instants[0] > instant:
            return min(instants[0], repeat or instants[0])
        if instants and instants[-1] > instant:
            repeat = repeat or instants[-1]
    return repeat


def _matches(cron: Cron, wall: datetime) -> Iterator[datetime]:
    last_year = min(wall.year + SEARCH_YEARS, LAST_YEAR)
    while True:
        try:
            with _searching:
                wall = _searcher(cron.spelled_out).get_next(datetime, start_time=wall)
        except CroniterBadDateError:
            return
        if wall.year > last_year:
            return
        yield wall


@functools.lru_cache(REMEMBERED)
def _searcher(expression: str) -> croniter:
    return croniter(expression, 0, max_years_between_matches=SEARCH_YEARS)
