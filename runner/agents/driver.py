"""Drives an agent CLI that prints JSON lines. What differs between the CLIs is in a `Preset`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from runner.agents import failures
from runner.agents.contract import Answer, Request, Status
from runner.core.config import AgentConfig
from runner.core.errors import RunnerError
from runner.core.job import Permissions
from runner.core.message import capped
from runner.core.usage import Usage
from runner.system.processes import Finished

Event = dict[str, Any]
_STREAM_LIMIT = 32 * 1024 * 1024


class Launch(Struct):
    args: list[str]
    env: dict[str, str] = {}
    """Set on top of the agent's environment."""


class Reading(Struct, kw_only=True):
    """What a CLI's events say about its run."""

    complete: bool = False
    text: str = ""
    error: str = ""
    http_status: int | None = None
    effects: bool = False
    """Whether a tool ran that may have changed something."""
    conversation: str = ""
    usage: Usage = Usage()
    totals: Usage = Usage()
    denials: list[str] = []


class Preset(Protocol):
    LOST: str
    """What the CLI says about a conversation that it does not know."""
    LOGIN: str
    """How to log in."""

    def argv(self, agent: AgentConfig, request: Request, scratch: Path) -> Launch:
        """How to start it. `scratch` is a private folder that lasts as long as the run."""

    def parse(self, events: list[Event], agent: AgentConfig, request: Request) -> Reading: ...

    def refusal(self, agent: AgentConfig, permissions: Permissions) -> str: ...

    def smallest_model(self, agent: AgentConfig) -> str: ...


def ask(preset: Preset, program: str, agent: AgentConfig, request: Request) -> Answer:
    from tempfile import TemporaryDirectory

    # Some CLIs take their folder from PWD rather than from the process.
    env = request.env | agent.env | {"PWD": str(request.cwd)}
    request = msgspec.structs.replace(request, env=env, model=request.model or agent.model)
    if request.conversation.startswith("-"):
        return _lost(request)
    try:
        with TemporaryDirectory(prefix="runner-", ignore_cleanup_errors=True) as scratch:
            launch = preset.argv(agent, request, Path(scratch))
            finished = request.supervisor.run(
                [program, *agent.command[1:], *launch.args],
                cwd=request.cwd,
                env=env | launch.env,
                timeout=request.timeout,
                stdin=request.prompt,
                limit=_STREAM_LIMIT,
                sweep=True,
            )
    except RunnerError as error:
        return Answer(status="logged_out", error=str(error))
    except (OSError, ValueError) as error:
        return failures.cannot_start(program, error, request)
    try:
        reading = preset.parse(list(_events(finished.stdout)), agent, request)
    except (LookupError, TypeError, AttributeError) as error:
        reading = Reading(error=f"{program} printed events of an unknown shape ({error!r}).", effects=True)
    # The middle of an overlong stream is missing, and a tool call may have been in it.
    reading.effects |= len(finished.stdout.encode()) >= _STREAM_LIMIT
    if request.conversation and not reading.complete and preset.LOST in finished.stderr + reading.error:
        return _lost(request)
    status, reason = _verdict(reading, finished, os.path.basename(program), request)
    return Answer(
        status=status,
        text=reading.text.strip(),
        error=f"{reason}\n{preset.LOGIN}" if status == "logged_out" and finished.code != 127 else reason,
        conversation=reading.conversation,
        usage=reading.usage,
        totals=reading.totals if reading.totals != Usage() else request.totals,
        denials=tuple(dict.fromkeys(reading.denials)),
    )


def _events(output: str) -> Iterator[Event]:
    for line in output.split("\n"):
        if line.startswith("{"):
            with suppress(msgspec.DecodeError):
                yield msgspec.json.decode(line)


def _lost(request: Request) -> Answer:
    return Answer(status="lost_conversation", error=f"The conversation {request.conversation} was not found.")


def _verdict(reading: Reading, finished: Finished, name: str, request: Request) -> tuple[Status, str]:
    if finished.timed_out or finished.stopped:
        return failures.cut_short(request)
    if reading.complete and not reading.error and finished.code == 0:
        return "ok", ""
    if reading.error:
        reason = capped(reading.error, 1000)
    elif finished.code:
        reason = f"{failures.exit_note(name, finished.code)} {failures.last_words(finished)}".strip()
    else:
        return "failed", f"{name} ended without a result. {failures.last_words(finished)}".strip()
    if finished.code == 127 and not reading.conversation:
        return "logged_out", f"Cannot start {name}. {reason}"
    status = failures.sort(reason, reading.http_status, effects=reading.effects)
    return status, f"{name} is not logged in: {reason}" if status == "logged_out" else reason


def since(total: Usage, before: Usage) -> Usage:
    """What a cumulative figure grew by. One that shrank was started afresh."""
    if total.input_tokens < before.input_tokens or total.usd < before.usd:
        return total
    return total + Usage(-before.input_tokens, -before.output_tokens, -before.usd)
