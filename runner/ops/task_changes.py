"""What every change to an existing task has around it: finding it, writing it, and taking it back."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from runner.core import dates, timeline
from runner.core.errors import Invalid
from runner.core.fields import entry
from runner.core.job import Job
from runner.core.schedule import Every, Rule
from runner.core.state import JobState, Ledger
from runner.engine.context import Context
from runner.engine.view import View, look, sync_ledger
from runner.files import editing
from runner.files.task_edits import TaskEditor
from runner.files.tasks_file import Task
from runner.ops import jobs, limits, task_undo, writing
from runner.ops.jobs import JobInfo, NotFound
from runner.ops.schedules import Stale
from runner.ops.session import Session
from runner.system.workspace import Workspace

Edit = Callable[[TaskEditor, Task], None]


def change(
    session: Session,
    name: str,
    version: str,
    edits: Callable[[Context, View, Job], list[Edit]],
    keeps_series: bool = False,
) -> JobInfo:
    """Returns the task as it is afterwards; its state is `done` once it is closed.

    `keeps_series` says that a new date is the rule's next one, and no new start.
    """
    with writing.editing(session) as context:
        view, workspace = look(context), session.workspace
        job = _find(view, name, version)
        if job.source == "task":
            limits.outside_runs(session, "change a task for the runner")
        state, steps = view.agenda.states[job.id], edits(context, view, job)
        made: task_undo.Change | None = None

        def rewritten(before: str) -> str:
            nonlocal made
            editor = _editor(context, job.file, before)
            if (old := editor.find(job)) is None:
                raise Stale(job.id)
            text, task = before, old
            for step in steps:
                step(editor, task)
                editor = _editor(context, job.file, text := editor.text())
                task = _read_back(editor, old)
            _check_result(session, context, view, old, task)
            lines = task_undo.changed_lines(before, text, old.first, old.last)
            made = task_undo.Change(job.id, job.name, job.file, old.first, *lines, state.place.base)
            return text

        if editing.rewrite(workspace, _path(workspace, job.file), rewritten) and made:
            task_undo.remember(workspace, [*task_undo.remembered(workspace), made])
        after = _open_job(look(context), job.file, made.line if made else job.line - 1)
        if after is None:
            sync_ledger(context, only={job.id})
            closed = jobs.info(view, job)
            closed.state, closed.next = "done", None
            return closed
        if keeps_series:
            _keep_series(context, after, state)
        return jobs.info(sync_ledger(context, only={job.id, after.id}), after)


def undo(session: Session, name: str = "") -> JobInfo:
    """Take back the last change, of one task or of any. With none on record, open a closed task again."""
    limits.outside_runs(session, "undo a change to a task")
    with writing.editing(session) as context:
        workspace, changes = session.workspace, task_undo.remembered(session.workspace)
        closed = {task.name: task for task in look(context).definitions.closed}
        if not (name or changes):
            raise NotFound("No change to a task is on record. Name a closed task to open it again.")
        titles = {key: task.title for key, task in closed.items()} | {c.id: c.title for c in changes}
        name = jobs.resolve(name, titles, "changed or closed task") if name else changes[-1].id
        last = next((made for made in reversed(changes) if made.id == name), None)
        if last and _take_back(context, last):
            changes.reverse()
            changes.remove(last)
            task_undo.remember(workspace, changes[::-1])
            file, line = last.file, last.line
        elif name in closed:
            file, line = workspace.tasks.name, _reopen(context, closed[name])
        else:
            raise Stale(name)
        view = look(context)
        job = view.definitions.jobs.get(name) or _open_job(view, file, line) or jobs.find(view, name)
        if last and last.base:
            _keep_series(context, job, view.agenda.states[job.id].with_place(base=last.base))
        return jobs.info(sync_ledger(context, only={job.id}), job)


def reopen(session: Session, name: str) -> JobInfo:
    """Open a closed task of tasks.md again, by its whole id. Its earlier changes stay."""
    limits.outside_runs(session, "open a task again")
    with writing.editing(session) as context:
        closed = next((task for task in look(context).definitions.closed if task.name == name), None)
        if closed is None:
            raise Stale(name)
        line, view = _reopen(context, closed), look(context)
        job = _open_job(view, session.workspace.tasks.name, line) or jobs.find(view, name)
        return jobs.info(sync_ledger(context, only={job.id}), job)


def _find(view: View, name: str, version: str) -> Job:
    if not version:
        return jobs.find(view, name, ("task", "todo"))
    job = view.definitions.jobs.get(name)
    if job is None or job.source not in ("task", "todo") or jobs.version(job) != version:
        raise Stale(name)
    return job


def _path(workspace: Workspace, label: str) -> Path:
    in_workspace = Path(os.path.normpath(workspace.root / label))
    return in_workspace if in_workspace.exists() else workspace.project / label


def _editor(context: Context, label: str, text: str) -> TaskEditor:
    return TaskEditor(text, label, context.zone, todos_only=label != context.workspace.tasks.name)


def _read_back(editor: TaskEditor, old: Task) -> Task:
    task = next((task for task in editor.tasks if task.first == old.first), None)
    if task is None:
        raise Invalid("With that change it would no longer be read as a task. Cancel it, or edit its file.")
    return task


def _check_result(session: Session, context: Context, view: View, old: Task, new: Task) -> None:
    """Refuse a change that would be a lint error once it is written."""
    if new.closed:
        return
    if new.job is None:
        raise new.errors[0]
    if old.job and entry(replace(new.job, snoozed_until=old.job.snoozed_until)) != entry(old.job):
        limits.check_approval_stays(session, entry(old.job), entry(new.job))
        limits.check_definition(session, context, view, new.job, old.job)
        writing.check_references(context, view, new.job)


def _open_job(view: View, file: str, index: int) -> Job | None:
    return next(
        (job for job in view.definitions.jobs.values() if (job.file, job.line) == (file, index + 1)), None
    )


def _keep_series(context: Context, job: Job, state: JobState) -> None:
    """The rule goes on counting from the date that its author wrote, and no passed date comes up again."""
    facts, schedule = context.facts(), job.timing
    if not (job.due and job.schedule and state.place.base):
        return
    if isinstance(schedule, Every | Rule) and schedule.when_done:
        return
    at = dates.parse_moment(job.due).at(facts.now, job.zone(facts.zone))
    upcoming = at if at > facts.now else timeline.upcoming(job, state.place, facts.now, facts)
    state = state.with_place(due=job.due, next=upcoming, looked=facts.now).with_tries(wait=None, queued=None)
    context.store.commit(Ledger(jobs={job.id: state}))


def _take_back(context: Context, made: task_undo.Change) -> bool:
    path = _path(context.workspace, made.file)
    return editing.rewrite(context.workspace, path, lambda text: made.taken_back(text) or text)


def _reopen(context: Context, closed: Task) -> int:
    """Returns the index of its first line."""
    workspace = context.workspace

    def rewritten(text: str) -> str:
        editor = _editor(context, workspace.tasks.name, text)
        task = _read_back(editor, closed)
        if task.title != closed.title:
            raise Stale(closed.name)
        if task.checkbox:
            editor.tick_box(task, " ")
        else:
            editor.set(task, {"status": "open"})
        if _read_back(_editor(context, workspace.tasks.name, text := editor.text()), task).closed:
            cause = "is closed by its title, or by a heading above it. Change that in the file"
            raise Invalid(f"{workspace.tasks.name}:{task.first + 1}: {task.title} {cause}.")
        return text

    editing.rewrite(workspace, workspace.tasks, rewritten)
    return closed.first
