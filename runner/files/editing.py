"""Reading a user's file, and changing it without losing anything that they wrote."""

import io
import os
import re
import stat
import time
from collections.abc import Callable
from pathlib import Path

from runner import stamp
from runner.core import fields
from runner.core.errors import NOT_UTF_8, BrokenFile
from runner.system import durable
from runner.system.workspace import Workspace

MAX_BYTES = 8 * 1024 * 1024
MAX_ENTRIES = 50_000
MAX_DEPTH = fields.MAX_DEPTH
_SETTLE = 0.15
"""A file younger than this may be half saved."""
_TRIES = 10
_CONFLICT = re.compile(r"^<{7}(?: |\r?$)", re.MULTILINE)
_BOM = "\ufeff".encode()


def read_bytes(path: Path, label: str, limit: int = MAX_BYTES) -> bytes:
    """An absent file is an empty one."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise BrokenFile(label, 0, "is not a regular file.")
        if found.st_size > limit:
            raise BrokenFile(label, 0, f"is larger than {limit >> 20} MB. Move finished entries elsewhere.")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise BrokenFile(label, 0, f"cannot be read: {error.strerror}.") from None


def decode(data: bytes, label: str) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BrokenFile(label, data.count(b"\n", 0, error.start) + 1, NOT_UTF_8) from None
    if "\0" in text:
        raise BrokenFile(label, line_at(text, text.index("\0")), f"holds a NUL character, or {NOT_UTF_8}")
    if "<<<<<<<" in text and (match := _CONFLICT.search(text)) and "\n>>>>>>>" in text[match.end() :]:
        raise BrokenFile(
            label, line_at(text, match.start()), "has merge conflict markers. Resolve the conflict."
        )
    return text


def read(path: Path, label: str) -> str:
    return decode(read_bytes(path, label), label)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only CR and LF end a line."""
    return io.StringIO(text, newline="").readlines()


def line_end(text: str) -> str:
    match = re.search(r"\r\n|\r|\n", text)
    return match[0] if match else "\n"


def await_settled(workspace: Workspace, path: Path) -> None:
    """Give an editor that saves in place the time to finish. The runner's own writes are whole."""
    for _ in range(_TRIES):
        try:
            age = time.time() - path.stat().st_mtime
        except OSError:
            return
        if not -1 < age < _SETTLE or _last_written(workspace) == stamp.fingerprint(str(path)):
            return
        time.sleep(min(_SETTLE, _SETTLE - age))


def _last_written(workspace: Workspace) -> str:
    try:
        return (workspace.state / "last-write").read_text()
    except OSError:
        return ""


def rewrite(workspace: Workspace, path: Path, change: Callable[[str], str]) -> bool:
    """Apply `change` to the file's text as it is now. It is called again if the file moves meanwhile."""
    label = workspace.label(path)
    with workspace.lock:
        for tries_left in reversed(range(_TRIES)):
            try:
                return _rewrite_once(workspace, path, label, change)
            except durable.Moved:
                if not tries_left:
                    raise
    return False


def _rewrite_once(workspace: Workspace, path: Path, label: str, change: Callable[[str], str]) -> bool:
    seen = stamp.fingerprint(str(path))
    await_settled(workspace, path)
    before = read_bytes(path, label)
    if stamp.fingerprint(str(path)) != seen:
        raise durable.Moved(path)
    after = _BOM * before.startswith(_BOM) + change(decode(before, label)).encode(errors="replace")
    if after == before:
        return False
    if len(after) > MAX_BYTES:
        raise BrokenFile(label, 0, f"would grow past {MAX_BYTES >> 20} MB. Move finished entries elsewhere.")
    if path.exists() and not os.access(path, os.W_OK):
        raise BrokenFile(label, 0, "is read-only.")
    durable.replace(path, after, holding=before)
    (workspace.state / "last-write").write_text(stamp.fingerprint(str(path)))
    if workspace.on_edit:
        workspace.on_edit(path, before, after)
    return True
