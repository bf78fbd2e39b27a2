"""The Job: what a heartbeat check, a task and a cron job have in common."""

import re
import unicodedata
from datetime import tzinfo
from hashlib import blake2b
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from runner.core.dates import parse_duration, parse_moment, parse_zone
from runner.core.plans import Planned
from runner.core.schedule import Once, Schedule, parse_schedule
from runner.core.traits import TRAITS, Traits
from runner.core.traits import Source as Source

Priority = Literal["HIGH", "NORMAL", "LOW"]
Permissions = Literal["read", "edit", "full"]
Action = Literal["prompt", "command", "remind"]

PRIORITIES: tuple[Priority, ...] = ("HIGH", "NORMAL", "LOW")
PERMISSIONS: tuple[Permissions, ...] = ("read", "edit", "full")
ACTIONS: tuple[Action, ...] = ("prompt", "command", "remind")
HEARTBEAT = "heartbeat"
"""The name of a batch of checks, in records and the journal."""
ON_CHANGE = "on change"
"""The schedule of a job that runs when its watch has an event."""
SHELL_FIELDS = ("command", "if", "probe", "setup")
"""The only fields that are ever executed."""


def _doc(text: str) -> Meta:
    return Meta(description=text)


class JobSpec(Struct, kw_only=True, omit_defaults=True, gc=False):
    """A job's fields, spelled as in the files."""

    id: Annotated[str, _doc("A short unique name. Default: made from the name.")] = ""
    name: Annotated[str, _doc("A title for lists and messages.")] = ""
    tags: Annotated[tuple[str, ...], _doc("Labels to filter lists by.")] = ()
    priority: Annotated[Priority, _doc("Orders the queue.")] = "NORMAL"
    schedule: Annotated[str, _doc("Cron, an interval, one time, or English.")] = ""
    timezone: Annotated[str, _doc("An IANA zone. Default: the workspace's.")] = ""
    prompt: Annotated[str, _doc("Ask an agent this.")] = ""
    command: Annotated[str, _doc("Run this shell line.")] = ""
    remind: Annotated[str, _doc("Send this text, with no model.")] = ""
    agent: Annotated[str, _doc("An agent from config.toml.")] = ""
    model: Annotated[str, _doc("Overrides the agent's model.")] = ""
    permissions: Annotated[Permissions | None, _doc("Overrides the agent's permissions.")] = None
    allow: Annotated[tuple[str, ...], _doc("Commands that its agent may run, by their first words.")] = ()
    web: Annotated[bool | None, _doc("Overrides whether its agent may use the web.")] = None
    mcp: Annotated[tuple[str, ...], _doc("Your own MCP servers, as NAME or NAME:TOOL.")] = ()
    approval: Annotated[Literal["none", "required"], _doc("Whether to ask before each run.")] = "none"
    skills: Annotated[tuple[str, ...], _doc("Skills to load, in order.")] = ()
    cwd: Annotated[str, _doc("The folder to work in, from the project folder.")] = ""
    timeout: Annotated[str, _doc("The most awake time that a run may take.")] = "15m"
    if_: Annotated[str, _doc("A shell line; go on only when it exits 0.")] = field(default="", name="if")
    probe: Annotated[str, _doc("A shell line; go on only when its output changed.")] = ""
    watch: Annotated[tuple[str, ...], _doc("Files, URLs, source:NAME or event:NAME to wait for.")] = ()
    select: Annotated[str, _doc("The part of a watched page or JSON that counts.")] = ""
    lead: Annotated[str, _doc("For a calendar: how long before an event starts to go on.")] = ""
    for_: Annotated[str, _doc("For a monitor: how long a line must stand before it alerts.")] = field(
        default="", name="for"
    )
    plan: Annotated[bool, _doc("Whether the agent may propose free gates for it.")] = True
    condition: Annotated[str, _doc("Prose, judged by the cheap model, else by the agent.")] = ""
    after: Annotated[tuple[str, ...], _doc("Ids that need a success newer than this job's last run.")] = ()
    deliver: Annotated[tuple[str, ...], _doc("Targets. Default: from config.toml.")] = ()
    silent: Annotated[bool, _doc("Send only failures and what the agent sends itself.")] = False
    notify: Annotated[bool, _doc("Send a message also when its command succeeds and prints nothing.")] = False
    catch_up: Annotated[Literal["once", "skip"], _doc("For slots that passed while no tick ran.")] = "once"
    retries: Annotated[int, _doc("Repeats of a run that failed with unknown effects.")] = 0
    conversation: Annotated[str, _doc("fresh, continue, or an existing conversation's id.")] = "fresh"
    isolation: Annotated[Literal["local", "worktree"], _doc("Work in the folder or in a worktree.")] = "local"
    setup: Annotated[str, _doc("A shell line that prepares its worktree.")] = ""
    archive_on_finish: Annotated[bool, _doc("Remove the worktree; its changes stay on a branch.")] = True
    until_done: Annotated[bool, _doc("The agent may end the job by replying [DONE].")] = False
    paused: Annotated[bool, _doc("Keep the job, but do not run it.")] = False
    snoozed_until: Annotated[str, _doc("Do not run before this time.")] = ""
    max_runs: Annotated[int | None, _doc("End after this many runs.")] = None
    expires: Annotated[str, _doc("Do not run after this time.")] = ""
    origin: Annotated[str, _doc("The chat where the job was made.")] = ""
    follow_up_of: Annotated[str, _doc("The run that this follow-up descends from.")] = ""

    @property
    def seconds_allowed(self) -> float:
        return parse_duration(self.timeout)


class Job(JobSpec, kw_only=True, omit_defaults=True, gc=False):
    """A valid job, and where it was read."""

    source: Source = "cron"
    file: str = ""
    line: int = 0
    due: str = ""
    """A task's date. With a `schedule` as well, it is the first slot."""
    content: str = ""
    """A digest that tells an entry without an id from its namesakes."""
    wording: str = ""
    """A digest of a check's text and the rules around it."""
    pair: str = ""
    """The other half of a task and the cron job that it names in `cronJobId`."""
    stated: tuple[str, ...] = ()
    """For a task with a `cronJobId`: the fields that it sets itself, be it to their defaults."""
    named: bool = False
    """Whether the id is written in the file."""
    extra: dict[str, str] | None = None
    """Unknown keys, which the agent is shown."""
    planned: Planned | None = None

    @property
    def traits(self) -> Traits:
        return TRAITS[self.source]

    @property
    def action(self) -> Action:
        return "command" if self.command else "remind" if self.remind else "prompt"

    @property
    def title(self) -> str:
        return self.name or self.id

    @property
    def is_beat(self) -> bool:
        """Whether it is a check for the agent, which shares its run with others."""
        return self.traits.on_beat and self.action == "prompt"

    @property
    def batch_key(self) -> object:
        """Checks that agree in all this can share one run. Any other job runs alone."""
        if not self.is_beat or self.until_done or self.needs_approval:
            return self.id
        agent = (self.agent, self.model, self.skills, self.conversation, self.timeout)
        reach = (self.permissions, self.allow, self.web, self.mcp)
        place = (self.cwd, self.isolation, self.setup, self.archive_on_finish)
        return agent, reach, place, self.deliver, self.silent

    @property
    def version(self) -> str:
        """Changes with any edit but a pause or a snooze. A request is void once it has."""
        bare = replace(self, paused=False, snoozed_until="", line=0, named=False, content="", planned=None)
        return digest(msgspec.json.encode(bare).decode())

    @property
    def purpose(self) -> str:
        """Changes with what it does, where, and for whom, but not with when. A grant is for one purpose."""
        work = (self.prompt, self.command, self.remind, self.setup, self.skills, self.extra)
        return digest(msgspec.json.encode((work, self.agent, self.cwd, self.deliver, self.origin)).decode())

    @property
    def needs_approval(self) -> bool:
        return self.approval == "required"

    @property
    def run_name(self) -> str:
        """What its runs go by in records and the journal."""
        return HEARTBEAT if self.is_beat else self.id

    @property
    def gated(self) -> bool:
        return bool(self.if_ or self.probe or self.watch)

    @property
    def needs_model(self) -> bool:
        return bool(self.prompt or self.condition)

    @property
    def timing(self) -> Schedule | None:
        """None for an undated to-do, a check on the beat, or a job that only follows `after`."""
        due = parse_moment(self.due) if self.due else None
        if self.schedule and self.schedule != ON_CHANGE:
            # Without the second argument it is the call that checked the field, and so is cached.
            return parse_schedule(self.schedule, due) if due else parse_schedule(self.schedule)
        return Once(due) if due else None

    @property
    def one_shot(self) -> bool:
        return isinstance(self.timing, Once)

    @property
    def follows_only(self) -> bool:
        """Whether `after` alone says when it runs."""
        return bool(self.after) and not (self.schedule or self.due or self.traits.on_beat)

    @property
    def on_change(self) -> bool:
        """Whether events alone say when it runs. A check without a schedule follows the beat."""
        if not self.watch or self.due or self.after:
            return False
        return self.schedule == ON_CHANGE or not (self.schedule or self.traits.on_beat)

    @property
    def runs_once(self) -> bool:
        return self.one_shot or (self.traits.has_status and self.follows_only)

    def zone(self, default: tzinfo) -> tzinfo:
        return parse_zone(self.timezone) if self.timezone else default

    @property
    def own_zone(self) -> tzinfo | None:
        """The zone that its schedule or its `timezone` names."""
        named = timing.zone if (timing := self.timing) else None
        return named or (parse_zone(self.timezone) if self.timezone else None)


def slug(text: str, words: int = 6) -> str:
    """An id from a title, in any script."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    return "-".join(re.findall(r"[^\W_]+", text[:200].lower())[:words])[:48].strip("-") or "job"


def digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).hexdigest()
