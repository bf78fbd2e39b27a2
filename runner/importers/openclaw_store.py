"""Where OpenClaw keeps its jobs: one JSON file, that file with a state file beside it, or SQLite."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from runner.core.errors import BrokenFile
from runner.importers import reading

_MAGIC = b"SQLite format 3\0"


def is_database(path: Path) -> bool:
    if path.suffix == ".sqlite":
        return True
    try:
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def from_json(path: Path) -> list[Any]:
    entries = list(reading.all_records([path]))
    sidecar = path.with_name(path.name.replace(".json", "-state.json", 1))
    if sidecar != path and sidecar.is_file():
        # The ids are keys here, so they must not be tidied.
        states = reading.table(reading.load(sidecar), "jobs")
        for entry in map(reading.table, entries):
            if state := reading.table(states, str(entry.get("id", entry.get("job_id"))), "state"):
                entry["state"] = reading.tidy(state)
    return entries


def from_database(path: Path) -> list[Any]:
    """The jobs, each with its notes under `scratch`."""
    # Without a write-ahead log there is no writer, and SQLite must be kept from making one to read.
    mode = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
            database.row_factory = sqlite3.Row
            rows, notes = _rows(database, "cron_jobs"), _rows(database, "cron_job_scratch")
    except sqlite3.Error as error:
        raise BrokenFile(str(path), 0, f"cannot be read as a SQLite database: {error}.") from None
    if rows is None:
        raise BrokenFile(str(path), 0, "has no table cron_jobs, in which OpenClaw keeps its jobs.")
    if rows and not rows[0].keys() >= {"job_id", "job_json"}:
        message = "has a table cron_jobs without job_id and job_json. Update OpenClaw, and start it once."
        raise BrokenFile(str(path), 0, message)
    scratch = {(row.get("store_key"), row.get("job_id")): row.get("content") for row in notes or ()}
    rows.sort(key=lambda row: order if isinstance(order := row.get("sort_order"), int) else 0)
    return [_entry(row, scratch.get((row.get("store_key"), row["job_id"])), path) for row in rows]


def _rows(database: sqlite3.Connection, table: str) -> list[dict[str, Any]] | None:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone():
        return None
    return [dict(row) for row in database.execute(f"SELECT * FROM {table}")]


def _entry(row: dict[str, Any], scratch: object, path: Path) -> Any:
    try:
        entry = {"id": row["job_id"], **json.loads(row["job_json"])}
        entry |= {"state": json.loads(row.get("state_json") or "null") or entry.get("state")}
        enabled = entry.get("enabled") if row.get("enabled") is None else row["enabled"]
        return reading.tidy(entry | {"enabled": enabled, "scratch": scratch})
    except (ValueError, TypeError, RecursionError):
        return BrokenFile(str(path), 0, f"the job {row['job_id']} is not valid JSON.")
