"""One turn of the conversation, wherever it takes place."""

import re

from runner.chat import commands, wizard
from runner.chat.wizard import Draft
from runner.core.dates import HOUR
from runner.core.errors import RunnerError
from runner.delivery import targets
from runner.ops import Session, heartbeat, talk

DRAFT_LIFE = HOUR
_COMMAND = re.compile(r"/([a-zA-Z]\w*)(?:\s+(.*))?", re.DOTALL)


def respond(session: Session, text: str, draft: Draft | None) -> tuple[str, Draft | None]:
    """The reply, and the wizard's draft to bring to the next turn. `session` is from `Session.for_chat`."""
    if draft and session.clock() - draft.touched > DRAFT_LIFE:
        draft = None
    try:
        heartbeat.mark_active(session)
        targets.remember_last(session.workspace, session.origin)
        return _turn(session, text.strip(), draft)
    except RunnerError as error:
        return str(error), draft
    except OSError as error:
        return f"That did not work: {error}", draft


def _turn(session: Session, text: str, draft: Draft | None) -> tuple[str, Draft | None]:
    if not (command := _COMMAND.fullmatch(text)):
        return wizard.answer(session, draft, text) if draft else (talk.reply(session, text), None)
    name, rest = command[1].lower(), command[2] or ""
    if name == "cancel":
        return "Nothing was added." if draft else "There is nothing to cancel.", None
    if name == "cron" and rest.lower() in ("create", "add"):
        return wizard.begin(session)
    reminder = "\n\nThe new job still waits for your answer, or for /cancel." if draft else ""
    return commands.run(session, name, rest) + reminder, draft
