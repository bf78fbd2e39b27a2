"""The target `local`: messages kept for `runner inbox`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from runner.core.job import digest
from runner.core.message import Message
from runner.system.locks import Lock
from runner.system.store import Damaged, Store
from runner.system.workspace import Workspace

MAX_MESSAGES, MAX_CHARACTERS = 1000, 2_000_000


class _Tables(Struct, omit_defaults=True):
    messages: dict[str, Message] = {}
    read: dict[str, bool] = {}


def read(workspace: Workspace, *, unread_only: bool, limit: int) -> list[Message]:
    """The newest `limit` messages, oldest first."""
    tables = _look(workspace)
    found = [message for key, message in tables.messages.items() if not (unread_only and key in tables.read)]
    return found[max(0, len(found) - limit) :]


def unread_count(workspace: Workspace) -> int:
    tables = _look(workspace)
    return len(tables.messages.keys() - tables.read.keys())


def mark_read(workspace: Workspace, messages: Sequence[Message]) -> None:
    if messages:
        with _writing(workspace, messages[-1].created) as store:
            unread = store.data.messages.keys() - store.data.read.keys()
            store.commit(_Tables(read={message.id: True for message in messages if message.id in unread}))


def add(workspace: Workspace, messages: Sequence[Message]) -> None:
    """Keep messages, in one commit. In a full inbox the read ones go first, then the oldest."""
    with _writing(workspace, messages[-1].created) as store:
        new = {message.id: message for message in messages if message.id not in store.data.messages}
        kept = store.data.messages | new
        size, dropped = sum(len(message.text) for message in kept.values()), []
        for key in sorted(kept, key=lambda key: key not in store.data.read)[:-1]:
            if len(kept) <= MAX_MESSAGES and size <= MAX_CHARACTERS:
                break
            size -= len(kept.pop(key).text)
            if not new.pop(key, None):
                dropped.append(key)
        store.commit(_Tables(new), {"messages": dropped, "read": dropped})


def _store(workspace: Workspace) -> Store[_Tables]:
    return Store(workspace.state / "inbox.jsonl", _Tables)


def _look(workspace: Workspace) -> _Tables:
    try:
        return _store(workspace).read()
    except Damaged:
        return _Tables()


@contextmanager
def _writing(workspace: Workspace, now: float) -> Iterator[Store[_Tables]]:
    with Lock(workspace.private(workspace.state) / "inbox.lock"):
        store = _store(workspace)
        try:
            store.read()
        except Damaged:
            text = f"Earlier messages are in {workspace.label(store.set_aside())}."
            key = digest("inbox damaged", repr(now))
            notice = Message(id=key, created=now, title="The inbox was damaged", text=text, failure=True)
            store.commit(_Tables({key: notice}))
        yield store
