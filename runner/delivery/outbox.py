"""Messages on their way: kept on disk until each of their targets has them.

Each tick looks here, and few have anything to send. So what only sending needs is loaded then.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from runner import stamp
from runner.core import dates
from runner.core.config import Config
from runner.core.job import digest
from runner.core.message import Message, one_line, printable, visible
from runner.delivery.failure import Undelivered
from runner.delivery.queues import PATIENCE, Bundle, Parcel, Progress, Queue, Tables
from runner.delivery.targets import LOCAL, Resolver, problem
from runner.system.locks import Lock
from runner.system.secrets import Secrets, user_folder
from runner.system.store import Damaged, Store
from runner.system.workspace import Workspace

if TYPE_CHECKING:
    from runner.delivery.channels import Channel

REMEMBERED_IDS = 2000
MAX_PARTS, MAX_SECONDS = 50, 30
"""What one flush spends on one target. The rest stays due."""


class Waiting(Struct, kw_only=True):
    """A message that one target does not have yet."""

    message: Message
    target: str
    attempts: int
    error: str
    """Its own, or that of the message ahead of it. Empty if nothing has failed."""
    next_try: float


class _Allowance:
    def __init__(self) -> None:
        self.parts, self._deadline = MAX_PARTS, time.monotonic() + MAX_SECONDS

    def __bool__(self) -> bool:
        return self.parts > 0 and time.monotonic() < self._deadline


class Outbox:
    def __init__(self, workspace: Workspace, config: Config, secrets: Secrets, zone: tzinfo) -> None:
        self._workspace, self._config, self._secrets, self._zone = workspace, config, secrets, zone
        hours = dates.parse_hours(config.quiet_hours) if config.quiet_hours else None
        # Quiet all day would hold messages for ever.
        self._quiet = hours if hours and hours.start != hours.end else None
        self._store = Store(workspace.state / "outbox.jsonl", Tables)
        self._mutex = threading.RLock()
        self._env_file = user_folder() / "env"
        self._env_version = stamp.fingerprint(str(self._env_file))

    def put(self, messages: Sequence[Message]) -> None:
        """Queue messages durably, in one commit. An id that was queued before is passed over."""
        if messages:
            with self._writing(messages[-1].created):
                self._add(messages)

    def flush(self, clock: Callable[[], float]) -> list[Message]:
        """Send what is due, but for targets that another flush is serving. Returns what reached `local`."""
        if not (targets := self._due_targets(clock())):
            return []
        shown = self._deliver_locally(clock()) if LOCAL in targets else []
        if remote := [target for target in self._due_targets(clock()) if target != LOCAL]:
            from runner.delivery import channels

            opened = [channels.Channel(name, self._config, self._secrets, self._workspace) for name in remote]
            channels.side_by_side(opened, lambda channel: self._serve(channel, clock))
            if LOCAL in self._due_targets(clock()):
                shown += self._deliver_locally(clock())
        return shown

    def next_retry(self, now: float) -> float | None:
        """The next instant at which `flush` has something to do; `now` if it has already."""
        try:
            return min((min(queue.times().values()) for queue in self._queues(now)), default=None)
        except Damaged:
            return now

    def watched(self) -> list[Path]:
        """The files whose change may make something due."""
        return [self._store.path, self._env_file]

    def waiting(self, now: float | None = None) -> list[Waiting]:
        """What has not arrived, oldest first."""
        try:
            queues = self._queues(time.time() if now is None else now)
        except Damaged:
            return []
        found = []
        for queue in queues:
            holding = queue.error()
            for key, at in queue.times().items():
                message, progress = queue.parcels[key].message, queue.progress[key]
                error, tries = progress.error or holding, progress.attempts
                found.append(
                    Waiting(message=message, target=queue.target, attempts=tries, error=error, next_try=at)
                )
        return sorted(found, key=lambda waiting: waiting.message.created)

    def retry_now(self, target: str = "") -> int:
        """End the back-off of one target, or of all. Returns how many deliveries are waiting there."""
        with self._writing(time.time()) as tables:
            keys = {key for key, parcel in tables.parcels.items() if target in ("", parcel.target)}
            ready = {key: replace(old, next_try=0) for key, old in tables.progress.items() if key in keys}
            self._store.commit(Tables(progress=ready))
        return len(keys)

    def discard(self, ids: Iterable[str] | None, target: str = "") -> int:
        """Give up on these messages, or with None on all. Returns how many deliveries that ends."""
        unwanted = None if ids is None else set(ids)
        with self._writing(time.time()) as tables:
            keys = [
                key
                for key, parcel in tables.parcels.items()
                if target in ("", parcel.target) and (unwanted is None or parcel.message.id in unwanted)
            ]
            self._drop(keys)
        return len(keys)

    def withdraw_requests(self, is_open: Callable[[str], bool]) -> None:
        """A request that was answered or replaced while it waited here is no longer worth sending."""
        with self._mutex, suppress(Damaged):
            messages = [parcel.message for parcel in self._store.read().parcels.values()]
            if settled := [m.id for m in messages if m.request and not is_open(m.request)]:
                self.discard(settled)

    @cached_property
    def _lock(self) -> Lock:
        return Lock(self._workspace.private(self._workspace.state) / "outbox.lock")

    @contextmanager
    def _writing(self, now: float) -> Iterator[Tables]:
        with self._mutex, self._lock:
            try:
                self._store.read()
            except Damaged:
                kept = self._workspace.label(self._store.set_aside())
                text = f"Messages that were waiting may not arrive. Their text is in {kept}."
                self._announce(digest("outbox damaged", repr(now)), now, "The outbox was damaged", text)
            yield self._store.data

    def _add(self, messages: Sequence[Message]) -> None:
        seen, put = self._store.data.seen, Tables()
        resolver = Resolver(self._workspace, self._config, self._secrets)
        for message in messages:
            if message.id in seen or message.id in put.seen:
                continue
            put.seen[message.id] = True
            # A request hides nothing, not even a character that would not show.
            shown = visible if message.request else printable
            title, text = shown(message.title), shown(message.text)
            # A reminder is the person's own words, and what a gate added was masked there.
            if not message.reminds:
                title, text = self._secrets.redact_tokens(title), self._secrets.redact_tokens(text)
            places = resolver.places(message)
            clean = replace(message, title=one_line(title), text=text, targets=tuple(places))
            for place, optional in places.items():
                put.parcels[f"{message.id} {place}"] = Parcel(clean, place, optional)
        if put.seen:
            current = {message.id for message in messages}
            self._store.commit(put, {"seen": [key for key in seen if key not in current][:-REMEMBERED_IDS]})

    def _announce(self, key: str, now: float, title: str, text: str, avoid: str = "") -> None:
        notice = Message(id=key, created=now, title=title, text=text, failure=True)
        places = Resolver(self._workspace, self._config, self._secrets).places(notice)
        notice.targets = (LOCAL, *(p for p, optional in places.items() if p != avoid and not optional))
        self._add([notice])

    def _drop(self, keys: list[str], put: Tables | None = None) -> None:
        self._store.commit(put, {"parcels": keys, "progress": keys})

    def _queue(self, target: str, now: float) -> Queue:
        setup = digest(self._config.channels.get(target.partition(":")[0], ""), self._env_version)
        return Queue(target, self._store.data, now, setup, self._quiet, self._zone)

    def _queues(self, now: float) -> list[Queue]:
        with self._mutex:
            targets = dict.fromkeys(parcel.target for parcel in self._store.read().parcels.values())
            return [self._queue(target, now) for target in targets]

    def _due_targets(self, now: float) -> list[str]:
        try:
            return [queue.target for queue in self._queues(now) if queue.due()]
        except Damaged:
            return [LOCAL]

    def _deliver_locally(self, now: float) -> list[Message]:
        with self._writing(now):
            parcels = self._queue(LOCAL, now).parcels
            if messages := [parcel.message for parcel in parcels.values()]:
                from runner.delivery import inbox

                inbox.add(self._workspace, messages)
                self._drop(list(parcels))
        return messages

    def _serve(self, channel: "Channel", clock: Callable[[], float]) -> None:
        folder = self._workspace.private(self._workspace.state) / "sending"
        folder.mkdir(exist_ok=True)
        target, allowance = channel.target, _Allowance()
        turn = Lock(folder / f"{digest(target)}.lock")
        # Looking again after the release catches what came from a flush that found the lock taken.
        while allowance and target in self._due_targets(clock()) and turn.acquire():
            try:
                while allowance and (key := self._next(channel, clock())):
                    self._send_first(key, channel, allowance, clock)
            finally:
                turn.release()

    def _next(self, channel: "Channel", now: float) -> str | None:
        with self._writing(now):
            queue = self._queue(channel.target, now)
            if bundles := queue.bundles(channel.working):
                for bundle in bundles:
                    self._fold(queue, bundle)
                queue = self._queue(channel.target, now)
            return next(iter(queue.due()), None)

    def _fold(self, queue: Queue, bundle: Bundle) -> None:
        """The digest takes the place of the first of its parcels."""
        from runner.delivery import digests

        parcels = [queue.parcels[key] for key in bundle.keys]
        messages, optional = (
            [parcel.message for parcel in parcels],
            all(parcel.optional for parcel in parcels),
        )
        merged = digests.compose(self._workspace, bundle.title, messages, queue.now, self._zone)
        first, *rest = bundle.keys
        self._drop(rest, Tables(parcels={first: Parcel(merged, queue.target, optional, merged=True)}))

    def _send_first(
        self, key: str, channel: "Channel", allowance: _Allowance, clock: Callable[[], float]
    ) -> None:
        error = self._send(key, channel, allowance, clock)
        if not (error and error.refused):
            return
        with self._mutex:
            queue = self._queue(channel.target, clock())
        progress = queue.progress.get(key)
        if not progress or progress.aside or progress.attempts < PATIENCE:
            return
        if (other := queue.stand_in(key)) and not self._send(other, channel, allowance, clock):
            self._note(key, replace(progress, aside=True), clock())

    def _send(
        self, key: str, channel: "Channel", allowance: _Allowance, clock: Callable[[], float]
    ) -> Undelivered | None:
        with self._mutex:
            tables = self._store.data
            parcel, progress = tables.parcels.get(key), tables.progress.get(key) or Progress()
        if not parcel:
            return None
        try:
            for sent in channel.send(parcel.message, progress.sent):
                allowance.parts -= 1
                progress = Progress(sent=sent, aside=progress.aside)
                if not self._note(key, progress, clock()) or not allowance:
                    return None
        except Undelivered as error:
            allowance.parts -= 1
            if not parcel.optional:
                self._fail(key, parcel.target, progress, error, clock())
                return error
        allowance.parts -= 1
        with self._writing(clock()):
            self._drop([key])
        return None

    def _note(self, key: str, progress: Progress, now: float) -> bool:
        """False if the message was discarded meanwhile."""
        with self._writing(now) as tables:
            if key in tables.parcels:
                self._store.commit(Tables(progress={key: progress}))
            return key in tables.parcels

    def _fail(self, key: str, target: str, progress: Progress, error: Undelivered, now: float) -> None:
        with self._writing(now):
            progress = progress.failed(error, now, self._queue(target, now).setup)
            # An unknown target is for lint to report, and its message is in the inbox already.
            told = progress.attempts >= PATIENCE and not problem(target, self._config)
            if self._note(key, progress, now) and told:
                name = digest("not arriving", target, str(dates.local(now, self._zone).date()))
                text = f"{error}\n\nNothing is lost: `runner inbox` shows what is waiting to be tried again."
                self._announce(name, now, f"Messages to {target} are not arriving", text, avoid=target)
