"""Watched files and logs: nothing that was cut, rotated or dropped during a run is lost."""

import gzip
import json
import os
import re
import shutil
import time

import pytest

from runner.core.needs import ToolCall
from runner.gates import own_edits
from runner.gates.files import Cursor, Doubt, Files
from tests.gates.documents import check

SAVE = 'cat "$RUNNER_EVENTS" >> events; echo "," >> events'


def saved(workspace):
    """The events of each run of SAVE."""
    return json.loads("[" + workspace.read("../events").rstrip(",\n") + "]")


def append(workspace, name, text):
    with open(workspace.project / name, "a") as file:
        file.write(text)


def added(agent):
    return [line[1:] for prompt in agent.prompts for line in prompt.splitlines() if line.startswith("+")]


def test_every_line_added_to_a_log_reaches_a_prompt_in_the_same_tick(workspace, agent, beat):
    workspace.write("../app.log", "old\n" * 100_000)
    check(workspace, "watch: app.log")
    beat()
    lines = [f"{number} {'FATAL' if number == 51 else 'fine'} {'.' * 900}" for number in range(1, 81)]
    append(workspace, "app.log", "\n".join(lines) + "\n")
    beat()
    assert added(agent) == lines and all(len(prompt) < 30_000 for prompt in agent.prompts)


def test_every_new_file_is_named_once(workspace, agent, beat):
    check(workspace, "watch: inbox")
    beat()
    names = [f"inbox/{number:04}.txt" for number in range(1200)]
    for name in names:
        workspace.write(f"../{name}", "x")
    beat()
    assert re.findall(r"^new: (.*)", "\n".join(agent.prompts), re.MULTILINE) == names


def rename(log):
    for older in sorted(log.parent.glob("app.log.?"), reverse=True):
        older.rename(f"{log}.{int(older.suffix[1:]) + 1}")
    log.rename(f"{log}.1")


def copy_and_truncate(log):
    shutil.copy(log, f"{log}-{len(os.listdir(log.parent))}")
    log.write_text("")


def pack(log):
    with gzip.open(f"{log}.{len(os.listdir(log.parent))}.gz", "wb") as packed:
        packed.write(log.read_bytes())
    log.unlink()


@pytest.mark.parametrize("watch", ["logs/app.log", "logs"])
@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, pack])
def test_a_log_is_followed_across_rotation(workspace, agent, beat, watch, rotate):
    log = workspace.write("../logs/app.log", "old\n")
    check(workspace, f"watch: {watch}")
    beat()
    append(workspace, log, "before\n")
    rotate(log)
    append(workspace, log, "after\n")
    beat()
    rotate(log)
    beat()
    append(workspace, log, "later\n")
    beat(2)
    assert added(agent) == ["before", "after", "later"] and len(agent.prompts) == 2


def test_half_a_line_waits_for_its_end(workspace, agent, beat, monkeypatch):
    monkeypatch.setattr("runner.gates.file_changes.LINE_PATIENCE", 600)
    workspace.write("../app.log", "")
    check(workspace, "watch: app.log")
    beat()
    append(workspace, "app.log", "one\nFAT")
    beat()
    append(workspace, "app.log", "AL\n")
    beat()
    assert added(agent) == ["one", "FATAL"]


def test_a_file_name_cannot_forge_an_event_and_the_json_has_it_as_it_is(workspace, beat):
    workspace.add_job("*/30 * * * *", watch=["inbox"], command=f'{SAVE}; echo "$RUNNER_EVIDENCE"')
    beat()
    workspace.write("../inbox/a\nremoved: b", "x\rnew: c")
    beat()
    assert workspace.texts() == ["new: inbox/a<U+000A>removed: b\n+x\n+new: c"]
    [[event]] = saved(workspace)
    assert (event["kind"], event["path"], event["source"]) == ("new", "inbox/a\nremoved: b", "inbox")


def test_files_that_are_dropped_while_the_command_runs_are_handled(workspace):
    drop_the_next = "for f in $(ls outside | head -1); do mv outside/$f inbox; done"
    workspace.add_job("", watch=["inbox"], command=f"{SAVE}; {drop_the_next}")
    workspace.tick("2027-03-01 08:00")
    for name in ("inbox/a", "outside/b", "outside/c", "outside/d"):
        workspace.write(f"../{name}", "")
    workspace.tick_through("2027-03-01 08:01", "2027-03-01 08:10")
    assert [[event["path"] for event in run] for run in saved(workspace)] == [[f"inbox/{n}"] for n in "abcd"]


def test_a_line_that_is_logged_while_the_command_reads_the_log_is_handled(workspace, beat):
    workspace.write("../app.log", "")
    workspace.write("../server", "grep -q FATAL app.log || echo FATAL >> app.log")
    workspace.add_job("*/30 * * * *", watch=["app.log"], command=f"{SAVE}; wc app.log; sh server")
    beat()
    append(workspace, "app.log", "fine\n")
    beat(3)
    assert [event["text"] for run in saved(workspace) for event in run] == ["fine", "FATAL"]


def test_a_busy_log_is_not_taken_for_the_commands_own_so_its_last_line_arrives(workspace):
    """A line comes during each of four runs, and one more while the fourth is put off."""
    workspace.write("../app.log", "")
    workspace.write("../server", 'n=$(wc -l < runs); [ "$n" -gt 4 ] || echo "during $n" >> app.log')
    workspace.add_job("", watch=["app.log"], command=f"{SAVE}; echo >> runs; sh server")
    workspace.tick("2027-03-01 08:00")
    append(workspace, "app.log", "first\n")
    for second in range(10):
        workspace.tick(f"2027-03-01 08:01:{second:02}")
    assert len(workspace.lines("runs")) == 3
    append(workspace, "app.log", "between\n")
    workspace.tick_through("2027-03-01 08:02", "2027-03-01 09:00")
    lines = [line for run in saved(workspace) for event in run for line in event["text"].split("\n")]
    assert lines == ["first", "during 1", "during 2", "during 3", "between", "during 4"]


def test_the_pause_outlasts_a_long_run_so_that_a_slow_stream_shows_in_it(workspace):
    workspace.write("../inbox/scan-4.pdf", "")
    source = Files(workspace.session.workspace, "", "inbox", str, eager=True)
    calls, woken_by = (ToolCall("shell", ("./transcribe",), "unknown"),), frozenset({"inbox/scan-3.pdf"})
    ten_minutes = own_edits.Run(calls, True, time.time() - 600, woken_by, "")
    seen = own_edits.take_own_edits(source, Cursor(doubt=Doubt(woken_by, runs=2)), ten_minutes, now=0)
    assert (seen.events, seen.cursor.doubt.names) == ([], {"inbox/scan-4.pdf"})
    assert seen.cursor.doubt.until >= 3000


def test_a_command_that_writes_into_its_own_watch_comes_to_rest_and_is_then_known_for_it(workspace):
    workspace.add_job("", watch=["inbox"], command="echo >> runs; touch inbox/report-$(wc -l < runs)")
    workspace.tick("2027-03-01 08:00")
    workspace.write("../inbox/a", "a")
    workspace.tick_through("2027-03-01 08:01", "2027-03-01 09:00")
    assert len(workspace.lines("runs")) == 4
    workspace.write("../inbox/b", "b")
    workspace.tick_through("2027-03-01 09:01", "2027-03-01 10:00")
    assert len(workspace.lines("runs")) == 5


@pytest.mark.parametrize(
    "line",
    [
        "echo x > inbox/report-$(wc -l < runs).md",
        'echo x | tee "inbox/$(date +%s%N).txt"',
        'f=inbox/a.wav; sort "$f" -o "${f%.wav}.mp3"',
        "sh report.sh",
    ],
)
def test_a_file_that_a_line_sends_its_output_to_is_its_own_but_one_dropped_meanwhile_is_not(workspace, line):
    workspace.write("../report.sh", 'echo x > "inbox/report-$$"')
    drop = "for f in $(ls outside); do mv outside/$f inbox; done"
    workspace.add_job("", watch=["inbox"], command=f"{SAVE}; echo >> runs; {line}; {drop}")
    workspace.tick("2027-03-01 08:00")
    for name in ("inbox/a.wav", "outside/7.mp3"):
        workspace.write(f"../{name}", "a")
    workspace.tick_through("2027-03-01 08:01", "2027-03-01 08:10")
    assert [[event["path"] for event in run] for run in saved(workspace)] == [
        ["inbox/a.wav"],
        ["inbox/7.mp3"],
    ]


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="only Linux tells that a file is open")
def test_a_file_that_is_still_open_for_writing_waits(workspace):
    workspace.add_job("", watch=["inbox"], command="cat inbox/upload")
    workspace.write("../inbox/old", "")
    workspace.tick("2027-03-01 08:00")
    with open(workspace.project / "inbox/upload", "w", buffering=1) as upload:
        upload.write("first half\n")
        workspace.tick("2027-03-01 08:01")
        upload.write("second half\n")
        workspace.tick("2027-03-01 08:02")
        assert workspace.texts() == []
    workspace.tick("2027-03-01 08:03")
    assert workspace.texts() == ["first half\nsecond half"]


def test_two_jobs_that_feed_each_other_are_slowed_and_named_once(workspace):
    for own, other in ("ab", "ba"):
        workspace.add_job("*/10 * * * *", id=own, watch=[own], command=f"echo >> runs; date +%N > {other}")
    workspace.tick("2027-03-01 08:00")
    workspace.write("../a", "start")
    workspace.tick_through("2027-03-01 08:01", "2027-03-01 12:00")
    assert len(workspace.lines("runs")) <= 8
    [notice] = workspace.texts()
    assert "a and b keep waking each other" in notice
    before = len(workspace.lines("runs"))
    workspace.write("../a", "from the person")
    workspace.tick("2027-03-01 12:10")
    assert len(workspace.lines("runs")) > before
