import subprocess
import sys
import threading

import pytest
from filelock import FileLock, Timeout

from runner.system.locks import Busy, Lock

HOLDER = """
import sys, pathlib
from runner.system.locks import Lock
with Lock(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""


def test_a_lock_is_reentrant_and_free_only_after_the_last_release(tmp_path):
    lock, other = Lock(tmp_path / "new folder/lock"), Lock(tmp_path / "new folder/lock")
    with lock:
        with lock:
            assert not other.acquire()
        assert not other.acquire()
    assert other.acquire()


def test_one_lock_excludes_the_threads_that_share_it(tmp_path):
    lock, got = Lock(tmp_path / "lock"), []
    with lock:
        thread = threading.Thread(target=lambda: got.append(lock.acquire()))
        thread.start()
        thread.join()
    assert got == [False]


def test_a_lock_is_freed_when_its_holder_is_killed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path / "lock"], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(Busy), Lock(tmp_path / "lock", patience=0.02):
            pass
        holder.kill()
        assert Lock(tmp_path / "lock").acquire(600)


def test_a_lock_that_is_dropped_is_freed(tmp_path):
    assert Lock(tmp_path / "lock").acquire()
    assert Lock(tmp_path / "lock").acquire()


def test_it_contends_with_the_lock_of_an_older_runner(tmp_path):
    with FileLock(tmp_path / "lock"):
        assert not Lock(tmp_path / "lock").acquire()
    with Lock(tmp_path / "lock"), pytest.raises(Timeout):
        FileLock(tmp_path / "lock").acquire(timeout=0)
