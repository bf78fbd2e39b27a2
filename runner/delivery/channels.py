"""Channels: sending one message to one target, and showing channels without their secrets."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import unquote

from msgspec import Struct

from runner.core.config import Config
from runner.core.errors import RunnerError
from runner.core.message import Message, one_line
from runner.delivery import desktop, targets
from runner.delivery.failure import Undelivered
from runner.system.secrets import REFERENCE, Secrets

if TYPE_CHECKING:
    from runner.delivery.services import Service

_PIECE = re.compile(r"[^/:@?&=]+")
_HOST = re.compile(r"([a-z0-9-]+\.)+[a-z]{2,}|(\d{1,3}\.){3}\d{1,3}|localhost")


class ChannelInfo(Struct, kw_only=True):
    name: str
    service: str
    url: str
    """With everything that may be a secret masked."""
    problem: str


class Channel:
    """One target other than `local`. Every way in which it fails is an `Undelivered` with no secret in it."""

    def __init__(self, target: str, config: Config, secrets: Secrets) -> None:
        self.target, self._config, self._secrets = target, config, secrets
        self._url = ""

    def send(self, message: Message, sent: Mapping[str, int]) -> Iterator[dict[str, int]]:
        """Send what `sent` does not cover, and yield the new `sent` after each part but the last.

        A recipient that fails does not keep this message from the URL's other recipients.
        """
        with self._guarded():
            if self.target == targets.DESKTOP:
                desktop.show(message, self._secrets.agent_env)
                return
            title, text = (message.title, message.text.rstrip())
            if not text:
                title, text = "", title or "(empty)"
            sent, failure = dict(sent), None
            for service in self.services:
                try:
                    while (start := sent.get(service.recipient, 0)) < len(text):
                        end = service.send_part(title, text, start, message.failure)
                        sent = sent | {service.recipient: end}
                        if failure or end < len(text) or service is not self.services[-1]:
                            yield sent
                except Undelivered as error:
                    failure = failure or error
            if failure:
                raise failure

    @cached_property
    def services(self) -> "list[Service]":
        """One for each recipient."""
        with self._guarded():
            if problem := targets.problem(self.target, self._config):
                raise Undelivered(problem[0].upper() + problem[1:])
            name, _, chat = self.target.partition(":")
            self._url = self._secrets.expand(self._config.channels[name]).strip()
            if chat and (problem := targets.one_chat_only(name, self._url)):
                raise Undelivered(problem)
            from runner.delivery import services

            return services.connect(name, self._url, chat)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Undelivered as error:
            raise Undelivered(self._hide(str(error)), wait=error.wait, refused=error.refused) from None
        except RunnerError as error:
            raise Undelivered(self._hide(str(error))) from None
        except Exception as error:
            # Apprise has well over a hundred plugins; a fault in one must not end a tick.
            raise Undelivered(self._hide(f"{type(error).__name__}: {error}")) from None

    def _hide(self, text: str) -> str:
        return one_line(hide(text, self._url, self._secrets), 300)


def hide(text: str, url: str, secrets: Secrets) -> str:
    """An error without any piece of the URL: services echo tokens, also in part."""
    text = secrets.redact(text)
    pieces = set(_PIECE.findall(re.sub(r"^\w+://|(?<=[?&])[^=&]*=", "", url)))
    pieces = {piece for piece in pieces | set(map(unquote, pieces)) if not _HOST.fullmatch(piece)}
    pieces |= {run for piece in pieces for run in piece.split("-") if re.search(r"\d", run)}
    for piece in sorted(pieces, key=len, reverse=True):
        if len(piece) >= 6:
            text = text.replace(piece, "…")
    return text


def masked(url: str) -> str:
    """A URL as config.toml has it, with only its scheme, host, option names and `${NAME}`s left."""

    def mask(match: re.Match[str]) -> str:
        before, after = url[: match.start()], url[match.end() :]
        scheme = not before and after.startswith("://")
        option = before.endswith(("?", "&")) and after.startswith("=")
        in_host = re.fullmatch(r"\w+://([^/?]*@)?([^/?@:]+:)?", before) and "@" not in after.partition("?")[0]
        host = in_host and (_HOST.fullmatch(match[0]) or re.fullmatch(r":\d{1,5}", before[-1] + match[0]))
        return match[0] if scheme or option or host or REFERENCE.fullmatch(match[0]) else "…"

    return _PIECE.sub(mask, url)


def inspect(name: str, config: Config, secrets: Secrets) -> ChannelInfo:
    info = ChannelInfo(name=name, service="", url=masked(config.channels[name]), problem="")
    if name in targets.BUILT_IN or ":" in name:
        info.problem = f'"{name}" cannot be the name of a channel. Rename it.'
        return info
    try:
        info.service = Channel(name, config, secrets).services[0].name
    except Undelivered as error:
        info.problem = str(error)
    return info


def send_test(name: str, config: Config, secrets: Secrets) -> str:
    """Send a line straight to a target, past the outbox. Returns the error, or nothing."""
    if name in (targets.ORIGIN, targets.LAST):
        return f'"{name}" stands for another target. Test that one.'
    if name == targets.LOCAL:
        return ""
    message = Message(id="test", created=time.time(), title="Test", text=f"runner can reach {name}.")
    try:
        list(Channel(name, config, secrets).send(message, {}))
    except Undelivered as error:
        return str(error)
    return ""
