"""Real parts of the machine that some tests need."""

import os
import shutil
import subprocess

import psutil
import pytest

SOAK = bool(os.environ.get("RUNNER_TEST_SOAK"))
"""Whether to run the long versions."""


def _missing(reason):
    (pytest.fail if os.environ.get("RUNNER_TEST_SYSTEM") else pytest.skip)(reason)


def program(*names):
    path = f"{os.environ['PATH']}:/usr/sbin"
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None) or _missing(
        f"{names[0]} is not installed"
    )


def private_mounts():
    """The start of a command line that runs with mounts of its own, which no other process sees."""
    argv = [program("unshare"), "--mount", "--propagation", "private"]
    if os.geteuid() or subprocess.run([*argv, "true"], capture_output=True).returncode:
        _missing("a mount namespace needs root")
    return argv


def leftovers(workspace):
    """The living processes that runs of this workspace started."""
    found = psutil.process_iter(["environ", "status", "cmdline"])
    ours = (p for p in found if (p.info["environ"] or {}).get("RUNNER_WORKSPACE") == str(workspace.root))
    return [p.info["cmdline"] for p in ours if p.info["status"] != psutil.STATUS_ZOMBIE]
