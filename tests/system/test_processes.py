import os
import subprocess

import psutil

from runner.core.variables import RUN_VARIABLE
from runner.system.processes import end_leftovers
from tests.support import system
from tests.support.workspace import wait_for


def test_leftovers_are_ended_also_while_they_fork(workspace):
    env = {**os.environ, RUN_VARIABLE: "forker", "RUNNER_WORKSPACE": str(workspace.root)}
    for _ in range(10):
        line = "for n in $(seq 30); do sleep 300 & sleep 0.001; done"
        with subprocess.Popen(["sh", "-c", line], env=env, start_new_session=True):
            end_leftovers({"forker"})
        wait_for(lambda: not system.leftovers(workspace), 5)


def test_a_pid_that_another_process_has_taken_is_spared():
    with subprocess.Popen(["sleep", "300"], start_new_session=True) as other:
        started = psutil.Process(other.pid).create_time()
        end_leftovers({"gone"}, [(other.pid, started - 3600)])
        assert other.poll() is None
        end_leftovers({"gone"}, [(other.pid, started)])
        assert other.wait() == -9
