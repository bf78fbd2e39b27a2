"""The journal, the run records and the history."""

from runner.core.state import Event, Record
from runner.files import history, journal, records
from tests.support.workspace import instant


def test_past_months_move_out_of_the_journal_and_the_users_lines_stay(workspace):
    workspace.write("journal.md", b"# Journal\r\n\r\n- 2027-01-31 09:00 ok `a`: old\r\nMy note")
    place = workspace.session.workspace
    for _ in range(2):
        journal.append(place, ["- 2027-02-01 09:00 ok `a`: new"], again=True)
    assert workspace.read("journal.md") == "# Journal\r\n\r\nMy note\r\n- 2027-02-01 09:00 ok `a`: new\r\n"
    assert [entry.text for entry in journal.entries(place)] == ["new", "old"]


def test_only_the_newest_records_are_kept(workspace):
    place = workspace.session.workspace
    for number in range(4):
        records.write(place, [Record(f"{job}/{number}.md", {}, {}) for job in "ab"], keep=2)
    assert records.names(place.runs / "a") == records.names(place.runs / "b") == ["3.md", "2.md"]
    assert records.read(place, "a/0.md") is None


def test_history_passes_over_a_torn_line_and_counts_a_repeat_once(workspace):
    place, at = workspace.session.workspace, instant("2027-01-04 12:00")
    place.private(place.state)
    history.append(place, [Event("old", "a", at - 60, "ok"), Event("1", "a", at, "ok")])
    assert [event.run for event in history.read(place, at)] == ["1"]
    with open(place.state / "history" / "2027-01-04.jsonl", "ab") as file:
        file.write(b'{"run": "\xc3')
    history.append(place, [Event("1", "a", at, "ok"), Event("2", "a", at, "ok")])
    assert [event.run for event in history.read(place, at)] == ["1", "2"]
