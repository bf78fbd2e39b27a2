"""What the outbox holds, and what is due in the queue of each target. No I/O, no clock."""

from datetime import tzinfo

from msgspec import Struct

from runner.core.dates import DAY, HOUR, MINUTE, Hours
from runner.core.message import Message, plural
from runner.delivery.failure import Undelivered
from runner.delivery.targets import DESKTOP, LOCAL

PATIENCE = 3
"""After this many tries the person is told, and a refused message may be passed by later ones."""
_BACK_OFF = (30, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE)
_POP_UPS = 3
_BACKLOG = 10
"""Up to this many messages simply go in the order in which they came."""
_STALE = HOUR


class Parcel(Struct, omit_defaults=True):
    """One message for one target."""

    message: Message
    target: str
    optional: bool = False
    merged: bool = False
    """Whether it is a digest of others."""


class Progress(Struct, frozen=True, kw_only=True, omit_defaults=True):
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


_UNTRIED = Progress()


class Tables(Struct, omit_defaults=True):
    parcels: dict[str, Parcel] = {}
    progress: dict[str, Progress] = {}
    seen: dict[str, bool] = {}
    """The ids of recent messages, delivered or not."""


class Bundle(Struct):
    """Parcels to replace with one digest."""

    keys: list[str]
    title: str


class Queue:
    """The parcels for one target, as they stand at `now`."""

    def __init__(
        self, target: str, tables: Tables, now: float, setup: str, quiet: Hours | None, zone: tzinfo
    ) -> None:
        self.target, self.now, self.setup = target, now, setup
        self.parcels = {key: parcel for key, parcel in tables.parcels.items() if parcel.target == target}
        self.progress = {key: tables.progress.get(key, _UNTRIED) for key in self.parcels}
        self._quiet, self._zone = (None if target == LOCAL else quiet), zone

    def times(self) -> dict[str, float]:
        """When each parcel is next tried. One failure holds up them all."""
        now, held = self.now, self._held_until()
        morning = self._quiet.closes(now, self._zone) if self._quiet and self._in_quiet(now) else now
        times = {}
        for key, progress in self.progress.items():
            at = max(held, self._next_try(progress)) if progress.aside else held
            times[key] = at if _passes_quiet(self.parcels[key].message) else max(at, morning)
        return times

    def due(self) -> list[str]:
        """In the order of sending."""
        if self._held_until() > self.now:
            return []
        keys = [key for key, at in self.times().items() if at <= self.now]
        is_behind = len(self.parcels) > _BACKLOG or any(parcel.merged for parcel in self.parcels.values())
        return sorted(keys, key=self._rank) if is_behind else keys

    def error(self) -> str:
        """The latest failure that holds up the whole queue, or nothing."""
        holding = (one for one in self.progress.values() if not one.aside)
        return max(holding, key=lambda one: one.failed_at, default=Progress()).error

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

    def bundles(self, working: bool) -> list[Bundle]:
        """A burst of pop-ups, what quiet hours held, or a stale backlog. A request is in none.

        A backlog waits until the channel is seen `working`, so that one outage makes one digest.
        """
        messages = {key: self.parcels[key].message for key in self.due() if self._can_fold(key)}
        if self.target == DESKTOP and len(messages) > _POP_UPS:
            return [Bundle(list(messages), plural(len(messages), "message"))]
        held = [key for key, m in messages.items() if not _passes_quiet(m) and self._in_quiet(m.created)]
        if len(held) > 1:
            return [Bundle(held, f"{plural(len(held), 'message')} from the quiet hours")]
        stale = [key for key, message in messages.items() if self._is_stale(message)]
        if not working or len(stale) <= _BACKLOG:
            return []
        kinds: dict[str, list[str]] = {}
        for key in stale:
            message = messages[key]
            kind = "reminder" if message.is_reminder else "alert" if message.needs_attention else "message"
            kinds.setdefault(kind, []).append(key)
        late = "that could not be sent earlier"
        return [Bundle(keys, f"{plural(len(keys), kind)} {late}") for kind, keys in kinds.items() if keys[1:]]

    def _held_until(self) -> float:
        tried = (one for one in self.progress.values() if one.next_try and not one.aside)
        return max([self.now, *map(self._next_try, tried)])

    def _can_fold(self, key: str) -> bool:
        parcel, progress = self.parcels[key], self.progress[key]
        return not (parcel.merged or parcel.message.request or progress.sent or progress.aside)

    def _rank(self, key: str) -> int:
        message = self.parcels[key].message
        if self.progress[key].sent:
            return 0
        if message.request or (message.needs_attention and not self._is_stale(message)):
            return 1
        return 2 if message.needs_attention else 3

    def _next_try(self, progress: Progress) -> float:
        # A failure in the future means that the clock was set back.
        waits = progress.setup == self.setup and progress.failed_at <= self.now
        return progress.next_try if waits else self.now

    def _is_stale(self, message: Message) -> bool:
        return self.now - message.created > _STALE

    def _in_quiet(self, at: float) -> bool:
        return self._quiet is not None and self._quiet.opens(at, self._zone) == at


def _passes_quiet(message: Message) -> bool:
    return message.failure or message.urgent
