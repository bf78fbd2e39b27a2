"""One module per kind of agent, behind `ask`.

They are loaded when one is asked. Each tick checks the agents' settings, and few ask one.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from msgspec.structs import replace

from runner.agents.contract import Answer, Turn
from runner.core.config import AgentConfig, AgentKind

if TYPE_CHECKING:
    from runner.agents.preset import Preset

_PRESETS: tuple[AgentKind, ...] = ("claude", "codex", "gemini", "opencode")


def _preset(agent: AgentConfig) -> "Preset":
    from runner.agents import claude, codex, gemini, opencode

    presets: dict[AgentKind, Preset] = {
        "claude": claude,
        "codex": codex,
        "gemini": gemini,
        "opencode": opencode,
    }
    return presets[agent.kind]


def ask(agent: AgentConfig, turn: Turn) -> Answer:
    """Put one prompt to an agent. Its failures are in the answer, never raised."""
    from runner.agents import command, driver

    if reason := refusal(agent, "NAME"):
        return Answer(status="failed", error=reason)
    # A granted folder may be gone by now, and some CLIs would not start.
    turn = replace(turn, readable=tuple(filter(os.path.isdir, turn.readable)))
    if turn.judgement:
        turn = replace(turn, permissions="read", web=False, mcp=None, own_servers=())
    if agent.kind == "command":
        return command.ask(agent, turn)
    if agent.kind == "api":
        return _ask_api(agent, turn)
    return driver.ask(_preset(agent), *_for_cli(agent, turn))


def _for_cli(agent: AgentConfig, turn: Turn) -> tuple[AgentConfig, Turn]:
    # Some CLIs take their folder from PWD rather than from the process.
    env = turn.env | agent.env | {"PWD": str(turn.cwd)}
    return replace(agent, command=_command(agent)), replace(turn, env=env, model=turn.model or agent.model)


def _command(agent: AgentConfig) -> tuple[str, ...]:
    return (binary(agent), *agent.command[1:])


def _api() -> ModuleType:
    """Its libraries are an extra, and take over a second to load."""
    from runner.agents import api

    return api


def _ask_api(agent: AgentConfig, turn: Turn) -> Answer:
    try:
        answer: Answer = _api().ask(agent, turn)
        return answer
    except ImportError as error:
        mend = 'Install the runner again with its extra "api".'
        return Answer(status="logged_out", error=f'Kind "api" lacks a library ({error}). {mend}')


def forget(agent: AgentConfig, turn: Turn, conversation: str) -> None:
    """Delete a conversation that the runner began and nothing will return to. It never fails."""
    if not re.fullmatch(r"\w[\w-]{7,}", conversation):
        return
    with suppress(OSError, ImportError):
        if agent.kind == "api":
            _api().forget(turn.workspace, conversation)
        elif agent.kind in _PRESETS:
            _preset(agent).forget(*_for_cli(agent, turn), conversation)


def own_server_names(agent: AgentConfig, turn: Turn) -> list[str]:
    """The MCP servers that `Turn.own_servers` may name. Only the turn's folders and variables count."""
    from runner.agents import driver

    if agent.kind not in _PRESETS:
        return list(agent.servers)
    _, turn = _for_cli(agent, replace(turn, own_servers=()))
    return list(driver.known_servers(_preset(agent), turn))


def too_old(agent: AgentConfig, cwd: Path, env: dict[str, str]) -> str:
    """Which flag the agent's program lacks, and the mend; else nothing. It asks no model."""
    from runner.agents import driver

    if agent.kind not in _PRESETS:
        return ""
    return driver.too_old(_preset(agent), _command(agent), cwd, env)


def refusal(agent: AgentConfig, name: str) -> str:
    """Why this agent cannot work as it is set up, or nothing."""
    if agent.kind == "command":
        return ""
    reason = ""
    if agent.kind == "opencode" and (agent.base_url or agent.api_key):
        reason = (
            "OpenCode takes servers and keys from its own config. "
            "Remove `base_url` and `api_key` under [agents.NAME]."
        )
    if agent.servers and agent.kind != "api":
        reason = (
            f"[agents.NAME.servers] is only for kind api; {agent.kind} takes servers from its own settings."
        )
    if fault := allow_fault(agent.allow):
        reason = f"[agents.NAME]: {fault}"
    return reason.replace("[agents.NAME", f"[agents.{name}")


def allow_fault(allow: tuple[str, ...]) -> str:
    """What is wrong with a list of allowed commands, or nothing."""
    if not allow:
        return ""
    from runner.agents import allowed

    return next(filter(None, map(allowed.fault, allow)), "")


def smallest_model(agent: AgentConfig) -> str:
    """The model for triage. Nothing means that this agent does no triage."""
    if agent.kind in _PRESETS:
        return _preset(agent).smallest_model(agent)
    if agent.kind == "api":
        return "claude-haiku-4-5" if agent.provider == "anthropic" and not agent.base_url else agent.model
    return ""


def takes_tools(agent: AgentConfig) -> bool:
    return agent.kind != "command"


def remembers(agent: AgentConfig) -> bool:
    """Whether it can continue a conversation."""
    return agent.kind != "command"


def installed(path: str | None = None) -> list[AgentKind]:
    """The presets whose programs are on a PATH."""
    return [kind for kind in _PRESETS if shutil.which(kind, path=path)]


def binary(agent: AgentConfig) -> str:
    """The program that is started, if any."""
    if agent.command and agent.kind != "api":
        return os.path.expanduser(agent.command[0])
    return agent.kind if agent.kind in _PRESETS else ""
