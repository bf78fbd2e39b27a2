"""What the runner itself has to say: journal lines, and messages that are sent once."""

from runner.core import dates
from runner.core.facts import Facts
from runner.core.job import Job, digest
from runner.core.message import Message, plain
from runner.core.state import Effects, Ledger


def journal_line(facts: Facts, name: str, word: str, text: str = "") -> str:
    line = f"- {dates.local(facts.now, facts.zone):%Y-%m-%d %H:%M} {word} `{name}`"
    return f"{line}: {plain(text)}" if text.strip() else line


def message_for(job: Job | None, name: str, title: str, text: str, now: float) -> Message:
    """A message to a job's targets, or without a job to the default ones."""
    message = Message(id=name, created=now, title=title, text=text)
    if job:
        message.targets, message.origin, message.job = job.deliver, job.origin, job.id
    return message


def notice(commit: Ledger, facts: Facts, key: str, title: str, text: str, job: Job | None = None) -> None:
    """Add a message to the commit, unless one with this key has been sent."""
    if key in facts.ledger.notices or key in commit.notices:
        return
    message = message_for(job, digest(key, repr(facts.now)), title, text, facts.now)
    message.failure = True
    commit.notices[key] = facts.now
    line = journal_line(facts, "runner", "notice", f"{title}: {text}")
    commit.effects[message.id] = Effects([message], [line])


def merge_reminders(effects: list[Effects]) -> None:
    """Reminders that fall due together, for the same targets, share a message."""
    groups: dict[object, list[Message]] = {}
    for effect in effects:
        for message in effect.messages:
            groups.setdefault((message.title, message.targets, message.origin), []).append(message)
        effect.messages = []
    for first, *others in groups.values():
        if others:
            first.text = "\n".join(f"• {message.text}" for message in (first, *others))
            first.urgent = first.urgent or any(message.urgent for message in others)
            first.reminds += tuple(name for message in others for name in message.reminds)
            first.title, first.job = first.title.replace("Reminder", "Reminders"), ""
        effects[0].messages.append(first)
