"""A git worktree for one run. Cleaning up never loses a change."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec import Struct

from runner.core.errors import RunnerError, suggestion
from runner.core.job import digest, slug
from runner.core.message import one_line
from runner.system import durable
from runner.system.workspace import Workspace


class Worktree(Struct, kw_only=True):
    name: str
    folder: str
    inside: str
    """The job's folder, from the top of the repository."""
    branch: str
    base: str
    """The commit that it started from."""
    repository: str
    job: str
    run: str
    git_dir: str = ""
    """Noted at the start, since the agent can rewrite the worktree's `.git` file."""
    owner: tuple[int, float] | None = None
    """The pid and start time of the tick, until the run ends."""

    @property
    def path(self) -> Path:
        return Path(self.folder)

    @property
    def cwd(self) -> Path:
        return self.path / self.inside


def create(workspace: Workspace, cwd: Path, job_id: str, run_id: str) -> Worktree:
    """Check out HEAD of the repository around `cwd`, on a new branch."""
    import psutil

    try:
        repository = _git(cwd, "rev-parse", "--show-toplevel")
        base = _git(cwd, "rev-parse", "--verify", "HEAD")
    except RunnerError as error:
        raise RunnerError(
            f"isolation: worktree needs a git repository with a commit in {cwd}. {error}"
        ) from None
    job, run = slug(job_id, 12), digest(job_id, run_id)[:8]
    home, usual = _home(workspace), job if job == job_id else f"{job}-{digest(job_id)[:6]}"
    # Some CLIs file conversations by folder, so a job gets the same one whenever it is free.
    name = f"{job}-{run}" if (home / usual).exists() else usual
    tree = Worktree(
        name=name,
        folder=str(home / name),
        inside=_git(cwd, "rev-parse", "--show-prefix"),
        branch=f"runner/{job}-{run}",
        base=base,
        repository=repository,
        job=job_id,
        run=run_id,
        owner=(os.getpid(), psutil.Process().create_time()),
    )
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        _save(tree)
        with _lock(tree):
            # --force takes over the entry of a worktree that was deleted by hand.
            _git(repository, "worktree", "add", "--quiet", "--force", "-b", tree.branch, tree.folder, base)
        tree.git_dir = _git(tree.path, "rev-parse", "--absolute-git-dir")
        tree.cwd.mkdir(parents=True, exist_ok=True)
        _save(tree)
    except OSError as error:
        raise RunnerError(f"Cannot make a worktree in {home}: {error.strerror}.") from None
    return tree


def finish(worktree: Worktree, archive: bool) -> str:
    """End a run's use of its worktree. Returns what the user needs to know, if anything."""
    worktree.owner = None
    stays = f"The worktree {worktree.name} stays at {worktree.path}"
    try:
        _save(worktree)
        if not archive:
            return f"{stays}, on the branch {worktree.branch}."
        with _lock(worktree):
            return _archive(worktree)
    except (RunnerError, OSError) as error:
        return f"{stays}. {error}"


def kept(workspace: Workspace) -> list[Worktree]:
    """The worktrees on disk: kept on purpose, left by a crash, or in use."""
    trees = []
    for record in sorted(_home(workspace).glob("*.json")):
        with suppress(OSError, msgspec.DecodeError):
            trees.append(msgspec.json.decode(record.read_bytes(), type=Worktree))
    return [tree for tree in trees if tree.path.is_dir()]


def remove(workspace: Workspace, name: str) -> str:
    """Remove a kept worktree. Its changes go to its branch, and what git cannot hold is set aside."""
    trees = {tree.name: tree for tree in kept(workspace)}
    if not (tree := trees.get(name)):
        raise RunnerError(f'There is no worktree "{name}".{suggestion(name, trees)}')
    if _in_use(tree):
        raise RunnerError(f"{tree.job} is running in the worktree {name}. Wait until it ends.")
    with _lock(tree):
        return f"Removed the worktree {name}. {_archive(tree, set_aside=True)}".strip()


def _archive(tree: Worktree, set_aside: bool = False) -> str:
    loose = _loose_files(tree)
    _commit(tree)
    branches = " and ".join(_branches(tree))
    notes = [f"The changes are on the branch {branches}."] if branches else []
    if loose and not set_aside:
        names = one_line(", ".join(loose))
        raise RunnerError(" ".join([f"It holds files that git does not keep: {names}.", *notes]))
    if loose:
        aside = tree.path.parent / f"{tree.branch.removeprefix('runner/')}.files"
        for name in loose:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            (tree.path / name).rename(aside / name)
        notes.append(f"The files that git does not keep are in {aside}.")
    # Git itself refuses here if a submodule is checked out or a file has changed since.
    _git(tree.repository, "worktree", "remove", tree.folder)
    with suppress(RunnerError):
        # This deletes the branch only if it never moved.
        _git(tree.repository, "update-ref", "-d", f"refs/heads/{tree.branch}", tree.base)
    _record(tree).unlink(missing_ok=True)
    return " ".join(notes)


def _commit(tree: Worktree) -> None:
    """Commit what is staged, then all else."""
    if not _inside(tree, "status", "--porcelain", "--untracked-files=normal"):
        return
    # The agent may have checked out a branch of the user's, which must not move.
    if _inside(tree, "branch", "--show-current") != tree.branch:
        _inside(tree, "update-ref", "--no-deref", "HEAD", _inside(tree, "rev-parse", "HEAD"))
    for stage in (False, True):
        if stage:
            _inside(tree, "add", "--all", "--", ".", *(f":(exclude,literal){name}" for name in _nested(tree)))
        if _inside(tree, "write-tree") != _inside(tree, "rev-parse", "HEAD^{tree}"):
            identity = ("-c", "user.name=runner", "-c", "user.email=runner@localhost")
            _inside(tree, *identity, "commit", "--no-gpg-sign", "-m", f"Keep the changes of {tree.job}")


def _branches(tree: Worktree) -> list[str]:
    """The branches that hold the run's commits. A commit without one is given one."""
    # Commits made on a detached HEAD are known only to this worktree's reflog.
    left = re.findall(
        r"^checkout: moving from ([0-9a-f]{40,}) ", _inside(tree, "reflog", "--format=%gs"), re.M
    )
    tips = [_inside(tree, "rev-parse", "HEAD"), *left]
    with suppress(RunnerError):
        tips.insert(0, _inside(tree, "rev-parse", "--verify", f"refs/heads/{tree.branch}"))
    branches = []
    for tip in tips:
        if _inside(tree, "rev-list", "-1", tip, f"^{tree.base}"):
            holders = _inside(
                tree, "for-each-ref", "--contains", tip, "--format=%(refname:short)", "refs/heads"
            )
            if not holders:
                _inside(tree, "branch", holders := f"{tree.branch}-{tip[:7]}", tip)
            branches.append(tree.branch if tree.branch in holders.split() else holders.split()[0])
    return list(dict.fromkeys(branches))


def _nested(tree: Worktree) -> list[str]:
    """New repositories within, which are all that git lists as folders here."""
    listing = _inside(tree, "ls-files", "-z", "--others", "--exclude-standard")
    return [name for name in listing.split("\0") if name.endswith("/")]


def _loose_files(tree: Worktree) -> list[str]:
    """What no commit would hold: ignored files other than caches, and repositories within."""
    status = _inside(tree, "status", "--porcelain", "-z", "--ignored=matching", "--untracked-files=normal")
    ignored = [entry[3:] for entry in status.split("\0") if entry.startswith("!! ")]
    return [name for name in ignored if not _is_cache(Path(name), tree.path)] + _nested(tree)


def _is_cache(name: Path, top: Path) -> bool:
    tagged = any((top / folder / "CACHEDIR.TAG").exists() for folder in (name, *name.parents[:-1]))
    return tagged or "__pycache__" in name.parts


def _in_use(tree: Worktree) -> bool:
    import psutil

    with suppress(psutil.Error):
        if tree.owner:
            return abs(psutil.Process(tree.owner[0]).create_time() - tree.owner[1]) < 2
    return False


def _home(workspace: Workspace) -> Path:
    key = f"{slug(workspace.project.name)}-{digest(str(workspace.root.resolve()))[:8]}"
    return Path.home() / ".local" / "state" / "runner" / "worktrees" / key


def _lock(tree: Worktree) -> FileLock:
    """Git fails when it meets another worktree that is half made or half removed."""
    return FileLock(f"{tree.path.parent}.lock")


def _record(tree: Worktree) -> Path:
    return tree.path.with_name(f"{tree.name}.json")


def _save(tree: Worktree) -> None:
    durable.replace(_record(tree), msgspec.json.encode(tree))


def _inside(tree: Worktree, *args: str) -> str:
    place = (f"--git-dir={tree.git_dir}", f"--work-tree={tree.folder}") if tree.git_dir else ()
    return _git(tree.path, *place, *args)


def _git(folder: Path | str, *args: str) -> str:
    # Hooks can lie among the files that the agent edits, so none is run.
    argv = ["git", "-C", str(folder), "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", *args]
    redirects = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    env = {name: value for name, value in os.environ.items() if name not in redirects}
    try:
        done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=600)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RunnerError(f"Cannot run git: {error}.") from None
    if done.returncode:
        raise RunnerError(f"git said: {one_line(done.stderr.decode(errors='replace'))}")
    return os.fsdecode(done.stdout).removesuffix("\n")
