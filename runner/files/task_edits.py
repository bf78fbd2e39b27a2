"""Writing to tasks.md and notes. Each edit changes only the lines that it must."""

import re
from collections.abc import Iterable, Mapping
from datetime import tzinfo

from runner.core.errors import Invalid
from runner.core.fields import read_priority
from runner.core.job import Job
from runner.core.state import Mark
from runner.files import editing, task_dates, task_status, task_text, todos
from runner.files.comments_and_fences import LINE, SPACES
from runner.files.entries import Field, field_value
from runner.files.task_text import render_task, render_todo
from runner.files.tasks_file import Task, TaskFile, memo_for
from runner.system.workspace import Workspace

__all__ = ["TaskEditor", "append", "read_back", "render_task", "render_todo", "write_marks"]

_NOT_ONE = "The text would not read back as one entry."
_KEYWORDS = {" ": "TODO", "x": "DONE", "-": "CANCELED"}


class TaskEditor(TaskFile):
    """Collects edits against the text as it was read, and applies them together."""

    def __init__(self, text: str, label: str, zone: tzinfo, *, todos_only: bool = False) -> None:
        super().__init__(text, label, zone, todos_only=todos_only)
        self._end = editing.line_end(text)
        self._lines = list(self.document.lines)
        self._added: dict[int, list[str]] = {}
        self._above: dict[int, str] = {}
        # A copy of a finished task may still carry its id; the open one is meant.
        ranked = sorted(self.tasks, key=lambda task: (not task.closed, -task.first))
        self._named = {task.job.id: task for task in ranked if task.job and task.job.named}
        self._unnamed: dict[str, dict[tuple[str, int], Task]] = {}
        for task in self.tasks:
            if task.job and not task.job.named and not task.closed:
                self._unnamed.setdefault(task.job.content, {})[task.title, task.first + 1] = task

    def find(self, job: Job) -> Task | None:
        """The task that a job was read from, if it is still there. Each is found once."""
        if task := self._named.get(job.id):
            return task
        if not (alike := self._unnamed.get(job.content)):
            return None
        place = (job.name, job.line)
        if place not in alike:
            place = min(alike, key=lambda other: (other[0] != job.name, abs(other[1] - job.line)))
        return alike.pop(place)

    def set(self, task: Task, fields: Mapping[str, str]) -> None:
        """Give each field a one-line value. A date keeps the form and the zone that it was written in."""
        for key, value in fields.items():
            if field := task.fields.get(key):
                self._replace(key, field, value)
            elif task.checkbox:
                self._add_inline(task.first, task_text.inline_field(key, value))
            else:
                self._add_field(task, [f"{key}: {value}"])

    def put(self, task: Task, key: str, value: object) -> None:
        """Give a heading's field any value, in a code fence if it needs one."""
        first, *others = task_text.field_lines(key, value)
        if (field := task.fields.get(key)) is None:
            self._add_field(task, [first, *others])
            return
        prefix = self.document.prefix(field.first)
        self.remove(task, key)
        self._lines[field.first] = "".join(line + self._end for line in _item(prefix, [first, *others]))

    def remove(self, task: Task, key: str) -> None:
        if (field := task.fields.get(key)) is None:
            return
        if field.inline:
            self._swap(field.first, field.inline, "")
        else:
            self._lines[field.first : field.last + 1] = [""] * (field.last + 1 - field.first)

    def tick_box(self, task: Task, mark: str) -> None:
        line, start = self._lines[task.first], len(self.document.prefix(task.first))
        is_logseq = re.match(todos.KEYWORD, line[start:])
        old, new = (todos.KEYWORD, _KEYWORDS[mark]) if is_logseq else (todos.BOX, f"[{mark}]")
        self._lines[task.first] = re.sub(old, new, line, count=1)

    def retitle(self, task: Task, title: str, priority: str = "") -> None:
        """Rewrite a task's first line. `priority` replaces the one in a heading's brackets."""
        parts = LINE.match(self.document.visible[task.first])
        old = parts[3].strip() if parts else ""
        if not task.checkbox:
            tag = task_status.TAGGED_TITLE.fullmatch(old)
            tags = [f"[{priority}]"] if priority else [f"[{tag[1]}]"] if tag and _is_priority(tag[1]) else []
            self._swap(task.first, old, " ".join([*tags, task_text.heading_title(title)]))
        elif box := re.match(rf"(?:{todos.BOX}|{todos.KEYWORD})\s*", old):
            words = old[box.end() :]
            fields = todos.read_inline(words, 0).written
            self._swap(task.first, old, box[0] + " ".join([task_text.todo_title(title), *fields]))

    def text(self) -> str:
        lines = list(self._lines)
        for index, above in self._above.items():
            lines[index] = above + lines[index]
        for index, added in self._added.items():
            # Words right under a new item would read as part of it.
            following = "".join(self.document.visible[index + 1 : index + 2])
            if re.match(r"\s*+[^#]", following) and not self.document.prefix(index + 1).strip():
                added = [*added, ""] if following.strip("-*_ ") else added
            ended = not lines[index] or lines[index].endswith(("\n", "\r"))
            lines[index] += "".join(line + self._end if ended else self._end + line for line in added)
        return "".join(lines)

    def _swap(self, index: int, old: str, new: str) -> None:
        """Replace words in a line. Those that are taken out take the space before them along."""
        line = self._lines[index]
        if (at := line.translate(SPACES).find(old)) >= 0:
            head = line[:at] if new or not line[:at].strip() else line[:at].rstrip(" ")
            self._lines[index] = head + new + line[at + len(old) :]

    def _replace(self, key: str, field: Field, new: str) -> None:
        whole = field_value(key, field)
        old = field.value
        if key in (*task_dates.DAY_KEYS, "clock"):
            old, new = task_text.replaced_date(task_dates.split_due(whole)[0].strip("`*"), new)
        if field.inline.startswith(("+", ".+")):
            # Logseq's repeater stands inside its date, where no words may.
            self._swap(field.first, field.inline, "")
            self._add_inline(field.first, task_text.inline_field(key, new))
        elif field.inline:
            head, found, tail = field.inline.rpartition(old) if old else ("", "", "")
            keeps_form = found and not (key == "priority" and "::" not in head)
            changed = head + new + tail if keeps_form else task_text.inline_field(key, new)
            self._swap(field.first, field.inline, changed)
            field.inline = changed
        else:
            self._replace_in_item(field, old, new, task_dates.split_due(whole)[1] if key == "due" else "")
        field.value = field.value.replace(old, new, 1)

    def _replace_in_item(self, field: Field, old: str, new: str, rule: str) -> None:
        line = self._lines[field.first]
        plain = line.rstrip("\r\n").translate(SPACES)
        colon = re.search(r"[:：]+(?:[*_`]{1,2}(?=\s))?\s*", plain)
        start = colon.end() if colon else 0
        if field.first == field.last and (at := plain.find(old, start)) >= 0:
            head, tail = line[:at], line[at + len(old) :]
        else:
            head, tail = line[:start], line[len(plain) :]
            if rule:
                new += f" (recurring: {rule})"
            for index in range(field.first + 1, field.last + 1):
                self._lines[index] = ""
        if head.endswith(":"):
            head += " "
        if not old and tail.strip():
            tail = f" {tail}"
        self._lines[field.first] = head + new + tail

    def _add_inline(self, index: int, words: str) -> None:
        """Before a comment or a block link, which must stay last."""
        line = self._lines[index]
        end = len(line.rstrip())
        visible = self.document.visible[index].rstrip()
        if "<!--" in line and line.translate(SPACES).startswith(visible):
            end = len(visible)
        if link := re.search(r" \^[\w-]+$", line[:end]):
            end = link.start()
        self._lines[index] = f"{line[:end]} {words}{line[end:]}"

    def _add_field(self, task: Task, lines: list[str]) -> None:
        """With the bullet and indent of the task's last field; a numbered list counts on."""
        field = max(task.fields.values(), key=lambda field: field.first)
        prefix, below = self.document.prefix(field.first), self.document.past_comment(task.last)
        if self._would_nest(below, field):
            above = "".join(line + self._end for line in _item(prefix, lines))
            self._above[field.first] = self._above.get(field.first, "") + above
            return
        added = self._added.setdefault(below, [])
        if not prefix.strip() and field.last > field.first:
            prefix += "- "
        added += _item(re.sub(r"\d+", lambda match: str(int(match[0]) + len(added) + 1), prefix), lines)

    def _would_nest(self, below: int, field: Field) -> bool:
        """Whether a new item after this line would take the user's next lines for part of its value."""
        lines = self.document.visible
        following = next((lines[i] for i in range(below + 1, len(lines)) if lines[i].strip()), "")
        return following.lstrip().startswith(">") or _indent(following) > _indent(lines[field.first])


def _item(prefix: str, lines: list[str]) -> list[str]:
    """A field's first line after its bullet, and the others under its words."""
    indent = " " * len(prefix.expandtabs(4))
    return [prefix + lines[0], *(indent + line if line else "" for line in lines[1:])]


def _is_priority(word: str) -> bool:
    try:
        return bool(read_priority(word))
    except Invalid:
        return False


def _indent(line: str) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())


def write_marks(workspace: Workspace, marks: Iterable[Mark], zone: tzinfo) -> None:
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


def read_back(block: str, zone: tzinfo) -> Job:
    """The job that a rendered entry will be read as."""
    file = TaskFile(block, "", zone)
    if file.errors or len(file.tasks) != 1 or not file.tasks[0].job:
        raise Invalid(file.errors[0].message if file.errors else _NOT_ONE)
    return file.tasks[0].job


def append(workspace: Workspace, blocks: list[str], zone: tzinfo) -> list[Job]:
    """Add rendered entries above any Done section. Nothing is written unless each reads back as one entry."""
    label, added = workspace.label(workspace.tasks), list[Job]()

    def change(text: str) -> str:
        old = TaskFile(text, label, zone, memo=memo_for(workspace, text, zone))
        lines, end = old.document.lines, editing.line_end(text)
        at = len(lines) if old.first_closed is None else old.first_closed
        head, tail = "".join(lines[:at]), "".join(lines[at:])
        if head and not head.endswith(("\n", "\r")):
            head += end
        start, previous = len(editing.split_lines(head)), lines[at - 1] if at else ""
        for block in blocks:
            joins_list = block.startswith("- [") and previous.startswith("- [")
            if previous.strip() and not joins_list:
                head += end
            head += block.replace("\n", end)
            previous = block
        stop = len(editing.split_lines(head))
        text = head + end + tail if tail else head
        new = TaskFile(text, label, zone, memo=memo_for(workspace, text, zone))
        if problem := next((p for p in new.errors if start < p.line <= stop), None):
            raise Invalid(problem.message)
        added[:] = [
            task.job for task in new.tasks if start <= task.first < stop and task.job and not task.closed
        ]
        if len(added) != len(blocks):
            raise Invalid(str(old.problems[-1]) if old.problems else _NOT_ONE)
        return text

    editing.rewrite(workspace, workspace.tasks, change)
    return added
