"""Five-field cron expressions, with the meaning that Debian's cron gives them.

croniter walks the calendar. It gets explicit lists and naive wall times, because it reads `9-9` as
`*`, joins `*/2` and a weekday with OR, and fires a fixed time twice in a repeated hour.
"""

import calendar
import re
from collections.abc import Iterator
from copy import copy
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from runner.core.dates import MONTHS, WEEKDAYS, instant, local, name_index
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
_TERM = re.compile(r"(?:\*|(\w{1,9})(?:-(\w{1,9}))?)(?:/(\d{1,4}))?", re.ASCII)


class Cron(Struct, frozen=True, cache_hash=True):
    expression: str
    walks: tuple[str, ...]
    """Expanded expressions whose union is the schedule."""
    fixed_time: bool
    timed: bool = True
    """False if the clock time is a default, as in `every friday`."""

    def next_after(self, after: float, zone: tzinfo, anchor: float = 0) -> float | None:
        return _next_after(self, after - after % 60, zone)

    def describe(self) -> str:
        from cron_descriptor import Options, get_description

        options = Options()
        options.use_24hour_time_format = True
        options.locale_code = "en_US"
        minute, hour, _, month, weekday = map(_spoken, self.walks[0].split(), _FIELDS)
        day, either = _spoken(self.walks[-1].split()[2], "day"), len(self.walks) > 1
        if either and "*" in (day, weekday):
            day = weekday = "*"
        words = str(get_description(f"{minute} {hour} {day} {month} {weekday}", options))
        if not either:
            words = words.replace(", or on ", ", only on ").replace(", or ", ", ")
        return words[0].lower() + words[1:]


def parse_cron(text: str, timed: bool = True) -> Cron:
    """`text` is in lower case. `L` is a month's last day; `+fri` must match as well as the day."""
    fields = MACROS.get(text, text).replace("?", "*").split()
    if len(fields) != 5:
        raise Invalid(f"a cron expression has five fields (minute hour day month weekday), not {len(fields)}")
    both = fields[4].startswith(("*", "+")) or fields[2].startswith("*")
    spelled = " ".join(fields)
    fields[4] = fields[4].removeprefix("+")
    minute, hour, day, month, weekday = map(_expand, fields, _FIELDS)
    possible = _day_exists(day, month)
    if both and not possible:
        raise Invalid("that day never comes in that month")
    by_weekday = f"{minute} {hour} {day if both else '*'} {month} {weekday}"
    walks = (by_weekday,) if both or not possible else (by_weekday, f"{minute} {hour} {day} {month} *")
    return Cron(spelled, walks, not (fields[0].startswith("*") or fields[1].startswith("*")), timed)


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


@lru_cache(maxsize=4096)
def _day_exists(day: str, month: str) -> bool:
    if "*" in (day, month) or day.endswith("L"):
        return True
    longest = max(calendar.monthrange(2000, int(number))[1] for number in month.split(","))
    return int(day.split(",")[0]) <= longest


def _spoken(values: str, name: str) -> str:
    """An expanded field in the shortest form whose description is true: `*/45` is not every 45 minutes."""
    if values == "*" or values.endswith("L"):
        return values
    low, high = (0, 6) if name == "weekday" else _FIELDS[name]
    numbers = [int(value) for value in values.split(",")]
    if len(numbers) == high - low + 1:
        return "*"
    step = (high + 1) // len(numbers)
    even = name in ("minute", "hour") and numbers == list(range(0, high + 1, step))
    if even and len(numbers) > (1 if name == "minute" else 2) and step * len(numbers) == high + 1:
        return f"*/{step}"
    unbroken = len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1
    return f"{numbers[0]}-{numbers[-1]}" if unbroken else values


@lru_cache(maxsize=4096)
def _walker(expanded: str) -> "croniter":
    from croniter import croniter

    return croniter(expanded, day_or=False)


def _walls(cron: Cron, after: datetime) -> Iterator[datetime]:
    while True:
        after = min(copy(_walker(walk)).get_next(datetime, after) for walk in cron.walks)
        yield after


@lru_cache(maxsize=65536)
def _next_after(cron: Cron, after: float, zone: tzinfo) -> float:
    wall = local(after, zone)
    if cron.fixed_time:
        # cron(8): a fixed time fires once in a repeated hour, and right after a skipped one.
        return next(at for at in (instant(found, zone) for found in _walls(cron, wall)) if at > after)
    # cron(8): a wildcard follows the clock as it stands, through both passes of a repeated hour.
    repeat = wall.replace(tzinfo=zone, fold=1).timestamp() - after
    passes: list[float] = []
    walls = _walls(cron, wall - timedelta(seconds=repeat))
    while True:
        found = next(walls)
        first, second = (found.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        if first <= second:
            passes += [at for at in (first, second) if at > after]
            if first > after:
                return min(passes)
