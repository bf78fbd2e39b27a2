"""The files, the ledger and the agenda at one instant; and bringing the ledger up to date with them."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from runner import stamp
from runner.core import asking, check_timing, dates
from runner.core.agenda import Agenda, make_agenda
from runner.core.facts import Facts
from runner.core.job import Job
from runner.core.requests import Request
from runner.core.state import Ledger
from runner.engine import housekeeping, trusting
from runner.engine.context import Context
from runner.engine.definitions import Definitions, load
from runner.engine.gate_marks import present_marks
from runner.system.store import Damaged


class View(Struct, frozen=True):
    definitions: Definitions
    facts: Facts
    agenda: Agenda

    @property
    def wake(self) -> float:
        """The first instant at which something falls due by time alone."""
        reminders = map(asking.next_reminder, self._to_remind_of())
        repeated_errors = housekeeping.repeats(self.definitions, self.facts).values()
        return min([self.agenda.wake, *reminders, *repeated_errors])

    def open_requests(self) -> list[Request]:
        """A run's request is void once none of its jobs waits for it, as after an edit."""
        asked = (request for request in self.facts.ledger.requests.values() if request.is_open)
        return [request for request in asked if not request.run or self.waiting_for(request)]

    def waiting_for(self, request: Request) -> list[Job]:
        """The request's jobs that still wait for it."""
        jobs, states = self.definitions.jobs, self.agenda.states
        idle = (name for name in request.jobs if name in jobs and name not in self.facts.running)
        return [jobs[name] for name in idle if (s := states[name].suspended) and request.id in s.requests]

    def add_reminders(self, commit: Ledger) -> None:
        for request in self._to_remind_of():
            asking.remind(commit, self.facts, request, next(iter(self.waiting_for(request)), None))

    def _to_remind_of(self) -> list[Request]:
        """Not while the job is paused, nor when its next slot is about to replace the request."""
        decisions = self.agenda.decisions
        return [
            request
            for request in self.open_requests()
            if all(decisions[job.id].reason == "asking" for job in self.waiting_for(request))
        ]


def look(context: Context) -> View:
    """For commands that only show things: no lock is taken, and nothing is written."""
    return _view(context, peek_ledger(context))


class Looks:
    """`look` for a session that lasts. It keeps the ledger and the jobs while no file behind them changes."""

    def __init__(self) -> None:
        self._kept: _Kept | None = None

    def look(self, context: Context) -> View:
        # A plan's audits go by the day.
        today = dates.local(context.clock(), context.zone).date()
        setting = (context.workspace.state, context.showing, context.zone, today)
        kept = self._kept
        if not (kept and kept.setting == setting and stamp.are_unchanged(kept.inputs)):
            context.note(context.store.path)
            ledger = peek_ledger(context).snapshot()
            definitions = load(context, ledger.jobs)
            kept = _Kept(setting, dict(context.inputs), definitions, ledger)
            # Whether a change is held also depends on git's history.
            self._kept = None if context.screen.held else kept
        return _view_of(kept.definitions, context, kept.ledger)


class _Kept(Struct, frozen=True):
    setting: object
    inputs: dict[str, str]
    definitions: Definitions
    ledger: Ledger


def peek_ledger(context: Context) -> Ledger:
    try:
        return context.store.read()
    except Damaged:
        return Ledger()


def open_ledger(context: Context) -> Ledger:
    """The ledger, under the workspace's lock. A damaged one is set aside, and so counts as lost."""
    try:
        return context.store.read()
    except Damaged:
        context.store.set_aside()
        return context.store.read()


def sync_ledger(context: Context, only: Collection[str] | None = None) -> View:
    """Commit the edits that the files show: of all jobs, or `only` of some. Hold the lock."""
    ledger = open_ledger(context)
    is_new = not context.store.exists
    view = _view(context, ledger)
    commit, drop = Ledger(jobs=dict(view.agenda.changed)), dict[str, list[str]]()
    was_lost = is_new and _mend_lost_state(context, view, commit)
    context.screen.save()
    if only is None:
        drop = _keep_house(context, view, commit)
    elif not was_lost:
        commit.jobs = {name: state for name, state in commit.jobs.items() if name in only}
    context.store.commit(commit, drop)
    for memo in view.definitions.memos:
        memo.save()
    if was_lost:
        return _view(context, context.store.data)
    return replace(view, facts=replace(view.facts, ledger=context.store.data.snapshot()))


def _mend_lost_state(context: Context, view: View, commit: Ledger) -> bool:
    # Only a workspace's first tick needs it, and the journal's reader.
    from runner.engine import lost_state

    return lost_state.mend(context.workspace, view.definitions, view.agenda, view.facts, commit)


def _keep_house(context: Context, view: View, commit: Ledger) -> dict[str, list[str]]:
    """Add what concerns the workspace as a whole to the commit. Returns the rows to drop."""
    definitions, facts = view.definitions, view.facts
    view.add_reminders(commit)
    trusting.note_departures(context, facts, commit)
    errors = housekeeping.report_errors(definitions, facts, commit)
    drop = housekeeping.outworn(definitions, view.agenda, facts, errors)
    drop["requests"] += trusting.ask(context, facts, commit)
    check_timing.tell_of_shut_out_times(definitions.jobs.values(), facts, commit)
    if facts.ledger.plans:
        # Plans need the Markdown parser, which a workspace of cron jobs goes without.
        from runner.engine import planning_upkeep

        planning_upkeep.keep_up(context, definitions, facts, commit, drop)
    housekeeping.remove_files_of(context.workspace, view.agenda.forgotten)
    return drop


def _view(context: Context, ledger: Ledger) -> View:
    return _view_of(load(context, ledger.jobs), context, ledger)


def _view_of(definitions: Definitions, context: Context, ledger: Ledger) -> View:
    marks = present_marks(context, definitions.jobs.values(), ledger)
    facts = replace(context.facts(definitions.beat, ledger), marks=marks)
    return View(definitions, facts, make_agenda(list(definitions.jobs.values()), facts, definitions.held))
