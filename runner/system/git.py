"""Running git on the repository that holds a folder."""

import os
from collections.abc import Mapping
from pathlib import Path

from runner.core.errors import RunnerError

_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX")
"""Git sets these for its hooks, and a hook may call the runner."""
_SECONDS = 30


class GitFailed(RunnerError):
    """Git is missing, refuses the folder, or did not do what it was asked."""


def run(
    folder: Path, *args: str, data: bytes = b"", env: Mapping[str, str] | None = None, may_deny: bool = False
) -> bytes:
    """Git's output. With `may_deny`, exit status 1 is an answer, as it is from `check-ignore`."""
    import subprocess  # Many commands start no process, and save 2 ms.

    own = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=folder,
            input=data,
            env={**own, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **(env or {})},
            capture_output=True,
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitFailed(f"git cannot be run: {error}") from None
    if done.returncode and not (may_deny and done.returncode == 1):
        raise GitFailed(" ".join(done.stderr.decode(errors="replace").split()) or f"git {args[0]} failed")
    return done.stdout


def common_folder(git_folder: Path) -> Path:
    """The git directory that a linked worktree shares with the others."""
    try:
        return (git_folder / (git_folder / "commondir").read_text().strip()).resolve()
    except OSError:
        return git_folder
