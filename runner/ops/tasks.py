"""Changing the tasks and to-dos in tasks.md and in notes."""

import re
from collections.abc import Mapping
from datetime import tzinfo

from runner.core import dates
from runner.core.config import Config
from runner.core.errors import Invalid
from runner.core.fields import KEYS, Fields, build_job, entry, filled, read_fields
from runner.core.job import Job
from runner.core.schedule import parse_typed_schedule
from runner.engine.context import Context
from runner.engine.view import View, look, sync_ledger
from runner.files import task_edits, task_repeats, task_updates
from runner.files.task_edits import TaskEditor
from runner.files.task_fields import key_of
from runner.files.tasks_file import Task
from runner.ops import jobs, limits, writing
from runner.ops.jobs import JobDetail, JobInfo
from runner.ops.session import Session
from runner.ops.task_changes import Edit, change, reopen, undo

__all__ = ["add", "cancel", "done", "reopen", "snooze", "undo", "update"]

_TODO_KEYS = {"due", "recurring", "snoozed_until", "deliver", "priority", "tags"}


def add(session: Session, title: str, fields: Mapping[str, object] | None = None) -> JobDetail:
    """With an `action` or a `command` it is a task for the runner; without, a to-do for the person."""
    if not title.strip():
        raise Invalid("A task needs a title.")
    with writing.editing(session) as context:
        view = look(context)
        given = limits.without_secrets(session, context, {**(fields or {}), "title": title})
        title = given.pop("title")
        given = _with_fixed_dates(filled(given), view.facts.now, context.zone, context.config)
        if session.origin:
            given.setdefault("deliver", [session.origin])
        is_todo = not (given.get("action") or given.get("command"))
        block = _todo(context, view, title, given) if is_todo else _task(session, context, view, title, given)
        new = task_edits.read_back(block, context.zone)
        if new.deliver:
            limits.outside_runs(session, "choose where a reminder goes")
        twins = (
            j
            for j in view.definitions.jobs.values()
            if (j.content, j.name, j.schedule) == (new.content, new.name, new.schedule)
        )
        if twin := next(twins, None):
            return jobs.detail(view, twin)
        limits.check_release(session, context, view, new)
        line = task_edits.append(session.workspace, [block], context.zone)[0].line
        place = (context.workspace.tasks.name, line)
        job = next(j for j in look(context).definitions.jobs.values() if (j.file, j.line) == place)
        return jobs.detail(sync_ledger(context, only={job.id}), job)


def _with_fixed_dates(fields: Fields, now: float, zone: tzinfo, config: Config) -> Fields:
    """`tomorrow` becomes a date, in the zone that the task will have. A doubtful rule is refused."""
    if fields.get("timezone"):
        zone = dates.parse_zone(fields["timezone"])
    fields = dict(fields)
    for key in ("recurring", "due", "snoozed_until", "expires"):
        try:
            if fields.get(key) and key == "recurring":
                zone = parse_typed_schedule(fields[key]).zone or zone
            elif fields.get(key):
                fields[key] = jobs.pinned(fields[key], now, zone, config)
        except Invalid as error:
            raise Invalid(f"{key} {error}", key) from None
    return fields


def _todo(context: Context, view: View, title: str, fields: Fields) -> str:
    _check_todo(fields)
    others = {key: fields[key] for key in fields.keys() - {"due", "recurring"}}
    job = _checked(context, view, others | {"remind": title})
    return task_edits.render_todo(title, fields | {"priority": job.priority, "tags": job.tags})


def _check_todo(fields: Fields) -> None:
    if others := fields.keys() - _TODO_KEYS:
        raise Invalid(f"{', '.join(sorted(others))}: only a task with an action or a command has that.")
    tags = read_fields({"tags": fields.get("tags")}).get("tags", ())
    if odd := next((tag for tag in tags if not re.fullmatch(r"[^\W\d][\w/-]*", tag)), None):
        raise Invalid(f'A to-do\'s tag is one word that starts with a letter, which "{odd}" is not.', "tags")


def _task(session: Session, context: Context, view: View, title: str, fields: Fields) -> str:
    limits.outside_runs(session, "add a task for the runner")
    spelled = {
        "prompt" if key == "action" else key: fields[key] for key in fields.keys() - {"due", "recurring"}
    }
    job = _checked(context, view, spelled | {"name": title})
    limits.check_definition(session, context, view, job, None)
    if job.named and job.id in view.definitions.jobs:
        raise Invalid(f'The id "{job.id}" is taken.', "id")
    written = {
        "action" if key == "prompt" else key: value for key, value in entry(job).items() if key in spelled
    }
    return task_edits.render_task(title, {key: fields.get(key) for key in ("due", "recurring")} | written)


def _checked(context: Context, view: View, fields: Fields) -> Job:
    job = build_job(fields, source="task")
    writing.check_references(context, view, job)
    return job


def done(session: Session, name: str, version: str = "") -> JobInfo:
    """Close a task. A recurring one moves on to its next date instead, unless its rule has ended.

    Here and below, a change is refused if the task is no longer in the `version` that the caller saw.
    """

    def edits(context: Context, view: View, job: Job) -> list[Edit]:
        now, zone, place = view.facts.now, job.zone(view.facts.zone), view.agenda.states[job.id].place

        def edit(editor: TaskEditor, task: Task) -> None:
            recurs = job.schedule and not job.one_shot
            if recurs and (moved := task_repeats.next_dates(task, job, place, now, zone)):
                editor.set(task, moved)
            elif task.checkbox:
                editor.tick_box(task, "x")
            else:
                editor.set(task, {"status": "done", "completed": dates.wall_text(now // 60 * 60, zone)})

        return [edit]

    return change(session, name, version, edits, keeps_series=True)


def cancel(session: Session, name: str, version: str = "") -> JobInfo:
    def edit(editor: TaskEditor, task: Task) -> None:
        if task.checkbox:
            editor.tick_box(task, "-")
        else:
            editor.set(task, {"status": "cancelled"})

    return change(session, name, version, lambda *_: [edit])


def snooze(session: Session, name: str, until: str, version: str = "") -> JobInfo:
    """`until` is a time, or a duration from now."""
    until = jobs.as_moment(until)

    def edits(context: Context, view: View, job: Job) -> list[Edit]:
        fields = {
            "snoozed_until": jobs.pinned(until, view.facts.now, job.zone(view.facts.zone), view.facts.config)
        }
        return [lambda editor, task: editor.set(task, fields)]

    return change(session, name, version, edits)


def update(session: Session, name: str, changes: Mapping[str, object], version: str = "") -> JobInfo:
    """Set the `title`, or the fields that `add` takes. None or "" removes a field."""
    limits.outside_runs(session, "edit a task")

    def edits(context: Context, view: View, job: Job) -> list[Edit]:
        given = limits.without_secrets(session, context, changes)
        given = {_update_key(key): value for key, value in given.items()}
        if given.pop("id", job.id) != job.id:
            raise Invalid("An id cannot be changed: the task's history hangs on it. Change its title.", "id")
        if "title" in given and not str(given["title"] or "").strip():
            raise Invalid("A task needs a title.", "title")
        given = _with_fixed_dates(given, view.facts.now, job.zone(view.facts.zone), view.facts.config)
        return [_field_edit(key, value) for key, value in given.items()]

    return change(session, name, version, edits)


def _update_key(written: str) -> str:
    if written in ("title", "name"):
        return "title"
    if not (key := key_of(written)):
        raise Invalid(f'A task has no field "{written}".', written)
    return key


def _field_edit(key: str, value: object) -> Edit:
    if not filled({key: value}):
        value = None
    elif key in ("title", "due", "recurring"):
        value = " ".join(str(value).split())
    elif key in KEYS:
        (value,) = read_fields({key: value}).values()

    def edit(editor: TaskEditor, task: Task) -> None:
        if task.checkbox and key != "title" and value is not None:
            _check_todo({key: value})
        task_updates.update_field(editor, task, key, value)

    return edit
