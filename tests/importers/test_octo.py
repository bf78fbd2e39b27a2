from tests.importers.mover import octo, runs, said


def test_weekdays_count_from_monday_in_utc_whatever_the_host(mover):
    job, item = mover.one([octo(spec="30 7 * * 4-5")], host="Asia/Tokyo")
    assert runs(job) == ["Fri 03-05 07:30", "Sat 03-06 07:30", "Fri 03-12 07:30"]
    assert item.next_run == "2027-03-05T07:30:00+00:00"
    assert job.timezone == "UTC"


def test_an_interval_is_read_as_octo_read_it_and_keeps_its_next_run(mover):
    job, item = mover.one([octo(type="every", spec="1h30m", next_run="2027-03-01T12:20:00")])
    assert runs(job) == ["Mon 03-01 12:20", "Mon 03-01 13:20", "Mon 03-01 14:20"]
    assert 'read "1h30m" as 1h' in said(item)


def test_a_relative_one_shot_keeps_the_time_that_octo_worked_out(mover):
    entry = octo(spec="in 2h", next_run="2027-03-01T13:05:00.123456+00:00")
    del entry["type"]
    job, _ = mover.one([entry])
    assert runs(job) == ["Mon 03-01 13:05"]


def test_an_overdue_one_shot_still_runs(mover):
    job, item = mover.one([octo(type="at", spec="9:00", next_run="2027-03-01T09:00:00+00:00")])
    assert not job.paused
    assert "first tick" in said(item)


def test_a_job_that_octo_never_ran_does_not_start_now(mover):
    job, item = mover.one([octo(next_run="")])
    assert job.paused
    assert "never ran it" in said(item)
    assert "never ran it" in job.extra["comment"]


def test_an_isolated_job_keeps_one_conversation(mover):
    job, _ = mover.one([octo(isolated=True, paused=True)])
    assert (job.conversation, job.paused) == ("continue", True)


def test_an_agent_that_cannot_keep_a_conversation_pauses_an_isolated_job(mover):
    mover.config = '[agents.plain]\nkind = "command"\ncommand = ["cat"]\n'
    job, item = mover.one([octo(isolated=True)])
    assert (job.conversation, job.paused) == ("fresh", True)
    assert '"plain" cannot' in said(item)


def test_the_workspaces_own_file_is_backed_up_and_converted_once(mover):
    original = mover.write("project/.octo/cron.json", [octo()]).read_bytes()
    assert mover.run("project", dry_run=True).backup.endswith("cron.octo.json.bak")
    assert [path.name for path in mover.workspace.root.iterdir()] == ["cron.json"]

    mover.run("project/.octo/cron.json")
    assert (mover.workspace.root / "cron.octo.json.bak").read_bytes() == original
    assert list(mover.jobs()) == ["water-the-ferns"]

    converted = mover.workspace.cron.read_bytes()
    for path in ("project", "project/.octo", "project/.octo/cron.json"):
        assert mover.run(path).notes == ["cron.json is already in the runner's format."]
    assert mover.workspace.cron.read_bytes() == converted


def test_an_earlier_backup_is_not_overwritten(mover):
    earlier = mover.write("project/.octo/cron.octo.json.bak", "earlier")
    mover.write("project/.octo/cron.json", [octo()])
    assert mover.run("project").backup.endswith("cron.octo-2.json.bak")
    assert earlier.read_text() == "earlier"


def test_the_heartbeat_comes_with_octos_hours(mover):
    mover.write("old/.octo/cron.json", [])
    mover.write("old/.octo/persona/HEARTBEAT.md", "- Look at the greenhouse log\n")
    mover.write("old/.env", "HEARTBEAT_INTERVAL=1h\nAPI_KEY=not-for-copying\n")
    mover.run("old")
    file = mover.heartbeat()
    assert (file.beat.interval, str(file.beat.hours)) == (3600, "08:00-22:00")
    assert [check.prompt for check in file.checks] == ["- Look at the greenhouse log"]


def test_the_workspaces_own_heartbeat_stays_as_it_is(mover):
    mover.write("project/.octo/cron.json", [octo()])
    file = mover.write("project/.octo/persona/HEARTBEAT.md", "- Look at the greenhouse log\n")
    assert "active_hours: 08:00-22:00" in said(mover.run("project").items[-1])
    assert mover.workspace.heartbeat == file
    assert file.read_text() == "- Look at the greenhouse log\n"
