"""From the queue to durable claims. What needs no process is dealt with in the same commit."""

import os
import time
from collections.abc import Callable, Iterable, Iterator

from runner.core import dates, gaps
from runner.core.agenda import needs_first_sight, next_free_look
from runner.core.dates import MINUTE
from runner.core.decisions import SKIPS, Decision, decide, floats_on_beat
from runner.core.facts import Facts
from runner.core.job import Job
from runner.core.message import capped, plural
from runner.core.notices import journal_line, merge_reminders, message_for, notice
from runner.core.outcome import Done, Outcome, Result, Skipped
from runner.core.state import Claim, Due, Effects, Ledger, Mark, Mode, Spend
from runner.engine.context import Context
from runner.engine.pace import Pace
from runner.engine.view import View, sync_ledger

_LATE = 5 * MINUTE
_NOTHING = Spend()
_SKIPPED = {
    "missed": Skipped("No tick ran at that time, and catch_up is skip."),
    "lapsed": Skipped("It expired while this run was still owed.", tell=True),
    "repeat": Skipped(),
    "upstream_stale": Skipped("A job in `after` has had no new success."),
}


def reminder_text(due: Due, facts: Facts) -> str:
    job = due.job
    if due.slot is None or facts.now - due.slot < _LATE or floats_on_beat(job):
        return job.remind
    return f"{job.remind} (due {dates.friendly(due.slot, facts.now, job.zone(facts.zone))})"


def batch_of(due: Due, facts: Facts) -> object:
    """Turns that agree in this share one run. No check borrows another's grant or answer."""
    if due.look_only or not due.job.is_beat:
        return due.job.id
    grants = frozenset((g.kind, g.subject, g.first_words, g.yes) for g in facts.grants_of(due.job))
    return due.job.batch_key, grants, due.resumes and due.resumes.requests


class Picks:
    """One commit, collected under the lock. Its claims may start once it is durable."""

    def __init__(self, view: View, facts: Facts, tick: str) -> None:
        self.view, self.facts, self._tick = view, facts, tick
        self.commit = Ledger()
        self.results: list[Result] = []
        """Of the work that needed no run."""
        self._to_merge: list[Effects] = []

    @property
    def has_free_slot(self) -> bool:
        return len(self.facts.ledger.claims) + len(self.commit.claims) < self.facts.config.max_parallel

    def affords(self, kept_back: Spend = _NOTHING) -> bool:
        reserved = [claim.reserved for claim in self.commit.claims.values() if claim.reserved is not None]
        return self.facts.affords(kept_back + Spend(len(reserved), sum(reserved)))

    def claim(self, items: list[Due], mode: Mode = "scheduled") -> Claim:
        first = items[0]
        pays = first.job.needs_model and not first.look_only
        reserved = self.facts.ledger.jobs[first.job.id].past.usd if pays else None
        claim = self._new_claim(items, first.resumes.mode if first.resumes else mode, reserved)
        self.commit.claims[claim.id] = claim
        return claim

    def finish_without_run(self, decision: Decision) -> bool:
        """Deal with a skip, a plain reminder or a prompt that has no agent. False for any other turn."""
        due = decision.due
        assert due
        job = due.job
        if decision.reason in SKIPS:
            self._finish(due, _SKIPPED[decision.reason])
        elif decision.reason == "no_agent":
            self._to_merge.append(self._hand_to_person(job))
        elif job.action == "remind" and not (job.gated or job.condition or job.after or job.needs_approval):
            self._to_merge.append(self._finish(due, Done(reminder_text(due, self.facts))))
        else:
            return False
        return True

    def close(self, waiting: Iterable[Job] = ()) -> None:
        """A task gets its id when it first starts, so that renaming it is safe from then on.

        Those that are `waiting` get theirs in the same write, since each means reading the file again.
        """
        merge_reminders(self._to_merge)
        claims = self.commit.claims.values()
        started = [due.job for claim in claims for due in claim.items if not due.look_only]
        for job in (*started, *waiting) if started else ():
            if job.traits.has_status and not job.named and job.id not in self.facts.ledger.marks:
                self.commit.marks.setdefault(job.id, Mark(job, {}))

    def _new_claim(self, items: list[Due], mode: Mode = "scheduled", reserved: float | None = None) -> Claim:
        return Claim(
            id=os.urandom(6).hex(),
            items=items,
            started=self.facts.now,
            tick=self._tick,
            awake=time.monotonic(),
            mode=mode,
            reserved=reserved,
        )

    def _finish(self, due: Due, outcome: Outcome) -> Effects:
        # A tick after an edit has no result, and saves loading what tells of one.
        from runner.core.results import add_result

        claim = self._new_claim([due])
        result = Result(claim=claim, outcomes={due.job.id: outcome}, sections={"Output": outcome.text})
        self.results.append(result)
        return add_result(self.commit, result, self.facts)

    def _hand_to_person(self, job: Job) -> Effects:
        """With no agent, the person gets the prompt, once, and the work stays open."""
        state, now = self.facts.ledger.jobs[job.id], self.facts.now
        self.commit.jobs[job.id] = state.with_tries(told=state.place.next or 0)
        text = capped(job.prompt or f"{job.title} (condition: {job.condition})", 2000)
        message = message_for(job, os.urandom(6).hex(), "Due, but no agent is set up", text, now)
        line = journal_line(self.facts, job.id, "waiting", "No agent is set up; see [agents] in config.toml.")
        return self.commit.effects.setdefault(message.id, Effects([message], [line]))


class Chosen:
    """What a caller asks for, whatever its schedule and the free slots, and nothing else."""

    def __init__(self, context: Context, tick: str, choose: Callable[[View, Picks], None]) -> None:
        self._context, self._tick, self._choose = context, tick, choose
        self.view: View | None = None

    @property
    def has_more(self) -> bool:
        return self.view is None

    def picks(self) -> Iterator[Picks]:
        if self.view is None:
            self.view = sync_ledger(self._context)
            picks = Picks(self.view, self.view.facts, self._tick)
            self._choose(self.view, picks)
            picks.close()
            yield picks


class DueWork:
    """All that is due, as slots come free. Each job gets one turn, so that a tick ends."""

    def __init__(self, context: Context, tick: str) -> None:
        self._context, self._tick = context, tick
        self.view: View | None = None
        self._queue: list[Job] = []
        self._taken: set[object] = set()
        self._pace = Pace(1)

    @property
    def has_more(self) -> bool:
        """Whether a file has changed since it was read. New settings are left to the next tick."""
        return self.view is None or (self.view.definitions.outdated and not self._context.outdated)

    def picks(self) -> Iterator[Picks]:
        """The caller commits and starts each before it asks for the next."""
        if self.view and self._context.outdated:
            return
        if self.view and self._queue and not (self._pace.ready or self.has_more):
            yield self._pick_on(self.view)
            if self._queue and self._has_runs():
                return
        while True:
            picks = self._pick_anew()
            yield picks
            # A reminder or a skip may have freed a job that follows it.
            if self._has_runs() or not picks.results:
                return

    def _has_runs(self) -> bool:
        return any(claim.tick == self._tick for claim in self._context.store.data.claims.values())

    def _pick_anew(self) -> Picks:
        is_first = self.view is None
        with self._pace:
            self.view = view = sync_ledger(self._context)
        picks, queue = Picks(view, view.facts, self._tick), view.agenda.queue
        if is_first and (last_tick := self._context.workspace.last_tick).exists():
            gaps.report(picks.commit, view.agenda, view.facts, last_tick.stat().st_mtime)
        self._queue = [job for job in queue if not self._take(picks, job, view.agenda.decisions[job.id])]
        picks.close(job for job in queue if view.agenda.states[job.id].tries.queued)
        _report_budget(picks, sum(view.agenda.decisions[job.id].reason == "budget" for job in queue))
        return picks

    def _pick_on(self, view: View) -> Picks:
        """Fill the free slots from the last queue, which is cheaper than reading all files again."""
        facts = self._context.facts(view.definitions.beat)
        picks, left = Picks(view, facts, self._tick), []
        for index, job in enumerate(self._queue):
            if not picks.has_free_slot and not job.is_beat:
                left += self._queue[index:]
                break
            # What follows other jobs is decided together with them.
            state = None if job.after else facts.ledger.jobs.get(job.id)
            if state and not self._take(picks, job, decide(job, state, facts)):
                left.append(job)
        self._queue = left
        picks.close()
        return picks

    def _take(self, picks: Picks, job: Job, decision: Decision) -> bool:
        """False if the job must wait for a slot or for the budget."""
        look_only = _only_looks(job, decision, picks.facts)
        due = Due(job, look_only=True) if look_only else decision.due
        if due is None or _turn_key(due, picks.facts) in self._taken:
            return True
        if (look_only or not picks.finish_without_run(decision)) and not _claim(picks, due):
            return False
        self._taken.add(_turn_key(due, picks.facts))
        return True


def _only_looks(job: Job, decision: Decision, facts: Facts) -> bool:
    state = facts.ledger.jobs[job.id]
    free_look = next_free_look(job, state, decision, facts)
    return needs_first_sight(job, state, decision) or (free_look is not None and free_look <= facts.now)


def _turn_key(due: Due, facts: Facts) -> object:
    """A job that has handled events may go on with the next ones in the same tick."""
    handled = facts.ledger.jobs[due.job.id].gates.handled if due.slot is None else None
    return due.job.id, due.look_only, due.resumes and due.resumes.requests, handled


def _claim(picks: Picks, due: Due) -> bool:
    job, facts = due.job, picks.facts
    if job.is_beat:
        batch = batch_of(due, facts)
        for claim in picks.commit.claims.values():
            if batch_of(claim.items[0], facts) == batch:
                claim.items.append(due)
                return True
    if not picks.has_free_slot:
        return False
    pays = job.needs_model and not due.look_only
    if pays and not picks.affords(picks.view.agenda.kept_back.get(job.id, _NOTHING)):
        return False
    picks.claim([due])
    return True


def _report_budget(picks: Picks, unpaid: int) -> None:
    """Not while a run may yet give its reservation back."""
    facts = picks.facts
    claims = [*facts.ledger.claims.values(), *picks.commit.claims.values()]
    if not unpaid or any(claim.job.needs_model for claim in claims):
        return
    spent, budget = facts.spent, facts.config.budget
    kept = " The rest is kept for jobs that come up later today." if facts.affords() else ""
    text = (
        f"Today: {spent.calls} of {budget.agent_runs_per_day} model calls and ${spent.usd:.2f} of "
        f"${budget.usd_per_day:g}.{kept} Waiting until midnight: {plural(unpaid, 'job')}. Commands and "
        "reminders still run. The limits are under [budget] in config.toml."
    )
    notice(picks.commit, facts, f"budget {facts.today}", "The budget is spent", text)
