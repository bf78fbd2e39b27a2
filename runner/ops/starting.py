"""`init`: a new workspace from a starter."""

import json
import os
from pathlib import Path
from string import Template

from msgspec import Struct

from runner import agents
from runner.core import dates
from runner.core.errors import Invalid, suggestion
from runner.core.variables import CHAT_VARIABLE, RUN_VARIABLE
from runner.files import editing, journal_place
from runner.files.config_file import HOME_LABEL, ConfigFile
from runner.ops.limits import Refused
from runner.system import home
from runner.system.workspace import TEMPLATES, Workspace

PRESETS = ("claude", "codex", "gemini", "opencode")
_STARTERS = TEMPLATES / "workspaces"
_NO_AGENT = """\
# Commands and reminders need no agent. For prompts, remove the # signs below.
# [agents.main]
# kind = "claude"      # claude | codex | gemini | opencode | api | command"""

_HOME_AGENT = f"# The agents of {HOME_LABEL} work here too."


class Started(Struct):
    workspace: str
    agent: str
    created: list[str]
    kept: list[str]
    """Files that were there already. None is ever overwritten."""
    home_agent: str = ""
    """The default agent of the person's own config.toml, which the workspace uses."""


def starters() -> list[str]:
    return sorted(path.name for path in _STARTERS.iterdir() if path.is_dir())


def found_agents() -> list[str]:
    return list(agents.installed())


def home_agent() -> str:
    return ConfigFile("", editing.read(home.config_path(), HOME_LABEL)).config.default_agent


def _agent_table(agent: str) -> str:
    if agent == "none":
        return _NO_AGENT
    return f'[agents.main]\nkind = "{agent}"\npermissions = "read"   # read | edit | full'


def init(
    root: str | os.PathLike[str], template: str = "blank", agent: str | None = None, timezone: str = ""
) -> Started:
    """`agent` is a preset, "none", or None for the person's own default, else the first one on PATH."""
    if os.environ.get(RUN_VARIABLE) or os.environ.get(CHAT_VARIABLE):
        raise Refused("Only the person can run `runner init`, at a terminal: a starter has shell lines.")
    if template not in starters():
        raise Invalid(f'There is no template "{template}". Choose from {", ".join(starters())}.')
    from_home = home_agent() if agent is None else ""
    if agent is None:
        agent = "none" if from_home else next(iter(found_agents()), "none")
    agent = agent.lower()
    if agent not in (*PRESETS, "none"):
        raise Invalid(
            f'The agent is "{agent}", but must be {", ".join(PRESETS)} or none.{suggestion(agent, PRESETS)}'
        )
    workspace = Workspace(os.path.expanduser(root))
    config = Template((_STARTERS / "config.toml").read_text("utf-8")).safe_substitute(
        timezone=f"timezone = {json.dumps(str(dates.parse_zone(timezone)))}"
        if timezone
        else '# timezone = "Europe/Berlin"',
        agent=_HOME_AGENT if from_home else _agent_table(agent),
    )
    files = {"config.toml": config.encode()}
    if not workspace.journal.exists():
        # A workspace that has a journal may be keeping it in git.
        files[".gitignore"] = journal_place.IGNORED.encode()
    for folder in ("blank", template):
        paths = (path for path in (_STARTERS / folder).rglob("*") if path.is_file())
        files |= {str(path.relative_to(_STARTERS / folder)): path.read_bytes() for path in paths}
    started = Started(str(workspace.root), "" if agent == "none" else agent, [], [], from_home)
    for name, data in sorted(files.items()):
        path: Path = workspace.heartbeat if name == "HEARTBEAT.md" else workspace.root / name
        if os.path.lexists(path):
            started.kept.append(workspace.label(path))
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(data)
        started.created.append(name)
    return started
