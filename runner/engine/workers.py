"""The runs of one tick, each in a thread of its own."""

import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from runner.core.outcome import Result
from runner.engine.choosing import Picks
from runner.engine.context import Context
from runner.engine.observer import Observer
from runner.engine.presence import Presence

if TYPE_CHECKING:
    from runner.engine.live import Relay

_RELAY_INTERVAL = 0.3
_TOGETHER = 0.003


class Workers:
    def __init__(self, context: Context, presence: Presence, observer: Observer) -> None:
        self._context, self._presence, self._observer = context, presence, observer
        self._live: dict[str, Relay] = {}
        self._relay_at = time.monotonic() + _RELAY_INTERVAL
        self._ended: SimpleQueue[Result] = SimpleQueue()
        self._interrupt_at = float("inf")

    @property
    def busy(self) -> bool:
        return bool(self._live)

    def start(self, picks: Picks) -> None:
        if not picks.commit.claims:
            return
        # Most ticks start no run, and so need not load what runs need.
        from runner.engine import worker

        for claim in picks.commit.claims.values():
            self._live[claim.id] = worker.start(
                self._context, picks, claim, self._presence, self._observer, self._ended.put
            )

    def interrupt_after(self, seconds: float) -> None:
        """Safe in a signal handler."""
        self._interrupt_at = min(self._interrupt_at, time.monotonic() + seconds)

    def interrupt(self) -> None:
        for relay in self._live.values():
            relay.supervisor.stop()

    def wait(self, seconds: float) -> list[Result]:
        """The results of the runs that have ended, once there is one or the time is up."""
        deadline, results = time.monotonic() + seconds, list[Result]()
        while not results and (now := time.monotonic()) < deadline:
            if now >= self._interrupt_at:
                self.interrupt()
            if now >= self._relay_at:
                self._relay_at = now + _RELAY_INTERVAL
                for relay in self._live.values():
                    relay.pass_on()
            with suppress(Empty):
                results.append(self._ended.get(timeout=min(deadline, self._relay_at) - now))
        # Runs that end together share one commit, and one more for the claims that take their slots.
        with suppress(Empty):
            while len(results) < len(self._live):
                results.append(self._ended.get(timeout=_TOGETHER))
        for result in results:
            self._live.pop(result.claim.id).close()
        return results
