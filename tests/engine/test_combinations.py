"""Features that meet: `after` with gates, pairs with errors, cadences with triage and edits."""

import shutil

import pytest

from runner.core.errors import RunnerError
from runner.ops import heartbeat, running, schedules, tasks
from tests.support.scripted_agent import verdicts

NINE = "2027-03-01 09:00"
PAIRED = "### Report\n- cronJobId: cron-1\n- command: `echo task >> log`\n"


def test_a_one_shot_waits_for_its_upstream_however_long(workspace):
    workspace.add_job("0 10 * * *", id="build", command="true")
    workspace.write("tasks.md", f"### Ship\n- due: {NINE}\n- after: build\n- command: `echo ran >> log`\n")
    workspace.tick_through("2027-03-01 08:00", "2027-03-02 11:00", 60)
    assert workspace.lines("log") == ["ran"]


def test_a_task_that_only_follows_is_asked_again_and_then_done(workspace):
    workspace.add_job(NINE, id="up", command="true")
    workspace.write("tasks.md", "### Down\n- after: up\n- if: `test -e go`\n- command: `echo ran >> log`\n")
    workspace.tick(NINE)
    workspace.write("../go", "")
    workspace.tick("2027-03-01 09:30")
    assert workspace.lines("log") == ["ran"] and "status: done" in workspace.read("tasks.md")


def test_an_upstream_that_is_always_due_starves_no_follower(workspace):
    def slowly(_):
        workspace.now += 150
        return "[SILENT]"

    workspace.agent(slowly)
    workspace.set_jobs(
        [
            {"id": "up", "schedule": "* * * * *", "prompt": "Work"},
            {"after": ["up"], "command": "echo ran >> log"},
        ]
    )
    workspace.tick(NINE)
    workspace.tick(workspace.now + 60)
    assert workspace.lines("log") == ["ran"]


def test_a_follower_can_be_changed_after_its_upstream_has_left_and_run_only_by_force(workspace):
    workspace.set_jobs(
        [
            {"id": "up", "schedule": NINE, "command": "true"},
            {"id": "down", "after": ["up"], "command": "echo ran >> log"},
        ]
    )
    workspace.tick(NINE)
    schedules.pause(workspace.session, "down")
    with pytest.raises(RunnerError, match="waits for a new success of up"):
        running.run(workspace.session, "down")
    running.run(workspace.session, "down", force=True)
    assert workspace.lines("log") == ["ran", "ran"]


def test_after_cannot_name_a_to_do(workspace):
    workspace.write("tasks.md", f"- [ ] Approve due: {NINE}\n")
    workspace.set_jobs([{"after": ["approve"], "command": "echo ran >> log"}])
    workspace.tick(NINE)
    assert workspace.lines("log") == [] and "is a to-do for you" in workspace.texts()[0]


@pytest.mark.parametrize(
    ("name", "damage"),
    [("tasks.md", "- timeout: 5mn\n"), ("tasks.md", "<<<<<<< a\n>>>>>>> b\n"), ("cron.json", ",")],
)
def test_a_pair_fires_once_though_one_half_is_broken_at_its_slot(workspace, name, damage):
    workspace.add_job("0 9 * * *", id="cron-1", command="echo cron >> log")
    workspace.write("tasks.md", PAIRED)
    workspace.tick("2027-03-01 08:00")
    good = workspace.read(name)
    workspace.write(name, good + damage)
    workspace.tick_through("2027-03-01 08:50", NINE, 10)
    workspace.write(name, good)
    workspace.tick("2027-03-01 09:10")
    assert workspace.lines("log") == ["task"]


def test_a_pair_has_the_cron_jobs_limits_and_can_be_followed_by_either_id(workspace):
    workspace.set_jobs(
        [
            {"id": "cron-1", "schedule": "0 9 * * *", "command": "true", "max_runs": 1},
            {"after": ["cron-1"], "command": "echo next >> log"},
        ]
    )
    workspace.write("tasks.md", PAIRED)
    workspace.tick_through("2027-03-01 08:00", "2027-03-03 09:00", 60)
    assert workspace.lines("log") == ["task", "next"]


def test_triage_never_brings_a_parsed_cadence_forward(workspace):
    agent = workspace.agent()
    workspace.triage(verdicts(weekly_monday_9am={"wake": True, "next": "in 24h"}))
    workspace.write("HEARTBEAT.md", "## Weekly (Monday 9am)\n- Review the week\n")
    workspace.tick_through("2027-03-01 08:00", "2027-03-14 23:00", 60)
    assert len(agent.prompts) == 2


def test_a_daily_check_comes_up_at_the_clock_time_in_its_words(workspace):
    agent = workspace.agent()
    workspace.triage(lambda prompt: verdicts(daily={"wake": "09:45 (UTC)" in prompt, "next": "09:45"}))
    workspace.write("HEARTBEAT.md", "## Daily\n- Remind me of standup at 9:45\n")
    workspace.tick_through("2027-03-01 08:00", "2027-03-03 23:00", 15)
    assert ["09:45 (UTC)" in prompt for prompt in agent.prompts] == [True] * 3


def test_mending_a_typo_or_pausing_does_not_repeat_a_daily_check(workspace):
    agent = workspace.agent()
    workspace.write("HEARTBEAT.md", "- Once per day: send teh digest\n")
    workspace.tick(NINE)
    workspace.write("HEARTBEAT.md", "- Once per day: send the digest\n")
    workspace.tick("2027-03-01 10:00")
    for hour, paused in ((11, True), (12, False)):
        heartbeat.set_paused(workspace.session, paused)
        workspace.tick(f"2027-03-01 {hour}:00")
    workspace.tick("2027-03-02 08:30")
    assert len(agent.prompts) == 1
    workspace.tick("2027-03-02 09:00")
    assert len(agent.prompts) == 2


def test_a_manual_beat_passes_over_held_checks_also_while_the_heartbeat_is_paused(workspace):
    held = "".join(
        f"- remind: No {n}\n  - {field}\n"
        for n, field in enumerate(("paused: true", "expires: 2020-01-01", "snoozed_until: 2999-01-01"))
    )
    workspace.write("HEARTBEAT.md", f"---\npaused: true\n---\n- remind: Yes\n{held}")
    running.beat(workspace.at(NINE).session)
    assert workspace.texts() == ["Yes"]


@pytest.mark.parametrize(("catch_up", "sent"), [("once", ["Standup (due Mon 1 Mar 09:45)"]), ("skip", [])])
def test_a_missed_clock_time_in_a_check_says_so_or_is_skipped(workspace, catch_up, sent):
    workspace.write("HEARTBEAT.md", f"- remind: Standup\n  - every: day at 9:45\n  - catch_up: {catch_up}\n")
    workspace.tick(NINE)
    workspace.tick("2027-03-02 03:00")
    assert workspace.texts() == sent


def test_lost_state_restarts_no_finished_job_and_no_weekly_check(workspace):
    agent = workspace.agent("[DONE] Passed.")
    workspace.add_job("0 * * * *", id="once", command="echo ran >> log", max_runs=1, silent=True)
    workspace.add_job("0 * * * *", id="until", prompt="Watch", until_done=True)
    workspace.write("HEARTBEAT.md", "## Weekly\n- Review\n")
    workspace.tick_through("2027-03-01 08:30", NINE, 30)
    shutil.rmtree(workspace.root / "state")
    workspace.tick_through("2027-03-01 09:30", "2027-03-01 12:00", 30)
    assert (workspace.lines("log"), len(agent.prompts)) == (["ran"], 2)


def test_a_doubtful_condition_costs_a_recurring_command_one_call_a_slot(workspace):
    workspace.agent()
    cheap = workspace.triage("Perhaps.")
    workspace.add_job("0 9 * * MON", command="echo ran >> log", condition="Only if safe")
    workspace.tick_through("2027-03-01 08:00", "2027-03-03 09:00", 60)
    assert (len(cheap.prompts), workspace.lines("log")) == (1, [])


def test_triage_taking_the_budgets_last_call_is_said(workspace):
    agent = workspace.agent()
    workspace.triage(verdicts(mail=True))
    workspace.configure(tables="[budget]\nagent_runs_per_day = 1")
    workspace.write("HEARTBEAT.md", "- Mail\n")
    workspace.tick(NINE)
    assert (agent.prompts, [message.title for message in workspace.messages()]) == (
        [],
        ["The budget is spent"],
    )


def test_work_that_expires_while_it_waits_is_not_given_up_on_silently(workspace):
    workspace.agent((75, "Busy"))
    workspace.add_job(NINE, id="brief", prompt="Brief me.", expires="2027-03-01 09:15")
    workspace.tick_through(NINE, "2027-03-01 10:00")
    assert [message.title for message in workspace.messages()] == ["brief did not run"]


def test_the_last_failed_retry_is_reported(workspace):
    workspace.add_job("0 9 * * *", command="false", retries=2)
    workspace.tick_through("2027-03-01 08:59", "2027-03-01 09:30")
    first, last = workspace.texts()
    assert "tried again" in first and "No retry is left" in last


def test_a_recurring_to_do_snoozed_after_its_reminder_comes_back_and_keeps_its_dates(workspace):
    workspace.write("tasks.md", "- [ ] Pay rent due: 2027-03-01 🔁 every month\n")
    workspace.tick(NINE)
    tasks.snooze(workspace.session, "pay", "2h")
    for when in ("03-01 10:00", "03-01 11:00", "03-01 12:00", "04-01 09:00", "04-01 12:00"):
        workspace.tick(f"2027-{when}")
    assert [f"{message.created % 86400 / 3600:g}" for message in workspace.messages()] == ["9", "11", "9"]
