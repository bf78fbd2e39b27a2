"""Whatever a reply or a typed value holds, it reads back as the same text and creates nothing."""

from datetime import UTC
from tempfile import TemporaryDirectory

import frontmatter
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from runner.core.message import one_line, printable
from runner.core.state import Record
from runner.files import records, task_edits
from runner.files.tasks_file import TaskFile
from runner.system.workspace import Workspace
from tests.support.workspace import Project

PIECES = [
    *("\n", "\n", "\n\n", "\r", " ", "  ", "\t", "\xa0", "\u2028", "\x85", "word", "é", "\\", "_", "*", "**"),
    *(
        "### [HIGH] New",
        "## Done",
        "#",
        "- ",
        "- [ ] ",
        "[x]",
        "[LOW]",
        "~~",
        "✅",
        "1. ",
        "> ",
        "---",
        "===",
    ),
    *("due: 2020-01-01", "due 2020-01-01", "@due(", "command: rm x", "status: done", "deliver:", "[id:: x]"),
    *("📅 2020-01-01", "🔁 every day", "⏫", " ^a1", "(", ",", "-", ":", "|", '"', "`", "```", "~~~", "%%"),
    *("<!--", "-->", "\x1b[31m", "\x1b]0;title\x07", "\x9b", "\u202e", "<<<<<<< a\n", "\n>>>>>>> b"),
    *("## Output\n\n```text\n", "- 2020-01-01 00:00 ok `x`"),
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(one_line)
NEXT = "\n### Next\n- due: 2030-01-01\n"


def first_of_two(block):
    file = TaskFile(block + NEXT, "tasks.md", UTC)
    assert not file.problems and not any(task.closed for task in file.tasks)
    assert [task.title for task in file.tasks[1:]] == ["Next"]
    assert printable(block) == block
    return file.tasks[0].job


@seed(1)
@settings(max_examples=600, deadline=None, database=None)
@given(TEXTS, TEXTS, st.sampled_from(["action", "command"]))
def test_a_rendered_task_reads_back_equal(title, text, key):
    job = first_of_two(task_edits.render_task(title, {key: text, "condition": text}))
    clean = printable(text).strip()
    assert (job.name, job.prompt or job.command, job.condition) == (one_line(title, 500), clean, clean)
    assert (job.action == "command", job.due, job.priority, job.extra) == (
        key == "command",
        "",
        "NORMAL",
        None,
    )


@seed(2)
@settings(max_examples=600, deadline=None, database=None)
@given(TEXTS, st.sampled_from(["", "2030-02-02 10:00"]))
def test_a_rendered_to_do_reads_back_equal(title, due):
    job = first_of_two(task_edits.render_todo(title, {"due": due}))
    assert (job.name, job.due) == (one_line(title, 500), due)
    assert (job.schedule, job.deliver, job.priority, job.named) == ("", (), "NORMAL", False)


@seed(3)
@settings(max_examples=150, deadline=None, database=None)
@given(TEXTS, TEXTS)
def test_a_record_reads_back_equal_and_its_frontmatter_is_yaml(name, text):
    meta, sections = {"name": name, "word": "yes"}, {"Prompt": name, "Output": text}
    with TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        records.write(workspace, [Record("a/1.md", meta, sections)], keep=1)
        saved = (workspace.runs / "a/1.md").read_bytes().decode()
        record = records.read(workspace, "a/1.md")
    assert record.meta == meta == frontmatter.loads(saved).metadata
    assert record.sections == {"Prompt": printable(name), "Output": printable(text)}
    assert printable(saved) == saved


@seed(4)
@settings(max_examples=40, deadline=None, database=None)
@given(TEXTS)
def test_a_runs_output_creates_nothing_in_tasks_or_the_journal(output):
    with TemporaryDirectory() as folder:
        project = Project(folder)
        project.write("../reply", output.encode())
        project.write("tasks.md", f"### Say\n- due: 2027-01-01\n- command: cat reply\n{NEXT}")
        project.tick("2027-01-01 09:00")
        saved, journal = project.read("tasks.md"), project.read("journal.md")
        events = project.journal()
    file = TaskFile(saved, "tasks.md", UTC)
    assert [(task.title, task.closed) for task in file.tasks] == [("Say", "done"), ("Next", "")]
    assert not file.problems and printable(saved + journal) == saved + journal
    assert list(file.tasks[0].fields) == ["due", "command", "id", "status", "completed", "outcome"]
    assert [(job, text) for _, job, text in events] == [("say", one_line(output))]
    assert journal.count("\n") == 3
