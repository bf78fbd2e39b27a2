"""A check's cadence, from a heading, an item's opening words or its closing parenthesis.

Whatever is vague, or is not English, yields no cadence and is left to triage.
"""

import re

from runner.core import dates
from runner.core.errors import Invalid
from runner.core.schedule import Once, parse_schedule

_ADVERBS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month"}
_INTERVALS = {"every hour": "every 1h", "every day": "every 1d", "every week": "every 7d"}
_PARENTHESIS = re.compile(r"(.*)\(([^()]{1,80})\)[\s.:*_]*", re.DOTALL)
_OPENING = re.compile(r"(.{1,80}?)(?::(?!\d)|,\s|\s[-–—]\s)")


def read(phrase: str) -> str | None:
    """The schedule that a phrase means on its own."""
    text = re.sub(r"^[\W_]+|[^\w)]+$|[*_`]", "", dates.tidy(phrase))
    text = re.sub(
        r"^(?:check |run )?(?:once (?:a|an|per|each|every) |once (?=\w+ly\b)|each )", "every ", text
    )
    text = re.sub(r"^(?:check|run) (?=every|\w+ly\b)", "", text)
    text = re.sub(rf"^(?:every )?({'|'.join(_ADVERBS)})\b", lambda match: f"every {_ADVERBS[match[1]]}", text)
    if not re.match(r"every |(?:on )?\w+days\b", text):
        return None
    if re.search(r"morning|afternoon|evening|night", text) and not re.search(r"\d", text):
        return None
    return _INTERVALS.get(text) or (text if _recurs(text) else None)


def from_field(value: str) -> str:
    """The value of `every:`, which must be readable."""
    for text in (read(value), read(f"every {value}"), value):
        if text and _recurs(text):
            return text
    raise Invalid(
        f'every "{value}" cannot be read. Write it like 4h, day, "monday at 9" or "0 9 * * *".', "every"
    )


def from_heading(heading: str) -> str | None:
    """`Daily`, `Weekly review (Friday 5pm)`, `Inbox (every 4 hours)`."""
    match = _PARENTHESIS.fullmatch(text := dates.tidy(heading))
    words, detail = (match[1], match[2]) if match else (text, "")
    if found := read(detail):
        return found
    adverb = re.match(rf"[\W\d_]*({'|'.join(_ADVERBS)})\b(?! ?(?:/|or\b|and\b|&))", words)
    whole = read(words) or from_item(words) or (adverb and read(adverb[1]))
    if not whole or not detail:
        return whole or None
    detail = re.sub(r"^(?:at|on) ", "", detail)
    refined = {"every 1d": f"every day at {detail}", "every 7d": f"every {detail}"}.get(whole)
    # "Daily (2-3 times)" is not daily.
    return read(refined or f"{whole} on the {detail}") or (
        None if re.search(r"\d|twice|times", detail) else whole
    )


def from_item(item: str) -> str | None:
    """`Once per day: …` or `… (every 4 hours)`."""
    text = re.sub(r"^\[.?\]\s*", "", dates.tidy(item[:2000]))
    opening, closing = _OPENING.match(text), _PARENTHESIS.fullmatch(text)
    inner = opening and _PARENTHESIS.fullmatch(opening[1]) and from_heading(opening[1])
    return inner or (opening and read(opening[1])) or (closing and read(closing[2])) or None


def _recurs(text: str) -> bool:
    try:
        return not isinstance(parse_schedule(text), Once)
    except Invalid:
        return False
