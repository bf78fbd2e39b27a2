"""Locks between processes. The kernel frees them when their holder dies."""

import io
import os
import threading
import time
from pathlib import Path

from runner.core.errors import RunnerError

_POLL = 0.005


class Busy(RunnerError):
    pass


class Lock:
    """A reentrant lock that excludes other threads and other processes."""

    def __init__(self, path: Path, patience: float = 45) -> None:
        self.path = path
        self.patience = patience
        self.threads = threading.RLock()
        """Excludes only this process's threads, which is enough to read a store that they share."""
        self._depth = 0
        self._file: io.FileIO | None = None

    def acquire(self, patience: float = 0) -> bool:
        if not self.threads.acquire(timeout=patience):
            return False
        is_held = False
        try:
            is_held = self._depth > 0 or self._lock_file(patience)
        finally:
            if is_held:
                self._depth += 1
            else:
                self.threads.release()
        return is_held

    def release(self) -> None:
        from filelock import unlock_descriptor

        self._depth -= 1
        try:
            if self._file and not self._depth:
                # Closing alone would leave it held by a child that is just being started.
                with self._file as file:
                    unlock_descriptor(file.fileno())
        finally:
            self.threads.release()

    def _lock_file(self, patience: float) -> bool:
        """By descriptor, since a FileLock takes longer to acquire than a result takes to commit."""
        # Commands that only show things take no lock, and save the tenth of their time that this takes.
        from filelock import lock_descriptor

        deadline = time.monotonic() + patience
        while True:
            file = self._open()
            # Its last holder may have removed the file, and a lock on that excludes no one.
            if lock_descriptor(file.fileno(), blocking=False) and os.fstat(file.fileno()).st_nlink:
                self._file = file
                return True
            file.close()
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL)

    def _open(self) -> io.FileIO:
        try:
            return io.FileIO(self.path, "a", opener=_no_link)
        except FileNotFoundError:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            return io.FileIO(self.path, "a", opener=_no_link)

    def __enter__(self) -> None:
        if not self.acquire(self.patience):
            raise Busy(
                f"Another runner process has held {self.path} for {self.patience:g} s. "
                "If it is stopped or stuck, end it; nothing due is lost meanwhile."
            )

    def __exit__(self, *_: object) -> None:
        self.release()


def _no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o666)
