"""Changing the jobs in cron.json."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from runner.core import dates
from runner.core.decisions import decide
from runner.core.errors import Invalid, RunnerError
from runner.core.fields import KEYS, Fields, entry, filled, known_key
from runner.core.job import ACTIONS, HEARTBEAT, Job
from runner.core.schedule import Once, Rule
from runner.core.state import JobState, Ledger, Past, Place
from runner.engine.context import Context
from runner.engine.view import View, look, sync_ledger
from runner.files import cron_file
from runner.ops import jobs, limits, writing
from runner.ops.jobs import JobDetail
from runner.ops.session import Session


class Stale(RunnerError):
    """The job was changed after the caller last saw it."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} was changed since you last saw it, so nothing was written. Look at it again."
        )


class Added(Struct):
    detail: JobDetail
    created: bool
    """False if the same job was there already."""

    def confirmation(self, session: Session) -> str:
        return f"{'Added' if self.created else 'Already there:'} {jobs.confirmation(session, self.detail)}"


def add(session: Session, fields: Mapping[str, object]) -> Added:
    """Add a job, with keys as in cron.json. Inside a run, it is a follow-up."""
    with writing.editing(session) as context:
        view, fields = look(context), limits.without_secrets(session, context, fields)
        given = _pin_times(context, filled(fields), {})
        job = cron_file.to_job(given)
        if session.run_id:
            job = cron_file.to_job(limits.follow_up(session, context, job))
        elif session.origin:
            job.origin, job.deliver = job.origin or session.origin, job.deliver or ("origin",)
        if twin := next((old for old in view.definitions.jobs.values() if _is_same(old, job, context)), None):
            return Added(jobs.detail(view, twin), created=False)
        job.id = _free_id(view, job, spare_awaited=session.restricted)
        if session.run_id:
            limits.check_release(session, context, view, job)
        else:
            limits.check_definition(session, context, view, job, None)
        writing.check_references(context, view, job)
        if session.run_id:
            limits.count_follow_up(session, context, job)
        cron_file.edit(session.workspace, lambda entries: [*entries, entry(job)])
        if old := view.facts.ledger.jobs.get(job.id):
            # A new job under an old id starts afresh, but what was done stays done.
            own = job.timing.moment.key if isinstance(job.timing, Once) else ""
            spent = tuple(key for key in old.place.spent if key != own)
            state = JobState(
                place=Place(spent=spent), past=Past(successes=old.past.successes, output=old.past.output)
            )
            context.store.commit(Ledger(jobs={job.id: state}), {"marks": [job.id]})
        return Added(_taken_in(context, job.id), created=True)


def update(session: Session, name: str, changes: Mapping[str, object], version: str = "") -> JobDetail:
    """Set fields; None or "" removes one. With a `version`, an edit against an older one is refused."""
    limits.outside_runs(session, "change a job")
    with writing.editing(session) as context:
        view, changes = look(context), limits.without_secrets(session, context, changes)
        job_id, old = _find(context, view, name, version)
        if changes.get("id", job_id) != job_id:
            raise Invalid("An id cannot be changed: the job's history hangs on it. Change its name.", "id")

        def changed(written: Fields) -> Fields:
            fields = _merged(written, {known_key(key) or key: value for key, value in changes.items()})
            fields = fields if any(_key(key) == "id" for key in fields) else {"id": job_id} | fields
            fields = _pin_times(context, fields, written)
            job = cron_file.to_job(fields)
            before = replace(cron_file.to_job(written), id=job_id) if old else None
            limits.check_approval_stays(session, written, fields)
            limits.check_definition(session, context, view, job, before)
            # A target that has gone bad since must not keep the job from being paused or changed.
            is_as_before = before is not None and before.deliver == job.deliver
            writing.check_references(context, view, replace(job, deliver=()) if is_as_before else job)
            return fields

        _edit_entry(session, job_id, old, changed)
        return _taken_in(context, job_id)


def pause(session: Session, name: str, version: str = "") -> JobDetail:
    return update(session, name, {"paused": True}, version)


def resume(session: Session, name: str, version: str = "") -> JobDetail:
    """Also starts a job again that has ended, or has had its `max_runs`."""
    with writing.editing(session) as context:
        _refuse_if_over(context, name, version)
        job_id = update(session, name, {"paused": None}, version).job.id
        view = look(context)
        if view.agenda.decisions[job_id].reason in ("ended", "max_runs"):
            state = view.agenda.states[job_id].with_place(ended=False).with_past(runs=0)
            state = replace(state, written=replace(state.written, paused=True))
            context.store.commit(Ledger(jobs={job_id: state}))
        return _taken_in(context, job_id)


def _refuse_if_over(context: Context, name: str, version: str) -> None:
    view = look(context)
    _, job = _find(context, view, name, version)
    if job is None or job.pair:
        return
    state = view.agenda.states[job.id].with_place(ended=False).with_past(runs=0)
    reason = decide(replace(job, paused=False), state, view.facts).reason
    if reason in ("expired", "lapsed"):
        raise Invalid(
            f"{job.id} has no run left before it expires ({job.expires}). Change or remove expires."
        )
    if reason == "done":
        raise Invalid(f"{job.id} has had its one run, for {job.schedule}. Give it a new schedule.")


def left_waiting(session: Session, job_id: str) -> str:
    """A sentence to append once a job is removed or cancelled, if others follow it."""
    followers = [job.id for job in session.look().definitions.written if job_id in job.after]
    if not followers:
        return ""
    return f" Still waiting for it, and so not running: {', '.join(followers[:10])}. Change their after."


def remove(session: Session, name: str, version: str = "") -> str:
    """Returns the id. The job's records stay."""
    limits.outside_runs(session, "remove a job")
    with writing.editing(session) as context:
        job_id, old = _find(context, look(context), name, version)
        _edit_entry(session, job_id, old, lambda _: None)
        return job_id


def _taken_in(context: Context, job_id: str) -> JobDetail:
    """The schedule counts from now, not from the next tick."""
    view = sync_ledger(context, only={job_id})
    return jobs.detail(view, jobs.find(view, job_id))


def _find(context: Context, view: View, name: str, version: str) -> tuple[str, Job | None]:
    """A job's id, and the job unless its entry is broken: that can be mended or removed too."""
    entries = cron_file.read(context.workspace).entries if view.definitions.held else []
    names = {held: "" for held in map(cron_file.entry_name, entries) if held in view.definitions.held}
    names |= {job.id: job.name for job in view.definitions.jobs.values() if job.source == "cron"}
    job = view.definitions.jobs.get(job_id := jobs.resolve(name, names))
    if version and (job is None or jobs.version(job) != version):
        raise Stale(job_id)
    return job_id, job


def _edit_entry(
    session: Session, job_id: str, job: Job | None, change: Callable[[Fields], Fields | None]
) -> None:
    def changed(entries: list[Fields]) -> list[Fields]:
        named = (
            i for i, e in enumerate(entries) if isinstance(e, dict) and cron_file.entry_name(e) == job_id
        )
        index = cron_file.locate(entries, [job]).get(job_id) if job else next(named, None)
        if index is None:
            raise Stale(job_id)
        new = change(entries[index])
        return [*entries[:index], *([] if new is None else [new]), *entries[index + 1 :]]

    cron_file.edit(session.workspace, changed)


def _key(written: str) -> str:
    with suppress(Invalid):
        key = known_key(written) or written
        return "paused" if key == "enabled" else key
    return written


def _merged(written: Fields, changes: Fields) -> Fields:
    """The entry with these changes, in its own order and spelling."""
    if any(changes.get(key) for key in ACTIONS):
        changes = dict.fromkeys(ACTIONS) | changes
    fields, left = {}, filled(changes)
    for key, value in written.items():
        if _key(key) not in changes:
            fields[key] = value
        elif _key(key) in left:
            fields[key if known_key(key) != "enabled" else "paused"] = left.pop(_key(key))
    return fields | left


def _pin_times(context: Context, fields: Fields, before: Fields) -> Fields:
    """Relative times become absolute ones. A new one-shot must lie ahead."""
    now, own_zone, fields = context.clock(), _zone_name(fields), dict(fields)
    zone = dates.parse_zone(own_zone) if own_zone else context.zone
    zone_changed = own_zone != _zone_name(before)
    for key, value in fields.items():
        is_as_before = value == before.get(key) and not (_key(key) == "schedule" and zone_changed)
        if not isinstance(value, str) or is_as_before or _key(key) not in KEYS:
            continue
        if _key(key) in ("snoozed_until", "expires"):
            fields[key] = jobs.pinned(value, now, zone, context.config)
        elif _key(key) == "schedule":
            timing = cron_file.to_job({"schedule": value, "remind": "-"}).timing
            if isinstance(timing, Rule) and timing.doubt:
                raise Invalid(f'schedule "{value}": {timing.doubt}.', key)
            if isinstance(timing, Once):
                if timing.moment.at(now, zone) < now - dates.MINUTE:
                    there = f" in {own_zone}" if own_zone else ""
                    present = dates.wall_text(now // 60 * 60, zone)
                    raise Invalid(f'"{value}" is in the past. It is now {present}{there}.', key)
                fields[key] = jobs.pinned(value, now, zone, context.config)
    return fields


def _zone_name(fields: Fields) -> str:
    return next((str(value) for key, value in fields.items() if _key(key) == "timezone"), "")


def _is_same(old: Job, new: Job, context: Context) -> bool:
    """`in 2h`, said twice within a minute, is one job."""
    if old.source != "cron" or (old.prompt, old.command, old.remind) != (new.prompt, new.command, new.remind):
        return False
    if new.named and new.id != old.id:
        return False
    if entry(replace(old, id=new.id, schedule=new.schedule)) != entry(new):
        return False
    if isinstance(old.timing, Once) and isinstance(new.timing, Once):
        first, second = (
            once.moment.at(context.clock(), new.zone(context.zone)) for once in (old.timing, new.timing)
        )
        running = any(claim.job.id == old.id for claim in context.store.data.claims.values())
        return abs(first - second) < dates.MINUTE and not running
    return old.timing == new.timing


def _free_id(view: View, job: Job, spare_awaited: bool) -> str:
    """With `spare_awaited`, a job with no id of its own does not slip into one that an `after` names."""
    definitions = view.definitions
    taken = {
        *definitions.jobs,
        *definitions.held,
        *view.facts.running,
        *(task.name for task in definitions.closed),
        HEARTBEAT,
    }
    if spare_awaited and not job.named:
        taken.update(name for other in definitions.written for name in other.after)
    if job.id not in taken:
        return job.id
    if job.named:
        raise Invalid(f'The id "{job.id}" is taken. Choose another, or update that job.', "id")
    return next(name for number in count(2) if (name := f"{job.id}-{number}") not in taken)
