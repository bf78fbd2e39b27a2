"""Five-field cron expressions, with the meaning that Debian's cron gives them.

croniter walks the calendar. It gets explicit lists and finds only the days, because it reads `9-9` as
`*`, joins `*/2` and a weekday with OR, and fires a fixed time twice in a repeated hour.
"""

import calendar
import re
from collections.abc import Iterator
from copy import copy
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from msgspec import Struct

from runner.core.cron_words import describe_cron
from runner.core.dates import HOUR, MINUTE, MONTHS, WEEKDAYS, name_index
from runner.core.dates.zones import next_by_the_clock, next_fixed_time, walls_on
from runner.core.errors import Invalid

if TYPE_CHECKING:
    from croniter import croniter

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = {"minute": (0, 59), "hour": (0, 23), "day": (1, 31), "month": (1, 12), "weekday": (0, 7)}
_EVERY_DAY = ("* * *",)
_TERM = re.compile(r"(?:\*|(\w{1,9})(?:-(\w{1,9}))?)(?:/(\d{1,4}))?", re.ASCII)
_NTH = re.compile(r"([0-7]|[a-z]{3})(?:#([1-5])|#?l)")


class Cron(Struct, frozen=True, cache_hash=True, gc=False):
    expression: str
    times: str
    """The first two fields, as explicit lists."""
    days: tuple[str, ...]
    """The other three, in as many variants as croniter needs."""
    fixed_time: bool
    zone: tzinfo | None = None

    @property
    def walks(self) -> tuple[str, ...]:
        """Expanded expressions whose union is the schedule."""
        return tuple(f"{self.times} {days}" for days in self.days)

    @property
    def names_clock_time(self) -> bool:
        return self.fixed_time

    def next_after(self, after: float, zone: tzinfo, anchor: float = 0) -> float | None:
        return _next_after(self, after - after % 60, self.zone or zone)

    def describe(self) -> str:
        return describe_cron(self.walks) + (f" ({self.zone})" if self.zone else "")


def parse_cron(text: str, zone: tzinfo | None = None) -> Cron:
    """`text` is in lower case. `L` is a month's last day; `+fri` must match as well as the day."""
    fields = MACROS.get(text, text).replace("?", "*").split()
    if len(fields) != 5:
        raise Invalid(f"a cron expression has five fields (minute hour day month weekday), not {len(fields)}")
    minute, hour, day, month, weekday = fields
    times = f"{_expand(minute, 'minute')} {_expand(hour, 'hour')}"
    fixed_time = minute[0] != "*" and hour[0] != "*"
    return Cron(" ".join(fields), times, _expand_days(day, month, weekday), fixed_time, zone)


@lru_cache(maxsize=4096)
def _expand_days(day_field: str, month_field: str, weekday_field: str) -> tuple[str, ...]:
    both = weekday_field.startswith(("*", "+")) or day_field.startswith("*")
    weekday_field = weekday_field.removeprefix("+")
    day, month = _expand(day_field, "day"), _expand(month_field, "month")
    weekdays = _expand_weekdays(weekday_field)
    possible = _day_exists(day, month)
    if both and not possible:
        raise Invalid("that day never comes in that month")
    if both and day != "*" and any(map(_NTH.fullmatch, weekday_field.split(","))):
        raise Invalid("a numbered weekday leaves no choice of day. Write * as the day")
    days = [f"{day if both else '*'} {month} {weekday}" for weekday in weekdays]
    if possible and not both:
        days.append(f"{day} {month} *")
    return tuple(days)


def _expand_weekdays(field: str) -> tuple[str, ...]:
    """The plain weekdays as one list, and each of `1#2` and `5L` alone, since croniter cannot mix them."""
    plain, numbered = [], []
    for term in field.split(","):
        if not (match := _NTH.fullmatch(term)):
            plain.append(term)
        elif match[2]:
            numbered.append(f"{_number(match[1], 'weekday') % 7}#{match[2]}")
        else:
            numbered.append(f"L{_number(match[1], 'weekday') % 7}")
    return (_expand(",".join(plain), "weekday"), *numbered) if plain else tuple(numbered)


@lru_cache(maxsize=4096)
def _expand(field: str, name: str) -> str:
    if field == "*":
        return field
    low, high = _FIELDS[name]
    values: set[int] = set()
    terms = field.split(",")
    last_day = name == "day" and "l" in terms
    for term in terms:
        if last_day and term == "l":
            continue
        match = _TERM.fullmatch(term)
        if not match or (match[3] and not int(match[3])):
            raise Invalid(f'cannot read "{term}" as a {name}')
        first = _number(match[1], name) if match[1] else low
        last = _number(match[2], name) if match[2] else high if match[3] or not match[1] else first
        if name == "weekday" and first > 0 == last:
            last = 7
        if first > last:
            raise Invalid(f'the {name} range "{term}" runs backwards; write two ranges with a comma')
        if int(match[3] or 1) > (7 if name == "weekday" else high - low + 1):
            raise Invalid(
                f'the step in "{term}" is longer than the {name} field, so it would fire just once in it. '
                'For an even gap, write it like "every 90m"'
            )
        values.update(range(first, last + 1, int(match[3] or 1)))
    if name == "weekday":
        values = {value % 7 for value in values}
    return ",".join([*map(str, sorted(values)), *(["L"] if last_day else [])])


def _number(word: str, name: str) -> int:
    low, high = _FIELDS[name]
    if word.isdigit() and low <= int(word) <= high:
        return int(word)
    index = name_index(word, {"month": MONTHS, "weekday": WEEKDAYS}.get(name, ()))
    if index is None:
        raise Invalid(f'the {name} is "{word}", but must be from {low} to {high}')
    return (index + 1) % 7 if name == "weekday" else index + 1


def _day_exists(day: str, month: str) -> bool:
    if "*" in (day, month) or day.endswith("L"):
        return True
    longest = max(calendar.monthrange(2000, int(number))[1] for number in month.split(","))
    return int(day.split(",")[0]) <= longest


@lru_cache(maxsize=4096)
def _walker(days: str) -> "croniter":
    # The import costs more than the rest of a tick, and most ticks work out no new slot.
    from croniter import croniter

    return croniter(f"0 0 {days}", day_or=False)


@lru_cache(maxsize=65536)
def _first_day(days: tuple[str, ...], first: date) -> date:
    """Many jobs share their days, and so the time that croniter takes."""
    if days == _EVERY_DAY:
        return first
    eve = datetime.combine(first, time.min) - timedelta(minutes=1)
    return min(copy(_walker(variant)).get_next(datetime, eve) for variant in days).date()


@lru_cache(maxsize=4096)
def _seconds_of_day(times: str) -> list[int]:
    minute_list, hour_list = times.split()
    minutes = range(60) if minute_list == "*" else [*map(int, minute_list.split(","))]
    hours = range(24) if hour_list == "*" else [*map(int, hour_list.split(","))]
    return [hour * HOUR + minute * MINUTE for hour in hours for minute in minutes]


def _walls(cron: Cron, after: datetime) -> Iterator[datetime]:
    day = _first_day(cron.days, after.date())
    while True:
        yield from walls_on(day, _seconds_of_day(cron.times), after)
        day = _first_day(cron.days, day + timedelta(days=1))


@lru_cache(maxsize=65536)
def _next_after(cron: Cron, after: float, zone: tzinfo) -> float | None:
    find = next_fixed_time if cron.fixed_time else next_by_the_clock
    return find(partial(_walls, cron), after, zone)
