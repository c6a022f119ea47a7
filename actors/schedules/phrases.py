"""Reads plain words from left to right, phrase by phrase. A word that no phrase takes is refused."""

import re
from collections.abc import Callable

import msgspec

from actors.refusals import suggestion
from actors.schedules.cron import DAY, LAST, MONTH, MONTHS, WEEKDAY, WEEKDAYS, Field
from actors.schedules.times_of_day import PART, TIME, minutes_in

_AND = r" (?:, and|and|,) (?:(?:on|at|in|every) )?(?:the )?"
_WEEKDAY = rf"(?:{'|'.join(WEEKDAYS)})"
_MONTH = rf"(?:{'|'.join(MONTHS)})"
_ORDINAL = r"(?:\d+th|last)"
_NOT_A_TIME = r"\b(?![:.]\d| ?[ap]m| oclock| minute| past)"
_DATE = rf"(?:{_MONTH} (?:the )?\d+(?:th)?{_NOT_A_TIME}|\d+(?:th)? (?:of )?{_MONTH})"
_PAST = r"(?:half|quarter|\d\d?(?: minutes?)?)"
_OF_A_MONTH = rf" (?:, )?(?:of|in|every) (?:the |every |a )?(?:month|quarter|year|{_MONTH})"
_GROUPS = {"weekday": [1, 2, 3, 4, 5], "weekend": [6, 0]}
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "2th"), "second"),
    **dict.fromkeys(("m", "minute", "minutes"), "minute"),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), "hour"),
    "d": "day",
    "w": "week",
    **{unit + end: unit for unit in ("day", "week", "month", "quarter", "year") for end in ("", "s")},
}
_UNIT = rf"(?:{'|'.join(_UNITS)})"
_EXAMPLES = 'write it like "every 15 minutes", "weekdays at 9am" or "first of the month at noon"'


class Said(msgspec.Struct):
    """What the words say. Each thing can be said once."""

    interval: int | None = None  # in seconds
    period: tuple[int, str] | None = None  # as in (3, "month")
    daily: bool | None = None
    frequency: tuple[int, str] | None = None  # as in "twice a day"
    times: list[str] | None = None
    window: list[str] | None = None
    past: list[int] | None = None  # minutes past the hour
    part: str | None = None  # of the day
    weekdays: list[int] | None = None
    except_weekdays: list[int] | None = None
    counted: list[tuple[str, int]] | None = None  # as in ("2", Tuesday)
    days: list[str] | None = None
    months: list[int] | None = None
    except_months: list[int] | None = None
    within: str | None = None  # what the days are counted in, as in "of the quarter"


Facts = dict[str, object]
Reader = Callable[..., Facts]
_PHRASES: list[tuple[re.Pattern[str], Reader]] = []


def read_phrases(text: str) -> Said:
    """`text` is normalised. Raises ValueError."""
    said, position = Said(), 0
    while position < len(text):
        for pattern, reader in _PHRASES:
            if found := pattern.match(text, position):
                for name, value in reader(*found.groups()).items():
                    if getattr(said, name) not in (None, value):
                        raise ValueError(
                            f'"{_shown(found[0])}" does not fit with what comes before it; '
                            "one schedule has one list of days and one of times, so use two triggers"
                        )
                    setattr(said, name, value)
                position = found.end()
                break
        else:
            raise _not_understood(text[position:])
    if said == Said():
        raise ValueError(f"this names no time; {_EXAMPLES}")
    return said


def _not_understood(rest: str) -> ValueError:
    if rest.startswith("and "):
        return ValueError(f'"{_shown(rest)}" begins a second schedule, so use two triggers')
    hint = suggestion(rest.split()[0], [*WEEKDAYS, *MONTHS, "every", "minutes", "hours", "weekday", "noon"])
    close = "did you mean" in hint and not hint.endswith(f" {rest.split()[0]}?")
    return ValueError(f'cannot understand "{_shown(rest)}"{hint if close else f"; {_EXAMPLES}"}')


def _shown(text: str) -> str:
    endings = {"1": "st", "2": "nd", "3": "rd"}
    return re.sub(r"(?<!1)([123])th\b", lambda n: n[1] + endings[n[1]], text).replace(" ,", ",").strip()


def _phrase(pattern: str) -> Callable[[Reader], Reader]:
    """The first that matches is taken, so the order below matters."""

    def register(reader: Reader) -> Reader:
        _PHRASES.append((re.compile(rf"(?:{pattern})(?: |$)", re.ASCII), reader))
        return reader

    return register


def _list(item: str, between: str = _AND) -> str:
    return rf"({item}(?:(?:{between}){item})*)"


def _ranges(item: str) -> str:
    return _list(rf"(?:between {item} and {item}|(?:from )?{item}(?: to (?:the )?{item})?)", f"{_AND}| ")


def _values(text: str, item: str, field: Field) -> list[int]:
    text = re.sub(rf"between ({item}) and", r"\1 to", text)
    values = []
    for first, last in re.findall(rf"({item})(?: to (?:the )?({item}))?", text):
        ends = [field.value(each.removesuffix("th")) for each in (first, last or first)]
        values += field.span(*ends)
    return values


def _weekdays_in(text: str) -> list[int]:
    groups = [day for name, days in _GROUPS.items() if name in text for day in days]
    return sorted({*groups, *_values(text, _WEEKDAY, WEEKDAY)})


_WEEKDAY_LIST = _list(
    rf"(?:weekday|weekend|between {_WEEKDAY} and {_WEEKDAY}|(?:from )?{_WEEKDAY}(?: to {_WEEKDAY})?)",
    f"{_AND}| ",
)


@_phrase(rf"every (?:other|\d+) ({_WEEKDAY}|weekday|weekend|{PART})s?")
def _every_other(name: str) -> Facts:
    raise ValueError(f"cron cannot count {name}s, as it starts afresh in each week and month")


@_phrase(rf"(every )?{_list(_ORDINAL)} {_list(_WEEKDAY)}(?=({_OF_A_MONTH})|)")
def _counted_weekdays(every: str | None, ordinals: str, weekdays: str, scope: str | None) -> Facts:
    counts = [LAST if each == "last" else each[:-2] for each in re.findall(_ORDINAL, ordinals)]
    if every and not scope and len(counts) == 1 and counts[0] not in ("1", LAST):
        raise ValueError(
            f'"every {_shown(ordinals)} {weekdays}" could count weeks, which cron cannot, or days in a '
            'month; for that, add "of the month"'
        )
    return {"counted": [(count, day) for day in _weekdays_in(weekdays) for count in counts]}


@_phrase(rf"{_ORDINAL} (weekday|weekend|week)")
def _counted_group(name: str) -> Facts:
    raise ValueError(f"cron cannot count a month's {name}s; name a date, or a day such as the first Monday")


@_phrase(
    r"(?:top|start|beginning) of (?:the|every) hour|on the (half )?hour( and (?:on )?(?:the )?half hour)?"
)
def _on_the_hour(half: str | None, both: str | None) -> Facts:
    return {"past": [0, 30] if both else [30] if half else [0]}


@_phrase(
    rf"{_list(_PAST)} (?:past|after)(?: (?:the|every) hour)?(?! \d| noon| midnight| midday)"
    + f"|minutes? {_list('[0-9]{1,2}')}(?: (?:of|past) (?:the|every) hour)?(?<!every minute)"
    + f"|{_list('(?:xx)?:[0-9]{2}')}(?: past(?: (?:the|every) hour)?)?"
)
def _past_the_hour(*lists: str | None) -> Facts:
    return {"past": [minutes_in(each) for each in re.findall(_PAST, "".join(filter(None, lists)))]}


@_phrase(rf"every (?:(other|single|\d+|[23]th|\d+th(?! day of)) )?({_UNIT})(?<!2th)|every (2th)(?= ,|$)")
def _every(amount: str | None, unit: str | None, second: str | None) -> Facts:
    count = (
        2 if amount == "other" else 1 if amount in (None, "single") else int(str(amount).removesuffix("th"))
    )
    unit = _UNITS[unit or second or ""]
    if not count:
        raise ValueError(f"every 0 {unit}s is no interval")
    if seconds := {"second": 1, "minute": 60, "hour": 3600}.get(unit):
        return {"interval": count * seconds}
    return {"daily": True} if (count, unit) == (1, "day") else {"period": (count, unit)}


@_phrase(r"(\d+) times (?:an? |per |every )(hour|day|week|month|year)")
def _frequency(count: str, unit: str) -> Facts:
    return {"frequency": (int(count), unit)}


@_phrase(rf"(?:in the |every )?({PART})s?")
def _part_of_day(part: str) -> Facts:
    return {"part": part}


@_phrase(rf"except (?:on |at )?(?:the )?{_WEEKDAY_LIST}")
def _except_weekdays(text: str) -> Facts:
    return {"except_weekdays": _weekdays_in(text)}


@_phrase(rf"except (?:in )?{_ranges(_MONTH)}")
def _except_months(text: str) -> Facts:
    return {"except_months": _values(text, _MONTH, MONTH)}


@_phrase(_WEEKDAY_LIST)
def _weekdays(text: str) -> Facts:
    return {"weekdays": _weekdays_in(text)}


@_phrase(_list(_DATE) + rf"(?!{_AND}(?:{_MONTH}|\d+th))")
def _dates(text: str) -> Facts:
    dates = {
        (DAY.value(re.findall(r"\d+", date)[0]), MONTH.value(re.findall(_MONTH, date)[0]))
        for date in re.findall(_DATE, text)
    }
    days, months = (sorted(set(each)) for each in zip(*dates, strict=True))
    if len(days) * len(months) != len(dates):
        raise ValueError("one schedule has the same days in each of its months, so use two triggers")
    return {"days": [str(day) for day in days], "months": months}


@_phrase(rf"(?:from (?:the )?)?{_list('(?:last|[0-9]+th(?: to (?:the )?[0-9]+th)?)')}(?: days?)?")
@_phrase(r"days? " + _list(rf"\d+(?: to \d+)?{_NOT_A_TIME}"))
def _days(text: str) -> Facts:
    if "to last" in text:
        raise ValueError("cron knows the last day of a month, but cannot count back from it")
    days = sorted(set(_values(text, r"\d+(?:th)?", DAY)))
    return {"days": [*map(str, days), *[LAST] * ("last" in text)]}


@_phrase(_ranges(_MONTH))
def _months(text: str) -> Facts:
    return {"months": sorted(set(_values(text, _MONTH, MONTH)))}


@_phrase(r"(?:of|in) (?:the|every|a) (month|quarter|year)")
def _within(unit: str) -> Facts:
    return {"within": unit}


@_phrase(rf"between ({TIME}) and ({TIME})|(?:from )?(?!quarter|\d+ minute)({TIME}) to ({TIME})")
def _window(*ends: str | None) -> Facts:
    return {"window": [end for end in ends if end]}


@_phrase(rf"(?<!every )(?<!in ){_list(TIME)}(?! {_UNIT}\b)")
def _times(text: str) -> Facts:
    return {"times": re.findall(TIME, text)}


@_phrase(r",|at|on|in|of|the|every|during|only|run|runs|sharp|exactly")
def _filler() -> Facts:
    return {}
