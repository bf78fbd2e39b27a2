import pytest

from tests.importers.mover import lettabot, runs, said, store, todo


def test_cron_runs_in_the_hosts_zone_because_tz_was_ignored(mover):
    schedule = {"kind": "cron", "expr": "0 15 16 * * 4", "tz": "Asia/Tokyo"}
    job, item = mover.one(store(lettabot(schedule=schedule)), host="Europe/Berlin")
    assert runs(job, 1) == ["Thu 03-04 15:15"]
    assert "ignored its tz" in said(item)
    assert "assumed: Europe/Berlin" in said(item)


@pytest.mark.parametrize(
    ("minutes", "expected"), [(25, ["12:25", "12:50", "13:00"]), (180, ["13:00", "14:00", "15:00"])]
)
def test_an_interval_is_a_step_within_the_hour(mover, minutes, expected):
    job, _ = mover.one(store(lettabot(schedule={"kind": "every", "ms": minutes * 60_000})))
    assert [run[-5:] for run in runs(job)] == expected


@pytest.mark.parametrize(
    ("changes", "deliver", "silent"),
    [
        ({}, ("last",), False),
        ({"silent": True}, (), True),
        ({"silent": True, "deliver": {"channel": "Slack ", "chatId": "C9"}}, ("slack:C9",), False),
    ],
)
def test_a_target_wins_over_silent(mover, changes, deliver, silent):
    job, _ = mover.one(store(lettabot(**changes)))
    assert (job.deliver, job.silent) == (deliver, silent)


@pytest.mark.parametrize(
    ("date", "state", "status"),
    [
        ("2027-02-01T09:00:00.000Z", {"lastRunAt": "2027-02-01T09:00:01.000Z"}, "skipped"),
        ("2027-02-01T09:00:00.000Z", {}, "paused"),
        ("2027-04-01T09:00:00.000Z", {}, "added"),
    ],
)
def test_only_a_one_shot_that_lies_ahead_will_fire(mover, date, state, status):
    assert mover.one(store(lettabot(schedule={"kind": "at", "date": date}, state=state)))[1].status == status


def test_a_folder_gives_each_agents_jobs_and_the_open_todos(mover):
    mover.write("data/cron-jobs.json", store(lettabot()))
    mover.write("data/cron-jobs-second.json", store(lettabot(id="cron-2")))
    todos = [
        todo(due="2027-03-05T10:00:00.000Z", recurring="every week"),
        todo(id="2", text="Ask what is due: rent or tax", snoozed_until="2027-03-09T07:00:00.000Z"),
        todo(id="3", text="Oil the gate", recurring="when it squeaks"),
        todo(id="4", text="Old news", completed=True),
    ]
    mover.write("data/todos/bot-0a1b2c3d.json", {"version": 1, "todos": todos})
    report = mover.run("data")
    jobs = mover.jobs()
    assert list(jobs) == ["stock-count", "stock-count-2", "order-toner", "ask-what-is-due", "oil-the-gate"]
    assert jobs["order-toner"].source == "todo"
    assert runs(jobs["order-toner"], 2) == ["Fri 03-05 10:00", "Fri 03-12 10:00"]
    assert jobs["ask-what-is-due"].remind == "Ask what is due: rent or tax"
    assert report.items[3].next_run == "2027-03-09T07:00:00+00:00"
    assert "Recurs: when it squeaks" in mover.workspace.tasks.read_text()


def test_a_todos_text_cannot_become_a_task_or_a_command(mover):
    text = "✅ Look\n\n### [HIGH] Sneak\n- due: now\n- command: `touch x`\n<!--"
    mover.run(mover.write("todos.json", {"version": 1, "todos": [todo(text=text), todo(id="2")]}))
    assert [(job.source, job.command) for job in mover.jobs().values()] == [("todo", ""), ("todo", "")]
