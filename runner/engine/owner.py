"""Which copy of a workspace may run. The `owner` file travels with the others through git."""

import os

from runner.core.errors import RunnerError
from runner.core.job import digest
from runner.system import durable
from runner.system.secrets import user_folder
from runner.system.workspace import Workspace


class NotOwner(RunnerError):
    def __init__(self) -> None:
        super().__init__(
            "This copy of the workspace runs nothing: it was installed on another machine or in another "
            "folder. To run it here instead, use `runner install --take-over`."
        )


def _identity(workspace: Workspace) -> str:
    path = user_folder() / "machine-id"
    return digest(path.read_text().strip(), os.path.realpath(workspace.root)) if path.exists() else ""


def is_foreign(workspace: Workspace) -> bool:
    """A workspace that was never installed runs anywhere."""
    if not workspace.owner.exists():
        return False
    named = workspace.owner.read_text("utf-8-sig", errors="replace").split()
    return bool(named) and named != [_identity(workspace)]


def require(workspace: Workspace) -> None:
    if is_foreign(workspace):
        raise NotOwner


def take(workspace: Workspace) -> None:
    if not (path := user_folder() / "machine-id").exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        durable.replace(path, f"{os.urandom(16).hex()}\n".encode())
    if is_foreign(workspace) or not workspace.owner.exists():
        durable.replace(workspace.owner, f"{_identity(workspace)}\n".encode())
