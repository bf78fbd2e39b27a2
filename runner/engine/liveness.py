"""Clearing up after a tick that died."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from runner.core.dates import HOUR, format_duration
from runner.core.facts import Facts
from runner.core.notices import notice
from runner.core.outcome import Interrupted, Outcome, Result
from runner.core.results import add_result
from runner.core.state import Claim, Ledger
from runner.engine import asks, live
from runner.engine.context import Context
from runner.engine.presence import Presence, present
from runner.engine.stages import Candidate
from runner.system import processes
from runner.system.processes import Supervisor
from runner.system.workspace import Workspace


@contextmanager
def supervised(workspace: Workspace) -> Iterator[Supervisor]:
    """For a model call outside any run. If this process dies, the next tick ends what it started."""
    presence = Presence(workspace)
    with workspace.lock:
        presence.take()
        (workspace.state / "stamp").unlink(missing_ok=True)
    try:
        yield Supervisor(on_start=presence.note_process)
    finally:
        presence.leave()


def interrupted(cause: str) -> Interrupted:
    return Interrupted(f"{cause} What it had done by then is unknown, so it is not repeated unasked.")


def recover(context: Context, facts: Facts, own: str) -> list[Result]:
    """Report the runs of dead ticks as interrupted, and end what they left running. Hold the lock."""
    claims, results = facts.ledger.claims, []
    for name in ({claim.tick for claim in claims.values()} | present(context.workspace)) - {own}:
        runs = [claim for claim in claims.values() if claim.tick == name]
        commit, presence = Ledger(), Presence(context.workspace, name)
        if not presence.take():
            for claim in runs:
                _report_if_stuck(claim, commit, facts)
            context.store.commit(commit)
            continue
        try:
            processes.end_leftovers({claim.id for claim in runs}, presence.processes())
            for claim in runs:
                live.forget(context.workspace, claim.id)
                results.append(_cut_off(context, claim))
                add_result(commit, results[-1], facts)
            context.store.commit(commit, {"claims": [claim.id for claim in runs]})
        finally:
            presence.leave()
    return results


def _cut_off(context: Context, claim: Claim) -> Result:
    """A run that had asked something before its tick died waits for the answer, like any other."""
    if any(plan.attempts.claim == claim.id for plan in context.store.data.plans.values()):
        # It had got no further than planning, so its jobs stay due.
        return Result(claim=claim)
    candidates = [Candidate.resumed(due) for due in claim.items if not due.look_only]
    account = "\n".join(
        [*(f"It ran: {line}" for line in claim.ran), "It was cut off, and may have done more."]
    )
    outcomes: dict[str, Outcome] = {c.job.id: interrupted("The tick that ran it died.") for c in candidates}
    return Result(
        claim=claim, outcomes=outcomes | asks.waiting_outcomes(context, claim, candidates, account=account)
    )


def _report_if_stuck(claim: Claim, commit: Ledger, facts: Facts) -> None:
    """A live tick enforces the timeout itself, so a run far beyond it means that the tick is stopped."""
    age = time.monotonic() - claim.awake
    if age > (len(claim.items) + 2) * claim.job.seconds_allowed + HOUR / 6:
        text = (
            f"It started {format_duration(age)} ago, and its tick (process {claim.tick.partition('-')[0]}) "
            "is not responding. End that process; the job then carries on."
        )
        notice(commit, facts, f"stuck {claim.id}", f"{claim.job.title} is stuck", text, claim.job)
