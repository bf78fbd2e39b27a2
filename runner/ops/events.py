"""Pushing an event to the jobs that watch `event:NAME`, and showing the events that wait."""

from collections.abc import Mapping
from contextlib import suppress

from runner.core.errors import Invalid, RunnerError, suggestion
from runner.core.gate_items import event_name, kind_of, name_in
from runner.core.gate_state import GateState
from runner.core.job import Job
from runner.core.message import one_line
from runner.core.state import JobState
from runner.engine.context import Context
from runner.engine.definitions import Definitions, load
from runner.engine.view import peek_ledger
from runner.gates.pushed import Push, Pushed
from runner.gates.store import JobStore, folder_of
from runner.ops import limits
from runner.ops.session import Session
from runner.system.workspace import Workspace

MAX_BYTES = 1024 * 1024
_LISTED = 5


class NotWatched(RunnerError):
    pass


def push(session: Session, name: str, text: str = "", *, delivery: str = "", topic: str = "") -> list[str]:
    """Store an event for each job that watches its name, and return their ids.

    A job drops an event whose `delivery` id it has had before.
    """
    name, context = event_name(name), session.context()
    data = text.encode(errors="replace")
    if len(data) > MAX_BYTES:
        raise Invalid(f"An event may hold {MAX_BYTES >> 20} MB at most. Send the path of a file instead.")
    workspace = context.workspace
    states = peek_ledger(context).jobs
    definitions = load(context, states)
    jobs = [job for job in definitions.written if name in _events_of(job)]
    _check_caller(session, context, definitions, jobs)
    watchers = [job.id for job in jobs]
    if not session.restricted:
        watchers += _absent_watchers(workspace, definitions, states, name)
    if not watchers:
        known = [event for job in definitions.written for event in _events_of(job)]
        raise NotWatched(f"No job has `watch: event:{name}`, so nothing was stored.{suggestion(name, known)}")
    workspace.private(workspace.state)
    event = Push(context.secrets.redact_tokens(data.decode()), delivery[:200], topic[:100])
    for job_id in dict.fromkeys(watchers):
        Pushed(folder_of(workspace, job_id), name).add(event)
    return list(dict.fromkeys(watchers))


def waiting(context: Context, job: Job, gates: GateState) -> str:
    """A sentence on the job's events that no run has handled, or nothing."""
    texts, count = list[str](), 0
    # The job may be running, and taking them away.
    with suppress(RunnerError, OSError):
        store = JobStore(context.workspace, job.id, gates)
        texts = [event.message or event.evidence for event in store.news]
        count = len(texts)
        for source in (Pushed(store.folder, name) for name in dict.fromkeys(_events_of(job))):
            unread = source.unread(store.cursor(source, context.clock()))
            count += len(unread)
            texts += [source.read(name).text or source.name for name in unread[:_LISTED]]
    listed = "; ".join(one_line(text, 80) for text in texts[:_LISTED])
    if count > _LISTED:
        listed += f"; and {count - _LISTED:,} more"
    if count == 1:
        return f"1 event waits: {listed}"
    return f"{count:,} events wait: {listed}" if count else ""


def _absent_watchers(
    workspace: Workspace, definitions: Definitions, states: Mapping[str, JobState], event: str
) -> list[str]:
    """A job keeps getting its events while its file is broken, or a checkout has taken it away."""
    return [
        name
        for name, state in states.items()
        if name not in definitions.jobs and (state.away or state.gone is None)
        if Pushed(folder_of(workspace, name), event).has_spool
    ]


def _check_caller(session: Session, context: Context, definitions: Definitions, watchers: list[Job]) -> None:
    """The person wrote a command job's line, so it may push. An agent's run may not start other jobs."""
    if not session.run_id:
        for job in watchers:
            limits.check_force(session, context, definitions, job)
        return
    caller = limits.own_claim(session, context).job
    if not caller.command:
        limits.outside_runs(session, "push an event")
    if any(job.id == caller.id for job in watchers):
        raise limits.Refused(f"{caller.id} watches this event itself, so it would never stop running.")


def _events_of(job: Job) -> list[str]:
    return [name_in(item).lower() for item in job.watch if kind_of(item) == "event"]
