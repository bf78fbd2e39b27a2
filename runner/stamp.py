"""The idle stamp: a cache that lets a tick with nothing to do end before any library is imported.

It lists each input with its fingerprint, and the span of time in which nothing falls due. This
module may import `os`, `sys` and `time` only.
"""

import os
import time

from runner import __version__

TYPE_CHECKING = False  # Importing `typing` would cost more than the whole idle tick.
if TYPE_CHECKING:
    from collections.abc import Iterator

LISTENING = "listening"
"""While this file is in the state, an idle tick also looks for chat messages."""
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
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    return candidate


def repositories(path: str) -> "Iterator[tuple[str, str]]":
    """Each git directory whose work tree holds a path, nearest first, with the path from that tree's top."""
    top = path
    while True:
        folder = f"{top}/.git"
        if os.access(folder, os.F_OK):
            if os.path.isfile(folder):
                folder = _named_git_folder(top)
            if folder and os.path.lexists(f"{folder}/HEAD"):
                yield folder, path[len(top) :]
        if not top:
            return
        top = top.rpartition("/")[0]


def _named_git_folder(top: str) -> str:
    """In a linked worktree or a submodule, `.git` is a file that names the directory."""
    try:
        with open(f"{top}/.git", "rb") as file:
            named = os.fsdecode(file.read()).removeprefix("gitdir:").strip()
    except OSError:
        return ""
    return os.path.realpath(os.path.join(top, named))


def state_folder(root: str) -> str:
    """Where the state belongs: in the git directory, or in `state/` if there is none that can be written.

    State that exists comes first, so a checkout cannot swap it by making the workspace a link or a submodule.
    """
    for git_folder, inside in repositories(root):
        if os.path.isdir(place := f"{git_folder}/runner{inside}/state"):
            return place
    if (real := os.path.realpath(root)) != root:
        place = state_folder(real)
        return f"{root}/state" if place == f"{real}/state" else place
    git_folder, inside = next(repositories(root), ("", ""))
    return f"{git_folder}/runner{inside}/state" if os.access(git_folder, os.W_OK) else f"{root}/state"


def fingerprint(path: str) -> str:
    """Changes whenever the file or folder does; an absent one has a fingerprint too."""
    try:
        found = os.stat(path)
    except OSError:
        return "-"
    return f"{found.st_ino}:{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"


def are_unchanged(fingerprints: dict[str, str]) -> bool:
    """Given each path's fingerprint as it was."""
    return list(map(fingerprint, fingerprints)) == list(fingerprints.values())


def _setting(root: str) -> str:
    return repr([__version__, root, user_folder(), *map(os.environ.get, OVERRIDES)])


def encode(root: str, inputs: dict[str, str], written: float, until: float, errors: str = "") -> bytes:
    """`inputs` maps paths to the fingerprints that they had before they were read.

    `errors` is what a tick has to say about the files for as long as they stay as they are.
    """
    pairs = [part for pair in inputs.items() for part in pair]
    head = [_setting(root), repr(written), repr(until), errors.replace("\0", "")]
    return os.fsencode("\0".join([*head, *pairs, "idle"]))


def skip_tick(root: str, now: float | None = None) -> str | None:
    """None if the tick has work to do. Else it is noted as done, and the errors in the files come back."""
    now = time.time() if now is None else now
    state = state_folder(root)
    try:
        with open(f"{state}/stamp", "rb") as file:
            setting, written, until, errors, *pairs, end = os.fsdecode(file.read()).split("\0")
        if end != "idle" or setting != _setting(root) or not float(written) <= now < float(until):
            return None
        if list(map(fingerprint, pairs[::2])) != pairs[1::2]:
            return None
        os.utime(f"{state}/last-tick", (now, now))
    except (OSError, ValueError):
        return None
    return errors
