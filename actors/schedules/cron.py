"""Checks five-field cron, and spells it out for croniter.

croniter takes more than rules S1 and S2 allow (weekday 7, six fields, random `R`), reads `9-9` as the whole
field, and seldom says what is wrong. So it is given only lists of plain values.
"""

import calendar
import re

import msgspec

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"]
LAST = "L"
_LEAP_YEAR = 2000
_LONGEST = 1000
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Field(msgspec.Struct, frozen=True):
    name: str
    low: int
    high: int
    names: list[str] = []

    def value(self, text: str) -> int:
        for number, name in enumerate(self.names, self.low):
            if text.lower() in (name, name[:3]):
                return number
        if not text.isdigit():
            raise self._unreadable(text)
        if not self.low <= int(text) <= self.high:
            hint = "; Sunday is 0" if self is WEEKDAY else ""
            raise ValueError(f"{self.name} {int(text)} is outside its range, {self.low}-{self.high}{hint}")
        return int(text)

    def span(self, first: int, last: int) -> list[int]:
        """It may go round the end, as Friday to Monday does."""
        size = self.high - self.low + 1
        return [self.low + (first - self.low + n) % size for n in range((last - first) % size + 1)]

    def values(self, item: str) -> list[int]:
        if not (found := re.fullmatch(r"(?:\*|(\w+)(?:-(\w+))?)(?:/(\d+))?", item)):
            raise self._unreadable(item)
        first = self.value(found[1]) if found[1] else self.low
        last = self.value(found[2]) if found[2] else first if found[1] and not found[3] else self.high
        step, size = int(found[3] or 1), self.high - self.low + 1
        if not 1 <= step <= size:
            raise ValueError(f"the {self.name} step in {item} is outside its range, 1-{size}")
        return self.span(first, last)[::step]

    def _unreadable(self, text: str) -> ValueError:
        if text.upper() in ("R", "H") or text[:2].upper() in ("R(", "H("):
            return ValueError(f"{text} asks for a random {self.name}, but due times must be fixed; pick one")
        return ValueError(
            f"the {self.name} field cannot have {text!r}; it takes *, values from {self.low} to {self.high}, "
            "ranges (1-5), steps (*/2) and lists (1,3)"
        )


FIELDS = MINUTE, HOUR, DAY, MONTH, WEEKDAY = (
    Field("minute", 0, 59),
    Field("hour", 0, 23),
    Field("day", 1, 31),
    Field("month", 1, 12, MONTHS),
    Field("weekday", 0, 6, WEEKDAYS),
)


class Cron(msgspec.Struct, frozen=True):
    text: str
    spelled_out: str

    @property
    def follows_real_time(self) -> bool:
        """Rule S5."""
        return self.text.split()[1].startswith("*")


def parse_cron(text: str) -> Cron:
    """Raises ValueError with the cause."""
    parts = _split(text)
    lists = [_spell_out(field, part) for field, part in zip(FIELDS, parts, strict=True)]
    _check_days(*lists[2:])
    return Cron(" ".join(parts), " ".join(",".join(each) for each in lists))


def _split(text: str) -> list[str]:
    text = " ".join(text.split())
    if not text.isascii() or len(text) > _LONGEST:
        raise ValueError(f"cron is written in ASCII, in at most {_LONGEST} characters")
    if text.startswith("@") and text.lower() not in _SHORTHANDS:
        raise ValueError(f"{text} is not a known shorthand; known: {', '.join(_SHORTHANDS)}")
    parts = _SHORTHANDS.get(text.lower(), text).split()
    if len(parts) != len(FIELDS):
        hint = "; there is none for seconds, years or the time zone" if len(parts) > len(FIELDS) else ""
        raise ValueError(
            f"cron has five fields (minute, hour, day, month, weekday), and this has {len(parts)}{hint}"
        )
    return parts


def _spell_out(field: Field, part: str) -> list[str]:
    if part == "*" or (part == "?" and field in (DAY, WEEKDAY)):
        return ["*"]
    items = [each for item in part.split(",") for each in _item(field, item)]
    return list(dict.fromkeys(items))


def _item(field: Field, item: str) -> list[str]:
    if field is DAY and item.upper() == LAST:
        return [LAST]
    if field is WEEKDAY and (last := re.fullmatch(r"L(\w+)|(\w+)L", item.upper())):
        return [f"{LAST}{field.value(last[1] or last[2])}"]
    if field is WEEKDAY and (nth := re.fullmatch(r"(\w+)#(\d+)", item)):
        if not 1 <= int(nth[2]) <= 5:
            raise ValueError(f"{item} never comes: a month has each weekday from 1 to 5 times")
        return [f"{field.value(nth[1])}#{int(nth[2])}"]
    return [str(value) for value in field.values(item)]


def _check_days(days: list[str], months: list[str], weekdays: list[str]) -> None:
    counted = [each for each in weekdays if "#" in each or LAST in each]
    if counted and (counted != weekdays or days != ["*"]):
        raise ValueError(f"{counted[0]} cannot be mixed with plain days or weekdays; use two triggers")
    if weekdays == ["*"] and months != ["*"] and all(day.isdigit() for day in days):
        first = min(map(int, days))
        if all(first > calendar.monthrange(_LEAP_YEAR, int(month))[1] for month in months):
            names = " or ".join(MONTHS[int(month) - 1].title() for month in months)
            raise ValueError(f"this date never comes: there is no day {first} in {names}")
