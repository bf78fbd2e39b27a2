"""Claude Code."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from runner.agents import claude_settings, instruction_files
from runner.agents.contract import Judgement, Turn
from runner.agents.own_servers import RUNNER
from runner.agents.permissions import hidden, protected
from runner.agents.preset import Event, Launch, Reading, Server, call_line, since
from runner.agents.tool_log import ToolLog, ToolNames
from runner.core.config import AgentConfig
from runner.core.usage import Usage

LOST = "No conversation found|requires a valid session ID"
CONVERSATION = r"[^-].*"
LOGIN = "Run `claude setup-token`, and put CLAUDE_CODE_OAUTH_TOKEN into ~/.config/runner/env."
ADD_SERVER = "Add it with `claude mcp add`, in the scope local or user; a project's .mcp.json is not read."
HELP: tuple[str, ...] = ("--help",)
FLAGS: tuple[str, ...] = ("--restricted", "--tools", "--no-session-persistence", "--json-schema")
UPDATE = "Run `claude update`."
TOOLS = ToolNames(
    read=("Read", "Glob", "Grep"),
    write=("Write", "Edit", "NotebookEdit"),
    web=("WebFetch", "WebSearch"),
    shell=("Bash",),
    mcp="mcp__{}__",
)

_REFUSED = re.compile("<tool_use_error>(Error: No such tool|File is in a directory that is denied)")
_NOT_STARTED = ("failed", "needs-auth")
_REPLY_TOOL = "StructuredOutput"

servers = claude_settings.servers


def smallest_model(agent: AgentConfig) -> str:
    return agent.model if agent.base_url and agent.model else "haiku"


def argv(agent: AgentConfig, turn: Turn, own: list[Server], scratch: Path) -> Launch:
    settings, env = claude_settings.taken_over(agent, turn)
    settings["permissions"] = _permissions(turn, own)
    (scratch / "settings.json").write_text(json.dumps(settings))
    (scratch / "mcp.json").write_text(json.dumps({"mcpServers": _server_table(turn, own)}))
    args = ["-p", "--output-format", "stream-json", "--verbose", "--max-turns", str(agent.max_turns)]
    args += ["--settings", str(scratch / "settings.json"), "--mcp-config", str(scratch / "mcp.json")]
    args += ["--permission-mode", "dontAsk", "--restricted", "--strict-mcp-config"]
    # Only the listed tools exist, which also leaves out Claude's own schedulers.
    args += ["--tools", ",".join(TOOLS.offered(turn))]
    for folder in ["/"] if turn.permissions == "full" else turn.readable:
        args += ["--add-dir", str(folder)]
    args += _bare(turn.judgement) if turn.judgement else _instructions(turn, scratch)
    if turn.model:
        args += ["--model", turn.model]
    if turn.conversation:
        args += ["--resume", turn.conversation]
    elif not turn.keep_conversation:
        args.append("--no-session-persistence")
    env["CLAUDE_CODE_MAX_RETRIES"] = turn.env.get("CLAUDE_CODE_MAX_RETRIES", "3")
    env["CLAUDE_CODE_DISABLE_CRON"] = "1"
    env["MCP_TOOL_TIMEOUT"] = env["CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT"] = str(int(turn.timeout * 1000))
    env["MCP_TIMEOUT"] = "60000"
    if agent.base_url:
        env["ANTHROPIC_BASE_URL"] = agent.base_url
    if agent.api_key:
        env["ANTHROPIC_API_KEY"] = agent.api_key
    return Launch([*args, *agent.args], env)


def _server_table(turn: Turn, own: list[Server]) -> dict[str, Any]:
    found = {server.name: server.settings for server in own}
    if turn.mcp:
        found[RUNNER] = {"command": turn.mcp.argv[0], "args": turn.mcp.argv[1:], "env": turn.mcp.env}
    return found


def _permissions(turn: Turn, own: list[Server]) -> dict[str, list[str]]:
    allowed = [f"mcp__{RUNNER}", *(pattern for server in own for pattern in TOOLS.patterns(server))]
    if turn.web:
        allowed += TOOLS.web
    if turn.permissions == "full":
        return {"allow": [*allowed, *TOOLS.write, *TOOLS.shell]}
    if turn.permissions == "edit":
        allowed += _rules("Edit", [turn.cwd.resolve()])
    return {"allow": allowed, "deny": _rules("Read", hidden(turn)) + _rules("Edit", protected(turn))}


def _rules(tool: str, paths: list[Path]) -> list[str]:
    literals = [re.sub(r"[][*?\\]", r"\\\g<0>", str(path)) for path in paths]
    return [f"{tool}(/{literal}{below})" for literal in literals for below in ("", "/**")]


def _bare(judgement: Judgement) -> list[str]:
    args = ["--system-prompt", judgement.instructions, "--disable-slash-commands"]
    return [*args, "--json-schema", json.dumps(judgement.schema)] if judgement.schema else args


def _instructions(turn: Turn, scratch: Path) -> list[str]:
    """Restricted mode skips every CLAUDE.md."""
    if not (text := instruction_files.for_claude(turn, claude_settings.home(turn))):
        return []
    (scratch / "instructions.md").write_text(text)
    return ["--append-system-prompt-file", str(scratch / "instructions.md")]


def forget(agent: AgentConfig, turn: Turn, conversation: str) -> None:
    for file in claude_settings.home(turn).glob(f"projects/*/{conversation}.jsonl"):
        file.unlink()
        shutil.rmtree(file.with_suffix(""), ignore_errors=True)


def parse(events: list[Event], turn: Turn, tools: ToolLog) -> Reading:
    reading = Reading()
    calls: dict[str, Event] = {}
    refused: list[str] = []
    for event in events:
        reading.conversation = event.get("session_id") or reading.conversation
        if event.get("type") == "result":
            _read_result(event, reading, turn)
            refused += [call["tool_use_id"] for call in event.get("permission_denials") or ()]
        elif event.get("subtype") == "init":
            listed = event.get("mcp_servers") or ()
            reading.dead_servers = [each["name"] for each in listed if each["status"] in _NOT_STARTED]
        elif event.get("type") == "rate_limit_event":
            limit = event["rate_limit_info"]
            reading.retry_at = limit.get("resetsAt") if limit["status"] == "rejected" else None
        for block in _blocks(event):
            if block["type"] == "tool_use" and block["name"] != _REPLY_TOOL:
                calls[block["id"]] = block
            elif block.get("is_error") and _REFUSED.match(str(block.get("content"))):
                refused.append(block["tool_use_id"])
    for key, call in calls.items():
        if key in refused:
            tools.refused(call["name"], call["input"])
        else:
            tools.carried_out(call["name"], call["input"])
    if _is_subscription(events, turn):
        used = reading.usage
        reading.usage = Usage(used.input_tokens, used.output_tokens, listed_usd=used.usd)
    return reading


def narrate(event: Event) -> str:
    blocks = _blocks(event) if event.get("type") == "assistant" else []
    calls = [call_line(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]
    return "".join([*(block["text"] + "\n" for block in blocks if block["type"] == "text"), *calls])


def _blocks(event: Event) -> list[Event]:
    content = event["message"]["content"] if event.get("type") in ("assistant", "user") else None
    return content if isinstance(content, list) else []


def _read_result(event: Event, reading: Reading, turn: Turn) -> None:
    usage = event.get("usage") or {}
    read = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    reading.totals = Usage(usd=event.get("total_cost_usd") or 0)
    tokens = Usage(sum(usage.get(key) or 0 for key in read), usage.get("output_tokens") or 0)
    # The total also holds turns taken at a terminal, so a figure for this turn alone is preferred.
    if own := event.get("model_usage_since_last_result"):
        reading.usage = tokens + Usage(usd=sum(model["costUSD"] for model in own.values()))
    else:
        reading.usage = tokens + since(reading.totals, turn.totals)
    # An API failure has the subtype "success" too.
    if event.get("is_error") or event.get("subtype", "success") != "success":
        reading.error = event.get("result") or " ".join(event.get("errors") or ()) or event["subtype"]
        reading.http_status = event.get("api_error_status")
    else:
        reading.complete, reading.text = True, event.get("result") or ""


def _is_subscription(events: list[Event], turn: Turn) -> bool:
    """A gateway's token and a cloud's login are no API key either, but they are billed. So is extra usage."""
    has_no_key = any(event.get("apiKeySource") == "none" for event in events)
    models = [model for event in events for model in (event.get("modelUsage") or {}).values()]
    is_direct = all(model.get("provider") == "firstParty" for model in models)
    is_extra = any(event.get("rate_limit_info", {}).get("isUsingOverage") for event in events)
    return has_no_key and is_direct and not is_extra and not turn.env.get("ANTHROPIC_AUTH_TOKEN")
