"""From the files as they are written to the files as they are trusted."""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from runner.core.errors import BrokenFile
from runner.core.job import Job
from runner.engine import readings
from runner.engine.context import Context
from runner.engine.readings import Parse, Reading
from runner.trust.reminders import is_plain_reminder

if TYPE_CHECKING:
    from runner.files.heartbeat_file import HeartbeatFile


def screen(context: Context, written: Mapping[Path, Reading]) -> dict[Path, Reading]:
    jobs = [job for reading in written.values() for job in reading.jobs if job.after or job.pair]
    followed = {name for job in jobs for name in job.after}
    paired = {job.pair for job in jobs if job.pair}
    heartbeat, trusted = context.workspace.heartbeat, dict(written)
    for path, reading in written.items():
        if reading.text is None:
            continue
        if path == heartbeat:
            parse = readings.parser(context, path)
            is_harmless = partial(_adds_only_reminders, parse, followed)
            text = context.screen.prose(path, reading.text, is_harmless)
            trusted[path] = reading if text == reading.text else _in_place_of(reading, parse, text, context)
        else:
            read_jobs = partial(_jobs_and_broken, context, path)
            kept = context.screen.jobs(path, reading.text, reading.jobs, read_jobs, followed, paired)
            trusted[path] = reading if kept is reading.jobs else replace(reading, jobs=kept)
    return trusted


def prose(context: Context, path: Path) -> str:
    """A file that a model is given whole. Raises BrokenFile."""
    return context.screen.prose(path, context.parsed(path, str), lambda _, written: not written.strip())


def _jobs_and_broken(context: Context, path: Path, text: str) -> tuple[list[Job], list[str]]:
    reading = readings.parser(context, path)(text)
    return reading.jobs, reading.broken


def _in_place_of(written: Reading, parse: Parse, text: str, context: Context) -> Reading:
    """Errors are those of the file as written, since only there can they be mended."""
    try:
        return replace(parse(text), problems=written.problems)
    except BrokenFile:
        label = context.workspace.label(context.workspace.heartbeat)
        return Reading(problems=written.problems, broken=[label])


def _adds_only_reminders(parse: Parse, followed: Collection[str], trusted: str, written: str) -> bool:
    """Whether HEARTBEAT.md has at most lost whole checks and gained plain reminders."""
    try:
        old, new = parse(trusted), parse(written)
    except BrokenFile:
        return False
    if new.heartbeat is None or old.heartbeat is None or not written.strip():
        return not written.strip()
    plain = [job for job in new.jobs if is_plain_reminder(job) and job.id not in followed]
    of_reminders = {index for check in new.heartbeat.entries if check.job in plain for index in check.lines}
    lines = {line for index, line in enumerate(new.heartbeat.document.visible) if index not in of_reminders}
    known = [_unplaced(job) for job in old.jobs]
    return (
        {line for line in lines if line.strip()} <= set(old.heartbeat.document.visible)
        and _rules(new.heartbeat) == _rules(old.heartbeat)
        and new.heartbeat.beat == old.heartbeat.beat
        and not new.broken
        and all(job in plain or _unplaced(job) in known for job in new.jobs)
    )


def _rules(file: "HeartbeatFile") -> list[str]:
    """The lines that are neither part of a check nor a heading."""
    of_checks = {index for check in file.entries for index in check.lines}
    others = (line for index, line in enumerate(file.document.visible) if index not in of_checks)
    return [line for line in others if line.strip() and not line.startswith("#")]


def _unplaced(job: Job) -> Job:
    return replace(job, line=0, wording="")
