"""Whole processes, in turns with Hermes Agent: `python -m tests.benchmarks.hermes PATH/TO/hermes`.

Both get the same cron expressions and the same one-line script. Each figure is a median.
"""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from statistics import median

from croniter import croniter

from runner.ops import plans, requests
from tests.benchmarks.common import calendar, cron_expressions, scratch, table
from tests.benchmarks.week import PROSE
from tests.support.workspace import RUNNER, Project

ROUNDS = 15
# A small parent, since a child's peak memory is never reported below its parent's.
_STOPWATCH = """\
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), status)
"""


def measure(argv, **env):
    done = subprocess.run(
        [sys.executable, "-S", "-c", _STOPWATCH, *map(str, argv)],
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    seconds, megabytes, status = map(float, done.stdout.split())
    assert status == 0, done.stderr
    return seconds, megabytes


def in_turns(commands):
    """The first command is the one that the others are compared with."""
    turns = [[measure(argv)[0] for argv in commands.values()] for _ in range(5 * ROUNDS)]
    times = [median(column) for column in zip(*turns, strict=True)]
    for title, seconds in zip(commands, times, strict=True):
        yield title, f"{seconds * 1000:.1f} ms", f"{seconds / times[0]:.2f}x"


class Ours:
    def __init__(self, folder):
        self.project = Project(folder / "ours")

    def fill(self, expressions, tasks=False):
        self.jobs = [
            {"id": f"job-{n}", "schedule": e, "command": "sh job.sh"} for n, e in enumerate(expressions)
        ]
        self.tasks = tasks
        self.project.write("../job.sh", "echo ran >> log; echo result\n")
        self.save()

    def save(self):
        if not self.tasks:
            return self.project.set_jobs(self.jobs)
        lines = "### [NORMAL] Task {id}\n- recurring: {schedule}\n- tags: a, b\n- command: `{command}`\n"
        return self.project.write("tasks.md", "\n".join(lines.format_map(job) for job in self.jobs))

    def edit(self, expression):
        self.jobs[0]["schedule"] = expression
        self.save()

    def make_due(self):
        """As if they were first seen a year ago."""
        self.project.tick(time.time() - 366 * 86400)

    def ran(self):
        return len(self.project.lines("log"))

    def run(self, *args):
        return measure([RUNNER, "-w", self.project.root, *args])


class Hermes:
    def __init__(self, folder, program):
        self.home, self.program = folder / "hermes", program
        (self.home / "cron").mkdir(parents=True)
        (self.home / "scripts").mkdir()
        (self.home / "scripts/job.sh").write_text(f"echo ran >> '{self.home}/log'; echo result\n")

    def fill(self, expressions, tasks=False):
        common = {
            "prompt": "",
            "script": "job.sh",
            "no_agent": True,
            "enabled": True,
            "state": "scheduled",
            "deliver": "local",
        }
        common |= {"repeat": {"times": None, "completed": 0}, "skills": []}
        self.jobs = [
            common | {"id": f"{n:012x}", "name": f"job-{n}"} | self._timing(e)
            for n, e in enumerate(expressions)
        ]
        self.save()

    def _timing(self, expression):
        coming = croniter(expression, datetime.now(UTC)).get_next(datetime).isoformat()
        return {
            "schedule": {"kind": "cron", "expr": expression, "display": expression},
            "next_run_at": coming,
        }

    def save(self):
        (self.home / "cron/jobs.json").write_text(json.dumps({"jobs": self.jobs}, indent=1))

    def edit(self, expression):
        self.jobs[0] |= self._timing(expression)
        self.save()

    def make_due(self):
        for job in self.jobs:
            job["next_run_at"] = (datetime.now(UTC) - timedelta(seconds=5)).isoformat()
        self.save()

    def ran(self):
        return len((self.home / "log").read_text().split())

    def run(self, *args):
        return measure([self.program, "cron", args[-1]], HERMES_HOME=str(self.home))


def compare(folder, program, kind, count, seed):
    samples, fresh = {Ours: [], Hermes: []}, cron_expressions(ROUNDS, -seed)
    for round_ in range(ROUNDS):
        if kind == "due" or not round_:
            # Nothing is deleted meanwhile, since ext4 is then slow to make files for a while.
            place = folder / str(round_)
            sides = [Ours(place), Hermes(place, program)]
            for side in sides:
                side.fill(cron_expressions(count, seed), tasks=kind == "tasks")
                side.run("tick")
        for side in sides:
            if kind in ("edit", "tasks"):
                side.edit(fresh[round_])
            elif kind == "due":
                side.make_due()
            samples[type(side)].append(side.run("cron", "list") if kind == "list" else side.run("tick"))
            assert kind != "due" or side.ran() == count
    return [[median(column) for column in zip(*samples[side], strict=True)] for side in (Hermes, Ours)]


def rows(folder, program):
    cases = [
        *((f"Idle tick, {count:,} jobs", "idle", count) for count in (10, 10_000)),
        *((f"Tick after an edit, {count:,} jobs", "edit", count) for count in (10, 10_000)),
        ("Tick after an edit, 1,000 tasks", "tasks", 1000),
        ("200 shell jobs due", "due", 200),
        ("List 10 jobs", "list", 10),
    ]
    for seed, (title, kind, count) in enumerate(cases, 1):
        theirs, ours = compare(folder / str(seed), program, kind, count, seed)
        yield (
            title,
            *(f"{seconds * 1000:,.0f} ms, {megabytes:.0f} MB" for seconds, megabytes in (theirs, ours)),
            f"{theirs[0] / ours[0]:.1f}x",
        )


def lived_in(folder):
    """100 jobs in git, a planned HEARTBEAT.md, a calendar, a watched folder and a request that waits."""
    (ours := Ours(folder)).fill(cron_expressions(100, 0))
    project = ours.project
    project.agent("HEARTBEAT_OK").plan = (PROSE / "household.plan.json").read_text()
    project.write("HEARTBEAT.md", (PROSE / "household.md").read_text())
    project.write("../work.ics", calendar(20))
    project.add_job("every 1h", id="meetings", watch="work.ics", lead="2h", remind="A meeting is near.")
    project.add_job("on change", id="scans", watch="scans", command="true")
    project.put_in_git()
    ours.run("tick")
    for request in requests.open_requests(project.session):
        requests.approve(project.session, request.id)
    project.write("tasks.md", "### Deploy\n- due: 2020-01-01\n- command: `true`\n- approval: required\n")
    for _ in range(3):
        ours.run("tick")
    project.close()
    assert requests.open_requests(project.session) and plans.reading(project.session).pieces
    return project


def idle_rows(folder):
    project = lived_in(folder)
    commands = {
        "A bare interpreter": [sys.executable, "-c", "pass"],
        "`runner tick`": [RUNNER, "-w", project.root, "tick"],
        "The installed crontab line": [*project.session.workspace.own_command, "tick", "--scheduled"],
    }
    return in_turns(commands)


def main(program):
    if "--isolated" not in sys.argv:
        # First, since its stand-in model needs loopback.
        with scratch() as folder:
            table(("Idle", "Time", "Ratio"), idle_rows(folder))
        # A network namespace: neither side can reach anything.
        os.execvp("unshare", ["unshare", "-rn", sys.executable, "-m", __spec__.name, program, "--isolated"])
    program = os.path.abspath(program)
    with scratch() as folder:
        table(("Whole process", "Hermes", "runner", "Faster by"), rows(folder, program))


if __name__ == "__main__":
    main(sys.argv[1])
