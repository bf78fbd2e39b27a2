"""What the outbox holds, and what is due. A lane is the queue of one target. No I/O, no clock."""

from datetime import tzinfo

from msgspec import Struct

from runner.core import dates
from runner.core.dates import DAY, MINUTE, Hours
from runner.core.job import digest
from runner.core.message import Message, plural
from runner.delivery.failure import Undelivered
from runner.delivery.targets import DESKTOP, LOCAL

PATIENCE = 3
"""After this many tries the person is told, and a refused message may be passed by later ones."""
_BACK_OFF = (30, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE)
_POP_UPS = 3


class Parcel(Struct, omit_defaults=True):
    """One message for one target."""

    message: Message
    target: str
    optional: bool = False
    merged: bool = False


class Progress(Struct, kw_only=True, omit_defaults=True):
    sent: dict[str, int] = {}
    """The characters that have arrived, for each recipient in the channel's URL."""
    attempts: int = 0
    error: str = ""
    failed_at: float = 0
    next_try: float = 0
    setup: str = ""
    """A digest of the channel's settings when it failed. New ones are tried at once."""
    aside: bool = False
    """The service refuses this message but takes others, so it no longer holds them up."""

    def failed(self, error: Undelivered, now: float, setup: str) -> "Progress":
        pause = _BACK_OFF[min(self.attempts, len(_BACK_OFF) - 1)]
        return Progress(
            sent=self.sent,
            attempts=self.attempts + 1,
            error=str(error),
            failed_at=now,
            next_try=now + (min(error.wait, DAY) if error.wait else pause),
            setup=setup,
            aside=self.aside,
        )


class Tables(Struct, omit_defaults=True):
    parcels: dict[str, Parcel] = {}
    progress: dict[str, Progress] = {}
    seen: dict[str, bool] = {}
    """The ids of recent messages, delivered or not."""


class Lane:
    """The parcels for one target, in order, as they stand at `now`."""

    def __init__(
        self, target: str, tables: Tables, now: float, setup: str, quiet: Hours | None, zone: tzinfo
    ) -> None:
        self.target, self.now, self.setup = target, now, setup
        self.parcels = {key: parcel for key, parcel in tables.parcels.items() if parcel.target == target}
        self.progress = {key: tables.progress.get(key) or Progress() for key in self.parcels}
        self._quiet, self._zone = (None if target == LOCAL else quiet), zone

    def times(self) -> dict[str, float]:
        """When each parcel is next tried: never before one that is ahead of it."""
        now, times = self.now, {}
        morning = self._quiet.closes(now, self._zone) if self._quiet and self._in_quiet(now) else now
        ahead = now
        for key, parcel in self.parcels.items():
            progress = self.progress[key]
            # A failure in the future means that the clock was set back.
            waits = progress.setup == self.setup and progress.failed_at <= now
            at = max(ahead, progress.next_try if waits else now)
            if not progress.aside:
                ahead = at
            times[key] = at if _passes_quiet(parcel.message) else max(at, morning)
        return times

    def due(self) -> list[str]:
        return [key for key, at in self.times().items() if at <= self.now]

    def stand_in(self, refused: str) -> str | None:
        """Another parcel to try, which shows whether the service objects to `refused` alone."""
        quiet = self._in_quiet(self.now)
        others = [
            key
            for key, parcel in self.parcels.items()
            if key != refused and not self.progress[key].aside
            if not quiet or _passes_quiet(parcel.message)
        ]
        return min(others, key=lambda key: self.progress[key].attempts, default=None)

    def bundle(self) -> tuple[list[str], Parcel] | None:
        """Parcels to replace with one: what quiet hours held, or a burst of pop-ups."""
        fresh = [key for key in self.due() if not (self.progress[key].sent or self.progress[key].aside)]
        messages = {key: self.parcels[key].message for key in fresh if not self.parcels[key].merged}
        keys = [key for key, m in messages.items() if not _passes_quiet(m) and self._in_quiet(m.created)]
        title = f"{plural(len(keys), 'message')} from the quiet hours"
        if self.target == DESKTOP and len(messages) > _POP_UPS:
            keys, title = list(messages), plural(len(messages), "message")
        if len(keys) < 2:
            return None
        held = [messages[key] for key in keys]
        text = "\n\n".join(map(self._entry, held))
        message = Message(id=digest(*keys), created=self.now, title=title, text=text)
        message.failure, message.urgent = any(m.failure for m in held), any(m.urgent for m in held)
        return keys, Parcel(message, self.target, all(self.parcels[key].optional for key in keys), True)

    def _entry(self, message: Message) -> str:
        from runner.delivery.split import closed

        when = dates.friendly(message.created, self.now, self._zone)
        return f"{when} {message.title}".strip() + f"\n{closed(message.text)}"

    def _in_quiet(self, at: float) -> bool:
        return self._quiet is not None and self._quiet.opens(at, self._zone) == at


def _passes_quiet(message: Message) -> bool:
    return message.failure or message.urgent
