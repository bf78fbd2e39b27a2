"""What an agent's reply means: send it, keep it, or count it as a failure."""

import re
from typing import Literal

from msgspec import Struct

_DRESSING = r"[\s*_`\"'“”]*"
_QUIET = re.compile(
    rf"{_DRESSING}(?:HEARTBEAT\\?_OK|NO\\?_REPLY|[\[【(]? ?SILENT ?[\]】)]?){_DRESSING}[.。]?{_DRESSING}",
    re.I,
)
_MARK = re.compile(r"([*_`]{0,3})\[(SILENT|FAILED|DONE|SKIP)\](?:\1)?[:.]?\s*", re.I)


class Reply(Struct, frozen=True):
    kind: Literal["send", "silent", "failed", "done", "skip"]
    text: str = ""


def read_reply(text: str, *, until_done: bool = False, conditional: bool = False) -> Reply:
    """`[DONE]` and `[SKIP]` mean something only to a run that was told of them."""
    text = text.strip()
    if not text:
        return Reply("failed", "The agent replied with nothing.")
    if len(text) < 60 and _QUIET.fullmatch(text):
        return Reply("silent")
    if match := _MARK.match(text):
        mark, rest = match[2].upper(), text[match.end() :]
        if mark == "SILENT":
            return Reply("silent", rest)
        if mark == "FAILED":
            return Reply("failed", rest or "The agent said that it failed, but not why.")
        if mark == "DONE" and until_done:
            return Reply("done", rest or "Done.")
        if mark == "SKIP" and conditional:
            return Reply("skip", rest)
    return Reply("send", text)
