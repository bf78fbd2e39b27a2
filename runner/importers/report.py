"""What an import did, or would do."""

from typing import Literal

from msgspec import Struct

Status = Literal["added", "paused", "present", "skipped", "failed"]


class Item(Struct, kw_only=True):
    kind: Literal["job", "task", "heartbeat"]
    name: str
    status: Status
    """`paused` is added too. `present` came with an earlier import; `skipped` has nothing left to run."""
    id: str = ""
    source_id: str = ""
    schedule: str = ""
    timezone: str = ""
    next_run: str | None = None
    reasons: list[str] = []
    """Why it is paused, was skipped, or failed."""
    notes: list[str] = []
    """What changed or did not carry over."""
    shell: list[str] = []
    """The shell lines that it will execute."""


class Report(Struct, kw_only=True):
    tool: str
    title: str
    source: str
    dry_run: bool
    items: list[Item] = []
    notes: list[str] = []
    skills: list[str] = []
    """The skills that were copied."""
    config: str = ""
    """The lines that config.toml lacks."""
    backup: str = ""
    stop: str = ""
    """How to keep the old scheduler from running the same jobs."""

    @property
    def failed(self) -> bool:
        return any(item.status == "failed" for item in self.items)
