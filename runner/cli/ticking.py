"""`tick`. A plain tick comes here without loading typer."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from runner import stamp
from runner.cli.failing import guarded
from runner.cli.output import as_json, complain, say
from runner.cli.progress import Progress
from runner.core.dates import friendly
from runner.core.outcome import FREE
from runner.engine import owner
from runner.engine.observer import TickReport
from runner.engine.tick import Tick
from runner.ops import Session, install_record
from runner.system.workspace import Workspace

_LOG_LIMIT = 512 * 1024


def plain_tick(given: str | None, scheduled: bool) -> int:
    def work() -> int:
        if scheduled:
            _tell_if_missing(given)
            enter_scheduler(Workspace.find(given))
        return tick(Session(given), log=scheduled)

    return guarded(work)


def _tell_if_missing(root: str | os.PathLike[str] | None) -> None:
    if root and not os.path.isdir(root):
        # It loads the channels, which a plain tick seldom needs.
        from runner.ops import missing

        missing.tell(Path(root))


def enter_scheduler(workspace: Workspace) -> None:
    """Take the PATH that `install` recorded, and write to a bounded log."""
    if install := install_record.read(workspace):
        os.environ["PATH"] = install.path
    log = workspace.private(workspace.state) / "tick.log"
    with suppress(OSError):
        if log.exists() and log.stat().st_size > _LOG_LIMIT:
            log.replace(log.with_suffix(".log.1"))
        with log.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)


def tick(session: Session, *, log: bool = False, json: bool = False) -> int:
    owner.require(session.workspace)
    context = session.context()
    # In a thread, so that a slow answer in a chat holds up nothing that is due.
    chat = threading.Thread(target=_poll_chat, args=(session,))
    # A workspace that has just turned chat off still has to leave its bots.
    if listens := context.config.chat.is_on or (session.workspace.state / stamp.LISTENING).exists():
        chat.start()
    progress = Progress(context, log=log, mute=json)
    running = Tick(context, progress)
    report = follow(running, progress, running.run)
    if listens:
        chat.join()
    if not (json or report.results or report.errors) and sys.stdout.isatty():
        wake = running.wake if running.wake != float("inf") else None
        say("Nothing is due." + (f" Next: {friendly(wake, session.clock(), context.zone)}." if wake else ""))
    return conclude(report, json)


def follow(running: Tick, progress: Progress, work: Callable[[], TickReport]) -> TickReport:
    """A signal ends the runs, which are then recorded as interrupted."""
    on_signals(running.stop)
    try:
        return work()
    finally:
        progress.close()


def conclude(report: TickReport, json: bool) -> int:
    if json:
        runs = [
            {
                "id": name,
                "run": result.claim.id,
                "status": outcome.status,
                "text": outcome.text,
                "usage": result.costs.get(name, FREE).usage,
            }
            for result in report.results
            for name, outcome in result.outcomes.items()
        ]
        as_json({"runs": runs, "problems": report.problems, "errors": report.errors})
    else:
        for line in (*report.problems[:20], *report.errors):
            complain(line)
    return 0 if report.ok else 1


def on_signals(stop: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: stop())


def _poll_chat(session: Session) -> None:
    from runner.chat import inbound

    guarded(lambda: inbound.poll(session) and 0)
