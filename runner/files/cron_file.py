"""Reading and editing cron.json. Entries that an edit does not touch keep their bytes."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from runner.core.errors import BrokenFile, Invalid, Problem
from runner.core.fields import Fields, build_job, fold
from runner.core.job import Job, digest, slug
from runner.core.state import Mark
from runner.files import editing
from runner.files.memo import Memo, memo_of
from runner.system.workspace import Workspace

LABEL = "cron.json"
VERSION = 1
EMPTY = '{"version": 1, "jobs": []}\n'
_LONGEST_IN_MEMO = 5000
_SPACE = re.compile(r"[ \t\r\n]*")
_UNFOLDED = re.compile(r"\{[ \t]*[\r\n]+([ \t]*)")
_SEPARATOR = re.compile(r"[ \t\r\n]*(,?)[ \t\r\n]*")


class _Repeated(dict[str, Any]):
    """An object with a key that occurs twice, of which JSON would silently keep the last."""

    key: str


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) == len(pairs):
        return found
    repeated = _Repeated(found)
    repeated.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return repeated


_decode = json.JSONDecoder(object_pairs_hook=_object).raw_decode


class CronFile:
    """The entries of the file, and where each lies in its text."""

    def __init__(self, text: str, memo: Memo[Job] | None = None) -> None:
        """With a memo, it serves only for `jobs`: an entry that the memo knows is its Job already."""
        self.text = text if text.strip() else EMPTY
        self._memo = memo
        self.entries: list[Any] = []
        self._spans: list[tuple[int, int]] = []
        self._open = self._close = -1
        try:
            self._scan()
        except json.JSONDecodeError as error:
            raise self._syntax_error(error) from None
        except (RecursionError, ValueError):
            raise BrokenFile(LABEL, 0, "is nested too deeply, or holds a number that is too long.") from None
        if self.text.lstrip().startswith("[") and any(_is_octo(entry) for entry in self.entries):
            cause = "is in Octo's format, which counts weekdays from Monday and in UTC."
            raise BrokenFile(LABEL, 1, f"{cause} Run `runner import` on it.")

    def jobs(self) -> tuple[list[Job], list[Problem], list[str]]:
        """The valid jobs, the errors, and the ids that the broken entries would have."""
        jobs, problems, broken = [], [], []
        line, position = 1, 0
        for entry, (start, end) in zip(self.entries, self._spans, strict=True):
            line, position = line + self.text.count("\n", position, start), start
            if isinstance(entry, Job):
                entry.line = line
                jobs.append(entry)
                continue
            try:
                jobs.append(to_job(entry, line))
            except Invalid as error:
                key_at = self.text.find(f'"{error.field}"', start, end) if error.field else -1
                problems.append(
                    Problem(LABEL, line + self.text.count("\n", start, max(start, key_at)), str(error))
                )
                broken.append(entry_name(entry))
                continue
            if self._memo and self._first_brace(start) == end:
                self._memo.add(self.text[start:end], jobs[-1])
        return jobs, problems, broken

    def render(self, entries: list[Any]) -> str:
        """The text with these entries. One that is the same object as before is copied as written."""
        text, spans, end = self.text, self._spans, editing.line_end(self.text)
        written = {
            id(entry): text[start:stop] for entry, (start, stop) in zip(self.entries, spans, strict=True)
        }
        lead = text[self._open : spans[0][0]] if spans else f"{end}  "
        tail = text[spans[-1][1] : self._close] if spans else end
        indent = lead.rpartition(end[-1])[2] if end[-1] in lead else ""
        unfolded = _UNFOLDED.match(text, spans[0][0]) if spans else None
        step = unfolded[1].removeprefix(indent) if unfolded else None
        gaps = {id(e): text[a[1] : b[0]] for e, a, b in zip(self.entries[1:], spans, spans[1:], strict=False)}
        parts: list[str] = []
        for entry in entries:
            parts.append(gaps.get(id(entry), f",{lead or ' '}") if parts else lead)
            if (part := written.get(id(entry))) is None:
                part = json.dumps(entry, ensure_ascii=False, indent=step).replace("\n", end + indent)
            parts.append(part)
        return f"{text[: self._open]}{''.join(parts)}{tail if entries else ''}{text[self._close :]}"

    def _skip(self, position: int) -> int:
        match = _SPACE.match(self.text, position)
        return match.end() if match else position

    def _scan(self) -> None:
        start = self._skip(0)
        if self.text[start] not in "[{":
            _decode(self.text, start)
            raise BrokenFile(LABEL, 1, f"must look like {EMPTY.strip()}")
        end = self._sequence(start, self._entry if self.text[start] == "[" else self._member)
        if self.text[start] == "[":
            self._open, self._close = start + 1, end - 1
        if self._skip(end) < len(self.text):
            raise json.JSONDecodeError("Extra data", self.text, self._skip(end))
        if self._open < 0:
            if not re.fullmatch(r'\s*\{\s*("version"\s*:\s*1\s*)?\}\s*', self.text):
                raise BrokenFile(
                    LABEL, 1, 'has no "jobs" list. If another tool wrote it, run `runner import` on it.'
                )
            self.text = EMPTY
            self._scan()

    def _sequence(self, start: int, element: Callable[[int], int]) -> int:
        """Walk an array or an object, and return where it ends."""
        text, closer = self.text, "]" if self.text[start] == "[" else "}"
        position = self._skip(start + 1)
        while not text.startswith(closer, position):
            gap = _SEPARATOR.match(text, element(position))
            assert gap
            position = gap.end()
            if bool(gap[1]) == text.startswith(closer, position):
                cause = "a stray comma" if gap[1] else "Expecting ',' delimiter"
                raise json.JSONDecodeError(cause, text, gap.start(1) if gap[1] else gap.start())
        return position + 1

    def _entry(self, start: int) -> int:
        end = self._first_brace(start)
        entry: object = self._memo.take(self.text[start:end]) if self._memo else None
        if entry is None:
            entry, end = _decode(self.text, start)
        self.entries.append(entry)
        self._spans.append((start, end))
        if len(self.entries) > editing.MAX_ENTRIES:
            raise BrokenFile(LABEL, 0, f"has more than {editing.MAX_ENTRIES:,} jobs.")
        return end

    def _first_brace(self, start: int) -> int:
        """Where most entries end. Only those are kept in the memo, since the others' ends take reading."""
        return self.text.find("}", start, start + _LONGEST_IN_MEMO) + 1

    def _member(self, start: int) -> int:
        key, colon = _decode(self.text, start)
        if not isinstance(key, str) or not self.text.startswith(":", colon := self._skip(colon)):
            raise json.JSONDecodeError("Expecting a key in quotes and a colon", self.text, start)
        position = self._skip(colon + 1)
        if fold(key) == "jobs":
            if self._open >= 0 or not self.text.startswith("[", position):
                raise BrokenFile(LABEL, editing.line_at(self.text, start), '"jobs" must be one list.')
            end = self._sequence(position, self._entry)
            self._open, self._close = position + 1, end - 1
            return end
        value, end = _decode(self.text, position)
        if fold(key) == "version" and value not in (VERSION, str(VERSION)):
            line = editing.line_at(self.text, start)
            raise BrokenFile(LABEL, line, f"has version {value}, but this runner reads version {VERSION}.")
        return end

    def _syntax_error(self, error: json.JSONDecodeError) -> BrokenFile:
        rest, before = self.text[error.pos :].lstrip(), self.text[: error.pos].rstrip()
        cause, line = error.msg.removesuffix(" at").removesuffix(" starting"), error.lineno
        if not rest:
            cause = "it ends too early"
        elif before.endswith(",") and rest[0] in "]},":
            cause, line = "a stray comma", editing.line_at(self.text, len(before) - 1)
        elif self.text[self._skip(error.pos)] in "\xa0\u3000":
            cause = "a no-break or wide space must be a plain one"
        elif rest.startswith(("//", "/*", "#")):
            cause = 'it allows no comments; use a key such as "comment"'
        elif rest.startswith("```"):
            cause = "take out the lines of the code fence"
        elif "escape" in cause:
            cause = "a backslash must be written twice"
        elif "control character" in cause:
            cause = "a closing quote is missing, or a line break in a text is not written \\n"
        elif rest[0] in "“”‘’'":
            cause = 'it needs straight double quotes (")'
        message = f"is not valid JSON: {cause[0].lower()}{cause[1:]}. Nothing in it runs until it is mended."
        return BrokenFile(LABEL, line, message)


def _is_octo(entry: object) -> bool:
    return isinstance(entry, dict) and "spec" in entry and "task" in entry


def entry_name(entry: object) -> str:
    """The id of an entry that may be broken."""
    fields = {fold(key): str(value) for key, value in entry.items()} if isinstance(entry, dict) else {}
    return fields.get("id") or slug(
        next(filter(None, map(fields.get, ("name", "prompt", "command", "remind"))), "")
    )


def to_job(entry: object, line: int = 0) -> Job:
    if not isinstance(entry, dict):
        raise Invalid('a job must be an object, like {"schedule": "every 2h", "command": "./backup.sh"}.')
    if isinstance(entry, _Repeated):
        raise Invalid(f"{entry.key} is given twice.", entry.key)
    job = build_job(entry, file=LABEL, line=line)
    if not job.named:
        job.content = digest(job.schedule, job.prompt or job.command or job.remind)
    return job


def locate(entries: list[Any], jobs: Iterable[Job]) -> dict[str, int]:
    """For each job that is still in the file, the index of its entry."""
    named = {job.id for job in jobs if job.named}
    unnamed: dict[tuple[str, str], list[str]] = {}
    for job in jobs:
        if not job.named:
            unnamed.setdefault((job.content, job.name), []).append(job.id)
    found: dict[str, int] = {}
    for index, entry in enumerate(entries):
        written = entry.get("id") if isinstance(entry, dict) else None
        if isinstance(written, str) and written.strip() and written.strip() not in named:
            continue
        try:
            job = to_job(entry)
        except Invalid:
            continue
        if job.named and job.id in named:
            found.setdefault(job.id, index)
        elif not job.named and (names := unnamed.get((job.content, job.name))):
            found[names.pop(0)] = index
    return found


def memo_for(workspace: Workspace, text: str) -> Memo[Job] | None:
    return memo_of(workspace, "cron", text, Job)


def read(workspace: Workspace) -> CronFile:
    return CronFile(editing.read(workspace.cron, LABEL))


def edit(workspace: Workspace, change: Callable[[list[Fields]], list[Fields]]) -> bool:
    """Replace the entries with `change(entries)`, which returns new dicts for the ones that it alters."""

    def rewritten(text: str) -> str:
        file = CronFile(text)
        entries = change(list(file.entries))
        if len(entries) > editing.MAX_ENTRIES:
            raise BrokenFile(LABEL, 0, f"would have more than {editing.MAX_ENTRIES:,} jobs.")
        return text if entries == file.entries else file.render(entries)

    return editing.rewrite(workspace, workspace.cron, rewritten)


def remove_finished(workspace: Workspace, marks: Iterable[Mark]) -> None:
    """Take out the one-shots that have succeeded, unless they were given a new time meanwhile."""
    jobs = {mark.job.id: mark.job for mark in marks}

    def without(entries: list[Fields]) -> list[Fields]:
        found = locate(entries, jobs.values()).items()
        spent = {index for name, index in found if to_job(entries[index]).schedule == jobs[name].schedule}
        return [entry for index, entry in enumerate(entries) if index not in spent]

    edit(workspace, without)
