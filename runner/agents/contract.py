"""What the engine asks of an agent, and what it gets back."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from runner.core.errors import RunnerError
from runner.core.job import Permissions
from runner.core.needs import Need, ToolCall
from runner.core.usage import Usage

if TYPE_CHECKING:
    from runner.system.processes import Supervisor

Status = Literal["ok", "later", "logged_out", "lost_conversation", "timeout", "failed"]
"""`later`: a rate limit, overload or network error before any effect, so asking again is safe.
`logged_out`: the agent cannot start or log in, so it had no effect either.
`failed`: anything else; its effects are unknown."""


class McpServer(Struct, frozen=True):
    """How to start the runner's MCP server over stdio."""

    argv: tuple[str, ...]
    env: dict[str, str]


class Judgement(Struct, frozen=True, kw_only=True):
    """A bare question: the model gets none of the CLI's own prompt, instruction files or tools."""

    instructions: str
    """The whole system prompt."""
    schema: dict[str, Any] | None = None
    """The JSON schema of the reply, an object that requires all its keys and allows no others.

    Not every kind can enforce it, so the instructions describe the reply as well.
    """
    reads_files: bool = False
    """Whether it gets the tools that read files."""


class Turn(Struct, kw_only=True):
    prompt: str
    cwd: Path
    workspace: Path
    """The folder that an `edit` agent is kept out of."""
    env: dict[str, str]
    supervisor: "Supervisor"
    timeout: float
    permissions: Permissions = "read"
    model: str = ""
    """Overrides the agent's own."""
    web: bool = False
    mcp: McpServer | None = None
    own_servers: tuple[str, ...] = ()
    """The person's MCP servers that it may use, as NAME or NAME:TOOL."""
    conversation: str = ""
    """The conversation to resume."""
    keep_conversation: bool = False
    """Whether a later turn may resume this one."""
    totals: Usage = Usage()
    """`Answer.totals` from the last turn of the resumed conversation."""
    readable: tuple[Path, ...] = ()
    """Folders beside `cwd` that the agent may read, such as those of its skills."""
    judgement: Judgement | None = None
    """With it, the permissions are `read`, and `web`, `mcp` and `own_servers` do not count."""


class UnfitTurn(RunnerError):
    """The agent cannot start in this folder or with these servers. Its other work may well run."""


class Answer(Struct, kw_only=True):
    status: Status
    text: str = ""
    error: str = ""
    conversation: str = ""
    usage: Usage = Usage()
    """Of this turn alone."""
    totals: Usage = Usage()
    """The figures that the agent accumulates over a conversation."""
    refused: tuple[Need, ...] = ()
    """What the agent's own rules kept it from doing."""
    calls: tuple[ToolCall, ...] | None = None
    """The tool calls that were carried out. None if they are not known."""
    retry_at: float | None = None
    """When the provider says that its limit ends."""
    only_this_turn: bool = False
    """Whether the cause of `logged_out` lies in the turn, so that the agent can still take others."""
