"""`status` and `lint`: how the workspace stands. Neither executes a line from a file."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from heapq import nsmallest
from typing import TYPE_CHECKING

from msgspec import Struct

from runner.core.dates import MINUTE
from runner.core.errors import Problem
from runner.core.message import one_line, plural
from runner.delivery import inbox
from runner.delivery.outbox import Waiting
from runner.engine import owner
from runner.engine.view import View
from runner.files import conflicts
from runner.ops import heartbeat, install_record, jobs, lint_warnings
from runner.ops.jobs import JobInfo
from runner.ops.session import Session
from runner.system import home
from runner.system.workspace import Workspace

if TYPE_CHECKING:
    from runner.ops.attention import FailedTask

_RECENT = 3 * MINUTE
_SHOWN = 8


class Status(Struct, kw_only=True):
    workspace: str
    timezone: str
    installed: str
    """`cron`, `systemd` or `launchd`; empty if not."""
    last_tick: datetime | None
    """The last good one."""
    agent: str
    heartbeat: str
    counts: dict[str, int]
    """Jobs by state."""
    attention: list[JobInfo]
    """Those that are running, failing, alerting or waiting."""
    upcoming: list[JobInfo]
    failed_tasks: "list[FailedTask]"
    requests: int
    """Those that wait for the person's answer."""
    worktrees: list[str]
    """The names of those that stay on disk with no run in them."""
    calls_today: int
    calls_allowed: int
    usd_today: float
    usd_allowed: float
    unread: int
    undelivered: int
    warnings: list[str]
    problems: list[Problem]


def last_tick(session: Session) -> float | None:
    path = session.workspace.last_tick
    return path.stat().st_mtime if path.exists() else None


def is_ticking(session: Session) -> bool:
    last = last_tick(session)
    return last is not None and session.clock() - last < _RECENT


def status(session: Session, *, tag: str = "", state: str = "", cwd: str = "") -> Status:
    """The filters apply to the jobs."""
    stuck = _undelivered(session)
    found = _describe(session, session.look(), stuck, tag, state, cwd)
    found.warnings += _left_for_the_person(found, stuck)
    return found


def describe(session: Session, view: View, *, tag: str = "", state: str = "", cwd: str = "") -> Status:
    """Without the warnings about what `attention.needs` lists."""
    return _describe(session, view, _undelivered(session), tag, state, cwd)


def _undelivered(session: Session) -> list[Waiting]:
    return session.context().outbox.waiting(session.clock())


def _describe(session: Session, view: View, stuck: list[Waiting], tag: str, state: str, cwd: str) -> Status:
    workspace, facts, config = session.workspace, view.facts, view.facts.config
    infos = jobs.select(session, view, (), tag, state, cwd)
    pressing = [job for job in infos if job.state in ("running", "failing", "alerting", "waiting") or state]
    ahead = (job for job in infos if job.next and job.state in ("scheduled", "due") and not state)
    installed, agent = install_record.read(workspace), config.agents.get(config.default_agent)
    warnings = list(_warnings(session, bool(installed), view))
    failed_tasks, asked = _failed_tasks(view), len(view.open_requests())
    worktrees = _idle_worktrees(workspace)
    if worktrees:
        warnings.append(f"Worktrees that stay: {', '.join(worktrees[:_SHOWN])}. See `runner worktree list`.")
    warnings += map(str, _conflict_copies(workspace, view))
    return Status(
        workspace=str(workspace.root),
        timezone=facts.zone_name,
        installed=installed.via if installed else "",
        last_tick=jobs.moment(last_tick(session), facts.zone),
        agent=f"{config.default_agent} ({agent.kind}, {agent.permissions})" if agent else "",
        heartbeat=heartbeat.in_a_line(view),
        counts=dict(Counter(job.state for job in infos)),
        attention=pressing,
        upcoming=nsmallest(_SHOWN, ahead, key=lambda job: job.next.timestamp() if job.next else 0),
        failed_tasks=failed_tasks,
        requests=asked,
        worktrees=worktrees,
        calls_today=facts.spent.calls,
        calls_allowed=config.budget.agent_runs_per_day,
        usd_today=facts.spent.usd,
        usd_allowed=config.budget.usd_per_day,
        unread=inbox.unread_count(workspace),
        undelivered=len(stuck),
        warnings=warnings,
        problems=view.definitions.errors,
    )


def _warnings(session: Session, installed: bool, view: View) -> Iterator[str]:
    if owner.is_foreign(session.workspace):
        yield str(owner.NotOwner())
    elif not is_ticking(session):
        yield "No good tick in the last 3 minutes. " + (
            "Run `runner doctor`." if installed else "Run `runner install`."
        )
    if costly := heartbeat.paying_for_silence(session, view):
        yield f"Paying for silence: {', '.join(costly[:3])}. Try `runner heartbeat plan HINT`."


def _left_for_the_person(found: Status, stuck: list[Waiting]) -> Iterator[str]:
    if found.requests:
        yield f"{plural(found.requests, 'request')} to answer. See `runner requests`."
    for task in found.failed_tasks[-_SHOWN:]:
        cause = one_line(task.outcome, 120).rstrip(".") or "see its run"
        yield f"The task {task.id} failed ({cause}). It shows here until you change its status in tasks.md."
    if failed := [item for item in stuck if item.error]:
        yield f"{plural(len(failed), 'message')} undelivered. To {failed[0].target}: {failed[0].error}"


def _failed_tasks(view: View) -> "list[FailedTask]":
    if not any(task.closed == "failed" for task in view.definitions.closed):
        return []
    from runner.ops import attention  # Few workspaces have a failed task, and this is slow to load.

    return attention.failed_tasks(view)


def _idle_worktrees(workspace: Workspace) -> list[str]:
    if not any(home.worktree_folder(workspace).glob("*.json")):
        return []
    from runner.agents import worktree  # Few workspaces have one, and this is slow to load.

    return [tree.name for tree in worktree.kept(workspace) if not worktree.is_in_use(tree)]


def _conflict_copies(workspace: Workspace, view: View) -> list[Problem]:
    of_notes = filter(conflicts.is_about_a_copy, view.definitions.problems)
    return [*conflicts.of_workspace_files(workspace), *of_notes][:_SHOWN]


def lint(session: Session) -> list[Problem]:
    """Errors, and warnings about what is valid but will not do what it seems to."""
    view = session.look(context := session.context())
    found = [*view.definitions.problems, *lint_warnings.of_workspace(context, view)]
    return sorted(found, key=lambda problem: (problem.file, problem.line))
