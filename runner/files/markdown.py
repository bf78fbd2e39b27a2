"""The block structure of a Markdown file, with line numbers.

mistune keeps no positions. So it parses a skeleton, in which each line keeps its indent and
markers and has its number in place of its words; the words are then looked up by that number.
Numbers count from the top-level heading or item above, so entries of one shape are parsed once.
"""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from runner.core.errors import BrokenFile, Problem
from runner.files.comments_and_fences import BULLETS, FENCE, LINE, CommentsAndFences
from runner.files.editing import MAX_DEPTH, MAX_ENTRIES, split_lines

if TYPE_CHECKING:
    from mistune import BlockParser

_RULE = re.compile(r"\s*+(?:([-*_])\s*+(?:\1\s*+){2,}+|={2,}+\s*+)")
_FIELD = re.compile(
    r"[\u200b\ufeff]?(\*\*|__|[*_`]|)([^\W\d_][\w -]{0,40}?)(?:\1\s*+[:：]{1,2}|[:：]\s*+\1)(?!//)\s*+(.*)",
    re.DOTALL,
)
_FRONTMATTER_RULE = re.compile(r"^---[^\S\n]*$", re.MULTILINE)
_TAG = re.compile(r"L(\d+)")
_PLAIN_HEADING = re.compile(r"#{1,6} +\S")
_MAX_LINES = 10 * MAX_ENTRIES


class Node(Struct, gc=False):
    kind: Literal["heading", "item", "text", "code", "quote"]
    first: int
    last: int
    """Line indexes, both included."""
    text: str = ""
    """A heading's or a paragraph's words; an item's first paragraph; a fence's content."""
    level: int = 0
    info: str = ""
    children: "list[Node]" = []


class Document:
    """A parsed file. Comments are left out of the nodes, and so is frontmatter."""

    def __init__(self, text: str, label: str, *, strict: bool = True) -> None:
        self.label = label
        self.lines = split_lines(text)
        if len(self.lines) > _MAX_LINES:
            raise BrokenFile(
                label, 0, f"has more than {_MAX_LINES:,} lines. Move finished entries elsewhere."
            )
        self.problems: list[Problem] = []
        self.frontmatter, self.body = _split_frontmatter(self.lines, label, strict)
        """What stands between the two rules on top, and the index of the first line after them."""
        self.visible = [""] * self.body + [line.rstrip("\r\n") for line in self.lines[self.body :]]
        """The lines without their comments."""
        self._words = [""] * len(self.visible)
        self._find_hidden()

    @cached_property
    def nodes(self) -> list[Node]:
        return self.nodes_of(range(len(self.visible)))

    def parts(self) -> list[range]:
        """The lines, cut before each plain heading. A part's nodes depend on its own lines alone."""
        fences, in_comment = self._hidden.fences, self._hidden.in_comment
        fenced = {index for first, (last, _) in fences.items() for index in range(first, last + 1)}
        headings = (index for index, line in enumerate(self.visible) if _PLAIN_HEADING.match(line))
        cuts = [index for index in headings if index not in fenced and index - 1 not in in_comment]
        return [range(*span) for span in pairwise([0, *cuts, len(self.visible)])]

    def nodes_of(self, part: range) -> list[Node]:
        nodes: list[Node] = []
        for start, lines in self._skeletons(part):
            if any(lines):
                nodes += self._nodes(_tokens("\n".join(lines)), start)
        return nodes

    def unwrap(self, fences: list[Node]) -> None:
        """Read what these fences hold as Markdown."""
        for fence in fences:
            last, closed = self._hidden.fences[fence.first]
            self.visible[fence.first] = ""
            self.visible[last] = "" if closed else self.visible[last]
        self._words = [""] * len(self.visible)
        self._find_hidden()
        self.nodes = self.nodes_of(range(len(self.visible)))

    def prefix(self, index: int) -> str:
        """A line's indent and bullet."""
        match = LINE.match(self.visible[index])
        return match[1] if match else ""

    def past_comment(self, index: int) -> int:
        """The first line from `index` on after which a new line would not lie in a comment."""
        while index in self._hidden.in_comment and index + 1 < len(self.lines):
            index += 1
        return index

    def text(self, first: int, last: int) -> str:
        """Lines without their common indent. Unlike `textwrap.dedent`, it keeps a line of spaces."""
        lines = self.visible[first : last + 1]
        indents = (line[: len(line) - len(line.lstrip(" \t"))] for line in lines if line.strip())
        margin = min(indents, key=len, default="")
        return "\n".join(line.removeprefix(margin) for line in lines)

    def _find_hidden(self) -> None:
        self._hidden = CommentsAndFences(self.visible)
        self.problems += [Problem(self.label, index + 1, cause) for index, cause in self._hidden.faults]

    def _skeletons(self, part: range) -> Iterator[tuple[int, list[str]]]:
        """A skeleton from each line on that starts afresh: a heading or an item with no indent."""
        skeleton: list[str] = []
        # `column` is where the words of the last list item start, and 0 outside a list.
        start, shift, column = part.start, 0, 0
        fence_end, under_heading = -1, False
        for index, line in enumerate(self.visible[part.start : part.stop], part.start):
            if index <= fence_end:
                continue
            if not line or not (match := LINE.match(line)):
                skeleton.append("")
                continue
            prefix, hashes, words = match[1], match[2], match[3].strip()
            if line[-1] in "-*_= " and _RULE.fullmatch(line):
                if not (column and line[0].isspace()):
                    skeleton.append(line.strip()[0] * 3 if self._is_title(skeleton, index) else "***")
                    column, under_heading = 0, True
                    continue
                prefix, words = line[: len(line) - len(line.lstrip())], line.strip()
            self._words[index] = words
            if prefix not in ("", "- "):
                prefix = self._markers(prefix, index)
            bullet, after_blank = "-" in prefix, not (skeleton and skeleton[-1])
            if bullet and not column:
                # A list that is indented under a heading or right under a line is no code block.
                indent = len(prefix) - len(prefix.lstrip())
                shift = indent if under_heading or not after_blank or not index else 0
            if shift and prefix[:shift].isspace():
                prefix = prefix[shift:]
            elif bullet:
                shift = 0
            if prefix.startswith("-") or (hashes and not prefix):
                yield start, skeleton
                start, skeleton = index, []
            if bullet:
                column = len(prefix)
            elif words and not prefix and (hashes or after_blank or index in self._hidden.fences):
                column = shift = 0
            under_heading = bool(hashes and not prefix) or (under_heading and not words)
            if index in self._hidden.fences:
                # A fence stands as one line that no paragraph can swallow.
                fence_end = self._hidden.fences[index][0]
                skeleton += ["", f"{prefix[:column] if prefix.isspace() else prefix}# L{index - start}"]
            elif hashes:
                skeleton.append(f"{prefix}{hashes} L{index - start}")
            else:
                skeleton.append(f"{prefix}L{index - start}" if words or bullet else prefix.rstrip())
        yield start, skeleton

    def _is_title(self, skeleton: list[str], rule: int) -> bool:
        """Whether a rule underlines a heading. People also put one right under a sentence or a field."""
        alone = skeleton and skeleton[-1].startswith("L") and not any(skeleton[-2:-1])
        above = self._words[rule - 1]
        return bool(alone) and not above.endswith((".", "!", "。")) and not split_field(above)

    def _markers(self, prefix: str, index: int) -> str:
        plain = _plain_markers(prefix)
        if len(plain) > 8 * MAX_DEPTH or len(plain.split()) + plain.count(">") > MAX_DEPTH:
            if plain.isspace():
                return plain[: 8 * MAX_DEPTH]
            raise BrokenFile(self.label, index + 1, f"is nested more than {MAX_DEPTH} levels deep.")
        return plain

    def _nodes(self, tokens: list[dict[str, Any]], start: int) -> list[Node]:
        nodes = []
        for token in tokens:
            kind = token["type"]
            if kind == "list":
                nodes += self._nodes(token["children"], start)
            elif kind in ("list_item", "block_quote"):
                if children := self._nodes(token["children"], start):
                    node = Node("quote", children[0].first, children[-1].last, children=children)
                    if kind == "list_item":
                        node.kind = "item"
                        node.text = children.pop(0).text if children[0].kind == "text" else ""
                    nodes.append(node)
            elif lines := _TAG.findall(token.get("text") or token.get("raw", "")):
                nodes.append(self._leaf(token, start + int(lines[0]), start + int(lines[-1])))
        return nodes

    def _leaf(self, token: dict[str, Any], first: int, last: int) -> Node:
        fences = self._hidden.fences
        if first == last and first in fences:
            last, closed = fences[first]
            opening = FENCE.match(self._words[first])
            info = opening[2].lower() if opening else ""
            content = self.text(first + 1, last - 1 if closed else last)
            return Node("code", first, last, content.strip("\n"), info=info)
        last = fences[last][0] if last in fences else last
        if token["type"] == "block_code":
            return Node("code", first, last, self.text(first, last), info="indent")
        text = self._words[first] if first == last else "\n".join(self._words[first : last + 1])
        if token["type"] == "heading":
            bare = text.rstrip("#")
            title = bare.rstrip() if bare[-1:].isspace() else text
            return Node("heading", first, last, title, token["attrs"]["level"])
        return Node("text", first, last, text)


def _split_frontmatter(lines: list[str], label: str, strict: bool) -> tuple[str, int]:
    start = next((index for index, line in enumerate(lines) if line.strip()), None)
    if start is None or lines[start].rstrip() != "---":
        return "", 0
    # It loads PyYAML, which a file with no frontmatter should not make each tick wait for.
    from frontmatter.default_handlers import YAMLHandler

    text = "\n".join(line.rstrip("\r\n") for line in lines[start:])
    try:
        inside, _ = YAMLHandler(fm_boundary=_FRONTMATTER_RULE).split(text)
    except ValueError:
        if strict and re.match(r"[\w-]+:", "".join(lines[start + 1 : start + 3]).lstrip()):
            cause = 'the frontmatter is not closed. End it with a line "---".'
            raise BrokenFile(label, start + 1, cause) from None
        return "", 0
    # Two rules with a task, a list or prose between them are not frontmatter.
    first = next((line for line in inside.split("\n") if line.strip() and line[0] != "#"), "")
    if (first and not re.match(r"\s*[\w\"'][^:：]*[:：]", first)) or re.match(r"\n\n?[ \t]*###", inside):
        return "", 0
    return inside, start + inside.count("\n") + 1


@lru_cache(maxsize=256)
def _tokens(skeleton: str) -> list[dict[str, Any]]:
    parser = _parser()
    state = parser.state_cls()
    state.process(skeleton + "\n")
    parser.parse(state)
    return state.tokens


@cache
def _parser() -> "BlockParser":
    # A workspace with only cron.json has no use for it.
    from mistune import BlockParser

    return BlockParser(max_nested_level=MAX_DEPTH)


@lru_cache(maxsize=256)
def _plain_markers(prefix: str) -> str:
    spaced = re.sub(r"[^\S\t]", " ", prefix).expandtabs(4)
    spaced = re.sub(
        rf"[{BULLETS}]( {{1,4}}(?! )| *)", lambda m: "-" + (m[1] if 0 < len(m[1]) < 5 else " "), spaced
    )
    # Any number may start a list, and two spaces nest an item under a numbered one.
    return re.sub(r"\d++[.)] +", "- ", spaced)


def split_field(text: str) -> tuple[str, str] | None:
    """The key and the value in `key: value`, also with a bold key or a full-width colon."""
    match = _FIELD.match(text)
    return (match[2].strip(), match[3].strip()) if match else None


def unquoted(value: str) -> str:
    """A value without the backticks around it."""
    ticks = value[: len(value) - len(value.lstrip("`"))]
    inner = value.strip("`")
    whole = ticks and inner and value == f"{ticks}{inner}{ticks}" and ticks not in inner
    return inner.strip() if whole else value
