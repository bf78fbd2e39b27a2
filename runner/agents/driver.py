"""Drives an agent CLI that prints JSON lines. What differs between the CLIs is in a `Preset`."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from msgspec.structs import replace

from runner.agents import failures, own_servers
from runner.agents.contract import Answer, Status, Turn, UnfitTurn
from runner.agents.preset import Event, Launch, Preset, Reading
from runner.agents.retry_watch import RetryWatch
from runner.agents.tool_log import ToolLog
from runner.core.config import AgentConfig
from runner.core.errors import RunnerError
from runner.core.message import capped
from runner.core.usage import Usage
from runner.system.processes import Finished, Supervisor

_STREAM_LIMIT = 32 * 1024 * 1024
_MERGE_STREAMS = ("/bin/sh", "-c", 'exec "$@" 2>&1', "sh")
_BAD_FLAG = re.compile(r"unknown (option|argument)|unexpected argument|--help\b", re.I)
_ODD_EVENT = (LookupError, TypeError, AttributeError)


def ask(preset: Preset, agent: AgentConfig, turn: Turn) -> Answer:
    """`agent.command` starts the CLI, and `turn.env` holds the agent's own variables."""
    if turn.conversation and not re.fullmatch(preset.CONVERSATION, turn.conversation):
        return failures.lost(turn)
    try:
        known = known_servers(preset, turn)
        own = own_servers.choose(turn.own_servers, known, preset.ADD_SERVER)
        with TemporaryDirectory(prefix="runner-", ignore_cleanup_errors=True) as scratch:
            launch = preset.argv(agent, turn, own, Path(scratch))
            turn = replace(turn, env=turn.env | launch.env)
            finished, was_retrying = _run(preset, agent, turn, launch)
            events = [*_logged(launch.log), *_events(finished)]
    except RunnerError as error:
        return failures.not_set_up(error)
    except (OSError, ValueError) as error:
        return failures.cannot_start(agent.command[0], error, turn)
    tools = ToolLog(preset.TOOLS, turn, tuple(known))
    return _answer(preset, agent, turn, finished, events, tools, was_retrying)


def known_servers(preset: Preset, turn: Turn) -> dict[str, dict[str, Any]]:
    """Settings that cannot be read stop only a turn that asks for a server."""
    try:
        found = preset.servers(turn)
    except RunnerError:
        if turn.own_servers:
            raise
        return {}
    return {name: own for name, own in found.items() if name != own_servers.RUNNER and isinstance(own, dict)}


def too_old(preset: Preset, command: tuple[str, ...], cwd: Path, env: dict[str, str]) -> str:
    """Which flag this version of the CLI lacks, and the mend. Nothing if it has them all."""
    done = Supervisor().run([*command, *preset.HELP], cwd=cwd, env=env, timeout=30)
    listed = set(re.findall(r"--[\w-]+", done.stdout + done.stderr))
    missing = [flag for flag in preset.FLAGS if flag not in listed]
    if not missing or "--help" not in listed:
        return ""
    return f"{os.path.basename(command[0])} is too old: it lacks {', '.join(missing)}. {preset.UPDATE}"


def _run(preset: Preset, agent: AgentConfig, turn: Turn, launch: Launch) -> tuple[Finished, bool]:
    """How the CLI ended, and whether it was then waiting to try its provider again."""
    argv = [*agent.command, *launch.args]
    watch = RetryWatch(turn.supervisor, launch.retry_sign) if launch.retry_sign else None
    unfinished = bytearray()

    def follow(chunk: bytes) -> None:
        unfinished.extend(chunk)
        if b"\n" in chunk:
            *lines, rest = unfinished.split(b"\n")
            unfinished[:] = rest
            for line in map(bytes, lines):
                _show(preset, turn, line)
                if watch:
                    watch.see(line)
        elif len(unfinished) > _STREAM_LIMIT:
            unfinished.clear()

    finished = (watch or turn.supervisor).run(
        [*_MERGE_STREAMS, *argv] if watch else argv,
        cwd=launch.cwd or turn.cwd,
        env=turn.env,
        timeout=turn.timeout,
        stdin=launch.prompt or turn.prompt,
        on_output=follow,
        limit=_STREAM_LIMIT,
        sweep=True,
    )
    return finished, bool(watch and watch.retrying)


def _show(preset: Preset, turn: Turn, line: bytes) -> None:
    with suppress(msgspec.DecodeError, UnicodeError, *_ODD_EVENT):
        turn.supervisor.show(preset.narrate(msgspec.json.decode(line)).encode())


def _answer(
    preset: Preset,
    agent: AgentConfig,
    turn: Turn,
    finished: Finished,
    events: list[Event],
    tools: ToolLog,
    was_retrying: bool,
) -> Answer:
    name = os.path.basename(agent.command[0])
    try:
        reading = preset.parse(events, turn, tools)
    except _ODD_EVENT as error:
        reading = Reading(error=f"{name} printed events of an unknown shape ({error!r}).", gaps=True)
    # The middle of an overlong stream is missing, and a tool call may have been in it.
    reading.gaps |= len(finished.stdout.encode()) >= _STREAM_LIMIT
    effects = reading.gaps or tools.had_effects
    said = f"{finished.stderr}\n{reading.error}\n{failures.last_words(finished)}"
    if turn.conversation and not (reading.complete or effects) and re.search(preset.LOST, said):
        return failures.lost(turn)
    refused_a_flag = (
        finished.code > 0 and not reading.conversation and _BAD_FLAG.search(said + finished.stdout)
    )
    if refused_a_flag and (reason := too_old(preset, agent.command, turn.cwd, turn.env)):
        return Answer(status="logged_out", error=reason)
    if finished.timed_out and was_retrying and not effects:
        # It was waiting for the provider, not working, so asking again is safe.
        finished.timed_out, finished.stopped = False, True
    if reading.dead_servers and not reading.conversation:
        return failures.not_set_up(UnfitTurn(_not_started(reading, name)))
    status, reason = _verdict(reading, finished, name, turn, effects)
    if reading.dead_servers and status == "ok":
        # "Nothing new" would be believed, although the agent could not look.
        said = capped(reading.text.strip(), 1500)
        status, reason = "failed", f"{_not_started(reading, name)}\n\nWithout it, the agent said: {said}"
    return Answer(
        status=status,
        text=reading.text.strip(),
        error=f"{reason}\n{preset.LOGIN}" if " is not logged in: " in reason else reason,
        conversation=reading.conversation,
        usage=reading.usage,
        totals=reading.totals if reading.totals != Usage() else turn.totals,
        refused=tuple(tools.needs),
        calls=None if reading.gaps else tuple(tools.calls),
        retry_at=None if status == "ok" else reading.retry_at,
    )


def _not_started(reading: Reading, program: str) -> str:
    names = " and ".join(f'"{name}"' for name in sorted(set(reading.dead_servers)))
    return f"The MCP server {names} did not start. `{program} mcp list` shows how it is set up."


def _logged(path: Path | None) -> list[Event]:
    lines = path.read_text(errors="replace").splitlines() if path and path.exists() else []
    return [{"type": "log", "line": line} for line in lines]


def _events(finished: Finished) -> Iterator[Event]:
    """The CLI's own events, one of the type "log" for each other line, and at last one of the type "exit"."""
    for line in finished.stdout.split("\n"):
        if line.startswith("{"):
            with suppress(msgspec.DecodeError):
                yield msgspec.json.decode(line)
        elif line.strip():
            yield {"type": "log", "line": line}
    yield from ({"type": "log", "line": line} for line in finished.stderr.splitlines())
    yield {"type": "exit", "code": finished.code}


def _verdict(
    reading: Reading, finished: Finished, name: str, turn: Turn, effects: bool
) -> tuple[Status, str]:
    if finished.timed_out or (finished.stopped and turn.supervisor.stopping):
        return failures.cut_short(turn)
    if finished.stopped:
        reason = f"{name} was stopped while it kept retrying. {reading.error}".strip()
        return "failed" if effects else "later", reason
    if reading.complete and not reading.error and finished.code == 0:
        return "ok", ""
    if reading.error:
        reason = capped(reading.error, 1000)
    elif finished.code:
        reason = f"{failures.exit_note(name, finished.code)} {failures.last_words(finished)}".strip()
    else:
        return "failed", f"{name} ended without a result. {failures.last_words(finished)}".strip()
    if finished.code in (126, 127) and not reading.conversation:
        return "logged_out", f"Cannot start {name}. {reason}"
    if reading.retry_at and not effects:
        return "later", reason
    status = failures.sort(reason, reading.http_status, effects=effects)
    return status, f"{name} is not logged in: {reason}" if status == "logged_out" else reason


def toml(value: object) -> str:
    """A TOML value on one line."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
