"""Claude Code."""

import json
from pathlib import Path

from runner.agents.contract import Request
from runner.agents.driver import Event, Launch, Reading, since
from runner.agents.failures import Need, denial
from runner.core.config import AgentConfig
from runner.core.job import Permissions
from runner.core.usage import Usage

LOST = "No conversation found"
LOGIN = "Run `claude setup-token`, and put CLAUDE_CODE_OAUTH_TOKEN into ~/.config/runner/env."

_READ = ("Read", "Glob", "Grep")
_WRITE = ("Write", "Edit", "NotebookEdit")
_WEB = ("WebFetch", "WebSearch")
_SCHEDULERS = ("CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "RemoteTrigger")


def smallest_model(agent: AgentConfig) -> str:
    return "haiku"


def refusal(agent: AgentConfig, permissions: Permissions) -> str:
    return ""


def argv(agent: AgentConfig, request: Request, scratch: Path) -> Launch:
    args = ["-p", "--output-format", "stream-json", "--verbose", "--max-turns", str(agent.max_turns)]
    args += _permissions(agent, request)
    if request.model:
        args += ["--model", request.model]
    if request.mcp:
        server = {"command": request.mcp.argv[0], "args": request.mcp.argv[1:], "env": request.mcp.env}
        (scratch / "mcp.json").write_text(json.dumps({"mcpServers": {"runner": server}}))
        args += ["--mcp-config", str(scratch / "mcp.json")]
    if request.conversation:
        args += ["--resume", request.conversation]
    elif not request.keep_conversation:
        args.append("--no-session-persistence")
    env = {"CLAUDE_CODE_MAX_RETRIES": request.env.get("CLAUDE_CODE_MAX_RETRIES", "2")}
    return Launch([*args, *agent.args], env)


def _permissions(agent: AgentConfig, request: Request) -> list[str]:
    tools, allowed, denied = [*_READ], ["mcp__runner"], [*_SCHEDULERS]
    if agent.web:
        tools += _WEB
        allowed += _WEB
    if request.permissions != "read":
        tools += _WRITE
    if agent.allow or request.permissions == "full":
        tools.append("Bash")
        allowed += ["Bash"] if request.permissions == "full" else [f"Bash({line} *)" for line in agent.allow]
    if request.permissions == "edit":
        denied.append(f"Edit(/{request.workspace}/**)")
    mode = "dontAsk" if request.permissions == "read" else "acceptEdits"
    return [
        *("--permission-mode", mode, "--permission-prompts", "none", "--restricted", "--strict-mcp-config"),
        *("--tools", ",".join(tools), "--allowedTools", *allowed, "--disallowedTools", *denied),
    ]


def parse(events: list[Event], agent: AgentConfig, request: Request) -> Reading:
    reading = Reading()
    for event in events:
        reading.conversation = event.get("session_id") or reading.conversation
        if event.get("type") == "assistant":
            for block in event["message"]["content"]:
                reading.effects |= block["type"] == "tool_use" and block["name"] not in (*_READ, *_WEB)
        elif event.get("type") == "result":
            _read_result(event, reading, request)
            for call in event.get("permission_denials") or ():
                name = call["tool_name"]
                need: Need = "shell" if name == "Bash" else "web" if name in _WEB else "outside"
                reading.denials.append(denial(agent, need, call["tool_input"].get("command", "")))
    return reading


def _read_result(event: Event, reading: Reading, request: Request) -> None:
    usage = event.get("usage") or {}
    read = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    reading.totals = Usage(usd=event.get("total_cost_usd") or 0)
    tokens = Usage(sum(usage.get(key) or 0 for key in read), usage.get("output_tokens") or 0)
    reading.usage = tokens + since(reading.totals, request.totals)
    # An API failure has the subtype "success" too.
    if event.get("is_error") or event.get("subtype", "success") != "success":
        reading.error = event.get("result") or " ".join(event.get("errors") or ()) or event["subtype"]
        reading.http_status = event.get("api_error_status")
    else:
        reading.complete, reading.text = True, event.get("result") or ""
