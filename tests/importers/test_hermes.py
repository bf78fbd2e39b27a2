import subprocess

import pytest

from tests.importers.mover import hermes, runs, said


def save(mover, *jobs):
    return mover.write("hermes/cron/jobs.json", {"jobs": jobs, "updated_at": "2027-03-01T10:00:00+00:00"})


def shell(line):
    return subprocess.run(["sh", "-c", line], capture_output=True, text=True)


def cron(expr):
    return {"kind": "cron", "expr": expr}


def test_the_zone_comes_from_the_variable_then_the_config_then_the_host(mover, monkeypatch):
    save(mover, hermes())

    def item():
        return mover.run("hermes", host="America/Lima", dry_run=True).items[0]

    assert "assumed: America/Lima" in said(item())
    mover.write("hermes/config.yaml", "model:\n  default: small\ntimezone: Asia/Kolkata\n")
    assert (item().timezone, item().next_run) == ("Asia/Kolkata", "2027-03-02T03:30:00+00:00")
    assert "assumed" not in said(item())
    monkeypatch.setenv("HERMES_TIMEZONE", "Europe/Oslo")
    assert item().timezone == "Europe/Oslo"


def test_a_store_from_a_machine_in_another_zone_is_noticed(mover):
    job, item = mover.one([hermes(next_run_at="2027-03-02T09:00:00+09:00")], host="Europe/Oslo")
    assert job.paused
    assert "does not fit Europe/Oslo" in said(item)


def test_an_interval_keeps_its_next_run_and_the_runs_that_remain(mover):
    entry = hermes(schedule={"kind": "interval", "minutes": 360}, next_run_at="2027-03-01T15:10:00+02:00")
    job, _ = mover.one([entry | {"repeat": {"times": 20, "completed": 3}}])
    assert runs(job, 2) == ["Mon 03-01 13:10", "Mon 03-01 19:10"]
    assert job.max_runs == 17


@pytest.mark.parametrize(
    "changes",
    [
        {"state": "completed", "enabled": False},
        {"repeat": {"times": 2, "completed": 2}},
        {"schedule": {"kind": "once", "run_at": "2027-02-01T09:00:00"}, "last_run_at": "2027-02-01T09:00:09"},
    ],
)
def test_a_finished_job_does_not_fire_again(mover, changes):
    job, item = mover.one([hermes(**changes)])
    assert (job, item.status) == (None, "skipped")


def test_a_bom_a_bare_list_and_a_raw_line_break_are_read(mover):
    text = '\ufeff[{"id": "a1", "prompt": "One\nTwo", "schedule": {"kind": "cron", "expr": "0 9 * * *"}}]'
    assert mover.one(text)[0].prompt == "One\nTwo"


def test_a_script_job_runs_the_script_in_its_own_folder(mover):
    mover.write("hermes/scripts/it's here/level.txt", "water is low\n")
    mover.write("hermes/scripts/it's here/level.sh", "cat level.txt\n")
    save(mover, hermes(script="it's here/level.sh", no_agent=True, prompt=""))
    (item,) = mover.run("hermes").items
    assert item.shell == [mover.jobs()["tide-table"].command]
    assert shell(item.shell[0]).stdout == "water is low\n"


def test_a_script_job_keeps_quiet_on_the_wake_line(mover):
    script = mover.write("hermes/scripts/gate.py", "print('looked')\nprint('{\"wakeAgent\": false}')\n")
    save(mover, hermes(script="gate.py", no_agent=True))
    (line,) = mover.run("hermes").items[0].shell
    assert (shell(line).returncode, shell(line).stdout) == (0, "")
    script.write_text("print('alarm')")
    assert shell(line).stdout == "alarm\n"


def test_a_script_before_a_prompt_becomes_a_probe_that_passes_its_output_on(mover):
    script = mover.write("hermes/scripts/feed.sh", "echo 3 new\n")
    save(mover, hermes(script="feed.sh"))
    mover.run("hermes")
    probe = mover.jobs()["tide-table"].probe
    stamp, output = shell(probe).stdout.splitlines()
    assert stamp.startswith("Output at ")
    assert output == "3 new"
    script.write_text("true\n")
    assert (shell(probe).returncode, shell(probe).stdout) == (0, "")
    script.write_text("echo broken; exit 3\n")
    assert (shell(probe).returncode, shell(probe).stdout) == (3, "broken\n")


@pytest.mark.parametrize(
    ("script", "cause"), [("gone.sh", "does not exist"), ("../cron/jobs.json", "outside")]
)
def test_a_script_that_hermes_could_not_run_pauses_the_job(mover, script, cause):
    save(mover, hermes(script=script, no_agent=True))
    (item,) = mover.run("hermes").items
    assert item.status == "paused"
    assert cause in said(item)


def test_skills_are_copied_with_their_files_and_keep_their_order(mover):
    mover.write("hermes/skills/sea/tides/SKILL.md", "Read the table.")
    mover.write("hermes/skills/sea/tides/data/ports.txt", "Brest")
    mover.write("hermes/skills/sea/tides/.env", "KEY=private")
    mover.write("hermes/skills/brief/SKILL.md", "Be brief.")
    own = mover.write("project/.octo/skills/brief/SKILL.md", "Be very brief.")
    save(mover, hermes(skills=["sea/tides", "brief"], prompt=None))
    report = mover.run("hermes")
    assert mover.jobs()["tide-table"].skills == ("tides", "brief")
    assert (mover.workspace.skills / "tides/data/ports.txt").read_text() == "Brest"
    assert not (mover.workspace.skills / "tides/.env").exists()
    assert own.read_text() == "Be very brief."
    assert "which differs" in said(report.items[0])


def test_a_missing_skill_pauses_the_job(mover):
    job, item = mover.one([hermes(skill="almanac")])
    assert (job.paused, job.skills) == (True, ())
    assert '"almanac" was not found' in said(item)


def test_a_chain_becomes_after(mover):
    save(
        mover, hermes(id="b2", name="Digest", schedule=cron("0 10 * * *"), context_from="a1"), hermes(id="a1")
    )
    mover.run("hermes")
    assert (mover.jobs()["digest"].after, mover.jobs()["digest"].paused) == (("tide-table",), False)


def test_a_chain_finds_a_job_from_an_earlier_import(mover):
    mover.run(save(mover, hermes(id="a1")))
    mover.run(save(mover, hermes(id="a1"), hermes(id="b2", name="Digest", context_from=["a1"])))
    assert mover.jobs()["digest"].after == ("tide-table",)


@pytest.mark.parametrize(
    ("upstream", "after", "cause"),
    [
        ({"id": "other"}, (), "finished or gone"),
        ({"context_from": ["b2"]}, (), "each other's output"),
        ({"schedule": cron("0 9 * * 1")}, ("tide-table",), "more often than tide-table"),
        ({"enabled": False}, ("tide-table",), "which is paused"),
    ],
)
def test_a_chain_that_after_would_break_arrives_paused(mover, upstream, after, cause):
    save(mover, hermes(id="a1") | upstream, hermes(id="b2", name="Digest", context_from=["a1"]))
    assert cause in said(mover.run("hermes").items[1])
    assert (mover.jobs()["digest"].after, mover.jobs()["digest"].paused) == (after, True)


def test_targets_find_their_channels_and_missing_ones_are_named(mover):
    mover.config += '[channels]\nphone = "tgram://${TOKEN}/1"\n'
    origin = {"platform": "telegram", "chat_id": 55, "thread_id": "9"}
    save(mover, hermes(deliver="origin, telegram:-100,email,discord:#ops", origin=origin))
    report = mover.run("hermes")
    job = mover.jobs()["tide-table"]
    assert (job.deliver, job.origin) == (("origin", "phone:-100", "email", "discord-ops"), "phone:55:9")
    assert [line.split(" = ")[0] for line in report.config.splitlines()] == [
        "# under your [channels]",
        "email",
        "discord-ops",
    ]


def test_a_job_pinned_to_a_provider_does_not_go_to_another(mover):
    save(mover, hermes(provider="custom", base_url="http://me:hunter2@127.0.0.1:9/v1", model="tiny"))
    report = mover.run("hermes")
    assert mover.jobs()["tide-table"].paused
    assert 'base_url = "http://127.0.0.1:9/v1"' in report.config
    assert "hunter2" not in repr(report)


def test_a_job_without_writing_tools_gains_none(mover):
    assert mover.one([hermes(enabled_toolsets=["web"])])[0].permissions == "read"


def test_other_profiles_and_unknown_fields_are_pointed_out(mover):
    mover.write("hermes/profiles/work/cron/jobs.json", {"jobs": []})
    save(mover, hermes(attach_to_session=True, run_claim={"by": "x"}, model_snapshot="old"))
    report = mover.run("hermes")
    assert "Not carried over: attach_to_session." in report.items[0].notes
    assert "profiles/work" in report.notes[0]
