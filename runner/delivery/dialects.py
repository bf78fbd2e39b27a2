"""How text is written for each service, so that it stays text and pings no one."""

import json
import re
from html import escape

from runner.delivery.split import FENCE, closes

_MENTION = re.compile(r"@(?=(?:everyone|here|channel|all|room)\b)|<(?=[!@]|at\b)", re.IGNORECASE)
_CODE = r"(?<!`)`(?P<code>[^`\n]+)`(?!`)"
# A word character on the outside marks a power or a glob, not emphasis.
_BOLD = r"(?<![\w*/])\*\*(?P<bold>[^\s*/`](?:[^\n*`]*[^\s*/`])?)\*\*(?![\w*/])"
_HANDLE = r"(?<![\w/@])@[A-Za-z]\w{2,}"


def unmentioned(text: str) -> str:
    """A zero-width space breaks each mention and leaves it readable."""
    return _MENTION.sub("\\g<0>\u200b", text)


def utf16_size(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def json_size(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode())


def telegram(text: str) -> str:
    """Telegram's HTML. Only code and bold are markup, so no link can hide its address."""
    return "".join(
        f"<pre>{escape(run, quote=False)}</pre>" if code else _telegram_prose(escape(run, quote=False))
        for run, code in _runs(text)
    )


def _telegram_prose(text: str) -> str:
    def tag(match: re.Match[str]) -> str:
        # Telegram finds no mention inside code, and code cannot lie inside bold.
        if match["bold"]:
            return _telegram_prose(match["bold"]) if "@" in match["bold"] else f"<b>{match['bold']}</b>"
        return f"<code>{match['code'] or match[0]}</code>"

    return re.sub(f"{_CODE}|{_BOLD}|{_HANDLE}", tag, text)


def slack(text: str) -> str:
    """Slack's mrkdwn, whose fences take no language and whose bold has one star."""
    return "".join(
        f"```\n{run}\n```" if code else re.sub(f"{_CODE}|{_BOLD}", _slack_bold, run)
        for run, code in _runs(escape(unmentioned(text), quote=False))
    )


def _slack_bold(match: re.Match[str]) -> str:
    return f"*{match['bold']}*" if match["bold"] else match[0]


def _runs(text: str) -> list[tuple[str, bool]]:
    """The text in stretches, each with whether it is the inside of a code block."""
    runs, start, opening = [], 0, None
    for fence in FENCE.finditer(text):
        if not opening:
            opening = fence
        elif closes(fence, opening):
            if (code := text[opening.end() + 1 : fence.start() - 1]).strip():
                runs += [(text[start : opening.start()], False), (code, True)]
                start = fence.end()
            opening = None
    return [*runs, (text[start:], False)]
