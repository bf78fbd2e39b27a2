"""Writes that survive a crash whole or not at all."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from runner.core.errors import RunnerError


class Moved(RunnerError):
    """The file changed between being read and being replaced."""


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace(
    path: Path, data: bytes, *, sync: bool = True, unchanged: Callable[[], bool] | None = None
) -> None:
    """Replace a file atomically, through symlinks and with its mode and owner.

    `unchanged` is asked at the last moment; if it says no, nothing is written.
    """
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    # Writers of one file hold a lock, so a fixed name is safe, and a crash leaves one file at most.
    draft = target.with_name(f".{target.name}.runner-tmp")
    try:
        with open(draft, "wb") as file:
            with suppress(FileNotFoundError, PermissionError):
                old = target.stat()
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
            file.write(data)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        if unchanged and not unchanged():
            raise Moved(f"{path.name} kept changing while it was being written. Try again.")
        os.replace(draft, target)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise
    if sync:
        sync_folder(target.parent)


def append(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Add to the end of a file. If the disk is full, the file stays as it was."""
    with open(path, "ab", buffering=0) as file:
        size = file.tell()
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[file.write(rest) :]
            if sync:
                os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
    if sync and not size:
        sync_folder(path.parent)
