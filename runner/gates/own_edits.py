"""Telling a job's own edits from those that someone else made while it ran.

The system does not say who wrote a file. A change that the run accounts for is its own. Any other wakes
the job again, so that a file dropped during a run is not lost. If run after run leaves such a file, even
after a pause, then the job writes them itself, and files with such names stop waking it.
"""

import os
import re
import time
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from msgspec.structs import replace

from runner.core.dates import HOUR, MINUTE
from runner.core.needs import ToolCall
from runner.gates import logs, outputs
from runner.gates.contract import Event, Seen
from runner.gates.file_changes import File
from runner.gates.files import Cursor, Doubt, Files, write_mark

Author = Literal["job", "someone else", "unknown"]
CLOCK_LAG = 0.02
"""The times of files come from a clock that lags by up to one tick of the kernel."""
_COMMAND_PAUSES = (0, 0, MINUTE)
_AGENT_PAUSES = (0, 6 * HOUR)
"""How long doubted files wait, after the first run in a row that left some, the second, and so on."""
_RUNS_IN_A_PAUSE = 5
"""A pause lasts at least as long as so many runs, or a stream that meets each run could miss it."""


@dataclass(frozen=True)
class Run:
    """What is known of a run that could write."""

    calls: tuple[ToolCall, ...]
    is_command: bool
    began: float
    woken_by: frozenset[str]
    """The names of the files in its evidence."""
    shell_text: str
    """Its shell lines, with the scripts that they name."""

    @property
    def is_opaque(self) -> bool:
        return any(call.effect == "unknown" for call in self.calls)

    def mentions(self, name: str) -> bool:
        return self._has(_as_word(name), ("named files", "unknown"))

    def writes_to(self, name: str) -> bool:
        """A command that names a log most likely reads it, unless it sends its output there."""
        redirected = rf"(?:>|\btee\b(?: -a)?)\s*[^\s|;&]*{_as_word(name)}"
        return self._has(_as_word(name), ("named files",)) or self._has(redirected, ("unknown",))

    def _has(self, pattern: str, effects: tuple[str, ...]) -> bool:
        return any(re.search(pattern, " ".join(c.arguments)) for c in self.calls if c.effect in effects)


def take_own_edits(source: Files, cursor: Cursor, run: Run, now: float) -> Seen[Cursor]:
    """Move the cursor past the run's own edits. Their events do not wake the job."""
    touched = {name: path for name, path in source.touched(cursor).items() if _is_since(path, run.began)}
    authors = {name: _author(name, path, cursor.files, run) for name, path in touched.items()}
    # A file of such a name that came while the job was not running shows that others write them too.
    shapes = cursor.own_shapes - {_shape(name) for name in run.woken_by - cursor.doubt.names}
    doubted = {name for name, by in authors.items() if by == "unknown" and _shape(name) not in shapes}

    doubt, pauses = Doubt(), _COMMAND_PAUSES if run.is_command else _AGENT_PAUSES
    in_a_row = cursor.doubt.runs if run.woken_by and run.woken_by <= cursor.doubt.names else 0
    if doubted and in_a_row < len(pauses):
        pause: float = pauses[in_a_row]
        if pause:
            pause = max(pause, _RUNS_IN_A_PAUSE * (time.time() - run.began))
        as_left = {name: write_mark(touched[name]) for name in doubted}
        doubt = Doubt(frozenset(doubted), in_a_row + 1, now + pause, as_left)
    else:
        shapes |= set(map(_shape, doubted))

    files = dict(cursor.files)
    events: list[Event] = []
    for name, author in authors.items():
        if author == "someone else" or name in doubt.names:
            continue
        change = source.change_of(name, touched[name], cursor, preview=False)
        if change.file:
            files[name] = change.file
        else:
            files.pop(name, None)
        events += [replace(e, role="own" if author == "job" else "probably own") for e in change.events]
    return Seen(replace(cursor, files=files, doubt=doubt, own_shapes=shapes), events)


def _author(name: str, path: str, known: dict[str, File], run: Run) -> Author:
    is_log = logs.is_log(name)
    if run.writes_to(name) if is_log else run.mentions(name):
        return "job"
    if not run.is_opaque:
        return "someone else"
    if not os.path.exists(path):
        return "job"
    if name not in known:
        is_output = outputs.is_output(name, run.shell_text, run.woken_by)
        return "job" if is_output or _is_made_from_evidence(name, path, known, run) else "unknown"
    if is_log:
        return "unknown"
    # An agent's command may have edited any file, and asking it again has a price.
    return "job" if name in run.woken_by or not run.is_command else "unknown"


def _is_made_from_evidence(name: str, path: str, known: dict[str, File], run: Run) -> bool:
    """Whether it is a file of the evidence that was moved, or one such as a.pdf.txt beside a.pdf."""
    if str(PurePath(name).with_suffix("")) in run.woken_by and PurePath(name).suffix:
        return True
    found = os.stat(path)
    same_file = f"{found.st_ino}:{found.st_size}:{found.st_mtime_ns}:"
    return any(known[other].stat.startswith(same_file) for other in run.woken_by if other in known)


def _is_since(path: str, began: float) -> bool:
    """A file that is gone has left its time on its folder."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return os.stat(path).st_ctime >= began - CLOCK_LAG


def _as_word(name: str) -> str:
    return rf"(?<![\w.-]){re.escape(PurePath(name).name)}(?![\w-]|\.\w)"


def _shape(name: str) -> str:
    return re.sub(r"\d+", "#", name)
