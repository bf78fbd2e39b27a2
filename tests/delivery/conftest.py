import itertools
from datetime import UTC, datetime

import pytest

from runner.core.config import Config
from runner.core.message import Message
from runner.delivery.outbox import Outbox
from runner.system.secrets import Secrets
from runner.system.workspace import Workspace


class Post:
    """A workspace with a clock of its own. Each use opens the outbox anew, as a tick does."""

    def __init__(self, root, channels):
        root.mkdir()
        self.workspace, self.config = Workspace(root), Config(channels=dict(channels))
        self._ids = itertools.count()
        self.set_clock("2027-03-01 12:00")

    def set_clock(self, text):
        self.now = datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()

    @property
    def secrets(self):
        return Secrets(self.config)

    @property
    def outbox(self):
        return Outbox(self.workspace, self.config, self.secrets, UTC)

    def message(self, text, *targets, title="", **more):
        key = f"m{next(self._ids)}"
        return Message(id=key, created=self.now, title=title, text=text, targets=targets, **more)

    def put(self, text, *targets, **more):
        self.outbox.put([message := self.message(text, *targets, **more)])
        return message

    def flush(self, after=0):
        self.now += after
        return self.outbox.flush(lambda: self.now)

    def send(self, text, *targets, **more):
        self.put(text, *targets, **more)
        return self.flush()

    def waiting(self):
        return self.outbox.waiting(self.now)

    def on_disk(self):
        return "".join(path.read_text() for path in self.workspace.root.rglob("*") if path.is_file())


@pytest.fixture
def post(tmp_path, services, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    return Post(tmp_path / ".octo", services.urls)
