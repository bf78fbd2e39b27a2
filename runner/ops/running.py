"""Ticking, and running a job ahead of its time."""

from collections.abc import Callable

from msgspec.structs import replace

from runner.core.decisions import Decision, decide, fresh_upstream, resumed_turn, turn
from runner.core.errors import OverBudget, RunnerError
from runner.core.job import Job
from runner.core.outcome import is_failure
from runner.core.state import Due
from runner.core.telling import is_sent
from runner.engine.choosing import Picks, batch_of
from runner.engine.observer import Observer, TickReport
from runner.engine.tick import Tick
from runner.engine.view import View
from runner.files.heartbeat_file import HeartbeatFile
from runner.ops import jobs, limits
from runner.ops.session import Session

_HELD = ("running", "paused", "ended", "max_runs", "expired", "lapsed", "snoozed")


def tick(session: Session, observer: Observer | None = None) -> TickReport:
    """Run all that is due, and return once it has ended."""
    return Tick(session.context(), observer).run()


def dry_run(session: Session) -> jobs.Listing:
    """What a tick would take up now, in order."""
    view = session.look()
    due = (
        job
        for job in view.agenda.queue
        if view.agenda.decisions[job.id].reason in ("due", "no_agent", "budget")
    )
    return jobs.Listing([jobs.info(view, job) for job in due], view.definitions.errors)


def run(session: Session, name: str, *, force: bool = False, using: Tick | None = None) -> TickReport:
    """Run a job now. `force` passes over its gates and its condition.

    A task is finished by it. Any other job's schedule stays as it is, unless the job is due anyway.
    `using` is for a caller that follows the run, or may stop it.
    """
    limits.outside_runs(session, "run a job")

    def choose(view: View, picks: Picks) -> None:
        job = jobs.find(view, name)
        job = view.definitions.jobs.get(job.pair, job) if job.traits.yields_to_pair else job
        if job.id in view.facts.running:
            raise RunnerError(f"{job.id} is running now, and a job never overlaps itself.")
        if force:
            limits.check_force(session, session.context(), view.definitions, job)
        if waiting := [r.id for r in view.open_requests() if job in view.waiting_for(r)]:
            raise RunnerError(
                f"{job.id} waits for your answer to {', '.join(waiting)}. See `runner requests`."
            )
        if not (force or fresh_upstream(job, view.agenda.states[job.id], view.facts)):
            raise RunnerError(
                f"{job.id} waits for a new success of {' and '.join(job.after)}. --force runs it anyway."
            )
        _claim(view, picks, [_turn(view, job)], force)

    return (using or Tick(session.context())).run_now(choose)


def beat(
    session: Session, *, everything: bool = False, force: bool = False, using: Tick | None = None
) -> TickReport:
    """Run the heartbeat now, whatever the hours and the user's activity.

    `everything` includes the checks whose own cadence is not due. `force` passes over gates and triage.
    """
    limits.outside_runs(session, "run the heartbeat")

    def choose(view: View, picks: Picks) -> None:
        checks = [job for job in view.definitions.jobs.values() if job.traits.on_beat]
        if not checks:
            raise RunnerError(str(next(iter(view.definitions.errors), "HEARTBEAT.md has no checks.")))
        batches: dict[object, list[Due]] = {}
        paused = _paused_by_themselves(view)
        for job in checks:
            state = view.agenda.states[job.id]
            decision = decide(replace(job, paused=job.line in paused), state, view.facts)
            is_up = everything or not job.schedule or decision.due
            if (
                is_up
                and not _is_held(view, job, decision)
                and (force or fresh_upstream(job, state, view.facts))
            ):
                due = _turn(view, job)
                batches.setdefault(batch_of(due, view.facts), []).append(due)
        for items in batches.values():
            _claim(view, picks, items, force)

    return (using or Tick(session.context())).run_now(choose)


def _is_held(view: View, job: Job, decision: Decision) -> bool:
    return decision.reason in _HELD or any(job in view.waiting_for(r) for r in view.open_requests())


def _paused_by_themselves(view: View) -> set[int]:
    """The lines of the checks that stay paused when the heartbeat as a whole is not."""
    file = view.definitions.heartbeat
    assert file
    running = HeartbeatFile("".join(file.document.lines), file.label, {"HEARTBEAT_ENABLED": "true"})
    return {job.line for job in running.checks if job.paused}


def _turn(view: View, job: Job) -> Due:
    state = view.agenda.states[job.id]
    if state.suspended:
        return resumed_turn(job, state, state.suspended, view.facts)
    finishes = job.traits.has_status and job.one_shot
    return view.agenda.decisions[job.id].due or turn(
        job, state, state.place.next if finishes else None, view.facts
    )


def _claim(view: View, picks: Picks, items: list[Due], force: bool) -> None:
    job = items[0].job
    if job.needs_model and not view.facts.config.agent_for(job):
        raise RunnerError(f"{job.id} needs an agent. Add one under [agents] in config.toml.")
    if job.needs_model and not picks.affords():
        raise OverBudget
    picks.claim(items, "forced" if force else "manual")


def summary(report: TickReport, has_text: Callable[[Job], bool] = lambda job: False) -> str:
    """What came of a run. `has_text` tells of a job whether its messages reach this caller anyway."""
    lines = []
    for result in report.results:
        said = set()
        for job in (due.job for due in result.claim.items):
            outcome = result.outcomes[job.id]
            is_known = outcome.text in said or (
                (is_failure(outcome) or is_sent(job, outcome)) and has_text(job)
            )
            said.add(outcome.text)
            text = "" if is_known else outcome.text
            lines.append(f"{job.id}: {outcome.status}. {text}".rstrip())
    return "\n".join([*lines, *report.errors]) or "Nothing was due to run."
