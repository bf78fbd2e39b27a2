import json

import pytest

from tests.importers.mover import ms, nanobot, runs, said, store


def test_a_bound_job_answers_in_its_chat_although_deliver_is_false(mover):
    job, _ = mover.one(store(nanobot()))
    assert (job.deliver, job.silent) == (("telegram:77",), False)


def test_snake_case_numbers_as_text_and_older_routing_are_read(mover):
    entry = nanobot(
        schedule={"kind": "every", "every_ms": "7200000", "expr": ""},
        payload={"message": "Sum up.", "deliver": True, "channel": "slack", "to": "C7"},
        state={"next_run_at_ms": str(ms("2027-03-01T12:45:00Z"))},
    )
    job, _ = mover.one(store(entry))
    assert runs(job, 2) == ["Mon 03-01 12:45", "Mon 03-01 14:45"]
    assert job.deliver == ("slack:C7",)


@pytest.mark.parametrize(
    ("changes", "status", "cause"),
    [
        ({"payload": {"kind": "system_event"}}, "skipped", "internal"),
        ({"payload": {"kind": "agent_turn", "message": "Hi"}}, "paused", "no chat"),
        ({"schedule": {"kind": "every", "everyMs": 0}}, "paused", "interval of 0"),
        ({"schedule": {"kind": "cron", "expr": "0 9 * * *", "tz": "Mars/Base"}}, "paused", "Mars/Base"),
        ({"schedule": {"kind": "at", "atMs": ms("2027-02-01T00:00Z")}}, "paused", "passed without a run"),
        (
            {
                "enabled": False,
                "schedule": {"kind": "at", "atMs": ms("2027-02-01T00:00Z")},
                "state": {"lastRunAtMs": ms("2027-02-01T00:00Z")},
            },
            "skipped",
            "has run",
        ),
    ],
)
def test_what_nanobot_would_not_run_does_not_run(mover, changes, status, cause):
    _, item = mover.one(store(nanobot(**changes)))
    assert item.status == status
    assert cause in said(item)


def test_edits_that_are_not_yet_merged_count(mover):
    mover.write("bot/cron/jobs.json", store(nanobot(), nanobot(id="gone", name="Gone")))
    actions = [
        {"action": "del", "params": {"job_id": "gone"}},
        {"action": "update", "params": nanobot(enabled=False)},
        {"action": "add", "params": nanobot(id="new", name="New")},
    ]
    mover.write("bot/cron/action.jsonl", "\n".join(map(json.dumps, actions)) + '\n{"action": "ad')
    report = mover.run("bot")
    assert {name: job.paused for name, job in mover.jobs().items()} == {"forum": True, "new": False}
    assert "action.jsonl:4" in said(report.items[-1])


def test_only_the_active_tasks_of_the_heartbeat_come_along(mover):
    mover.write("bot/config.json", {"gateway": {"heartbeat": {"intervalS": 2700}}})
    mover.write("bot/workspace/cron/jobs.json", store(nanobot()))
    text = "# Heartbeat\nAn introduction.\n\n## Active Tasks\n- Weigh the hive\n\n## Completed\n- Paint it\n"
    mover.write("bot/workspace/HEARTBEAT.md", text)
    mover.run("bot")
    assert [check.prompt for check in mover.heartbeat().checks] == ["- Weigh the hive"]
    assert mover.heartbeat().beat.interval == 2700
