"""`init`: a new workspace from a starter."""

import json
import os
from pathlib import Path
from string import Template

from msgspec import Struct

from runner.core import dates
from runner.core.errors import Invalid, suggestion
from runner.system.workspace import TEMPLATES, Workspace

PRESETS = ("claude", "codex", "gemini", "opencode")
_STARTERS = TEMPLATES / "workspaces"
_NO_AGENT = """\
# Commands and reminders need no agent. For prompts, remove the # signs below.
# [agents.main]
# kind = "claude"      # claude | codex | gemini | opencode | api | command"""


class Started(Struct):
    workspace: str
    agent: str
    created: list[str]
    kept: list[str]
    """Files that were there already. None is ever overwritten."""


def starters() -> list[str]:
    return sorted(path.name for path in _STARTERS.iterdir() if path.is_dir())


def found_agents() -> list[str]:
    from runner import agents

    return list(agents.installed())


def init(
    root: str | os.PathLike[str], template: str = "blank", agent: str | None = None, timezone: str = ""
) -> Started:
    """`agent` is a preset, "none", or None for the first one on PATH."""
    if template not in starters():
        raise Invalid(f'There is no template "{template}". Choose from {", ".join(starters())}.')
    agent = next(iter(found_agents()), "none") if agent is None else agent.lower()
    if agent not in (*PRESETS, "none"):
        raise Invalid(
            f'The agent is "{agent}", but must be {", ".join(PRESETS)} or none.{suggestion(agent, PRESETS)}'
        )
    workspace = Workspace(os.path.expanduser(root))
    config = Template((_STARTERS / "config.toml").read_text("utf-8")).safe_substitute(
        timezone=f"timezone = {json.dumps(str(dates.parse_zone(timezone)))}"
        if timezone
        else '# timezone = "Europe/Berlin"',
        agent=_NO_AGENT
        if agent == "none"
        else f'[agents.main]\nkind = "{agent}"\npermissions = "read"   # read | edit | full',
    )
    files = {"config.toml": config.encode()}
    for folder in ("blank", template):
        paths = (path for path in (_STARTERS / folder).rglob("*") if path.is_file())
        files |= {str(path.relative_to(_STARTERS / folder)): path.read_bytes() for path in paths}
    started = Started(str(workspace.root), "" if agent == "none" else agent, [], [])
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
