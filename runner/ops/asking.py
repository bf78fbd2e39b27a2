"""Requests, from the side of a run: the tools with which its agent gets what it lacks."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.core import asking
from runner.core.errors import Invalid
from runner.core.job import JobSpec
from runner.core.message import one_line, printable
from runner.core.needs import Need, NeedKind
from runner.core.requests import Request
from runner.core.state import Claim, Ledger
from runner.core.variables import AGENT_VARIABLE, FOLDER_VARIABLE
from runner.engine import asks, reach
from runner.engine.agent_turns import SERVERS_VARIABLE
from runner.engine.context import Context
from runner.engine.reach import Reach
from runner.ops import limits
from runner.ops.session import Session
from runner.system.processes import Supervisor

_OUTPUT_LIMIT = 40_000
_QUESTION_LIMIT, _CHOICES, _LINES_KEPT = 2000, 10, 50


class Asked(Struct, frozen=True):
    request: str

    @property
    def text(self) -> str:
        return (
            f"The person will be asked (request {self.request}). Ask for anything else that you need, then "
            "end your turn with a short note of what is done and what is left. You go on once they answer."
        )


class Answered(Struct, frozen=True):
    yes: bool
    text: str


class Ran(Struct, frozen=True):
    code: int
    output: str

    @property
    def text(self) -> str:
        return f"Exit status {self.code}\n{self.output}"


_DENIED = Answered(
    False, "The person has said no to that. Do without it, and try no other way to the same end."
)


def run_command(session: Session, line: str, reason: str = "", check: str = "") -> Ran | Asked | Answered:
    """Run a line that is allowed or granted, and otherwise ask."""
    context, need = session.sound_context(), Need("command", line.strip())
    if not session.run_id:
        return _run_for_chat(session, context, need.subject)
    with session.workspace.lock:
        claim = limits.own_claim(session, context)
        within = _reach(session, context, claim)
        if need in within.access.denied:
            return _DENIED
        argv = within.argv(need.subject)
        if argv is None and need.subject not in within.access.lines:
            return _ask(context, claim, within.askable(need), reason, check)
        _note_line(context, claim, need.subject, uses_yes=argv is None)
    return _run(
        session, context, argv or ["/bin/sh", "-c", need.subject], within.cwd, claim.job.seconds_allowed
    )


def request_permission(
    session: Session, kind: NeedKind, subject: str = "", reason: str = "", check: str = ""
) -> Asked | Answered:
    context = session.sound_context()
    claim = _claim(session, context)
    within = _reach(session, context, claim)
    need = within.askable(Need(kind, subject.strip()))
    if need in within.access.denied:
        return _DENIED
    if within.allows(need):
        return Answered(True, "You have that permission already.")
    servers = session.environ.get(SERVERS_VARIABLE, "").split()
    if kind == "mcp" and need.subject.partition(":")[0] not in servers:
        raise Invalid(f"The person has no such MCP server. They have: {', '.join(servers) or 'none'}.")
    return _ask(context, claim, need, reason, check)


def ask_user(
    session: Session, question: str, choices: Sequence[str] = (), check: str = ""
) -> Asked | Answered:
    """Asked again after its answer, as by a script that starts anew, it returns that answer."""
    context = session.sound_context()
    claim, redact = _claim(session, context), context.secrets.redact
    question = redact(printable(question)).strip()
    if not 0 < len(question) <= _QUESTION_LIMIT or len(choices) > _CHOICES:
        raise Invalid(
            f"A question has from 1 to {_QUESTION_LIMIT:,} characters, and {_CHOICES} choices at most."
        )
    shown = tuple(one_line(redact(choice)) for choice in choices)
    wish = Request(
        id=asking.new_id(), kind="question", subject=question, choices=shown, jobs=_jobs(claim, check)
    )
    request = asks.store(context, claim, wish)
    if request.answer is None:
        return Asked(request.id)
    return Answered(request.answer.yes, request.answer.text or ("yes" if request.answer.yes else "no"))


def is_shell_job(session: Session) -> bool:
    return _claim(session, session.context()).job.action == "command"


def _claim(session: Session, context: Context) -> Claim:
    if not session.run_id:
        raise limits.Refused("Only a run can ask the person, and this is not inside one.")
    return limits.own_claim(session, context)


def _reach(session: Session, context: Context, claim: Claim) -> Reach:
    agent = session.environ.get(AGENT_VARIABLE, "")
    if agent not in context.config.agents_for(claim.job):
        raise limits.Refused("Permissions are for a run's agent. A shell job can ask only questions.")
    return reach.of_run(context, claim, agent, Path(session.environ[FOLDER_VARIABLE]))


def _jobs(claim: Claim, check: str) -> tuple[str, ...]:
    """A name that fits none of the run's checks stands for all of them."""
    return tuple(due.job.id for due in claim.items if due.job.id == check.strip())


def _ask(context: Context, claim: Claim, need: Need, reason: str, check: str) -> Asked:
    reason = one_line(context.secrets.redact(reason), 500)
    wish = Request(
        id=asking.new_id(), kind=need.kind, subject=need.subject, reason=reason, jobs=_jobs(claim, check)
    )
    return Asked(asks.store(context, claim, wish).id)


def _note_line(context: Context, claim: Claim, line: str, uses_yes: bool) -> None:
    """Before the line starts, so that no crash lets one yes run it twice. Hold the lock."""
    commit = Ledger(
        claims={claim.id: replace(claim, ran=(*claim.ran, line[: asking.MAX_LINE])[-_LINES_KEPT:])}
    )
    for request in asks.of_run(context.store.data, claim) if uses_yes else ():
        if (request.kind, request.subject) == ("command", line) and request.answer:
            commit.requests[request.id] = replace(request, used=True)
    context.store.commit(commit)


def _run_for_chat(session: Session, context: Context, line: str) -> Ran:
    agent = session.environ.get(AGENT_VARIABLE, "")
    if not session.origin or agent not in context.config.agents:
        raise limits.Refused("Only the agent of a run or of a chat can run a line here.")
    within = reach.of_chat(context, agent, session.workspace.project)
    if (argv := within.argv(line)) is None:
        raise limits.Refused(
            f"That line is not allowed. The person can add it to `allow` under [agents.{agent}]."
        )
    return _run(session, context, argv, within.cwd, JobSpec().seconds_allowed)


def _run(session: Session, context: Context, argv: list[str], cwd: Path, timeout: float) -> Ran:
    done = Supervisor().run(
        argv, cwd=cwd, env=context.secrets.agent_env, timeout=timeout, limit=_OUTPUT_LIMIT
    )
    return Ran(done.code, context.secrets.redact(done.stdout + done.stderr))
