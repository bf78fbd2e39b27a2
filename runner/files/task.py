"""One entry of tasks.md or of a note, as it is written."""

from msgspec import Struct

from runner.core.errors import Invalid
from runner.core.job import Job, slug
from runner.files.entries import Field


class Task(Struct, kw_only=True, gc=False):
    """A heading with fields, or a checkbox item."""

    title: str
    first: int
    last: int
    checkbox: bool = False
    fields: dict[str, Field]
    """By their proper keys."""
    closed: str = ""
    """`done`, `cancelled` or `failed`."""
    job: Job | None = None
    """None if the task is broken."""
    errors: tuple[Invalid, ...] = ()

    @property
    def name(self) -> str:
        return self.fields["id"].value if "id" in self.fields else slug(self.title)

    def move(self, lines: int) -> None:
        """After lines were added or removed above it."""
        spans: list[Task | Field] = [self, *self.fields.values()]
        for span in spans:
            span.first, span.last = span.first + lines, span.last + lines
        if self.job:
            self.job.line += lines
