"""What has happened: run records, the journal, and why."""

import os
from collections.abc import Iterator
from heapq import nlargest
from itertools import islice

from runner.core import dates
from runner.core.job import HEARTBEAT, Job
from runner.core.state import Record
from runner.files import journal as journal_file
from runner.files import records
from runner.files.journal import Entry
from runner.ops import events, jobs, stats
from runner.ops import why as reasons
from runner.ops.session import Session


def runs(session: Session, name: str = "", limit: int = 10) -> list[Record]:
    """The newest records of a job, also of one that is gone; of all jobs without a name."""
    workspace = session.workspace
    root = workspace.runs
    folders = [entry.name for entry in os.scandir(root) if entry.is_dir()] if root.is_dir() else []
    if name:
        job, folder = (name, name) if name in folders else _resolve(session, name, folders)
        if job != folder:
            return list(islice(_runs_of_check(session, job, folder), limit))
        folders = [folder]
    found = ((file, folder) for folder in folders for file in records.names(root / folder)[:limit])
    newest = (records.read(workspace, f"{folder}/{file}") for file, folder in nlargest(limit, found))
    return [record for record in newest if record]


def _runs_of_check(session: Session, check: str, folder: str) -> Iterator[Record]:
    """Those that it took part in, each with its own status, and without the errors of others."""
    workspace = session.workspace
    for file in records.names(workspace.runs / folder):
        record = records.read(workspace, f"{folder}/{file}")
        if record is None or not isinstance(names := record.meta.get("jobs"), list) or check not in names:
            continue
        if isinstance(statuses := record.meta.get("statuses"), dict):
            record.meta["status"] = statuses[check]
            if statuses[check] in ("ok", "quiet"):
                record.sections.pop("Error", None)
        yield record


def _resolve(session: Session, name: str, folders: list[str]) -> tuple[str, str]:
    """A job's id, and the folder of its records."""
    known = session.look().definitions.jobs
    found = jobs.resolve(
        name, dict.fromkeys((HEARTBEAT, *folders), "") | {j.id: j.name for j in known.values()}
    )
    return found, known[found].run_name if found in known else found


def record(session: Session, path: str) -> Record:
    """`path` is as in `Record.path`."""
    root = session.workspace.runs.resolve()
    found = (
        "\0" not in path
        and (root / path).resolve().is_relative_to(root)
        and records.read(session.workspace, path)
    )
    if not found:
        raise jobs.NotFound("There is no such record. Old ones are removed; see keep_runs in config.toml.")
    return found


def journal(session: Session, limit: int = 20, job: str = "") -> list[Entry]:
    """The last entries, oldest first. `job` is an id, or the start of one."""
    entries = (entry for entry in journal_file.entries(session.workspace) if entry.job.startswith(job))
    return list(islice(entries, limit))[::-1]


def why(session: Session, name: str) -> dict[str, str]:
    """A sentence or two for a job; for `heartbeat`, for each of its checks."""
    view = session.look()
    known = view.definitions.jobs
    if name == HEARTBEAT and name not in known:
        chosen = [job for job in known.values() if job.source == "check"]
    elif name not in known and name in view.facts.ledger.jobs:
        return {name: reasons.explain_absence(view, name)}
    else:
        chosen = [jobs.find(view, name)]
    midnight = dates.parse_moment(f"{view.facts.today} 00:00").at(0, view.facts.zone)
    today = (
        stats.by_job(session, midnight, {job.id for job in chosen})
        if any(j.needs_model for j in chosen)
        else {}
    )

    def calls(job: Job) -> str:
        if not job.needs_model:
            return ""
        paid = today[job.id].looks - today[job.id].free if job.id in today else 0
        return f" {paid} of today's turns needed a model." if paid else " No model call today."

    def waiting(job: Job) -> str:
        text = events.waiting(session.context(), job, view.agenda.states[job.id].gates) if job.gated else ""
        return f" {text}" if text else ""

    return {job.id: reasons.explain(view, job) + calls(job) + waiting(job) for job in chosen}
