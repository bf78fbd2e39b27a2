"""Ticks as processes: long runs, hangs, signals, and the idle path."""

import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pexpect
import pytest

from runner.engine.context import Context
from runner.engine.tick import Tick
from runner.system.locks import Busy
from runner.system.workspace import Workspace
from tests.support import system
from tests.support.workspace import RUNNER, wait_for

PAST = "2020-01-01"
BLOCK = "echo started >> log; while [ ! -e go ]; do sleep 0.05; done"


def test_an_idle_tick_imports_no_library_and_says_nothing(workspace):
    workspace.add_job("0 0 1 1 *", remind="Happy new year")
    workspace.write("tasks.md", "- [ ] Later due: 2999-01-01")
    workspace.write("HEARTBEAT.md", "- remind: Changed\n  - watch: notes\n")
    workspace.cli("tick")

    def imported(*args):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *args],
            cwd=workspace.project,
            capture_output=True,
            text=True,
            check=True,
        )
        assert done.stdout == ""
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    script = "import sys; from runner.__main__ import main; sys.exit(main())"
    assert imported("-c", script, "tick") - imported("-c", "pass") == {
        "runner",
        "runner.__main__",
        "runner.stamp",
    }


def test_a_tick_after_an_edit_loads_nothing_that_only_a_run_needs(workspace):
    workspace.configure(tables='[agents.main]\nkind = "claude"')
    workspace.add_job("0 0 1 1 *", prompt="Sum up the year.")
    workspace.cli("tick")
    workspace.add_job("0 0 2 1 *", remind="Plan the year.")
    report = workspace.cli("tick", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    of_runs = {"runner.engine.run", "runner.engine.effects", "runner.core.results", "runner.agents.driver"}
    assert "runner.engine.tick" in loaded
    assert not loaded & {*of_runs, "typer", "mistune"}


def test_a_long_run_holds_up_no_other_job_and_never_overlaps_itself(workspace):
    workspace.add_job("every 1s", id="slow", command=BLOCK)
    workspace.add_job("* * * * *", id="quick", command="echo quick")
    workspace.tick(time.time() - 5)
    slow = workspace.spawn("tick")
    wait_for(lambda: workspace.lines("log") and workspace.json("status")["counts"].get("running") == 1)
    start = time.time()
    for minute in range(1, 11):
        ran = [result.claim.job.id for result in workspace.tick(start + 60 * minute).results]
        assert ran == ["quick"]
    assert "never overlaps" in workspace.cli("cron", "run", "slow", status=1).stderr
    workspace.write("../go", "")
    slow.communicate()
    assert workspace.lines("log") == ["started"]


def test_a_timeout_ends_the_whole_tree(workspace):
    workspace.add_job(PAST, command="sleep 300 & setsid sleep 300 & trap '' TERM; wait", timeout="0.3s")
    workspace.cli("tick", status=1)
    assert workspace.texts()[0].startswith("Timed out")
    wait_for(lambda: not system.leftovers(workspace), 5)


def test_an_agent_that_reads_the_terminal_or_leaves_a_child_still_ends(workspace):
    script = "read line </dev/tty; sleep 300 & echo answered"
    workspace.configure(tables=f'[agents.main]\nkind = "command"\ncommand = ["sh", "-c", "{script}"]')
    workspace.add_job(PAST, prompt="Hello")
    assert pexpect.run(f"{RUNNER} tick", cwd=workspace.project, withexitstatus=True, timeout=60)[1] == 0
    assert workspace.texts() == ["answered"]
    wait_for(lambda: not system.leftovers(workspace), 5)


def test_a_killed_tick_is_reported_and_its_processes_are_ended(workspace):
    workspace.add_job(PAST, id="job", command=f"setsid sleep 300 & {BLOCK}")
    tick = workspace.spawn("tick")
    wait_for(lambda: workspace.lines("log"))
    tick.kill()
    tick.communicate()
    assert system.leftovers(workspace)
    workspace.cli("tick", status=1)
    assert [message.title for message in workspace.messages()] == ["job was interrupted"]
    assert workspace.lines("log") == ["started"]
    wait_for(lambda: not system.leftovers(workspace), 5)


def test_a_stopped_lock_holder_is_named_and_a_killed_one_is_recovered_from(workspace):
    workspace.cli("tick")
    last_good = workspace.json("status")["last_tick"]
    workspace.add_job(PAST, remind="Hello")
    script = "import signal, sys; from runner.system.workspace import Workspace\n"
    script += "with Workspace(sys.argv[1]).lock: signal.raise_signal(signal.SIGSTOP)"
    holder = subprocess.Popen([sys.executable, "-c", script, workspace.root])
    os.waitpid(holder.pid, os.WUNTRACED)
    impatient = Workspace(workspace.root)
    impatient.lock.patience = 0.1
    try:
        with pytest.raises(Busy, match="If it is stopped or stuck, end it"):
            Tick(Context(impatient)).run()
        assert workspace.json("status")["last_tick"] == last_good
    finally:
        holder.kill()
        holder.wait()
    assert "Hello" in workspace.cli("tick").stdout


def test_a_stopped_tick_with_a_run_far_past_its_timeout_is_reported_once(workspace, monkeypatch):
    workspace.add_job(PAST, id="job", command=BLOCK)
    tick = workspace.spawn("tick")
    wait_for(lambda: workspace.lines("log") and workspace.session.look().facts.running)
    with workspace.session.workspace.lock:
        tick.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(
        "runner.engine.liveness.time", SimpleNamespace(monotonic=lambda: time.monotonic() + 7200)
    )
    workspace.tick()
    workspace.tick()
    workspace.write("../go", "")
    tick.send_signal(signal.SIGCONT)
    tick.communicate()
    assert [message.title for message in workspace.messages()] == ["job is stuck"]


def test_sigterm_ends_a_tick_and_records_the_run_as_interrupted(workspace):
    workspace.add_job(PAST, id="job", command=BLOCK)
    tick = workspace.spawn("tick")
    wait_for(lambda: workspace.lines("log"))
    tick.terminate()
    assert "job was interrupted" in tick.communicate()[0]
    assert not system.leftovers(workspace) and not workspace.session.look().facts.running


def test_serve_picks_up_edits_keeps_short_intervals_and_lets_runs_finish_on_sigterm(workspace):
    server = workspace.spawn("serve")
    wait_for(lambda: (workspace.root / "state/last-tick").exists())
    workspace.set_jobs(
        [
            {"schedule": "now", "command": f"{BLOCK}; echo finished"},
            {"schedule": "every 1s", "command": "echo beat >> beats"},
        ]
    )
    wait_for(lambda: workspace.lines("log") and len(workspace.lines("beats")) >= 3)
    server.terminate()
    time.sleep(0.3)
    workspace.write("../go", "")
    assert "finished" in server.communicate()[0]
    assert server.returncode == 0 and not system.leftovers(workspace)


def test_a_tick_whose_output_is_closed_still_runs_everything(workspace):
    workspace.configure("max_parallel = 1")
    workspace.set_jobs(
        [
            {"id": f"job-{n}", "schedule": PAST, "command": "sleep 0.3; echo ran | tee -a log"}
            for n in range(3)
        ]
    )
    tick = workspace.spawn("tick")
    tick.stdout.close()
    tick.wait()
    assert workspace.lines("log") == workspace.texts() == ["ran"] * 3
