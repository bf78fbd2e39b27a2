"""tasks.md as people write it."""

import re
from datetime import UTC

import pytest

from runner.files.tasks_file import TaskFile

CLEAN = """\
# Plans

### [HIGH] Prune the images
- due: 2027-02-01 14:00 (recurring: 0 14 * * MON)
- assigned: heartbeat
- tags: ops, disk
- action: Remove what is older than a month.

### Rotate the logs
- due: 2027-02-02
- command: `logrotate -f x.conf`

- [ ] Water the plants due: 2027-02-03
"""
KEY = r"(?m)^- (\w+): "
SAVED = {
    "star bullets": lambda text: text.replace("\n- ", "\n* "),
    "plus bullets": lambda text: text.replace("\n- ", "\n+ "),
    "pasted bullets": lambda text: text.replace("\n- ", "\n•\t"),
    "no space after bullets": lambda text: text.replace("\n- ", "\n-"),
    "no bullets": lambda text: re.sub(KEY, r"\1: ", text),
    "numbered": lambda text: text.replace("\n- ", "\n1. "),
    "numbered with brackets": lambda text: text.replace("\n- ", "\n12) "),
    "bold keys": lambda text: re.sub(KEY, r"- **\1**: ", text),
    "bold keys and colons": lambda text: re.sub(KEY, r"- **\1:** ", text),
    "italic keys": lambda text: re.sub(KEY, r"- _\1_: ", text),
    "capital keys": lambda text: re.sub(KEY, lambda key: key[0].upper(), text),
    "dataview keys": lambda text: re.sub(KEY, r"- \1:: ", text),
    "full-width colons": lambda text: text.replace(": ", "："),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "tabs": lambda text: text.replace("\n- ", "\n\t-\t"),
    "indented": lambda text: text.replace("\n- ", "\n  - "),
    "level 2": lambda text: text.replace("###", "##"),
    "level 6": lambda text: text.replace("###", "######"),
    "closed headings": lambda text: re.sub(r"(###.*)", r"\1 ###", text),
    "underlined headings": lambda text: re.sub(r"### (.*)", r"\1\n-----", text),
    "rules": lambda text: re.sub(KEY, r"\1: ", text).replace("\n\n### R", "\n---\n### R"),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "comments": lambda text: text.replace("\n", " <!-- sure? -->\n"),
    "frontmatter": lambda text: f"---\ntags: [plans]\n---\n{text}",
    "escaped stars": lambda text: text.replace("* *", "\\* \\*"),
    "dressed values": lambda text: text.replace("2027-02-02", "**2027-02-02**").replace(
        "heartbeat", "`heartbeat`"
    ),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
}


def read(text):
    return TaskFile(text, "tasks.md", UTC)


def jobs(text):
    file = read(text)
    assert not file.problems
    return [task.job for task in file.tasks if not task.closed]


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_reads_the_same_however_it_is_saved(saved):
    found = jobs(SAVED[saved](CLEAN))
    assert [(j.name, j.due, j.priority, j.tags, j.prompt or j.command or j.remind) for j in found] == [
        (
            "Prune the images",
            "2027-02-01 14:00",
            "HIGH",
            ("ops", "disk"),
            "Remove what is older than a month.",
        ),
        ("Rotate the logs", "2027-02-02", "NORMAL", (), "logrotate -f x.conf"),
        ("Water the plants", "2027-02-03", "NORMAL", (), "Water the plants"),
    ]
    assert found[0].timing.expression == "0 14 * * mon"


@pytest.mark.parametrize("title", ["Überweisung prüfen", "週報を書く", "Отчёт", "تقرير", "🚀 Launch", "C#"])
def test_a_title_may_be_in_any_script(title):
    assert [job.name for job in jobs(f"### {title}\n- due: 2027-02-01\n- [ ] {title}\n")] == [title] * 2


@pytest.mark.parametrize(
    ("written", "action"),
    [
        ("First\n  then", "First\nthen"),
        ("Steps:\n  1. a\n  2. b\n\n  Last: c", "Steps:\n1. a\n2. b\n\nLast: c"),
        ("First\n\n  then", "First\n\nthen"),
        ("|\n  a\n  b", "a\nb"),
        ("\n  - [ ] a\n  - command: b", "- [ ] a\n- command: b"),
        ("\n1. a\n2. Then: b", "1. a\n2. Then: b"),
        ("\n```\n### a\n- if: b\n```", "### a\n- if: b"),
        ("\n  ```\n  ---\n  <!-- a\n  ```", "---\n<!-- a"),
    ],
)
def test_an_action_may_have_several_lines(written, action):
    [job] = jobs(f"### Task\n- action: {written}\n- due: 2027-02-01\n")
    assert (job.prompt, job.due, job.if_, job.command) == (action, "2027-02-01", "", "")


@pytest.mark.parametrize(
    "item",
    [
        "Pay rent due: 2027-02-01",
        "Pay rent - due：2027-02-01",
        "Pay rent (due: 1 Feb 2027)",
        "Pay rent due 2027-02-01",
        "Pay rent @due(2027-02-01)",
        "Pay rent 📅 2027-02-01 ^a1b2",
        "Pay rent ➕ 2027-01-01 🛫 2027-01-20 ⏳ 2027-01-25 📅 2027-02-01",
        "Pay rent ⏳ 2027-02-01",
        "Pay rent 🔁 every month when done 📅 2027-02-01",
        "Pay rent 📅 [[2027-02-01]]",
        "Pay [due:: 2027-02-01] rent",
        "Pay rent [created:: 2027-01-01] [due:: [[2027-02-01]]]",
        "Pay rent\n  📅 2027-02-01",
        "Pay rent\n\t- Due: 2027-02-01",
    ],
)
def test_a_to_do_finds_its_date(item):
    [job] = jobs(f"- [ ] {item}\n")
    assert (job.name, job.timing.next_after(0, UTC, 0)) == ("Pay rent", 1801472400)


@pytest.mark.parametrize(
    "text",
    [
        "## Done\n{task}",
        "## ✅ Completed (3)\n{task}",
        "## Done this week\n{task}",
        "## Completed / Cancelled\n{task}",
        "# Archive 2026\n## March\n{task}",
        "{task}- status: Done",
        "{task}- status: ✅",
        "{task}- done: true",
        "### [LOW] [x] A\n- due: 2027-02-01",
        "### ~~A~~\n- due: 2027-02-01",
        "- [x] A\n- [ X ] B\n- [-] C\n- [ ] ~~D due: 2027-02-01~~",
        "```\n{task}```",
        "- Example:\n  ~~~~md\n  ### A\n  - due: 2027-02-01\n  ~~~\n  - [ ] B\n  ~~~~",
        "<!--\n{task}-->",
        "%%\n{task}%%",
        "- [a](https://example.org) is a link\n- [1] is a footnote",
    ],
)
def test_what_is_finished_or_only_shown_never_runs(text):
    task = "### A\n- due: 2027-02-01\n- action: Go.\n"
    assert [job.name for job in jobs(text.format(task=task) + "\n\n# Open\n- [ ] Real\n")] == ["Real"]


def test_to_dos_stay_open_under_a_finished_task_and_a_heading_that_only_starts_like_done():
    text = "### A\n- status: done\n\n- [ ] One\n\n## Archive old mail\n- [ ] Two\n"
    assert [job.name for job in jobs(text)] == ["One", "Two"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("### A\n- due: 03/04/2027", ":2: due .* could be 3 April"),
        ("### A\n- action: Go.\n- due: 2027-02-01 (recurring: often)", ":3: recurring"),
        ("### A\n- deu: 2027-02-01", ':2: .*Did you mean "due"'),
        ("### A\n- due: 2027-02-01\n- status: meh", ":3: status"),
        ("### A\n- due: 2027-02-01\n- due: 2027-02-02", ":3: due is given twice"),
        ("### A\n- due: 2027-02-01\n- command: make\nThen rm the rest", ":3: command runs over several"),
        ("### A\n- due: 2027-02-01\n- command: run `make`", ":3: command mixes backticks"),
        ("### A\n- action: Go.\n  due: 2027-02-01", ":2: due is indented into the action"),
        ("**A**\n- due: 2027-02-01\n- action: Go.", ":2: due belongs to no task"),
        ("### Done\n### A\n- due: 2027-02-01", ":2: .*same heading level"),
        ("```\n### A\n- due: 2027-02-01", ":1: a code fence is not closed"),
        ("<!--\n### A\n- due: 2027-02-01", ":1: a comment is not closed"),
    ],
)
def test_a_doubtful_entry_is_reported_with_its_line_and_does_not_run(text, problem):
    file = read(text)
    assert len(file.problems) == 1 and re.match(f"tasks.md{problem}", str(file.problems[0]))
    assert not any(task.job for task in file.tasks)


def test_an_open_fence_in_one_task_does_not_hide_the_next():
    file = read("### A\n- action:\n  ```\n  Go.\n\n### B\n- due: 2027-02-01\n")
    assert [problem.line for problem in file.problems] == [3]
    assert file.tasks[-1].job.name == "B"


def test_a_file_saved_on_windows_runs_through_the_command(workspace):
    text = (
        "### [NORMAL] Stamp the ledger\n- due: 2024-03-04 10:00\n- assigned: heartbeat\n"
        "- created: 2024-03-01\n- tags: books\n- action: Run `make stamp` in the ledger project\n\n"
        "### [NORMAL] Count the stock\n- due: 2024-03-04 09:00 (recurring: 0 9 * * MON)\n"
        "- cronJobId: cron-0f3a\n- action: Count what is left.\n\n- [ ] Buy ink 📅 2024-03-05\n"
    )
    agent = workspace.agent("All counted.")
    workspace.write("tasks.md", text.replace("\n", "\r\n").encode("utf-8-sig"))
    workspace.cli("lint")
    workspace.cli("tick")
    assert len(agent.prompts) == 2
    assert any("Buy ink" in text for text in workspace.texts())
    assert [task["name"] for task in workspace.json("task", "list")] == ["Count the stock", "Buy ink"]
    saved = workspace.read("tasks.md")
    assert saved.startswith("\ufeff") and "\n" not in saved.replace("\r\n", "")
    assert saved.count("- outcome: All counted.") == 2 and saved.count("- status: done") == 1
