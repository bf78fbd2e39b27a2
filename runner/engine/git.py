"""`git_commit`: committing the runner's own edits, and nothing else.

Each edit is remembered as the file's bytes before and after. It is then merged onto the committed
version, so the user's uncommitted lines in the same file stay uncommitted.
"""

import os
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from runner.system import durable
from runner.system.workspace import Workspace

_Edits = dict[str, list[tuple[bytes, bytes]]]
_IN_PROGRESS = (
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "BISECT_LOG",
    "rebase-merge",
    "rebase-apply",
    "index.lock",
)
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "runner"), ("EMAIL", "runner@localhost"))
}
_KEPT = 20
"""Edits per file that wait for a commit. Older ones are left for the user to commit."""


def _pending(workspace: Workspace) -> _Edits:
    try:
        return msgspec.msgpack.decode((workspace.state / "uncommitted").read_bytes(), type=_Edits)
    except (OSError, msgspec.DecodeError):
        return {}


def note_edit(workspace: Workspace, path: Path, before: bytes, after: bytes) -> None:
    edits = _pending(workspace)
    steps = edits.setdefault(os.path.realpath(path), [])
    if steps and steps[-1][1] == before:
        before = steps.pop()[0]
    steps[:] = [*steps, (before, after)][-_KEPT:]
    with suppress(OSError):
        durable.replace(workspace.state / "uncommitted", msgspec.msgpack.encode(edits), sync=False)


def commit_edits(workspace: Workspace) -> bool:
    """Hold the lock. False if they must wait, as during a merge or a rebase."""
    if edits := _pending(workspace):
        try:
            if not _Repository(workspace).commit(edits):
                return False
        except (OSError, subprocess.SubprocessError):
            return False
        (workspace.state / "uncommitted").unlink()
    return True


class _Repository:
    def __init__(self, workspace: Workspace) -> None:
        self._top = workspace.root
        self._env = {
            k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
        } | _AUTHOR

    def commit(self, edits: _Edits) -> bool:
        found = (
            self._git("rev-parse", "--show-toplevel", "--absolute-git-dir", check=False).decode().splitlines()
        )
        if len(found) != 2:
            return True
        self._top, folder = map(Path, found)
        branch = self._git("symbolic-ref", "-q", "HEAD", check=False)
        if not branch or any((folder / name).exists() for name in _IN_PROGRESS):
            return False
        head = self._git("rev-parse", "-q", "--verify", "HEAD", check=False).decode().strip()
        inside = {
            str(Path(p).relative_to(self._top)): steps
            for p, steps in edits.items()
            if Path(p).is_relative_to(self._top)
        }
        with TemporaryDirectory() as scratch:
            self._scratch = Path(scratch)
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self._git("read-tree", head or "--empty", env=index)
            names = [name for name, steps in inside.items() if self._apply(name, steps, index)]
            if names:
                tree = self._git("write-tree", env=index).decode().strip()
                message = f"runner: update {', '.join(Path(name).name for name in names)}"
                commit = (
                    self._git("commit-tree", tree, *(["-p", head] if head else []), "-m", message)
                    .decode()
                    .strip()
                )
                self._git("update-ref", "-m", message, "HEAD", commit, head)
            # The user's index gets the same edits, or their next commit would undo these.
            for name, steps in inside.items():
                self._apply(name, steps, {})
        return True

    def _apply(self, name: str, steps: list[tuple[bytes, bytes]], index: dict[str, str]) -> bool:
        """Merge the edits onto the file's version in an index. False if that changes nothing."""
        listed = self._git("--literal-pathspecs", "ls-files", "--stage", "--", name, env=index).split()
        if not listed and (steps[0][0] or self._git("check-ignore", "--", name, check=False)):
            return False
        mode = listed[0].decode() if listed else "100644"
        start = content = self._git("cat-file", "blob", listed[1].decode()) if listed else b""
        for step in steps:
            content = self._merged(content, *(self._as_stored(name, data) for data in step))
        if content != start:
            blob = self._git("hash-object", "-w", "--stdin", data=content).decode().strip()
            self._git("update-index", "--add", "--cacheinfo", mode, blob, name, env=index)
        return content != start

    def _as_stored(self, name: str, data: bytes) -> bytes:
        """With the line ends that git keeps for this path."""
        blob = self._git("hash-object", "-w", "--stdin", "--path", name, data=data)
        return self._git("cat-file", "blob", blob.decode().strip())

    def _merged(self, content: bytes, before: bytes, after: bytes) -> bytes:
        """An edit that touches uncommitted lines is left for the user's own commit."""
        if content in (before, after):
            return after
        paths = [self._scratch / name for name in ("content", "before", "after")]
        for path, data in zip(paths, (content, before, after), strict=True):
            path.write_bytes(data)
        try:
            return self._git("merge-file", "-p", *map(str, paths))
        except subprocess.CalledProcessError:
            return content

    def _git(
        self, *args: str, data: bytes = b"", env: dict[str, str] | None = None, check: bool = True
    ) -> bytes:
        full_env = self._env | (env or {})
        return subprocess.run(
            ["git", *args],
            cwd=self._top,
            input=data,
            env=full_env,
            capture_output=True,
            check=check,
            timeout=20,
        ).stdout
