"""The one schedule grammar: cron, interval, once and English."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import count

from msgspec import Struct

from runner.core import dates
from runner.core.cron import MACROS, Cron, parse_cron
from runner.core.dates import DAY, DEFAULT_CLOCK, MINUTE, WEEKDAYS, Moment
from runner.core.errors import Invalid

MAX_LENGTH = 500
MAX_COUNTED = 200
"""Missed slots are counted up to here."""


class Every(Struct, frozen=True):
    """A fixed grid from `start`, or else from the job's first sight, so runs never drift."""

    seconds: float
    start: Moment | None = None

    def next_after(self, after: float, zone: tzinfo, anchor: float) -> float | None:
        if self.start:
            first = self.start.at(anchor, zone) // 1
        else:
            # Ticks come on the minute, so a grid of whole minutes must lie on it.
            first = anchor - anchor % (1 if self.seconds % MINUTE else MINUTE) + self.seconds
        return first + max(0, (after - first) // self.seconds + 1) * self.seconds

    def describe(self) -> str:
        return f"every {dates.format_duration(self.seconds, parts=4)}"


class Steps(Struct, frozen=True):
    """Every so many calendar days or months, at one wall time."""

    days: int
    months: int
    clock: time
    start: date | None = None
    weekday: int | None = None

    def next_after(self, after: float, zone: tzinfo, anchor: float) -> float | None:
        start = self.start or dates.local(anchor, zone).date()
        if self.weekday is not None:
            start += timedelta((self.weekday - start.weekday()) % 7)
        elapsed = (dates.local(after, zone).date() - start).days
        steps = count(max(0, elapsed // (self.days or 31 * self.months) - 1))
        passes = (dates.instant(datetime.combine(self._day(start, n), self.clock), zone) for n in steps)
        try:
            return next(at for at in passes if at > after)
        except (ValueError, OverflowError):
            # The calendar ends with the year 9999.
            return None

    def _day(self, start: date, steps: int) -> date:
        if self.days:
            return start + timedelta(steps * self.days)
        year, month = divmod(start.year * 12 + start.month - 1 + steps * self.months, 12)
        return date(year, month + 1, min(start.day, calendar.monthrange(year, month + 1)[1]))

    def describe(self) -> str:
        amount, unit = (self.days, "day") if self.days else (self.months, "month")
        if amount % (size := 7 if self.days else 12) == 0:
            amount, unit = amount // size, "week" if self.days else "year"
        day = "" if self.weekday is None else f" on {WEEKDAYS[self.weekday].title()}"
        return f"every {unit if amount == 1 else f'{amount} {unit}s'}{day} at {self.clock:%H:%M}"


class Once(Struct, frozen=True):
    moment: Moment

    def next_after(self, after: float, zone: tzinfo, anchor: float) -> float | None:
        at = self.moment.at(anchor, zone)
        return at if at > after else None

    def describe(self) -> str:
        return "once"


Schedule = Cron | Every | Steps | Once

_ADVERBS = {
    "hourly": "1 hour",
    "daily": "day",
    "everyday": "day",
    "nightly": "night",
    "weekly": "week",
    "fortnightly": "2 weeks",
    "monthly": "month",
    "quarterly": "3 months",
    "yearly": "year",
    "annually": "year",
}
_DAY_PARTS = {"morning": time(9), "afternoon": time(14), "evening": time(18), "night": time(22)}
_PERIODS = {"day": (1, 0), "week": (7, 0), "month": (0, 1), "quarter": (0, 3), "year": (0, 12)}
_PERIOD_STARTS = {(1, 0): "* * *", (7, 0): "* * 1", (0, 1): "1 * *", (0, 3): "1 1,4,7,10 *", (0, 12): "1 1 *"}
_DAY_SETS = {**dict.fromkeys(("weekday", "workday", "business day", "working day"), "1-5"), "weekend": "0,6"}
_AND = r",? and |, ?| ?[&/] ?"
_CRON = re.compile(r"[\d*][\d*,/-]* [\d*][\d*,/-]*( [\w*,/?+#-]+){2,5}")
_CLOCK_FIRST = re.compile(rf"(?:at )?({dates.CLOCK}|\d\d?),? ((?:every|each|on|daily|week)\w*\b.*)")
_CLOCKS = re.compile(rf"(.+?),? (?:at |@ ?)(.+)|(.+?),? ({dates.CLOCK})")


@lru_cache(maxsize=32768)
def parse_schedule(text: str, due: Moment | None = None) -> Schedule:
    """Read a schedule. A task's `due` fills in what the words leave open: the day and the time."""
    # Markdown editors put a backslash before each asterisk.
    clean = dates.tidy(text).strip("`").replace("\\*", "*")
    if len(clean) > MAX_LENGTH:
        raise Invalid(f"is longer than {MAX_LENGTH} characters.")
    try:
        if clean in MACROS or _CRON.fullmatch(clean):
            return parse_cron(clean)
        if not clean[:4].isdigit() and (recurring := _recurring(clean, due if due and due.wall else None)):
            return recurring
    except Invalid as error:
        raise Invalid(f'"{text}": {str(error).removesuffix(".")}.') from None
    if moment := dates.read_moment(clean.removeprefix("once ")):
        return Once(moment)
    raise Invalid(
        f'"{text}" cannot be read. Write it like "0 9 * * MON-FRI", "every 2h", "in 30m", '
        '"2027-04-15 09:00" or "every friday at 5pm".'
    )


def _recurring(text: str, due: Moment | None) -> Schedule | None:
    if match := _CLOCK_FIRST.fullmatch(text):
        text = f"{match[2]} at {match[1]}"
    first, _, rest = re.sub(r"\bhalf(?: an)?[ -]hour$", "30m", text).partition(" ")
    if first in _ADVERBS:
        first, rest = "every", f"{_ADVERBS[first]} {rest}".strip()
    explicit = first in ("every", "each")
    phrase = re.sub(r"^other (\w+)", r"2 \1s", rest) if explicit else text.removeprefix("on ")
    length, anchored, start = phrase.partition(" from ")
    seconds = dates.read_duration(f"1 {length}" if length in ("second", "minute", "hour") else length)
    if seconds is not None:
        if seconds < 1:
            raise Invalid("that is shorter than a second")
        # With fractions of a second, rounding can make a slot follow itself for ever.
        seconds = float(round(seconds))
        if anchored:
            return Every(seconds, dates.parse_moment(start))
        if due and seconds % DAY == 0:
            return _periodic(int(seconds // DAY), 0, [], due)
        return Every(seconds, due)
    if not explicit and not re.match(r"(\w+days|weekends)\b|[a-z]{3}-[a-z]{3}\b", phrase):
        return None
    clocks: list[time] = []
    if match := _CLOCKS.fullmatch(phrase):
        phrase = match[1] or match[3]
        clocks = [dates.parse_clock(word) for word in re.split(_AND, match[2] or match[4])]
    if part := next((part for part in _DAY_PARTS if phrase.endswith(part)), None):
        phrase = phrase.removesuffix(part).strip() or "day"
        if not re.search(r"\d ?[ap]\.?m", text):
            clocks = [_in_day_part(clock, part) for clock in clocks]
        if part == "night" and phrase != "day" and any(clock.hour < 6 for clock in clocks):
            raise Invalid("that could be early on that day or on the next. Name the day on which it falls")
        clocks = clocks or [_DAY_PARTS[part]]
    if match := re.fullmatch(r"(?:([1-9]\d{0,2}) )?(day|week|month|quarter|year)s?", phrase):
        days, months = (size * int(match[1] or 1) for size in _PERIODS[match[2]])
        return _periodic(days, months, clocks, due)
    if match := re.fullmatch(r"month on (?:the |day )?(?:(\d{1,2})(?:st|nd|rd|th)?|last(?: day)?)", phrase):
        return _cron_at(clocks, f"{match[1] or 'l'} * *", due)
    match = re.fullmatch(r"([2-9]|[1-9]\d) (?:weeks on )?(\w+?)s?", phrase)
    if match and (weekday := dates.name_index(match[2], WEEKDAYS)) is not None:
        return _periodic(7 * int(match[1]), 0, clocks, due, weekday)
    weekdays = _weekdays(phrase.removeprefix("1 ").removeprefix("week on "))
    return _cron_at(clocks, f"* * {weekdays}", due) if weekdays else None


def _in_day_part(clock: time, part: str) -> time:
    """`every night at 11` is 23:00, `at 12` midnight and `at 2` 02:00."""
    if clock.hour == 12 and part in ("evening", "night"):
        return clock.replace(hour=0)
    earliest = {"morning": 12, "night": 6}.get(part, 1)
    return clock.replace(hour=clock.hour + 12) if earliest <= clock.hour < 12 else clock


def _periodic(
    days: int, months: int, clocks: list[time], due: Moment | None, weekday: int | None = None
) -> Schedule:
    if (days, months) in _PERIOD_STARTS and (not due or days == 1):
        return _cron_at(clocks, _PERIOD_STARTS[days, months], due)
    if len(clocks) > 1:
        raise Invalid("only a daily or weekday schedule can have several times of day")
    wall = due.wall if due else None
    clock = clocks[0] if clocks else wall.time() if wall else DEFAULT_CLOCK
    return Steps(days, months, clock, wall.date() if wall else None, weekday)


def _weekdays(phrase: str) -> str | None:
    fields = []
    for term in re.split(_AND, phrase):
        ends = [dates.name_index(end.removesuffix("s"), WEEKDAYS) for end in re.split(r"-| to ", term)]
        if term.removesuffix("s") in _DAY_SETS:
            fields.append(_DAY_SETS[term.removesuffix("s")])
        elif None in ends or len(ends) > 2:
            return None
        else:
            span = "-".join(str(end + 1) for end in ends if end is not None)
            fields.append(span if span[0] <= span[-1] else f"{span[0]}-7,1-{span[-1]}")
    return ",".join(fields)


def _cron_at(clocks: list[time], days: str, due: Moment | None) -> Cron:
    times = clocks or [due.wall.time() if due and due.wall else DEFAULT_CLOCK]
    if len({clock.minute for clock in times}) > 1:
        raise Invalid("the times have different minutes. Make one job for each time")
    hours = ",".join(str(clock.hour) for clock in times)
    return parse_cron(f"{times[0].minute} {hours} {days}", timed=bool(clocks))


def slots(schedule: Schedule, after: float, zone: tzinfo, anchor: float) -> Iterator[float]:
    """Every instant of a schedule later than `after`."""
    while (at := schedule.next_after(after, zone, anchor)) is not None:
        yield (after := at)


def latest_slot(
    schedule: Schedule, first: float, now: float, zone: tzinfo, anchor: float
) -> tuple[float, int]:
    """The last slot up to `now`, given a `first` one that has passed, and how many came before it."""
    latest, missed = first, 0
    for at in slots(schedule, first, zone, anchor):
        if at > now:
            break
        latest, missed = at, missed + 1
        if missed == MAX_COUNTED:
            reach = float(MINUTE)
            while (found := schedule.next_after(now - reach, zone, anchor)) is None or found > now:
                reach *= 2
            return latest_slot(schedule, found, now, zone, anchor)[0], missed
    return latest, missed
