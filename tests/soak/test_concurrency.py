"""Many ticks, writers and an editor, all at once."""

import asyncio
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client, StdioServerParameters

from runner.ops import health
from tests.support import system
from tests.support.workspace import REPOSITORY, RUNNER, Project, instant, wait_for

PAST = "2020-01-01 09:00"


def crowd(workspace, *faults):
    """Twenty ticks that begin in the same instant."""
    workspace.add_job(PAST, command="echo ran >> log; echo result")
    argv = [sys.executable, "-m", "tests.support.doomed_tick", workspace.root, str(time.time()), *faults]
    gate, opener = os.pipe()
    ticks = [
        subprocess.Popen(
            [*argv, "start=stdin"],
            cwd=REPOSITORY,
            stdin=gate,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        for _ in range(20)
    ]
    assert [tick.stdout.readline() for tick in ticks] == [b"ready\n"] * 20
    os.close(opener)
    os.close(gate)
    for tick in ticks:
        tick.communicate()
    assert (workspace.lines("log"), workspace.texts()) == (["ran"], ["result"]), "not once"


def test_twenty_ticks_in_one_instant_make_one_run_and_one_message(workspace):
    crowd(workspace)


def test_the_harness_fails_without_the_lock(tmp_path):
    """A race can end well by luck, so it gets several chances to go wrong."""
    with pytest.raises(AssertionError, match="not once"):
        for attempt in range(10):
            crowd(Project(tmp_path / str(attempt)), "without=lock")


@pytest.mark.parametrize("round_", range(10 if system.SOAK else 1))
def test_fifty_ticks_with_cli_and_mcp_writers_and_an_editor_lose_and_double_nothing(workspace, round_):
    path, each = workspace.write("tasks.md", "# Tasks\n"), 10
    workspace.set_jobs(
        [{"id": f"old-{n}", "schedule": PAST, "command": f"echo old-{n} >> log"} for n in range(each)]
    )

    def edit():
        for number in range(each):
            text = (
                path.read_text()
                + f"\n### Edit {number}\n- due: {PAST}\n- command: `echo edit-{number} >> log`\n"
            )
            # The buffer goes stale meanwhile, as an editor's does.
            time.sleep(0.2)
            target = path.with_name("swap") if number % 2 else path
            with target.open("w") as file:
                file.write(text[: len(text) // 2])
                file.flush()
                file.write(text[len(text) // 2 :])
            target.replace(path)
            time.sleep(0.3)

    def add_by_cli():
        for number in range(each):
            workspace.cli("cron", "add", "now", "--command", f"echo cli-{number} >> log")

    async def add_by_mcp():
        server = StdioServerParameters(
            command=RUNNER, args=["-w", str(workspace.root), "mcp"], env=dict(os.environ)
        )
        async with Client(server) as client:
            for number in range(each):
                assert not (
                    await client.call_tool("create_schedule", {"schedule": "now", "remind": f"mcp-{number}"})
                ).is_error

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(edit), pool.submit(add_by_cli), pool.submit(asyncio.run, add_by_mcp())]
        while not all(writer.done() for writer in writers):
            ticks = [workspace.spawn("tick") for _ in range(50)]
            assert not [output for tick in ticks if "Traceback" in (output := tick.communicate()[0])]
    assert [writer.result() for writer in writers] == [None] * 3
    workspace.cli("tick")
    assert sorted(workspace.lines("log")) == sorted(
        f"{who}-{n}" for who in ("old", "edit", "cli") for n in range(each)
    )
    assert sorted(text for event, _, text in workspace.journal() if event == "reminded") == sorted(
        f"mcp-{n}" for n in range(each)
    )
    assert all(f"### Edit {number}\n" in path.read_text() for number in range(each))
    assert workspace.jobs() == []
    assert not [problem for problem in health.lint(workspace.session) if not problem.warning]


def test_with_every_slot_taken_further_ticks_exit_and_reminders_still_go_out(workspace):
    workspace.configure("max_parallel = 2")
    block = "echo started >> log; while [ ! -e go ]; do sleep 0.05; done"
    workspace.set_jobs([{"id": f"job-{n}", "schedule": PAST, "command": block} for n in range(6)])
    busy = workspace.spawn("tick")
    wait_for(lambda: len(workspace.lines("log")) == 2)
    workspace.add_job(PAST, remind="Hello")
    for _ in range(5):
        workspace.cli("tick")
    assert (len(workspace.lines("log")), len(workspace.texts())) == (2, 1)
    workspace.write("../go", "")
    busy.communicate()
    assert len(workspace.lines("log")) == 6


def test_a_low_job_still_runs_through_hours_of_overload(workspace):
    def take_two_minutes(prompt):
        workspace.now += 120
        return "[SILENT]"

    agent = workspace.agent(take_two_minutes)
    workspace.configure("max_parallel = 1")
    workspace.set_jobs(
        [{"schedule": "* * * * *", "prompt": f"High {n}", "priority": "HIGH"} for n in range(20)]
    )
    workspace.add_job("0 * * * *", prompt="Low job", priority="LOW")
    workspace.tick("2027-03-01 08:59")
    while workspace.now < instant("2027-03-01 13:00"):
        workspace.tick(workspace.now + 60)
    assert sum("Low job" in prompt for prompt in agent.prompts) >= 4
