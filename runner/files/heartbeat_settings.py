"""The frontmatter of HEARTBEAT.md, and the variables that override it."""

import re
from collections.abc import Callable, Mapping
from datetime import time
from typing import Any, TypeVar

from runner.core import dates
from runner.core.dates import Hours
from runner.core.errors import BrokenFile, Invalid
from runner.core.fields import Fields, fold, known_key, read_fields, read_flag
from runner.core.world import Beat
from runner.files import editing
from runner.files.markdown import Document

T = TypeVar("T")
_OWN_KEYS = ("interval", "every", "active_hours", "skip_recent_user", "tasks")
_OF_ONE_CHECK = ("id", "name", "prompt", "command", "remind")


def read_yaml(text: str, label: str, first_line: int) -> Any:
    """YAML with each scalar as a string, since it would make `22:00` a number and `no` False."""
    import yaml

    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.BaseLoader)):
            raise BrokenFile(
                label, first_line, "YAML aliases are not read. Put a value that starts with * in quotes."
            )
        return yaml.load(text, yaml.BaseLoader)
    except RecursionError:
        raise BrokenFile(label, first_line, "is nested too deeply.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        message = (
            f"is not valid YAML ({getattr(error, 'problem', error)}). Put values with * ` @ or : in quotes."
        )
        raise BrokenFile(label, first_line + (mark.line if mark else 0), message) from None


def _metadata(document: Document) -> dict[str, Any]:
    if not document.body:
        return {}
    from frontmatter.default_handlers import YAMLHandler

    head = "".join(line.rstrip("\r\n") + "\n" for line in document.lines[: document.body]).replace(
        "\xa0", " "
    )
    head = re.sub(r"(?m)^([\w -]+?)(?:：\s?|:(?=\S))", r"\1: ", head.expandtabs(2))
    blank_lines = len(re.findall(r"\n", head[: head.index("---")]))
    inside, _ = YAMLHandler().split(head.strip())
    metadata = read_yaml(inside, document.label, blank_lines + 1) or {}
    if not isinstance(metadata, dict):
        raise BrokenFile(document.label, 1, "the frontmatter must be lines of key: value.")
    return metadata


def _interval(text: str) -> float:
    seconds = dates.parse_duration(dates.tidy(text).removeprefix("every "))
    if seconds < 1:
        raise Invalid("must be a second or more. To stop the heartbeat, write paused: true.")
    return seconds


def read_settings(document: Document, env: Mapping[str, str]) -> tuple[Beat, Fields, list[Any]]:
    """The beat, the Job fields for all checks, and any `tasks:` list."""
    own: dict[str, Any] = {}
    defaults: Fields = {}
    tasks: list[Any] = []
    for written, value in _metadata(document).items():
        try:
            key = known_key(written, _OWN_KEYS)
            if key == "tasks" and isinstance(value, list):
                tasks = value
            elif key in _OWN_KEYS:
                own["interval" if key == "every" else key] = _own_value(key, written, value)
            elif key and key not in _OF_ONE_CHECK:
                checked = read_fields({written: value})
                defaults |= {"paused": checked.get("paused")} if key == "enabled" else {key: value}
        except Invalid as error:
            lines = (n for n, line in enumerate(document.lines, 1) if line.lstrip().startswith(written))
            raise BrokenFile(document.label, next(lines, 1), str(error)) from None
    base = Beat()
    paused = read_flag(defaults.pop("paused", None) or False)
    minutes = _variable(env, "HEARTBEAT_INTERVAL_MIN", lambda text: _interval(f"{text}m"), None)
    hours: Hours | None = own.get("active_hours")
    start = _variable(
        env, "HEARTBEAT_ACTIVE_HOURS_START", dates.parse_clock, hours.start if hours else time(0)
    )
    end = _variable(env, "HEARTBEAT_ACTIVE_HOURS_END", dates.parse_clock, hours.end if hours else time(0))
    beat = Beat(
        _variable(env, "HEARTBEAT_INTERVAL", _interval, minutes or own.get("interval", base.interval)),
        Hours(start, end) if start != end else None,
        own.get("skip_recent_user", base.skip_recent_user),
        not _variable(env, "HEARTBEAT_ENABLED", read_flag, not paused),
    )
    return beat, defaults, tasks


def _own_value(key: str, written: str, value: object) -> object:
    try:
        if key == "active_hours" and isinstance(value, dict):
            value = f"{value.get('start')}-{value.get('end')}"
        if not isinstance(value, str):
            raise Invalid("must be text.")
        if key == "active_hours":
            return None if fold(value) in ("", "allday", "always") else dates.parse_hours(value)
        return dates.parse_duration(value) if key == "skip_recent_user" else _interval(value)
    except Invalid as error:
        raise Invalid(f"{written} {error}") from None


def _variable(env: Mapping[str, str], name: str, read: Callable[[str], T], default: T) -> T:
    try:
        return read(env[name]) if env.get(name) else default
    except Invalid as error:
        raise BrokenFile("environment", 0, f"{name} {error}") from None


def with_pause(text: str, label: str, paused: bool) -> str:
    """The file with `paused: true` in its frontmatter, or without it."""
    document, end = Document(text, label), editing.line_end(text)
    head = [
        line for line in document.lines[: document.body] if not re.match(r"(paused|enabled)\s*:", line, re.I)
    ]
    if paused:
        head = head or [f"---{end}", f"---{end}"]
        head.insert(-1, f"paused: true{end}")
    elif len(head) == 2:
        head = []
    return "".join(head + document.lines[document.body :])
