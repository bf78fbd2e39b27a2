"""A message to the person, and the rule that text from outside stays text."""

import re

from msgspec import Struct

_ESCAPES = (
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


class Message(Struct, kw_only=True, omit_defaults=True):
    id: str
    """Unique, and safe as a file name. Queueing one id twice sends it once."""
    created: float
    title: str
    text: str
    targets: tuple[str, ...] = ()
    """As the user wrote them. None at all means the default targets."""
    origin: str = ""
    """What the target `origin` stands for: `NAME` or `NAME:CHAT`."""
    job: str = ""
    run: str = ""
    request: str = ""
    """The open request that it asks the person to answer."""
    question: bool = False
    """Whether that request wants words, and not a yes or no."""
    choices: tuple[str, ...] = ()
    """The answers that a question offers."""
    reminds: tuple[str, ...] = ()
    """The jobs whose reminders it holds."""
    failure: bool = False
    urgent: bool = False
    """Failures and urgent messages pass quiet hours."""

    @property
    def is_reminder(self) -> bool:
        """Messages stored before `reminds` existed have only their title to tell."""
        return bool(self.reminds) or self.title in ("Reminder", "Reminders")

    @property
    def needs_attention(self) -> bool:
        """Whether it must not be lost among ordinary results."""
        return bool(self.request) or self.failure or self.urgent or self.is_reminder


def printable(text: str) -> str:
    """Text without terminal escapes, control characters or direction overrides."""
    if text.isprintable():
        return text
    return re.sub(_ESCAPES, "", text.replace("\r\n", "\n").replace("\r", "\n"))


def visible(text: str) -> str:
    """Text in which each character that would not show, such as an escape, is spelled out."""
    return "".join(
        character if character.isprintable() or character == "\n" else ascii(character)[1:-1]
        for character in text
    )


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(printable(text[: width * 20]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def plain(text: str) -> str:
    """One line that Markdown shows as it is: no link, image, tag or comment can open in it."""
    return re.sub(r"\\(?=[\\<\[`])|[<\[`]", r"\\\g<0>", one_line(text))


def capped(text: str, limit: int) -> str:
    """The start and the end of a long text, with a note of what is missing."""
    if len(text) <= limit:
        return text
    head = limit * 3 // 4
    return f"{text[:head]}\n[… {len(text) - limit:,} characters left out …]\n{text[head - limit :]}"


def fenced(text: str, label: str = "text") -> str:
    """A code block that nothing in the text can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence}{label}\n{text}\n{fence}"


def diff(before: str, after: str, context: int = 1) -> str:
    """The changed lines, marked with + and -."""
    # Every tick loads this module, and few need a diff.
    from difflib import unified_diff

    lines = list(unified_diff(before.splitlines(), after.splitlines(), n=context, lineterm=""))[3:]
    return "\n".join("…" if line.startswith("@@") else line for line in lines)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
