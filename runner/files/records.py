"""runs/ID/TIME.md: one record for each run, with frontmatter, prompt and output."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from runner.core.message import fenced
from runner.core.state import Record
from runner.system import durable
from runner.system.workspace import Workspace

_HEAD = re.compile(r"^(\w+): (.*)$", re.MULTILINE)


def write(workspace: Workspace, records: list[Record], keep: int) -> None:
    """Write records durably, and keep the newest `keep` in each folder."""
    if not records:
        return
    runs = workspace.private(workspace.runs)
    for record in records:
        (path := runs / record.path).parent.mkdir(exist_ok=True)
        durable.replace(path, _render(record).encode(errors="replace"))
    fresh = {runs / record.path for record in records}
    for folder in {path.parent for path in fresh}:
        for old in names(folder)[keep:]:
            if folder / old not in fresh:
                (folder / old).unlink(missing_ok=True)
    durable.sync_folder(runs)


def names(folder: Path) -> list[str]:
    """The records in a folder, newest first."""
    found = os.listdir(folder) if folder.is_dir() else []
    return sorted((name for name in found if name.endswith(".md")), reverse=True)


def read(workspace: Workspace, path: str) -> Record | None:
    """None if the record has been pruned."""
    try:
        text = (workspace.runs / path).read_bytes().decode(errors="replace")
    except OSError:
        return None
    head, _, body = text.partition("\n---\n")
    meta: dict[str, Any] = {}
    for key, value in _HEAD.findall(head):
        try:
            meta[key] = msgspec.json.decode(value)
        except msgspec.DecodeError:
            meta[key] = value
    sections, position = {}, 0
    while match := re.compile(r"^## (.+)\n\n(`{3,})text\n", re.MULTILINE).search(body, position):
        end = body.find(f"\n{match[2]}\n", match.end() - 1)
        position = len(body) if end < 0 else end
        sections[match[1]] = body[match.end() : position]
    return Record(path, meta, sections)


def _render(record: Record) -> str:
    """Each value is JSON, which is also YAML and cannot span lines."""
    head = "".join(f"{key}: {_value(value)}\n" for key, value in record.meta.items())
    return f"---\n{head}---\n" + "".join(
        f"\n## {name}\n\n{fenced(text)}\n" for name, text in record.sections.items()
    )


def _value(value: object) -> str:
    if (
        isinstance(value, str)
        and re.fullmatch(r"[a-z]{2,}", value)
        and value not in ("true", "false", "null", "no")
    ):
        return value
    return msgspec.json.encode(value).decode()
