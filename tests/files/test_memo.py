"""A large file is read through its memo, and must mean just what it means without one."""

import json
import random
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from runner.core.errors import BrokenFile
from runner.core.job import Job
from runner.files import cron_file, tasks_file
from runner.files.cron_file import CronFile
from runner.files.memo import Memo
from runner.files.tasks_file import Part, TaskFile
from runner.ops import jobs

MARKDOWN = [
    "### Report {n}\n- due: 2027-03-01\n- action: Write it.\n",
    "### [HIGH] Backup\n- recurring: 0 {n} * * *\n- command: `true`\n- tags: a, b\n",
    "### Call\n- due: 2027-03-01 09:00\n- snoozed_until: 2027-03-01T08:30Z\n",
    "### Old {n}\n- due: 2020-01-01\n- action: Done already.\n- status: done\n",
    "### Script\n- due: 2027-03-01\n- command:\n```sh\n# not a heading\necho {n}\n```\n",
    "### Broken\n- due: someday\n- action: Never.\n",
    "## Same level\n- due: 2027-03-01\n- action: Perhaps done.\n",
    "- [ ] Milk {n} 📅 2027-03-01\n",
    "  - [ ] Nested\n",
    "- due: 2027-03-01\n",
    "## Done\n",
    "## Open\n",
    "# Title\n",
    "Underlined\n---\n",
    "###\n",
    "```\n",
    "<!--\n",
    "-->\n",
    "-->### After a comment\n",
    "\n",
]
ENTRIES = [
    '{{"id": "a{n}", "schedule": "0 {n} * * *", "command": "true"}}',
    '{{"schedule": "every day at 3", "remind": "Twin"}}',
    '{{\n  "schedule": "every 2h",\n  "prompt": "Look {n}",\n  "owner": "ops"\n}}',
    '{{"schedule": "every 2h", "command": "echo ${{HOME}} {n}"}}',
    '{{"schedule": "every 2h", "remind": "Nested", "more": {{"x": {n}}}}}',
    '{{"id": "bad",\n "schedule": "sometimes", "command": "true"}}',
    '{{"schedule": "every 2h", "remind": "a", "remind": "b"}}',
    "{n}",
]


def edits(pieces, seed):
    """Versions of a file, each a piece more, less or other than the one before."""
    chance = random.Random(seed)

    def piece():
        return chance.choice(pieces).format(n=chance.randrange(3))

    chosen = [piece() for _ in range(10)]
    for _ in range(12):
        at = chance.randrange(len(chosen) + 1)
        chosen[at : at + chance.randrange(2)] = [piece() for _ in range(chance.randrange(2))]
        yield chosen, chance


def tasks_in(text, memo=None):
    try:
        file = TaskFile(text, "tasks.md", UTC, memo=memo)
    except BrokenFile as error:
        return error.problem
    tasks = [repr(task) for task in file.tasks]
    assert [
        node for part in file.document.parts() for node in file.document.nodes_of(part)
    ] == file.document.nodes
    return tasks, file.problems, file.first_closed


@pytest.mark.parametrize("seed", range(40))
def test_tasks_read_alike_through_any_edits(seed, tmp_path):
    for pieces, chance in edits(MARKDOWN, seed):
        top = chance.choice(["", "", "", "---\ntimezone: Asia/Tokyo\n---\n"])
        memo = Memo(tmp_path / "memo", Part)
        assert tasks_in(top + "".join(pieces), memo) == tasks_in(top + "".join(pieces))
        memo.save()


@pytest.mark.parametrize("seed", range(20))
def test_cron_entries_read_alike_through_any_edits(seed, tmp_path):
    for pieces, chance in edits(ENTRIES, seed):
        text = '{"jobs": [' + chance.choice([",", ",\n", ",\r\n\r\n"]).join(pieces) + "]}"
        memo = Memo(tmp_path / "memo", Job)
        assert CronFile(text, memo).jobs() == CronFile(text).jobs()
        memo.save()


@pytest.fixture
def large(workspace):
    workspace.set_jobs(
        [{"id": f"job-{n}", "schedule": "0 9 * * *", "remind": f"Old {n}"} for n in range(100)]
    )
    workspace.write(
        "tasks.md", "".join(f"### Task {n}\n- due: 2027-02-01\n- remind: Task {n}\n\n" for n in range(100))
    )
    workspace.tick("2027-01-04 08:00")
    return workspace


def test_after_an_edit_only_that_entry_is_read(large, monkeypatch):
    large.write("cron.json", large.read("cron.json").replace('Old 7"', 'New 7"'))
    large.write(
        "tasks.md", "# Mine\n\n" + large.read("tasks.md").replace("remind: Task 7\n", "remind: New\n")
    )
    read, to_job, read_job = [], cron_file.to_job, tasks_file.task_job.read_job
    monkeypatch.setattr(
        cron_file, "to_job", lambda entry, line: read.append(entry["id"]) or to_job(entry, line)
    )
    monkeypatch.setattr(
        tasks_file.task_job, "read_job", lambda task, *rest: read.append(task.title) or read_job(task, *rest)
    )
    listed = {job.id: (job.text, job.line) for job in jobs.listing(large.session).jobs}
    assert read == ["job-7", "Task 7"]
    assert (listed["job-7"][0], listed["task-7"], listed["task-8"]) == ("New 7", ("New", 31), ("Task 8", 35))


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:200] + b"\xc1" * 50, lambda _: b""]
)
def test_a_damaged_memo_changes_nothing_and_is_written_anew(large, damage):
    whole = {path: path.read_bytes() for path in (large.state / "memos").iterdir()}
    assert len(whole) == 2
    for path, data in whole.items():
        path.write_bytes(damage(data))
    large.tick("2027-01-04 09:00")
    assert large.texts() == ["\n".join(f"• Old {n}" for n in range(100))]
    assert {path: path.read_bytes() for path in whole} == whole


def test_a_memo_is_not_used_in_another_zone_or_by_another_install(large, monkeypatch):
    place, text = large.session.workspace, large.read("tasks.md")
    entry = json.dumps(large.jobs()[0], indent=1).replace("\n", "\n  ")
    part = " 0 {}\n### Task 0\n- due: 2027-02-01\n- remind: Task 0\n\n"
    assert tasks_file.memo_for(place, text, ZoneInfo("UTC")).take(part)
    assert not tasks_file.memo_for(place, text, ZoneInfo("Asia/Tokyo")).take(part)
    assert cron_file.memo_for(place, text).take(entry)
    monkeypatch.setattr("runner.__file__", __file__)
    assert not cron_file.memo_for(place, text).take(entry)


def test_a_warning_about_an_entry_lasts_while_the_entry_comes_from_the_memo(large):
    large.add_job("every friday at 5", id="early", remind="Early")
    (large.state / "memos/cron").unlink()
    large.tick("2027-01-04 08:01")
    assert '"every friday at 5" runs' in large.cli("lint", status=None).stdout
