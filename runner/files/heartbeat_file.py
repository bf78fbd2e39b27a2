"""Reading HEARTBEAT.md: which parts are checks, and which are context."""

import re
from collections.abc import Collection, Mapping
from textwrap import dedent

from msgspec import Struct

from runner.core import dates
from runner.core.errors import BrokenFile, Invalid, Problem
from runner.core.fields import Fields, build_job, known_key, read_fields
from runner.core.job import Job, digest, slug
from runner.core.message import one_line
from runner.files import cadence
from runner.files.editing import MAX_ENTRIES
from runner.files.entries import Field, field_value, item_field, line_fields
from runner.files.heartbeat_settings import read_settings, read_yaml
from runner.files.markdown import Document, Node

_CADENCE_KEYS = ("every", "interval", "cadence")
_GATES = ("if", "probe", "watch", "condition", "after")
_ACTIONS = ("command", "remind")
_CONTEXT = re.compile(r"[\W\d]*(?:\w+ )?(rules?|notes|context|guidelines)[\W\d]*(?:\(.*\))?")
_NO_SENTENCE = {
    **dict.fromkeys(("if", "watch"), r"[/*|$=\[]|\w\.\w| -\w"),
    **dict.fromkeys(("probe", "command", "remind", "condition"), ""),
}
"""What shows that several words are a field's value after all. For other keys it is a comma."""
_BOX = re.compile(r"^\[.?\]\s*")


class _Part(Struct):
    """The lines of a check, and the fields that they spell."""

    lines: list[int]
    fields: dict[str, Field] = {}
    error: tuple[int, str] | None = None


class HeartbeatFile:
    def __init__(self, text: str, label: str, env: Mapping[str, str]) -> None:
        self.label, self.document = label, _open(text, label)
        self.beat, self._defaults, listed = read_settings(self.document, env)
        self.problems = list(self.document.problems)
        self.checks: list[Job] = []
        self.broken: list[str] = []
        """The ids that broken checks would have."""
        self._lines: dict[int, list[int]] = {}
        for entry in listed:
            self._add_listed(entry, _Part([]))
        self._read_sections()
        taken = {index for lines in self._lines.values() for index in lines}
        context = digest(*(line for index, line in enumerate(self.document.visible) if index not in taken))
        for job in self.checks:
            job.wording = digest(job.prompt, context)
        substance = any(_has_words(node) for node in self.document.nodes)
        if substance and not self.checks and not self.problems:
            message = (
                "there is text, but no check. Sections headed Rules, Notes or Context are never checked."
            )
            self.problems.append(Problem(label, 0, message, warning=True))

    def lines_of(self, check: Job) -> list[int]:
        return self._lines.get(check.line, [])

    def text_for(self, active: Collection[Job]) -> str:
        """The file as written, less the checks that their own cadence or gates hold back."""
        lines = {job.line for job in active}
        held = (job for job in self.checks if job.line not in lines and _stands_apart(job, self._defaults))
        hidden = {index for job in held for index in self.lines_of(job)}
        shown = (line for index, line in enumerate(self.document.visible) if index not in hidden)
        return re.sub(r"\n{3,}", "\n\n", "\n".join(shown)).strip()

    def _read_sections(self) -> None:
        sections: list[tuple[list[Node], list[Node]]] = [([], [])]
        for node in self.document.nodes:
            if node.kind == "heading":
                sections.append(
                    ([*(above for above in sections[-1][0] if above.level < node.level), node], [])
                )
            else:
                sections[-1][1].append(node)
        for headings, body in sections:
            # A title on top, such as "Heartbeat rules", does not turn the whole file into context.
            titles = [h for h in headings if not (h.level == 1 and "heartbeat" in h.text.lower())]
            context = any(
                _CONTEXT.fullmatch(dates.tidy(h.text))
                for h in titles[-1:] + [t for t in titles if t.level > 1]
            )
            every = next(filter(None, (cadence.from_heading(h.text) for h in reversed(headings))), None)
            self._read_section(
                headings[-1] if headings else None, body, {"schedule": every} if every else {}, context
            )

    def _read_section(self, heading: Node | None, body: list[Node], inherited: Fields, context: bool) -> None:
        section = _Part([], {})
        items: list[tuple[Node, _Part]] = []
        rest: list[Node] = []
        for node in body:
            if not self._take_fields(node, section, own_action=True):
                rest.append(node)
        shared = {key: field for key, field in section.fields.items() if key not in (*_GATES, "id", "name")}
        kept = [node for node in rest if self._split_off(node, items)]
        text_left = any(
            _has_words(n) for n in kept if n.kind == "item" or not items or _GATES & section.fields.keys()
        )
        if not text_left and items:
            shared = {key: field for key, field in section.fields.items() if key not in ("id", "name")}
        for item, part in items:
            part.fields, part.error = shared | part.fields, part.error or section.error
            self._add_item(item, part, inherited)
        gated = bool(_GATES & section.fields.keys())
        if (text_left and (gated or not context)) or (gated and not items):
            apart = {index for _, part in items for index in part.lines}
            words = [i for node in kept for i in range(node.first, node.last + 1) if i not in apart]
            first = next((node for node in kept if _has_words(node)), None)
            generic = not heading or "heartbeat" in heading.text.lower()
            name = _title(first.text) if generic and first else heading.text if heading else ""
            section.lines = sorted(
                [*section.lines, *words, *([heading.first] if heading and not items else [])]
            )
            self._add(name or "Checks", self._text(words) or name, section, inherited)

    def _split_off(self, node: Node, items: list[tuple[Node, _Part]]) -> bool:
        """Move each item with a cadence or fields of its own to `items`; say whether the node stays."""
        if node.kind == "text" and dates.tidy(node.text) == "tasks:":
            return False
        if node.kind != "item":
            return True
        part = _Part(list(range(node.first, node.last + 1)), {})
        if not _is_listed(node):
            own = item_field(self.document, Node("item", node.first, node.first, node.text.split("\n")[0]))
            for field in [
                *([own] if own and own.key.lower() in _ACTIONS else []),
                *line_fields(node, skip=1),
            ]:
                self._take(field, part)
            for child in node.children:
                self._take_fields(child, part)
        if part.fields or part.error or _is_listed(node) or cadence.from_item(node.text):
            items.append((node, part))
            return False
        stays = [self._split_off(child, items) for child in node.children]
        return any(stays) or not stays

    def _take_fields(self, node: Node, part: _Part, own_action: bool = False) -> bool:
        """Add the node to `part` if it is nothing but fields."""
        if node.kind == "text":
            fields = line_fields(node)
            taken = [
                self._take(field, part)
                for field in fields
                if not (own_action and field.key.lower() in _ACTIONS)
            ]
            whole = sum(taken) == node.last - node.first + 1
        else:
            field = item_field(self.document, node) if node.kind == "item" and not _is_listed(node) else None
            whole = bool(
                field and not (own_action and field.key.lower() in _ACTIONS) and self._take(field, part)
            )
        if whole and own_action:
            part.lines += range(node.first, node.last + 1)
        return whole

    def _take(self, field: Field, part: _Part) -> bool:
        """`Priority: urgent mail first` is a sentence, not a field with a bad value."""
        quoted = field.value.startswith("`") and field.value.endswith("`")
        sentence = len(field.value.split()) > 2 and not quoted
        key = None
        try:
            key = known_key(field.key, _CADENCE_KEYS)
            if key is None or key == "prompt" or not field.value:
                return False
            if key in (*_CADENCE_KEYS, "schedule"):
                key, field.value = "schedule", cadence.from_field(field_value(key, field))
            elif sentence and not re.search(_NO_SENTENCE.get(key, ","), field.value):
                return False
            read_fields({key: field_value(key, field)})
        except Invalid as error:
            if sentence and key not in (*_CADENCE_KEYS, "if", "probe", "command"):
                return False
            part.error = part.error or (field.first + 1, str(error))
            return True
        if key in part.fields and key == "watch":
            field.value = f"{field_value(key, part.fields[key])}\n{field_value(key, field)}"
        elif key in part.fields:
            part.error = part.error or (
                field.first + 1,
                f"{field.key} is given twice. Nest it under its own item.",
            )
        part.fields[key] = field
        return True

    def _add_item(self, item: Node, part: _Part, inherited: Fields) -> None:
        if _is_listed(item):
            try:
                text = self._text(part.lines)
                entry = read_yaml(re.sub(r"^\S", "-", text), self.label, item.first + 1)[0]
            except BrokenFile as error:
                self.problems.append(error.problem)
            else:
                self._add_listed(entry, part)
            return
        fields = {index for field in part.fields.values() for index in range(field.first, field.last + 1)}
        text = self._text([index for index in part.lines if index not in fields or index == item.first])
        if every := cadence.from_item(item.text):
            inherited = inherited | {"schedule": every}
        self._add(_title(item.text), text, part, inherited)

    def _add_listed(self, entry: object, part: _Part) -> None:
        """An entry of a `tasks:` list, with `name`, `interval` and `prompt`."""
        fields = dict(entry) if isinstance(entry, dict) else {"prompt": entry}
        name, text = str(fields.pop("name", "")), str(fields.pop("prompt", ""))
        try:
            if every := fields.pop("interval", None) or fields.pop("every", None):
                fields["schedule"] = cadence.from_field(str(every))
        except Invalid as error:
            part.error = (part.lines[0] + 1 if part.lines else 1, str(error))
        self._add(name or _title(text), text or name, part, fields)

    def _add(self, name: str, text: str, part: _Part, inherited: Fields) -> None:
        line = part.lines[0] + 1 if part.lines else 1
        fields = self._defaults | {"name": name} | inherited
        fields |= {key: field_value(key, field) for key, field in part.fields.items()}
        if not any(key in fields for key in _ACTIONS):
            fields["prompt"] = text
        try:
            if part.error:
                line = part.error[0]
                raise Invalid(part.error[1])
            job = build_job(fields, source="check", file=self.label, line=line)
        except Invalid as error:
            self.problems.append(Problem(self.label, line, str(error)))
            self.broken.append(slug(name))
            return
        job.paused |= self.beat.paused
        job.content = digest(job.if_, job.probe, *job.watch) if job.gated else digest(text)
        self._lines[line] = part.lines
        self.checks.append(job)
        if len(self.checks) > MAX_ENTRIES:
            raise BrokenFile(self.label, 0, f"has more than {MAX_ENTRIES:,} checks.")

    def _text(self, lines: list[int]) -> str:
        return dedent("\n".join(self.document.visible[index] for index in lines)).strip()


def _open(text: str, label: str) -> Document:
    """A file whose only text is inside Markdown fences is read as if they were not there."""
    if match := re.fullmatch(
        r"(\s*)(`{3,}|~{3,})(?:markdown|md)?[ \t]*(\r?\n---.*\n)\2\s*", text, re.DOTALL | re.I
    ):
        text = match[1] + match[3]
    document = Document(text, label)
    texts = [node for node in document.nodes if _has_words(node)]
    if texts and all(
        node.kind == "code" and node.info in ("markdown", "md", "", "text", "yaml") for node in texts
    ):
        document.unwrap(texts)
    return document


def _has_words(node: Node) -> bool:
    if node.kind == "heading":
        return False
    lines = (_BOX.sub("", line) for line in node.text.split("\n") if not re.match(r"\s*#(?!\d)", line))
    return any(re.search(r"[^\W_]", line) for line in lines) or any(map(_has_words, node.children))


def _is_listed(item: Node) -> bool:
    return bool(re.match(r"name:", item.text) and re.search(r"\n(prompt|interval):", item.text))


def _title(text: str) -> str:
    return one_line(re.sub(r"\*\*|__|^(?i:command|remind): *", "", _BOX.sub("", text.split("\n")[0])), 80)


def _stands_apart(job: Job, defaults: Fields) -> bool:
    """An ordinary section always stays in view: it may hold rules for the others."""
    own_cadence = job.schedule and job.schedule != defaults.get("schedule")
    return bool(own_cadence or job.gated or job.after or job.paused or job.snoozed_until or not job.prompt)
