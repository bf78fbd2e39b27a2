"""From a result to the one commit that holds it: new states, messages, journal lines, records and marks."""

from msgspec.structs import replace

from runner.core import asking, dates, telling
from runner.core.facts import Facts
from runner.core.job import Job
from runner.core.message import Message, plain
from runner.core.notices import journal_line
from runner.core.outcome import (
    FREE,
    Cost,
    Done,
    Failed,
    Interrupted,
    Postponed,
    Quiet,
    Result,
    Skipped,
    Waiting,
    has_acted,
    is_failure,
)
from runner.core.run_record import record_of, seconds_of
from runner.core.state import Claim, Effects, Event, JobState, Ledger, Mark
from runner.core.telling import Part, Told
from runner.core.transitions import advance, will_retry


def add_result(commit: Ledger, result: Result, facts: Facts) -> Effects:
    """Add a result to a commit, which may already hold others."""
    claim, effects = result.claim, Effects([], [], [], [])
    for due in claim.items:
        name = due.job.id
        before = commit.jobs.get(name) or facts.ledger.jobs.get(name) or JobState()
        commit.jobs[name] = advance(before, due, result, facts)
        if name in result.outcomes:
            _add_part(commit, effects, Part(claim, due, result.outcomes[name], before), result, facts)
    for note in result.notes:
        title = "Heartbeat" if claim.job.is_beat else claim.job.title
        _add_message(effects, claim, telling.run_message(claim, title, note, facts, failure=True))
        effects.journal.append(journal_line(facts, claim.job.run_name, "notice", note))
    if record := record_of(result, facts):
        effects.records.append(record)
    if result.outcomes:
        commit.effects[claim.id] = effects
    return effects


def _add_part(commit: Ledger, effects: Effects, part: Part, result: Result, facts: Facts) -> None:
    job, outcome, state = part.due.job, part.outcome, commit.jobs[part.due.job.id]
    match outcome:
        case Done() | Quiet() | Skipped():
            told = telling.of_success(part, state, result, facts)
        case Failed() | Interrupted():
            told = telling.of_failure(part, state, facts)
        case Postponed():
            told = telling.of_postponement(commit, part, outcome, state, facts)
        case Waiting():
            _open_requests(commit, job, outcome, facts)
            told = Told(state)
    commit.jobs[job.id] = told.state
    for message in told.messages:
        _add_message(effects, part.claim, message)
    effects.journal += [line for line in told.journal if line not in effects.journal]
    if has_acted(outcome) and not will_retry(part.before, part.due, outcome):
        _add_mark(commit, part, facts)
    effects.events.append(_event(part, result.costs.get(job.id, FREE), facts))


def _event(part: Part, cost: Cost, facts: Facts) -> Event:
    job = part.due.job
    return Event(
        run=part.claim.id,
        job=job.id,
        at=facts.now,
        status=part.outcome.status,
        source=job.source,
        seconds=seconds_of(part.claim, facts),
        cheap=cost.cheap,
        full=cost.full,
        usage=cost.usage,
        sent=telling.is_sent(job, part.outcome),
    )


def _open_requests(commit: Ledger, job: Job, outcome: Waiting, facts: Facts) -> None:
    """The checks of a batch share their requests, and what the agent said goes with the first."""
    said = outcome.text if outcome.suspended.acted and not job.silent else ""
    for request in outcome.requests:
        if request.id not in commit.requests:
            asking.open_request(commit, facts, request, job, said)
        said = ""


def _add_mark(commit: Ledger, part: Part, facts: Facts) -> None:
    job, outcome, is_slot = part.due.job, part.outcome, part.due.slot is not None
    if job.traits.when_done == "remove one-shot" and job.one_shot and is_slot and isinstance(outcome, Done):
        commit.marks[job.id] = Mark(job, {})
    if not job.traits.has_status:
        return
    zone, state, text = job.zone(facts.zone), commit.jobs[job.id], outcome.text or "Nothing to report."
    fields = {
        "completed": dates.wall_text(facts.now // 60 * 60, zone),
        "outcome": plain(f"Failed: {text}" if is_failure(outcome) else text),
    }
    if (isinstance(outcome, Done) and outcome.ends_job) or job.one_shot or not job.schedule:
        fields = {"status": "failed" if is_failure(outcome) else "done"} | fields
    elif job.due and is_slot and state.place.next is not None:
        fields["due"] = dates.wall_text(state.place.next, zone)
        commit.jobs[job.id] = state.with_place(due=fields["due"])
    commit.marks[job.id] = Mark(job, fields)


def _add_message(effects: Effects, claim: Claim, message: Message) -> None:
    """The checks of a batch share one message, in which what several of them say stands once."""
    kind = (message.title, message.targets, message.failure)
    for said in effects.messages:
        if (said.title, said.targets, said.failure) == kind and (
            claim.job.is_beat or said.text == message.text
        ):
            if f"\n\n{message.text}\n\n" not in f"\n\n{said.text}\n\n":
                said.text += f"\n\n{message.text}"
            said.urgent = said.urgent or message.urgent
            return
    effects.messages.append(replace(message, id=f"{claim.id}-{len(effects.messages)}"))
