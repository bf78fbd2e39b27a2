"""The `runner` command."""

from importlib import import_module
from typing import Annotated

import typer

from runner import __version__
from runner.cli import failing, output

_COMMANDS = {
    "init": "setting_up.init",
    "install": "setting_up.install",
    "uninstall": "setting_up.uninstall",
    "connect": "connecting.connect",
    "doctor": "setting_up.doctor",
    "tick": "front_ends.tick",
    "serve": "serving.serve",
    "status": "status.status",
    "requests": "requests.requests",
    "approve": "requests.approve",
    "deny": "requests.deny",
    "answer": "requests.answer",
    "ask": "requests.ask",
    "lint": "inspecting.lint",
    "when": "inspecting.when",
    "why": "inspecting.why",
    "simulate": "inspecting.simulate",
    "stats": "inspecting.stats",
    "journal": "inspecting.journal",
    "report": "report.report",
    "inbox": "message.inbox",
    "activity": "front_ends.activity",
    "event": "events.event",
    "hook": "message.hook",
    "chat": "front_ends.chat",
    "mcp": "front_ends.mcp",
    "ui": "front_ends.ui",
    "schema": "inspecting.schema",
    "import": "importing.command",
    "cron": "cron.app",
    "task": "task.app",
    "todo": "task.app",
    "heartbeat": "heartbeat.app",
    "message": "message.app",
    "source": "events.source",
    "grants": "requests.grants",
    "worktree": "worktree.app",
}
"""Each command or group, as MODULE.NAME in this package. Only the one that is called is loaded."""


def _show_version(wanted: bool) -> None:
    if wanted:
        output.say(f"runner {__version__}")
        raise typer.Exit


def options(
    workspace: Annotated[
        str, typer.Option("--workspace", "-w", metavar="DIR", help="Default: the nearest .octo.")
    ] = "",
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def build(only: str = "") -> typer.Typer:
    app = typer.Typer(
        help="Make an AI agent proactive from plain files.",
        callback=options,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [only] if only in _COMMANDS else _COMMANDS:
        module, _, attribute = _COMMANDS[name].partition(".")
        command = getattr(import_module(f"runner.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, hidden=name == "todo")
        else:
            app.command(name)(command)
    return app


def main(command: str) -> int:
    try:
        return failing.guarded(lambda: build(command)(prog_name="runner"))
    except SystemExit as end:  # typer ends every command so.
        if not isinstance(end.code, int):
            raise
        return end.code
