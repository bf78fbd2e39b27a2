"""The block structure of a Markdown file, with line numbers.

mistune keeps no positions. So it parses a skeleton, in which each line keeps its indent and
markers and has its number in place of its words; the words are then looked up by that number.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from runner.core.errors import BrokenFile, Problem
from runner.files.editing import MAX_DEPTH, MAX_ENTRIES, split_lines

if TYPE_CHECKING:
    from mistune import BlockParser

_BULLETS = "-*+•◦▪–"
_LINE = re.compile(
    rf"((?:\s|>|[{_BULLETS}](?=\s|$|\[.\])|\d{{1,9}}[.)](?=\s))*+)(#{{1,6}}(?=\s|$)|#{{2,6}}(?=[^#]))?(.*)",
    re.DOTALL,
)
_RULE = re.compile(r"\s*+(?:([-*_])\s*+(?:\1\s*+){2,}|={2,}\s*)")
_FENCE = re.compile(r"(`{3,}+(?!.*`)|~{3,}+)\s*([\w-]*)(.*)")
_COMMENT_OR_CODE = re.compile(r"\\.|(`++)[^`]*+\1|<!--")
_FIELD = re.compile(
    r"(\*\*|__|`|)([^\W\d][\w -]{0,40}?)(?:\1\s*[:：]{1,2}|[:：]\s*\1)(?!//)\s*(.*)", re.DOTALL
)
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

    def walk(self) -> "Iterator[Node]":
        yield self
        for child in self.children:
            yield from child.walk()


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
        self.body = self._frontmatter_end(strict)
        """The index of the first line after the frontmatter."""
        self.visible = [""] * self.body + [line.rstrip("\r\n") for line in self.lines[self.body :]]
        """The lines without their comments."""
        if "<!--" in text:
            self._hide_comments()
        self._words: list[str] = []
        self.nodes = self._parse()

    def unwrap(self, fences: list[Node]) -> None:
        """Read what these fences hold as Markdown."""
        for fence in fences:
            for index in (fence.first, fence.last):
                if _FENCE.match(self._words[index]):
                    self.visible[index] = ""
        self._hide_comments()
        self.nodes = self._parse()

    def prefix(self, index: int) -> str:
        """A line's indent and bullet."""
        match = _LINE.match(self.lines[index].rstrip("\r\n"))
        return match[1] if match else ""

    def _frontmatter_end(self, strict: bool) -> int:
        start = next((index for index, line in enumerate(self.lines) if line.strip()), None)
        if start is None or self.lines[start].rstrip() != "---":
            return 0
        for index in range(start + 1, len(self.lines)):
            if self.lines[index].rstrip() == "---":
                inside = [line for line in self.lines[start + 1 : index] if line.strip() and line[0] != "#"]
                # Two rules with a list or prose between them are not frontmatter.
                return index + 1 if not inside or re.match(r"\s*[\w\"'][^:：]*[:：]", inside[0]) else 0
        if strict and re.match(r"[\w-]+:", "".join(self.lines[start + 1 : start + 3]).lstrip()):
            raise BrokenFile(
                self.label, start + 1, 'the frontmatter is not closed. End it with a line "---".'
            )
        return 0

    def _hide_comments(self) -> None:
        opened: int | None = None
        fence = ""
        for index, line in enumerate(self.visible):
            if opened is None and (match := _FENCE.match(line.lstrip(f" \t>{_BULLETS}"))):
                closes = fence and match[1].startswith(fence) and not (match[2] or match[3])
                fence = "" if closes else fence or match[1]
            if opened is not None or (not fence and "<!--" in line):
                self.visible[index], still_open = _without_comments(line, opened is not None)
                opened = (index if opened is None else opened) if still_open else None
        if opened is not None:
            message = 'a comment is not closed, so the rest of the file is hidden. End it with "-->".'
            self.problems.append(Problem(self.label, opened + 1, message))

    def _parse(self) -> list[Node]:
        skeleton = self._skeleton()
        if not any(skeleton):
            return []
        parser = _parser()
        state = parser.state_cls()
        state.process("\n".join(skeleton) + "\n")
        parser.parse(state)
        return self._nodes(state.tokens)

    def _skeleton(self) -> list[str]:
        skeleton, shift, under_heading = [], 0, False
        self._words = []
        for index, line in enumerate(self.visible):
            match = _LINE.match(line)
            assert match
            prefix, hashes, words = match[1], match[2], match[3].strip()
            self._words.append(words)
            if line[-1:] in "-*_= " and _RULE.fullmatch(line):
                skeleton.append(line.strip()[0] * 3)
                continue
            if prefix not in ("", "- "):
                prefix = self._markers(prefix, index)
            # What looks like a heading inside a list item or its fence changes no indent.
            is_heading = bool(hashes) and not prefix
            if is_heading:
                shift = 0
            elif under_heading and words and prefix.strip():
                # A list that is indented right under its heading is no code block.
                shift = len(prefix) - len(prefix.lstrip())
            if shift and prefix[:shift].isspace():
                prefix = prefix[shift:]
            under_heading = is_heading or (under_heading and not words)
            if hashes:
                skeleton.append(f"{prefix}{hashes} L{index}")
            elif words[:3] in ("```", "~~~") and (fence := _FENCE.match(words)):
                skeleton.append(f"{prefix}{fence[1]}{fence[2] or 'x' * bool(fence[3])}")
            else:
                skeleton.append(f"{prefix}L{index}" if words or prefix.strip(" >") else prefix.rstrip())
        return skeleton

    def _markers(self, prefix: str, index: int) -> str:
        plain = _plain_markers(prefix)
        if len(plain) > 8 * MAX_DEPTH or len(plain.split()) + plain.count(">") > MAX_DEPTH:
            if plain.isspace():
                return plain[: 8 * MAX_DEPTH]
            raise BrokenFile(self.label, index + 1, f"is nested more than {MAX_DEPTH} levels deep.")
        return plain

    def _nodes(self, tokens: list[dict[str, Any]]) -> list[Node]:
        nodes = []
        for token in tokens:
            kind = token["type"]
            if kind == "list":
                nodes += self._nodes(token["children"])
            elif kind in ("list_item", "block_quote"):
                if children := self._nodes(token["children"]):
                    node = Node("quote", children[0].first, children[-1].last, children=children)
                    if kind == "list_item":
                        node.kind = "item"
                        node.text = children.pop(0).text if children[0].kind == "text" else ""
                    nodes.append(node)
            elif lines := [int(tag) for tag in _TAG.findall(token.get("text") or token.get("raw", ""))]:
                nodes.append(self._leaf(token, lines[0], lines[-1]))
        return nodes

    def _leaf(self, token: dict[str, Any], first: int, last: int) -> Node:
        if token["type"] == "block_code":
            return self._code(token, first, last)
        text = self._words[first] if first == last else "\n".join(self._words[first : last + 1])
        if token["type"] == "heading":
            return Node("heading", first, last, re.sub(r"\s#+$", "", text), token["attrs"]["level"])
        return Node("text", first, last, text)

    def _code(self, token: dict[str, Any], first: int, last: int) -> Node:
        from textwrap import dedent

        if token.get("style") != "fenced":
            return Node("code", first, last, dedent("\n".join(self.visible[first : last + 1])), info="indent")
        opening = token["marker"]
        top = next((i for i in range(first - 1, -1, -1) if self._words[i].startswith(opening)), first)
        later = (i for i in range(last + 1, len(self._words)) if self._words[i])
        end = next(
            (i for i in later if not _FENCE.match(self._words[i]) or self._words[i].startswith(opening)), None
        )
        if end is None:
            message = f'a code fence is not closed, so the rest of the file is code. End it with "{opening}".'
            self.problems.append(Problem(self.label, top + 1, message))
        closed = end is not None and self._words[end].startswith(opening)
        bottom = end if closed and end else last
        text = dedent("\n".join(self.visible[top + 1 : bottom + (not closed)])).strip("\n")
        return Node("code", top, bottom, text, info=token.get("attrs", {}).get("info", "").lower())


_TAG = re.compile(r"L(\d+)")


@cache
def _parser() -> "BlockParser":
    from mistune import BlockParser

    return BlockParser(max_nested_level=MAX_DEPTH)


@cache
def _plain_markers(prefix: str) -> str:
    spaced = re.sub(r"[^\S\t]", " ", prefix).expandtabs(4)
    spaced = re.sub(
        rf"[{_BULLETS}]( {{1,4}}(?! )| *)", lambda m: "-" + (m[1] if 0 < len(m[1]) < 5 else " "), spaced
    )
    # Any number may start a list, and two spaces nest an item under a numbered one.
    return re.sub(r"\d+[.)] +", "- ", spaced)


def _without_comments(line: str, inside: bool) -> tuple[str, bool]:
    kept, position = "", 0
    while True:
        if inside:
            if (end := line.find("-->", position)) < 0:
                return kept.rstrip(), True
            position = end + 3
        opener = next((m for m in _COMMENT_OR_CODE.finditer(line, position) if m[0] == "<!--"), None)
        if opener is None:
            return (kept + line[position:]).rstrip(), False
        kept, position, inside = kept + line[position : opener.start()], opener.start() + 2, True


def split_field(text: str) -> tuple[str, str] | None:
    """The key and the value in `key: value`, also with a bold key or a full-width colon."""
    match = _FIELD.match(text.replace("\xa0", " "))
    return (match[2].strip(), text[match.start(3) :].strip()) if match else None


def unquoted(value: str) -> str:
    """A value without the backticks around it."""
    match = re.fullmatch(r"(`+)(?!`)(.+?)(?<!`)\1", value, re.DOTALL)
    return match[2].strip() if match and match[1] not in match[2] else value
