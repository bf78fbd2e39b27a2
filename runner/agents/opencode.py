"""OpenCode."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.agents import instruction_files, settings_files
from runner.agents.contract import Turn, UnfitTurn
from runner.agents.own_servers import RUNNER
from runner.agents.permissions import folders_from_the_top, hidden, protected
from runner.agents.preset import Event, Launch, Reading, Server, call_line
from runner.agents.settings_files import only, table
from runner.agents.tool_log import ToolLog, ToolNames
from runner.core.config import AgentConfig
from runner.core.errors import RunnerError
from runner.core.usage import Usage
from runner.system.secrets import user_folder
from runner.system.workspace import TEMPLATES

LOST = "Session not found"
CONVERSATION = r"ses\w+"
LOGIN = "Run `opencode auth login`, or put the provider's key into ~/.config/runner/env."
ADD_SERVER = "Add it under `mcp` in ~/.config/opencode/opencode.json; a project's own servers are not read."
HELP: tuple[str, ...] = ("run", "--help")
FLAGS: tuple[str, ...] = ("--format", "--agent", "--title", "--print-logs")
UPDATE = "Run `opencode upgrade`."
TOOLS = ToolNames(
    read=("read", "glob", "grep", "list"),
    write=("write", "edit", "apply_patch"),
    web=("webfetch", "websearch"),
    shell=("bash",),
    mcp="{}_",
)

_AGENT = "scheduled-run"
_GUARD = TEMPLATES / "opencode-guard.js"
_GUARDED = "The runner's guard is loaded."
_REFUSED = "a rule which prevents"
_CONFIG_NAMES = ("opencode.json", "opencode.jsonc")
_NO_PROJECT_SETTINGS = "OPENCODE_DISABLE_PROJECT_CONFIG"
_NOT_STARTED = r'message="server unavailable" key=(?:"(.+?)"|(\S+))'
_RETRY = 'message="stream error"'


def smallest_model(agent: AgentConfig) -> str:
    """It serves too many providers to know a smaller one."""
    return agent.model


def servers(turn: Turn) -> dict[str, Any]:
    folder = Path(turn.env.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    files = [folder / name for name in ("config.json", *_CONFIG_NAMES)]
    files += [Path.home() / ".opencode" / name for name in _CONFIG_NAMES]
    if named := turn.env.get("OPENCODE_CONFIG"):
        files.append(Path(named))
    if named := turn.env.get("OPENCODE_CONFIG_DIR"):
        files += [Path(named, name) for name in _CONFIG_NAMES]
    layers = [*map(settings_files.read, files), _inline_config(turn)]
    return {name: server for layer in layers for name, server in table(layer, "mcp").items()}


def argv(agent: AgentConfig, turn: Turn, own: list[Server], scratch: Path) -> Launch:
    config, env = _inline_config(turn), {}
    # A project's own settings can start plugins and servers, and send the key to another address.
    if turn.env.get(_NO_PROJECT_SETTINGS) not in ("0", "false"):
        _refuse_checked_in_plugins(turn)
        config = _from_the_project(turn) | config
        env[_NO_PROJECT_SETTINGS] = "1"
    # An agent's rules come after the user's own, and the last match wins.
    rules = _rules(turn, own)
    if turn.permissions != "full":
        env["RUNNER_OPENCODE_GUARD"] = json.dumps(_guard(turn, rules))
        # The plugin puts the rules back, so a run without it has no tools.
        rules = {"*": "deny"}
        config["plugin"] = [*config.get("plugin", ()), _GUARD.as_uri()]
        # Before any plugin, OpenCode installs a package. With no network, npm would retry for a minute.
        env["npm_config_fetch_retries"] = "0"
        # Both would run programs from the project.
        config |= {"formatter": False, "lsp": False}
    role = {"mode": "primary", "steps": agent.max_turns, "permission": rules}
    config |= {"agent": {_AGENT: role}, "share": "disabled", "snapshot": False, "autoupdate": False}
    config["mcp"] = _server_table(turn, own)
    # Without a title, a model call is spent on making one.
    args = ["run", "--format", "json", "--agent", _AGENT, "--title", "Scheduled run"]
    args += ["--print-logs", "--log-level", "WARN"]
    if turn.model:
        args += ["--model", turn.model]
    if turn.conversation:
        args += ["--session", turn.conversation]
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    return Launch([*args, *agent.args], env, retry_sign=_RETRY.encode())


def _inline_config(turn: Turn) -> dict[str, Any]:
    try:
        return dict(json.loads(turn.env.get("OPENCODE_CONFIG_CONTENT") or "{}"))
    except (ValueError, TypeError) as error:
        raise RunnerError(f"OPENCODE_CONFIG_CONTENT is not a JSON object: {error}.") from None


def _from_the_project(turn: Turn) -> dict[str, Any]:
    """Its instruction files and its choice of model."""
    files = instruction_files.of_the_project(turn, "AGENTS.md", "CLAUDE.md")
    config = {"instructions": list(map(str, files))}
    for file in (file for folder in _project_folders(turn) for file in _settings_in(folder)):
        with suppress(RunnerError):
            model = only(settings_files.read(file), "model")
            # OpenCode would fill in {env:NAME} and {file:PATH}.
            if "{" not in str(model.get("model")):
                config |= model
    return config


def _refuse_checked_in_plugins(turn: Turn) -> None:
    """OpenCode loads these even when it is told to ignore the project's settings."""
    for folder in _project_folders(turn):
        files = [
            file for file in _settings_in(folder) if only(settings_files.read(file), "plugin", "plugins")
        ]
        for file in (*files, *folder.glob(".opencode/plugin*/*.[jt]s")):
            if settings_files.is_checked_in(file, folder):
                raise UnfitTurn(
                    f"OpenCode would run the plugin in {file}, which is checked in, so a pull can change it. "
                    "Move it to ~/.config/opencode, or trust the project's OpenCode settings: "
                    f'set `env = {{ {_NO_PROJECT_SETTINGS} = "0" }}` for this agent.'
                )


def _settings_in(folder: Path) -> list[Path]:
    return [place / name for place in (folder, folder / ".opencode") for name in _CONFIG_NAMES]


def _project_folders(turn: Turn) -> list[Path]:
    return [folder for folder in folders_from_the_top(turn.cwd) if folder != Path.home().resolve()]


def _server_table(turn: Turn, own: list[Server]) -> dict[str, Any]:
    """OpenCode merges this into the person's settings, so their other servers are switched off by name."""
    inline = table(_inline_config(turn), "mcp")
    chosen = [server.name for server in own]
    found = {name: table(inline, name) | {"enabled": name in chosen} for name in servers(turn)}
    if turn.mcp:
        found[RUNNER] = {
            "type": "local",
            "command": turn.mcp.argv,
            "environment": turn.mcp.env,
            "enabled": True,
            "timeout": int(max(turn.timeout, 60) * 1000),
        }
    return found


def _guard(turn: Turn, rules: dict[str, Any]) -> dict[str, Any]:
    """What the plugin in templates/ is to enforce."""
    data = Path(turn.env.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    # OpenCode puts a tool's overlong output there, for the model to read on.
    readable = (turn.cwd, *turn.readable, data / "opencode" / "tool-output")
    return {
        "agent": _AGENT,
        "rules": rules,
        "readable": [str(folder.resolve()) for folder in readable],
        "writable": str(turn.cwd.resolve()),
        "secret": str(user_folder().resolve()),
        "hidden": [str(path) for path in hidden(turn)],
        "system": turn.judgement.instructions if turn.judgement else "",
        "closed": [str(path) for path in protected(turn)],
        "words": {"loaded": _GUARDED, "refused": f"There is {_REFUSED} access to that path."},
    }


def _rules(turn: Turn, own: list[Server]) -> dict[str, Any]:
    allowed = [
        *TOOLS.offered(turn),
        f"{RUNNER}_*",
        *(name for server in own for name in TOOLS.patterns(server)),
    ]
    rules: dict[str, Any] = {"*": "deny"} | dict.fromkeys(allowed, "allow")
    if turn.permissions == "full":
        return rules | {"external_directory": "allow"}
    return rules | {"external_directory": {"*": "deny"} | {f"{top}/*": "allow" for top in turn.readable}}


def forget(agent: AgentConfig, turn: Turn, conversation: str) -> None:
    """Its conversations are rows in a database, and deleting one would take a second start of OpenCode."""


def narrate(event: Event) -> str:
    part = event["part"]
    if event["type"] == "tool_use":
        return call_line(part["tool"], part["state"]["input"])
    return f"{part['text']}\n" if event["type"] == "text" else ""


def parse(events: list[Event], turn: Turn, tools: ToolLog) -> Reading:
    reading = Reading()
    logged, in_step, guarded = "", False, turn.permissions == "full"
    for event in events:
        kind, part = event.get("type"), event.get("part", {})
        reading.conversation = event.get("sessionID") or reading.conversation
        if kind == "log" and _RETRY in event["line"]:
            logged = event["line"].partition("error.error=")[2].strip('"')
            # A tool is reported only when it ends, so a step that broke off may have started one.
            reading.gaps |= in_step and bool(turn.permissions != "read" or turn.mcp or turn.own_servers)
        elif kind == "log" and (dead := re.search(_NOT_STARTED, event["line"])):
            reading.dead_servers.append(dead[1] or dead[2])
        elif kind == "log":
            guarded |= _GUARDED in event["line"]
        elif kind == "step_start":
            reading.text, in_step = "", True
        elif kind == "text":
            reading.text += part["text"]
        elif kind == "tool_use":
            _read_tool(part, tools)
        elif kind == "step_finish":
            tokens = part["tokens"]
            read = tokens["input"] + sum(tokens["cache"].values())
            reading.usage += Usage(read, tokens["output"] + tokens["reasoning"], part.get("cost") or 0)
            reading.complete, logged, in_step = part["reason"] != "tool-calls", "", False
        elif kind == "error":
            data = event["error"].get("data") or {}
            reading.error = data.get("message") or event["error"]["name"]
            reading.http_status = data.get("statusCode")
    if reading.complete and not guarded:
        logged = "OpenCode did not load the runner's plugin, so it had no tools. Do not start it with --pure."
    reading.error = reading.error or logged
    return reading


def _read_tool(part: Event, tools: ToolLog) -> None:
    error = part["state"].get("error", "")
    if _REFUSED in error or "unavailable tool" in error:
        tools.refused(part["tool"], part["state"]["input"])
    else:
        tools.carried_out(part["tool"], part["state"]["input"])
