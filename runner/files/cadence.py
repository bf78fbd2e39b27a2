"""A check's cadence, from a heading, an item's opening words or its closing parenthesis.

Whatever is vague, or is not English, yields no cadence and is left to triage.
"""

import re
from functools import lru_cache

from runner.core import dates
from runner.core.errors import Invalid
from runner.core.message import one_line
from runner.core.schedule import Once, parse_schedule

_ADVERBS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month"}
_INTERVALS = {"every hour": "every 1h", "every day": "every 1d", "every week": "every 7d"}
_PARENTHESIS = re.compile(r"(.*)\(([^()]{1,80})\)[\s.:*_]*", re.DOTALL)
_DAYS = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun|week)(?:days?)?\b"
# In "Every Monday, Friday: …" and "Daily, weekly or monthly …" the comma does not end the cadence.
_OPENING = re.compile(rf"(.{{1,80}}?)(?::(?!\d)|,\s(?!{_DAYS}|\w+ly\b|at\b|and\b|or\b|\d)|\s[-–—]\s)")
_TIMING = re.compile(
    rf"\d|\b(?:{_DAYS}|weekend|twice|times|every|each|first|last|morning|noon|afternoon|evening|night|(?:hour|dai|week|month)ly)"
)
_VAGUE = re.compile(r"\b(?:every|each|twice|times (?:a|per|daily)|hourly|daily)\b")
_LONGEST = 300


def read(phrase: str) -> str | None:
    """The schedule that a phrase means on its own."""
    if not phrase or len(phrase) > _LONGEST:
        return None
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
        f'every "{one_line(value)}" cannot be read. Write it like 4h, day, "monday at 9" or "0 9 * * *".',
        "every",
    )


@lru_cache(maxsize=256)
def from_heading(heading: str) -> str | None:
    """`Daily`, `Weekly review (Friday 5pm)`, `Inbox (every 4 hours)`, `Inbox - every 4 hours`."""
    if len(heading) > _LONGEST:
        return None
    match = _PARENTHESIS.fullmatch(text := dates.tidy(heading))
    words, detail = (match[1], match[2]) if match else (text, "")
    whole = read(words) or from_item(words) or read(re.split(r"\s[-–—]\s|:\s", words)[-1])
    adverb = re.match(rf"[\W\d_]*({'|'.join(_ADVERBS)})\b(.*)", words)
    if not whole and adverb and not _TIMING.search(adverb[2]):
        whole = read(adverb[1])
    if found := read(detail):
        return found
    if not whole or not detail:
        return whole
    detail = re.sub(r"^(?:at|on) ", "", detail)
    refined = {"every 1d": f"every day at {detail}", "every 7d": f"every {detail}"}.get(whole)
    # "Daily (2-3 times)" is not daily.
    return read(refined or f"{whole} on the {detail}") or (None if _TIMING.search(detail) else whole)


def from_item(item: str) -> str | None:
    """`Once per day: …` or `… (every 4 hours)`."""
    opening, closing = _ends(item)
    inner = _PARENTHESIS.fullmatch(opening) and from_heading(opening)
    return inner or (opening and read(opening)) or (closing and read(closing)) or None


def is_vague(text: str) -> bool:
    """For a heading or item that yields no cadence: whether it has one all the same, for triage to judge."""
    opening, closing = _ends(text)
    return bool(_VAGUE.match(opening or dates.tidy(text[:_LONGEST])) or _VAGUE.search(closing))


def _ends(item: str) -> tuple[str, str]:
    """The opening words and the closing parenthesis."""
    opening = _OPENING.match(re.sub(r"^\[.?\]\s*", "", dates.tidy(item[:_LONGEST])))
    closing = _PARENTHESIS.fullmatch(dates.tidy(item[-_LONGEST:]))
    return opening[1] if opening else "", closing[2] if closing else ""


def _recurs(text: str) -> bool:
    try:
        return not isinstance(parse_schedule(text), Once)
    except Invalid:
        return False
