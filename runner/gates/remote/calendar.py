"""A calendar: an event is an appointment that is added, moved or cancelled.

With a `lead`, it is one that starts that soon. A change is then news only if it had been announced.
"""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any

import icalendar
import recurring_ical_events
from msgspec import Struct
from msgspec.structs import replace

from runner.core import dates
from runner.core.dates import DAY, HOUR, MINUTE
from runner.core.errors import NOT_UTF_8, Problem, RunnerError
from runner.core.job import digest
from runner.core.message import capped, one_line, plural
from runner.gates.contract import Event, Seen
from runner.gates.remote.download import Download
from runner.gates.remote.protocol import Target
from runner.gates.text import with_body

_AHEAD = 370 * DAY
_MAX_APPOINTMENTS = 50_000
_DETAILED = 8 * DAY
"""Descriptions are kept only for appointments this far beyond the lead, or a series would repeat its own."""
_UNKNOWN_ZONE = "X-UNKNOWN-ZONE"
_FOLD = re.compile(rb"(?:\r\n|\r|\n)[ \t]")
_STAMP = re.compile(r"^DTSTAMP.*\n", re.MULTILINE)
"""Some servers write the time of the download into every entry."""


class Appointment(Struct, frozen=True, array_like=True):
    """One occurrence of a calendar's entry."""

    start: float
    end: float
    uid: str
    title: str
    place: str
    all_day: bool
    notes: str
    unknown_zone: str = ""
    """If set, its time was read in the job's zone."""

    @property
    def key(self) -> str:
        """Not the UID, which some servers make up anew at each download."""
        return f"{self.start:.0f} {self.title}"


class Cursor(Struct):
    hash: str
    listed: float
    """When the appointments were worked out from the recurrence rules."""
    appointments: list[Appointment]
    announced: list[Appointment] = []
    since: float = 0
    """The first sight. What had started by then is never announced."""


def look(target: Target, document: Download, cursor: Cursor | None) -> Seen[Cursor]:
    hashed = digest(_STAMP.sub("", document.text))
    if cursor and cursor.hash == hashed and 0 <= target.now - cursor.listed < DAY:
        return announce(target, cursor)
    appointments = _appointments(target, document)
    if cursor is None:
        return announce(target, Cursor(hashed, target.now, appointments, since=target.now))
    new = replace(cursor, hash=hashed, listed=target.now, appointments=appointments)
    events = _changes(target, cursor, new)
    seen = announce(target, new)
    seen.events[:0] = events
    return seen


def announce(target: Target, cursor: Cursor) -> Seen[Cursor]:
    """The appointments whose lead has come. One that the machine slept through counts until it is over."""
    if target.lead is None:
        return Seen(cursor)
    now = target.now
    events: list[Event] = []
    announced = [old for old in cursor.announced if _is_current(old, now)]
    for appointment in cursor.appointments:
        alarm = (appointment.start - target.lead) // MINUTE * MINUTE
        if alarm > now:
            return Seen(replace(cursor, announced=announced), events, alarm)
        is_known = any(_is_same(appointment, old) for old in announced)
        if not is_known and appointment.start >= cursor.since and _is_current(appointment, now):
            announced.append(appointment)
            # A prompt may get it much later, when a countdown would be false.
            counted = _event("starting", appointment, target, _countdown(appointment, now))
            events.append(replace(_event("starting", appointment, target), message=counted.message))
    return Seen(replace(cursor, announced=announced), events)


def read(target: Target, document: Download, limit: int) -> list[Event]:
    coming = [each for each in _appointments(target, document) if each.end >= target.now]
    return [_event("coming", each, target) for each in coming[:limit]]


def _is_current(appointment: Appointment, now: float) -> bool:
    return now < max(appointment.end, appointment.start + HOUR)


def _is_same(one: Appointment, other: Appointment) -> bool:
    return one.key == other.key or (one.uid, one.start) == (other.uid, other.start)


def _changes(target: Target, old: Cursor, new: Cursor) -> list[Event]:
    """One event for each entry that differs, however many of its occurrences do."""
    went = _missing_from(new.appointments, old.appointments, target.now)
    came = _missing_from(old.appointments, new.appointments, target.now)
    for uid in came.keys() & {each.uid for each in old.appointments}:
        # A series reaches further ahead each day, which is no news.
        came[uid] = [each for each in came[uid] if each.start < old.listed + _AHEAD - DAY]
    events = []
    for uid in dict.fromkeys([*went, *came]):
        before, after = went.get(uid, []), came.get(uid, [])
        if target.lead is not None:
            before = [each for each in before if any(_is_same(each, told) for told in old.announced)]
            is_announced_anew = bool(after) and after[0].start - target.lead <= target.now
            if not before or is_announced_anew:
                continue
            after = after[:1]
        others = max(len(before), len(after)) - 1
        series = f"and {plural(others, 'later date')}" if others > 0 else ""
        if before and after:
            was = f"was {_when(before[0], target.zone)}"
            events.append(_event("moved", after[0], target, was, series))
        elif before:
            events.append(_event("cancelled", before[0], target, series))
        elif after:
            events.append(_event("added", after[0], target, series))
    return events


def _missing_from(
    these: list[Appointment], those: list[Appointment], now: float
) -> dict[str, list[Appointment]]:
    """By UID, the appointments of `those` that are still to come and that `these` lack."""
    keys, starts = {each.key for each in these}, {(each.uid, each.start) for each in these}
    missing = defaultdict(list)
    for each in those:
        if each.start > now and each.key not in keys and (each.uid, each.start) not in starts:
            missing[each.uid].append(each)
    return dict(missing)


def _appointments(target: Target, document: Download) -> list[Appointment]:
    """From yesterday to a year ahead, in order."""
    if target.is_file:
        _require_utf_8(target, document.body)
    text, zone = _content_lines(document), target.zone
    if not text.upper().endswith("END:VCALENDAR"):
        raise RunnerError(f"{target.name} is not a whole calendar: it does not end with END:VCALENDAR.")
    span = [datetime.fromtimestamp(target.now + seconds, UTC) for seconds in (-DAY, _AHEAD)]
    try:
        calendars = icalendar.Calendar.from_ical(text.encode(), multiple=True)
        for calendar in calendars:
            _mark_unknown_zones(calendar)
        entries = [
            entry
            for calendar in calendars
            for entry in _occurrences(calendar, *span)
            if str(entry.get("STATUS", "")).upper() != "CANCELLED"
        ]
    except ValueError as error:
        raise RunnerError(f"{target.name} is not a valid calendar: {one_line(str(error))}") from None
    if len(entries) > _MAX_APPOINTMENTS:
        raise RunnerError(f"{target.name} has more than {_MAX_APPOINTMENTS:,} appointments in the next year.")
    detailed_until = target.now + (target.lead or 0) + _DETAILED
    return sorted((_appointment(entry, zone, detailed_until) for entry in entries), key=lambda a: a.start)


def _require_utf_8(target: Target, body: bytes) -> None:
    """RFC 5545 allows no other encoding, and a file does not say which one it has."""
    number = 1
    for line in re.split(rb"\n(?![ \t])", body):
        try:
            _FOLD.sub(b"", line).decode()
        except UnicodeDecodeError:
            raise RunnerError(str(Problem(target.name, number, NOT_UTF_8))) from None
        number += line.count(b"\n") + 1


def _content_lines(document: Download) -> str:
    """Unfolded before they are decoded, since a fold may split a character (RFC 5545, 3.1)."""
    text = replace(document, body=_FOLD.sub(b"", document.body)).text
    return "\r\n".join(line.rstrip() for line in re.split(r"[\r\n]+", text)).strip()


def _mark_unknown_zones(calendar: icalendar.Component) -> None:
    """An entry's occurrences keep its properties, but not the parameters of its start."""
    for entry in calendar.walk("VEVENT"):
        with suppress(KeyError, AttributeError, ValueError):
            start: Any = entry["DTSTART"]
            if start.dt.tzinfo is None:
                entry[_UNKNOWN_ZONE] = start.params["TZID"]


def _occurrences(calendar: icalendar.Component, start: datetime, end: datetime) -> list[Any]:
    """A malformed entry is left out, so that it does not hide the others."""
    parts = calendar.subcomponents
    calendar.subcomponents = [part for part in parts if part.name != "VEVENT" or "DTSTART" in part]
    return list(recurring_ical_events.of(calendar, skip_bad_series=True).between(start, end))


def _appointment(entry: Any, zone: tzinfo, detailed_until: float) -> Appointment:
    start, title = _instant(entry.start, zone), one_line(str(entry.get("SUMMARY", ""))) or "(no title)"
    return Appointment(
        start=start,
        end=_instant(entry.end, zone),
        uid=digest(str(entry.get("UID", title))),
        title=title,
        place=one_line(str(entry.get("LOCATION", ""))),
        all_day=not isinstance(entry.start, datetime),
        notes=capped(str(entry.get("DESCRIPTION", "")), 1500) if start < detailed_until else "",
        unknown_zone=one_line(str(entry.get(_UNKNOWN_ZONE, "")), 60),
    )


def _instant(moment: date, zone: tzinfo) -> float:
    """RFC 5545 reads a date, and a time without a zone, wherever the person is."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return moment.timestamp() if moment.tzinfo else dates.instant(moment, zone)


def _when(appointment: Appointment, zone: tzinfo) -> str:
    start = dates.local(appointment.start, zone)
    return f"{start:%a %d %b}, all day" if appointment.all_day else f"{start:%a %d %b %H:%M}"


def _countdown(appointment: Appointment, now: float) -> str:
    left = appointment.start - now // MINUTE * MINUTE
    return f"in {dates.format_duration(left)}" if left > 0 else "has started"


def _event(kind: str, appointment: Appointment, target: Target, *remarks: str) -> Event:
    if appointment.unknown_zone:
        remarks += (f'the time may be off: its zone "{appointment.unknown_zone}" is unknown',)
    if "\ufffd" in appointment.title + appointment.place:
        remarks += ("letters are missing: the calendar is not in the encoding that it claims",)
    zone, remark = target.zone, ", ".join(filter(None, remarks))
    line = f"{appointment.title}, {_when(appointment, zone)}" + (f" ({remark})" if remark else "")
    label = "" if kind in ("starting", "coming") else f"{kind.title()}: "
    return Event(
        kind=kind,
        evidence=with_body(f"{kind}: {line}", f"{appointment.place}\n{appointment.notes}".strip()),
        message=f"{label}{line}\n{appointment.place}".strip(),
        data={
            "title": appointment.title,
            "start": dates.iso(appointment.start, zone),
            "end": dates.iso(appointment.end, zone),
            "all_day": appointment.all_day,
            "location": appointment.place,
            "text": appointment.notes,
        },
    )
