"""Telling a tick that is at work from one that died."""

import os
import time
from contextlib import suppress
from pathlib import Path

from runner.system import durable
from runner.system.locks import Lock
from runner.system.workspace import Workspace


class Presence:
    """A lock that a tick holds while it has runs, and the list of the processes that it started."""

    def __init__(self, workspace: Workspace, name: str = "") -> None:
        self.name = name or f"{os.getpid()}-{os.urandom(4).hex()}"
        self._path = workspace.state / "live" / self.name
        self._pids = Path(f"{self._path}.pids")
        self._lock: Lock | None = None

    def take(self) -> bool:
        """False if its tick is alive elsewhere."""
        if self._lock is None:
            self._path.parent.mkdir(exist_ok=True)
            lock = Lock(self._path)
            self._lock = lock if lock.acquire() else None
        return self._lock is not None

    def leave(self) -> None:
        if self._lock:
            for path in (self._pids, self._path):
                with suppress(OSError):
                    path.unlink()
            self._lock.release()
            self._lock = None

    def note_process(self, pid: int) -> None:
        with suppress(OSError):
            durable.append(self._pids, f"{pid} {time.time()}\n".encode(), sync=False)

    def processes(self) -> list[tuple[int, float]]:
        lines = self._pids.read_text().split("\n")[:-1] if self._pids.exists() else []
        found = []
        for line in lines:
            with suppress(ValueError):
                pid, at = line.split()
                found.append((int(pid), float(at)))
        return found


def present(workspace: Workspace) -> set[str]:
    """The ticks that have not left, dead or alive."""
    folder = workspace.state / "live"
    return {name.removesuffix(".pids") for name in os.listdir(folder)} if folder.is_dir() else set()
