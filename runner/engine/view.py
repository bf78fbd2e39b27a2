"""The files, the ledger and the plan at one instant; and taking a new plan into the ledger."""

import shutil
from collections.abc import Collection
from copy import copy
from itertools import islice

from msgspec import Struct

from runner.core import dates, timeline
from runner.core.dates import DAY, MINUTE
from runner.core.job import digest
from runner.core.message import plural
from runner.core.plan import Plan, plan, turn
from runner.core.report import notice
from runner.core.state import Ledger
from runner.core.world import World
from runner.engine.context import Context
from runner.engine.loader import Loaded
from runner.files import journal
from runner.system.store import Damaged

_LISTED = 20
_JOURNAL_LINES = 50_000
_KEPT = 30 * DAY
"""How long a notice stays said, and a day's spending is remembered."""
_IDLE_CONVERSATION = 400 * DAY


class View(Struct):
    loaded: Loaded
    world: World
    plan: Plan


def look(context: Context) -> View:
    """For commands that only show things: no lock is taken, and nothing is written."""
    return _view(context, peek_ledger(context))


def peek_ledger(context: Context) -> Ledger:
    try:
        return context.store.read()
    except Damaged:
        return Ledger()


def _view(context: Context, ledger: Ledger) -> View:
    loaded = Loaded(context, ledger.jobs)
    world = context.world(loaded.beat, ledger)
    return View(loaded, world, plan(list(loaded.jobs.values()), world, loaded.held))


def open_ledger(context: Context) -> Ledger:
    """The ledger, under the workspace's lock. A damaged one is set aside, and so counts as lost."""
    try:
        return context.store.read()
    except Damaged:
        context.store.set_aside()
        return context.store.read()


def take_in(context: Context, only: Collection[str] | None = None) -> View:
    """Plan, and commit what the plan has noticed: of all jobs, or `only` of some. Hold the lock."""
    ledger = open_ledger(context)
    is_new = not context.store.exists
    view = _view(context, ledger)
    commit, drop = Ledger(jobs=dict(view.plan.changed)), dict[str, list[str]]()
    lost = is_new and _mend_lost_state(context, view, commit)
    if only is None:
        drop = _outworn(view, _report_errors(view, commit))
        for name in view.plan.forgotten:
            for folder in (context.workspace.runs, context.workspace.state / "seen"):
                shutil.rmtree(folder / name, ignore_errors=True)
    elif not lost:
        commit.jobs = {name: state for name, state in commit.jobs.items() if name in only}
    context.store.commit(commit, drop)
    return _view(context, ledger) if lost else view


def _report_errors(view: View, commit: Ledger) -> set[str]:
    """Each error is told once for as long as it lasts, wherever its line moves to."""
    errors = {f"error {digest(p.file, p.message)}": p for p in view.loaded.errors}
    new = {key: problem for key, problem in errors.items() if key not in view.world.ledger.notices}
    if new:
        lines = [*map(str, islice(new.values(), _LISTED))]
        lines += [f"… and {len(new) - _LISTED} more; see `runner lint`."] * (len(new) > _LISTED)
        title = f"{plural(len(new), 'error')} in the workspace"
        notice(commit, view.world, next(iter(new)), title, "\n".join(lines))
        commit.notices |= dict.fromkeys(new, view.world.now)
    return set(errors)


def _outworn(view: View, errors: set[str]) -> dict[str, list[str]]:
    ledger, now = view.world.ledger, view.world.now
    oldest_day = dates.local(now - _KEPT, view.world.zone).date().isoformat()
    ended = set(ledger.chains) - set(ledger.claims)
    if ended:
        jobs = [*view.loaded.jobs.values(), *(claim.job for claim in ledger.claims.values())]
        ended = set() if view.loaded.held else ended - {job.follow_up_of for job in jobs}
    return {
        "jobs": view.plan.forgotten,
        "days": [day for day in ledger.days if day < oldest_day],
        "chains": list(ended),
        "conversations": [
            key for key, talk in ledger.conversations.items() if now - talk.at > _IDLE_CONVERSATION
        ],
        "notices": [
            key
            for key, at in ledger.notices.items()
            if (key not in errors if key.startswith("error ") else now - at > _KEPT)
        ],
    }


def _mend_lost_state(context: Context, view: View, commit: Ledger) -> bool:
    """With no ledger, the journal is the only witness of what has run."""
    world, last_run = view.world, dict[str, str]()
    entries = list(islice(journal.entries(context.workspace), _JOURNAL_LINES))
    if not entries and not context.workspace.runs.exists():
        return False
    for entry in entries:
        if entry.event in ("ok", "reminded", "failed", "interrupted"):
            last_run.setdefault(entry.job, entry.when)
    for job in view.loaded.jobs.values():
        state = view.plan.states[job.id]
        if job.id not in last_run or state.next is None or not (job.due or job.one_shot):
            continue
        ran = dates.parse_moment(last_run[job.id]).at(world.now, world.zone)
        if state.next < ran + MINUTE and state.next <= world.now:
            due, state = turn(job, state, state.next, world), copy(state)
            timeline.use_slot(job, state, due.slot or state.next or 0, due.missed, world)
            commit.jobs[job.id] = state
    text = (
        "The workspace has run before, but its state/ folder is new. Schedules start again from now. "
        "Nothing that the journal shows as done runs again."
    )
    notice(commit, world, "state lost", "State was lost", text)
    return True
