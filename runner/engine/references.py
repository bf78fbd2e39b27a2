"""What jobs refer to: agents, skills, targets, other jobs. Faults here are found before any run.

The agents and the channels are loaded only for a job that names one, since most ticks need neither.
"""

from collections.abc import Collection, Iterator
from functools import cache
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from runner.core import unknown_keys
from runner.core.errors import Problem, suggestion
from runner.core.job import ACTIONS, Job, JobSpec
from runner.engine.context import Context

_DEFAULTS = JobSpec()
_SHARED = set(JobSpec.__struct_fields__) - {"id", "name", "schedule", *ACTIONS}
"""What a task takes from its cron job, unless it says otherwise."""


class References:
    def __init__(self, context: Context) -> None:
        self._context, self._config = context, context.config
        self._agent_fault = cache(self._check_agent)
        self._skill_fault = cache(self._check_skill)
        self._target_fault = cache(self._check_target)

    def fault(self, job: Job) -> str:
        """Why the job cannot run, or nothing."""
        if job.extra and (fault := unknown_keys.fault(job)):
            return fault
        continues = job.conversation != "fresh"
        if job.needs_model and (fault := self._agent_fault(job.agent, continues)):
            return fault
        for name in job.skills:
            if fault := self._skill_fault(job.cwd, name):
                return fault
        if not job.allow:
            return ""
        from runner import agents

        return agents.allow_fault(job.allow)

    def is_held(self, job: Job) -> bool:
        """Whether its agent's table is broken, which config.toml's own error reports."""
        broken = self._context.config_file.broken_agents
        return bool(broken) and job.needs_model and self._config.agent_for(job) in broken

    def target_faults(self, targets: tuple[str, ...]) -> Iterator[str]:
        """A job with a bad target still runs; the outbox keeps its message."""
        return filter(None, map(self._target_fault, targets))

    def _check_agent(self, named: str, continues: bool) -> str:
        name = named or self._config.default_agent
        if (agent := self._config.agents.get(name)) is None:
            hint = suggestion(name, self._config.agents)
            return f"there is no [agents.{name}] in config.toml.{hint}" if name else ""
        from runner import agents

        if continues and not agents.remembers(agent):
            return f'agent "{name}" (kind {agent.kind}) cannot continue a conversation. Write "fresh".'
        return agents.refusal(agent, name)

    def _check_skill(self, cwd: str, name: str) -> str:
        from runner.agents import skills

        workspace = self._context.workspace
        for folder in skills.folders(workspace, workspace.folder(cwd)):
            self._context.note(folder / name / "SKILL.md")
        found = skills.find(workspace, workspace.folder(cwd), name)
        return "" if found else f'there is no skill "{name}". Put it in skills/{name}/SKILL.md.'

    def _check_target(self, target: str) -> str:
        from runner.delivery import targets

        return targets.problem(target, self._config)


def may_have_fault(job: Job) -> bool:
    """Most jobs refer to nothing, and a tick has no need to look at them."""
    return bool(job.needs_model or job.skills or job.after or job.deliver or job.allow or job.extra)


def order_faults(jobs: dict[str, Job], elsewhere: Collection[str]) -> dict[str, str]:
    """Unknown ids and cycles in `after`. `elsewhere` has the ids of finished and broken jobs."""
    graph = {job.id: job.after for job in jobs.values() if job.after}
    faults = {}
    for name, upstream in graph.items():
        if unknown := next((n for n in upstream if n not in jobs and n not in elsewhere), None):
            faults[name] = f'after names "{unknown}", but no job has that id.{suggestion(unknown, jobs)}'
        elif todo := next((n for n in upstream if n in jobs and jobs[n].traits.for_person), None):
            faults[name] = f'after names "{todo}", which is a to-do for you and has no runs to follow.'
    while True:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycle: list[str] = error.args[1]
            faults |= dict.fromkeys(cycle, f"after goes round in a circle: {' → '.join(cycle[:12])}.")
            graph = {name: upstream for name, upstream in graph.items() if name not in cycle}
        else:
            return faults


def pair(jobs: dict[str, Job], finished: Collection[str], problems: list[Problem]) -> None:
    """Let each task with a `cronJobId` fire in place of that cron job, with its schedule and settings."""
    for task in [job for job in jobs.values() if job.pair]:
        cron = jobs.get(task.pair)
        if cron is None or not cron.traits.yields_to_pair:
            message = f'cronJobId "{task.pair}" names no job in cron.json, so the task keeps its own dates.'
            problems.append(Problem(task.file, task.line, message, warning=True))
            jobs[task.id] = replace(task, pair="")
            continue
        unset = (key for key in _SHARED - set(task.stated) if getattr(task, key) == getattr(_DEFAULTS, key))
        taken = {key: getattr(cron, key) for key in unset}
        schedule = task.schedule if cron.one_shot and task.due else cron.schedule
        extra = unknown_keys.guards(cron) | (task.extra or {})
        jobs[task.id] = replace(task, schedule=schedule, extra=extra or None, **taken)
    partners = {job.pair: job.id for job in jobs.values() if job.pair}
    for job in [job for job in jobs.values() if job.after and partners.keys() & job.after]:
        jobs[job.id] = replace(job, after=tuple(partners.get(name, name) for name in job.after))
    partners |= {name: name for name in finished if name in jobs and jobs[name].one_shot}
    for name, partner in partners.items():
        # Counting as paused, it starts afresh if the task goes, and fires nothing backwards.
        jobs[name] = replace(jobs[name], pair=partner, paused=True)
