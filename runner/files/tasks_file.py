"""Reading tasks.md, and the to-dos in other notes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import tzinfo

from msgspec import Struct

from runner.core import dates
from runner.core.errors import BrokenFile, Invalid, Problem
from runner.core.fields import Fields, build_job, fold, read_priority
from runner.core.job import Job, digest, slug
from runner.core.schedule import parse_schedule
from runner.files import task_fields, todos
from runner.files.editing import MAX_ENTRIES
from runner.files.entries import Field, field_value, item_field, line_fields
from runner.files.markdown import Document, Node, split_field
from runner.files.task_fields import MAKES_A_TASK, key_of

_TODO_KEYS = (
    *("id", "tags", "priority", "recurring", "timezone"),
    *("deliver", "snoozed_until", "paused", "expires"),
)
_CLOSED = {
    **dict.fromkeys(("done", "completed", "complete", "finished", "closed", "archive", "archived"), "done"),
    **dict.fromkeys(("cancelled", "canceled"), "cancelled"),
}
_OPEN = ("open", "pending", "todo", "new", "active", "scheduled", "inprogress", "doing", "failed", "")
_PAUSED = ("paused", "onhold", "blocked", "waiting")
_MARKS = {**dict.fromkeys("xX✓✔✅☑", "done"), **dict.fromkeys("-❌🚫", "cancelled")}
_CLOSED_WORD = rf"(?:{'|'.join(_CLOSED)})\b"
_WHEN = "this|last|past|week|month|year|today|yesterday|recently|earlier|in|on|q[1-4]|tasks|items|and|or"
_CLOSED_HEADING = re.compile(
    rf"[\W\d]*+(?:recently )?({_CLOSED_WORD})"
    rf"(?:[\W\d]*+(?:{_CLOSED_WORD}|(?:{_WHEN}|{'|'.join(dates.MONTHS)})\b))*+[^\w(]*+[\W\d]*?(?:\(.*\))?"
)
_TITLE = re.compile(r"(?:\*\*)?[\[【](\w+| )[\]】](?!\()(?:\*\*)?\s*(.*)", re.DOTALL)
_RECURRING = re.compile(r"[(（]\s*+(?:recurring|repeats?)\s*+[:：]?", re.IGNORECASE)


def split_due(value: str) -> tuple[str, str]:
    """The date and the schedule in `2027-01-11 09:00 (recurring: 0 9 * * MON)`."""
    if value.endswith((")", "）")) and (match := _RECURRING.search(value)):
        return value[: match.start()].rstrip(" \t\n,"), value[match.end() : -1].strip()
    return value.rstrip(" ,"), ""


class Task(Struct, kw_only=True, gc=False):
    """A heading with fields, or a checkbox item."""

    title: str
    first: int
    last: int
    checkbox: bool = False
    fields: dict[str, Field]
    """By their proper keys."""
    closed: str = ""
    """`done`, `cancelled` or `failed`."""
    job: Job | None = None
    """None if the task is broken."""

    @property
    def name(self) -> str:
        return self.fields["id"].value if "id" in self.fields else slug(self.title)


class TaskFile:
    def __init__(self, text: str, label: str, zone: tzinfo, *, todos_only: bool = False) -> None:
        self.document = Document(text, label, strict=not todos_only)
        self.label, self._zone, self._todos_only = label, zone, todos_only
        self.tasks: list[Task] = []
        self.problems = [] if todos_only else list(self.document.problems)
        self.first_closed: int | None = None
        """The line of the first heading such as Done."""
        self._read_sections()

    def _read_sections(self) -> None:
        sections: list[tuple[Node | None, list[Node]]] = [(None, [])]
        for node in self.document.nodes:
            if node.kind == "heading":
                sections.append((node, []))
            else:
                sections[-1][1].append(node)
        closed, closed_level = "", 0
        bare: Node | None = None
        for heading, body in sections:
            if heading and heading.level <= closed_level:
                closed, closed_level = "", 0
            task = self._read_task(heading, body, closed, bare) if heading and not self._todos_only else None
            if heading and not task:
                match = None if closed else _CLOSED_HEADING.fullmatch(dates.tidy(heading.text[:100]))
                if match:
                    closed, closed_level = _CLOSED[match[1]], heading.level
                    self.first_closed = heading.first if self.first_closed is None else self.first_closed
            if heading and not (task and bare and heading.level == bare.level):
                bare = heading if not (task or body) and heading.level == closed_level else None
            if task:
                # A checklist inside a field, such as the steps of an action, is part of that field.
                inside = {line for f in task.fields.values() for line in range(f.first, f.last + 1)}
                body = list(_outside(body, inside))
            self._read_todos(body, closed, loose=not task)

    def _read_task(self, heading: Node, body: list[Node], closed: str, bare: Node | None) -> Task | None:
        """`bare` is a heading such as Done with nothing but headings of its own level after it."""
        found, notes = task_fields.split(self.document, body)
        fields, errors = task_fields.index(found)
        tag = _TITLE.fullmatch(heading.text)
        has_priority = found and tag and tag[1].upper() in ("HIGH", "NORMAL", "LOW")
        if not (MAKES_A_TASK & fields.keys() or has_priority or any(map(_is_task_typo, errors))):
            return None
        last = max(field.last for field in found)
        task = Task(title=heading.text, first=heading.first, last=last, fields=fields, closed=closed)
        defaults: Fields = {"notes": notes} if notes else {}
        _read_title(task, defaults)
        if bare and bare.level == heading.level:
            cause = f'this task follows "{bare.text}" at the same heading level, so it may be finished.'
            errors.append(Invalid(f"{cause} If so, give it one more #. If not, move it above that heading."))
        self._add(task, defaults, errors)
        return task

    def _read_todos(self, nodes: list[Node], closed: str, loose: bool) -> None:
        """`loose` says that the nodes belong to no task, so a date among them would never come up."""
        for node in nodes:
            box = todos.CHECKBOX.match(node.text) if node.kind == "item" else None
            if box and box[2]:
                self._read_todo(node, box[2], _MARKS.get(box[1], closed))
            elif loose and not (closed or self._todos_only) and node.kind in ("item", "text"):
                for field in line_fields(node):
                    if key_of(field.key) in ("due", "recurring"):
                        cause = f'{field.key} belongs to no task. Put a heading such as "### Title" above it.'
                        self.problems.append(Problem(self.label, field.first + 1, cause))
            if node.children:
                self._read_todos(node.children, closed, loose and not box)

    def _read_todo(self, node: Node, text: str, closed: str) -> None:
        title, fields = todos.read_inline(text, node.first + node.text.count("\n") - text.count("\n"))
        closed = closed or "done" * text.startswith("~~")
        for child in node.children:
            field = item_field(self.document, child) if child.kind != "code" else None
            key = key_of(field.key) if field else ""
            if field and key in ("due", *_TODO_KEYS):
                fields[key] = field
            elif key in ("action", "command") and not (closed or self._todos_only):
                cause = f'{key} is not run: a checkbox is your own to-do. A task starts with "### Title".'
                self.problems.append(Problem(self.label, child.first + 1, cause, warning=True))
            elif child.kind != "code" and not todos.CHECKBOX.match(child.text):
                words, nested = todos.read_inline(child.text, child.first)
                fields |= {} if words else {key: nested[key] for key in nested if key not in fields}
        task = Task(title=title or text, first=node.first, last=node.last, fields=fields, closed=closed)
        task.checkbox = True
        self._add(task, {}, [])

    def _add(self, task: Task, defaults: Fields, errors: list[Invalid]) -> None:
        self.tasks.append(task)
        if len(self.tasks) > MAX_ENTRIES:
            raise BrokenFile(self.label, 0, f"has more than {MAX_ENTRIES:,} entries. Archive some elsewhere.")
        try:
            self._read_status(task, defaults)
            if errors:
                raise errors[0]
            task.job = self._job(task, defaults)
        except Invalid as error:
            if not task.closed:
                self.problems.append(Problem(self.label, _line_of(task, error.field) + 1, str(error)))

    def _read_status(self, task: Task, defaults: Fields) -> None:
        flags = (field for field in task.fields.values() if field.key.lower() in ("done", "completed"))
        if any(field.value.lower() in ("true", "yes") for field in flags):
            task.closed = "done"
        if not (field := task.fields.get("status")):
            return
        status = re.sub(r"\(.*|[\W\d_]", "", dates.tidy(field.value))
        if closed := next((state for word, state in _CLOSED.items() if status.startswith(word)), ""):
            task.closed = closed
        elif status in _PAUSED or (not status and "⏸" in field.value):
            defaults["paused"] = True
        elif (mark := field.value.strip("[]*` \ufe0f")) in _MARKS and mark != "-":
            task.closed = _MARKS[mark]
        elif status not in _OPEN:
            cause = f'status is "{field.value}", but must be open, paused, done or cancelled.'
            raise Invalid(cause, "status")

    def _job(self, task: Task, defaults: Fields) -> Job:
        values = {key: field_value(key, field) for key, field in task.fields.items()}
        due, recurring = self._dates(task, values)
        assigned = values.pop("assigned", "").strip().lstrip("@")
        pair, completed, status = (values.pop(key, "") for key in ("cronJobId", "completed", "status"))
        values.pop("outcome", None)
        if completed and not (task.closed or task.checkbox or recurring or pair or values.get("after")):
            task.closed = self._closed_by(completed, due, fold(status))
        fields: Fields = defaults | values
        action = fields.pop("action", "")
        if "\n" in action and not (due or recurring or task.fields["action"].literal):
            _refuse_buried_date(action)
        to_do = assigned.lower() in ("user", "me") or not (
            action or fields.get("command") or fields.get("remind")
        )
        if to_do:
            text = f"{task.title}: {action}" if action else task.title
            fields = {key: fields[key] for key in _TODO_KEYS if key in fields} | {"remind": text}
        else:
            fields["prompt"] = action
            if created := fields.pop("created", ""):
                fields["created on"] = created
            if assigned.lower() not in ("", "heartbeat"):
                fields.setdefault("agent", assigned)
        fields |= {"schedule": recurring, "name": fields.get("name") or task.title}
        source = "todo" if to_do else "task"
        job = build_job(fields, source=source, file=self.label, line=task.first + 1, due=due, pair=pair)
        job.content = digest(due, job.prompt or job.command or job.remind)
        if to_do and job.snoozed_until and not recurring:
            job.due = max(filter(None, (due, job.snoozed_until)), key=self._instant)
        return job

    def _dates(self, task: Task, values: dict[str, str]) -> tuple[str, str]:
        scheduled, clock = (values.pop(key, "") if task.checkbox else "" for key in ("scheduled", "clock"))
        due, recurring = split_due(values.pop("due", "") or scheduled)
        due, recurring = due.strip("`*"), (values.pop("recurring", "") or recurring).strip("`")
        due = "" if due.lower() in ("none", "-", "tbd", "n/a") else due
        recurring = "" if recurring.lower() in ("no", "none", "false", "-") else recurring
        if clock:
            due = f"{due} {clock}" if due and not re.search(r"\d{4}", clock) else clock
        key = "due"
        try:
            moment = dates.parse_moment(due) if due else None
            key = "recurring"
            if recurring:
                parse_schedule(recurring, moment)
        except Invalid as error:
            if not (task.checkbox and key == "recurring" and due):
                raise Invalid(f"{key} {error}", key) from None
            if not task.closed:
                message = f"recurring {error} Only the due date is reminded of."
                self.problems.append(Problem(self.label, task.first + 1, message, warning=True))
            recurring = ""
        return due, recurring

    def _instant(self, text: str) -> float:
        moment = dates.parse_moment(text)
        return 0 if moment.relative else moment.at(0, self._zone)

    def _closed_by(self, completed: str, due: str, status: str) -> str:
        """A due date that was moved past the last run opens the task again."""
        if status not in ("", "failed") or completed.lower() in ("no", "false", "-"):
            return ""
        with suppress(Invalid):
            whole_day = dates.parse_moment(completed).clock is None
            over = self._instant(completed) + (dates.DAY if whole_day else dates.MINUTE)
            if due and over <= self._instant(due):
                return "done" if whole_day and not status else ""
        return "failed" if status else "done"


def _outside(nodes: list[Node], lines: set[int]) -> Iterator[Node]:
    for node in nodes:
        if node.first not in lines:
            yield node
        elif node.children:
            yield from _outside(node.children, lines)


def _read_title(task: Task, defaults: Fields) -> None:
    """Take a priority and a mark such as `[x]` or `[DONE]` off the title, in either order."""
    for _ in range(2):
        if not (tag := _TITLE.fullmatch(task.title)):
            break
        if closed := _CLOSED.get(tag[1].lower()) or _MARKS.get(tag[1]):
            task.title, task.closed = tag[2], closed
        elif tag[1] == " ":
            task.title = tag[2]
        elif "priority" not in defaults:
            with suppress(Invalid):
                defaults["priority"], task.title = read_priority(tag[1]), tag[2]
    if task.title.startswith(("~~", "✅")):
        task.closed = task.closed or "done"
    task.title = todos.unescape(task.title)


def _line_of(task: Task, key: str) -> int:
    wanted = key_of(key) or key
    lines = [field.first for name, field in task.fields.items() if wanted in (name, key_of(field.key))]
    if not lines and wanted == "recurring" and "due" in task.fields:
        return task.fields["due"].first
    return lines[-1] if lines and key else task.first


def _refuse_buried_date(action: str) -> None:
    for line in action.split("\n")[1:]:
        if (parts := split_field(line.lstrip(" \t-*+"))) and key_of(parts[0]) in ("due", "recurring"):
            raise Invalid(f"{parts[0]} is indented into the action. Make it an item of its own.", "action")


def _is_task_typo(error: Invalid) -> bool:
    return any(f'"{key}"?' in str(error) for key in MAKES_A_TASK)
