"""The dates and other fields inside a checkbox item: plain, Obsidian Tasks and Dataview."""

import re

from runner.core import dates
from runner.core.errors import Invalid
from runner.core.fields import fold
from runner.core.schedule import parse_schedule
from runner.files.entries import Field

CHECKBOX = re.compile(r"\[(.?)\](?![(\[]\S*[)\]]$)\s*(.*)", re.DOTALL)
_KEYS = {
    **dict.fromkeys(("due", "duedate", "deadline", "📅", "📆", "🗓"), "due"),
    **dict.fromkeys(("scheduled", "⏳", "⌛"), "scheduled"),
    **dict.fromkeys(("recurring", "repeat", "🔁"), "recurring"),
    **dict.fromkeys(("completed", "completion", "✅"), "completed"),
    **dict.fromkeys(("id", "🆔"), "id"),
    **dict.fromkeys(("snoozeduntil",), "snoozed_until"),
    "⏰": "clock",
    "deliver": "deliver",
    "priority": "priority",
}
_PRIORITIES = {"🔺": "HIGH", "⏫": "HIGH", "🔼": "NORMAL", "🔽": "LOW", "⏬": "LOW"}
_MARKER = re.compile(
    r"([📅📆🗓⏳⌛🔁✅🆔⏰🔺⏫🔼🔽⏬➕🛫❌⛔🏁])\ufe0f?\s*"
    r"|(?<![\w/])[\[(]?(?:\*\*)?(due(?:[ _-]?date)?|deadline|scheduled|recurring|repeat|snoozed[ _-]?until"
    r"|completed|deliver|(?:completion|created|start|priority|id)(?=::))(?:\*\*)?[:：]{1,2}(?:\*\*)?\s*",
    re.IGNORECASE,
)
_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")
_VALUE_END = re.compile(r"\n| [#^]\w|(?<!\])\](?!\])|\)|$")
_LONGEST_VALUE = 10


def read_inline(text: str, first: int) -> tuple[str, dict[str, Field]]:
    """A to-do's title and fields. `first` is the index of its first line."""
    masked = re.sub(r"`[^`]*`", lambda match: "x" * len(match[0]), text) if "`" in text else text
    markers = list(_MARKER.finditer(masked))
    fields: dict[str, Field] = {}
    title = text[: markers[0].start()] if markers else text
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        name = marker[1] or marker[2]
        rest = text[marker.end() : following.start() if following else len(text)]
        line = first + text.count("\n", 0, marker.end())
        if name in _PRIORITIES:
            fields["priority"] = Field("priority", _PRIORITIES[name], line, line)
            title += f" {rest}"
        elif key := _KEYS.get(name if marker[1] else fold(name)):
            value = _value(key, rest)
            if marker[1] and not re.search(r"\d|every", value) and key != "id":
                # An emoji with no date after it is just an emoji.
                title += marker[0] + rest
                continue
            fields[key] = Field(key, value, line, line)
            title += f" {rest[len(value) :].lstrip(')] ,.')}"
    if "#" in text and (tags := _TAG.findall(masked)):
        fields["tags"] = Field("tags", ",".join(tags), first, first)
    return " ".join(title.split()).rstrip(" ,;–—-("), fields


def _value(key: str, rest: str) -> str:
    """The longest run of words that can be read, since other words may follow a date."""
    end = _VALUE_END.search(rest)
    value = rest[: end.start() if end else None].rstrip(" ,;")
    if key in ("id", "deliver", "priority"):
        return value.split(" ")[0]
    ends = [word.end() for word in re.finditer(r"\S+", value)][:_LONGEST_VALUE]
    for candidate in (value[:end].rstrip(",.;") for end in reversed(ends)):
        try:
            (parse_schedule if key == "recurring" else dates.parse_moment)(candidate)
        except Invalid:
            continue
        # What follows may qualify it, as in "every month on the 2nd Friday"; never guess.
        if not re.match(r",? (\d|on\b|at \d)", value[len(candidate) :]):
            return candidate
    return value
