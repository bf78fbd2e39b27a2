"""Messages on their way: kept on disk until each of their targets has them."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner import stamp
from runner.core import dates
from runner.core.config import Config
from runner.core.job import digest
from runner.core.message import Message, one_line, printable
from runner.delivery import inbox
from runner.delivery.channels import Channel
from runner.delivery.failure import Undelivered
from runner.delivery.lanes import PATIENCE, Lane, Parcel, Progress, Tables
from runner.delivery.targets import LOCAL, Resolver, problem
from runner.system.locks import Lock
from runner.system.secrets import Secrets, user_folder
from runner.system.store import Damaged, Store
from runner.system.workspace import Workspace

REMEMBERED_IDS = 2000
MAX_PARTS, MAX_SECONDS = 50, 30
"""What one flush spends on one target. The rest stays due."""
_THREADS = 16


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
                self._queue(messages)

    def flush(self, clock: Callable[[], float]) -> list[Message]:
        """Send what is due, but for targets that another flush is serving. Returns what reached `local`."""
        if not (targets := self._due_targets(clock())):
            return []
        shown = self._deliver_locally(clock()) if LOCAL in targets else []
        if remote := [target for target in self._due_targets(clock()) if target != LOCAL]:
            from concurrent.futures import ThreadPoolExecutor

            allowances = [_Allowance() for _ in remote]
            with ThreadPoolExecutor(_THREADS) as pool:
                list(pool.map(self._serve, remote, allowances, [clock] * len(remote)))
            if LOCAL in self._due_targets(clock()):
                shown += self._deliver_locally(clock())
        return shown

    def next_retry(self, now: float) -> float | None:
        """The next instant at which `flush` has something to do; `now` if it has already."""
        try:
            return min((min(lane.times().values()) for lane in self._lanes(now)), default=None)
        except Damaged:
            return now

    def watched(self) -> list[Path]:
        """The files whose change may make something due."""
        return [self._store.path, self._env_file]

    def waiting(self, now: float | None = None) -> list[Waiting]:
        """What has not arrived, oldest first."""
        try:
            lanes = self._lanes(time.time() if now is None else now)
        except Damaged:
            return []
        found = []
        for lane in lanes:
            ahead = ""
            for key, at in lane.times().items():
                message, progress = lane.parcels[key].message, lane.progress[key]
                error, tries = progress.error or ahead, progress.attempts
                ahead = ahead if progress.aside else error
                found.append(
                    Waiting(message=message, target=lane.target, attempts=tries, error=error, next_try=at)
                )
        return sorted(found, key=lambda waiting: waiting.message.created)

    def retry_now(self) -> int:
        """End every back-off. Returns how many deliveries are waiting."""
        with self._writing(time.time()) as tables:
            ready = {key: replace(old, next_try=0) for key, old in tables.progress.items() if old.next_try}
            self._store.commit(Tables(progress=ready))
            return len(tables.parcels)

    def discard(self, ids: Iterable[str]) -> int:
        """Give up on these messages. Returns how many deliveries that ends."""
        unwanted = set(ids)
        with self._writing(time.time()) as tables:
            keys = [key for key, parcel in tables.parcels.items() if parcel.message.id in unwanted]
            self._drop(keys)
        return len(keys)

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

    def _queue(self, messages: Sequence[Message]) -> None:
        seen, put = self._store.data.seen, Tables()
        resolver = Resolver(self._workspace, self._config, self._secrets)
        for message in messages:
            if message.id in seen or message.id in put.seen:
                continue
            put.seen[message.id] = True
            title, text = (self._secrets.redact(printable(part)) for part in (message.title, message.text))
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
        self._queue([notice])

    def _drop(self, keys: list[str], put: Tables | None = None) -> None:
        self._store.commit(put, {"parcels": keys, "progress": keys})

    def _lane(self, target: str, now: float) -> Lane:
        setup = digest(self._config.channels.get(target.partition(":")[0], ""), self._env_version)
        return Lane(target, self._store.data, now, setup, self._quiet, self._zone)

    def _lanes(self, now: float) -> list[Lane]:
        with self._mutex:
            targets = dict.fromkeys(parcel.target for parcel in self._store.read().parcels.values())
            return [self._lane(target, now) for target in targets]

    def _due_targets(self, now: float) -> list[str]:
        try:
            return [lane.target for lane in self._lanes(now) if lane.due()]
        except Damaged:
            return [LOCAL]

    def _deliver_locally(self, now: float) -> list[Message]:
        with self._writing(now):
            parcels = self._lane(LOCAL, now).parcels
            if messages := [parcel.message for parcel in parcels.values()]:
                inbox.add(self._workspace, messages)
                self._drop(list(parcels))
        return messages

    def _serve(self, target: str, allowance: _Allowance, clock: Callable[[], float]) -> None:
        folder = self._workspace.private(self._workspace.state) / "sending"
        folder.mkdir(exist_ok=True)
        turn, channel = Lock(folder / f"{digest(target)}.lock"), Channel(target, self._config, self._secrets)
        # Looking again after the release catches what came from a flush that found the lock taken.
        while allowance and target in self._due_targets(clock()) and turn.acquire():
            try:
                while allowance and (key := self._next(target, clock())):
                    self._send_first(key, channel, allowance, clock)
            finally:
                turn.release()

    def _next(self, target: str, now: float) -> str | None:
        with self._writing(now):
            if bundle := self._lane(target, now).bundle():
                (first, *rest), parcel = bundle
                self._drop(rest, Tables(parcels={first: parcel}))
            return next(iter(self._lane(target, now).due()), None)

    def _send_first(
        self, key: str, channel: Channel, allowance: _Allowance, clock: Callable[[], float]
    ) -> None:
        error = self._send(key, channel, allowance, clock)
        if not (error and error.refused):
            return
        with self._mutex:
            lane = self._lane(channel.target, clock())
        progress = lane.progress.get(key)
        if not progress or progress.aside or progress.attempts < PATIENCE:
            return
        if (other := lane.stand_in(key)) and not self._send(other, channel, allowance, clock):
            self._note(key, replace(progress, aside=True), clock())

    def _send(
        self, key: str, channel: Channel, allowance: _Allowance, clock: Callable[[], float]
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
            progress = progress.failed(error, now, self._lane(target, now).setup)
            # An unknown target is for lint to report, and its message is in the inbox already.
            told = progress.attempts >= PATIENCE and not problem(target, self._config)
            if self._note(key, progress, now) and told:
                name = digest("not arriving", target, str(dates.local(now, self._zone).date()))
                text = f"{error}\n\nNothing is lost: `runner inbox` shows what is waiting to be tried again."
                self._announce(name, now, f"Messages to {target} are not arriving", text, avoid=target)
