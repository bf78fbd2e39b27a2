"""One turn of an agent, for a run, a chat, `tune` or `doctor`: access, fallbacks and conversations."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner import agents
from runner.agents import skills
from runner.agents.contract import Answer, Judgement, McpServer, Turn
from runner.core import outages
from runner.core.access import Access, access_for
from runner.core.config import AgentConfig, Config
from runner.core.facts import Facts
from runner.core.job import JobSpec
from runner.core.message import printable
from runner.core.outcome import FREE, Cost
from runner.core.state import Claim, Conversation, Ledger
from runner.core.usage import Usage
from runner.core.variables import AGENT_VARIABLE, FOLDER_VARIABLE, RUN_VARIABLE
from runner.engine import asks, liveness, spending
from runner.engine.context import Context
from runner.engine.spending import REFUSALS, Payer
from runner.engine.tampering import SettingsSnapshot
from runner.system.processes import Supervisor
from runner.system.secrets import MissingSecret

SERVERS_VARIABLE = "RUNNER_SERVERS"
"""Tells the runner's MCP server which of the person's own servers its agent could be given."""


class Caller(Struct, frozen=True):
    context: Context
    supervisor: Supervisor
    identity: dict[str, str]
    """The variables that tell the runner's MCP server who is calling."""
    claim: Claim | None = None
    name: str = ""
    """Without a claim: what its calls go by in the statistics."""


class FollowUp(Struct, frozen=True):
    """A short prompt for an agent that can return to this conversation. Any other gets the whole one."""

    conversation: Conversation
    prompt: str


class Said(Struct, frozen=True, kw_only=True):
    """What came of a turn."""

    answer: Answer
    agent: str
    """The one that was asked last."""
    cost: Cost = FREE
    conversation: Conversation | None = None
    notes: tuple[str, ...] = ()
    """For the person, whatever the answer was."""
    may_have_written: bool = False


def run_caller(context: Context, supervisor: Supervisor, claim: Claim) -> Caller:
    return Caller(context, supervisor, {RUN_VARIABLE: claim.id, "RUNNER_JOB_ID": claim.job.id}, claim)


@contextmanager
def outside_run(context: Context, name: str, identity: dict[str, str] | None = None) -> Iterator[Caller]:
    with liveness.supervised(context.workspace) as supervisor:
        yield Caller(context, supervisor, identity or {}, name=name)


def triage_agent(config: Config, job: JobSpec) -> tuple[str, str] | None:
    """The agent and the model that judge for this job, if there is a cheap one."""
    if isinstance(config.triage, str):
        return (config.triage, "") if config.triage in config.agents else None
    own = config.agent_for(job)
    model = agents.smallest_model(config.agents[own]) if config.triage else ""
    return (own, model) if model else None


def access_of(job: JobSpec, agent: str, claim: Claim | None, facts: Facts) -> Access:
    """What this agent, the job's own or a fallback, may do for it now."""
    known = facts.config.agents
    grants, asked = (facts.grants_of(claim.job), asks.of_run(facts.ledger, claim)) if claim else ([], [])
    return access_for(job, known[agent], known[facts.config.agent_for(job)], grants, asked)


def judge(
    caller: Caller,
    name: str,
    model: str,
    prompt: str,
    cwd: Path,
    timeout: float,
    judgement: Judgement | None = None,
    cheap: bool = True,
) -> Said:
    """One read-only call, without the runner's tools."""
    turn = replace(_turn(caller, name, prompt, cwd, timeout), model=model, judgement=judgement)
    return _call(caller, name, turn, cheap)


def ask(
    caller: Caller, job: JobSpec, prompt: str, cwd: Path, owner: str, follow_up: FollowUp | None = None
) -> Said:
    """Ask the job's agent, and then its fallbacks while they are busy. Each has the whole timeout."""
    config, said = caller.context.config, None
    for name in config.agents_for(job):
        with caller.context.workspace.lock:
            access = access_of(job, name, caller.claim, caller.context.facts())
        if said and agents.refusal(config.agents[name], name):
            continue
        turn = _with_access(caller, name, job, _turn(caller, name, prompt, cwd, job.seconds_allowed), access)
        may_write = access.may_write or config.agents[name].kind == "command"
        settings = SettingsSnapshot(caller.context) if may_write else None
        if said is None:
            now = _converse(caller, name, replace(turn, model=job.model), owner, job.conversation, follow_up)
        else:
            now = _after(said, _converse(caller, name, turn, owner, "fresh", follow_up))
        changes = (settings.changes() if settings else "",)
        said = replace(now, notes=(*now.notes, *filter(None, changes)), may_have_written=may_write)
        if said.answer.status != "later" or caller.supervisor.stopping:
            break
    assert said
    return said


def forget(caller: Caller, name: str, cwd: Path, conversation: str) -> None:
    """Delete a conversation that nothing will return to."""
    with suppress(MissingSecret):
        agent = _with_secrets(caller.context, caller.context.config.agents[name])
        agents.forget(agent, _turn(caller, name, "", cwd, 0), conversation)


def _after(earlier: Said, later: Said) -> Said:
    answer = later.answer
    if earlier.answer.status == "later" and answer.status == "logged_out":
        answer = replace(answer, error=f"{earlier.answer.error} The fallback {later.agent}: {answer.error}")
    return replace(later, answer=answer, cost=earlier.cost + later.cost, notes=earlier.notes + later.notes)


def _turn(caller: Caller, name: str, prompt: str, cwd: Path, timeout: float) -> Turn:
    context = caller.context
    return Turn(
        prompt=prompt,
        cwd=cwd,
        workspace=context.workspace.root,
        env=context.secrets.agent_env | _identity(caller, name, cwd),
        supervisor=caller.supervisor,
        timeout=timeout,
    )


def _identity(caller: Caller, name: str, cwd: Path) -> dict[str, str]:
    workspace = str(caller.context.workspace.root)
    return caller.identity | {"RUNNER_WORKSPACE": workspace, AGENT_VARIABLE: name, FOLDER_VARIABLE: str(cwd)}


def _with_access(caller: Caller, name: str, job: JobSpec, turn: Turn, access: Access) -> Turn:
    context, workspace = caller.context, caller.context.workspace
    skill_files = [skills.find(workspace, workspace.folder(job.cwd), skill) for skill in job.skills]
    readable = (*(path.parent for path in skill_files if path), *map(Path, access.folders))
    server = None
    if agents.takes_tools(context.config.agents[name]):
        basics: dict[str, str] = {
            key: context.environ[key] for key in ("HOME", "TZ") if key in context.environ
        }
        basics[SERVERS_VARIABLE] = " ".join(agents.own_server_names(context.config.agents[name], turn))
        server = McpServer((*workspace.own_command, "mcp"), basics | _identity(caller, name, turn.cwd))
    return replace(
        turn,
        permissions=access.permissions,
        web=access.web,
        own_servers=access.servers,
        readable=readable,
        mcp=server,
    )


def conversation_key(config: Config, owner: str, agent: str, setting: str) -> str:
    return f"{owner} {agent} {config.agents[agent].kind} {setting}"


def _converse(
    caller: Caller, name: str, turn: Turn, owner: str, setting: str, follow_up: FollowUp | None
) -> Said:
    """Every run keeps its conversation, since it may end to wait for an answer."""
    context, agent = caller.context, caller.context.config.agents[name]
    key = conversation_key(context.config, owner, name, setting)
    fresh = replace(turn, keep_conversation=agents.remembers(agent))
    if follow_up and follow_up.conversation.owner == key:
        known = follow_up.conversation
        turn = replace(fresh, prompt=follow_up.prompt, conversation=known.id, totals=known.totals)
    elif setting == "fresh":
        turn = fresh
    else:
        turn = _returning(context, fresh, key, setting)
    said = _call(caller, name, turn)
    if said.answer.status == "lost_conversation":
        note = f"The conversation {turn.conversation} no longer exists; a new one replaces it."
        said = _after(replace(said, notes=() if setting == "fresh" else (note,)), _call(caller, name, fresh))
    if not said.answer.conversation or said.answer.status in REFUSALS:
        return said
    conversation = Conversation(key, said.answer.conversation, said.answer.totals, context.clock())
    if setting != "fresh":
        with context.workspace.lock:
            context.store.read()
            context.store.commit(Ledger(conversations={key: conversation}))
    return replace(said, conversation=conversation)


def _returning(context: Context, turn: Turn, key: str, setting: str) -> Turn:
    """The turn in the conversation that `key` was last in, else in the one that the job names, if any."""
    with context.workspace.lock:
        stored = dict(context.store.read().conversations)
    named = "" if setting == "continue" else setting
    if key in stored:
        named = stored[key].id
    # The person's reply to a run goes on in the same conversation, under a key of its own.
    latest = max((one for one in stored.values() if one.id == named), key=lambda one: one.at, default=None)
    return replace(turn, conversation=named, totals=latest.totals if latest else Usage())


def _call(caller: Caller, name: str, turn: Turn, cheap: bool = False) -> Said:
    context, secrets, claim = caller.context, caller.context.secrets, caller.claim
    if claim and claim.mode == "scheduled":
        with context.workspace.lock:
            outage = outages.current(name, context.facts())
        if outage:
            return Said(answer=Answer(status="later", error=outage.cause), agent=name)
    try:
        agent = _with_secrets(context, context.config.agents[name])
    except MissingSecret as error:
        return Said(answer=Answer(status="logged_out", error=f"[agents.{name}]: {error}"), agent=name)
    if refusal := agents.refusal(agent, name):
        return Said(answer=Answer(status="failed", error=refusal), agent=name)
    payer = Payer(claim.id if claim else "", caller.name)
    day = spending.before_call(context, payer)
    answer = agents.ask(agent, turn)
    answer.text, answer.error = (secrets.redact(printable(text)) for text in (answer.text, answer.error))
    return Said(answer=answer, agent=name, cost=spending.after_call(context, payer, day, name, answer, cheap))


def _with_secrets(context: Context, agent: AgentConfig) -> AgentConfig:
    expand = context.secrets.expand
    return replace(
        agent,
        env={key: expand(value) for key, value in agent.env.items()},
        args=tuple(map(expand, agent.args)),
        api_key=expand(agent.api_key),
        base_url=expand(agent.base_url),
    )
