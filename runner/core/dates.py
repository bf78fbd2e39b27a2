"""Durations, clock times and dates, as people write them. An instant is seconds since the epoch."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from msgspec import Struct

from runner.core.errors import Invalid
from runner.core.message import one_line

MINUTE, HOUR, DAY = 60, 3600, 86400
DEFAULT_CLOCK = time(9)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 7 * DAY),
}
_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d{1,6})?|an? ) ?([a-z]+)(?:,? (?:and )?)?")
_LONGEST = 100 * 365 * DAY
_LONGEST_MOMENT = 100
_LOOK_ALIKES = str.maketrans("‐‑‒−", "----", "\u200b\u200e\u200f\u2060\ufeff")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[t ]\d\d:")
CLOCK = r"noon|midnight|\d{1,2}(?:[:.]\d\d)?(?::\d\d)? ?[ap]\.?m\.?|\d{1,2}:\d\d(?::\d\d)?"
_CLOCK_PARTS = re.compile(r"(\d{1,2})(?:[:.](\d\d))?(?::(\d\d))? ?(?:([ap])\.?m\.?)?")
_CLOCK_AT_END = re.compile(rf"(.*?),? (?:(?:at |@ ?)?({CLOCK})|at (\d{{1,2}}))")
_CLOCK_AT_START = re.compile(rf"(?:at )?({CLOCK})(?:,? (?:on )?(.*))?")
_DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%Y年%m月%d日", "%d-%b-%Y")
_WORD_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def tidy(text: str) -> str:
    """Lower case, ASCII digits and colons, single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOK_ALIKES)
    return " ".join(text.lower().split())


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


@lru_cache(maxsize=1024)
def parse_zone(name: str) -> ZoneInfo:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    if known := _zone_names().get(tidy(name).replace(" ", "_")):
        return ZoneInfo(known)
    raise Invalid(f'"{name}" is not a time zone. Write a name such as Europe/Berlin or UTC.')


def read_duration(text: str) -> float | None:
    """Seconds in `90s`, `1h30m` or `2 hours`; None if the text is no duration."""
    text, total, position = tidy(text), 0.0, 0
    while position < len(text):
        match = _AMOUNT.match(text, position)
        if not match or match[2] not in _UNITS:
            return None
        total += (1 if match[1][0] == "a" else float(match[1])) * _UNITS[match[2]]
        position = match.end()
    return total if text and total <= _LONGEST else None


@lru_cache(maxsize=1024)
def parse_duration(text: str) -> float:
    seconds = 0 if text.strip() == "0" else read_duration(text)
    if seconds is None:
        raise Invalid(f'"{text}" is not a duration. Write it like 90s, 30m, 1h30m or 2d.')
    return seconds


def format_duration(seconds: float, parts: int = 2) -> str:
    rest, words = round(abs(seconds)), []
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", 1)):
        amount, rest = divmod(rest, size)
        words.append(f"{amount}{unit}" if amount else "")
    first = next((index for index, word in enumerate(words) if word), 0)
    return "".join(words[first : first + parts]) or "0s"


def parse_clock(text: str) -> time:
    text = {"noon": "12:00", "midnight": "0:00", "24:00": "0:00"}.get(tidy(text), tidy(text))
    if match := _CLOCK_PARTS.fullmatch(text):
        hour, half = int(match[1]), match[4]
        if not half or 1 <= hour <= 12:
            with suppress(ValueError):
                hour = hour % 12 + 12 * (half == "p") if half else hour
                return time(hour, int(match[2] or 0), int(match[3] or 0))
    raise Invalid(f'"{text}" is not a time of day. Write it like 09:30 or 5pm.')


def name_index(word: str, names: tuple[str, ...]) -> int | None:
    """The position of a weekday or month, written out or cut to three letters or more."""
    word = word.rstrip(".")
    return next((i for i, name in enumerate(names) if len(word) >= 3 and name.startswith(word)), None)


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


def iso(at: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(at, zone).isoformat(timespec="seconds")


def wall_text(at: float, zone: tzinfo) -> str:
    """An instant as a person would write it in a file. `parse_moment` reads it back exactly."""
    wall = local(at, zone)
    if wall.fold:
        return iso(at, zone)
    return wall.isoformat(" ", "seconds" if wall.second else "minutes")


def friendly(at: float, now: float, zone: tzinfo) -> str:
    """An instant in as few words as tell it apart from today."""
    wall, today = local(at, zone), local(now, zone)
    if wall.date() == today.date():
        return f"{wall:%H:%M}"
    return f"{wall:%a} {wall.day} {wall:%b}{'' if wall.year == today.year else f' {wall.year}'} {wall:%H:%M}"


class Hours(Struct, frozen=True):
    """A daily window, which may span midnight. Equal ends mean all day."""

    start: time
    end: time

    def opens(self, at: float, zone: tzinfo) -> float:
        """`at` if it lies inside the window, else the window's next start."""
        wall = local(at, zone)
        after_start, before_end = wall.time() >= self.start, wall.time() < self.end
        if (after_start and before_end) if self.start < self.end else (after_start or before_end):
            return at
        return _next_clock(self.start, at, zone)

    def closes(self, at: float, zone: tzinfo) -> float:
        """The window's first end after `at`."""
        return _next_clock(self.end, at, zone)

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"


def _next_clock(clock: time, after: float, zone: tzinfo) -> float:
    today = datetime.combine(local(after, zone).date(), clock)
    passes = (instant(today, zone), instant(today + timedelta(1), zone))
    return next(at for at in passes if at > after)


def parse_hours(text: str) -> Hours:
    ends = re.split(r" ?(?:[-–—~]|\bto\b) ?", tidy(text))
    if len(ends) != 2:
        raise Invalid(f'"{text}" is not a range of hours. Write it like 08:00-22:00.')
    start, end = parse_clock(ends[0]), parse_clock("0" if ends[1] == "24" else ends[1])
    # "1-5pm" starts in the afternoon; "9-5pm" and "08:00-10pm" do not.
    if re.fullmatch(r"[1-9]\d?", ends[0]) and "p" in ends[1] and start.hour + 12 < end.hour:
        start = start.replace(hour=start.hour + 12)
    return Hours(start, end)


class Moment(Struct, frozen=True):
    """One point in time: a wall time, or a rule that needs the present (`in 2h`, `friday 5pm`)."""

    wall: datetime | None = None
    delay: float | None = None
    days_ahead: int | None = None
    weekday: int | None = None
    clock: time | None = None

    @property
    def relative(self) -> bool:
        return self.wall is None

    @property
    def key(self) -> str:
        """The same for all spellings of one moment."""
        if self.wall:
            return self.wall.isoformat()
        return f"+{self.delay}/{self.days_ahead}/{self.weekday}/{self.clock}"

    def at(self, now: float, zone: tzinfo) -> float:
        if self.wall:
            return instant(self.wall, zone)
        if self.delay is not None:
            return int(now) + self.delay
        today = datetime.combine(local(now, zone).date(), self.clock or DEFAULT_CLOCK)
        if self.days_ahead is not None:
            return instant(today + timedelta(self.days_ahead), zone)
        days = (today + timedelta(ahead) for ahead in range(8))
        passes = (instant(day, zone) for day in days if self.weekday in (None, day.weekday()))
        return next(at for at in passes if at > now)


@lru_cache(maxsize=16384)
def parse_moment(text: str) -> Moment:
    moment = read_moment(text)
    if moment is None:
        shown = one_line(text, _LONGEST_MOMENT)
        raise Invalid(f'"{shown}" is not a date or time. Write it like 2027-04-15 09:00 or "in 2h".')
    return moment


def read_moment(text: str) -> Moment | None:
    """None if the text is no date at all; an error if it is an ambiguous or impossible one."""
    clean = tidy(text).removeprefix("[[").replace("]]", "").removeprefix("on ").replace("–", "-")
    if len(clean) > _LONGEST_MOMENT:
        return None
    if _ISO_TIME.match(clean):
        with suppress(ValueError):
            zoned = re.sub(r" ?(utc|z)$", "+00:00", clean) if clean[-1] in "cz" else clean
            wall = datetime.fromisoformat(zoned.upper())
            return _absolute(wall, wall.time(), text)
    if clean == "now":
        return Moment(delay=0)
    if clean.startswith(("in ", "+")):
        delay = read_duration(clean.removeprefix("in ").removeprefix("+"))
        return None if delay is None else Moment(delay=delay)
    day, clock = clean, None
    if match := _CLOCK_AT_START.fullmatch(clean):
        day, clock = match[2] or "", parse_clock(match[1])
    elif match := _CLOCK_AT_END.fullmatch(" " + clean):
        day, clock = match[1].strip(), parse_clock(match[2] or match[3])
    if not day:
        return None if clock is None else Moment(clock=clock)
    day_end = int("24:00" in clean or (day == "today" and "midnight" in clean))
    if day in ("today", "tomorrow"):
        return Moment(days_ahead=int(day == "tomorrow") + day_end, clock=clock)
    if (weekday := name_index(day.removeprefix("next "), WEEKDAYS)) is not None:
        return Moment(weekday=(weekday + day_end) % 7, clock=clock)
    if not (found := _read_named_date(day, text)):
        return None
    wall = datetime.combine(found, DEFAULT_CLOCK if clock is None else clock)
    return _absolute(wall + timedelta(day_end * (found < date.max)), clock, text)


def _absolute(wall: datetime, clock: time | None, text: str) -> Moment:
    if not 1971 <= wall.year <= 2999:
        raise Invalid(f'"{text}" has a year outside 1971 to 2999.')
    return Moment(wall=wall, clock=clock)


def _read_named_date(day: str, text: str) -> date | None:
    """A date that may have its weekday before or after it. The two must agree."""
    words, weekday = day.split(), None
    for end in (0, -1):
        if len(words) > 1 and (named := name_index(words[end].strip("(),"), WEEKDAYS)) is not None:
            weekday = named
            del words[end]
    found = _read_date(" ".join(words).rstrip(","), text)
    if found and weekday not in (None, found.weekday()):
        raise Invalid(f'"{text}" names the wrong weekday: {found} is a {WEEKDAYS[found.weekday()].title()}.')
    return found


def _read_date(day: str, text: str) -> date | None:
    if re.fullmatch(r"\d{4}-\d\d-\d\d", day):
        try:
            return date.fromisoformat(day)
        except ValueError:
            raise Invalid(f'"{text}" is not a day in the calendar.') from None
    if not re.search(r"\d{4}", day):
        return None
    if match := re.fullmatch(r"(\d{1,2})[/-](\d{1,2})[/-](\d{4})", day):
        return _either_order(int(match[1]), int(match[2]), int(match[3]), text)
    words = " ".join(re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b|[,.]|(?<=\bsep)t\b", " ", day).split())
    for spelling, formats in ((day, _DATE_FORMATS), (words, _WORD_FORMATS)):
        for layout in formats:
            with suppress(ValueError):
                return datetime.strptime(spelling, layout).date()
    return None


def _either_order(first: int, second: int, year: int, text: str) -> date | None:
    readings = []
    for month, day in dict.fromkeys(((second, first), (first, second))):
        with suppress(ValueError):
            readings.append(date(year, month, day))
    if len(readings) == 2:
        one, other = readings
        raise Invalid(
            f'"{text}" could be {one.day} {one:%B} or {other:%B} {other.day}. Write {one} or {other}.'
        )
    return readings[0] if readings else None
