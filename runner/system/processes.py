"""Child processes: bounded in time and output, and never left behind.

psutil and tempfile are loaded where they are used, since a tick that runs a shell line needs neither.
"""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

from runner.core.variables import RUN_VARIABLE

OUTPUT_LIMIT = 256 * 1024
_SWEEPS = 10
_GRACE = 2.0
"""Seconds between SIGTERM and SIGKILL."""


class Finished(Struct, kw_only=True):
    code: int
    stdout: str
    stderr: str
    timed_out: bool = False
    stopped: bool = False
    """Ended early by `Supervisor.stop` or by `on_output`."""


class _Capture:
    """The start and the end of a stream."""

    def __init__(self, limit: int, show: Callable[[bytes], None] | None) -> None:
        self.half, self.size, self._show = limit // 2, 0, show
        self.head, self.tail = bytearray(), bytearray()

    def add(self, chunk: bytes) -> None:
        if self._show:
            self._show(chunk)
        self.size += len(chunk)
        room = self.half - len(self.head)
        self.head += chunk[:room]
        self.tail += chunk[room:]
        del self.tail[: -self.half]

    def text(self) -> str:
        missing = self.size - len(self.head) - len(self.tail)
        note = f"\n[… {missing:,} bytes left out …]\n".encode() if missing else b""
        return (self.head + note + self.tail).decode(errors="replace")


class Supervisor:
    """Runs the processes of one run, each in a session of its own with no terminal."""

    def __init__(self, run_id: str = "", on_start: Callable[[int], None] | None = None) -> None:
        self.run_id = run_id
        self.stopping = False
        self._on_start = on_start
        self.show: Callable[[bytes], None] = lambda chunk: None
        """Takes what a person who follows the run should see, as it comes."""

    def stop(self) -> None:
        """End the current process, and any later one at once. Safe from any thread."""
        self.stopping = True

    def shell(
        self,
        line: str,
        *,
        cwd: Path,
        env: Mapping[str, str],
        timeout: float,
        on_output: Callable[[bytes], bool | None] | None = None,
    ) -> Finished:
        argv = ["/bin/sh", "-c", line]
        return self.run(argv, cwd=cwd, env=env, timeout=timeout, on_output=on_output, shown=True)

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        timeout: float,
        stdin: str = "",
        limit: int = OUTPUT_LIMIT,
        on_output: Callable[[bytes], bool | None] | None = None,
        sweep: bool = False,
        shown: bool = False,
    ) -> Finished:
        """Run to the end, then end the process group. Raises OSError if the program cannot start.

        `on_output` sees standard output as it comes, and ends the process by returning True.
        `sweep` also ends descendants that left the group, as a timeout always does.
        `shown` passes both streams to `show`.
        """
        with ExitStack() as stack:
            source: IO[bytes] | int = subprocess.DEVNULL
            if stdin:
                from tempfile import TemporaryFile

                source = stack.enter_context(TemporaryFile())
                source.write(stdin.encode(errors="replace"))
                source.seek(0)
            process = stack.enter_context(
                subprocess.Popen(
                    argv,
                    cwd=cwd,
                    env={**env, RUN_VARIABLE: self.run_id} if self.run_id else env,
                    bufsize=0,
                    stdin=source,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            )
            show = self.show if shown else None
            out, err = _Capture(limit, show), _Capture(limit, show)
            # The monotonic clock stands still while the machine sleeps.
            deadline = time.monotonic() + timeout
            try:
                if self._on_start:
                    self._on_start(process.pid)
                ended = self._follow(process, out, err, deadline, on_output)
            finally:
                _end_group(process)
        if self.run_id and (sweep or not ended):
            end_leftovers({self.run_id})
        timed_out = not ended and time.monotonic() >= deadline
        return Finished(
            code=process.returncode,
            stdout=out.text(),
            stderr=err.text(),
            timed_out=timed_out,
            stopped=not ended and not timed_out,
        )

    def _follow(
        self,
        process: "subprocess.Popen[bytes]",
        out: _Capture,
        err: _Capture,
        deadline: float,
        on_output: Callable[[bytes], bool | None] | None,
    ) -> bool:
        """Read until the process exits, not until its pipes close: a background child holds them open."""
        assert process.stdout and process.stderr
        with selectors.PollSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ, out)
            selector.register(process.stderr, selectors.EVENT_READ, err)
            while not self.stopping and time.monotonic() < deadline:
                exited = process.poll() is not None
                if exited:
                    _signal_group(process.pid, signal.SIGKILL)
                elif not selector.get_map():
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.05)
                    continue
                ready = selector.select(0 if exited else 0.05)
                for key, _ in ready:
                    if not (chunk := os.read(key.fd, 1 << 20)):
                        selector.unregister(key.fileobj)
                        continue
                    key.data.add(chunk)
                    if on_output and key.data is out and on_output(chunk):
                        return False
                if exited:
                    return True
        return False


def _signal_group(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        _signal_group(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE)
    _signal_group(process.pid, signal.SIGKILL)
    process.wait()


def end_leftovers(run_ids: set[str], started: Iterable[tuple[int, float]] = ()) -> None:
    """Kill what runs left behind: the groups in `started`, and whatever carries a run's id.

    `started` holds pids with their start times; a pid that another process has since taken is spared.
    """
    import psutil

    for pid, at in started:
        with suppress(psutil.Error):
            if abs(psutil.Process(pid).create_time() - at) < 2:
                _signal_group(pid, signal.SIGKILL)
    for _ in range(_SWEEPS):
        if not _sweep(run_ids):
            return
        time.sleep(0.01)


def _sweep(run_ids: set[str]) -> bool:
    """Whether to look again: a process may fork before it is killed, or end while its child is unseen."""
    import psutil

    again, before = False, psutil.pids()
    for pid in before:
        # On macOS, psutil 7.2 raises SystemError for a process whose environment is closed to it.
        with suppress(psutil.Error, OSError, SystemError):
            environ = (process := psutil.Process(pid)).environ()
            if pid != os.getpid() and environ.get(RUN_VARIABLE) in run_ids:
                process.kill()
                again = True
            # In the middle of an exec, a process shows no environment.
            again |= not environ and process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return again or not set(psutil.pids()) <= set(before)
