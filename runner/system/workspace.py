"""Where a workspace keeps its files."""

import os
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from runner import stamp
from runner.core.errors import RunnerError
from runner.core.job import digest
from runner.system import private_state
from runner.system.locks import Lock

TEMPLATES = Path(__file__).parent.parent / "templates"


class NoWorkspace(RunnerError):
    pass


def install_key(root: Path) -> str:
    return digest(os.path.realpath(root))[:10]


def stand_in_of(root: Path) -> Path:
    """A folder in the person's home from which they are told that an installed workspace is missing."""
    return Path(stamp.user_folder(), "installs", install_key(root))


class Workspace:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(os.path.abspath(root))
        self.project = self.root.parent if self.root.name.startswith(".octo") else self.root
        self.config = self.root / "config.toml"
        self.cron = self.root / "cron.json"
        self.tasks = self.root / "tasks.md"
        self.owner = self.root / "owner"
        self.skills = self.root / "skills"
        self._place = stamp.state_folder(str(self.root))
        self.state = private_state.locate(self.root, Path(self._place))
        """What only this machine knows. In a repository it is in the git directory."""
        self.is_in_git = self.state != self.root / "state"
        self.runs = (self.state if self.is_in_git else self.root) / "runs"
        self.activity = self.state / "activity"
        self.last_tick = self.state / "last-tick"
        self.on_edit: Callable[[Path, bytes, bytes], None] | None = None
        """Told of each change that the runner makes to a user's file, with the bytes before and after."""
        self.on_journal_edit: Callable[[Path, bytes, bytes], None] | None = None
        """The same for the journal, which is then read whole for each line."""

    @classmethod
    def find(cls, given: str | os.PathLike[str] | None = None) -> "Workspace":
        """The given folder, else RUNNER_WORKSPACE, else the nearest `.octo` upward."""
        root = stamp.find_workspace(os.fspath(given) if given else None)
        if root is None:
            raise NoWorkspace("No .octo folder here or above. Run `runner init`, or name one with -w.")
        if not os.path.isdir(root):
            raise NoWorkspace(f"The workspace {root} does not exist. Run `runner -w {root} init`.")
        return cls(root)

    def current(self) -> "Workspace":
        """For a process that lasts: itself, unless its state now belongs elsewhere, as after `git init`."""
        return self if stamp.state_folder(str(self.root)) == self._place else Workspace(self.root)

    @property
    def own_command(self) -> list[str]:
        """Starts this runner on this workspace. `-P` keeps a project's own `runner` folder out of it.

        What `-m runner` or pip's script would load takes longer than all of an idle tick.
        """
        start = "from runner.__main__ import main; raise SystemExit(main())"
        return [sys.executable, "-P", "-c", start, "-w", str(self.root)]

    @property
    def heartbeat(self) -> Path:
        usual, persona = self.root / "HEARTBEAT.md", self.root / "persona" / "HEARTBEAT.md"
        return persona if not usual.exists() and persona.exists() else usual

    @property
    def journal(self) -> Path:
        """The past months are in the folder `journal` beside it."""
        private = self.state / "journal.md"
        return private if private.exists() else self.root / "journal.md"

    @cached_property
    def stand_in(self) -> Path:
        return stand_in_of(self.root)

    @property
    def install_record(self) -> Path:
        """It exists while the workspace is installed on this machine."""
        return self.stand_in.with_suffix(".json")

    @cached_property
    def lock(self) -> Lock:
        """Held briefly for each claim, commit and write to a workspace file."""
        return Lock(self.private(self.state) / "tick.lock")

    def private(self, folder: Path) -> Path:
        """Make `state` or `runs`: for this user only, and ignored by git wherever it lies."""
        if not (folder / ".gitignore").exists():
            if self.is_in_git:
                self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
            self.mend_links()
        return folder

    def mend_links(self) -> None:
        """A clean removes them, and a move of the project leaves them dangling."""
        if self.is_in_git:
            private_state.mark_home(self.root, self.state)
            for kept in (self.state, self.runs):
                if kept.exists():
                    private_state.link(self.root, kept.name, kept)

    def folder(self, cwd: str) -> Path:
        """The folder that a job's `cwd` names."""
        return self.project / os.path.expanduser(cwd)

    def label(self, path: Path) -> str:
        """A path as messages show it. No two files share a label: the project's tasks.md is ../tasks.md."""
        if name := _below(self.root, path):
            return name
        if not (name := _below(self.project, path)):
            return str(path)
        has_namesake = name == self.tasks.name or os.path.exists(f"{self.root}/{name}")
        return f"../{name}" if has_namesake else name


def _below(folder: Path, path: Path) -> str:
    """The path from the folder, or nothing. `Path.relative_to` is too slow for thousands of notes."""
    start, whole = f"{str(folder).rstrip('/')}/", f"{path}/"
    return (whole[len(start) : -1] or ".") if whole.startswith(start) else ""
