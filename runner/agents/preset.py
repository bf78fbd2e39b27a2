"""What the module of an agent CLI provides, and the pieces that those modules share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from runner.agents.contract import Turn
from runner.agents.own_servers import OwnServer
from runner.agents.tool_log import ToolLog, ToolNames
from runner.core.config import AgentConfig
from runner.core.usage import Usage

Event = dict[str, Any]
Server = OwnServer[dict[str, Any]]


class Launch(Struct):
    args: list[str]
    env: dict[str, str] = {}
    """Set on top of the agent's environment."""
    prompt: str = ""
    """Sent in place of the turn's."""
    cwd: Path | None = None
    """Where it starts in place of the turn's folder."""
    retry_sign: bytes = b""
    """For a CLI whose retries cannot be limited: what it logs before it waits to try again."""
    log: Path | None = None
    """A file in which it says more than it prints."""


class Reading(Struct, kw_only=True):
    """What a CLI's events say about its run."""

    complete: bool = False
    text: str = ""
    error: str = ""
    http_status: int | None = None
    retry_at: float | None = None
    gaps: bool = False
    """Whether a tool may have run that is not in the log."""
    dead_servers: list[str] = []
    """The MCP servers that did not start."""
    conversation: str = ""
    usage: Usage = Usage()
    totals: Usage = Usage()


class Preset(Protocol):
    LOST: str
    """A pattern for what the CLI says about a conversation that it does not know."""
    CONVERSATION: str
    """A pattern for its ids. Given anything else, some CLIs silently start afresh or pick another."""
    LOGIN: str
    """How to log in."""
    ADD_SERVER: str
    """How to give it an MCP server."""
    HELP: tuple[str, ...]
    """The arguments that make it list its flags."""
    FLAGS: tuple[str, ...]
    """Those that a run needs and an old version lacks."""
    UPDATE: str
    """How to get a newer version."""
    TOOLS: ToolNames

    def servers(self, turn: Turn) -> dict[str, Any]:
        """The MCP servers in the person's own settings, by name."""

    def argv(self, agent: AgentConfig, turn: Turn, own: list[Server], scratch: Path) -> Launch:
        """How to start it. `scratch` is a private folder that lasts as long as the run."""

    def parse(self, events: list[Event], turn: Turn, tools: ToolLog) -> Reading: ...

    def narrate(self, event: Event) -> str:
        """What a person who follows the run sees of an event, with its line ends."""

    def forget(self, agent: AgentConfig, turn: Turn, conversation: str) -> None: ...

    def smallest_model(self, agent: AgentConfig) -> str: ...


def call_line(tool: str, arguments: Mapping[str, Any]) -> str:
    """A tool call to follow. A long value is left out, since a secret that was cut could not be redacted."""
    values = [str(value) for value in arguments.values() if len(str(value)) <= 200]
    return f"> {tool} {' '.join(values)}\n"


def since(total: Usage, before: Usage) -> Usage:
    """What a cumulative figure grew by. One that shrank was started afresh."""
    if total.input_tokens < before.input_tokens or total.usd < before.usd:
        return total
    return total + Usage(-before.input_tokens, -before.output_tokens, -before.usd)
