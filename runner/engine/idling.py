"""The end of a tick: when the next one has work, and the stamp that lets those before it end at once."""

import os

from runner import stamp
from runner.core.dates import MINUTE
from runner.core.message import printable
from runner.engine import git, ping, presence
from runner.engine.context import Context
from runner.engine.view import View
from runner.system import durable

_ERRORS = 20


def tidy_up(context: Context, view: View) -> float:
    """Returns when something next falls due by time alone. Hold the lock."""
    context.keep_route()
    for path in context.outbox.watched():
        context.note(path)
    now, wake = context.clock(), min(view.wake, ping.next_ping(context))
    if (retry := context.outbox.next_retry(now)) is not None:
        wake = min(wake, retry)
    if context.config.git_commit and not git.commit_edits(context.workspace):
        wake = min(wake, now + MINUTE)
    return wake


def is_due_again(view: View) -> bool:
    """Whether a job that has had its turn in this tick is left to the next."""
    facts = view.facts
    has_room = len(facts.ledger.claims) < facts.config.max_parallel
    return has_room and any(view.agenda.decisions[job.id].reason == "due" for job in view.agenda.queue)


def note_good_tick(context: Context, view: View, wake: float) -> None:
    workspace, now = context.workspace, context.clock()
    workspace.last_tick.touch()
    os.utime(workspace.last_tick, (now, now))
    if _is_idle(context, view):
        if context.config.chat.is_on:
            # Chat fills it in.
            (workspace.state / stamp.LISTENING).touch()
        context.note(context.store.path)
        errors = printable("\n".join(map(str, view.definitions.errors[:_ERRORS])))
        data = stamp.encode(str(workspace.root), context.inputs, max(now, view.facts.now), wake, errors)
        durable.replace(workspace.state / "stamp", data, sync=False)


def _is_idle(context: Context, view: View) -> bool:
    """Whether nothing is under way, and the view still shows the whole truth."""
    ledger, seen = context.store.data, view.facts.ledger
    if any(view.agenda.decisions[job.id].reason != "budget" for job in view.agenda.queue):
        return False
    if not context.store.current or (ledger.jobs, ledger.requests) != (seen.jobs, seen.requests):
        return False
    if ledger.claims or ledger.effects:
        return False
    return not presence.present(context.workspace)
