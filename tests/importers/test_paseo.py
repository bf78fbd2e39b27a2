import pytest

from tests.importers.mover import paseo, runs, said


def test_both_day_fields_must_match_and_the_zone_is_utc(mover):
    job, _ = mover.one(paseo(cadence={"type": "cron", "expression": "0 3 13 * 5"}), host="Asia/Tokyo")
    assert runs(job, 2) == ["Fri 08-13 03:00", "Fri 10-13 03:00"]


def test_the_run_keeps_its_agent_folder_worktree_and_limits(mover):
    mover.config += '[agents.coder]\nkind = "codex"\n'
    config = {"provider": "codex", "cwd": str(mover.root), "model": "big", "sandboxMode": "workspace-write"}
    config |= {"isolation": "worktree", "archiveOnFinish": False, "systemPrompt": "Never push."}
    entry = paseo(config, maxRuns=8, runs=[{"status": "failed"}, {"status": "succeeded", "output": "ok"}])
    entry |= {"cadence": {"type": "every", "everyMs": 5_400_000}, "expiresAt": "2027-06-01T00:00:00.000Z"}
    job, _ = mover.one(entry)
    assert (job.agent, job.model, job.permissions, job.cwd) == ("coder", "big", "edit", str(mover.root))
    assert (job.isolation, job.archive_on_finish, job.max_runs, job.paused) == ("worktree", False, 6, False)
    assert job.expires == "2027-06-01T00:00:00+00:00"
    assert job.prompt == "Never push.\n\nFind flaky tests."
    assert runs(job, 2) == ["Tue 03-02 09:00", "Tue 03-02 10:30"]


@pytest.mark.parametrize(
    ("entry", "status", "cause"),
    [
        (paseo(status="completed"), "skipped", "completed"),
        (paseo(maxRuns=1, runs=[{"status": "running"}]), "skipped", "all its runs"),
        (paseo(expiresAt="2027-01-01T00:00:00.000Z"), "skipped", "expired"),
        (paseo(status="paused", nextRunAt=None), "paused", "paused before"),
        (paseo(nextRunAt=None), "paused", "no next run"),
        (paseo(target={"type": "agent", "agentId": "x"}), "paused", "only in Paseo"),
        (paseo({"provider": "codex"}), "paused", "Add [agents.codex]"),
        (paseo({"cwd": "/no/such/folder"}), "paused", "does not exist"),
        (paseo({"mcpServers": {"db": {"token": "hunter2"}}}), "paused", "MCP servers"),
        (paseo({"webSearch": True}), "added", "target.config.web_search"),
    ],
)
def test_what_cannot_go_on_as_before_says_why(mover, entry, status, cause):
    job, item = mover.one(entry)
    assert item.status == status
    assert cause in said(item)
    assert "hunter2" not in repr((job, item))


def test_one_damaged_file_does_not_stop_the_others(mover):
    mover.write("paseo/schedules/c0ffee01.json", paseo())
    mover.write("paseo/schedules/deadbeef.json", '{"id": "deadbeef",\n "prompt": "Cut')
    report = mover.run("paseo")
    assert [item.status for item in report.items] == ["added", "failed"]
    assert "deadbeef.json:2: is not valid JSON" in said(report.items[1])
