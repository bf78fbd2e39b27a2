"""A job that floods and fails keeps memory and disk bounded."""

import os
import subprocess
import sys

from tests.support import system
from tests.support.workspace import REPOSITORY, instant


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_a_job_that_prints_100_mb_and_fails_every_minute(workspace):
    workspace.configure("keep_runs = 3")
    workspace.add_job("* * * * *", id="flood", command="yes flood | head -c 100000000; exit 1")
    workspace.tick(start := instant("2027-03-01 09:00"))
    minutes, peak = 120 if system.SOAK else 6, 0
    for minute in range(1, minutes + 1):
        argv = [sys.executable, "-m", "tests.support.doomed_tick", workspace.root, str(start + 60 * minute)]
        done = subprocess.run(argv, cwd=REPOSITORY, capture_output=True, text=True, check=True)
        peak = max(peak, int(done.stdout.split()[2]))
    state, runs = size(workspace.root / "state"), size(workspace.root / "runs")
    print(f"\n{minutes} floods: {peak >> 20} MB of memory, state {state >> 10} KB, records {runs >> 10} KB")
    assert peak < 80 << 20 and state < 1 << 20 and runs < 400_000
    assert len(os.listdir(workspace.root / "runs/flood")) == 3
    assert len(workspace.journal()) == len(workspace.texts()) == 1


def test_ten_thousand_jobs_and_ten_thousand_tasks_work(workspace):
    workspace.set_jobs(
        [{"id": f"j{n}", "schedule": f"{n % 60} {n % 24} 2 * *", "remind": "x"} for n in range(10_000)]
    )
    tasks = (f"### Task {n}\n- due: {2027 + bool(n)}-03-01\n- command: `echo {n}`\n" for n in range(10_000))
    workspace.write("tasks.md", "\n".join(tasks))
    assert workspace.tick("2027-03-01 09:00").ok
    assert workspace.texts() == ["0"]
    assert workspace.tick("2027-03-01 09:01") is None
