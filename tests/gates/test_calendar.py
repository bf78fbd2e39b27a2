"""Calendars with recurrence, exceptions, all-day entries and zones."""

import pytest

from runner.ops import sources
from tests.gates.documents import calendar, check

STAND_UP = (
    "UID:up | SUMMARY:Stand-up | DTSTART;TZID=America/New_York:20270222T090000 | DURATION:PT15M"
    " | RRULE:FREQ=WEEKLY;BYDAY=MO"
)
DENTIST = "UID:teeth | SUMMARY:Dentist | LOCATION:High Street 3 | DTSTART:20270302T101700Z | DURATION:PT1H"
MISSING = "letters are missing: the calendar is not in the encoding that it claims"


def sent(workspace):
    return [each.text.split("\n", 1)[1].strip() for each in workspace.messages() if each.title == "Reminder"]


def test_a_lead_follows_recurrence_exceptions_all_day_entries_and_summer_time(workspace):
    entries = calendar(
        f"{STAND_UP} | EXDATE;TZID=America/New_York:20270308T090000",
        "UID:up | SUMMARY:Stand-up | RECURRENCE-ID;TZID=America/New_York:20270322T090000"
        " | DTSTART;TZID=America/New_York:20270323T110000 | DURATION:PT15M",
        "UID:trip | SUMMARY:Trip | DTSTART;VALUE=DATE:20270310",
        "UID:off | SUMMARY:Called off | DTSTART:20270311T100000Z | STATUS:CANCELLED",
        "UID:gym | SUMMARY:Gym | DTSTART:20270312T180000",
    )
    workspace.write("../work.ics", entries)
    workspace.add_job("0 0 1 1 *", watch=["work.ics"], lead="2h", timezone="Europe/Berlin", remind="Soon")
    workspace.tick("2027-03-01 08:00")
    expected = {
        "2027-03-01 12:00": "Stand-up, Mon 01 Mar 15:00 (in 2h)",
        "2027-03-09 21:00": "Trip, Wed 10 Mar, all day (in 2h)",
        "2027-03-12 15:00": "Gym, Fri 12 Mar 18:00 (in 2h)",
        "2027-03-15 11:00": "Stand-up, Mon 15 Mar 14:00 (in 2h)",
        "2027-03-23 13:00": "Stand-up, Tue 23 Mar 16:00 (in 2h)",
    }
    for number, (at, text) in enumerate(expected.items()):
        workspace.at(at)
        workspace.tick(workspace.now - 60)
        assert len(sent(workspace)) == number
        workspace.tick(at)
        assert sent(workspace)[number:] == [text]


def test_without_a_lead_each_change_is_one_event_and_the_passing_days_are_none(workspace, site):
    def look(day, *entries):
        site.body = calendar(*entries)
        workspace.tick(f"2027-03-{day} 06:00")

    workspace.add_job("0 6 * * *", watch=[site.url], remind="Calendar")
    look("01", STAND_UP)
    look("02", STAND_UP, DENTIST.replace("0302", "0320"))
    look("10", STAND_UP, DENTIST.replace("0302", "0320").replace("teeth", "made-up-anew"))
    look("11", STAND_UP, DENTIST.replace("0302", "0321").replace("teeth", "made-up-anew"))
    look("12", STAND_UP + " | EXDATE;TZID=America/New_York:20270315T090000")
    assert sent(workspace) == [
        "Added: Dentist, Sat 20 Mar 10:17\nHigh Street 3",
        "Moved: Dentist, Sun 21 Mar 10:17 (was Sat 20 Mar 10:17)\nHigh Street 3",
        "Cancelled: Stand-up, Mon 15 Mar 13:00\n\nCancelled: Dentist, Sun 21 Mar 10:17\nHigh Street 3",
    ]


def test_a_meeting_is_announced_while_its_calendar_is_down_and_its_cancellation_after(workspace, site):
    site.body = calendar(DENTIST)
    check(workspace, f"watch: {site.url}", "lead: 2h", "remind: Soon")
    workspace.tick("2027-03-02 08:00")
    site.status = 503
    workspace.tick("2027-03-02 08:17")
    site.body, site.status = calendar(), 200
    workspace.tick("2027-03-02 08:22")
    assert [text.splitlines()[0] for text in sent(workspace)] == [
        "Dentist, Tue 02 Mar 10:17 (in 2h)",
        "Cancelled: Dentist, Tue 02 Mar 10:17",
    ]


def test_a_calendar_that_breaks_off_cancels_nothing(workspace, beat):
    workspace.write("../work.ics", calendar(DENTIST))
    check(workspace, "watch: work.ics", "remind: Calendar")
    beat()
    workspace.write("../work.ics", calendar(DENTIST)[:60])
    beat(2)
    [report] = workspace.texts()
    assert "not a whole calendar" in report


def test_a_rule_without_end_cannot_hang_the_tick(workspace, beat, monkeypatch):
    monkeypatch.setattr("runner.gates.remote.source._START_UP", 0)
    workspace.write("../work.ics", calendar("UID:x | DTSTART:20000101T000000Z | RRULE:FREQ=SECONDLY"))
    check(workspace, "watch: work.ics", "remind: Calendar", "timeout: 1s")
    beat(2)
    assert "could not be read within 1s" in workspace.texts()[0]


def test_a_calendar_as_outlook_writes_it_with_one_broken_entry(workspace):
    zone = (
        "BEGIN:VTIMEZONE | TZID:Customized Time Zone | BEGIN:STANDARD | DTSTART:16010101T000000"
        " | TZOFFSETFROM:+0530 | TZOFFSETTO:+0530 | END:STANDARD | END:VTIMEZONE | BEGIN:VEVENT"
    )
    text = calendar(
        "UID:1 | SUMMARY;LANGUAGE=de:Grö |  ße Runde\\, Teil 2"
        " | DTSTART;TZID=W. Europe Standard Time:20270302T110000",
        "UID:2 | SUMMARY:Broken | DTSTART:soon",
        "UID:3 | SUMMARY:No start",
        "UID:4 | SUMMARY:Pune | DTSTART;TZID=Customized Time Zone:20270302T160000",
    )
    workspace.write("../work.ics", "\ufeff" + text.replace("BEGIN:VEVENT", zone.replace(" | ", "\r\n"), 1))
    check(workspace, "watch: work.ics", "lead: 1d", "remind: Soon")
    workspace.tick("2027-03-01 11:00")
    assert sent(workspace) == [
        "Größe Runde, Teil 2, Tue 02 Mar 10:00 (in 23h)\nPune, Tue 02 Mar 10:30 (in 23h30m)"
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"\r\n", b"\r"), (b"\r\n", b"\n"), (b"\r\n", b" \r\n"), (b"\xc3\xa9", b"\xc3\r\n \xa9")],
    ids=["cr", "lf", "trailing spaces", "a fold within a character"],
)
def test_a_calendar_is_read_however_its_lines_end(workspace, old, new):
    entry = "UID:1 | SUMMARY:Café | DTSTART;VALUE=DATE:20270401"
    workspace.write("../work.ics", calendar(entry).encode().replace(old, new))
    assert sources.read(workspace.at("2027-03-01").session, "work.ics").items == ["Café, Thu 01 Apr, all day"]


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 5), ("utf-16", 1)])
def test_a_calendar_file_in_another_encoding_is_not_misread(workspace, encoding, line):
    text = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:fol\n ded\nSUMMARY:Café\nEND:VEVENT\nEND:VCALENDAR\n"
    workspace.write("../work.ics", text.encode(encoding))
    said = workspace.cli("source", "test", "work.ics", status=1).stderr
    assert f"work.ics:{line}: is not UTF-8 text. Save it with the encoding UTF-8." in said


@pytest.mark.parametrize(
    ("charset", "shown"),
    [
        ("; charset=windows-1252", "Café, Thu 01 Apr, all day"),
        ("", f"Caf\ufffd, Thu 01 Apr, all day ({MISSING})"),
    ],
)
def test_a_served_calendar_is_read_in_its_charset_or_says_what_is_missing(workspace, site, charset, shown):
    site.body = calendar("UID:1 | SUMMARY:Café | DTSTART;VALUE=DATE:20270401").encode("cp1252")
    site.type = f"text/calendar{charset}"
    assert sources.read(workspace.at("2027-03-01").session, site.url).items == [shown]


@pytest.mark.parametrize(
    ("zone", "when"),
    [
        ("W. Europe Standard Time", "09:00"),
        ("Custom 1", '10:00 (the time may be off: its zone "Custom 1" is unknown)'),
    ],
)
def test_a_zone_of_windows_is_known_and_an_unknown_one_is_named(workspace, zone, when):
    workspace.write("../work.ics", calendar(f"UID:1 | SUMMARY:Call | DTSTART;TZID={zone}:20270310T100000"))
    assert sources.read(workspace.at("2027-03-01").session, "work.ics").items == [f"Call, Wed 10 Mar {when}"]
