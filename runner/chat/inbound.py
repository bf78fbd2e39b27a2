"""Messages from a chat service: stored before they are confirmed, and each handled once, in order."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from runner.chat import telegram
from runner.chat.source import Incoming, Source, Unreachable
from runner.chat.wizard import Draft
from runner.core import dates
from runner.core.errors import RunnerError
from runner.core.job import digest
from runner.core.message import Message, one_line, printable
from runner.delivery.targets import LOCAL, ORIGIN
from runner.engine import owner
from runner.engine.context import Context
from runner.ops import Session
from runner.system.locks import Lock
from runner.system.secrets import MissingSecret
from runner.system.store import Damaged, Store

_SOURCES: tuple[Callable[[str], Source | None], ...] = (telegram.open_source,)
"""Each takes a channel's URL, and returns a source if the URL is its kind."""
_ROUNDS = 5
"""Fetches in one poll, so that a flood from strangers cannot keep a tick busy."""
_PAUSE = 5


class _Pending(Struct):
    origin: str
    sender: str
    text: str
    started: bool = False
    reply: str | None = None


class _Tables(Struct, omit_defaults=True):
    cursors: dict[str, str] = {}
    pending: dict[str, _Pending] = {}
    drafts: dict[str, Draft] = {}


def poll(session: Session, wait: float = 0) -> int:
    """Answer what has been written, waiting up to `wait` seconds for it. Returns how many were answered."""
    context = session.context()
    if not context.config.chat.allow or session.run_id or owner.is_foreign(session.workspace):
        time.sleep(min(wait, _PAUSE))
        return 0
    post = _Post(session, context)
    try:
        post.fetch(0 if post.has_pending() else wait)
    except RunnerError as error:
        if not isinstance(error, Unreachable):
            post.announce("Chat cannot be read", str(error))
        # A caller that loops must not spin while the service is down.
        time.sleep(min(wait, _PAUSE))
    return post.answer_all(wait)


def _find_source(context: Context) -> tuple[str, Source]:
    config, found, missing = context.config, [], None
    for name, url in config.channels.items():
        if config.chat.channel in ("", name):
            try:
                url = context.secrets.expand(url).strip()
            except MissingSecret as error:
                missing = missing or error
                continue
            found += [(name, source) for opener in _SOURCES if (source := opener(url))]
    if not found:
        named = f'"{config.chat.channel}" is no' if config.chat.channel else "There is no"
        raise missing or RunnerError(f"{named} Telegram channel under [channels] in config.toml.")
    if len({source.account for _, source in found}) > 1:
        raise RunnerError(
            "There are several Telegram bots. Name one with channel under [chat] in config.toml."
        )
    return found[0]


class _Post:
    def __init__(self, session: Session, context: Context) -> None:
        self._session, self._context = session, context
        self._folder = session.workspace.private(session.workspace.state)
        self._store = Store(self._folder / "chat.jsonl", _Tables)

    def has_pending(self) -> bool:
        with self._tables() as tables:
            return bool(tables.pending)

    def fetch(self, wait: float) -> None:
        (name, source), allowed = _find_source(self._context), self._allowed()
        # Telegram ends a long poll when a second one comes.
        if not (turn := Lock(self._folder / "chat-fetch.lock")).acquire(wait):
            return
        try:
            with self._tables() as tables:
                cursor = tables.cursors.get(source.account, "")
            for number in range(_ROUNDS):
                arrived, after = source.fetch(cursor, 0 if number else wait)
                if after == cursor:
                    return
                kept = dict(self._keep(name, source, m) for m in arrived if m.sender in allowed)
                with self._tables():
                    self._store.commit(_Tables(cursors={source.account: after}, pending=kept))
                if not (cursor := after):
                    return
        finally:
            turn.release()

    def answer_all(self, wait: float) -> int:
        count, turn = 0, Lock(self._folder / "chat-answer.lock")
        # Looking again after the release catches what came from a poll that found the lock taken.
        while self.has_pending() and turn.acquire(min(wait, _PAUSE)):
            try:
                count += self._answer_next()
            finally:
                turn.release()
        return count

    def announce(self, title: str, text: str) -> None:
        """Tell the inbox and the default targets, once a day."""
        context, now = self._context, self._session.clock()
        key = digest(title, text, str(dates.local(now, context.zone).date()))
        places = (LOCAL, *context.config.deliver) if context.config.deliver else ()
        context.outbox.put(
            [Message(id=key, created=now, title=title, text=text, targets=places, failure=True)]
        )

    def _allowed(self) -> set[str]:
        allowed = {self._context.secrets.expand(str(one)).strip() for one in self._context.config.chat.allow}
        if odd := sorted(one for one in allowed if not one.isdigit()):
            text = f'"{one_line(odd[0], 60)}" in allow under [chat] matches no one. Write the user\'s number.'
            self.announce("Chat ignores a sender", text)
        return allowed

    def _keep(self, name: str, source: Source, incoming: Incoming) -> tuple[str, _Pending]:
        text = self._context.secrets.redact(printable(incoming.text))
        return digest(source.account, incoming.id), _Pending(f"{name}:{incoming.chat}", incoming.sender, text)

    def _answer_next(self) -> bool:
        with self._tables() as tables:
            if not tables.pending:
                return False
            key, pending = next(iter(tables.pending.items()))
            person = f"{pending.origin} {pending.sender}"
            draft = tables.drafts.get(person)
            self._store.commit(_Tables(pending={key: replace(pending, started=True)}))
        if pending.reply is None:
            text, draft = self._reply(pending, draft)
            pending = replace(pending, started=True, reply=self._context.secrets.redact(printable(text)))
            with self._tables():
                put = _Tables(pending={key: pending}, drafts={person: draft} if draft else {})
                self._store.commit(put, {"drafts": [person]})
        # After a crash the same id is queued again, and the outbox sends it once.
        reply = Message(
            id=key, created=self._session.clock(), title="", text=pending.reply or "", urgent=True
        )
        reply.targets, reply.origin = (ORIGIN,), pending.origin
        outbox = self._session.context().outbox
        outbox.put([reply])
        with self._tables():
            self._store.commit(drop={"pending": [key]})
        outbox.flush(self._session.clock)
        return True

    def _reply(self, pending: _Pending, draft: Draft | None) -> tuple[str, Draft | None]:
        from runner.chat import conversation

        if pending.started:
            asked = one_line(pending.text, 80)
            return f'I was interrupted during "{asked}". See /status before you send it again.', draft
        if not pending.text.strip():
            return "I can read only text.", draft
        try:
            return conversation.respond(self._session.for_chat(pending.origin), pending.text, draft)
        except Exception as error:
            # One message must not end the tick that the schedule depends on.
            return f"That did not work: {type(error).__name__}: {one_line(str(error))}", None

    @contextmanager
    def _tables(self) -> Iterator[_Tables]:
        with Lock(self._folder / "chat.lock"):
            try:
                self._store.read()
            except Damaged:
                self._store.set_aside()
                self.announce("Chat state was damaged", "A message that got no reply may need sending again.")
            yield self._store.data
