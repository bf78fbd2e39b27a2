"""runs/ID/TIME.md: one record for each run, with frontmatter, prompt and output."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from runner.core.message import fenced, printable
from runner.core.state import Record
from runner.system import durable
from runner.system.workspace import Workspace

_THREADS = 4
_SECTION = re.compile(r"^## (.+)\n\n(`{3,})text\n", re.MULTILINE)
_META = re.compile(r"^(\w+): (.*?)\r?$", re.MULTILINE)
_NOT_IN_YAML = "[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]"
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
    folders = [runs / name for name in by_folder]
    write_folder = partial(_write_folder, keep=keep)
    if len(folders) < _THREADS:
        for folder, fresh in zip(folders, by_folder.values(), strict=True):
            write_folder(folder, fresh)
    else:
        from concurrent.futures import ThreadPoolExecutor

        # Most of a write is waiting for the disk, which can take many at once.
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(write_folder, folders, by_folder.values()))
    durable.sync_folder(runs)


def _write_folder(folder: Path, fresh: dict[str, Record], keep: int) -> None:
    folder.mkdir(exist_ok=True)
    for name, record in fresh.items():
        durable.replace(folder / name, _render(record).encode(errors="replace"))
    for old in names(folder)[keep:]:
        if old not in fresh:
            (folder / old).unlink(missing_ok=True)


def names(folder: Path) -> list[str]:
    """The records in a folder, newest first."""
    found = os.listdir(folder) if folder.is_dir() else []
    return sorted((name for name in found if name.endswith(".md")), reverse=True)


def read(workspace: Workspace, path: str) -> Record | None:
    """None if the record has been pruned."""
    head, _, body = _text(workspace, path).partition("\n---\n")
    return Record(path, _meta(head), _sections(body)) if head else None


def section(workspace: Workspace, path: str, name: str) -> str:
    """Empty if the record has been pruned, or has no such section."""
    return _sections(_text(workspace, path).partition("\n---\n")[2]).get(name, "")


def _text(workspace: Workspace, path: str) -> str:
    try:
        with open(f"{workspace.runs}/{path}", "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def _meta(head: str) -> dict[str, Any]:
    """As `_render` wrote it. A YAML parser would take ten times as long."""
    meta: dict[str, Any] = {}
    for key, value in _META.findall(head):
        try:
            meta[key] = msgspec.json.decode(value)
        except msgspec.DecodeError:
            meta[key] = value
    return meta


def _sections(body: str) -> dict[str, str]:
    sections, position = {}, 0
    while match := _SECTION.search(body, position):
        end = body.find(f"\n{match[2]}\n", match.end() - 1)
        position = len(body) if end < 0 else end
        sections[match[1]] = body[match.end() : position]
    return sections


def _render(record: Record) -> str:
    """Each value is JSON, which is also YAML and cannot span lines."""
    head = "".join(f"{key}: {_value(value)}\n" for key, value in record.meta.items())
    return f"---\n{head}---\n" + "".join(
        f"\n## {name}\n\n{fenced(printable(text))}\n" for name, text in record.sections.items()
    )


def _value(value: object) -> str:
    if isinstance(value, str) and re.fullmatch(r"[a-z]{2,}", value) and value not in _YAML_WORDS:
        return value
    if isinstance(value, float) and 0 < value < 0.0001:
        return f"{value:.9f}".rstrip("0").removesuffix(".")  # YAML takes 1e-6 for a text.
    return re.sub(_NOT_IN_YAML, lambda match: f"\\u{ord(match[0]):04x}", msgspec.json.encode(value).decode())
