"""Durable tables in one file: a line with a snapshot, then a line for each commit.

A commit costs its own size, not the state's. A line without its end was never committed. Reading
needs no lock; a writer holds one, and reads before it commits.
"""

import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from runner.core.errors import RunnerError
from runner.system import durable

T = TypeVar("T", bound=Struct)
PlainTables = dict[str, dict[str, Any]]
_RawTables = dict[str, msgspec.Raw]
Migration = Callable[[PlainTables], PlainTables]
"""From the whole tables of one version to those of the next. A table that was never written is absent."""
_SLACK = 256 * 1024
"""The file is rewritten once its commits outweigh the snapshot by this much."""


class Damaged(RunnerError):
    pass


class _Line(Struct, omit_defaults=True):
    version: int = 0
    put: _RawTables = {}
    drop: dict[str, list[str]] = {}


class Store(Generic[T]):
    """`tables` is a Struct in which each field is a dict with a default.

    Each migration makes a new version. An older file is migrated as it is read, and rewritten by the
    first commit, unless `is_in_use` says of its tables that an older process has yet to write to it.
    """

    def __init__(
        self,
        path: Path,
        tables: type[T],
        migrations: Sequence[Migration] = (),
        is_in_use: Callable[[T], bool] = lambda _: False,
    ) -> None:
        self.path = path
        self._tables, self._migrations = tables, migrations
        self._version = len(migrations) + 1
        self._is_in_use = is_in_use
        self._migrated = self._must_wait = False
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

    def _can_read_on(self, found: os.stat_result) -> bool:
        """Whether the tables in memory need only the lines that were added since."""
        if self._migrated and found.st_size != self._offset:
            return False
        return self._is_open(found) and found.st_size >= self._offset

    def read(self) -> T:
        """The tables as of now. Change them only through `commit`."""
        try:
            found = os.stat(self.path)
            if not self._file or not self._can_read_on(found):
                self._forget()
                self._file = io.FileIO(self.path)
        except FileNotFoundError:
            self._forget()
            return self.data
        if self._offset and found.st_size == self._offset:
            self._torn = b""
            return self.data
        self._file.seek(self._offset)
        *lines, self._torn = self._file.readall().split(b"\n")
        try:
            if self._offset:
                self._replay(lines)
            else:
                self._load(lines)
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
        if self._migrated and self._must_wait:
            raise RunnerError(
                "An older runner still has a run under way. This one starts when that has ended."
            )
        if not self._offset or self._migrated or self._is_wasteful():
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

    def _is_wasteful(self) -> bool:
        if self._offset > 2 * self._snapshot + _SLACK:
            return True
        return self._offset > _SLACK and self._dropped > 4 * sum(map(len, msgspec.structs.astuple(self.data)))

    def _compact(self) -> None:
        line = msgspec.json.encode({"version": self._version, "put": self.data}) + b"\n"
        durable.replace(self.path, line)
        self._close()
        self._file = io.FileIO(self.path)
        self._offset, self._snapshot, self._dropped = len(line), len(line), 0
        self._migrated = False

    def _load(self, lines: list[bytes]) -> None:
        if not lines:
            raise msgspec.DecodeError("no snapshot")
        snapshot = msgspec.json.decode(lines[0], type=_Line)
        if snapshot.version > self._version:
            raise RunnerError(f"{self.path} was written by a newer runner. Upgrade this one.")
        self._snapshot = len(lines[0])
        if snapshot.version == self._version:
            self.data, self._offset = self._decode(snapshot.put), len(lines[0]) + 1
            self._replay(lines[1:])
        else:
            self._migrate(lines, max(snapshot.version, 1))

    def _replay(self, lines: list[bytes]) -> None:
        for raw in lines:
            line = msgspec.json.decode(raw, type=_Line)
            self._apply(self._decode(line.put), line.drop)
            self._offset += len(raw) + 1

    def _migrate(self, lines: list[bytes], version: int) -> None:
        tables = _plain_tables(lines)
        try:
            for migration in self._migrations[version - 1 :]:
                tables = migration(tables)
        except (LookupError, TypeError, ValueError) as error:
            raise msgspec.DecodeError(f"a row does not fit version {version}: {error!r}") from None
        self.data = msgspec.json.decode(msgspec.json.encode(tables), type=self._tables)
        self._offset, self._migrated = sum(len(line) + 1 for line in lines), True
        self._must_wait = self._is_in_use(self.data)

    def _decode(self, found: _RawTables) -> T:
        """Table by table, since making the decoders of the empty ones would take longer than all else."""
        known = found.keys() & self._tables.__struct_fields__
        return self._tables(**{name: _decoder(self._tables, name).decode(found[name]) for name in known})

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
        self._torn, self._migrated = b"", False

    def _close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    __del__ = _close


@cache
def _decoder(tables: type[Struct], name: str) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(tables.__annotations__[name])


def _plain_tables(lines: list[bytes]) -> PlainTables:
    tables: PlainTables = {}
    for raw in lines:
        line = msgspec.json.decode(raw, type=_Line)
        for table, keys in line.drop.items():
            for key in keys:
                tables.get(table, {}).pop(key, None)
        for table, rows in line.put.items():
            tables.setdefault(table, {}).update(msgspec.json.decode(rows, type=dict[str, Any]))
    return tables
