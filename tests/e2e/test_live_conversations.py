"""The manual's MCP and hook set-up, in the real CLIs as a person starts them."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support import manual
from tests.support.agent_binaries import CLIS, KEY, agent_table, save
from tests.support.model_server import ModelServer
from tests.support.workspace import REPOSITORY, RUNNER

EXAMPLES = {title or language: text for language, title, text in manual.examples(REPOSITORY / "docs/mcp.md")}


def set_up(kind, home, project, url):
    """Returns the arguments and the variables for one prompt."""
    if kind == "claude":
        save(home / ".claude/settings.json", EXAMPLES["hooks.json"])
        return ["-p", "Hello"], {"MCP_TIMEOUT": "600000"}
    if kind == "codex":
        save(home / ".codex/hooks.json", EXAMPLES["hooks.json"])
        provider = f'name = "s"\nbase_url = "{url}/v1"\nenv_key = "KEY"\nwire_api = "responses"'
        save(
            home / ".codex/config.toml",
            f'model_provider = "s"\nanalytics.enabled = false\n[model_providers.s]\n{provider}\n',
        )
        # A person approves a new hook once, in Codex's own interface; this flag stands in for that.
        approved = "--dangerously-bypass-hook-trust"
        # Otherwise its first request does not wait for the server.
        wait = ["-c", "mcp_servers.runner.required=true", "-c", "mcp_servers.runner.startup_timeout_sec=60"]
        return ["exec", approved, *wait, "--skip-git-repo-check", "-m", "scripted", "Hello"], {"KEY": KEY}
    if kind == "gemini":
        login = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        save(home / ".gemini/settings.json", json.dumps(json.loads(EXAMPLES["settings.json"]) | login))
        env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return ["-m", "gemini-2.5-pro", "-p", "Hello"], env
    save(project / "opencode.json", EXAMPLES["opencode.json"])
    save(home / ".config/opencode/plugins/runner.js", EXAMPLES["runner.js"])
    return ["run", "--title", "T", "-m", "scripted/model", "Hello"], {"npm_config_offline": "true"}


@pytest.mark.parametrize("kind", CLIS)
def test_a_conversation_gets_the_tools_and_the_inbox_and_marks_the_user_active(
    workspace, kind, home, tmp_path
):
    workspace.cli("message", "send", "The backup failed")
    with ModelServer() as model:
        agent = agent_table(kind, model, tmp_path)
        args, env = set_up(kind, home, workspace.project, model.url)
        env |= agent["env"] | {
            "HOME": os.environ["HOME"],
            "PATH": f"{Path(RUNNER).parent}:{agent['env']['PATH']}",
        }
        added = [shlex.split(line)[1:] for line in EXAMPLES["sh"].splitlines() if line.startswith(kind)]
        if kind == "gemini":
            # `mcp list` gives a server five seconds to start, which a busy machine may exceed.
            added = [[*words[:2], "--timeout", "600000", *words[2:]] for words in added]
        for words in (*added, args, ["mcp", "list"]):
            done = subprocess.run(
                [*agent["command"], *words],
                cwd=workspace.project,
                env=env,
                input="",
                capture_output=True,
                text=True,
                timeout=600,
            )
            assert done.returncode == 0, done.stdout + done.stderr
    assert "The backup failed" in model.requests[-1].text
    offered = any(name.endswith("create_schedule") for name in model.requests[-1].tools)
    # Claude Code and Gemini CLI send a first request without waiting for the server.
    assert offered or "Connected" in done.stdout + done.stderr
    assert (workspace.root / "state/activity").exists() and workspace.json("status")["unread"] == 0


def test_the_hook_is_silent_outside_a_workspace_and_inside_a_run(workspace):
    workspace.cli("message", "send", "Hello")
    assert workspace.cli("-w", "absent", "hook", "BeforeAgent").stdout == ""
    assert workspace.cli("hook", "BeforeAgent", env={"RUNNER_RUN_ID": "abc"}).stdout == ""
    assert workspace.json("status")["unread"] == 1
