"""One run, in a thread of its own."""

import threading
from collections.abc import Callable
from functools import partial

from runner.core.outcome import Outcome, Result
from runner.core.state import Claim
from runner.engine import live
from runner.engine.choosing import Picks
from runner.engine.context import Context
from runner.engine.liveness import interrupted
from runner.engine.observer import Observer
from runner.engine.presence import Presence
from runner.engine.run import execute
from runner.engine.stages import Run
from runner.system.processes import Supervisor


def start(
    context: Context,
    picks: Picks,
    claim: Claim,
    presence: Presence,
    observer: Observer,
    on_result: Callable[[Result], None],
) -> live.Relay:
    supervisor = Supervisor(claim.id, presence.note_process)
    relay = live.Relay(context.workspace, supervisor, context.secrets.redact)
    on_output = partial(observer.output, claim)
    run = Run(context, picks.view.definitions, picks.facts, claim, supervisor, on_output)
    observer.started(claim)
    threading.Thread(target=lambda: on_result(_result_of(run)), daemon=True).start()
    return relay


def _result_of(run: Run) -> Result:
    try:
        return execute(run)
    except Exception as error:
        # A thread that ended without a result would keep its tick waiting for ever.
        outcome: Outcome = interrupted(f"Internal error: {error!r}.")
        return Result(claim=run.claim, outcomes={due.job.id: outcome for due in run.claim.items})
