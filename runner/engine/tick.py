"""One tick: choose what is due, run it, finish its results, and choose again as runs end."""

from collections.abc import Callable

from runner.core.errors import Problem, RunnerError
from runner.core.facts import Beat
from runner.engine import idling, owner, ping, trusting
from runner.engine.choosing import Chosen, DueWork, Picks
from runner.engine.context import Context
from runner.engine.finishing import Finisher
from runner.engine.observer import Observer, TickReport
from runner.engine.presence import Presence
from runner.engine.view import View
from runner.engine.workers import Workers

_COMMIT_TRIES = 10
"""A second apart. A result that still cannot be stored is reported as interrupted by a later tick."""


class Tick:
    def __init__(self, context: Context, observer: Observer | None = None) -> None:
        self.context, observer = context, observer or Observer()
        self._presence = Presence(context.workspace)
        self._workers = Workers(context, self._presence, observer)
        self._finisher = Finisher(context, observer)
        self._claiming = True
        self._wake: float | None = None

    @property
    def wake(self) -> float | None:
        """When something next falls due, once the tick has read the files."""
        return self._wake

    def stop(self, grace: float = 0) -> None:
        """Claim nothing more, and interrupt the runs that outlast `grace`. Safe in a signal handler."""
        self._claiming = False
        self._workers.interrupt_after(grace)

    def run(self) -> TickReport:
        """Run all that is due."""
        return self._tick(DueWork(self.context, self._presence.name))

    def run_now(self, choose: Callable[[View, Picks], None]) -> TickReport:
        """Run what `choose` claims, and nothing else."""
        return self._tick(Chosen(self.context, self._presence.name, choose))

    def _tick(self, chooser: DueWork | Chosen) -> TickReport:
        owner.require(self.context.workspace)
        workers, finisher, failures = self._workers, self._finisher, 0
        try:
            while failures < _COMMIT_TRIES:
                try:
                    with self.context.workspace.lock:
                        self._commit_and_claim(chooser)
                except (OSError, RunnerError) as error:
                    self._stop_for(error)
                    failures += not workers.busy
                if workers.busy or finisher.uncommitted:
                    finisher.uncommitted += workers.wait(finisher.patience)
                elif not (self._claiming and chooser.has_more):
                    break
        finally:
            workers.interrupt()
            self._presence.leave()
        if chooser.view:
            finisher.send_messages()
            self._wind_up(chooser.view, is_whole=isinstance(chooser, DueWork))
        return finisher.report

    def _commit_and_claim(self, chooser: DueWork | Chosen) -> None:
        finisher = self._finisher
        if chooser.view is None:
            trusting.prepare(self.context, is_whole=isinstance(chooser, DueWork))
            finisher.clear_up(self._presence.name)
        finisher.commit_results(chooser.view.definitions.beat if chooser.view else Beat())
        for picks in chooser.picks() if self._claiming else ():
            self._wake = picks.view.wake
            if picks.commit.claims:
                self._presence.take()
            finisher.commit_picks(picks)
            try:
                finisher.prepare_runs(picks)
            finally:
                self._workers.start(picks)
        finisher.keep_up(self._workers.busy)

    def _stop_for(self, error: Exception) -> None:
        """With runs under way, the tick stays for their results."""
        if isinstance(error, RunnerError) and not (self._workers.busy or self._finisher.uncommitted):
            raise error
        self._claiming = False
        self._finisher.fail(error)

    def _wind_up(self, view: View, is_whole: bool) -> None:
        context, report = self.context, self._finisher.report
        report.problems = view.definitions.errors
        try:
            if is_whole and not report.errors and (fault := ping.ping_if_due(context)):
                report.problems = [*report.problems, Problem("config.toml", 0, fault, warning=True)]
            with context.workspace.lock:
                self._wake = wake = idling.tidy_up(context, view)
                if is_whole and not report.errors:
                    idling.note_good_tick(context, view, wake)
                    if idling.is_due_again(view):
                        self._wake = context.clock()
        except OSError as error:
            self._finisher.fail(error)
