"""From a tick's results to the ledger, and from there to the files and the channels.

What only a result needs is loaded with the first one, since a tick after an edit has none.
"""

import threading
import time

from runner.core.dates import MINUTE
from runner.core.errors import RunnerError
from runner.core.facts import Beat
from runner.core.outcome import Result
from runner.core.state import Ledger
from runner.engine import presence
from runner.engine.choosing import Picks
from runner.engine.context import Context
from runner.engine.observer import Observer, TickReport
from runner.engine.pace import Pace
from runner.engine.view import open_ledger


class Finisher:
    """Hold the workspace's lock for all but `send_messages` and `fail`."""

    def __init__(self, context: Context, observer: Observer) -> None:
        self._context, self._observer = context, observer
        self.report = TickReport([], [], [])
        self.uncommitted: list[Result] = []
        self._untried: set[str] = set()
        """The effects that this tick has committed, and that no one has begun to apply."""
        self._has_effects = False
        self._pace = Pace(0.25)
        self._sender: threading.Thread | None = None

    @property
    def patience(self) -> float:
        """Seconds until it has something to do, if no run ends before."""
        if self.uncommitted or self.report.errors:
            return 1
        return self._pace.ready_at - time.monotonic() if self._has_effects else MINUTE

    def clear_up(self, own_tick: str) -> None:
        """Finish what earlier ticks have left. Their marks must be in the files before these are read."""
        ledger = open_ledger(self._context)
        if ledger.claims or presence.present(self._context.workspace):
            from runner.engine import liveness

            self._announce(liveness.recover(self._context, self._context.facts(ledger=ledger), own_tick))
        if ledger.effects or ledger.marks:
            self._apply_effects(send=False)

    def commit_results(self, beat: Beat) -> None:
        if not self.uncommitted:
            return
        from runner.core.results import add_result

        commit, facts = Ledger(), self._context.facts(beat, open_ledger(self._context))
        for result in self.uncommitted:
            add_result(commit, result, facts)
        self._commit(commit, ended=[result.claim.id for result in self.uncommitted])
        results, self.uncommitted = self.uncommitted, []
        self._announce(results)

    def commit_picks(self, picks: Picks) -> None:
        self._has_effects |= bool(picks.facts.ledger.effects)
        self._commit(picks.commit, ended=[])
        self._announce(picks.results)

    def prepare_runs(self, picks: Picks) -> None:
        """A task's id, and the output that an `after` job is passed, must be on disk before it starts."""
        claims = picks.commit.claims.values()
        if claims and (picks.commit.marks or any(due.job.after for claim in claims for due in claim.items)):
            self._apply_effects(send=True)

    def keep_up(self, runs_go_on: bool) -> None:
        """While runs go on, files are written at a pace, and messages sent beside them."""
        requests = self._context.store.data.requests
        self._context.outbox.withdraw_requests(lambda name: name in requests and requests[name].is_open)
        if self._has_effects and (self._pace.ready or not runs_go_on):
            self._apply_effects(send=runs_go_on)

    def send_messages(self) -> None:
        self._send_after(self._sender)

    def fail(self, error: Exception) -> None:
        text = str(error)
        if isinstance(error, OSError):
            text = (
                f"Cannot write {error.filename or self._context.workspace.state}: {error.strerror}. "
                "Nothing starts until that is mended; what is due stays due."
            )
        self.report.add_error(text)

    def _commit(self, commit: Ledger, ended: list[str]) -> None:
        self._context.store.commit(commit, {"claims": ended})
        self._untried.update(commit.effects)
        self._has_effects |= bool(commit.effects or commit.marks)

    def _announce(self, results: list[Result]) -> None:
        for result in results:
            self._observer.finished(result)
            if result.outcomes:
                # The records have the full text; a long tick must not hold all of it.
                self.report.results.append(
                    Result(claim=result.claim, outcomes=result.outcomes, costs=result.costs)
                )

    def _apply_effects(self, send: bool) -> None:
        from runner.engine.effects import apply_effects

        pending = self._context.store.read().effects
        has_messages = any(effects.messages for effects in pending.values())
        again, self._untried = not pending.keys() <= self._untried, set()
        with self._pace:
            for failure in apply_effects(self._context, again):
                self.report.add_error(failure)
        self._has_effects = False
        if has_messages and send:
            # In a thread, so that a slow channel holds up no claim.
            self._sender = threading.Thread(target=self._send_after, args=(self._sender,), daemon=True)
            self._sender.start()

    def _send_after(self, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()
        try:
            for message in self._context.outbox.flush(self._context.clock):
                self._observer.delivered(message)
        except (OSError, RunnerError) as error:
            self.fail(error)
