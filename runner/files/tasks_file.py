"""Reading tasks.md, and the to-dos in other notes."""

import re
from collections.abc import Iterator
from datetime import tzinfo

from msgspec import Struct

from runner.core import dates
from runner.core.errors import BrokenFile, Invalid, Problem
from runner.core.fields import Fields
from runner.files import task_fields, task_job, task_status, todos
from runner.files.editing import MAX_ENTRIES
from runner.files.entries import item_field, line_fields
from runner.files.markdown import Document, Node
from runner.files.memo import Memo, memo_of
from runner.files.task import Task
from runner.files.task_dates import read_dates
from runner.files.task_fields import MAKES_A_TASK, key_of
from runner.system.workspace import Workspace

__all__ = ["Task", "TaskFile", "memo_for"]

_ZONE_SETTING = r"(?im)^(?:time[ _-]?zone|tz)[ \t]*[:：][ \t]*[\"']?([^\"'#\n]*)"


class Part(Struct, array_like=True, gc=False):
    """The entries of a heading, for the memo."""

    start: int
    tasks: list[Task]


class _Above(Struct, frozen=True):
    """What the headings above say of the next one."""

    closed: str = ""
    closed_level: int = 0
    bare: Node | None = None
    """A heading such as Done with nothing but headings of its own level after it."""


class TaskFile:
    def __init__(
        self, text: str, label: str, zone: tzinfo, *, todos_only: bool = False, memo: Memo[Part] | None = None
    ) -> None:
        self.document = Document(text, label, strict=not todos_only)
        self.label, self._zone, self._todos_only = label, zone, todos_only
        self.tasks: list[Task] = []
        self.problems = [] if todos_only else list(self.document.problems)
        self.first_closed: int | None = None
        """The line of the first heading such as Done."""
        self._defaults = self._read_frontmatter()
        above = _Above()
        for lines in self.document.parts():
            above = self._recall_or_read(lines, above, memo) if memo else self._read_part(lines, above)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.warning]

    def _read_frontmatter(self) -> Fields:
        frontmatter = self.document.frontmatter
        setting = re.search(_ZONE_SETTING, frontmatter) if frontmatter else None
        if not setting or not (name := setting[1].strip()):
            return {}
        try:
            self._zone = dates.parse_zone(name)
        except Invalid as error:
            line = self.document.body - frontmatter.count("\n", setting.start())
            if not self._todos_only:
                raise BrokenFile(self.label, line, f"timezone {error}") from None
            self.problems.append(Problem(self.label, line, f"timezone {error}", warning=True))
            return {}
        return {"timezone": name}

    def _recall_or_read(self, lines: range, above: _Above, memo: Memo[Part]) -> _Above:
        """The memo keeps only parts that have no fault and mean nothing to those below."""
        text = "".join(self.document.lines[lines.start : lines.stop])
        key = f"{above.closed} {above.closed_level} {self._defaults}\n{text}"
        if not above.bare and (part := memo.take(key)):
            for task in part.tasks:
                task.move(lines.start - part.start)
                self._append(task)
            part.start = lines.start
            return above
        known_tasks, known_problems = len(self.tasks), len(self.problems)
        below = self._read_part(lines, above)
        tasks = self.tasks[known_tasks:]
        has_fault = len(self.problems) > known_problems or any(task.errors for task in tasks)
        if below == above and not (above.bare or has_fault):
            memo.add(key, Part(lines.start, tasks))
        return below

    def _read_part(self, lines: range, above: _Above) -> _Above:
        sections: list[tuple[Node | None, list[Node]]] = [(None, [])]
        for node in self.document.nodes_of(lines):
            if node.kind == "heading":
                sections.append((node, []))
            else:
                sections[-1][1].append(node)
        for heading, body in sections:
            if heading:
                above = self._read_section(heading, body, above)
            else:
                self._read_todos(body, above.closed, loose=True)
        return above

    def _read_section(self, heading: Node, body: list[Node], above: _Above) -> _Above:
        closed, closed_level, bare = above.closed, above.closed_level, above.bare
        if heading.level <= closed_level:
            closed, closed_level = "", 0
        task = None if self._todos_only else self._read_task(heading, body, closed, bare)
        if not (task or closed) and (closed := task_status.closed_by_heading(heading.text)):
            closed_level = heading.level
            self.first_closed = heading.first if self.first_closed is None else self.first_closed
        if not (task and bare and heading.level == bare.level):
            bare = heading if not (task or body) and heading.level == closed_level else None
        if task:
            # A checklist inside a field, such as the steps of an action, is part of that field.
            inside = {line for f in task.fields.values() for line in range(f.first, f.last + 1)}
            body = list(_outside(body, inside))
        self._read_todos(body, closed, loose=not task)
        return _Above(closed, closed_level, bare)

    def _read_task(self, heading: Node, body: list[Node], closed: str, bare: Node | None) -> Task | None:
        found, notes = task_fields.split(self.document, body)
        fields, errors = task_fields.index(found)
        tag = task_status.TAGGED_TITLE.fullmatch(heading.text)
        has_priority = found and tag and tag[1].upper() in ("HIGH", "NORMAL", "LOW")
        if not (MAKES_A_TASK & fields.keys() or has_priority or any(map(_is_task_typo, errors))):
            return None
        last = max(field.last for field in found)
        task = Task(title=heading.text, first=heading.first, last=last, fields=fields, closed=closed)
        defaults: Fields = {"notes": notes} if notes else {}
        task_status.read_title(task, defaults)
        if bare and bare.level == heading.level:
            cause = f'this task follows "{bare.text}" at the same heading level, so it may be finished.'
            errors.append(Invalid(f"{cause} If so, give it one more #. If not, move it above that heading."))
        self._add(task, defaults, errors)
        return task

    def _read_todos(self, nodes: list[Node], closed: str, loose: bool) -> None:
        """`loose` says that the nodes belong to no task, so a date among them would never come up."""
        for node in nodes:
            box = todos.split_item(node.text) if node.kind == "item" else None
            if box and box[1]:
                self._read_todo(node, box[1], task_status.MARKS.get(box[0], closed))
            elif loose and not (closed or self._todos_only) and node.kind in ("item", "text"):
                for field in line_fields(node):
                    if key_of(field.key) in ("due", "recurring"):
                        cause = f'{field.key} belongs to no task. Put a heading such as "### Title" above it.'
                        self.problems.append(Problem(self.label, field.first + 1, cause))
            if node.children:
                self._read_todos(node.children, closed, loose and not box)

    def _read_todo(self, node: Node, text: str, closed: str) -> None:
        skipped_lines = node.text.count("\n", 0, node.text.index(text))
        inline = todos.read_inline(text, node.first + skipped_lines)
        if not closed and text.startswith("~~"):
            closed = "done"
        task = Task(title=inline.title or text, first=node.first, last=node.last, fields=inline.fields)
        task.checkbox, task.closed = True, closed
        for child in node.children:
            if child.kind != "code":
                self._read_child(task, child)
        self._add(task, {}, [])
        is_undated = task.job and not (task.closed or task.job.due or task.job.schedule or "\\" in text)
        if is_undated and (words := todos.unread_date(task.title)):
            cause = f'"{words}" is not read as its date, so no reminder comes. Write "due:" before the date.'
            self._warn(task.first, cause)

    def _read_child(self, task: Task, child: Node) -> None:
        """Take the fields from an item that is nested under a to-do."""
        field = item_field(self.document, child)
        key = key_of(field.key) if field else ""
        if field and key in ("due", *task_job.TODO_KEYS):
            task.fields[key] = field
        elif field and task_fields.is_time_of_day(field):
            task.fields["clock"] = field
        elif key in ("action", "command") and not (task.closed or self._todos_only):
            cause = f'{key} is not run: a checkbox is your own to-do. A task starts with "### Title".'
            self._warn(child.first, cause)
        elif not todos.split_item(child.text):
            nested = todos.read_inline(child.text, child.first)
            if not nested.title:
                task.fields = nested.fields | task.fields

    def _append(self, task: Task) -> None:
        self.tasks.append(task)
        if len(self.tasks) > MAX_ENTRIES:
            raise BrokenFile(self.label, 0, f"has more than {MAX_ENTRIES:,} entries. Archive some elsewhere.")

    def _add(self, task: Task, defaults: Fields, errors: list[Invalid]) -> None:
        self._append(task)
        when = read_dates(task)
        errors += when.errors
        try:
            task_status.read_status(task, defaults)
            if not errors:
                task.job = task_job.read_job(task, when, self._defaults | defaults, self.label, self._zone)
        except Invalid as error:
            errors.append(error)
        task.errors = tuple(errors)
        if task.closed:
            return
        for warning in when.warnings:
            self._warn(_line_of(task, warning.field), str(warning))
        if errors:
            causes = {
                (_line_of(task, error.field), str(error)) for error in errors + task_job.field_errors(task)
            }
            self.problems += [Problem(self.label, index + 1, cause) for index, cause in sorted(causes)]

    def _warn(self, index: int, cause: str) -> None:
        self.problems.append(Problem(self.label, index + 1, cause, warning=True))


def memo_for(workspace: Workspace, text: str, zone: tzinfo) -> Memo[Part] | None:
    """For tasks.md."""
    return memo_of(workspace, "tasks", text, Part, str(zone))


def _outside(nodes: list[Node], lines: set[int]) -> Iterator[Node]:
    for node in nodes:
        if node.first not in lines:
            yield node
        elif node.children:
            yield from _outside(node.children, lines)


def _line_of(task: Task, key: str) -> int:
    wanted = key_of(key) or key
    lines = [field.first for name, field in task.fields.items() if wanted in (name, key_of(field.key))]
    if not lines and wanted == "recurring" and "due" in task.fields:
        return task.fields["due"].first
    return lines[-1] if lines and key else task.first


def _is_task_typo(error: Invalid) -> bool:
    return any(f'"{key}"?' in str(error) for key in MAKES_A_TASK)
