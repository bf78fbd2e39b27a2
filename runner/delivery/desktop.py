"""Desktop notifications, also from cron, which starts with no session in its environment."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from shutil import which

from runner.core.message import Message, one_line
from runner.delivery.failure import Undelivered

_WIDTH = 400
_SCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


def available(env: Mapping[str, str]) -> bool:
    return bool((sys.platform == "darwin" or _bus(env)) and _program(env))


def _text(message: Message) -> str:
    """A notification is one short line, so it cannot show a request exactly."""
    if message.request:
        return "It waits for your answer. `runner requests` shows what is asked."
    if len(message.text) <= _WIDTH:
        return one_line(message.text, _WIDTH)
    return f"{one_line(message.text, _WIDTH)} (`runner inbox` has the whole text.)"


def show(message: Message, env: Mapping[str, str]) -> None:
    # Each tick loads this module with the targets, and few start a process.
    from runner.system.processes import Supervisor

    if not (program := _program(env)):
        raise Undelivered("No program shows notifications here. Install notify-send (libnotify).")
    title, text = message.title or "runner", _text(message)
    if sys.platform == "darwin":
        # As arguments, the words cannot become AppleScript.
        argv = [program, *(word for line in _SCRIPT for word in ("-e", line)), "--", title, text]
    elif bus := _bus(env):
        env = {**env, "DBUS_SESSION_BUS_ADDRESS": bus, "LC_ALL": "C.UTF-8"}
        # notify-send reads backslash escapes in the body, and the desktop reads markup.
        text = text.replace("\\", "\\\\").replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        urgency = "critical" if message.failure else "normal"
        argv = [program, "--app-name=runner", f"--urgency={urgency}", "--", title, text]
    else:
        raise Undelivered("Nobody is logged in to a desktop here.")
    try:
        finished = Supervisor().run(argv, cwd=Path("/"), env=env, timeout=10)
    except OSError as error:
        raise Undelivered(f"{program} cannot start: {error.strerror}.") from None
    if finished.code:
        cause = "no answer" if finished.timed_out else one_line(finished.stderr) or f"exit {finished.code}"
        raise Undelivered(f"{Path(program).name} failed: {cause}")


def _program(env: Mapping[str, str]) -> str | None:
    return which("osascript" if sys.platform == "darwin" else "notify-send", path=env.get("PATH", os.defpath))


def _bus(env: Mapping[str, str]) -> str:
    if address := env.get("DBUS_SESSION_BUS_ADDRESS"):
        return address
    socket = f"{env.get('XDG_RUNTIME_DIR') or f'/run/user/{os.getuid()}'}/bus"
    return f"unix:path={socket}" if os.path.exists(socket) else ""
