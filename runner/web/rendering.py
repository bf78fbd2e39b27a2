"""Templates, and output made inert: no HTML, no link to follow, no image to fetch."""

from pathlib import Path

import jinja2
import mistune
from markupsafe import Markup

from runner.core.message import printable
from runner.ops import Session

_MARKDOWN_LIMIT = 30_000
"""Longer output is shown as it is, since Markdown can take very long to render."""


class _Inert(mistune.HTMLRenderer):
    def link(self, text: str, url: str, title: str | None = None) -> str:
        return text if text == mistune.escape(url) else f"{text} ({mistune.escape(url)})"

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f"[image: {self.link(text, url)}]"

    def heading(self, text: str, level: int, **attrs: object) -> str:
        return f"<h4>{text}</h4>\n"


def _markdown(text: str) -> Markup:
    if len(text) > _MARKDOWN_LIMIT:
        return Markup("<pre>%s</pre>") % printable(text)
    render = mistune.create_markdown(
        renderer=_Inert(escape=True), hard_wrap=True, plugins=["table", "strikethrough"]
    )
    return Markup(render(printable(text)))


def environment(session: Session, base: str) -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "pages"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else "" if value is None else value,
    )
    pages.filters |= {"when": session.friendly, "markdown": _markdown}
    pages.globals |= {"base": base, "project": session.workspace.project.name}
    return pages
