"""The dates and other fields inside a checkbox item: plain, Obsidian Tasks and Dataview."""

import re

from runner.core import dates
from runner.core.errors import Invalid
from runner.core.fields import fold
from runner.core.schedule import parse_schedule
from runner.files.entries import Field

BOX = r"\[ ?([^\d\]\n]??) ?\](?![(\[]\S*[)\]])"
CHECKBOX = re.compile(rf"{BOX}\s*(.*)", re.DOTALL)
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
    r"|completed|deliver|(?:completion|created|start|priority|id)(?=::))(?:\*\*)?[:：]{1,2}(?:\*\*)?\s*"
    r"|(?<![\w/])(?:@due\(|\(?due (?=\d{4}-\d))",
    re.IGNORECASE,
)
_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")
_VALUE = re.compile(r"(?:\[\[[^\[\]\n]*+\]\]|(?! [#^]\w|~~)[^\n\])])*+")
_ESCAPE = re.compile(r"\\([^\w\s]|_)")
_NOT_READ = re.compile(r"\\(?:[^\w\s]|_)|`[^`]*+`")
_MEANINGFUL = re.compile(
    r"<(?=!--)|`|^[\[【~✅]|[#,;(–—-]$|(?<=due \d{4})-|(?<=@due)\(|(?<= )\^", re.IGNORECASE
)
_LONGEST_VALUE = 10


def escape(title: str) -> str:
    """A one-line title in which nothing can be taken for a field, a mark or a comment."""
    title = re.sub(r"\\(?=[^\w\s]|_|$)", r"\\\\", title)
    title = _MARKER.sub(lambda m: f"\\{m[0]}" if m[1] else re.sub("[:：]", r"\\\g<0>", m[0]), title)
    # Paired backticks are harmless unless they hold an escape, which Markdown would show.
    paired = title.count("`") % 2 == 0 and "\\" not in title and "<!--" not in title
    return _MEANINGFUL.sub(lambda m: m[0] if paired and m[0] == "`" else f"\\{m[0]}", title)


def unescape(title: str) -> str:
    return _ESCAPE.sub(r"\1", title) if "\\" in title else title


def read_inline(text: str, first: int) -> tuple[str, dict[str, Field]]:
    """A to-do's title and fields. `first` is the index of its first line."""
    masked = _NOT_READ.sub(lambda match: "x" * len(match[0]), text)
    markers = list(_MARKER.finditer(masked))
    fields: dict[str, Field] = {}
    position = markers[0].start() if markers else len(text)
    cut = len(masked[:position].rstrip(" \n,;–—-(")) if markers else position
    title, line = [text[:cut]], first + text.count("\n", 0, position)
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        name = marker[1] or marker[2] or "due"
        rest = text[marker.end() : following.start() if following else len(text)]
        line, position = line + text.count("\n", position, marker.end()), marker.end()
        if name in _PRIORITIES:
            fields["priority"] = Field("priority", _PRIORITIES[name], line, line)
            title.append(rest)
            continue
        key = _KEYS.get(name if marker[1] else fold(name), "")
        value = _value(key, rest)
        if marker[1] and not _is_value(key, value):
            title.append(marker[0] + rest)
            continue
        if key:
            fields[key] = Field(key, value, line, line)
        title.append(rest[len(value) :].removeprefix(" when done").lstrip(")] ,.").rstrip(" ,;"))
    if "#" in text and (tags := _TAG.findall(masked)):
        fields["tags"] = Field("tags", ",".join(tags), first, first)
    words = " ".join(title).split()
    if len(words) > 1 and re.fullmatch(r"\^[\w-]+", words[-1]):
        words.pop()
    return unescape(" ".join(words)), fields


def _is_value(key: str, value: str) -> bool:
    """An emoji with no date after it is just an emoji."""
    if key in ("due", "scheduled", "clock") and value.lower() in ("today", "tomorrow", *dates.WEEKDAYS):
        return True
    return bool(key == "id" or re.search(r"\d|every|daily|weekly|monthly", value, re.IGNORECASE))


def _value(key: str, rest: str) -> str:
    """The longest run of words that can be read, since other words may follow a date."""
    match = _VALUE.match(rest, 0, 200)
    value = match[0].rstrip(" ,;") if match else ""
    if key in ("id", "deliver", "priority", ""):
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
