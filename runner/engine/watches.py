"""Snapshots of watched files and URLs, and the difference between two of them."""

import hashlib
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from runner import stamp
from runner.core.errors import RunnerError
from runner.core.job import digest
from runner.core.message import capped, diff
from runner.files import globs
from runner.system.workspace import Workspace

if TYPE_CHECKING:
    from runner.agents.contract import Acts

_TEXT_LIMIT, _ALL_TEXT_LIMIT = 256 * 1024, 4 * 1024 * 1024
"""Beyond these, a change is noticed but not shown."""
_URL_LIMIT = 20 * 1024 * 1024
_SHOWN, _LISTED, _EACH = 20, 200, 3000


class Content(Struct, array_like=True, gc=False):
    hash: str
    text: str | None = None
    validators: dict[str, str] = {}
    """What tells, without reading it again, that it is unchanged."""


Snapshot = dict[str, Content]


def is_url(item: str) -> bool:
    return item.lower().startswith(("http://", "https://"))


def summary(snapshot: Snapshot) -> str:
    return digest(*(f"{name} {content.hash}" for name, content in sorted(snapshot.items())))


def of_files(workspace: Workspace, cwd: Path, pattern: str, old: Snapshot) -> Snapshot:
    snapshot, room = {}, _ALL_TEXT_LIMIT
    for path in globs.expand(workspace, cwd, pattern):
        name, validators = path.removeprefix(f"{cwd}{os.sep}"), {"stat": stamp.fingerprint(path)}
        name = os.fsencode(name).decode(errors="replace")
        if (content := old.get(name)) is None or content.validators != validators:
            try:
                with open(path, "rb") as file:
                    head = file.read(_TEXT_LIMIT + 1)
                    file.seek(0)
                    content = _content(head, hashlib.file_digest(file, "blake2b").hexdigest(), validators)
            except FileNotFoundError:
                continue
        room -= len(content.text or "")
        snapshot[name] = content if room >= 0 else Content(content.hash, None, validators)
    return snapshot


def of_url(url: str, old: Snapshot, timeout: float) -> Snapshot:
    import requests
    import urllib3

    deadline, body = time.monotonic() + timeout, bytearray()
    try:
        headers = old[url].validators if url in old else {}
        with requests.get(url, headers=headers, timeout=timeout, stream=True) as response:
            if response.status_code == 304 and url in old:
                return old
            response.raise_for_status()
            # `read1` returns what has come, so a server that trickles cannot outlast the deadline.
            while chunk := response.raw.read1(1 << 16, decode_content=True):
                body += chunk
                if len(body) > _URL_LIMIT:
                    raise RunnerError(f"{url} is larger than {_URL_LIMIT >> 20} MB. Use a probe instead.")
                if time.monotonic() > deadline:
                    raise requests.Timeout
    except requests.HTTPError as error:
        raise RunnerError(f"{url} answered {error.response.status_code} {error.response.reason}.") from None
    except requests.Timeout:
        raise RunnerError(f"{url} did not answer within {timeout:g} s.") from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise RunnerError(f"{url} cannot be reached ({type(error).__name__}).") from None
    conditions = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
    validators = {ask: response.headers[told] for ask, told in conditions.items() if told in response.headers}
    return {url: _content(bytes(body[: _TEXT_LIMIT + 1]), hashlib.blake2b(body).hexdigest(), validators)}


def _content(head: bytes, hashed: str, validators: dict[str, str]) -> Content:
    readable = len(head) <= _TEXT_LIMIT and b"\0" not in head
    return Content(hashed[:32], head.decode(errors="replace") if readable else None, validators)


def not_by(acts: "Acts", old: Snapshot, new: Snapshot) -> list[str]:
    """The files that changed during a run, and that its tool calls do not account for."""
    names = [name for name in new if name not in old or old[name].hash != new[name].hash]
    if acts.opaque:
        # A command may have edited, moved or copied any file that was there.
        known = {content.hash for content in old.values()}
        names = [name for name in names if name not in old and new[name].hash not in known]
    return [name for name in names if not acts.names(name)]


def describe(old: Snapshot, new: Snapshot) -> str:
    names = [
        n
        for n in sorted(old.keys() | new.keys())
        if n not in old or n not in new or old[n].hash != new[n].hash
    ]
    parts = []
    for index, name in enumerate(names[:_LISTED]):
        before, after = old.get(name, Content("", "")), new.get(name)
        parts.append(f"{'removed' if after is None else 'changed' if before.hash else 'new'}: {name}")
        if index < _SHOWN and after and after.text and before.text is not None:
            parts.append(capped(diff(before.text, after.text), _EACH))
    return "\n".join(parts + [f"… and {len(names) - _LISTED:,} more"] * (len(names) > _LISTED))
