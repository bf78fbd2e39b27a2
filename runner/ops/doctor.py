"""Finding out why nothing runs, from the scheduler's own environment."""

from collections.abc import Iterable, Iterator

from runner import stamp
from runner.core.errors import RunnerError
from runner.core.job import Job
from runner.core.message import plural
from runner.delivery import channels
from runner.engine import definitions
from runner.engine.context import Context
from runner.ops import (
    connect_checks,
    doctor_agents,
    doctor_secrets,
    doctor_tick,
    gate_warnings,
    install_record,
    limits,
    sources,
)
from runner.ops.doctor_finding import Finding as Finding
from runner.ops.session import Session
from runner.system.secrets import user_folder


def free_checks(session: Session) -> list[Finding]:
    """These cost nothing and send nothing."""
    context = _scheduled(session)
    return [
        *doctor_tick.check(session),
        *_files(session),
        *_trust(context),
        *doctor_agents.check(session, context),
        *_channels(context),
        *_gates(context, session.look().definitions.jobs.values()),
        *connect_checks.settings(context, session.environ),
        *_environment(session, context),
        *doctor_secrets.check(context),
    ]


def ask_agents(session: Session) -> list[Finding]:
    """One small model call for each agent."""
    limits.person_only(session, "test the agents")
    context = _scheduled(session)
    return [doctor_agents.ask(session, context, name) for name in context.config.agents]


def send_tests(session: Session) -> list[Finding]:
    """One message to each channel."""
    limits.person_only(session, "test the channels")
    context = _scheduled(session)
    errors = {
        name: channels.send_test(name, context.config, context.secrets) for name in context.config.channels
    }
    findings = [
        Finding("error", f"channel {name}", error, "Check its URL under [channels] in config.toml.")
        if error
        else Finding("ok", f"channel {name}", "It took a test message.")
        for name, error in errors.items()
    ]
    return [*findings, *connect_checks.group_privacy(context)]


def _scheduled(session: Session) -> Context:
    return Context(
        session.workspace, session.clock, install_record.scheduler_env(session.workspace, session.environ)
    )


def _files(session: Session) -> Iterator[Finding]:
    found = session.look().definitions
    if errors := found.errors:
        yield Finding("error", "files", str(errors[0]), f"`runner lint` lists all ({len(errors)}).")
    else:
        yield Finding("ok", "files", f"{plural(len(found.jobs), 'job')}, no errors.")


def _trust(context: Context) -> Iterator[Finding]:
    definitions.load(context, {})
    if files := ", ".join(sorted(context.screen.held)):
        is_new = context.screen.terms is None
        mend = "Read the files, then run `runner install`." if is_new else "See `runner requests`."
        yield Finding("warning", "trust", f"What came by git in {files} is held, and not tested.", mend)


def _channels(context: Context) -> Iterator[Finding]:
    for info in channels.describe(context.config, context.secrets):
        if info.problem:
            yield Finding("error", f"channel {info.name}", info.problem)
        else:
            yield Finding("ok", f"channel {info.name}", f"{info.service}: its URL is valid.")
    if stuck := [item for item in context.outbox.waiting(context.clock()) if item.error]:
        text = f"{plural(len(stuck), 'message')} undelivered: {stuck[0].error}"
        yield Finding("error", "outbox", text, "Mend the channel, then run `runner message retry`.")


def _environment(session: Session, context: Context) -> Iterator[Finding]:
    for name in stamp.OVERRIDES:
        if session.environ.get(name, context.secrets.env.get(name)) != context.secrets.env.get(name):
            text = f"{name} is set in this terminal, but not for the scheduler."
            yield Finding("warning", "environment", text, f"Add it to {user_folder() / 'env'}.")


def _gates(context: Context, jobs: Iterable[Job]) -> Iterator[Finding]:
    """Read each source, and name the variables that the scheduler lacks."""
    for name in context.config.sources:
        try:
            kind = sources.read_in(context, f"source:{name}", limit=1).kind
        except RunnerError as error:
            yield Finding("error", f"source {name}", str(error), f"Then try `runner source test {name}`.")
        else:
            yield Finding("ok", f"source {name}", f"The {kind} can be read.")
    for job in jobs:
        for text in () if job.paused else gate_warnings.unset_variables(context, job):
            yield Finding("warning", f"job {job.id}", text[0].upper() + text[1:])
