"""journal.md: a line for each event. Past months move to journal/YYYY-MM.md."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from runner.files import journal_place
from runner.system import durable
from runner.system.workspace import Workspace

_ENTRY = r"- (\d{4}-\d\d-\d\d \d\d:\d\d) (\w+) `([^`]+)`(?:: (.*))?"
_MONTH = rb"(?m)^- (\d{4}-\d\d)-\d\d \d\d:\d\d \w+ `.*\n?"
_ESCAPED = r"\\([\\<\[`])"
_BLOCK = 64 * 1024


class Entry(Struct, frozen=True):
    when: str
    """Wall time in the workspace's zone."""
    event: str
    job: str
    text: str


def append(workspace: Workspace, lines: list[str], *, again: bool = False) -> None:
    """Add lines, under the workspace's lock. With `again`, some may be there already."""
    if not lines:
        return
    journal_place.start(workspace)
    path = workspace.journal
    if again:
        recent = _end(path, _BLOCK + 2 * sum(len(line.encode()) for line in lines))
        written = set(recent.decode(errors="replace").splitlines())
        lines = [line for line in lines if line not in written]
    if not lines:
        return
    _archive(workspace, lines[0][2:9].encode())
    end = _end(path, _BLOCK)
    newline = "\r\n" if b"\r\n" in end else "\n"
    lead = f"# Journal{newline}{newline}" if not end else "" if end.endswith(b"\n") else newline
    added = (lead + "".join(line + newline for line in lines)).encode(errors="replace")
    durable.append(path, added)
    if _is_committed(workspace) and (after := path.read_bytes()).endswith(added):
        _note_edit(workspace, path, after.removesuffix(added), after)


def entries(workspace: Workspace) -> Iterator[Entry]:
    """Newest first, through the past months too. Lines that the user wrote are passed over."""
    yield from _entries_in(workspace.journal)
    for path in files(workspace)[1:]:
        yield from _entries_in(path)


def _entries_in(path: Path) -> Iterator[Entry]:
    for line in _backwards(path):
        if entry := parse(line.decode(errors="replace")):
            yield entry


def files(workspace: Workspace) -> list[Path]:
    """This month's file, which may be absent, then the past months, newest first."""
    months = sorted(_months(workspace).glob("????-??.md"), key=str, reverse=True)
    return [workspace.journal, *months]


def parse(line: str) -> Entry | None:
    """None for a line that the runner did not write."""
    if match := re.fullmatch(_ENTRY, line.strip()):
        text = match[4] or ""
        return Entry(match[1], match[2], match[3], re.sub(_ESCAPED, r"\1", text) if "\\" in text else text)
    return None


def _months(workspace: Workspace) -> Path:
    return workspace.journal.with_name("journal")


def _end(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            return file.read()
    except FileNotFoundError:
        return b""


def _backwards(path: Path) -> Iterator[bytes]:
    if not path.is_file():
        return
    with path.open("rb") as file:
        position, partial = file.seek(0, os.SEEK_END), b""
        while position:
            size = min(_BLOCK, position)
            position = file.seek(position - size)
            partial, *lines = (file.read(size) + partial[:_BLOCK]).split(b"\n")
            yield from reversed(lines)
        yield partial


def _archive(workspace: Workspace, month: bytes) -> None:
    """Move the runner's lines of earlier months out. The user's own lines stay where they are."""
    path = workspace.journal
    try:
        with path.open("rb") as file:
            first = re.search(_MONTH, file.read(_BLOCK))
    except FileNotFoundError:
        return
    if not first or first[1] >= month:
        return
    before = path.read_bytes()
    if b"\n<<<<<<< " in before:
        return
    past: dict[bytes, list[bytes]] = {}
    for match in re.finditer(_MONTH, before):
        if match[1] < month:
            past.setdefault(match[1], []).append(match[0] if match[0].endswith(b"\n") else match[0] + b"\n")
    _months(workspace).mkdir(exist_ok=True)
    for name, lines in past.items():
        archive, moved = _months(workspace) / f"{name.decode()}.md", b"".join(lines)
        held = archive.read_bytes() if archive.exists() else b""
        if not held.endswith(moved):
            _replace(workspace, archive, held, (held or b"# Journal, %s\n\n" % name) + moved)
    _replace(
        workspace, path, before, re.sub(_MONTH, lambda line: b"" if line[1] < month else line[0], before)
    )


def _replace(workspace: Workspace, path: Path, before: bytes, after: bytes) -> None:
    durable.replace(path, after, holding=before)
    _note_edit(workspace, path, before, after)


def _is_committed(workspace: Workspace) -> bool:
    return workspace.on_journal_edit is not None and workspace.journal.parent == workspace.root


def _note_edit(workspace: Workspace, path: Path, before: bytes, after: bytes) -> None:
    if workspace.on_journal_edit and _is_committed(workspace):
        workspace.on_journal_edit(path, before, after)
