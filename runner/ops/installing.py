"""Having the machine tick a workspace."""

import os
import shutil

from msgspec import Struct

from runner.core import dates
from runner.engine import owner
from runner.engine.calls import own_command
from runner.files import journal
from runner.ops import health, installs, limits, running, writing
from runner.ops.installs import Install, Via
from runner.ops.jobs import JobInfo
from runner.ops.session import Session
from runner.system import schedulers


class Installed(Struct, kw_only=True):
    via: Via
    entry: str
    """The crontab line, or the path of the unit."""
    left_to_run: list[str]
    """Commands that start the unit, if they could not be run from here."""
    first_tick: list[JobInfo]


def install(session: Session, via: Via = "cron", *, take_over: bool = False) -> Installed:
    limits.person_only(session, "install")
    workspace, key = session.workspace, installs.key(session.workspace)
    with writing.editing(session) as context:
        foreign = owner.is_foreign(workspace)
        if foreign and not take_over:
            raise owner.NotOwner
        path, env, left = (
            session.environ.get("PATH", os.defpath),
            installs.passed_on(session.environ),
            list[str](),
        )
        _remove(key, keep=via)
        if via == "cron":
            entry = schedulers.cron_line([*own_command(context), "tick", "--scheduled"], env)
            schedulers.set_cron_line(key, entry)
        else:
            write, place = (
                (schedulers.set_unit, schedulers.unit_path)
                if via == "systemd"
                else (schedulers.set_plist, schedulers.plist_path)
            )
            left, entry = (
                write(key, [*own_command(context), "serve", "--scheduled"], env | {"PATH": path}),
                str(place(key)),
            )
        installs.write(workspace, Install(str(workspace.root), via, path, session.clock()))
        if foreign and _ran_elsewhere(session):
            context.store.path.unlink(missing_ok=True)
        owner.take(workspace)
        return Installed(via=via, entry=entry, left_to_run=left, first_tick=running.dry_run(session).jobs)


def uninstall(session: Session) -> bool:
    """Says whether anything was installed. The files, and the mark of ownership, stay."""
    limits.person_only(session, "uninstall")
    removed = _remove(installs.key(session.workspace))
    installs.write(session.workspace, None)
    return removed


def _remove(key: str, keep: str = "") -> bool:
    removed = [
        keep != "cron" and bool(shutil.which("crontab")) and schedulers.set_cron_line(key, None),
        keep != "systemd" and schedulers.remove_unit(key),
        keep != "launchd" and schedulers.remove_plist(key),
    ]
    return any(removed)


def _ran_elsewhere(session: Session) -> bool:
    """Whether the journal went on after this copy's last tick. Its ledger would then repeat work."""
    newest = next(journal.entries(session.workspace), None)
    if newest is None:
        return False
    return dates.parse_moment(newest.when).at(0, session.context().zone) > (health.last_tick(session) or 0)
