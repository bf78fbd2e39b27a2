"""Finding files by pattern, for `watch` and for the notes that hold to-dos."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import translate
from functools import lru_cache
from pathlib import Path

from runner.core.errors import RunnerError
from runner.system.workspace import Workspace

MAX_FILES = 50_000


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def expand(workspace: Workspace, base: Path, pattern: str, note: Callable[[str], object] = str) -> list[str]:
    """The files that match, sorted. A folder stands for all that is in it.

    Wildcards pass over hidden names and the runner's own output. `note` is told of each path whose
    change could alter the result, before it is looked at.
    """
    own = {str(workspace.root / name) for name in ("state", "runs", "journal.md", "journal")}
    whole = os.path.normpath(os.path.join(base, os.path.expanduser(pattern)))
    if os.path.exists(whole) or not is_pattern(pattern):
        start, parts = whole, []
    else:
        # Only the pattern's own parts are wildcards; a bracket in the project's path is not.
        relative = os.path.expanduser(pattern)
        start = "/" if os.path.isabs(relative) else str(base)
        parts = [part for part in relative.split("/") if part not in ("", ".")]
    found: set[str] = set()
    for path in _walk(start, parts, own, note):
        found.add(path)
        if len(found) > MAX_FILES:
            raise RunnerError(f'"{pattern}" matches more than {MAX_FILES:,} files. Narrow it.')
    return sorted(found)


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(translate(pattern))


def _walk(path: str, parts: list[str], own: set[str], note: Callable[[str], object]) -> Iterator[str]:
    if parts and not is_pattern(parts[0]):
        yield from _walk(os.path.normpath(os.path.join(path, parts[0])), parts[1:], own, note)
        return
    note(path)
    if not os.path.isdir(path):
        if not parts and os.path.isfile(path):
            yield path
        return
    first, *rest = parts or ["**"]
    if first == "**":
        rest = rest or ["*"]
        if not is_pattern(rest[0]):
            yield from _walk(path, rest, own, note)
    with os.scandir(path) as listing:
        entries = [entry for entry in listing if entry.path not in own]
    wanted, below = (rest[0], rest[1:]) if first == "**" else (first, rest)
    matches = _compiled(wanted).match if is_pattern(wanted) else None
    for entry in entries:
        if entry.name.startswith(".") and not wanted.startswith("."):
            continue
        if first == "**" and entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, ["**", *rest], own, note)
        if matches and matches(entry.name):
            if below:
                yield from _walk(entry.path, below, own, note)
            elif entry.is_file():
                yield entry.path
