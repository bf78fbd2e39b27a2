"""The heartbeat as it was understood, pausing it, and the user's activity."""

import os
from datetime import datetime

from msgspec import Struct

from runner.core.dates import format_duration
from runner.core.errors import Problem
from runner.core.facts import Beat
from runner.core.job import Job
from runner.core.message import plural
from runner.engine.view import View, sync_ledger
from runner.files import editing
from runner.files.heartbeat_settings import with_pause
from runner.ops import jobs, limits, plans, stats, why, writing
from runner.ops.plans import PieceInfo
from runner.ops.session import Session
from runner.ops.stats import Figures
from runner.plans import summary

_SILENT_CALLS = 20
"""An ungated check that took part in so many calls in a week, nearly all for nothing, needs a plan."""


class Check(Struct, kw_only=True):
    id: str
    name: str
    line: int
    action: str
    cadence: str
    gates: list[str]
    state: str
    next: datetime | None
    why: str
    week: Figures
    pays_for_silence: bool
    from_plan: dict[str, str]
    """The fields that are in force, and that the file does not have."""
    waiting: list[str]
    """What the plan proposes besides, until its request is answered."""


class Heartbeat(Struct, kw_only=True):
    file: str
    paused: bool
    interval: str
    active_hours: str
    skip_recent_user: str
    checks: list[Check]
    problems: list[Problem]
    set_aside: list[PieceInfo]
    """The lines that the plan takes for context, or for work that cannot be done here."""
    request: str
    """The id of the plan's open request."""
    plan_faults: list[str]

    @property
    def rhythm(self) -> str:
        return _rhythm(self.paused, self.interval, self.active_hours)


def _rhythm(paused: bool, interval: str, hours: str) -> str:
    return "paused" if paused else f"every {interval}, {hours}"


def in_a_line(view: View) -> str:
    if not (checks := _checks(view)):
        return "no checks"
    beat = view.definitions.beat
    rhythm = _rhythm(beat.paused, format_duration(beat.interval), _active_hours(beat))
    return f"{plural(len(checks), 'check')}, {rhythm}"


def paying_for_silence(session: Session, view: View) -> list[str]:
    """The ids of the checks that need a plan."""
    ungated = [job for job in _checks(view) if not job.gated]
    week = stats.stats(session).jobs if ungated else {}
    return [job.id for job in ungated if job.id in week and _pays_for_silence(job, week[job.id])]


def _checks(view: View) -> list[Job]:
    return [job for job in view.definitions.jobs.values() if job.traits.on_beat]


def _active_hours(beat: Beat) -> str:
    return str(beat.hours or "all day")


def _pays_for_silence(job: Job, week: Figures) -> bool:
    paid = week.looks - week.free
    return not job.gated and paid >= _SILENT_CALLS and week.sent * 10 <= paid


def status(session: Session) -> Heartbeat:
    return describe(session, session.look())


def describe(session: Session, view: View) -> Heartbeat:
    context, beat, checks = session.context(), view.definitions.beat, _checks(view)
    label = context.workspace.label(context.workspace.heartbeat)
    week = stats.stats(session).jobs if checks else {}
    plan = plans.describe(context, view)
    waiting = {piece.job: piece.waiting for piece in plan.pieces}
    return Heartbeat(
        file=label,
        paused=beat.paused,
        interval=format_duration(beat.interval),
        active_hours=_active_hours(beat),
        skip_recent_user=format_duration(beat.skip_recent_user),
        checks=[_check(view, job, week.get(job.id, Figures()), waiting.get(job.id, [])) for job in checks],
        problems=[p for p in view.definitions.problems if p.file in (label, "environment", "config.toml")],
        set_aside=[piece for piece in plan.pieces if not piece.job],
        request=plan.request,
        plan_faults=plan.faults,
    )


def _check(view: View, job: Job, week: Figures, waiting: list[str]) -> Check:
    info = jobs.info(view, job)
    gates = {"if": job.if_, "probe": job.probe, "watch": ", ".join(job.watch)}
    gates |= {"condition": job.condition, "after": ", ".join(job.after)}
    return Check(
        id=job.id,
        name=job.name,
        line=job.line,
        action=job.action,
        cadence=jobs.words(view, job) if job.schedule else "each beat",
        gates=[f"{key}: {value}" for key, value in gates.items() if value],
        state=info.state,
        next=info.next,
        why=why.explain(view, job),
        week=week,
        pays_for_silence=_pays_for_silence(job, week),
        from_plan=summary.planned_fields(job),
        waiting=waiting,
    )


def set_paused(session: Session, paused: bool) -> Heartbeat:
    """Writes `paused` into the frontmatter. HEARTBEAT_ENABLED still overrides it."""
    limits.outside_runs(session, "pause or resume the heartbeat")
    with writing.editing(session) as context:
        path = session.workspace.heartbeat
        editing.rewrite(
            session.workspace, path, lambda text: with_pause(text, session.workspace.label(path), paused)
        )
        return describe(session, sync_ledger(context, only=()))


def mark_active(session: Session) -> None:
    """Beats wait for `skip_recent_user` from now. A scheduled run is not the user."""
    if not session.run_id:
        workspace, now = session.workspace, session.clock()
        workspace.private(workspace.state)
        workspace.activity.touch()
        os.utime(workspace.activity, (now, now))
