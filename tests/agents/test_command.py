import subprocess
import sys

import pytest

from runner import agents
from runner.agents.escaping import escape_cli_syntax
from runner.core.config import AgentConfig
from runner.system.processes import Supervisor


def script(line, **more):
    return {"kind": "command", "command": ["sh", "-c", line, "sh"], **more}


def test_the_prompt_goes_in_and_the_reply_comes_out(put, project):
    table = script('cat; echo " $1 $RUNNER_MODEL $RUNNER_PERMISSIONS $OWN"; pwd', args=["arg"], model="big")
    answer = put(table | {"env": {"OWN": "own"}}, prompt="Grüße", model="small", permissions="edit")
    assert (answer.status, answer.text) == ("ok", f"Grüße arg small edit own\n{project}")


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("echo busy >&2; exit 75", "later", "busy"),
        ("echo HEARTBEAT_OK; exit 1", "failed", "status 1"),
        ("echo rate limit >&2; exit 2", "failed", "rate limit"),
        ("kill -9 $$", "failed", "signal 9"),
    ],
)
def test_the_exit_status_decides(put, line, status, said):
    answer = put(script(line))
    assert answer.status == status
    assert said in answer.error


def test_a_timeout_keeps_what_was_said(put):
    answer = put(script("echo so far; sleep 600"), timeout=1)
    assert (answer.status, answer.text) == ("timeout", "so far")


def test_a_stopped_run_failed(put):
    (supervisor := Supervisor()).stop()
    answer = put(script("sleep 600"), supervisor=supervisor)
    assert (answer.status, answer.error) == ("failed", "The run was stopped.")


@pytest.mark.parametrize("kind", ["command", "claude", "codex", "gemini", "opencode"])
def test_a_missing_program_had_no_effect(put, kind):
    answer = put({"kind": kind, "command": ["no-such-agent"]})
    assert answer.status == "logged_out"
    assert "Cannot start no-such-agent" in answer.error


def test_a_missing_folder_is_not_blamed_on_the_program(put, project):
    assert "gone does not exist" in put(script("true"), cwd=project / "gone").error


def test_what_cannot_be_enforced_is_refused(put):
    assert "[agents.main]" in agents.refusal(AgentConfig(kind="opencode", api_key="k"), "main")
    assert "own config" in put({"kind": "opencode", "api_key": "k", "command": ["no-such-agent"]}).error
    assert agents.refusal(AgentConfig(kind="codex", allow=("git log",)), "main") == ""


@pytest.mark.parametrize("entry", ["", " ", "*", "git *", "ls; rm", "ls) Bash(rm", "cat 'open"])
def test_an_allow_entry_is_the_start_of_one_command(entry):
    assert "[agents.main]: allow" in agents.refusal(AgentConfig(kind="claude", allow=(entry,)), "main")


def test_triage_gets_a_model_that_the_server_has():
    assert agents.smallest_model(AgentConfig(kind="command", model="any")) == ""
    assert agents.smallest_model(AgentConfig(kind="claude", model="opus")) == "haiku"
    for kind in ("claude", "codex", "api"):
        assert (
            agents.smallest_model(AgentConfig(kind=kind, model="own", base_url="http://127.0.0.1")) == "own"
        )


def test_installed_looks_on_the_given_path(tmp_path):
    (tmp_path / "codex").touch(0o755)
    (tmp_path / "claude").touch(0o644)
    assert agents.installed(str(tmp_path)) == ["codex"]


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, runner.agents; print({'pydantic', 'mcp', 'yaml', 'psutil'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_without_the_extra_the_api_kind_says_what_to_install(put, monkeypatch):
    monkeypatch.delattr(agents, "api", raising=False)
    monkeypatch.delitem(sys.modules, "runner.agents.api", raising=False)
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    answer = put({"kind": "api", "model": "any"})
    assert answer.status == "logged_out"
    assert 'extra "api"' in answer.error


def test_inert_text_stays_readable():
    text = escape_cli_syntax("/cost of @notes.md, says bob@example.test in /tmp @ noon")
    assert text == r"\/cost of \@notes.md, says bob@example.test in /tmp @ noon"
    assert escape_cli_syntax(text) == text
