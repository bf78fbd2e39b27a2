"""Real use fits within the limits, and what lies past them is refused."""

import json
from contextlib import suppress
from datetime import UTC

import pytest

from runner.core.errors import BrokenFile
from runner.files import editing
from runner.files.config_file import ConfigFile
from runner.files.cron_file import CronFile
from runner.files.heartbeat_file import HeartbeatFile
from runner.files.tasks_file import TaskFile

READ = {
    "tasks": lambda text: TaskFile(text, "tasks.md", UTC).problems,
    "heartbeat": lambda text: HeartbeatFile(text, "HEARTBEAT.md", {}).problems,
    "cron": lambda text: CronFile(text).jobs()[1],
    "config": lambda text: ConfigFile(text).problems,
}


def repeated(start, unit, count, end=""):
    return start + "".join(unit.replace("@", str(n)) for n in range(count)) + end


def test_ten_thousand_jobs_and_tasks_work(workspace):
    workspace.set_jobs([{"id": f"j{n}", "schedule": "0 9 * * *", "command": "true"} for n in range(10_000)])
    workspace.write("tasks.md", repeated("", "### T@\n- due: 2090-01-01\n- command: echo @\n\n", 10_000))
    workspace.cli("task", "cancel", "t5000")
    assert len(workspace.json("task", "list")) == 9_999
    assert len(workspace.json("cron", "list")) == 10_000


def test_a_file_that_is_too_large_is_not_even_read(tmp_path):
    with open(path := tmp_path / "tasks.md", "wb") as file:
        file.truncate(editing.MAX_BYTES + 1)
    with pytest.raises(BrokenFile, match="larger than 8 MB"):
        editing.read(path, "tasks.md")


@pytest.mark.parametrize(
    ("kind", "shape", "cause"),
    [
        ("tasks", ("", "- [ ] a\n", 50_001), "more than 50,000 entries"),
        ("tasks", ("", "\n", 500_001), "more than 500,000 lines"),
        ("tasks", ("", "- > ", 5000, "a"), "nested more than 20"),
        ("heartbeat", ("", "- name: a\n  prompt: b\n", 1001), "more than 1,000 checks"),
        ("heartbeat", ("---\na: ", "[", 100_000, "\n---\n"), "nested more than 20"),
        ("heartbeat", ("---\na: &a [x]\nb: [", "*a,", 9, "]\n---\n"), "aliases"),
        ("cron", ("[", "{},", 50_001, "{}]"), "more than 50,000 jobs"),
        ("cron", ("", "[", 100_000), "nested too deeply"),
        ("config", ("a", ".a", 100_000, " = 1"), "nested too deeply"),
        ("config", ("a = ", "[", 100_000), "nested too deeply"),
        ("config", ("", "[agents.a@]\n", 201), "more than 200 agents"),
        ("config", ("", "#\n", 500_001), "longer than 1,000,000"),
    ],
)
def test_what_lies_past_a_limit_is_refused(kind, shape, cause):
    with pytest.raises(BrokenFile, match=cause):
        READ[kind](repeated(*shape))


def test_a_deeply_nested_value_breaks_only_its_job():
    entry = {"schedule": "1h", "command": "ls", "extra": json.loads("[" * 30 + "]" * 30)}
    [problem] = READ["cron"](json.dumps([entry]))
    assert "extra is nested more than 20" in problem.message


@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        ("tasks", ("### A\n- due: ", "(recurring ", 200_000, "x")),
        ("tasks", ("### A\n- due: ", ", ", 500_000, "x")),
        ("tasks", ("### A\n- due: 1\n", "- k: v\n", 50_000)),
        ("tasks", ("- [ ] a ", "📅 ", 50_000)),
        ("tasks", ("<!---->", "`", 1_000_000, "x")),
        ("heartbeat", ("## ", "1", 1_000_000, "x\n- a")),
        ("heartbeat", ("", "- watch: a@\n", 30_000)),
        ("cron", ("[{", '"x@":1,', 30_000, '"z":1,"z":1}]')),
        ("cron", ('[{"tags":"a', " ", 99_000, '#b"}]')),
    ],
)
def test_long_repetitions_give_one_report_at_most(kind, shape):
    """A reader that is quadratic in any of these would take many minutes."""
    problems = []
    with suppress(BrokenFile):
        problems = READ[kind](repeated(*shape))
    assert len(problems) <= 1
