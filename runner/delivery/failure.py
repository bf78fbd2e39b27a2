"""Why a message did not arrive."""

from runner.core.errors import RunnerError


class Undelivered(RunnerError):
    """`wait` is the pause in seconds that the service asked for.

    `refused` means that the service may object to this message, and yet take others.
    """

    def __init__(self, reason: str, *, wait: float = 0, refused: bool = False) -> None:
        super().__init__(reason)
        self.wait, self.refused = wait, refused
