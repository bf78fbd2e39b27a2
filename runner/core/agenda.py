"""The decisions for all jobs together, and the queue that follows from them."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from runner.core import budget, gate_state, timeline
from runner.core.dates import DAY, MINUTE
from runner.core.decisions import Decision, decide
from runner.core.facts import Facts
from runner.core.job import Job
from runner.core.state import JobState, Place, Spend, Written
from runner.core.traits import TRAITS

_HEAD_START = {"HIGH": -15 * MINUTE, "NORMAL": 0, "LOW": 15 * MINUTE}
"""Priority is a head start in the queue, so waiting long enough beats it."""
_REMEMBERED = 400 * DAY
"""How long a removed job is remembered, in case an old commit brings it back."""
_HELD_BY_RUNNER = ("due", "budget", "outage")
_ABOUT_TO_RUN = ("due", "running", "budget", "outage", "waiting", "asking")


class Agenda(Struct, frozen=True, kw_only=True):
    states: dict[str, JobState]
    """Of every job, with its edits taken into account."""
    changed: dict[str, JobState]
    """The states that differ from the ledger's, those of removed jobs included."""
    forgotten: list[str]
    decisions: dict[str, Decision]
    queue: list[Job]
    """The jobs that need something done now, in order."""
    kept_back: dict[str, Spend]
    """For each job that is about to ask a model, the part of the budget that is kept for others."""
    free_looks: dict[str, float]
    """For each job that waits for the budget, when its probe is next asked all the same."""

    @property
    def wake(self) -> float:
        """The first instant at which a decision changes by itself."""
        ends = [decision.at for decision in self.decisions.values() if decision.at is not None]
        return min([*ends, *self.free_looks.values()], default=float("inf"))


def make_agenda(jobs: Sequence[Job], facts: Facts, held: Collection[str] = ()) -> Agenda:
    """Decide for each job. `held` has the files and ids that are broken for now, not removed."""
    known, now = facts.ledger.jobs, facts.now
    states = _observe_all(jobs, facts, held)
    decisions = {job.id: decide(job, states[job.id], facts) for job in jobs}
    kept_back = budget.kept_back(jobs, states, decisions, facts)
    for name, kept in kept_back.items():
        if not facts.affords(kept):
            decisions[name] = Decision("budget", facts.midnight, decisions[name].due)
    for job in jobs:
        if job.after:
            decisions[job.id] = _await_upstream(job, states[job.id], decisions, facts)
    for name, decision in decisions.items():
        if decision.reason in _HELD_BY_RUNNER and states[name].tries.queued is None:
            states[name] = states[name].with_tries(queued=now)
    candidates = (job for job in jobs if job.watch or decisions[job.id].due)
    queue = [job for job in candidates if _has_work(job, states[job.id], decisions[job.id])]
    queue.sort(key=lambda job: (states[job.id].tries.queued or now) + _HEAD_START[job.priority])
    changed = {name: state for name, state in states.items() if state is not known.get(name)}
    forgotten = []
    for name in known.keys() - states.keys() - facts.running:
        state = known[name]
        if state.gone is None and name not in held and state.written.file not in held:
            changed[name] = replace(state, gone=now)
        elif state.gone is not None and now - state.gone > _REMEMBERED:
            forgotten.append(name)
    return Agenda(
        states=states,
        changed=changed,
        forgotten=forgotten,
        decisions=decisions,
        queue=queue,
        kept_back=kept_back,
        free_looks={
            job.id: at
            for job in queue
            if (at := next_free_look(job, states[job.id], decisions[job.id], facts))
        },
    )


def _observe_all(jobs: Sequence[Job], facts: Facts, held: Collection[str]) -> dict[str, JobState]:
    known, states = facts.ledger.jobs, {}
    vacated = _vacated(jobs, known, held)
    for job in jobs:
        old = known.get(job.id)
        if old and job.id in facts.running:
            states[job.id] = old
        elif old is None and job.traits.on_beat:
            states[job.id] = timeline.observe(job, vacated.get(job.schedule), facts)
        else:
            states[job.id] = timeline.observe(job, old, facts)
    return states


def _vacated(
    jobs: Sequence[Job], known: Mapping[str, JobState], held: Collection[str]
) -> dict[str, JobState]:
    """By cadence, the places of the checks that have just left the file.

    A reworded check gets a new id. It takes such a place, so mending a typo repeats nothing.
    """
    checks, vacated = {job.id for job in jobs if job.traits.on_beat}, {}
    if checks <= known.keys():
        return {}
    for name, state in known.items():
        written, place = state.written, state.place
        if TRAITS[written.source].on_beat and state.gone is None and name not in checks and name not in held:
            vacated[written.schedule] = JobState(
                written=Written(schedule=written.schedule, zone=written.zone),
                place=Place(looked=place.looked, anchor=place.anchor, next=place.next, covered=place.covered),
            )
    return vacated


def _await_upstream(job: Job, state: JobState, decisions: Mapping[str, Decision], facts: Facts) -> Decision:
    """A job whose upstream is about to run, or to try again, waits for it."""
    own = decisions[job.id]
    if not own.due or own.due.resumes or own.reason in ("missed", "lapsed", "repeat"):
        return own
    if own.reason == "upstream_stale":
        waits = _any_about_to_run(job.after, decisions)
    else:
        waits = _has_older_turn(job.after, state.place.next, decisions, facts)
    return Decision("upstream", due=own.due) if waits else own


def _any_about_to_run(names: Sequence[str], decisions: Mapping[str, Decision]) -> bool:
    seen, ahead = set(), list(names)
    while ahead:
        if (name := ahead.pop()) in seen or name not in decisions:
            continue
        seen.add(name)
        other = decisions[name]
        if other.reason in _ABOUT_TO_RUN:
            return True
        if other.due and other.reason in ("upstream", "upstream_stale"):
            ahead += other.due.job.after
    return False


def _has_older_turn(
    names: Sequence[str], slot: float | None, decisions: Mapping[str, Decision], facts: Facts
) -> bool:
    """A job that could run waits only for turns as old as its own, or a busy upstream would starve it."""
    turns = [due for claim in facts.ledger.claims.values() for due in claim.items if due.job.id in names]
    turns += [d.due for name in names if (d := decisions.get(name)) and d.reason == "due" and d.due]
    return slot is not None and any(due.slot is not None and due.slot <= slot for due in turns)


def needs_first_sight(job: Job, state: JobState, decision: Decision) -> bool:
    """A watch is first looked at when it is first seen, so changes before its first slot count."""
    waits = decision.at is not None or decision.reason in ("upstream", "no_agent")
    return waits and gate_state.needs_first_sight(job, state.gates)


def next_free_look(job: Job, state: JobState, decision: Decision, facts: Facts) -> float | None:
    """A probe keeps its schedule while the budget is spent, or a line that comes and goes would be lost."""
    if decision.reason != "budget" or not job.probe or state.suspended or state.place.next is None:
        return None
    return timeline.upcoming(job, state.place, max(state.gates.looked, state.place.next - 1), facts)


def _has_work(job: Job, state: JobState, decision: Decision) -> bool:
    if job.watch and needs_first_sight(job, state, decision):
        return True
    if decision.reason == "no_agent":
        return state.tries.told != (state.place.next or 0)
    return decision.due is not None and decision.reason != "upstream"
