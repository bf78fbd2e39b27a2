import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from runner.core.errors import RunnerError
from tests.importers.mover import ms, openclaw, runs, said, snapshot, store

BEAT = openclaw(id="beat", payload={"kind": "heartbeat"}, schedule={"kind": "every", "everyMs": 3_600_000})


def database(mover, *rows):
    """An open connection, as a running gateway holds it. Each row is a job, its state and its scratch."""
    connection = sqlite3.connect(mover.write("claw #1/state/openclaw.sqlite", ""), isolation_level=None)
    connection.executescript(
        "PRAGMA journal_mode = WAL;"
        "CREATE TABLE cron_jobs (store_key, job_id, job_json, state_json, enabled, payload_kind, sort_order);"
        "CREATE TABLE cron_job_scratch (store_key, job_id, content);"
    )
    for order, (job, state, scratch) in enumerate(rows):
        values = (
            job["id"],
            json.dumps(job),
            json.dumps(state),
            job["enabled"],
            job["payload"]["kind"],
            order,
        )
        connection.execute("INSERT INTO cron_jobs VALUES ('default', ?, ?, ?, ?, ?, ?)", values)
        connection.execute("INSERT INTO cron_job_scratch VALUES ('default', ?, ?)", (job["id"], scratch))
    return connection


def test_an_early_file_with_comments_and_older_keys_is_read(mover):
    job, _ = mover.one("""// edited by hand
        {version: 1, jobs: [{
          jobId: 'a1', name: 'Bins', sessionTarget: 'isolated',
          schedule: {kind: 'cron', cron: '10 6 * * 1', tz: 'Europe/Oslo'},
          payload: {kind: 'agentTurn', message: 'Which bin?', deliver: true, provider: 'telegram', to: 42},
        },]}""")
    assert runs(job, 1) == ["Mon 03-08 05:10"]
    assert job.deliver == ("telegram:42",)


def test_the_state_file_tells_that_a_one_shot_has_run(mover):
    once = {"kind": "at", "atMs": str(ms("2027-02-10T09:00Z"))}
    mover.write("claw/cron/jobs.json", store(openclaw(id="ranIt", schedule=once), openclaw(schedule=once)))
    state = {"state": {"lastRunAtMs": ms("2027-02-10T09:00Z"), "lastRunStatus": "ok"}}
    mover.write("claw/cron/jobs-state.json", {"version": 1, "jobs": {"ranIt": state}})
    assert [item.status for item in mover.run("claw").items] == ["skipped", "added"]


def test_an_interval_stays_on_its_anchors_grid(mover):
    schedule = {"kind": "every", "everyMs": 86_400_000, "anchorMs": ms("2026-12-24T06:20Z")}
    assert runs(mover.one(store(openclaw(schedule=schedule)))[0], 2) == ["Tue 03-02 06:20", "Wed 03-03 06:20"]


def test_a_time_without_an_offset_is_utc(mover):
    entry = openclaw(schedule={"kind": "at", "at": "2027-03-04T08:00:00"})
    assert runs(mover.one(store(entry), host="Asia/Tokyo")[0]) == ["Thu 03-04 08:00"]


def test_a_staggered_next_run_is_no_sign_of_another_zone(mover):
    state = {"nextRunAtMs": ms("2027-03-01T14:03:20Z")}
    job, item = mover.one(store(openclaw(schedule={"kind": "cron", "expr": "0 */2 * * *"}, state=state)))
    assert not job.paused
    assert "up to 5m" in said(item)


def test_the_model_timeout_and_topic_carry_over(mover):
    payload = {"kind": "agentTurn", "message": "Go.", "model": "anthropic/opus", "timeoutSeconds": 300}
    delivery = {"mode": "announce", "channel": "telegram", "to": "-100:topic:7"}
    job, item = mover.one(store(openclaw(payload=payload | {"thinking": "high"}, delivery=delivery)))
    assert (job.agent, job.model, job.timeout, job.deliver) == ("main", "opus", "5m", ("telegram:-100:7",))
    assert "Not carried over: payload.thinking." in item.notes


def test_a_command_keeps_its_arguments_and_input(mover):
    payload = {"kind": "command", "argv": ["sed", "s/$/ & $HOME/"], "input": "it's"}
    job, _ = mover.one(store(openclaw(payload=payload, delivery={"mode": "none"})))
    assert subprocess.check_output(["sh", "-c", job.command], text=True).strip() == "it's  $HOME"
    assert job.silent


def test_secrets_reach_neither_the_files_nor_the_report(mover):
    payload = {"kind": "command", "argv": ["true"], "env": {"dbPassword": "hunter2"}}
    entry = openclaw(payload=payload, delivery={"mode": "webhook", "to": "https://hooks.invalid/hunter2"})
    report = mover.run(mover.write("jobs.json", store(entry)))
    assert "Set dbPassword" in said(report.items[0])
    assert "hunter2" not in repr(report) + mover.workspace.cron.read_text()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"schedule": {"kind": "on-exit", "command": "make"}}, '"on-exit" have no equivalent'),
        ({"payload": {"kind": "script", "script": "await go()"}}, "runs only in OpenClaw"),
        ({"trigger": {"script": "x"}}, "trigger script"),
        ({"pacing": {"min": "5m"}}, "pacing"),
        ({"agentId": "ops"}, "[agents.ops]"),
    ],
)
def test_what_has_no_equivalent_arrives_paused(mover, changes, cause):
    job, item = mover.one(store(openclaw(**changes)))
    assert job.paused
    assert cause in said(item)


def test_the_database_wins_over_old_files_and_is_left_untouched(mover):
    database(mover, (openclaw(), {}, None), (BEAT, {}, "- Look at the mail queue")).close()
    mover.write("claw #1/cron/jobs.json", store(openclaw(id="old", name="Stale")))
    hours = "{agents: {defaults: {heartbeat: {activeHours: {start: '07:00', end: '24:00'}, model: 'x'}}}}"
    mover.write("claw #1/openclaw.json", hours)
    before = snapshot(mover.root / "claw #1")
    report = mover.run("claw #1")
    assert list(mover.jobs()) == ["disk-report"]
    file = mover.heartbeat()
    assert [check.prompt for check in file.checks] == ["- Look at the mail queue"]
    assert (file.beat.interval, str(file.beat.hours)) == (3600, "07:00-00:00")
    assert "Not carried over: model." in report.items[-1].notes
    assert snapshot(mover.root / "claw #1") == before


def test_a_live_database_is_read_with_its_latest_writes(mover):
    entry = openclaw(schedule={"kind": "every", "everyMs": 600_000})
    with closing(database(mover, (entry, {"nextRunAtMs": ms("2027-03-01T12:07Z")}, None))) as live:
        live.execute("INSERT INTO cron_jobs (job_id, job_json, sort_order) VALUES ('torn', '{', 9)")
        first, second = mover.run("claw #1/state/openclaw.sqlite").items
    assert first.next_run == "2027-03-01T12:07:00+00:00"
    assert "the job torn is not valid JSON" in said(second)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE other (x)", "no table cron_jobs"),
        ("CREATE TABLE cron_jobs AS SELECT 1 x", "without job_id"),
    ],
)
def test_another_database_says_what_it_lacks(mover, script, cause):
    with closing(sqlite3.connect(mover.root / "other.db")) as connection:
        connection.execute(script)
    with pytest.raises(RunnerError, match=cause):
        mover.run("other.db")


def test_a_damaged_database_is_named(mover):
    with pytest.raises(RunnerError, match="cannot be read as a SQLite database"):
        mover.run(mover.write("openclaw.sqlite", "not a database, but long enough to be looked at"))


def test_a_home_with_only_a_heartbeat_is_imported(mover):
    text = "tasks:\n- name: mail\n  interval: 2h\n  prompt: Look at the mail queue\n"
    mover.write(".openclaw/workspace/HEARTBEAT.md", text)
    mover.run(".openclaw")
    (check,) = mover.heartbeat().checks
    assert (check.name, check.timing.seconds) == ("mail", 7200)
