"""`/cron create`: a job, one question at a time. Its state is data, so it can wait on disk between ticks."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from runner.chat import commands
from runner.chat.arguments import job_options, unquoted
from runner.core.dates import parse_zone
from runner.core.errors import Invalid, RunnerError
from runner.core.fields import Fields, read_list, read_text
from runner.core.message import one_line
from runner.delivery import targets
from runner.ops import Session, jobs

_SKIP = ("-", "skip", "none", "no")


class Draft(Struct):
    touched: float
    step: int = 0
    action: str = "prompt"
    fields: Fields = {}


class _Step(Struct):
    ask: Callable[[Session, Draft], str]
    take: Callable[[Session, Draft, str], None]


def begin(session: Session) -> tuple[str, Draft]:
    draft = Draft(session.clock())
    return f"A new job. /cancel stops at any time.\n{_STEPS[0].ask(session, draft)}", draft


def answer(session: Session, before: Draft, text: str) -> tuple[str, Draft | None]:
    """The next question, or the last word. An answer that will not do leaves the draft as it was."""
    draft = replace(before, touched=session.clock(), fields=dict(before.fields))
    try:
        if draft.step == len(_STEPS) - 1:
            if text.lower().strip(".!") in ("y", "yes", "ok"):
                return commands.add_job(session, draft.fields), None
            if text.lower().strip(".!") in ("n", "no"):
                return "Nothing was added.", None
        _STEPS[draft.step].take(session, draft, text)
        draft.step = min(draft.step + 1, len(_STEPS) - 1)
        return _STEPS[draft.step].ask(session, draft), draft
    except RunnerError as error:
        return f"{error}\nTry again, or /cancel.", replace(before, touched=draft.touched)


def _when(session: Session, draft: Draft) -> str:
    schedule, zone = draft.fields["schedule"], draft.fields.get("timezone")
    preview = jobs.preview(schedule, session.clock(), parse_zone(zone) if zone else session.context().zone, 3)
    if not preview.instants:
        raise Invalid(f'"{schedule}" is in the past.')
    return f"{preview.words}. Next: {', '.join(map(session.friendly, preview.instants))}."


def _take_schedule(session: Session, draft: Draft, text: str) -> None:
    draft.fields["schedule"] = unquoted(text)


def _ask_action(session: Session, draft: Draft) -> str:
    question = "What should happen? 1: ask the agent. 2: send a reminder, with no model."
    return f"That is {_when(session, draft)}\n{question}"


def _take_action(session: Session, draft: Draft, text: str) -> None:
    choices = dict.fromkeys(("1", "ask", "agent", "prompt"), "prompt")
    choices |= dict.fromkeys(("2", "remind", "reminder"), "remind")
    if text.lower().strip(".") not in choices:
        raise Invalid("Answer 1 or 2.")
    draft.action = choices[text.lower().strip(".")]


def _ask_text(session: Session, draft: Draft) -> str:
    return "What should the agent do?" if draft.action == "prompt" else "What should the reminder say?"


def _take_text(session: Session, draft: Draft, text: str) -> None:
    draft.fields[draft.action] = read_text(text)


def _take_name(session: Session, draft: Draft, text: str) -> None:
    if text.lower() not in _SKIP:
        draft.fields["name"] = one_line(text, 80)


def _ask_targets(session: Session, draft: Draft) -> str:
    names = ", ".join([*session.context().config.channels, targets.DESKTOP, targets.LOCAL])
    return f'Where should it go? "here", or any of: {names}.'


def _take_targets(session: Session, draft: Draft, text: str) -> None:
    chosen = [targets.ORIGIN if name.lower() in ("here", *_SKIP) else name for name in read_list(text)]
    config = session.context().config
    if problem := next(filter(None, (targets.problem(name, config) for name in chosen)), ""):
        raise Invalid(problem[0].upper() + problem[1:])
    draft.fields["deliver"] = chosen


def _ask_consent(session: Session, draft: Draft) -> str:
    lines = [
        f"{key}: {', '.join(value) if isinstance(value, list | tuple) else one_line(str(value))}"
        for key, value in draft.fields.items()
    ]
    question = "Add it? Answer yes or no, or set a field first, like --skills news."
    return "\n".join([*lines, f"That is {_when(session, draft)}", question])


def _take_changes(session: Session, draft: Draft, text: str) -> None:
    rest, changes = job_options(text)
    if rest:
        raise Invalid("Answer yes or no, or set a field, like --timeout 5m.")
    if "schedule" in changes and not changes["schedule"]:
        raise Invalid("A job needs a schedule.")
    if changes.keys() & {"prompt", "remind"}:
        changes = dict.fromkeys(("prompt", "remind")) | changes
    draft.fields = {key: value for key, value in (draft.fields | changes).items() if value is not None}


_STEPS = (
    _Step(
        lambda *_: 'When should it run? Like "every weekday at 9", "in 2h" or "0 9 * * MON".', _take_schedule
    ),
    _Step(_ask_action, _take_action),
    _Step(_ask_text, _take_text),
    _Step(lambda *_: 'What is its name? Or "skip".', _take_name),
    _Step(_ask_targets, _take_targets),
    _Step(_ask_consent, _take_changes),
)
