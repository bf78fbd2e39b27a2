"""Keeping pasted data from being taken for a CLI's own syntax."""

import re

_JOINER = "\u2060"
_MENTION = re.compile(r"(?<![A-Za-z0-9\u2060])@(?=\S)")
_COMMAND = re.compile(r"\A\s*(?=[/!])")


def inert(text: str) -> str:
    """The same text to a reader, but with no `@file` to inline and no leading `/command` to run."""
    return _COMMAND.sub(lambda match: match[0] + _JOINER, _MENTION.sub(_JOINER + "@", text))
