"""Durable tables in one file: a line with a snapshot, then a line for each commit.

A commit costs its own size, not the state's. A line without its end was never committed. Reading
needs no lock; a writer holds one, and reads before it commits.
"""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from runner.core.errors import RunnerError
from runner.system import durable

T = TypeVar("T", bound=Struct)
_SLACK = 256 * 1024
"""The file is rewritten once its commits outweigh the snapshot by this much."""


class Damaged(RunnerError):
    pass


class _Line(Struct, omit_defaults=True):
    version: int = 0
    put: msgspec.Raw = msgspec.Raw(b"{}")
    drop: dict[str, list[str]] = {}


class Store(Generic[T]):
    """`tables` is a Struct in which each field is a dict with a default."""

    def __init__(self, path: Path, tables: type[T], version: int = 1) -> None:
        self.path = path
        self._tables, self._version = tables, version
        self._decoder = msgspec.json.Decoder(tables)
        self._file: io.FileIO | None = None
        self._offset = self._snapshot = self._dropped = 0
        self._torn = b""
        self.data = tables()

    @property
    def exists(self) -> bool:
        """Whether the last `read` found a file."""
        return self._offset > 0

    @property
    def current(self) -> bool:
        """Whether no one else has committed since the last `read`."""
        try:
            found = os.stat(self.path)
        except FileNotFoundError:
            return not self._offset
        return self._is_open(found) and found.st_size == self._offset

    def _is_open(self, found: os.stat_result) -> bool:
        # The open file pins its inode, so a rewritten store cannot reuse the number.
        return self._file is not None and os.path.samestat(found, os.fstat(self._file.fileno()))

    def read(self) -> T:
        """The tables as of now. Change them only through `commit`."""
        try:
            found = os.stat(self.path)
            if not self._file or not self._is_open(found) or found.st_size < self._offset:
                self._forget()
                self._file = io.FileIO(self.path)
        except FileNotFoundError:
            self._forget()
            return self.data
        self._file.seek(self._offset)
        *lines, self._torn = self._file.readall().split(b"\n")
        try:
            for line in lines:
                self._replay(line)
            if not self._offset:
                raise msgspec.DecodeError("no snapshot")
        except (msgspec.DecodeError, UnicodeDecodeError, AttributeError) as error:
            self._forget()
            raise Damaged(f"{self.path} is damaged ({error}).") from None
        return self.data

    def commit(self, put: T | None = None, drop: Mapping[str, Iterable[str]] | None = None) -> None:
        """Set the rows in `put` and delete those in `drop`, all or none, and durably."""
        put = self._tables() if put is None else put
        dropped = {table: keys for table, rows in (drop or {}).items() if (keys := list(rows))}
        if not dropped and not any(msgspec.structs.astuple(put)):
            return
        if not self._offset or self._offset > 2 * self._snapshot + _SLACK or self._is_mostly_dropped():
            self._compact()
        elif self._torn:
            os.truncate(self.path, self._offset)
        line = msgspec.json.encode({"put": put, "drop": dropped}) + b"\n"
        durable.append(self.path, line)
        self._offset, self._torn = self._offset + len(line), b""
        self._apply(put, dropped)

    def set_aside(self) -> Path:
        """Keep a damaged file under another name, and start empty."""
        self._forget()
        return self.path.replace(self.path.with_suffix(".damaged"))

    def _is_mostly_dropped(self) -> bool:
        return self._offset > _SLACK and self._dropped > 4 * sum(map(len, msgspec.structs.astuple(self.data)))

    def _compact(self) -> None:
        line = msgspec.json.encode({"version": self._version, "put": self.data}) + b"\n"
        durable.replace(self.path, line)
        self._close()
        self._file = io.FileIO(self.path)
        self._offset, self._snapshot, self._dropped = len(line), len(line), 0

    def _replay(self, raw: bytes) -> None:
        line = msgspec.json.decode(raw, type=_Line)
        if not self._offset:
            if line.version > self._version:
                raise RunnerError(f"{self.path} was written by a newer runner. Upgrade this one.")
            self._snapshot = len(raw)
        self._apply(self._decoder.decode(line.put), line.drop)
        self._offset += len(raw) + 1

    def _apply(self, put: T, drop: Mapping[str, list[str]]) -> None:
        for table, keys in drop.items():
            rows: dict[str, Any] = getattr(self.data, table)
            self._dropped += len(keys)
            for key in keys:
                rows.pop(key, None)
        for table in put.__struct_fields__:
            getattr(self.data, table).update(getattr(put, table))

    def _forget(self) -> None:
        self._close()
        self.data = self._tables()
        self._offset = self._snapshot = self._dropped = 0
        self._torn = b""

    def _close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    __del__ = _close
