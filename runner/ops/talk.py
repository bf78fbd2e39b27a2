"""A chat message to the agent, which gets the runner's tools."""

from contextlib import suppress

import msgspec

from runner import agents
from runner.agents.escaping import escape_cli_syntax
from runner.core.errors import RunnerError
from runner.core.job import PERMISSIONS, JobSpec
from runner.core.message import Message, capped, one_line
from runner.core.needs import Need
from runner.core.replies import without_thinking
from runner.core.state import Conversation, Ledger, Record
from runner.core.usage import Usage
from runner.core.variables import CHAT_VARIABLE
from runner.engine import agent_turns, owner, prompts
from runner.engine.agent_turns import Caller, FollowUp, Said
from runner.engine.context import Context
from runner.ops import jobs, limits, logs
from runner.ops.session import Session

_SETTINGS = {
    "command": "allow",
    "write": "permissions",
    "web": "web",
    "folder": "permissions",
    "mcp": "mcp",
}
_REPLY = "reply"
"""The owner of a run's conversation, once the person has joined it."""
_RUNS_SEARCHED = 50
_SECTION_LIMIT = 4000


def reply(session: Session, text: str, about: Message | None = None, in_its_run: bool = False) -> str:
    """The agent's answer, then each job that it made or changed, in words with its next runs.

    `session` comes from `Session.for_chat`. Each chat keeps one conversation. The agent is also shown the
    message that the text is `about`, with its run, and `in_its_run` goes on in that run's conversation.
    """
    limits.outside_runs(session, "chat")
    owner.require(session.workspace)
    context, before = session.context(), _versions(session)
    name = agent_name(context, context.config.chat.agent)
    agent, origin = context.config.agents[name], session.origin or "local"
    spec = JobSpec(agent=name, conversation="continue" if agents.remembers(agent) else "fresh")
    record = _record_of(session, about) if about else None
    sections = _background(about, record) | {"Message": escape_cli_syntax(text)}
    prompt = prompts.render("chat", session.clock(), context.zone, sections)
    with agent_turns.outside_run(context, "chat", {CHAT_VARIABLE: origin}) as caller:
        in_run = _ask_in_run(caller, record, prompt, name) if record and in_its_run else None
        said = in_run or agent_turns.ask(caller, spec, prompt, session.workspace.project, f"chat {origin}")
    answer = said.answer
    view = session.look()
    changed = [job for job in view.definitions.jobs.values() if before.get(job.id) != jobs.version(job)]
    confirmed = [jobs.confirmation(session, jobs.detail(view, job)) for job in changed[:10]]
    words = (
        without_thinking(answer.text)
        if answer.status == "ok"
        else f"The agent could not answer: {answer.error or answer.status}"
    )
    refusals = [_refusal(need, said.agent) for need in dict.fromkeys(answer.refused)]
    parts = [words, *refusals, "\n".join(confirmed), *said.notes]
    return "\n\n".join(filter(None, parts)) or "The agent replied with nothing."


def _record_of(session: Session, message: Message) -> Record | None:
    if message.job and message.run:
        with suppress(jobs.NotFound):
            records = logs.runs(session, message.job, _RUNS_SEARCHED)
            return next((record for record in records if record.meta.get("run") == message.run), None)
    return None


def _background(about: Message | None, record: Record | None) -> dict[str, str]:
    """As data: it holds what programs and other people wrote."""
    sections = {}
    if about:
        sections["The runner's message that they may mean"] = prompts.data(
            f"{about.title}\n{about.text}".strip()
        )
    if record:
        facts = [f"{key}: {record.meta[key]}" for key in ("jobs", "status", "started") if key in record.meta]
        texts = [f"\n{name}:\n{capped(text, _SECTION_LIMIT)}" for name, text in record.sections.items()]
        sections["The run behind that message"] = prompts.data("\n".join([*facts, *texts]))
    return sections


def _ask_in_run(caller: Caller, record: Record, prompt: str, chat_agent: str) -> Said | None:
    """None if the run left no conversation, or its job is using it. A chat's permissions still hold."""
    context, meta = caller.context, record.meta
    name, conversation = str(meta.get("agent", "")), str(meta.get("conversation", ""))
    known, ledger = context.config.agents, context.store.read()
    names = msgspec.convert(meta.get("jobs", []), list[str])
    is_in_use = any(job in context.facts().running or _is_suspended(ledger, job) for job in names)
    if not conversation or name not in known or is_in_use:
        return None
    permissions = min(known[name].permissions, known[chat_agent].permissions, key=PERMISSIONS.index)
    spec = JobSpec(agent=name, permissions=permissions, conversation=conversation)
    follow_up = None
    if all(stored.id != conversation for stored in ledger.conversations.values()):
        # Some agents report a conversation's whole cost, and the run's part of it is counted already.
        spent = {key: meta.get(key) or 0 for key in ("usd", "listed_usd", "input_tokens", "output_tokens")}
        key = agent_turns.conversation_key(context.config, _REPLY, name, conversation)
        follow_up = FollowUp(Conversation(key, conversation, msgspec.convert(spent, Usage), 0), prompt)
    return agent_turns.ask(caller, spec, prompt, context.workspace.project, _REPLY, follow_up)


def _is_suspended(ledger: Ledger, job: str) -> bool:
    return job in ledger.jobs and ledger.jobs[job].suspended is not None


def _versions(session: Session) -> dict[str, str]:
    return {job.id: jobs.version(job) for job in session.look().definitions.jobs.values()}


def agent_name(context: Context, named: str = "") -> str:
    if (name := named or context.config.default_agent) not in context.config.agents:
        problem = context.broken or next(iter(context.config_file.problems), None)
        raise RunnerError(str(problem or "No agent is set up. Add one under [agents] in config.toml."))
    return name


def _refusal(need: Need, agent: str) -> str:
    """A chat has no run that could wait for an answer, so the person is told of the setting."""
    lacked = f"{need.kind} {one_line(need.subject)}".strip()
    return f"The agent lacked a permission ({lacked}). See `{_SETTINGS[need.kind]}` under [agents.{agent}]."
