"""What a scheduled run may do, through the command line and through the Python API."""

import json

import pytest

from runner.ops import Session, schedules
from runner.ops.jobs import NotFound
from runner.ops.limits import Refused
from tests.support.workspace import RUNNER


def inside_a_run(workspace, line, **fields):
    """What the shell line printed, with its exit status."""
    command = f"{{ {line.replace('runner', RUNNER)}; }} > said 2>&1; echo $? >> said"
    workspace.add_job("2020-01-01", id="parent", command=command, **fields)
    workspace.cli("tick")
    return workspace.read("../said")


@pytest.mark.parametrize(
    "line",
    [
        "runner cron add 1h Again",
        "runner cron add 'in 1h' --command 'echo hi'",
        "runner cron add 'in 1h' Look --probe 'echo hi'",
        "runner cron add 'in 1h' Look --permissions full",
        "runner cron remove parent",
        "runner cron update parent --schedule 1m",
        "runner cron run parent",
        "runner task add Later --due tomorrow --action Look",
        "runner task add Secret --deliver desktop --due 2020-01-01",
        "runner message send Hello --to desktop",
        "runner heartbeat pause",
        "runner uninstall",
    ],
)
def test_a_run_is_refused(workspace, line):
    assert inside_a_run(workspace, line).endswith("\n1\n")
    assert (workspace.jobs(), workspace.read("tasks.md"), workspace.texts()) == ([], "", [])


def test_a_run_may_message_its_targets_and_keep_to_dos(workspace):
    said = inside_a_run(
        workspace, "runner message send Hello && runner task add Call && runner task done call", silent=True
    )
    assert said.endswith("\n0\n")
    assert (workspace.texts(), workspace.read("tasks.md")) == (["Hello"], "- [x] Call\n")


def test_self_schedule_false_removes_follow_ups(workspace):
    workspace.configure("self_schedule = false")
    assert "self_schedule" in inside_a_run(workspace, "runner cron add 'in 1h' Look")


def test_an_agent_that_schedules_on_every_run_stops_at_five_follow_ups_with_one_notice(workspace):
    script = f'echo run >> log; for n in 1 2; do {RUNNER} cron add now "Again $n $$" >/dev/null; done'
    command = json.dumps(["sh", "-c", f"{script}; echo '[SILENT]'"])
    workspace.configure(tables=f'[agents.main]\nkind = "command"\npermissions = "edit"\ncommand = {command}')
    workspace.add_job("2020-01-01", prompt="Start", permissions="read")
    for _ in range(3):
        workspace.cli("tick")
    assert len(workspace.lines("log")) == 1 + 5
    assert [message.title for message in workspace.messages()] == ["A chain of follow-ups has ended"]
    definitions = [record["meta"]["definition"] for record in workspace.json("cron", "logs")]
    assert {definition["permissions"] for definition in definitions} == {"read"}


@pytest.fixture
def tool(workspace):
    workspace.agent()
    workspace.agent(name="strong", extra='permissions = "full"')
    workspace.agent(name="online", extra="web = true")
    (workspace.project.parent / "private").write_text("Outside the project.")
    (workspace.project / "link").symlink_to(workspace.project.parent)
    return Session(workspace.root, untrusted=True)


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": None, "command": "id"},
        {"If": "id"},
        {"probe": "id"},
        {"permissions": "edit"},
        {"agent": "strong"},
        {"agent": "online"},
        {"cwd": ".."},
        {"watch": ["~/.ssh/*"]},
        {"watch": ["**/../*"]},
        {"watch": ["l*/*"]},
        {"watch": ["http://127.0.0.1:9/"]},
        {"follow_up_of": "abc"},
    ],
)
def test_an_untrusted_caller_can_neither_add_nor_edit_its_way_to_more_reach(workspace, tool, fields):
    with pytest.raises(Refused):
        schedules.add(tool, {"schedule": "1h", "prompt": "Look"} | fields)
    schedules.add(tool, {"schedule": "1h", "prompt": "Look"})
    with pytest.raises(Refused):
        schedules.update(tool, "look", fields)
    assert workspace.jobs() == [{"id": "look", "schedule": "1h", "prompt": "Look"}]


def test_the_persons_own_strong_jobs_can_be_moved_but_not_rewritten(workspace, tool):
    workspace.add_job("1h", id="shell", command="./backup.sh", isolation="worktree")
    workspace.add_job("1h", id="mighty", prompt="Deploy", agent="strong")
    for name, change in (
        ("shell", {"cwd": "elsewhere"}),
        ("shell", {"isolation": None}),
        ("mighty", {"name": "Do this instead"}),
        ("mighty", {"prompt": "Other"}),
        ("mighty", {"note": "Also…"}),
    ):
        assert schedules.update(tool, name, {"schedule": "2h"}).job.schedule == "2h"
        with pytest.raises(Refused):
            schedules.update(tool, name, change)


def test_config_can_allow_more_over_mcp_but_never_shell_lines_in_a_chat(workspace, tool):
    workspace.configure(tables='[mcp]\nallow_shell = true\nmax_permissions = "full"')
    assert schedules.add(tool, {"schedule": "1h", "prompt": "Look", "agent": "strong", "if": "true"}).created
    with pytest.raises(Refused):
        schedules.add(tool.for_chat("local"), {"schedule": "1h", "command": "id"})


def test_a_secret_that_a_run_writes_down_stays_out_of_the_files(workspace, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "s3cr3t-value-987")
    assert inside_a_run(
        workspace, 'runner task add "Use $API_TOKEN" && runner cron add "in 2h" "Use $API_TOKEN"'
    ).endswith("0\n")
    workspace.add_job(
        "2020-01-01",
        id="literal",
        command="true s3cr3t-value-987",
        if_="printf '%185s%s' x $API_TOKEN | tr ' ' x >&2; exit 127",
    )
    workspace.cli("tick", status=1)
    kept = [
        workspace.read("tasks.md"),
        str(workspace.jobs()[0]),
        *workspace.texts(),
        *(path.read_text() for path in workspace.root.glob("runs/*/*")),
    ]
    assert "${API_TOKEN}" in kept[0] and not [text for text in kept if "s3cr3t" in text]


def test_an_empty_id_names_no_job(workspace, tool):
    workspace.add_job("1h", remind="Only one")
    with pytest.raises(NotFound):
        schedules.remove(tool, "")
