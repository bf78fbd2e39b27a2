"""Bringing in the jobs of another scheduler."""

import os
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path

from runner.core.errors import RunnerError
from runner.core.state import Ledger
from runner.engine.context import Context
from runner.engine.view import take_in
from runner.importers.moving import move_in
from runner.importers.report import Report
from runner.ops import limits, writing
from runner.ops.session import Session
from runner.system.store import Damaged


def run(session: Session, path: str | os.PathLike[str], *, tool: str = "", dry_run: bool = False) -> Report:
    """Import a store, or a tool's folder. A dry run reads outside the project, so it is guarded too."""
    limits.person_only(session, "import jobs")
    if dry_run:
        if (context := session.context()).broken:
            raise RunnerError(str(context.broken))
        return _move(context, Path(path), tool, dry_run=True)
    with writing.editing(session) as context:
        report = _move(context, Path(path), tool, dry_run=False)
        # From here on the jobs count as seen, so a run that falls before the first tick is not lost.
        if added := {item.id for item in report.items if item.id and item.status in ("added", "paused")}:
            take_in(context, only=added)
        return report


def _move(context: Context, path: Path, tool: str, *, dry_run: bool) -> Report:
    ledger = Ledger()
    with suppress(Damaged):
        ledger = context.store.read()
    return move_in(
        context.workspace,
        path,
        tool=tool,
        dry_run=dry_run,
        config=context.config,
        zone=context.zone,
        host=_host_zone(context),
        now=context.clock(),
        ledger=ledger.jobs,
        env=context.environ,
    )


def _host_zone(context: Context) -> tzinfo:
    """The other tool knew nothing of the workspace's zone, which serves only if the host's is unclear."""
    import tzlocal

    try:
        return tzlocal.reload_localzone()
    except (LookupError, ValueError):
        return context.zone
