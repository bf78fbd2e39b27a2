"""What inbound chat needs from a service."""

from typing import Protocol

from msgspec import Struct

from runner.core.errors import RunnerError


class Incoming(Struct, kw_only=True):
    id: str
    """Unique for this source."""
    sender: str
    """An id that the service vouches for, never a name that a person can choose."""
    chat: str
    """The CHAT of a target `NAME:CHAT`."""
    text: str
    """Empty for a message that has none, such as a sticker."""


class Unreachable(RunnerError):
    """A passing failure. Any other RunnerError from a source is reported to the person."""


class Source(Protocol):
    account: str
    """Tells one bot from another, and is no secret."""

    def fetch(self, cursor: str, wait: float) -> tuple[list[Incoming], str]:
        """The messages after `cursor`, and the next cursor. Passing a cursor confirms all before it."""
