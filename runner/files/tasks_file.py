"""Reading tasks.md, and the to-dos in other notes."""

import re
from contextlib import suppress
from datetime import tzinfo

from msgspec import Struct

from runner.core import dates
from runner.core.errors import BrokenFile, Invalid, Problem
from runner.core.fields import Fields, build_job, fold, known_key, read_priority
from runner.core.job import Job, digest, slug
from runner.core.schedule import parse_schedule
from runner.files import todos
from runner.files.editing import MAX_ENTRIES
from runner.files.entries import Field, field_value, item_field, line_fields
from runner.files.markdown import Document, Node

TASK_KEYS = (
    "due",
    "recurring",
    "action",
    "assigned",
    "status",
    "completed",
    "outcome",
    "cronJobId",
    "created",
)
_SYNONYMS = {"duedate": "due", "deadline": "due", "repeat": "recurring", "assignee": "assigned"}
_SYNONYMS |= {"assignedto": "assigned", "schedule": "recurring", "prompt": "action"}
_MAKES_A_TASK = {"due", "recurring", "action", "assigned", "status", "cronJobId", "command", "remind"}
_TODO_KEYS = (
    "id",
    "tags",
    "priority",
    "recurring",
    "timezone",
    "deliver",
    "snoozed_until",
    "paused",
    "expires",
)
_CLOSED = {
    **dict.fromkeys(("done", "completed", "complete", "finished", "closed", "archive", "archived"), "done"),
    **dict.fromkeys(("cancelled", "canceled"), "cancelled"),
}
_OPEN = ("open", "pending", "todo", "new", "active", "scheduled", "inprogress", "doing", "failed", "")
_PAUSED = ("paused", "onhold", "blocked", "waiting")
_CLOSED_HEADING = re.compile(rf"\W*(?:recently )?({'|'.join(_CLOSED)})(?: tasks| items)?[\W\d]*(?:\(.*\))?")
_TITLE = re.compile(r"(?:\*\*)?\[(\w+| )\](?:\*\*)?\s*(.*)", re.DOTALL)
DUE = re.compile(r"(.*?)[\s,]*(?:[(（]\s*(?:recurring|repeats?)\s*[:：]?\s*(.*?)\s*[)）])?", re.I | re.DOTALL)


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
        for heading, body in sections:
            if heading and heading.level <= closed_level:
                closed, closed_level = "", 0
            task = heading and not self._todos_only and self._read_task(heading, body, closed)
            if (
                heading
                and not task
                and not closed
                and (match := _CLOSED_HEADING.fullmatch(dates.tidy(heading.text)))
            ):
                closed, closed_level = _CLOSED[match[1]], heading.level
                self.first_closed = heading.first if self.first_closed is None else self.first_closed
            # A checklist inside a field, such as the steps of an action, is part of that field.
            self._read_todos(
                [n for n in body if not (task and _holds_field(n))], closed or (task and task.closed) or ""
            )
            if len(self.tasks) > MAX_ENTRIES:
                raise BrokenFile(
                    self.label, 0, f"has more than {MAX_ENTRIES:,} entries. Archive some elsewhere."
                )

    def _read_task(self, heading: Node, body: list[Node], closed: str) -> Task | None:
        found, notes = self._split_fields(body)
        task = Task(title=heading.text, first=heading.first, last=heading.last, fields={}, closed=closed)
        errors = self._index(task, found)
        tag = _TITLE.fullmatch(task.title)
        has_priority = found and tag and tag[1].upper() in ("HIGH", "NORMAL", "LOW")
        if not (_MAKES_A_TASK & task.fields.keys() or has_priority or any(map(_is_task_typo, errors))):
            return None
        task.last = max(field.last for field in found)
        defaults: Fields = {"notes": notes} if notes else {}
        if tag and (word := tag[1].lower().replace("x", "done")) in _CLOSED:
            task.title, task.closed = tag[2], _CLOSED[word]
        elif tag:
            with suppress(Invalid):
                defaults["priority"], task.title = read_priority(tag[1].strip() or "NORMAL"), tag[2]
        if task.title.startswith(("~~", "✅")):
            task.closed = task.closed or "done"
        self._add(task, defaults, errors)
        return task

    def _split_fields(self, body: list[Node]) -> tuple[list[Field], str]:
        found, notes = [], []
        for node in body:
            if node.kind == "item" and (field := item_field(self.document, node)):
                found += self._unpack(field, node)
            elif node.kind == "text" and _MAKES_A_TASK & {_key(f.key) for f in line_fields(node)[:1]}:
                found += _with_continuations(node)
            elif node.kind != "code" or found:
                notes += self.document.visible[node.first : node.last + 1]
        return found, "\n".join(notes)

    def _unpack(self, field: Field, item: Node) -> list[Field]:
        """Fields that are nested under a one-line field, such as a date, stand for themselves."""
        if not item.children or _key(field.key) not in ("due", "recurring", "assigned", "status", "id"):
            return [field]
        own = Field(field.key, field.value.split("\n")[0], field.first, field.first)
        return [own, *self._split_fields(item.children)[0]]

    def _index(self, task: Task, found: list[Field]) -> list[Invalid]:
        errors = []
        for field in found:
            try:
                key = _SYNONYMS.get(fold(field.key)) or known_key(field.key, TASK_KEYS)
                key = _SYNONYMS.get(key, key) if key else None
                if key in task.fields:
                    raise Invalid(f"{field.key} is given twice.", field.key)
            except Invalid as error:
                key = None
                errors.append(error)
            task.fields[
                key or f"{field.key}{' ' * sum(f.key == field.key for f in task.fields.values())}"
            ] = field
        return errors

    def _read_todos(self, nodes: list[Node], closed: str) -> None:
        for node in nodes:
            box = todos.CHECKBOX.match(node.text) if node.kind == "item" else None
            if box and box[2]:
                title, fields = todos.read_inline(box[2], node.first)
                for child in node.children:
                    if (field := item_field(self.document, child)) and _key(field.key) in (
                        "due",
                        *_TODO_KEYS,
                    ):
                        fields[_key(field.key)] = field
                    elif child.kind != "code" and not todos.CHECKBOX.match(child.text):
                        nested = todos.read_inline(child.text, child.first)
                        fields = nested[1] | fields if not nested[0] else fields
                state = {"x": "done", "X": "done", "✓": "done", "✔": "done", "-": "cancelled"}.get(
                    box[1], closed
                )
                task = Task(
                    title=title or box[2], first=node.first, last=node.last, fields=fields, closed=state
                )
                task.checkbox = True
                self._add(task, {}, [])
            if node.children:
                self._read_todos(node.children, closed)

    def _add(self, task: Task, defaults: Fields, errors: list[Invalid]) -> None:
        self.tasks.append(task)
        try:
            self._read_status(task, defaults)
            if errors:
                raise errors[0]
            task.job = self._job(task, defaults)
        except Invalid as error:
            if not task.closed:
                wanted = {fold(error.field), _key(error.field)}
                lines = [f.first for key, f in task.fields.items() if wanted & {fold(f.key), key}]
                line = (
                    lines[-1] if lines else task.fields["due"].first if "recurring" in wanted else task.first
                )
                self.problems.append(Problem(self.label, line + 1, str(error)))

    def _read_status(self, task: Task, defaults: Fields) -> None:
        field = task.fields.get("status")
        status = re.sub(r"[\W\d_]|\(.*", "", dates.tidy(field.value)) if field else ""
        if (
            closed := next((state for word, state in _CLOSED.items() if status.startswith(word)), "")
            if status
            else ""
        ):
            task.closed = closed
        elif status in _PAUSED:
            defaults["paused"] = True
        elif field and status not in _OPEN:
            raise Invalid(
                f'status is "{field.value}", but must be open, paused, done or cancelled.', "status"
            )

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
        parts = DUE.fullmatch(values.pop("due", "") or scheduled)
        assert parts
        due, recurring = parts[1].strip("`"), values.pop("recurring", "") or parts[2] or ""
        due = "" if due.lower() in ("none", "-", "tbd", "n/a") else due
        recurring = "" if recurring.lower() in ("no", "none", "false", "-") else recurring
        if clock:
            due = f"{due} {clock}" if due and not re.match(r"\d{4}", clock) else clock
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
            if due and self._instant(completed) + (dates.DAY if whole_day else dates.MINUTE) <= self._instant(
                due
            ):
                return "" if status else "done" if whole_day else ""
        return "failed" if status else "done"


def _key(written: str) -> str:
    folded = fold(written)
    return _SYNONYMS.get(folded) or {"snoozeduntil": "snoozed_until", "cronjobid": "cronJobId"}.get(
        folded, folded
    )


def _is_task_typo(error: Invalid) -> bool:
    return any(f'"{key}"?' in str(error) for key in _MAKES_A_TASK)


def _holds_field(node: Node) -> bool:
    return node.kind == "item" and bool(node.children) and bool(line_fields(node)[:1])


def _with_continuations(paragraph: Node) -> list[Field]:
    """In a paragraph of fields, a line with no key goes on from the one above."""
    fields, lines = line_fields(paragraph), paragraph.text.split("\n")
    for field, following in zip(fields, [*fields[1:], None], strict=True):
        field.last = following.first - 1 if following else paragraph.last
        rest = lines[field.first + 1 - paragraph.first : field.last + 1 - paragraph.first]
        field.value = "\n".join([field.value, *rest])
    return fields
