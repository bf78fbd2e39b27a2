"""Schedules as people write them. The present is Monday, 4 January 2027, 11:27."""

from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from runner.core.dates import parse_moment
from runner.core.errors import Invalid
from runner.core.schedule import MAX_COUNTED, latest_slot, parse_schedule, slots
from tests.support.workspace import instant

NOW = instant("2027-01-04 11:27")
RECURRING = {
    "* * * * *|60s": "01-04 11:28, 01-04 11:29",
    "*/5 * * * *": "01-04 11:30, 01-04 11:35",
    "*/15 * * * *": "01-04 11:30, 01-04 11:45, 01-04 12:00",
    "*/30 * * * *|*/30 9-18 * * MON-FRI|*/30 9-18 * * 1-5": "01-04 11:30, 01-04 12:00",
    "0 * * * *|@hourly": "01-04 12:00, 01-04 13:00",
    "0 */2 * * *": "01-04 12:00, 01-04 14:00",
    "0 2 * * *|every night at 2": "01-05 02:00, 01-06 02:00",
    "0 8 * * *|every morning at 8am": "01-05 08:00, 01-06 08:00",
    "0 10 * * *": "01-05 10:00, 01-06 10:00",
    "30 7 * * *|every day at 7:30am|7:30 daily": "01-05 07:30, 01-06 07:30",
    "0 9 * * *|daily|at 9 every day|`0 9 * * *`|0 9 \\* \\* \\*|０ ９ ＊ ＊ ＊": "01-05 09:00, 01-06 09:00",
    "@daily|every night at 12|every day at midnight": "01-05 00:00, 01-06 00:00",
    "0 9,18 * * *|every day at 9 and 6pm": "01-04 18:00, 01-05 09:00, 01-05 18:00",
    "0 9 * * MON|every monday|weekly|9am every Monday": "01-11 09:00, 01-18 09:00",
    "0 10 * * 1": "01-11 10:00, 01-18 10:00",
    "0 9 * * 0|0 9 * * 7|every week on Sunday": "01-10 09:00, 01-17 09:00",
    "0 9 * * MON-FRI|0 9 * * 1-5|every weekday at 9|every business day": (
        "01-05 09:00, 01-06 09:00, 01-07 09:00, 01-08 09:00, 01-11 09:00"
    ),
    "0 12 * * MON-FRI": "01-04 12:00, 01-05 12:00, 01-06 12:00, 01-07 12:00, 01-08 12:00, 01-11 12:00",
    "every sat to mon": "01-09 09:00, 01-10 09:00, 01-11 09:00, 01-16 09:00",
    "0 17 * * 5|every friday at 5pm|every friday evening at 5": "01-08 17:00, 01-15 17:00",
    "30 17 * * 5": "01-08 17:30, 01-15 17:30",
    "every other friday|every 2 weeks on Friday": "01-08 09:00, 01-22 09:00",
    "0 0 1 * *|@monthly": "02-01 00:00, 03-01 00:00",
    "0 8 1 * *": "02-01 08:00, 03-01 08:00",
    "every month|monthly on the 1st": "02-01 09:00, 03-01 09:00",
    "every month on the last day": "01-31 09:00, 02-28 09:00",
    "5m": "01-04 11:32, 01-04 11:37",
    "30m|every half hour|Every 30 Minutes": "01-04 11:57, 01-04 12:27",
    "1h|every hour": "01-04 12:27, 01-04 13:27",
    "1h30m|every 1.5h": "01-04 12:57, 01-04 14:27",
    "every 2h": "01-04 13:27, 01-04 15:27",
    "every 6h": "01-04 17:27, 01-04 23:27",
    "1d": "01-05 11:27, 01-06 11:27",
}


def coming(schedule, count, after=NOW, zone=UTC):
    found = islice(slots(schedule, after, zone, after), count)
    return ", ".join(f"{datetime.fromtimestamp(at, zone):%m-%d %H:%M}" for at in found)


@pytest.mark.parametrize(
    ("text", "expected"), [(text, at) for texts, at in RECURRING.items() for text in texts.split("|")]
)
def test_a_recurring_schedule_gives_its_instants(text, expected):
    assert coming(parse_schedule(text), expected.count(",") + 1) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("in 2h", "01-04 13:27"),
        ("15:00", "01-04 15:00"),
        ("9:00", "01-05 09:00"),
        ("tomorrow 9am", "01-05 09:00"),
        ("2027-04-15T09:00:00", "04-15 09:00"),
        ("2026-04-15T09:00:00", ""),
    ],
)
def test_a_single_time_comes_once(text, expected):
    assert coming(parse_schedule(text), 3) == expected


def test_business_hours_end_with_the_last_half_hour_of_friday():
    friday = instant("2027-01-08 18:00")
    assert coming(parse_schedule("*/30 9-18 * * MON-FRI"), 2, friday) == "01-08 18:30, 01-11 09:00"


def test_a_monthly_task_keeps_its_day_after_a_short_month():
    schedule = parse_schedule("every month", parse_moment("2027-01-31 18:00"))
    assert coming(schedule, 3) == "01-31 18:00, 02-28 18:00, 03-31 18:00"


def test_calendar_steps_keep_the_wall_time_and_intervals_keep_their_length():
    berlin, before = ZoneInfo("Europe/Berlin"), instant("2027-03-26T09:00+01:00")
    assert coming(parse_schedule("every 2 days at 9"), 1, before, berlin) == "03-28 09:00"
    assert coming(parse_schedule("every 2d"), 1, before, berlin) == "03-28 10:00"


def test_an_interval_with_a_fraction_of_a_second_always_moves_on():
    found = list(islice(slots(parse_schedule("299.931h"), NOW, UTC, NOW), 50))
    assert found == sorted(set(found))


def test_a_schedule_ends_with_the_calendar():
    assert len(list(slots(parse_schedule("every 999 years"), NOW, UTC, NOW))) == 7


def test_the_latest_of_very_many_missed_slots_is_found():
    found = latest_slot(parse_schedule("*/5 * * * *"), NOW + 180, instant("2030-01-01 00:07"), UTC, NOW)
    assert found == (instant("2030-01-01 00:05"), MAX_COUNTED)


@pytest.mark.parametrize(
    "text",
    ["30mn", "", "5", "every", "0m", "twice a day", "every 2-4 hours", "@reboot", "every friday night at 1"],
)
def test_an_unreadable_schedule_is_an_error_and_never_a_default(text):
    with pytest.raises(Invalid, match=f'"{text}"'):
        parse_schedule(text)


@pytest.mark.parametrize(
    ("spec", "zone", "after", "expected"),
    [
        ("30 8 * * *", "America/Vancouver", "2026-02-10 00:00", "2026-02-10T16:30Z 2026-02-11T16:30Z"),
        ("30 2 * * *", "America/New_York", "2027-03-13 12:00", "2027-03-14T07:00Z 2027-03-15T06:30Z"),
        ("30 1 * * *", "America/New_York", "2027-11-06 12:00", "2027-11-07T05:30Z 2027-11-08T06:30Z"),
    ],
)
def test_when_gives_instants_in_another_zone_and_on_dst_nights(workspace, spec, zone, after, expected):
    found = workspace.json("when", spec, "--timezone", zone, "--after", after, "--count", 2)
    assert list(map(instant, found)) == list(map(instant, expected.split()))


def test_when_refuses_a_mistyped_unit(workspace):
    done = workspace.cli("when", "30mn", status=None)
    assert done.returncode and '"30mn" cannot be read' in done.stderr
