"""What the entries of a large file were read as, so that a later process need only read the changed ones."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

import runner
from runner import stamp
from runner.system import durable
from runner.system.workspace import Workspace

T = TypeVar("T")
_WORTHWHILE = 4000
"""Characters. A shorter file is read as fast as its memo."""
_TOLERATED = 0.01
"""The share of entries that may be missing from it, since reading them costs less than writing it anew."""


class Memo(Generic[T]):
    """By an entry's text. It is only a cache: one that is lost, damaged or from other code is empty."""

    def __init__(self, path: Path, value_type: Any, settings: str = "") -> None:
        """`settings` is all else that the entries' meaning depends on."""
        self._path = path
        self._head = f"{runner.__version__} {stamp.fingerprint(runner.__file__)} {settings}\n".encode()
        self._stored: dict[str, T] = {}
        self._current: dict[str, T] = {}
        self._missed = 0
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError), path.open("rb") as file:
            if file.readline() == self._head:
                self._stored = msgspec.msgpack.decode(file.read(), type=dict[str, value_type])

    def take(self, text: str) -> T | None:
        """Each value is given out once, so the caller may move it to the line where it stands now."""
        value = self._stored.pop(text, None)
        if value is not None:
            self._current[text] = value
        return value

    def add(self, text: str, value: T) -> None:
        if text not in self._current:
            self._missed += 1
        self._current[text] = value

    def save(self) -> None:
        """Keep what was taken or added. Hold the workspace's lock."""
        if self._missed > _TOLERATED * len(self._current):
            with suppress(OSError):
                self._path.parent.mkdir(exist_ok=True)
                durable.replace(self._path, self._head + msgspec.msgpack.encode(self._current))
        self._missed = 0


def memo_of(
    workspace: Workspace, name: str, text: str, value_type: Any, settings: str = ""
) -> Memo[Any] | None:
    """None if this text of the file is too short to need one."""
    return Memo(workspace.state / "memos" / name, value_type, settings) if len(text) >= _WORTHWHILE else None
