"""Time zones: their names, and the way between an instant and a wall time."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from runner.core.dates.durations import MINUTE
from runner.core.dates.phrase import Phrase, all_or_nothing, tidy
from runner.core.errors import Invalid

# People write "9am PST" all year round, so an abbreviation stands for its region's clocks.
_REGIONS = {
    "America/New_York": "et est edt eastern",
    "America/Chicago": "ct cdt central",
    "America/Denver": "mt mdt mountain",
    "America/Los_Angeles": "pt pst pdt pacific",
    "America/Anchorage": "akst akdt",
    "America/Sao_Paulo": "brt",
    "Pacific/Honolulu": "hst",
    "Pacific/Auckland": "nzt nzst nzdt",
    "Europe/London": "uk bst",
    "Europe/Berlin": "cet cest",
    "Europe/Athens": "eet eest",
    "Europe/Moscow": "msk",
    "Africa/Johannesburg": "sast",
    "Asia/Jakarta": "wib",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Asia/Seoul": "kst",
    "Asia/Tokyo": "jst",
    "Australia/Perth": "awst",
    "Australia/Sydney": "aet aedt",
}
_ABBREVIATIONS = {short: name for name, shorts in _REGIONS.items() for short in shorts.split()}
_SHARED_ABBREVIATIONS = {
    "cst": "America/Chicago or Asia/Shanghai",
    "ist": "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
    "mst": "America/Denver or America/Phoenix",
    "ast": "America/Halifax or Asia/Riyadh",
    "aest": "Australia/Sydney or Australia/Brisbane",
}
_AREAS = ("africa", "america", "antarctica", "arctic", "asia", "atlantic", "australia", "europe", "indian")
_AREAS_AND_OTHERS = (*_AREAS, "pacific", "etc", "us", "canada")


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


@lru_cache(maxsize=1024)
def parse_zone(name: str) -> ZoneInfo:
    # Listing all zones is slow, so the likely spellings come first.
    for spelling in (name, name.title()):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(spelling)
    if known := _zone_names().get(tidy(name).replace(" ", "_")):
        return ZoneInfo(known)
    raise Invalid(f'"{name}" is not a time zone. Write a name such as Europe/Berlin or UTC.')


@all_or_nothing
def take_zone(phrase: Phrase) -> tzinfo | None:
    """`Asia/Tokyo`, `UTC`, `UTC+2`, `ET`, `Berlin time`; also in brackets, or after `in`."""
    opened = phrase.take("(", "in")
    zone = _take_city(phrase) or _take_zone_name(phrase)
    return None if opened == "(" and not phrase.take(")") else zone


def _take_zone_name(phrase: Phrase) -> tzinfo | None:
    word = phrase.take_any()
    if word in ("utc", "gmt", "z"):
        return _take_offset(phrase) or UTC
    if word in _SHARED_ABBREVIATIONS:
        raise Invalid(f"{word.upper()} names several time zones. Write {_SHARED_ABBREVIATIONS[word]}")
    if word in _ABBREVIATIONS:
        phrase.take("standard", "daylight")
        phrase.take("time")
        return parse_zone(_ABBREVIATIONS[word])
    if "/" in word and word.partition("/")[0] in _AREAS_AND_OTHERS:
        phrase.take("time")
        return parse_zone(word)
    return None


def _take_city(phrase: Phrase) -> tzinfo | None:
    for count in (1, 2):
        if phrase.peek(count) == "time" and phrase.peek() not in _ABBREVIATIONS:
            city = "_".join(phrase.peek(ahead) for ahead in range(count))
            for area in (*_AREAS, "pacific"):
                if name := _zone_names().get(f"{area}/{city}"):
                    phrase.position += count + 1
                    return parse_zone(name)
    return None


@all_or_nothing
def _take_offset(phrase: Phrase) -> tzinfo | None:
    sign = phrase.take("+", "-")
    match = sign and re.fullmatch(r"(0?\d|1[0-4])(?::?([0-5]\d))?", phrase.take_any())
    if not match:
        return None
    offset = timedelta(hours=int(match[1]), minutes=int(match[2] or 0))
    return timezone(offset if sign == "+" else -offset)


def local(at: float, zone: tzinfo) -> datetime:
    """The wall time at an instant, with no zone attached."""
    return datetime.fromtimestamp(at, zone).replace(tzinfo=None)


def instant(wall: datetime, zone: tzinfo) -> float:
    """When a wall time comes: the first pass of a repeated hour, or the end of a skipped one."""
    if wall.tzinfo:
        return wall.timestamp()
    wall = wall.replace(fold=0)
    at = wall.replace(tzinfo=zone).timestamp()
    if local(at, zone) == wall:
        return at
    at -= at % MINUTE
    while local(at - MINUTE, zone) > wall:
        at -= MINUTE
    return at


Walls = Callable[[datetime], Iterator[datetime]]
"""A schedule's wall times that are later than a given one, in order."""


def walls_on(day: date, seconds: Sequence[int], after: datetime) -> Iterator[datetime]:
    """The wall times that lie so many seconds from a day's start, and later than `after`."""
    midnight = datetime.combine(day, time.min)
    for second in seconds[bisect_right(seconds, (after - midnight).total_seconds()) :]:
        yield midnight + timedelta(seconds=second)


def next_fixed_time(walls: Walls, after: float, zone: tzinfo) -> float | None:
    """cron(8): a fixed time fires once in a repeated hour, and right after a skipped one."""
    instants = (instant(wall, zone) for wall in walls(local(after, zone)))
    return next((at for at in instants if at > after), None)


def next_by_the_clock(walls: Walls, after: float, zone: tzinfo) -> float | None:
    """cron(8): a wildcard follows the clock as it stands, through both passes of a repeated hour."""
    now = local(after, zone)
    until_second_pass = now.replace(tzinfo=zone, fold=1).timestamp() - after
    passes: list[float] = []
    for wall in walls(now - timedelta(seconds=until_second_pass)):
        first, second = (wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        skipped = first > second
        if not skipped:
            passes += [at for at in (first, second) if at > after]
            if first > after:
                break
    return min(passes, default=None)


def iso(at: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(at, zone).isoformat(timespec="seconds")


def wall_text(at: float, zone: tzinfo) -> str:
    """An instant as a person would write it in a file. `parse_moment` reads it back exactly."""
    wall = local(at, zone)
    if wall.fold:
        return iso(at, zone)
    return wall.isoformat(" ", "seconds" if wall.second else "minutes")


def friendly(at: float, now: float, zone: tzinfo, beside: tzinfo | None = None) -> str:
    """An instant in as few words as tell it apart from today.

    `beside` is the other zone that the reader may have in mind. If its clocks differ, `zone` is named.
    """
    wall, today = local(at, zone), local(now, zone)
    words = f"{wall:%H:%M}"
    if wall.date() != today.date():
        year = "" if wall.year == today.year else f" {wall.year}"
        words = f"{wall:%a} {wall.day} {wall:%b}{year} {words}"
    return f"{words} {zone}" if differ(at, zone, beside) else words


def differ(at: float, zone: tzinfo, other: tzinfo | None) -> bool:
    """Whether the clocks of two zones show different times at an instant."""
    return other is not None and local(at, other) != local(at, zone)
