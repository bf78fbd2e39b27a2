"""Who is asking, and about which workspace."""

import os
import time
from collections.abc import Mapping
from copy import copy
from datetime import datetime

from runner.core import dates
from runner.core.errors import RunnerError
from runner.core.variables import CHAT_VARIABLE, RUN_VARIABLE
from runner.engine import owner, trusting
from runner.engine.context import Cache, Clock, Context
from runner.engine.view import Looks, View
from runner.ops import installed_copy
from runner.system.workspace import Workspace


class Session:
    """The first argument of every operation. It may be kept: each operation sees the files as they are then.

    `untrusted` is for callers that are not the person themselves, such as an agent over MCP.
    In a linked git worktree of an installed project, it is about the installed workspace, where jobs
    do run, unless it names a workspace or asks for `this_copy`.
    """

    def __init__(
        self,
        workspace: str | os.PathLike[str] | None = None,
        *,
        clock: Clock = time.time,
        environ: Mapping[str, str] | None = None,
        untrusted: bool = False,
        this_copy: bool = False,
    ) -> None:
        self._workspace, self.clock = Workspace.find(workspace), clock
        is_named = workspace or os.environ.get("RUNNER_WORKSPACE")
        installed = None if is_named or this_copy else installed_copy.of(self._workspace.root)
        self.is_redirected = installed is not None
        if installed:
            self._workspace = Workspace(installed)
        self.environ = dict(os.environ if environ is None else environ)
        self.run_id = self.environ.get(RUN_VARIABLE, "")
        """Set inside a scheduled run."""
        self.origin = "" if self.run_id else self.environ.get(CHAT_VARIABLE, "")
        """Set in a chat, to its target."""
        self.restricted = bool(untrusted or self.run_id or self.origin)
        self._cache: Cache = {}
        self._looks = Looks()

    @property
    def workspace(self) -> Workspace:
        self._workspace = self._workspace.current()
        return self._workspace

    def for_chat(self, origin: str) -> "Session":
        """For a chat's commands. `origin` is `NAME:CHAT`, or `local` at the terminal."""
        session = copy(self)
        session.origin, session.restricted = origin, True
        return session

    def context(self, *, showing: bool = False) -> Context:
        return Context(self.workspace, self.clock, self.environ, self._cache, showing=showing)

    def sound_context(self, *, showing: bool = False) -> Context:
        """For an operation that cannot do without config.toml."""
        if (context := self.context(showing=showing)).broken:
            raise RunnerError(str(context.broken))
        if not showing:
            trusting.require(context)
        return context

    @property
    def remark(self) -> str:
        """What the person should know about the copy that they are working on, or nothing."""
        if self.is_redirected:
            return f"This is a git worktree, so the installed workspace is used: {self.workspace.root}"
        if owner.is_foreign(self.workspace):
            return "This copy runs nothing. A change made here takes effect once the installed copy has it."
        return ""

    def look(self, context: Context | None = None) -> View:
        """Through a new context for showing, unless one is given that has not been used yet."""
        return self._looks.look(context or self.context(showing=True))

    def friendly(self, at: datetime | None) -> str:
        """A time from an operation's result, in few words."""
        return dates.friendly(at.timestamp(), self.clock(), at.tzinfo) if at and at.tzinfo else ""
