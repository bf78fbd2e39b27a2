"""The tools. Each is a thin call into `runner.ops`, which also holds the limits on callers."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from runner import __version__
from runner.core.errors import RunnerError
from runner.core.fields import KEYS
from runner.core.job import HEARTBEAT
from runner.core.message import capped
from runner.core.variables import AGENT_VARIABLE
from runner.ops import (
    Session,
    asking,
    health,
    heartbeat,
    jobs,
    logs,
    messages,
    running,
    schedules,
    sources,
    tasks,
)

_LISTED = 200
_FIELDS = ", ".join(key for key in KEYS if key not in ("origin", "follow_up_of"))
Id = Annotated[str, Field(description="A job's id, the start of one, or its name.")]
Schedule = Annotated[
    str,
    Field(description='Cron ("0 9 * * 1-5"), "every 2h", "every weekday at 8", "in 2h", or a date and time.'),
]
Targets = Annotated[
    list[str] | None, Field(description="Channels. Default: this chat, else the usual targets.")
]
Options = Annotated[
    dict[str, Any] | None,
    Field(description=f"Job fields, as in cron.json: {_FIELDS}."),
]
Reason = Annotated[str, Field(description="Why you need it, in one sentence, for the person.")]
Check = Annotated[str, Field(description="In a heartbeat run: the id of the check that it is for.")]
_Register = Callable[..., Callable[[Callable[..., object]], None]]


def build(session: Session) -> MCPServer:
    """A scheduled run is offered only the tools that it may use."""
    server = MCPServer("runner", version=__version__, log_level="WARNING")

    def tool(*, reads: bool = False, in_runs: bool = False) -> Callable[[Callable[..., object]], None]:
        def register(operation: Callable[..., object]) -> None:
            @wraps(operation)
            def call(**arguments: Any) -> str:
                try:
                    result = operation(**arguments)
                except (RunnerError, OSError) as error:
                    raise ToolError(session.context().secrets.redact_tokens(str(error))) from None
                text = result if isinstance(result, str) else msgspec.json.encode(result).decode()
                return session.context().secrets.redact_tokens(text)

            if reads or in_runs or not session.run_id:
                server.tool(annotations=ToolAnnotations(read_only_hint=reads), structured_output=False)(call)

        return register

    # First, since a small model tends to take the first tool that seems to fit.
    if AGENT_VARIABLE in session.environ:
        _add_asking_tools(tool, session)
    _add_schedule_tools(tool, session)
    _add_heartbeat_tools(tool, session)
    _add_other_tools(tool, session)
    return server


def _added(session: Session, fields: dict[str, Any]) -> str:
    return schedules.add(session, fields).confirmation(session)


def _listed(found: jobs.Listing) -> object:
    for job in found.jobs[:_LISTED]:
        job.text = capped(job.text, 400)
    return {
        "jobs": found.jobs[:_LISTED],
        "total": len(found.jobs),
        "errors": [*map(str, found.problems[:20])],
    }


def _add_schedule_tools(tool: _Register, session: Session) -> None:
    @tool()
    def create_schedule(
        schedule: Schedule,
        prompt: Annotated[str, Field(description="For an agent with no memory of this conversation.")] = "",
        remind: Annotated[
            str, Field(description="Instead of a prompt: text to send as it is, at no cost.")
        ] = "",
        name: str = "",
        deliver: Targets = None,
        options: Options = None,
    ) -> str:
        """Add a recurring or one-shot job. Each run starts a fresh agent."""
        own = {"name": name, "schedule": schedule, "prompt": prompt, "remind": remind, "deliver": deliver}
        return _added(session, (options or {}) | {key: value for key, value in own.items() if value})

    @tool(in_runs=True)
    def schedule_task(
        when: Annotated[str, Field(description='One time, such as "in 2h", "15:00" or "2027-04-15 09:00".')],
        prompt: Annotated[str, Field(description="What to do then. It must stand alone.")],
        name: str = "",
    ) -> str:
        """Schedule a follow-up prompt that runs once. Not for work that can be done now."""
        when = jobs.as_moment(when)
        return _added(session, {"name": name, "schedule": when, "prompt": prompt})

    @tool(reads=True)
    def list_schedules(tag: str = "", state: str = "", cwd: str = "") -> object:
        """List the scheduled jobs with their next runs."""
        return _listed(jobs.listing(session, ["cron"], tag=tag, state=state, cwd=cwd))

    @tool(reads=True)
    def show_job(id: Id) -> object:
        """A job's fields, its next runs, and why it did or did not run."""
        return jobs.show(session, id)

    @tool()
    def update_schedule(id: Id, changes: Options) -> str:
        """Change fields of a schedule or a heartbeat. null removes a field."""
        return f"Updated {jobs.confirmation(session, schedules.update(session, id, changes or {}))}"

    @tool()
    def pause_schedule(id: Id) -> str:
        """Pause a schedule or a heartbeat. The id `heartbeat` stands for HEARTBEAT.md."""
        if id == HEARTBEAT:
            return (
                "Paused the heartbeat."
                if heartbeat.set_paused(session, True).paused
                else "HEARTBEAT_ENABLED keeps it on."
            )
        return f"Paused {schedules.pause(session, id).job.id}."

    @tool()
    def resume_schedule(id: Id) -> str:
        """Resume a schedule or a heartbeat. The id `heartbeat` stands for HEARTBEAT.md."""
        if id == HEARTBEAT:
            return (
                "HEARTBEAT_ENABLED keeps it off."
                if heartbeat.set_paused(session, False).paused
                else "Resumed the heartbeat."
            )
        return f"Resumed {jobs.confirmation(session, schedules.resume(session, id))}"

    @tool()
    def run_schedule(id: Id) -> str:
        """Run a job now and wait for its result. The id `heartbeat` stands for HEARTBEAT.md."""
        return capped(
            running.summary(running.beat(session) if id == HEARTBEAT else running.run(session, id)), 20_000
        )

    @tool()
    def delete_schedule(id: Id) -> str:
        """Delete a schedule or a heartbeat."""
        removed = schedules.remove(session, id)
        return f"Deleted {removed}.{schedules.left_waiting(session, removed)}"


def _add_heartbeat_tools(tool: _Register, session: Session) -> None:
    @tool()
    def create_heartbeat(
        schedule: Schedule,
        prompt: str,
        conversation: Annotated[
            str, Field(description="An existing conversation's id. Default: one of its own.")
        ] = "continue",
        until_done: Annotated[bool, Field(description="End it once the agent replies [DONE].")] = False,
        name: str = "",
        options: Options = None,
    ) -> str:
        """Send a recurring prompt back into one conversation. The schedule tools manage it by its id."""
        own = {"schedule": schedule, "prompt": prompt, "conversation": conversation, "until_done": until_done}
        return _added(session, (options or {}) | own | {"name": name})

    @tool(reads=True)
    def list_heartbeats() -> object:
        """The checks in HEARTBEAT.md, and the schedules that return to one conversation."""
        view = session.look()
        returning = [
            job
            for job in view.definitions.jobs.values()
            if job.source == "cron" and job.conversation != "fresh"
        ]
        return {
            "file": heartbeat.describe(session, view),
            "schedules": [jobs.info(view, job) for job in returning[:_LISTED]],
        }


def _add_other_tools(tool: _Register, session: Session) -> None:
    @tool(in_runs=True)
    def add_todo(
        text: str,
        due: Annotated[str, Field(description="When to remind the person.")] = "",
        recurring: Annotated[str, Field(description='Like "every month".')] = "",
        priority: Literal["HIGH", "NORMAL", "LOW"] = "NORMAL",
    ) -> str:
        """Add a to-do for the person."""
        added = tasks.add(session, text, {"due": due, "recurring": recurring, "priority": priority})
        return f"Added {jobs.confirmation(session, added)}"

    @tool(reads=True)
    def list_todos(tag: str = "") -> object:
        """List the open to-dos and tasks."""
        return _listed(jobs.listing(session, ["todo", "task"], tag=tag))

    @tool(in_runs=True)
    def update_todo(
        id: Id,
        action: Literal["done", "snooze", "cancel"],
        until: Annotated[str, Field(description='For snooze: like "2h" or "monday 9am".')] = "1d",
    ) -> object:
        """Finish, snooze or cancel a to-do."""
        return (
            tasks.snooze(session, id, until)
            if action == "snooze"
            else (tasks.done if action == "done" else tasks.cancel)(session, id)
        )

    @tool(reads=True)
    def read_source(
        name: Annotated[str, Field(description="A name under [sources]. Leave it out to list them.")] = "",
        limit: Annotated[int, Field(description="How many mails, entries or appointments.")] = 10,
    ) -> str:
        """Read the person's mail, calendar, feed or page as it is now. Mail stays unread."""
        return sources.for_agent(session, name, limit)

    @tool(in_runs=True)
    def send_message(text: str, to: Targets = None, title: str = "") -> str:
        """Send the person a message."""
        errors = [
            f"{item.target}: {item.error}"
            for item in messages.send(session, text, to or (), title).waiting
            if item.error
        ]
        return f"Kept, and tried again later. {' '.join(errors)}" if errors else "Accepted for delivery."

    @tool(reads=True)
    def status() -> object:
        """Whether the runner is ticking, what is failing, what comes next, and today's spending."""
        found = health.status(session)
        del found.attention[_LISTED:], found.problems[_LISTED:]
        return found

    @tool(reads=True)
    def get_logs(
        id: Annotated[str, Field(description="Default: all jobs.")] = "",
        limit: Annotated[int, Field(ge=1, le=20)] = 3,
    ) -> object:
        """The last runs with their output, and the journal's last lines."""
        records = logs.runs(session, id, limit)
        for record in records:
            record.sections = {
                name: capped(text, 4000) for name, text in record.sections.items() if "rompt" not in name
            }
        return {"runs": records, "journal": logs.journal(session, 20, id)}


def _add_asking_tools(tool: _Register, session: Session) -> None:
    """For the agents that the runner starts. Only a run can wait for an answer, so a chat cannot ask."""

    @tool(in_runs=True)
    def run_command(command: str, reason: Reason = "", check: Check = "") -> str:
        """Run a shell line in your folder, such as `git log`. If it is not allowed, the person is asked."""
        return asking.run_command(session, command, reason, check).text

    if not session.run_id:
        return

    @tool(in_runs=True)
    def request_permission(
        kind: Literal["write", "web", "folder", "mcp"],
        subject: Annotated[str, Field(description="The folder to read, or the MCP server's name.")] = "",
        reason: Reason = "",
        check: Check = "",
    ) -> str:
        """Ask the person to let you write files, use the web, read a folder or use an MCP server."""
        return asking.request_permission(session, kind, subject, reason, check).text

    @tool(in_runs=True)
    def ask_user(question: str, choices: list[str] | None = None, check: Check = "") -> str:
        """Ask the person something that only they know. The run goes on when they have answered."""
        return asking.ask_user(session, question, choices or (), check).text
