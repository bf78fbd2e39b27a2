"""From a workspace's files to its jobs, and to what is wrong with them."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from runner import stamp
from runner.core.errors import BrokenFile, Invalid, Problem
from runner.core.facts import Beat
from runner.core.fields import read_flag
from runner.core.job import Job
from runner.core.plans import FILE_PLAN
from runner.core.schedule_warnings import schedule_warnings
from runner.core.state import JobState
from runner.engine import git, ids, readings, references, trusted_files
from runner.engine.context import Context
from runner.engine.readings import Reading
from runner.files import conflicts
from runner.files.memo import Memo

if TYPE_CHECKING:
    from runner.files.heartbeat_file import HeartbeatFile
    from runner.files.tasks_file import Task

_HELD = "has changes that came by git. They do not run until you approve them; see `runner requests`."


class Definitions(Struct, kw_only=True):
    """Everything that the files define, in the form that is trusted."""

    jobs: dict[str, Job]
    written: list[Job]
    """Every entry that could be read, also those that are held."""
    problems: list[Problem]
    held: set[str]
    """The files and ids that are broken or wait for approval, which is not the same as removed."""
    elsewhere: set[str]
    """Ids that are no job now, but that `after` may name."""
    closed: "list[Task]"
    """The finished entries of tasks.md."""
    heartbeat: "HeartbeatFile | None"
    beat: Beat
    orchestration: str = ""
    skills: dict[Path, str] = {}
    """The text of each SKILL.md in the project that a job names."""
    stopping: list[Problem] = []
    """The errors that stop a whole file of the workspace."""
    fingerprints: dict[str, str] = {}
    memos: list[Memo[Any]] = []

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.warning]

    @property
    def outdated(self) -> bool:
        return not stamp.are_unchanged(self.fingerprints)


def load(context: Context, states: Mapping[str, JobState]) -> Definitions:
    """`states` lets jobs without an id keep the one that they had."""
    workspace = context.workspace
    context.screen.next_look()
    problems = list(_settings_problems(context))
    written = readings.of_workspace(context)
    fingerprints = {str(path): context.inputs[str(path)] for path in written}
    stopping = [problem for file in written.values() if file.text is None for problem in file.problems]
    written.update(readings.of_notes(context, problems))
    files = trusted_files.screen(context, written)
    found = _collect(context, files, problems, states)
    found.fingerprints = fingerprints
    found.memos = [file.memo for file in written.values() if file.memo]
    found.stopping = [context.broken, *stopping] if context.broken else stopping
    if context.screen.held:
        _add_unapproved(found, written, files)
    for job in _halves_of_broken_pairs(found, files[workspace.tasks], context, states):
        _hold(found, job)
    done = [task.job.pair for task in found.closed if task.job and task.job.pair]
    references.pair(found.jobs, done, found.problems)
    found.elsewhere |= found.held | states.keys()
    _check_references(found, context)
    _read_prose(found, written, context)
    found.problems += schedule_warnings(found.jobs.values())
    found.jobs |= _planned_prompts(context, found.jobs)
    found.problems += [Problem(label, 0, _HELD, warning=True) for label in context.screen.held]
    return found


def _settings_problems(context: Context) -> Iterator[Problem]:
    if context.broken:
        yield context.broken
    yield from context.config_file.problems
    if context.config.git_commit:
        context.note(git.refusal_file(context.workspace))
        if refusal := git.refusal(context.workspace):
            yield context.config_file.problem("git_commit", f"git_commit cannot commit. Git says: {refusal}")


def _collect(
    context: Context, files: Mapping[Path, Reading], problems: list[Problem], states: Mapping[str, JobState]
) -> Definitions:
    """The jobs of all files, each with an id of its own."""
    cron, tasks, checks, *notes = files.values()
    cron = _switched_by_environment(context, cron)
    checks = _planned_checks(context, checks, [*cron.jobs, *tasks.jobs])
    all_files = [cron, tasks, checks, *notes]
    problems += [problem for file in all_files for problem in file.problems]
    held = {name for file in all_files for name in file.broken}
    todos = conflicts.without_doubles([job for note in notes for job in note.jobs], problems)
    finished = {task.name for task in tasks.closed if "id" in task.fields}
    jobs, repeats = ids.assign([*cron.jobs, *tasks.jobs, *checks.jobs, *todos], states, finished | held)
    return Definitions(
        jobs={job.id: job for job in jobs},
        written=jobs,
        problems=problems + repeats,
        held=held,
        elsewhere=finished,
        closed=tasks.closed,
        heartbeat=checks.heartbeat,
        beat=checks.heartbeat.beat if checks.heartbeat else Beat(),
    )


def _planned_checks(context: Context, checks: Reading, others: list[Job]) -> Reading:
    if checks.heartbeat is None or FILE_PLAN not in context.store.data.plans:
        return checks
    # Plans need the Markdown parser, which a workspace of cron jobs goes without.
    from runner.engine import planned

    file = planned.heartbeat(context, checks.heartbeat, others)
    return replace(checks, jobs=file.checks, heartbeat=file)


def _planned_prompts(context: Context, jobs: dict[str, Job]) -> dict[str, Job]:
    if jobs.keys().isdisjoint(context.store.data.plans):
        return {}
    from runner.engine import planned

    return planned.prompts(context, jobs)


def _switched_by_environment(context: Context, cron: Reading) -> Reading:
    try:
        if read_flag(context.secrets.env.get("CRON_ENABLED") or True):
            return cron
    except Invalid as error:
        problem = Problem("environment", 0, f"CRON_ENABLED {error}")
        return Reading(problems=[*cron.problems, problem], broken=[context.workspace.cron.name])
    return replace(cron, jobs=[replace(job, paused=True) for job in cron.jobs])


def _add_unapproved(
    found: Definitions, written: Mapping[Path, Reading], files: Mapping[Path, Reading]
) -> None:
    """The new jobs that came by git. They have no trusted form, but their ids are taken."""
    trusted = {job.id for file in files.values() for job in file.jobs}
    unapproved = [job for file in written.values() for job in file.jobs if job.id not in trusted]
    found.written += unapproved
    found.held |= {job.id for job in unapproved} - found.jobs.keys()


def _halves_of_broken_pairs(
    found: Definitions, tasks: Reading, context: Context, states: Mapping[str, JobState]
) -> list[Job]:
    """While one half of a pair is broken, the other must not fire on its own."""
    tasks_label, cron_label = context.workspace.tasks.name, context.workspace.cron.name

    def lacks_its_half(job: Job) -> bool:
        if job.pair:
            return job.pair in found.held or cron_label in found.held
        was_paired = (
            job.file == cron_label and not job.paused and job.id in states and states[job.id].written.paused
        )
        return job.id in tasks.named_by_broken or (tasks_label in found.held and was_paired)

    return list(filter(lacks_its_half, found.jobs.values())) if found.held else []


def _check_references(found: Definitions, context: Context) -> None:
    if context.broken:
        for job in [job for job in found.jobs.values() if not _needs_no_settings(job)]:
            _hold(found, job)
        return
    known = references.References(context)
    for fault in known.target_faults(context.config.deliver):
        found.problems.append(context.config_file.problem("deliver", fault))
    faults = references.order_faults(found.jobs, found.elsewhere)
    for job in list(filter(references.may_have_fault, found.jobs.values())):
        if known.is_held(job):
            _hold(found, job)
        elif fault := faults.get(job.id) or known.fault(job):
            found.problems.append(Problem(job.file, job.line, fault))
            _hold(found, job)
        elif job.deliver:
            found.problems += [Problem(job.file, job.line, f) for f in known.target_faults(job.deliver)]


def _needs_no_settings(job: Job) -> bool:
    """A reminder needs only its channels, and those are remembered."""
    return job.action == "remind" and not (job.gated or job.condition or job.extra)


def _read_prose(found: Definitions, written: Mapping[Path, Reading], context: Context) -> None:
    """Also for the jobs that are held, so that one request shows all that they bring."""
    if written[context.workspace.heartbeat].heartbeat:
        try:
            found.orchestration = trusted_files.prose(context, context.workspace.root / "orchestration.md")
        except BrokenFile as error:
            found.orchestration = str(error)
    unusable = set()
    uses = list(_skill_files(found.jobs.values(), context))
    as_written = (job for file in written.values() for job in file.jobs) if context.screen.held else ()
    for path in {path for _, path in (*uses, *_skill_files(as_written, context))}:
        try:
            found.skills[path] = text = trusted_files.prose(context, path)
            if not text.strip() and context.workspace.label(path) in context.screen.held:
                unusable.add(path)
        except BrokenFile as error:
            found.problems.append(error.problem)
            unusable.add(path)
    for job, path in uses:
        if path in unusable:
            _hold(found, job)


def _skill_files(jobs: Iterable[Job], context: Context) -> Iterator[tuple[Job, Path]]:
    """Those in the project, since the person's own do not come with a checkout."""
    workspace, uses = context.workspace, [(job, name) for job in jobs for name in job.skills]
    if not uses:
        return
    # Few workspaces have skills, and the others save a millisecond.
    from runner.agents import skills

    for job, name in uses:
        path = skills.find(workspace, workspace.folder(job.cwd), name)
        if path and path.is_relative_to(workspace.project):
            yield job, path


def _hold(found: Definitions, job: Job) -> None:
    found.jobs.pop(job.id, None)
    found.held.add(job.id)
