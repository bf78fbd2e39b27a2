"""What the runner remembers between ticks. `Ledger` is the stored format, version 1."""

from typing import Literal

from msgspec import Struct

from runner.core.job import Job, Source
from runner.core.message import Message
from runner.core.usage import Usage

Status = Literal["ok", "quiet", "skipped", "later", "failed", "interrupted"]
"""`quiet`: a gate or triage said no. `later`: nothing happened yet, and the work stays due."""


class Last(Struct, omit_defaults=True, gc=False):
    at: float
    status: Status
    summary: str = ""


class JobState(Struct, kw_only=True, omit_defaults=True, gc=False):
    # The definition as last seen. A difference is how an edit is noticed.
    file: str = ""
    source: Source = "cron"
    schedule: str = ""
    due: str = ""
    zone: str = ""
    content: str = ""
    wording: str = ""
    paused: bool = False
    gone: float | None = None
    """Since when the job is missing from its file."""

    looked: float = 0
    """When `next` was worked out. A clock that shows less has been set back."""
    anchor: float = 0
    """Where intervals and relative times count from."""
    base: str = ""
    """A recurring task's `due` as its author wrote it, before the runner moved it on."""
    next: float | None = None
    covered: tuple[tuple[float, float], ...] = ()
    """Spans of time whose slots have been dealt with."""
    spent: tuple[str, ...] = ()
    """Keys of the one-shot times and due dates that have been dealt with."""
    queued: float | None = None
    """Since when the job has been due and waiting."""
    wait: float | None = None
    attempts: int = 0
    """Tries in a row that failed or were put off."""
    retried: int = 0
    told: float | None = None
    """The slot that was sent to the person for want of an agent."""

    deferred: bool = False
    """Whether triage chose `next`."""
    on_time: bool = False
    """Whether that instant is a clock time in the check's own words."""
    early: float | None = None
    """The beat before which triage has had its one early look."""

    runs: int = 0
    ended: bool = False
    last: Last | None = None
    """The last decision, also a quiet one."""
    last_run: Last | None = None
    last_alert: Last | None = None
    usd: float = 0
    """What the last run cost, which is what the next one reserves."""
    successes: int = 0
    output: str = ""
    """The record of the last success, under runs/."""
    upstream: dict[str, int] | None = None
    """The `successes` of each job in `after`, as of this job's last run."""
    baseline: str = ""
    """The watches that have had their first sight."""
    seen: dict[str, str] | None = None
    """For each gate, the digest of the last evidence that was handled."""
    failing: dict[str, float] | None = None
    """For each cause of failure, when it was last reported."""


class Conversation(Struct, frozen=True):
    """A conversation that an agent can return to."""

    owner: str
    """The job, heartbeat or chat, with its agent and its `conversation` setting."""
    id: str
    totals: Usage
    at: float


class Due(Struct, omit_defaults=True):
    """A job's turn. Without a slot it is an extra run, which leaves the schedule alone."""

    job: Job
    slot: float | None = None
    missed: int = 0
    upstream: dict[str, int] | None = None


class Claim(Struct, kw_only=True, omit_defaults=True):
    """The durable right to one run."""

    id: str
    items: list[Due]
    started: float
    tick: str = ""
    awake: float = 0
    """The monotonic clock at the start."""
    mode: Literal["scheduled", "manual", "forced", "baseline"] = "scheduled"
    reserved: str = ""
    """The day whose budget holds a model call for this run."""
    usd: float = 0

    @property
    def job(self) -> Job:
        """The job that speaks for the batch: all agree in agent, folder and targets."""
        return self.items[0].job

    @property
    def is_beat(self) -> bool:
        return self.job.is_beat


class Mark(Struct, omit_defaults=True):
    """A result to be written back to the file that a job came from."""

    job: Job
    fields: dict[str, str]


class Record(Struct):
    path: str
    meta: dict[str, object]
    sections: dict[str, str]


class Event(Struct, omit_defaults=True, gc=False):
    """One job's part in one run, for the statistics."""

    run: str
    job: str
    at: float
    status: Status
    source: Source = "cron"
    seconds: float = 0
    cheap: float = 0
    full: float = 0
    """Model calls; the checks of a batch share them."""
    usage: Usage = Usage()
    sent: bool = False


class Effects(Struct, omit_defaults=True):
    """What follows from a committed result. Each part can be done again without harm."""

    messages: list[Message] = []
    journal: list[str] = []
    records: list[Record] = []
    events: list[Event] = []


class Spend(Struct, frozen=True, omit_defaults=True):
    calls: int = 0
    usd: float = 0


class Ledger(Struct, omit_defaults=True):
    jobs: dict[str, JobState] = {}
    claims: dict[str, Claim] = {}
    effects: dict[str, Effects] = {}
    marks: dict[str, Mark] = {}
    days: dict[str, Spend] = {}
    notices: dict[str, float] = {}
    """What has been said once, and when."""
    chains: dict[str, list[str]] = {}
    """For each run, the follow-ups that descend from it."""
    conversations: dict[str, Conversation] = {}
