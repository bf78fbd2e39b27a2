"""`key: value` items in Markdown, as tasks and checks both have them."""

from textwrap import dedent

from msgspec import Struct

from runner.core.errors import Invalid
from runner.core.job import SHELL_FIELDS
from runner.files.markdown import Document, Node, split_field, unquoted

_PROSE_KEYS = ("action", "prompt", "remind", "condition", "outcome")


class Field(Struct, gc=False):
    key: str
    """As written."""
    value: str
    first: int
    last: int


def item_field(document: Document, item: Node) -> Field | None:
    """The field that a list item spells, with all that is nested in it as part of its value."""
    if not (parts := split_field(item.text)):
        return None
    key, value = parts
    if children := item.children:
        only_code = not value and len(children) == 1 and children[0].kind == "code"
        nested = "\n".join(document.visible[children[0].first : item.last + 1]).expandtabs(4)
        value = children[0].text if only_code else f"{value}\n{dedent(nested)}".strip()
    if value[:2] in ("|\n", ">\n"):
        value = value[2:]
    return Field(key, value, item.first, item.last)


def line_fields(node: Node, skip: int = 0) -> list[Field]:
    """The lines of a paragraph that spell fields without being list items."""
    lines = enumerate(node.text.split("\n")[skip:], node.first + skip)
    return [Field(*parts, index, index) for index, line in lines if (parts := split_field(line))]


def field_value(key: str, field: Field) -> str:
    """A field's value without its Markdown dressing. `key` is its proper spelling."""
    if key in _PROSE_KEYS:
        return field.value
    value = unquoted(field.value)
    if key in SHELL_FIELDS and value == field.value and "`" in value:
        # A shell would execute whatever the backticks quote.
        message = f"{field.key} mixes backticks and other words. Put the whole shell line in backticks."
        raise Invalid(message, field.key)
    if key in ("watch", "after", "skills", "deliver", "tags"):
        return "\n".join(line.lstrip().removeprefix("- ").removeprefix("* ") for line in value.split("\n"))
    return value
