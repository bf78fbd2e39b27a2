"""Errors that are meant to be read by the user."""

from collections.abc import Iterable

from msgspec import Struct

NOT_UTF_8 = "is not UTF-8 text. Save it with the encoding UTF-8."


class RunnerError(Exception):
    """Something went wrong that the user can mend. The message names the cause."""


class Invalid(RunnerError, ValueError):
    """A value cannot be read. `field` is its key, where one is known."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class OverBudget(RunnerError):
    def __init__(self) -> None:
        super().__init__("Today's budget is spent. The limits are under [budget] in config.toml.")


class Problem(Struct, frozen=True):
    """An error or a warning at a place in a file. Line 0 stands for the whole file."""

    file: str
    line: int
    message: str
    warning: bool = False
    tell_once: bool = False
    """Whether a warning is also sent to the person, as each error is: once for as long as it lasts."""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {'warning: ' if self.warning else ''}{self.message}"


class BrokenFile(RunnerError):
    """A whole file cannot be read, so it is neither run nor written."""

    def __init__(self, file: str, line: int, message: str) -> None:
        self.problem = Problem(file, line, message)
        super().__init__(str(self.problem))


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches  # Only a typo needs it.

    spellings = {name.lower(): name for name in known}
    return next((spellings[match] for match in get_close_matches(word.lower(), spellings, 1, cutoff)), None)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error about an unknown name, or nothing."""
    match = closest(word, known)
    return f' Did you mean "{match}"?' if match else ""
