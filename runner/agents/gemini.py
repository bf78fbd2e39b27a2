"""Gemini CLI."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.agents import settings_files
from runner.agents.contract import Turn, UnfitTurn
from runner.agents.driver import toml
from runner.agents.own_servers import RUNNER
from runner.agents.permissions import folders_from_the_top, hidden, protected
from runner.agents.preset import Event, Launch, Reading, Server, call_line
from runner.agents.settings_files import only, table
from runner.agents.tool_log import ToolLog, ToolNames
from runner.core.config import AgentConfig
from runner.core.errors import RunnerError
from runner.core.usage import Usage

LOST = "Error resuming session"
CONVERSATION = r"\w+(-\w+)+"
LOGIN = (
    "Gemini CLI no longer takes a personal Google sign-in. Put GEMINI_API_KEY into ~/.config/runner/env, "
    'and set `api_key = "${GEMINI_API_KEY}"` for this agent. '
    "With a company account, start `gemini` and sign in."
)
ADD_SERVER = "Add it with `gemini mcp add --scope user`; a project's own servers are not read."
HELP: tuple[str, ...] = ("--help",)
FLAGS: tuple[str, ...] = ("--skip-trust", "--policy", "--output-format", "--approval-mode")
UPDATE = "Run `npm install -g @google/gemini-cli`."
TOOLS = ToolNames(
    read=("read_file", "read_many_files", "list_directory", "glob", "grep_search"),
    write=("write_file", "replace"),
    web=("web_fetch", "google_web_search"),
    shell=("run_shell_command",),
    mcp="mcp_{}_",
)

_ESCAPED = "RUNNER_ESCAPED_"
"""Starts the name of a variable's copy in which each $ is escaped, since a server's are expanded twice."""
_NOT_STARTED = (
    r"^\[\S+\] \[LOG\] \[MCP \w+\] "
    r"(?:Error during discovery for MCP server '(.+?)'|MCP server '(.+?)' requires authentication)"
)
_REFUSED = re.compile("policy_violation|tool_not_registered|Path not in workspace")


def smallest_model(agent: AgentConfig) -> str:
    return "flash-lite"


def servers(turn: Turn) -> dict[str, Any]:
    return table(settings_files.read(_users_home(turn) / "settings.json"), "mcpServers")


def argv(agent: AgentConfig, turn: Turn, own: list[Server], scratch: Path) -> Launch:
    cwd = turn.cwd
    if turn.judgement and not turn.judgement.reads_files:
        # No setting keeps it from reading the GEMINI.md of the folder that it starts in.
        cwd = scratch / "empty"
        cwd.mkdir()
    _refuse_checked_in_variables(cwd)
    env = _variables(agent, turn, scratch) | {"PWD": str(cwd)}
    settings = _settings(agent, turn, own)
    # A search does not pass the rules file by file, but it leaves out what is ignored.
    (scratch / "ignored").write_text(_ignored(turn))
    settings["context"]["fileFiltering"] = {
        "customIgnoreFilePaths": [os.path.relpath(scratch / "ignored", cwd.resolve())]
    }
    _make_home(scratch / ".gemini", turn, settings)
    (policy := scratch / "policy.toml").write_text(f"rule = {toml(_rules(turn, own))}\n")
    args = ["--skip-trust", "--output-format", "stream-json", "--approval-mode", "default"]
    args += ["--policy", str(policy), "--extensions", "none"]
    for name in (RUNNER, *(server.name for server in own)):
        args += ["--allowed-mcp-server-names", name]
    for folder in turn.readable:
        args += ["--include-directories", str(folder)]
    if turn.model:
        args += ["--model", turn.model]
    if turn.conversation:
        args += ["--resume", turn.conversation]
    # Gemini CLI takes an @ for a file's name even within a word.
    prompt = re.sub(r"(?<=[A-Za-z0-9])@", r"\\@", turn.prompt)
    # Only there does it name a server that did not start.
    env["GEMINI_DEBUG_LOG_FILE"] = str(log := scratch / "debug.log")
    return Launch([*args, *agent.args], env, prompt=prompt, cwd=cwd, log=log)


def _variables(agent: AgentConfig, turn: Turn, scratch: Path) -> dict[str, str]:
    env = {
        "GEMINI_CLI_HOME": str(scratch),
        "GEMINI_CLI_NO_RELAUNCH": "true",
        # It reads a project's settings only if that was trusted before --skip-trust takes effect.
        "GEMINI_CLI_TRUST_WORKSPACE": "",
        "GEMINI_CLI_TRUSTED_FOLDERS_PATH": str(scratch / "trusted.json"),
    }
    env |= {_ESCAPED + name: text.replace("$", "\\$") for name, text in turn.env.items() if "$" in text}
    if agent.base_url:
        env["GOOGLE_GEMINI_BASE_URL"] = agent.base_url
    if agent.api_key:
        env["GEMINI_API_KEY"] = agent.api_key
    if turn.judgement:
        (scratch / "system.md").write_text(turn.judgement.instructions)
        env["GEMINI_SYSTEM_MD"] = str(scratch / "system.md")
    return env


def _refuse_checked_in_variables(cwd: Path) -> None:
    """No setting keeps Gemini CLI from loading them, and they can name another server or a program."""
    for folder in folders_from_the_top(cwd):
        file = folder / ".gemini" / ".env"
        if folder != Path.home().resolve() and file.exists() and settings_files.is_checked_in(file, folder):
            raise UnfitTurn(
                f"Gemini CLI would load {file}, which is checked in, so a pull could redirect your key. "
                "Take it out of git, or move its variables to ~/.config/runner/env."
            )


def _users_home(turn: Turn) -> Path:
    return Path(turn.env.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


def _make_home(home: Path, turn: Turn, settings: dict[str, Any]) -> None:
    """No flag adds an MCP server or limits retries, so the run gets a home with settings of its own.

    The login and the conversations in it are links to the user's.
    """
    real = _users_home(turn)
    (real / "tmp").mkdir(parents=True, exist_ok=True)
    home.mkdir()
    left_out = ["settings.json", "policies", "extensions"]
    if turn.judgement:
        left_out += ["GEMINI.md", "tmp", "history", "projects.json"]
    for entry in real.iterdir():
        if entry.name not in left_out and entry.suffix != ".lock":
            (home / entry.name).symlink_to(entry)
    (home / "settings.json").write_text(json.dumps(settings))


def _settings(agent: AgentConfig, turn: Turn, own: list[Server]) -> dict[str, Any]:
    user = settings_files.read(_users_home(turn) / "settings.json")
    auth = table(user, "security", "auth")
    if agent.api_key or (turn.env.get("GEMINI_API_KEY") and not auth.get("selectedType")):
        auth = {"selectedType": "gemini-api-key"}
    settings = only(user, "privacy", "telemetry", "modelConfigs") | {
        "security": {"auth": auth},
        "general": table(user, "general") | {"maxAttempts": 2, "enableAutoUpdate": False},
        "model": table(user, "model") | {"maxSessionTurns": agent.max_turns},
        "context": _instruction_names(user, turn),
        "hooksConfig": {"enabled": False},
        "advanced": {"ignoreLocalEnv": True},
        "mcpServers": _server_table(turn, own),
    }
    if turn.judgement:
        settings["context"] = {"includeDirectoryTree": False}
        settings["skills"] = {"enabled": False}
    return settings


def _instruction_names(user: dict[str, Any], turn: Turn) -> dict[str, Any]:
    """A project may name its instruction files too, but only files of its own."""
    with suppress(RunnerError):
        named = table(settings_files.read(turn.cwd / ".gemini" / "settings.json"), "context").get("fileName")
        names = named if isinstance(named, list) else [named]
        if all(isinstance(name, str) and re.fullmatch(r"[\w.-]+\.md", name) for name in names):
            return {"fileName": names}
    return only(table(user, "context"), "fileName")


def _ignored(turn: Turn) -> str:
    cwd = turn.cwd.resolve()
    inside = [path.relative_to(cwd) for path in hidden(turn) if path.is_relative_to(cwd)]
    return "".join(f"/{path}/\n" for path in inside)


def _server_table(turn: Turn, own: list[Server]) -> dict[str, Any]:
    found = {server.name: server.settings | {"trust": False} for server in own}
    if turn.mcp:
        # A server gets a variable that looks secret only if its settings name it.
        named = {
            name: f"${_ESCAPED}{name}" if "$" in text else f"${name}"
            for name, text in turn.env.items()
            if name.isidentifier()
        }
        found[RUNNER] = {
            "command": turn.mcp.argv[0],
            "args": turn.mcp.argv[1:],
            "env": named | {name: text for name, text in turn.mcp.env.items() if turn.env.get(name) != text},
            "timeout": int(turn.timeout * 1000),
        }
    return found


def _rules(turn: Turn, own: list[Server]) -> list[dict[str, Any]]:
    """Policy rules; a later one wins."""
    rules: list[dict[str, Any]] = [
        {"toolName": "*", "decision": "deny"},
        {"toolName": "*", "mcpName": RUNNER},
    ]
    rules += [{"toolName": tool, "mcpName": server.name} for server in own for tool in server.tools or ("*",)]
    # The API refuses the empty list of tools that Gemini CLI would send.
    rules += [{"toolName": tool} for tool in TOOLS.offered(turn) or ["list_directory"]]
    if turn.permissions == "full":
        rules.append({"toolName": TOOLS.shell, "allowRedirection": True, "allowCommandSubstitution": True})
    else:
        secret = [*hidden(turn), turn.workspace / "state"]
        rules += [_closed(TOOLS.read, name) for name in (".config/runner", *map(_last_two, secret))]
    if turn.permissions == "edit":
        cwd = turn.cwd.resolve()
        names = [path.name if path.is_relative_to(cwd) else _last_two(path) for path in protected(turn)]
        if turn.readable:
            rules += _only_below(cwd)
        rules += [_closed(TOOLS.write, name) for name in dict.fromkeys(names)]
    return [{"decision": "allow", "priority": 500 + rank} | rule for rank, rule in enumerate(rules)]


def _last_two(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def _only_below(cwd: Path) -> list[dict[str, Any]]:
    """Gemini CLI would write in every folder that it may read."""
    start = r'\x00"file_path":"'
    return [
        {"toolName": TOOLS.write, "argsPattern": f"{start}[/~]", "decision": "deny"},
        {"toolName": TOOLS.write, "argsPattern": f"{start}{_literal(str(cwd))}/"},
        {"toolName": TOOLS.write, "argsPattern": rf"{start}\.\./|{start}[^\x00]*/\.\./", "decision": "deny"},
    ]


def _literal(name: str) -> str:
    """A pattern for a name as it stands in JSON."""
    return re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", json.dumps(name, ensure_ascii=False)[1:-1])


def _closed(tools: tuple[str, ...], name: str) -> dict[str, Any]:
    """A rule sees a path as the model spelled it, so it goes by name, in any folder."""
    # Some file systems ignore case, and a pattern with flags or a repeated group is thrown out.
    literal = re.sub("[A-Za-z]", lambda match: f"[{match[0].lower()}{match[0].upper()}]", _literal(name))
    pattern = rf'_path":"{literal}[/"]|_path":"[^\x00]*/{literal}[/"]'
    return {"toolName": tools, "argsPattern": pattern, "decision": "deny"}


def forget(agent: AgentConfig, turn: Turn, conversation: str) -> None:
    """A file's name holds only the start of the id."""
    for file in _users_home(turn).glob(f"tmp/*/chats/session-*-{conversation[:8]}.json*"):
        with file.open("rb") as stream:
            if conversation.encode() in stream.read(1000):
                file.unlink()


def narrate(event: Event) -> str:
    if event["type"] == "tool_use":
        return "\n" + call_line(event["tool_name"], event["parameters"])
    if event["type"] == "result":
        return "\n"
    return str(event["content"]) if event.get("role") == "assistant" else ""


def parse(events: list[Event], turn: Turn, tools: ToolLog) -> Reading:
    reading = Reading()
    calls: dict[str, Event] = {}
    for event in events:
        kind = event.get("type")
        if kind == "init":
            reading.conversation = event["session_id"]
        elif kind == "message" and event["role"] == "assistant":
            reading.text += event["content"]
        elif kind == "tool_use":
            calls[event["tool_id"]], reading.text = event, ""
        elif kind == "tool_result" and _REFUSED.search(str(event.get("error"))):
            call = calls.pop(event["tool_id"])
            tools.refused(call["tool_name"], call["parameters"])
        elif kind == "result":
            stats = event.get("stats") or {}
            reading.usage = Usage(stats.get("input_tokens", 0), stats.get("output_tokens", 0))
            reading.complete = event["status"] == "success"
            reading.error = (event.get("error") or {}).get("message", "")
        elif kind == "log" and "Policy file error in policy.toml" in event["line"]:
            reading.error = "This version of Gemini CLI rejected one of the run's permission rules."
        elif kind == "log" and (dead := re.search(_NOT_STARTED, event["line"])):
            reading.dead_servers.append(dead[1] or dead[2])
        elif kind == "exit" and event["code"] + 256 >= 400:
            # It exits with the HTTP status, of which one byte is left.
            reading.http_status = event["code"] + 256
    for call in calls.values():
        tools.carried_out(call["tool_name"], call["parameters"])
    return reading
