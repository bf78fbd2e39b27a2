"""Writing to tasks.md and notes. Each edit changes only the lines that it must."""

import re
from collections.abc import Iterable, Mapping
from datetime import tzinfo

from runner.core.errors import Invalid
from runner.core.fields import Fields
from runner.core.job import SHELL_FIELDS, Job
from runner.core.message import one_line, printable
from runner.core.state import Mark
from runner.files import editing
from runner.files.tasks_file import DUE, Task, TaskFile
from runner.system.workspace import Workspace

_NOT_ONE = "The text would not read back as one entry."


class TaskEditor(TaskFile):
    """Collects edits against the text as it was read, and applies them together."""

    def __init__(self, text: str, label: str, zone: tzinfo, *, todos_only: bool = False) -> None:
        super().__init__(text, label, zone, todos_only=todos_only)
        self._end = editing.line_end(text)
        self._lines = list(self.document.lines)
        self._added: dict[int, list[str]] = {}
        # A copy of a finished task may still carry its id; the open one is meant.
        ranked = sorted(self.tasks, key=lambda task: (not task.closed, -task.first))
        self._named = {task.job.id: task for task in ranked if task.job and task.job.named}
        self._unnamed: dict[str, list[Task]] = {}
        for task in self.tasks:
            if task.job and not task.job.named and not task.closed:
                self._unnamed.setdefault(task.job.content, []).append(task)

    def find(self, job: Job) -> Task | None:
        """The task that a job was read from, if it is still there. Each is found once."""
        if task := self._named.get(job.id):
            return task
        alike = self._unnamed.get(job.content, [])
        task = min(alike, key=lambda t: (t.title != job.name, abs(t.first + 1 - job.line)), default=None)
        if task:
            alike.remove(task)
        return task

    def set(self, task: Task, fields: Mapping[str, str]) -> None:
        for key, value in fields.items():
            if field := task.fields.get(key):
                self._replace(task, key, field.value, value)
            elif task.checkbox:
                self._change(task.first, r"(?=( \^\w+)?\s*$)", f" {key}: {value}")
            else:
                self._added.setdefault(task.last, []).append(f"{self._prefix(task)}{key}: {value}")

    def tick_box(self, task: Task, mark: str) -> None:
        self._change(task.first, r"\[.?\]", f"[{mark}]")

    def text(self) -> str:
        lines = list(self._lines)
        for index, added in self._added.items():
            ended = lines[index].endswith(("\n", "\r"))
            lines[index] += "".join(line + self._end if ended else self._end + line for line in added)
        return "".join(lines)

    def _replace(self, task: Task, key: str, old: str, new: str) -> None:
        field = task.fields[key]
        if key == "due" and (parts := DUE.fullmatch(old)):
            old = parts[1]
        if "[[" in old:
            day, _, clock = new.partition(" ")
            new = f"[[{day}]] {clock}".strip()
        line = self._lines[field.first]
        if task.checkbox:
            marker = r"(?:due|deadline|date|[📅📆🗓])" if key == "due" else re.escape(key[-5:])
            found = re.search(rf"{marker}\W*?(?={re.escape(old)})", line, re.IGNORECASE)
        else:
            found = re.search(r"[:：]+(?:\*\*|__)?[^\S\r\n]*", line)
        start = found.end() if found else line.find(old)
        head, tail = line[:start], line[start:].removeprefix(old.split("\n")[0])
        self._lines[field.first] = f"{head}{' ' * head.endswith(':')}{new}{tail}"
        for index in range(field.first + 1, field.last + 1):
            self._lines[index] = ""
        if task.last == field.last > field.first:
            self._added[field.first] = self._added.pop(task.last, [])
            task.last = field.first

    def _change(self, index: int, pattern: str, new: str) -> None:
        self._lines[index] = re.sub(pattern, lambda _: new, self._lines[index], count=1)

    def _prefix(self, task: Task) -> str:
        """The bullet and indent of the task's own fields; a numbered list counts on."""
        first = min(field.first for field in task.fields.values())
        number = len(task.fields) + len(self._added.get(task.last, []))
        return re.sub(r"\d+", lambda match: str(int(match[0]) + number), self.document.prefix(first))


def settle(workspace: Workspace, marks: Iterable[Mark], zone: tzinfo) -> None:
    """Write results back. Doing so twice changes nothing."""

    def change(text: str) -> str:
        editor = TaskEditor(text, workspace.label(workspace.tasks), zone)
        for mark in marks:
            task = editor.find(mark.job)
            if not task or not task.job or task.closed:
                continue
            fields = {} if task.job.named else {"id": mark.job.id}
            # A task that was given another date meanwhile stays open for that date.
            editor.set(task, fields | mark.fields if task.job.due == mark.job.due else fields)
        return editor.text()

    editing.rewrite(workspace, workspace.tasks, change)


def render_todo(title: str, fields: Fields) -> str:
    """A checkbox item. Its title is checked by reading it back, in `append`."""
    tags = "".join(f" #{tag}" for tag in fields.get("tags", ()))
    keys = [key for key in ("due", "recurring", "snoozed_until", "deliver") if fields.get(key)]
    values = "".join(f" {key}: {_inline(fields[key])}" for key in keys)
    priority = {"HIGH": " ⏫", "LOW": " 🔽"}.get(fields.get("priority", ""), "")
    return f"- [ ] {_escaped(title)}{tags}{priority}{values}\n"


def render_task(title: str, fields: Fields) -> str:
    lines = [f"### [{fields.get('priority') or 'NORMAL'}] {_escaped(title)}"]
    for key, value in fields.items():
        if key == "priority" or value in (None, "", (), []):
            continue
        text = printable(_inline(value, ", ")).strip()
        if "\n" in text or "<!--" in text or (key in SHELL_FIELDS and "`" in text):
            fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", text)), default=0))
            lines += [f"- {key}:", *(f"  {line}".rstrip() for line in (fence, *text.split("\n"), fence))]
        else:
            lines.append(f"- {key}: `{text}`" if key in SHELL_FIELDS else f"- {key}: {text}")
    return "\n".join(lines) + "\n"


def read_back(block: str, zone: tzinfo) -> Job:
    """The job that a rendered entry will be read as."""
    file = TaskFile(block, "", zone)
    if file.problems or len(file.tasks) != 1 or not file.tasks[0].job:
        raise Invalid(file.problems[0].message if file.problems else _NOT_ONE)
    return file.tasks[0].job


def append(workspace: Workspace, blocks: list[str], zone: tzinfo) -> list[Job]:
    """Add rendered entries above any Done section. Nothing is written unless each reads back as one entry."""
    label, added = workspace.label(workspace.tasks), list[Job]()

    def change(text: str) -> str:
        old = TaskFile(text, label, zone)
        lines, end = old.document.lines, editing.line_end(text)
        at = len(lines) if old.first_closed is None else old.first_closed
        head, tail = "".join(lines[:at]), "".join(lines[at:])
        head += end * (bool(head) and not head.endswith(("\n", "\r")))
        start, previous = len(editing.split_lines(head)), lines[at - 1] if at else ""
        for block in blocks:
            joins_list = block.startswith("- [") and previous.startswith("- [")
            head += end * (bool(previous.strip()) and not joins_list) + block.replace("\n", end)
            previous = block
        stop = len(editing.split_lines(head))
        new = TaskFile(text := head + end * bool(tail) + tail, label, zone)
        if problem := next((p for p in new.problems if start < p.line <= stop), None):
            raise Invalid(problem.message)
        added[:] = [
            task.job for task in new.tasks if start <= task.first < stop and task.job and not task.closed
        ]
        if len(added) != len(blocks):
            raise Invalid(str(old.problems[-1]) if old.problems else _NOT_ONE)
        return text

    editing.rewrite(workspace, workspace.tasks, change)
    return added


def _inline(value: object, separator: str = ",") -> str:
    if isinstance(value, list | tuple):
        return separator.join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _escaped(title: str) -> str:
    return one_line(title, 500).replace("<!--", "\\<!--")
