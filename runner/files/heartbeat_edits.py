"""Adding cadences and gates to HEARTBEAT.md. Only new lines are written."""

from collections.abc import Mapping

from msgspec import Struct

from runner.core.job import Job
from runner.files import editing
from runner.files.entries import item_field
from runner.files.heartbeat_file import HeartbeatFile


class Spot(Struct, frozen=True):
    """A list item, or a section of prose, under which fields can go."""

    text: str
    last: int
    indent: str
    has_cadence: bool


def spots(file: HeartbeatFile, check: Job) -> list[Spot]:
    """Each item of a section is a spot of its own, since a gate splits it off as a check."""
    document, lines = file.document, set(file.lines_of(check))
    found, inside = [], -1
    for node in (node for top in document.nodes for node in top.walk()):
        if node.kind != "item" or node.first not in lines or node.first <= inside:
            continue
        inside, text = node.last, "\n".join(document.visible[node.first : node.last + 1])
        field = item_field(document, node)
        if text.split("\n")[0].strip() in check.prompt and not (field and field.key == "name"):
            indent = " " * len(document.prefix(node.first).expandtabs(4))
            found.append(Spot(text.strip(), node.last, indent, bool(check.schedule)))
    if found or inside >= 0 or not lines:
        return found
    return [Spot(check.prompt, max(lines), "", bool(check.schedule))]


def with_fields(file: HeartbeatFile, added: Mapping[Spot, Mapping[str, str]]) -> str:
    lines = list(file.document.lines)
    end = editing.line_end("".join(lines[:1]))
    for spot, fields in added.items():
        lines[spot.last] += end * (not lines[spot.last].endswith(("\n", "\r")))
        for key, value in fields.items():
            lines[spot.last] += f"{spot.indent}- {key}: {f'`{value}`' if key == 'probe' else value}{end}"
    return "".join(lines)
