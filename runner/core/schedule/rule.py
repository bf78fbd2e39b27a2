"""A calendar rule: some days, some times on each, and where it starts and ends."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache, partial
from itertools import islice

from msgspec import Struct

from runner.core import dates
from runner.core.dates import DAY, Moment
from runner.core.dates.days import ComingDate
from runner.core.dates.zones import next_by_the_clock, next_fixed_time, walls_on
from runner.core.schedule.calendar_days import Days
from runner.core.schedule.kinds import is_over, say_end
from runner.core.schedule.saying import say_days, say_exceptions
from runner.core.schedule.times import Stepped, Times

MAX_COUNT = 10_000


class Rule(Struct, frozen=True, cache_hash=True, kw_only=True):
    days: Days
    times: Times
    names_clock_time: bool
    """False if the time is a default, as in `every friday`."""
    start: Moment | None = None
    """Nothing fires before it. Intervals count from here, else from `due`, else from first sight."""
    due: date | None = None
    until: Moment | None = None
    count: int | None = None
    skipped: tuple[date | ComingDate, ...] = ()
    zone: tzinfo | None = None
    literal: bool = False
    """An RRULE means just what RFC 5545 says. Words are read as people mean them; see `_origin`."""
    when_done: bool = False
    """Whether the next date counts from the day on which the last was done."""
    doubt: str = ""
    """Why its time of day may not be the one that was meant."""

    @property
    def fixed_time(self) -> bool:
        return not isinstance(self.times, Stepped)

    def next_after(self, after: float, zone: tzinfo, anchor: float) -> float | None:
        zone = self.zone or zone
        first = self._first_wall(zone, anchor)
        at = _next_after(self, first if self._needs_start else None, after, zone)
        if at and self.until:
            began = dates.instant(first, zone) if self.start or self.due else anchor
            return None if is_over(at, self.until, began, zone) else at
        return at

    def describe(self) -> str:
        """Words that read back as this rule."""
        words = [self.times.describe() + (f" {self.zone}" if self.zone else "")]
        if self.fixed_time or self.days != Days("day"):
            words.append(say_days(self.days))
        if self.skipped:
            words.append(say_exceptions(self.skipped))
        if self.start:
            words.append(f"starting {self.start}")
        words += say_end(self.until, self.count)
        return ", ".join(words) + (" when done" if self.when_done else "")

    @property
    def _needs_start(self) -> bool:
        return bool(self.start or self.count or self.days.interval > 1 or self.days.open)

    def _first_wall(self, zone: tzinfo, anchor: float) -> datetime:
        if self.start:
            wall = dates.local(self.start.at(anchor, zone), zone)
            return datetime.combine(wall, time.min) if self.start.clock is None else wall
        if self.due:
            return datetime.combine(self.due, time.min)
        seen = dates.local(anchor, zone)
        return seen if self.count else datetime.combine(seen, time.min)


@lru_cache(maxsize=65536)
def _next_after(rule: Rule, first: datetime | None, after: float, zone: tzinfo) -> float | None:
    find = next_fixed_time if rule.fixed_time else next_by_the_clock
    try:
        return find(partial(_walls, rule, first), after, zone)
    except (ValueError, OverflowError):
        # The calendar ends with the year 9999.
        return None


def _walls(rule: Rule, first: datetime | None, after: datetime) -> Iterator[datetime]:
    walls = _uncounted(rule, first, after)
    if rule.count:
        walls = (wall for wall in islice(_uncounted(rule, first, datetime.min), rule.count) if wall > after)
    for wall in walls:
        # RFC 5545 counts a date before it takes it out.
        if not any(_is_day(skipped, wall.date()) for skipped in rule.skipped):
            yield wall


def _uncounted(rule: Rule, first: datetime | None, after: datetime) -> Iterator[datetime]:
    if first:
        after = max(after, first - timedelta(microseconds=1))
    start, seconds = (first or after).date(), rule.times.seconds
    days = rule.days.like(start, keep_short_months=not rule.literal)
    earliest = after.date() - timedelta(seconds[-1] // DAY)
    for day in days.walk(_origin(rule, days, start), max(earliest, start) if first else earliest):
        yield from walls_on(day, seconds, after)


def _origin(rule: Rule, days: Days, start: date) -> date:
    """Said on a Saturday, `every other Friday` starts in six days; RFC 5545 would make it thirteen."""
    on_one_weekday = days.period == "week" and len(days.weekdays) == 1
    if days.interval == 1 or rule.literal or (rule.due and not rule.start and not on_one_weekday):
        return start
    return days.first_match(start) or start


def _is_day(skipped: date | ComingDate, day: date) -> bool:
    if isinstance(skipped, date):
        return skipped == day
    return skipped.day == day.day and skipped.month in (None, day.month)
