"""state/history/DAY.jsonl: an event for each job's part in each run, for the statistics."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from runner.core.dates import DAY
from runner.core.state import Event
from runner.system import durable
from runner.system.workspace import Workspace

KEPT_DAYS = 90


def _name(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}.jsonl"


def append(workspace: Workspace, events: list[Event]) -> None:
    if not events:
        return
    folder = workspace.state / "history"
    path = folder / _name(events[0].at)
    if not path.exists():
        folder.mkdir(exist_ok=True)
        for old in sorted(folder.glob("*.jsonl"))[:-KEPT_DAYS]:
            old.unlink()
    # The leading line end closes whatever a crash left half written.
    durable.append(path, b"\n" + msgspec.json.Encoder().encode_lines(events), sync=False)


def read(workspace: Workspace, since: float) -> Iterator[Event]:
    """Events from `since` on, oldest first. One that a recovery wrote again counts once."""
    seen = set()
    for path in sorted((workspace.state / "history").glob("*.jsonl")):
        if path.name < _name(max(0, since - DAY)):
            continue
        for event in _events(path.read_bytes()):
            if event.at >= since and (key := (event.run, event.job)) not in seen:
                seen.add(key)
                yield event


def _events(data: bytes) -> list[Event]:
    decoder, events = msgspec.json.Decoder(Event), []
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return decoder.decode_lines(data)
    for line in filter(None, data.split(b"\n")):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            events.append(decoder.decode(line))
    return events
