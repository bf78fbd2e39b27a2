import pytest

from runner.core.errors import RunnerError
from tests.importers.mover import runs, said

TASKS = """\
---
type: task-list
updated: 2027-03-01T08:00:00Z
---

## Pending

### [HIGH] Rotate the logs
- due: 2027-03-05 17:00 (recurring: 0 17 * * FRI)
- assigned: heartbeat
- cronJobId: cron-77
- created: 2027-02-01
- tags: ops, weekly
- condition: Not during a freeze
- action: Run `logrotate -f app.conf`: all of it
- ticket: OPS-4

### [LOW] Sign the lease
- due: 2027-03-10
- assigned: user

### [NORMAL] Review the schema
- due: 2027-03-02 10:00
- assigned: reviewer
- action: Review it

### [NORMAL] Vague date
- due: 03/04/2027
- action: Guess

## In Progress

### [NORMAL] Port the parser
- due: 2027-02-27 09:00
- started: 2027-02-27 09:01
- progress: 40%
- lastUpdate: the lexer is done
- orchestrationId: plan-1
- action: Port it

## Completed (last 7 days)

### [HIGH] Renew the certificate
- completed: 2027-02-26 11:20
- outcome: Done
"""


@pytest.fixture
def items(mover):
    mover.write("old/.aiter/memory/tasks.md", TASKS)
    return {item.name: item for item in mover.run("old", host="Europe/Berlin").items}


def test_a_recurring_task_keeps_its_fields_and_its_instants(mover, items):
    job = mover.jobs()["rotate-the-logs"]
    assert runs(job, 2) == ["Fri 03-05 16:00", "Fri 03-12 16:00"]
    assert (job.priority, job.tags, job.condition) == ("HIGH", ("ops", "weekly"), "Not during a freeze")
    assert (job.prompt, job.command, job.pair) == ("Run `logrotate -f app.conf`: all of it", "", "")
    assert job.extra["ticket"] == "OPS-4"
    assert "assumed: Europe/Berlin" in said(items["Rotate the logs"])


def test_each_task_arrives_in_the_state_that_fits_it(mover, items):
    assert [item.status for item in items.values()] == [
        "added",
        "added",
        "paused",
        "failed",
        "paused",
        "skipped",
    ]
    assert mover.jobs()["sign-the-lease"].source == "todo"
    assert "[agents.reviewer]" in said(items["Review the schema"])
    assert 'tasks.md:28: due "03/04/2027" could be' in said(items["Vague date"])
    assert "already started" in said(items["Port the parser"])


def test_a_due_date_that_moved_on_does_not_make_a_new_task(mover, items):
    before = mover.workspace.tasks.read_text()
    mover.run(mover.write("old/.aiter/memory/tasks.md", TASKS.replace("03-05 17:00", "03-12 17:00")))
    assert mover.workspace.tasks.read_text() == before


def test_a_task_goes_to_the_agent_of_its_name(mover):
    mover.config += '[agents.reviewer]\nkind = "codex"\n'
    mover.run(mover.write("tasks.md", TASKS))
    assert (mover.jobs()["review-the-schema"].agent, mover.jobs()["review-the-schema"].paused) == (
        "reviewer",
        False,
    )


def test_keys_that_mean_more_here_do_not_arrive_as_errors(mover):
    text = "### [LOW] Announce\n- due: 2027-03-09\n- after: the release\n- skills: tact\n- action: Post it\n"
    (item,) = mover.run(mover.write("tasks.md", text)).items
    job = mover.jobs()["announce"]
    assert (job.paused, job.after, job.skills) == (True, (), ())
    assert "after: the release" in said(item)


def test_the_workspaces_own_tasks_are_not_doubled(mover):
    with pytest.raises(RunnerError, match="workspace's own"):
        mover.run(mover.write("project/.octo/tasks.md", TASKS))


def test_an_action_of_several_lines_stays_text(mover):
    action = "Follow this:\n### Steps\n- if: it rains, wait"
    fenced = "".join(f"  {line}\n" for line in ("```", *action.split("\n"), "```"))
    mover.run(mover.write("tasks.md", f"### [LOW] Mow\n- due: 2027-03-09\n- action:\n{fenced}"))
    assert (mover.jobs()["mow"].prompt, mover.jobs()["mow"].if_) == (action, "")
