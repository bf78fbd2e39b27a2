"""What callers other than the person may do: scheduled runs, MCP clients and chats."""

from collections.abc import Mapping

from runner.core import unknown_keys
from runner.core.errors import RunnerError
from runner.core.fields import Fields, entry, fold
from runner.core.job import Job
from runner.core.notices import notice
from runner.core.state import Claim, Ledger
from runner.engine.context import Context
from runner.engine.definitions import Definitions
from runner.engine.view import View
from runner.ops import limits_reach
from runner.ops.limits_shell import ShellLines
from runner.ops.session import Session

MAX_FOLLOW_UPS = 5
_FOLLOW_UP_KEYS = {"id", "name", "schedule", "timezone", "prompt", "remind", "priority", "tags"}
_INHERITED = (
    "agent",
    "model",
    "cwd",
    "deliver",
    "origin",
    "silent",
    "isolation",
    "archive_on_finish",
    "timeout",
)
_INHERITED_BY_PROMPTS = ("allow", "web", "mcp", "setup")
_TIMING = {"id", "priority", "schedule", "timezone", "paused", "snoozed_until", "max_runs", "expires"}
"""What may be changed on any job. A name or a tag is not among them, since an agent reads it."""
_LABELS = {"name", "tags", "silent"}
"""What may also be changed on a job with no agent."""


class Refused(RunnerError):
    pass


def outside_runs(session: Session, what: str) -> None:
    if session.run_id:
        raise Refused(
            f"A scheduled run cannot {what}. It may message its own targets, manage to-dos and schedule "
            "one-shot follow-up prompts."
        )


def person_only(session: Session, what: str) -> None:
    if session.restricted:
        raise Refused(f"Only the person can {what}, at a terminal.")


def own_claim(session: Session, context: Context) -> Claim:
    if claim := context.store.read().claims.get(session.run_id):
        return claim
    raise Refused(f"The run {session.run_id} has ended, or belongs to another workspace.")


def without_secrets(session: Session, context: Context, fields: Mapping[str, object]) -> Fields:
    """What an agent writes goes into files that are kept in git."""
    return context.secrets.redact_all(dict(fields)) if session.restricted else dict(fields)


def follow_up(session: Session, context: Context, job: Job) -> Fields:
    """The entry of a follow-up: the run's own words, with its parent's settings. Hold the lock."""
    claim, config, fields = own_claim(session, context), context.config, entry(job)
    if not config.self_schedule:
        raise Refused("Follow-ups are switched off by self_schedule = false in config.toml.")
    if job.command or not job.one_shot:
        outside_runs(session, "add a shell line or a recurring job")
    if others := fields.keys() - _FOLLOW_UP_KEYS:
        raise Refused(f"A follow-up takes its parent's settings. Leave out {', '.join(sorted(others))}.")
    parent = entry(claim.job)
    inherited = (*_INHERITED, *_INHERITED_BY_PROMPTS) if job.prompt else _INHERITED
    fields |= {key: parent[key] for key in inherited if key in parent}
    if any(due.job.approval == "required" for due in claim.items):
        fields["approval"] = "required"
    if job.prompt and (agent := config.agents.get(config.agent_for(claim.job))):
        fields["permissions"] = claim.job.permissions or agent.permissions
    if not job.named:
        del fields["id"]
    return fields | {"follow_up_of": claim.job.follow_up_of or claim.run}


def count_follow_up(session: Session, context: Context, job: Job) -> None:
    """Take one of the chain's places before the job is written. Hold the lock."""
    facts, commit = context.facts(), Ledger()
    chain = facts.ledger.chains.get(job.follow_up_of, [])
    if len(chain) < MAX_FOLLOW_UPS:
        context.store.commit(Ledger(chains={job.follow_up_of: [*chain, job.id]}))
        return
    text = f"At most {MAX_FOLLOW_UPS} follow-ups descend from one run, so no further one was scheduled."
    claim = own_claim(session, context)
    notice(commit, facts, f"chain {job.follow_up_of}", "A chain of follow-ups has ended", text, claim.job)
    context.store.commit(commit)
    raise Refused(f"{text} Finish now, or tell the person what is left.")


def check_definition(session: Session, context: Context, view: View, job: Job, old: Job | None) -> None:
    """An MCP client or a chat adds no shell line, and no reach beyond the default agent's."""
    if not session.restricted:
        return
    new, before = entry(job), entry(old) if old else {}
    changed = {key for key in new.keys() | before.keys() if new.get(key) != before.get(key)} - _TIMING
    if "follow_up_of" in changed or ("origin" in changed and job.origin != session.origin):
        raise Refused("origin and follow_up_of are set by the runner.")
    if not (changed if job.needs_model else changed - _LABELS):
        return
    if not _may_use_shell(session, context):
        lines = ShellLines(view.definitions.written, context.config.deliver)
        _refuse_shell(session, lines.changed_by(job, changed) or lines.redirected_by(job, session.origin))
        if fault := limits_reach.of_commands(context.config, job) or limits_reach.of_places(context, job):
            raise Refused(fault)
    if fault := limits_reach.of_agent(context.config, job):
        raise Refused(fault)


def check_release(session: Session, context: Context, view: View, job: Job) -> None:
    """A new entry may not take the place of a job whose success starts a shell line."""
    if session.restricted and not _may_use_shell(session, context):
        lines = ShellLines(view.definitions.written)
        _refuse_shell(session, lines.released_by(job.id) or (job.pair and lines.tied_to(job.pair)))


def check_force(session: Session, context: Context, definitions: Definitions, job: Job) -> None:
    """Passing over a job's gates, or what it waits for, releases its shell line."""
    if session.restricted and not _may_use_shell(session, context):
        _refuse_shell(session, ShellLines(definitions.written).tied_to(job.id))


def check_approval_stays(session: Session, before: Fields, after: Fields) -> None:
    """It compares the entries as written, so a job that is held by an error is covered too."""
    if not session.restricted:
        return
    for key, value in before.items():
        asks = fold(key).startswith("approv") or unknown_keys.is_guard(key, str(value), in_prose=False)
        says_no = fold(str(value)) in ("none", "false", "no")
        if asks and after.get(key) != value and not (says_no and after.get(key) == "required"):
            raise Refused(
                f"Only the person can change or remove a job's {key}, at a terminal or in its file."
            )


def _may_use_shell(session: Session, context: Context) -> bool:
    return context.config.mcp.allow_shell and not session.origin and not session.run_id


def _refuse_shell(session: Session, cause: str) -> None:
    if not cause:
        return
    mend = "The person can set allow_shell under [mcp] in config.toml."
    if session.origin or session.run_id:
        mend = "The person can do it at the command line."
    raise Refused(f"{cause} {mend}")
