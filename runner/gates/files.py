"""Files, a glob or a folder: an event is a file that is new, changed or gone, or a log's new lines."""

import os
import time
from collections.abc import Container
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner import stamp
from runner.core.dates import MINUTE
from runner.core.job import digest
from runner.files import globs
from runner.gates import logs, writers
from runner.gates.contract import MAX_EVENTS, Event, Seen, Snapshot, Source
from runner.gates.file_changes import LINE_PATIENCE, Change, File, Redact, change_of, read_file
from runner.system.workspace import Workspace

_ALL_TEXT_LIMIT = 4 * 1024 * 1024
"""The text that is kept to make diffs from, and that one look turns into events."""
_PREVIEWS = 20
_STALLED = 5 * MINUTE
"""A file that is open, but has not been written to for this long, counts as finished."""
_ENDLESS = MINUTE
"""A known file that is written to for this long, such as a database, counts as changed all the same."""


class Doubt(Struct, frozen=True, omit_defaults=True):
    """Files that changed while the job ran, and that it may have written itself."""

    names: frozenset[str] = frozenset()
    runs: int = 0
    """How many runs in a row have left such files."""
    until: float = 0
    """Before this, they do not wake the job on their own."""
    as_left: dict[str, str] = {}
    """The `write_mark` of each when the run ended."""

    def is_dispelled(self, touched: dict[str, str]) -> bool:
        """Whether one of them was written to after the run, which the job cannot have done."""
        return any(
            name in touched and write_mark(touched[name]) != mark for name, mark in self.as_left.items()
        )


class Cursor(Struct, omit_defaults=True):
    files: dict[str, File] = {}
    unfinished: dict[str, float] = {}
    """Since when each file has been found in the middle of a write."""
    doubt: Doubt = Doubt()
    own_shapes: frozenset[str] = frozenset()
    """The names, without their digits, of files that the job has been seen to write."""


class Files(Source[Cursor]):
    cursor_type = Cursor

    def __init__(self, workspace: Workspace, cwd: str, pattern: str, redact: Redact, eager: bool) -> None:
        """`eager`: the job has no slot at which a file that was put off would come up by itself."""
        self.name, self.key = pattern, f"watch {digest(cwd, pattern)}"
        self._workspace, self._redact, self._eager = workspace, redact, eager
        self._folder: Path = workspace.folder(cwd)

    def look(self, cursor: Cursor | None, now: float) -> Seen[Cursor]:
        if cursor is None:
            return Seen(self._first_sight())
        touched = self.touched(cursor)
        if cursor.doubt.is_dispelled(touched):
            cursor = replace(cursor, doubt=Doubt())
        waits = now < cursor.doubt.until and touched.keys() <= cursor.doubt.names
        if not touched or waits:
            return Seen(cursor, look_at=cursor.doubt.until if touched and self._eager else None)
        unfinished = _unfinished(touched, cursor, now)
        files, events, more = self._read({n: p for n, p in touched.items() if n not in unfinished}, cursor)
        # The longer a write has lasted, the less often it is worth asking.
        times = [now + min(MINUTE, 1 + (now - since) / 4) for since in unfinished.values()]
        if more:
            times.append(now)
        elif self._eager and any(name in files and not files[name].stat for name in touched):
            times.append(now + LINE_PATIENCE)
        return Seen(replace(cursor, files=files, unfinished=unfinished), events, min(times, default=None))

    def touched(self, cursor: Cursor) -> dict[str, str]:
        """The path of each file that may differ from the cursor, by name and in order."""
        known = cursor.files
        present = self._present(known)
        paths = {name: os.path.normpath(self._folder / name) for name in known.keys() - present.keys()}
        paths |= present
        return {
            name: path
            for name, path in sorted(paths.items())
            if name not in known or known[name].stat != stamp.fingerprint(path)
        }

    def change_of(self, name: str, path: str, cursor: Cursor, preview: bool = True) -> Change:
        if _is_older_part(name, cursor.files):
            return Change(None)  # It was first seen while its log was away.
        return change_of(path, name, cursor.files.get(name), self._redact, preview)

    def from_format_1(self, snapshots: dict[str, Snapshot], now: float) -> Cursor:
        files = {}
        for name, old in snapshots.items():
            files[name] = file = File(old.validators.get("stat", ""), old.hash, old.text)
            if logs.is_log(name) and ":" in file.stat:
                inode, size, modified, _ = map(int, file.stat.split(":"))
                file.place = logs.Place(size, "", inode, modified)
        return Cursor({name: file for name, file in files.items() if not _is_older_part(name, files)})

    def _present(self, known: dict[str, File]) -> dict[str, str]:
        prefix, found = f"{self._folder}{os.sep}", {}
        for path in globs.expand(self._workspace, self._folder, self.name):
            name = path.removeprefix(prefix)
            found[name if name.isascii() else os.fsencode(name).decode(errors="replace")] = path
        names = found.keys() | known.keys()
        return {name: path for name, path in found.items() if not _is_older_part(name, names)}

    def _first_sight(self) -> Cursor:
        files, room = {}, _ALL_TEXT_LIMIT
        for name, path in self._present({}).items():
            if file := read_file(path, name, self._redact):
                files[name], room = file, _keep_text(file, room)
        return Cursor(files)

    def _read(self, touched: dict[str, str], cursor: Cursor) -> tuple[dict[str, File], list[Event], bool]:
        """The files as they are now, what happened to them, and whether some were left for later."""
        files, more, size = dict(cursor.files), False, 0
        events: list[Event] = []
        room = _ALL_TEXT_LIMIT - sum(len(file.text or "") for n, file in files.items() if n not in touched)
        for name, path in touched.items():
            if len(events) >= MAX_EVENTS or size > _ALL_TEXT_LIMIT:
                return files, events, True
            change = self.change_of(name, path, cursor, preview=len(events) < _PREVIEWS)
            if change.file:
                files[name], room = change.file, _keep_text(change.file, room)
            else:
                files.pop(name, None)
            events += change.events
            size += sum(len(event.evidence) for event in change.events)
            more = more or change.more
        return files, events, more


def write_mark(path: str) -> str:
    """A file's size and time of writing. Unlike its fingerprint, a new mode or attribute leaves it alone."""
    return ":".join(stamp.fingerprint(path).split(":")[1:3])


def _keep_text(file: File, room: int) -> int:
    """Drop the file's text if there is no room for it. Returns the room that is left."""
    if len(file.text or "") > room:
        file.text = None
    return room - len(file.text or "")


def _is_older_part(name: str, others: Container[str]) -> bool:
    """A rotated log is followed under the log's own name, so it is no new file."""
    if not name.endswith((*"0123456789", ".gz", "old")):
        return False
    log = logs.rotated_from(name)
    return log is not None and log in others and logs.is_log(log)


def _unfinished(touched: dict[str, str], cursor: Cursor, now: float) -> dict[str, float]:
    """The files that are still being written, and since when. A log never finishes, and is read by lines."""
    ages = {name: _age(path) for name, path in touched.items() if not logs.is_log(name)}
    if fresh := [age for age in ages.values() if age < writers.STILL]:
        time.sleep(writers.STILL - min(fresh))
    unfinished = {}
    for name, age in ages.items():
        path, since = touched[name], cursor.unfinished.get(name, now)
        if age >= _STALLED or (name in cursor.files and now - since >= _ENDLESS):
            continue
        if _age(path) < writers.STILL or writers.is_open_for_writing(path):
            unfinished[name] = since
    return unfinished


def _age(path: str) -> float:
    """Seconds since the last write. A time in the future, or a file that is gone, tells nothing."""
    try:
        age = time.time() - os.stat(path).st_mtime
    except OSError:
        return _STALLED
    return age if age >= 0 else _STALLED
