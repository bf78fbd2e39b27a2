"""Codex. Its tool is a shell, so permissions are rules for its sandbox."""

import json
import os
import re
import time
from pathlib import Path
from typing import Any

from runner.agents import codex_log, codex_settings, failures, instruction_files
from runner.agents.contract import Judgement, Turn
from runner.agents.driver import toml
from runner.agents.own_servers import RUNNER
from runner.agents.permissions import git_places, hidden, protected
from runner.agents.preset import Event, Launch, Reading, Server, call_line, since
from runner.agents.tool_log import McpTool, ToolLog, ToolNames
from runner.core.config import AgentConfig
from runner.core.usage import Usage

LOST = "no rollout found"
CONVERSATION = r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
LOGIN = "Run `codex login`, or put CODEX_API_KEY into ~/.config/runner/env."
ADD_SERVER = "Add it with `codex mcp add`; a project's own .codex folder is not read."
HELP: tuple[str, ...] = ("exec", "--help")
FLAGS: tuple[str, ...] = (
    "--config",
    "--ignore-user-config",
    "--ignore-rules",
    "--ephemeral",
    "--output-schema",
)
UPDATE = "Run `npm install -g @openai/codex`."
TOOLS = ToolNames(
    write=("apply_patch",), web=("web_search",), shell=("shell", "exec_command"), mcp="mcp__{}__"
)

_SWITCHED_OFF = (
    "unbounded_connection_retries",
    "in_app_local_automation",
    "goals",
    "apps",
    "plugins",
    "hooks",
    "browser_use",
    "computer_use",
)
_BARE: dict[str, Any] = {
    "project_doc_max_bytes": 0,
    "include_apps_instructions": False,
    "include_collaboration_mode_instructions": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "skills.include_instructions": False,
    "agents.enabled": False,
    "tools.update_plan.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    **{f"features.{name}": False for name in ("image_generation", "multi_agent", "sleep_tool", "view_image")},
}
_WITHOUT_TOOLS: dict[str, Any] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
}
_ABOUT_THE_SANDBOX = (
    "Your shell is in a sandbox that has no network and hides most of the person's programs. "
    "Run a line that needs either with the tool run_command of the MCP server runner."
)
_CREDENTIALS = (".ssh", ".gnupg", ".aws", ".netrc")
_NOT_TOOLS = ("reasoning", "error", "todo_list")

servers = codex_settings.servers


def smallest_model(agent: AgentConfig) -> str:
    return agent.model if agent.base_url and agent.model else "gpt-6-luna"


def argv(agent: AgentConfig, turn: Turn, own: list[Server], scratch: Path) -> Launch:
    settings, env = codex_settings.provider(agent, turn)
    settings |= {"approval_policy": "never", "web_search": "live" if turn.web else "disabled"}
    # Unlike --disable, this form passes over a feature that another version does not know.
    settings |= {f"features.{name}": False for name in _SWITCHED_OFF}
    settings["mcp_servers"] = {RUNNER: _runners_server(turn)} if turn.mcp else {}
    for number, server in enumerate(own):
        settings["mcp_servers"][server.name], secrets = codex_settings.for_server(server, number, scratch)
        env |= secrets
    settings["shell_environment_policy.exclude"] = list(env)
    args = ["exec", "--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules"]
    if turn.permissions == "full":
        args += ["--sandbox", "danger-full-access"]
    else:
        (temporary := scratch / "sandbox").mkdir()
        env["TMPDIR"] = str(temporary)
        # Each folder of the sandbox is a mount of its own.
        env["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"
        settings["default_permissions"] = "runner"
        settings["permissions.runner.filesystem"] = _files(agent, turn, temporary)
        if turn.mcp:
            settings["developer_instructions"] = _ABOUT_THE_SANDBOX
    if turn.judgement:
        settings |= _bare(agent, turn, turn.judgement, scratch)
        if turn.judgement.schema:
            (scratch / "schema.json").write_text(json.dumps(turn.judgement.schema))
            args += ["--output-schema", str(scratch / "schema.json")]
    # Its help calls -c deprecated. The only other way is a file in the person's own Codex folder.
    args += [part for key, value in settings.items() for part in ("-c", f"{key}={toml(value)}")]
    if turn.model:
        args += ["--model", turn.model]
    if not (turn.conversation or turn.keep_conversation):
        args.append("--ephemeral")
    resume = ("resume", turn.conversation) if turn.conversation else ()
    return Launch([*args, *agent.args, *resume, "-"], env | {"RUST_LOG": codex_log.LEVELS})


def _runners_server(turn: Turn) -> dict[str, Any]:
    assert turn.mcp
    return {
        "command": turn.mcp.argv[0],
        "args": turn.mcp.argv[1:],
        "env": {name: value for name, value in turn.mcp.env.items() if turn.env.get(name) != value},
        "env_vars": sorted(turn.env),
        "required": True,
        "startup_timeout_sec": 60,
        "tool_timeout_sec": turn.timeout,
        "default_tools_approval_mode": "approve",
    }


def _bare(agent: AgentConfig, turn: Turn, judgement: Judgement, scratch: Path) -> dict[str, Any]:
    # With no tools, Codex sends this file twice to some models, so the instructions go in a setting.
    (scratch / "system.md").write_text("Follow the developer's instructions.")
    settings = _BARE | {
        "model_instructions_file": str(scratch / "system.md"),
        "developer_instructions": judgement.instructions,
    }
    if judgement.reads_files:
        return settings
    settings |= {"features.shell_tool": False, "features.unified_exec": False}
    # Some tools come with a model's entry in the catalog, and no setting takes them away.
    listed = turn.supervisor.run(
        [*agent.command, "debug", "models", "--bundled"], cwd=scratch, env=turn.env, timeout=30, limit=1 << 24
    )
    try:
        entry = next(model for model in json.loads(listed.stdout)["models"] if model["slug"] == turn.model)
    except (ValueError, LookupError, TypeError, StopIteration):
        return settings
    (scratch / "models.json").write_text(json.dumps({"models": [entry | _WITHOUT_TOOLS]}))
    return settings | {"model_catalog_json": str(scratch / "models.json")}


def _files(agent: AgentConfig, turn: Turn, scratch: Path) -> dict[str, str]:
    """`:minimal` is Codex's name for the system's programs and libraries."""
    rules = {":minimal": "read", str(scratch.resolve()): "write"}
    instructions = instruction_files.of_the_project(turn, "AGENTS.md")
    readable = (
        turn.cwd,
        *instructions,
        *turn.readable,
        *git_places(turn.cwd),
        *_own_files(agent, turn, scratch),
    )
    rules |= {str(path.resolve()): "read" for path in readable}
    if turn.permissions == "edit":
        rules[str(turn.cwd.resolve())] = "write"
        rules |= {str(path): "read" for path in protected(turn) if path.exists()}
    secret = (*hidden(turn), *(Path.home() / name for name in _CREDENTIALS))
    return rules | {str(path.resolve()): "deny" for path in secret if path.exists()}


def _own_files(agent: AgentConfig, turn: Turn, scratch: Path) -> list[Path]:
    """Codex starts itself inside its sandbox. Behind npm or a shim, only it knows where it is installed."""
    places = {"CODEX_HOME": scratch / "home", "TMPDIR": scratch / "tmp"}
    for folder in places.values():
        folder.mkdir()
    line = 'readlink "$(command -v apply_patch)"; echo "$PATH"'
    found = turn.supervisor.run(
        [*agent.command, "sandbox", "--", "/bin/sh", "-c", line],
        cwd=scratch,
        env=turn.env | {name: str(folder) for name, folder in places.items()},
        timeout=turn.timeout,
    )
    *program, search_path = found.stdout.splitlines() or [""]
    packages = [Path(entry).parent for entry in search_path.split(":") if entry.endswith("/codex-path")]
    return [*packages, *(Path(name) for name in program if os.path.isfile(name))]


def forget(agent: AgentConfig, turn: Turn, conversation: str) -> None:
    turn.supervisor.run(
        [*agent.command, "delete", "--force", conversation], cwd=Path("/"), env=turn.env, timeout=30
    )


def narrate(event: Event) -> str:
    item = event["item"]
    if item["type"] == "agent_message":
        return f"{item['text']}\n"
    if event["type"] != "item.started":
        return ""
    if item["type"] == "command_execution":
        return call_line("shell", {"command": codex_log.unwrapped(item["command"])})
    return call_line(item.get("tool") or item["type"], item.get("arguments") or {})


def parse(events: list[Event], turn: Turn, tools: ToolLog) -> Reading:
    reading = Reading()
    items: dict[str, Event] = {}
    # Events of the type "error" also occur in runs that succeed.
    for event in events:
        kind, item = event.get("type"), event.get("item")
        if kind == "thread.started":
            reading.conversation = event["thread_id"]
        elif kind == "turn.failed":
            reading.error = event["error"]["message"]
            reading.retry_at = failures.stated_reset(reading.error, time.time())
        elif kind == "turn.completed":
            reading.complete = True
            reading.totals = Usage(event["usage"]["input_tokens"], event["usage"]["output_tokens"])
        elif item and item["type"] == "agent_message":
            reading.text = item["text"]
        elif item and item["type"] not in _NOT_TOOLS:
            items[item["id"]] = item
    for item in items.values():
        _note_call(item, turn, tools)
    log = "\n".join(event["line"] for event in events if event.get("type") == "log")
    if dead := re.search("required MCP servers failed to initialize: (.*)", log):
        causes = dead[1].split("; ")
        asked = (RUNNER, *(entry.partition(":")[0] for entry in turn.own_servers))
        reading.dead_servers = [name for name in asked if any(c.startswith(f"{name}: ") for c in causes)]
    codex_log.note_refusals(log, turn, tools)
    reading.usage = codex_log.usage(log)
    # The thread's total is missing after a failure, and also holds turns taken at a terminal.
    if reading.usage == Usage():
        reading.usage = since(reading.totals, turn.totals)
    return reading


def _note_call(item: Event, turn: Turn, tools: ToolLog) -> None:
    if item["type"] == "command_execution":
        line = codex_log.unwrapped(item["command"])
        tools.carried_out("shell", {"command": line}, harmless=turn.permissions == "read")
    elif item["type"] == "file_change":
        tools.carried_out("apply_patch", {change["path"]: change["path"] for change in item["changes"]})
    elif item["type"] == "mcp_tool_call":
        tools.carried_out(McpTool(item["server"], item["tool"]), item.get("arguments") or {})
    else:
        tools.carried_out(item["type"], {})
