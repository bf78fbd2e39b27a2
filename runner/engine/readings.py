"""Reading each file that defines jobs, as it is written."""

import re
from collections.abc import Callable, Iterator
from datetime import tzinfo
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from runner import stamp
from runner.core.errors import BrokenFile, Problem, RunnerError
from runner.core.job import Job
from runner.engine.context import Context
from runner.files import conflicts, cron_file, globs
from runner.files.memo import Memo
from runner.system.workspace import Workspace

# The Markdown parser is slow to import, so a workspace without such files goes without it.
if TYPE_CHECKING:
    from runner.files.heartbeat_file import HeartbeatFile
    from runner.files.tasks_file import Task, TaskFile

_OPEN_BOX = re.compile(r"\[[^xX\n]?\]|(?:SCHEDULED|DEADLINE): <")


class Reading(Struct, kw_only=True):
    text: str | None = None
    """None if the file cannot be read, or is a note without to-dos."""
    jobs: list[Job] = []
    problems: list[Problem] = []
    broken: list[str] = []
    """The ids that broken entries would have, or the file's label if all of it is broken."""
    named_by_broken: list[str] = []
    """The cron jobs that broken tasks name in `cronJobId`."""
    closed: "list[Task]" = []
    heartbeat: "HeartbeatFile | None" = None
    memo: Memo[Any] | None = None


Parse = Callable[[str], Reading]
_NO_TODOS = Reading()
_path = lru_cache(maxsize=globs.MAX_FILES)(Path)
"""In a process that lasts, making each note's Path anew would take longer than looking at the note."""


def parser(context: Context, path: Path) -> Parse:
    """It takes any version of the file's text."""
    workspace = context.workspace
    if path == workspace.cron:
        return partial(_cron, workspace)
    if path == workspace.heartbeat:
        return partial(_heartbeat, context, workspace.label(path))
    if path == workspace.tasks:
        return partial(_tasks, workspace, context.zone)
    return partial(_note, workspace.label(path), context.zone)


def of_workspace(context: Context) -> dict[Path, Reading]:
    """cron.json, tasks.md and HEARTBEAT.md."""
    workspace = context.workspace
    for path in (workspace.root / "HEARTBEAT.md", workspace.root / "persona" / "HEARTBEAT.md"):
        context.note(path)
    settings = {
        workspace.cron: None,
        workspace.tasks: context.zone,
        workspace.heartbeat: [*map(context.secrets.env.get, stamp.OVERRIDES)],
    }
    return {path: _read(context, path, parser(context, path), key) for path, key in settings.items()}


def of_notes(context: Context, problems: list[Problem]) -> Iterator[tuple[Path, Reading]]:
    """Those that `tasks` in config.toml names, and that have to-dos or errors."""
    workspace, names = context.workspace, dict[str, None]()
    for pattern in context.config.tasks:
        try:
            names |= dict.fromkeys(globs.expand(workspace, workspace.project, pattern, context.note))
        except (RunnerError, OSError) as error:
            problems.append(context.config_file.problem("tasks", f"tasks: {error}"))
    own = {str(workspace.tasks), str(workspace.heartbeat)}
    notes = (_path(name) for name in names if name not in own and name.lower().endswith((".md", ".txt")))

    def parse(path: Path, text: str) -> Reading:
        return _note(workspace.label(path), context.zone, text) if _OPEN_BOX.search(text) else _NO_TODOS

    for path in conflicts.sift_notes(workspace, notes, problems):
        if (reading := _read(context, path, partial(parse, path), context.zone)) is not _NO_TODOS:
            yield path, reading


def _read(context: Context, path: Path, parse: Parse, settings: object) -> Reading:
    try:
        return context.parsed(path, parse, settings)
    except BrokenFile as error:
        return Reading(problems=[error.problem], broken=[context.workspace.label(path)])


def _cron(workspace: Workspace, text: str) -> Reading:
    memo = cron_file.memo_for(workspace, text)
    jobs, problems, broken = cron_file.CronFile(text, memo).jobs()
    return Reading(text=text, jobs=jobs, problems=problems, broken=broken, memo=memo)


def _tasks(workspace: Workspace, zone: tzinfo, text: str) -> Reading:
    if not text:
        return Reading(text=text)
    from runner.files.tasks_file import TaskFile, memo_for

    memo = memo_for(workspace, text, zone)
    return replace(_of_tasks(TaskFile(text, workspace.tasks.name, zone, memo=memo), text), memo=memo)


def _note(label: str, zone: tzinfo, text: str) -> Reading:
    from runner.files.tasks_file import TaskFile

    return _of_tasks(TaskFile(text, label, zone, todos_only=True), text)


def _of_tasks(file: "TaskFile", text: str) -> Reading:
    broken = [task for task in file.tasks if not task.job and not task.closed]
    return Reading(
        text=text,
        jobs=[task.job for task in file.tasks if task.job and not task.closed],
        problems=file.problems,
        broken=[task.name for task in broken],
        named_by_broken=[t.fields["cronJobId"].value.strip("`") for t in broken if "cronJobId" in t.fields],
        closed=[task for task in file.tasks if task.closed],
    )


def _heartbeat(context: Context, label: str, text: str) -> Reading:
    if not text and not context.workspace.heartbeat.exists():
        return Reading(text=text)
    from runner.files.heartbeat_file import HeartbeatFile

    file = HeartbeatFile(text, label=label, env=context.secrets.env)
    return Reading(text=text, jobs=file.checks, problems=file.problems, broken=file.broken, heartbeat=file)
