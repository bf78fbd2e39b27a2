"""runs/ID/TIME.md: one record for each run, with frontmatter, prompt and output."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from runner.core.message import fenced, printable
from runner.core.state import Record
from runner.system import durable
from runner.system.workspace import Workspace

_HEAD = re.compile(r"^(\w+): (.*)$", re.MULTILINE)
_SECTION = re.compile(r"^## (.+)\n\n(`{3,})text\n", re.MULTILINE)
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
_YAML_WORDS = ("true", "false", "null", "yes", "no", "on", "off")


def write(workspace: Workspace, records: list[Record], keep: int) -> None:
    """Write records durably, and keep the newest `keep` in each folder."""
    if not records:
        return
    runs = workspace.private(workspace.runs)
    by_folder: dict[str, dict[str, Record]] = {}
    for record in records:
        folder_name, _, name = record.path.rpartition("/")
        by_folder.setdefault(folder_name, {})[name] = record
    for folder_name, fresh in by_folder.items():
        (folder := runs / folder_name).mkdir(exist_ok=True)
        for name, record in fresh.items():
            durable.replace(folder / name, _render(record).encode(errors="replace"))
        for old in names(folder)[keep:]:
            if old not in fresh:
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
    while match := _SECTION.search(body, position):
        end = body.find(f"\n{match[2]}\n", match.end() - 1)
        position = len(body) if end < 0 else end
        sections[match[1]] = body[match.end() : position]
    return Record(path, meta, sections)


def _render(record: Record) -> str:
    """Each value is JSON, which is also YAML and cannot span lines."""
    head = "".join(f"{key}: {_value(value)}\n" for key, value in record.meta.items())
    return f"---\n{head}---\n" + "".join(
        f"\n## {name}\n\n{fenced(printable(text))}\n" for name, text in record.sections.items()
    )


def _value(value: object) -> str:
    if isinstance(value, str) and re.fullmatch(r"[a-z]{2,}", value) and value not in _YAML_WORDS:
        return value
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", msgspec.json.encode(value).decode())
