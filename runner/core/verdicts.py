"""Reading triage's answer. Whatever is unclear in it counts as a reason to wake."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from msgspec import Struct

from runner.core import dates
from runner.core.errors import Invalid
from runner.core.message import printable
from runner.core.replies import read_reply

_LONGEST, _STARTS = 200_000, 50


class Verdict(Struct, frozen=True):
    wake: bool | None
    """None where triage did not say."""
    reason: str = ""
    next: float | None = None


def read_verdicts(text: str, ids: Sequence[str], now: float, zone: tzinfo) -> dict[str, Verdict]:
    reply = read_reply(text)
    if reply.kind == "silent" and not reply.text:
        return dict.fromkeys(ids, Verdict(False))
    found = dict.fromkeys(ids, Verdict(None))
    for value in json_values(text):
        for name, entry in _entries(value):
            name = name or (ids[0] if len(ids) == 1 else "")
            # Of two answers for one check, a yes stands.
            if name in found and not found[name].wake:
                wake = {"true": True, "yes": True, "false": False, "no": False}.get(
                    str(entry["wake"]).lower()
                )
                found[name] = Verdict(
                    wake, printable(str(entry.get("reason") or "")), _instant(entry.get("next"), now, zone)
                )
    return found


def json_values(text: str) -> Iterator[Any]:
    """The objects and lists in a reply, which may have prose or a fence around them."""
    text, position = text[:_LONGEST], 0
    for _ in range(_STARTS):
        if not (start := re.compile(r"[\[{]").search(text, position)):
            return
        try:
            value, position = json.JSONDecoder().raw_decode(text, start.start())
            yield value
        except (ValueError, RecursionError):
            position = start.end()


def _entries(value: object, name: str = "", depth: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(value, dict) and "wake" in value:
        yield str(value.get("id") or value.get("check") or name), value
    elif isinstance(value, dict | list) and depth < 3:
        for key, inner in value.items() if isinstance(value, dict) else (("", item) for item in value):
            yield from _entries(inner, key, depth + 1)


def _instant(value: object, now: float, zone: tzinfo) -> float | None:
    with suppress(Invalid):
        if isinstance(value, str) and len(value) < 100:
            return dates.parse_moment(value).at(now, zone)
    return None
