"""One ladder of reasons why a job does not run now."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from runner.core import gate_state, outages, timeline
from runner.core.dates import HOUR, MINUTE, parse_moment
from runner.core.facts import Facts
from runner.core.job import Job
from runner.core.schedule import Once, latest_slot
from runner.core.state import Due, JobState, Suspended

Reason = Literal[
    "running",
    "paired",
    "paused",
    "asking",
    "ended",
    "max_runs",
    "expired",
    "done",
    "undated",
    "watching",
    "scheduled",
    "deferred",
    "snoozed",
    "waiting",
    "outside_hours",
    "user_active",
    "missed",
    "lapsed",
    "repeat",
    "upstream",
    "upstream_stale",
    "no_agent",
    "outage",
    "budget",
    "due",
]
SKIPS: tuple[Reason, ...] = ("missed", "lapsed", "repeat", "upstream_stale")
"""Reasons that use up the slot without a run."""

_GRACE = 2 * MINUTE
"""With `catch_up: skip`, a slot may be this late."""
_LONGEST_YIELD = HOUR
"""How long a beat waits for a person who stays active."""
_NEVER = float("inf")


class Decision(Struct, frozen=True, gc=False):
    reason: Reason
    at: float | None = None
    """When the reason ends, if time alone ends it."""
    due: Due | None = None


def decide(job: Job, state: JobState, facts: Facts) -> Decision:
    if job.id in facts.running:
        return Decision("running")
    if job.pair and job.traits.yields_to_pair:
        return Decision("paired")
    if job.paused:
        return Decision("paused")
    if job.planned and job.planned.waits:
        return Decision("asking")
    if state.suspended:
        return _once_answered(job, state, state.suspended, facts)
    planned = _by_schedule(job, state, facts)
    return _or_extra_look(job, state, planned, facts) if job.gated else planned


def _or_extra_look(job: Job, state: JobState, planned: Decision, facts: Facts) -> Decision:
    """Its gates may ask for a turn before its next slot. That turn leaves the schedule alone."""
    if planned.due or (planned.at is None and planned.reason != "watching"):
        return planned
    gates = state.gates
    wanted = gate_state.next_look(job, gates, facts.marks.get(job.id), facts.beat.interval)
    if job.on_change and gates.looked > facts.now:
        wanted = facts.now  # The clock was set back.
    if wanted is None or max(wanted, facts.now) > _expiry(job, facts):
        return planned
    # An appointment's lead is a time of day, which the active hours do not put off.
    is_lead = bool(job.lead) and wanted == gates.look_at and not (gates.failed_looks or gates.tries)
    reason, at = (_after_pauses if is_lead else _earliest)(job, state, wanted, facts)
    if at <= facts.now:
        return _given_an_agent(turn(job, state, None, facts), facts)
    return planned if planned.at is not None and planned.at <= at else Decision(reason, at)


def _by_schedule(job: Job, state: JobState, facts: Facts) -> Decision:
    now, slot = facts.now, state.place.next
    if slot is not None and slot > now and _slot_alone_decides(job, state):
        return Decision("scheduled", slot)
    if state.place.ended:
        return Decision("ended")
    if job.max_runs and state.past.runs >= job.max_runs:
        return Decision("max_runs")
    unreleased = bool(job.after) and not fresh_upstream(job, state, facts)
    if unreleased and job.follows_only:
        return Decision("upstream")
    if job.on_change:
        return Decision("expired" if now > _expiry(job, facts) else "watching")
    first = now if job.follows_only else _first_slot(job, state, facts)
    if first is None:
        return Decision("done" if job.schedule or job.due else "undated")
    expiry = _expiry(job, facts)
    if first > expiry:
        return Decision("expired")
    reason, at = _earliest(job, state, first, facts)
    if at > now:
        return Decision(reason, at)
    due = turn(job, state, first, facts)
    assert due.slot is not None
    if timeline.is_covered(state.place, due.slot) and not (job.follows_only or job.one_shot):
        return Decision("repeat", due=due)
    if now >= expiry + MINUTE:
        return Decision("lapsed", due=due)
    if job.catch_up == "skip" and now - due.slot > _GRACE and not _was_held(job, state):
        return Decision("missed", due=due)
    if unreleased:
        return Decision("upstream") if job.one_shot else Decision("upstream_stale", due=due)
    return _given_an_agent(due, facts)


def _slot_alone_decides(job: Job, state: JobState) -> bool:
    """True of most jobs, which are spared the rest of the ladder until their slot comes."""
    has_terms = job.expires or job.snoozed_until or job.max_runs or job.after or job.watch
    is_moved = state.place.ended or state.place.deferred or state.tries.wait
    return not (has_terms or is_moved or job.traits.on_beat)


def _given_an_agent(due: Due, facts: Facts) -> Decision:
    job = due.job
    if not job.needs_model:
        return Decision("due", due=due)
    if not facts.config.agent_for(job):
        return Decision("no_agent", due=due)
    # Gates go on looking through an outage, so that they keep what they see.
    if not job.gated and (until := outages.end_for(job, facts)):
        return Decision("outage", until)
    if not facts.affords():
        return Decision("budget", facts.midnight, due)
    return Decision("due", due=due)


def _once_answered(job: Job, state: JobState, suspended: Suspended, facts: Facts) -> Decision:
    """A run that asked goes on when all is answered."""
    if any(request.answer is None for request in facts.requests_of(suspended)):
        return Decision("asking") if suspended.acted else _awaiting_approval(job, state, suspended, facts)
    reason, at = _after_pauses(job, state, facts.now, facts)
    if at > facts.now:
        return Decision(reason, at)
    due = resumed_turn(job, state, suspended, facts)
    if due.slot is not None and facts.now >= _expiry(job, facts) + MINUTE:
        return Decision("lapsed", due=due)
    return _given_an_agent(due, facts)


def resumed_turn(job: Job, state: JobState, suspended: Suspended, facts: Facts) -> Due:
    """It also stands for the slots that passed while it waited."""
    first = state.place.next
    due = turn(job, state, first if first is not None and first <= facts.now else suspended.slot, facts)
    return replace(due, resumes=suspended)


def _awaiting_approval(job: Job, state: JobState, suspended: Suspended, facts: Facts) -> Decision:
    """An approval that is not given is asked for anew at the next slot."""
    schedule = timeline.timing(job, state.place, facts)
    if schedule is None or isinstance(schedule, Once):
        return Decision("asking")
    following = state.place.next
    if suspended.slot is not None:
        following = timeline.upcoming(job, state.place, suspended.slot, facts)
    if following is None:
        return Decision("asking")
    fresh = _by_schedule(job, state.with_place(next=following), facts)
    return fresh if fresh.due else Decision("asking", fresh.at)


def _expiry(job: Job, facts: Facts) -> float:
    return parse_moment(job.expires).at(facts.now, job.zone(facts.zone)) if job.expires else _NEVER


def _was_held(job: Job, state: JobState) -> bool:
    """Whether the runner itself made it late."""
    tries = state.tries
    return bool(tries.queued or tries.wait or tries.told or job.snoozed_until or floats_on_beat(job))


def floats_on_beat(job: Job) -> bool:
    """Whether it is a check that names no time of day, and so is never late."""
    return job.traits.on_beat and not timeline.has_clock_time(job)


def _first_slot(job: Job, state: JobState, facts: Facts) -> float | None:
    """A recurring to-do that was snoozed after its reminder comes up once more before its next date."""
    place, reminded = state.place, state.past.last_run
    if not (job.snoozed_until and job.traits.for_person and job.schedule and reminded and place.next):
        return place.next
    zone = job.zone(facts.zone)
    until = parse_moment(job.snoozed_until).at(facts.now, zone)
    since = max(reminded.at, parse_moment(job.due).at(place.anchor, zone) if job.due else 0)
    return until if since < until < place.next and not timeline.is_covered(place, until) else place.next


def turn(job: Job, state: JobState, first: float | None, facts: Facts) -> Due:
    """The job's turn for the latest slot since `first`, or an extra turn without a slot."""
    slot, missed = first, 0
    schedule = timeline.timing(job, state.place, facts)
    if first is not None and schedule and not isinstance(schedule, Once):
        slot, missed = latest_slot(schedule, first, facts.now, job.zone(facts.zone), state.place.anchor)
    upstream = {name: _successes(name, facts) for name in job.after}
    return Due(job, slot, missed, upstream or None)


def _after_pauses(job: Job, state: JobState, first: float, facts: Facts) -> tuple[Reason, float]:
    """When its back-off and its snooze are over, and which of them ends last."""
    reason: Reason = "deferred" if state.place.deferred else "scheduled"
    at = first
    if state.tries.wait and state.tries.wait > at:
        reason, at = "waiting", state.tries.wait
    if job.snoozed_until and (until := parse_moment(job.snoozed_until).at(at, job.zone(facts.zone))) > at:
        reason, at = "snoozed", until
    return reason, at


def _earliest(job: Job, state: JobState, first: float, facts: Facts) -> tuple[Reason, float]:
    """When the job may start, and the last thing that it waits for."""
    reason, at = _after_pauses(job, state, first, facts)
    if state.place.on_time or not floats_on_beat(job):
        return reason, at
    beat, zone, now = facts.beat, job.zone(facts.zone), facts.now
    if job.needs_model and facts.activity and facts.activity <= now:
        owed_since = beat.hours.opens(at, zone) if beat.hours else at
        patience = max(_LONGEST_YIELD, beat.skip_recent_user)
        until = min(facts.activity + beat.skip_recent_user, owed_since + patience)
        if until > max(at, now):
            reason, at = "user_active", until
    if beat.hours and (opens := beat.hours.opens(max(at, now), zone)) > max(at, now):
        reason, at = "outside_hours", opens
    return reason, at


def _successes(name: str, facts: Facts) -> int:
    state = facts.ledger.jobs.get(name)
    return state.past.successes if state else 0


def fresh_upstream(job: Job, state: JobState, facts: Facts) -> bool:
    used = state.past.upstream or {}
    return all(_successes(name, facts) not in (0, used.get(name)) for name in job.after)
