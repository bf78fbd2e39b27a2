"""The idle stamp: a cache that lets a tick with nothing to do end before any library is imported.

It lists each input with its fingerprint, and the span of time in which nothing falls due. This
module may import `os`, `sys` and `time` only.
"""

import os
import time

from runner import __version__

OVERRIDES = (
    "HEARTBEAT_ENABLED",
    "HEARTBEAT_INTERVAL",
    "HEARTBEAT_INTERVAL_MIN",
    "HEARTBEAT_ACTIVE_HOURS_START",
    "HEARTBEAT_ACTIVE_HOURS_END",
    "CRON_ENABLED",
    "TZ",
)


def user_folder() -> str:
    return os.path.expanduser("~/.config/runner")


def find_workspace(given: str | None) -> str | None:
    if named := given or os.environ.get("RUNNER_WORKSPACE"):
        return os.path.abspath(os.path.expanduser(named))
    folder = os.getcwd()
    while not os.path.isdir(candidate := os.path.join(folder, ".octo")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return candidate


def fingerprint(path: str) -> str:
    """Changes whenever the file or folder does; an absent one has a fingerprint too."""
    try:
        found = os.stat(path)
    except OSError:
        return "-"
    return f"{found.st_ino}:{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"


def _setting(root: str) -> str:
    return repr([__version__, root, user_folder(), *map(os.environ.get, OVERRIDES)])


def encode(root: str, inputs: dict[str, str], written: float, until: float) -> bytes:
    """`inputs` maps paths to the fingerprints that they had before they were read."""
    pairs = [part for pair in inputs.items() for part in pair]
    return os.fsencode("\0".join([_setting(root), repr(written), repr(until), *pairs, "end"]))


def idle_until(root: str, now: float) -> float | None:
    """When something next falls due, if the stamp shows that nothing does now."""
    try:
        with open(f"{root}/state/stamp", "rb") as file:
            setting, written, until, *pairs, end = os.fsdecode(file.read()).split("\0")
        if end != "end" or setting != _setting(root) or not float(written) <= now < float(until):
            return None
    except (OSError, ValueError):
        return None
    return float(until) if list(map(fingerprint, pairs[::2])) == pairs[1::2] else None


def skip_tick(root: str, now: float | None = None) -> bool:
    """Whether a tick has nothing to do. If so, it is noted as a good one."""
    now = time.time() if now is None else now
    if idle_until(root, now) is None:
        return False
    try:
        os.utime(f"{root}/state/last-tick", (now, now))
    except OSError:
        return False
    return True
