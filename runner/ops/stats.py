"""Runs, failures, tokens and cost."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, time, timedelta

from msgspec import Struct

from runner.core import dates
from runner.core.state import Event
from runner.files import history
from runner.ops.session import Session


class Figures(Struct, gc=False):
    looks: int = 0
    """Turns of any outcome, quiet ones included."""
    free: int = 0
    """Those with no model call."""
    runs: int = 0
    failures: int = 0
    sent: int = 0
    cheap_calls: float = 0
    full_calls: float = 0
    """The checks of a batch share a call."""
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0

    @property
    def calls(self) -> float:
        return self.cheap_calls + self.full_calls

    @property
    def measure(self) -> str:
        """The field that a chart of these figures is most telling in."""
        return "usd" if self.usd else "calls" if self.calls else "runs"

    def add(self, event: Event) -> None:
        failed = event.status in ("failed", "interrupted")
        self.looks += 1
        self.runs += failed or event.status == "ok"
        self.failures += failed
        self.sent += event.sent
        if event.cheap or event.full:
            self.cheap_calls = round(self.cheap_calls + event.cheap, 6)
            self.full_calls = round(self.full_calls + event.full, 6)
            self.input_tokens += event.usage.input_tokens
            self.output_tokens += event.usage.output_tokens
            self.usd = round(self.usd + event.usage.usd, 8)
        else:
            self.free += 1


class Stats(Struct, kw_only=True):
    total: Figures
    days: dict[str, Figures]
    jobs: dict[str, Figures]
    """The dearest first."""
    beats: int
    free_beats: int
    """Beats at which no check needed a model call."""


def by_job(session: Session, since: float, only: Collection[str] | None = None) -> dict[str, Figures]:
    jobs: dict[str, Figures] = defaultdict(Figures)
    for event in history.read(session.workspace, since):
        if only is None or event.job in only:
            jobs[event.job].add(event)
    return dict(jobs)


def stats(session: Session, days: int = 7) -> Stats:
    """Over the last `days` local days, today included."""
    zone = session.context().zone
    today = dates.local(session.clock(), zone).date()
    span = [today - timedelta(back) for back in reversed(range(min(days, history.KEPT_DAYS)))]
    by_day, total = {day: Figures() for day in span}, Figures()
    jobs: dict[str, Figures] = defaultdict(Figures)
    paid_beats: dict[float, bool] = {}
    for event in history.read(session.workspace, dates.instant(datetime.combine(span[0], time()), zone)):
        if day := by_day.get(datetime.fromtimestamp(event.at, zone).date()):
            for figures in (day, total, jobs[event.job]):
                figures.add(event)
            if event.source == "check":
                minute = (event.at - event.seconds) // 60
                paid_beats[minute] = paid_beats.get(minute, False) or bool(event.cheap or event.full)
    return Stats(
        total=total,
        days={day.isoformat(): figures for day, figures in by_day.items()},
        jobs=dict(sorted(jobs.items(), key=lambda pair: (-pair[1].usd, -pair[1].calls, -pair[1].runs))),
        beats=len(paid_beats),
        free_beats=sum(not paid for paid in paid_beats.values()),
    )
