"""One reading of a workspace's settings and state, for one tick or one operation."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import tzinfo
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from runner import stamp
from runner.core import dates, migrations
from runner.core.errors import BrokenFile, Problem, RunnerError
from runner.core.facts import Beat, Facts
from runner.core.state import Ledger
from runner.engine import git, route
from runner.files import editing
from runner.files.config_file import ConfigFile
from runner.system import home
from runner.system.locks import Lock
from runner.system.secrets import Secrets, user_folder
from runner.system.store import Store
from runner.system.workspace import Workspace
from runner.trust.records import terms_file
from runner.trust.screen import Screen

if TYPE_CHECKING:
    from runner.delivery.outbox import Outbox
    from runner.gates.watcher import Watcher

T = TypeVar("T")
Clock = Callable[[], float]
Cache = dict[Path, tuple[object, Any]]
"""Parsed files, each with the fingerprint and settings that it was parsed under."""
_REREADS = 5
_config_file = lru_cache(maxsize=32)(ConfigFile)


def host_zone() -> tzinfo:
    import tzlocal

    try:
        return tzlocal.reload_localzone()
    except (LookupError, ValueError) as error:
        raise RunnerError(f"This machine's zone is unclear ({error}). Set timezone in config.toml.") from None


def _has_live_tick(workspace: Workspace, ledger: Ledger) -> bool:
    for name in {claim.tick for claim in ledger.claims.values()}:
        if (path := workspace.state / "live" / name).is_file():
            if not (lock := Lock(path)).acquire():
                return True
            lock.release()
    return False


class Context:
    def __init__(
        self,
        workspace: Workspace,
        clock: Clock = time.time,
        environ: Mapping[str, str] | None = None,
        cache: Cache | None = None,
        *,
        showing: bool = False,
    ) -> None:
        """A context for `showing` may show or edit the files, but executes and sends nothing."""
        self.workspace, self.clock = workspace, clock
        self.environ = dict(os.environ if environ is None else environ)
        self.cache: Cache = {} if cache is None else cache
        self.inputs: dict[str, str] = {}
        """Each path that was consulted, with its fingerprint from before it was read."""
        self.store = Store(
            workspace.state / "ledger.jsonl", Ledger, migrations.LEDGER, partial(_has_live_tick, workspace)
        )
        self.showing = showing
        self.screen = self._new_screen()
        workspace.on_edit = self._note_edit
        self._settings = (
            workspace.config,
            home.config_path(),
            workspace.owner,
            user_folder() / "env",
            Path("/etc/localtime"),
        )
        for path in self._settings:
            self.note(path)
        self.watcher: Watcher | None = None
        """Set by `serve`, which has the operating system watch files."""
        self.read_settings()

    def _new_screen(self) -> Screen:
        note_terms = partial(self.note, terms_file(self.workspace))
        note_terms()
        return Screen(self.workspace, note_terms, showing=self.showing)

    def follow_trust(self) -> None:
        """Take up what the person has trusted since the settings were read."""
        if self.changed(terms_file(self.workspace)):
            self.screen = self._new_screen()
            self.read_settings()

    def read_settings(self) -> None:
        """Call it again once the screen trusts more."""
        self.broken: Problem | None = None
        """Why config.toml cannot be read. Only reminders and notices go out meanwhile."""
        try:
            text = self.screen.config(self.parsed(self.workspace.config, str))
            self.config_file = _config_file(text, self.parsed(home.config_path(), str))
            self.config = self.config_file.config
        except BrokenFile as error:
            self.screen.forget(self.workspace.config)
            self.broken, self.config_file, self.config = (
                error.problem,
                ConfigFile(""),
                route.read(self.workspace.state),
            )
        self.workspace.on_journal_edit = None
        if self.config.git_commit:
            self.workspace.on_journal_edit = partial(git.note_edit, self.workspace)
        for derived in ("secrets", "zone", "outbox"):
            vars(self).pop(derived, None)

    def _note_edit(self, path: Path, before: bytes, after: bytes) -> None:
        self.screen.note_edit(path, before, after)
        if self.config.git_commit:
            git.note_edit(self.workspace, path, before, after)

    def renewed(self) -> "Context":
        return Context(self.workspace.current(), self.clock, self.environ, self.cache)

    def note(self, path: str | Path) -> str:
        mark = self.inputs[str(path)] = stamp.fingerprint(str(path))
        return mark

    def changed(self, *paths: Path) -> bool:
        return any(self.inputs.get(str(path)) != stamp.fingerprint(str(path)) for path in paths)

    @property
    def outdated(self) -> bool:
        """Whether the settings have changed since they were read."""
        return self.changed(*self._settings, terms_file(self.workspace))

    def parsed(self, path: Path, parse: Callable[[str], T], settings: object = None) -> T:
        """The file, read once it has settled, and parsed unless it is in the cache."""
        mark = self.note(path)
        key, value = self.cache.get(path, (None, None))
        if key != (mark, settings):
            label = self.workspace.label(path)
            for _ in range(_REREADS):
                editing.await_settled(self.workspace, path)
                mark, data = self.note(path), editing.read_bytes(path, label)
                if not self.changed(path):
                    break
            value = parse(editing.decode(data, label))
            self.cache[path] = (mark, settings), value
        result: T = value
        return result

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.config, self.environ)

    @cached_property
    def zone(self) -> tzinfo:
        return dates.parse_zone(self.config.timezone) if self.config.timezone else host_zone()

    @cached_property
    def outbox(self) -> "Outbox":
        from runner.delivery.outbox import Outbox

        if self.showing and self.screen.terms is None:
            return self.renewed().outbox  # The channels in this context's settings may not be trusted yet.
        return Outbox(self.workspace, self.config, self.secrets, self.zone)

    def facts(self, beat: Beat | None = None, ledger: Ledger | None = None) -> Facts:
        """The present. To commit on the strength of it, call this under the workspace's lock."""
        ledger = self.store.read() if ledger is None else ledger
        activity = None
        if self.note(self.workspace.activity) != "-":
            with suppress(OSError):
                activity = self.workspace.activity.stat().st_mtime
        return Facts(
            now=self.clock(),
            zone=self.zone,
            config=self.config,
            ledger=ledger.snapshot(),
            beat=beat or Beat(),
            activity=activity,
        )

    def keep_route(self) -> None:
        if not self.broken:
            route.keep(self.workspace, self.config)
