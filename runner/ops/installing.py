"""Having the machine tick a workspace."""

import os
import shutil

from msgspec import Struct

from runner.core import dates
from runner.core.variables import CHAT_VARIABLE, RUN_VARIABLE
from runner.delivery import projects
from runner.engine import owner, trusting
from runner.files import journal
from runner.ops import health, install_record, limits, running, writing
from runner.ops.install_record import Install, Via
from runner.ops.jobs import JobInfo
from runner.ops.session import Session
from runner.system import schedulers
from runner.system.workspace import Workspace

_PLACE = "installed-at"


class Installed(Struct, kw_only=True):
    via: Via
    entry: str
    """The crontab line, or the path of the unit."""
    left_to_run: list[str]
    """Commands that start the unit, if they could not be run from here."""
    first_tick: list[JobInfo]
    trusted_branch: str = ""


def install(
    session: Session, via: Via = "cron", *, take_over: bool = False, trust_branch: str | None = None
) -> Installed:
    """Without `trust_branch`, a branch that was trusted before stays so."""
    limits.person_only(session, "install")
    workspace, key = session.workspace, install_record.key(session.workspace)
    with writing.editing(session) as context:
        moved = _forget_old_place(session)
        foreign = owner.is_foreign(workspace) and not moved
        if foreign and not take_over:
            raise owner.NotOwner
        if trust_branch:
            trusting.check_branch(workspace, trust_branch)
        path, env = session.environ.get("PATH", os.defpath), install_record.passed_on(session.environ)
        _remove(key, keep=via)
        entry, left = _register(via, key, workspace.own_command, env, path)
        (workspace.state / _PLACE).write_bytes(os.fsencode(os.path.realpath(workspace.root)))
        install_record.write(workspace, Install(str(workspace.root), via, path, session.clock()))
        if foreign and _ran_elsewhere(session):
            context.store.path.unlink(missing_ok=True)
        owner.take(workspace)
        trusted_branch = trusting.install(context, trust_branch)
        context.keep_route()
        first_tick = running.dry_run(session).jobs
    return Installed(
        via=via, entry=entry, left_to_run=left, first_tick=first_tick, trusted_branch=trusted_branch
    )


def _register(via: Via, key: str, runner: list[str], env: dict[str, str], path: str) -> tuple[str, list[str]]:
    """Returns the entry, and the commands that are left to run."""
    if via == "cron":
        schedulers.set_cron_line(key, line := schedulers.cron_line([*runner, "tick", "--scheduled"], env))
        return line, []
    argv, env = [*runner, "serve", "--scheduled"], env | {"PATH": path}
    if via == "systemd":
        return str(schedulers.unit_path(key)), schedulers.set_unit(key, argv, env)
    return str(schedulers.plist_path(key)), schedulers.set_plist(key, argv, env)


def _forget_old_place(session: Session) -> bool:
    """If the workspace was moved here with its state, remove the entry that ticks its old folder."""
    if not (note := session.workspace.state / _PLACE).exists():
        return False
    old = Workspace(os.fsdecode(note.read_bytes()))
    if old.root.exists() or not install_record.read(old):
        return False
    uninstall_missing(str(old.root))
    return True


def uninstall(session: Session) -> bool:
    """Says whether anything was installed. The files, and the mark of ownership, stay."""
    limits.person_only(session, "uninstall")
    removed = _forget_old_place(session) | _remove(install_record.key(session.workspace))
    install_record.write(session.workspace, None)
    projects.leave_bots(session.workspace)
    return removed


def uninstall_missing(root: str) -> bool:
    """For a workspace whose folder is gone."""
    if os.environ.get(RUN_VARIABLE) or os.environ.get(CHAT_VARIABLE):
        raise limits.Refused("Only the person can uninstall, at a terminal.")
    workspace = Workspace(os.path.expanduser(root))
    removed = _remove(install_record.key(workspace))
    install_record.write(workspace, None)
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
