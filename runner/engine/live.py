"""Lets another process follow a run, and stop it: state/running/RUN.out and RUN.stop."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from runner.system import durable
from runner.system.processes import Supervisor
from runner.system.workspace import Workspace

_SHOWN = 32 * 1024
"""Bytes from the end of the output."""


class Relay:
    """One run's side of it. Its tick calls `pass_on` now and then, so a short run touches no file."""

    def __init__(self, workspace: Workspace, supervisor: Supervisor, redact: Callable[[str], str]) -> None:
        self._workspace, self.supervisor, self._redact = workspace, supervisor, redact
        self._tail = self._written = b""
        supervisor.show = self._add

    def pass_on(self) -> None:
        """Give `output` what the supervisor has shown, and the supervisor a wish to stop."""
        run = self.supervisor.run_id
        if _path(self._workspace, run, "stop").exists():
            self.supervisor.stop()
        if (tail := self._tail) != self._written:
            self._written, out = tail, _path(self._workspace, run, "out")
            with suppress(OSError):
                out.parent.mkdir(exist_ok=True)
                durable.replace(out, self._redact(_whole_lines(tail)).encode(), sync=False)

    def close(self) -> None:
        forget(self._workspace, self.supervisor.run_id)

    def _add(self, chunk: bytes) -> None:
        self._tail = (self._tail + chunk[-_SHOWN:])[-_SHOWN:]


def output(workspace: Workspace, run: str) -> str:
    try:
        return _path(workspace, run, "out").read_text(errors="replace")
    except FileNotFoundError:
        return ""


def ask_to_stop(workspace: Workspace, run: str) -> None:
    path = _path(workspace, run, "stop")
    path.parent.mkdir(exist_ok=True)
    path.touch()


def forget(workspace: Workspace, run: str) -> None:
    """Remove a run's files, once it has ended or its tick has died."""
    for kind in ("out", "stop"):
        with suppress(OSError):
            _path(workspace, run, kind).unlink()


def _path(workspace: Workspace, run: str, kind: str) -> Path:
    return workspace.state / f"running/{run}.{kind}"


def _whole_lines(data: bytes) -> str:
    """Half of a secret would pass redaction, so a line that is cut at either end is left out."""
    lines = data.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n").split("\n")[:-1]
    return "\n".join(lines[1:] if len(data) == _SHOWN else lines)
