"""What a service really answered.

An Apprise plugin returns only yes or no. It hides Retry-After, takes Telegram's error under HTTP 200
for a success, and sleeps through Discord's rate limit. It has no hook for replies, so the `requests`
in a plugin's module is replaced with a stand-in that looks at them. Outside `perform` it does nothing.
"""

import logging
import math
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import requests
from apprise import NotifyBase

from runner.delivery.failure import Undelivered

_ABOUT_THE_MESSAGE = (200, 400, 413, 422)
_FEISHU_RATE_LIMITS = (11232, 230020, 99991400)


class _Exchange:
    def __init__(self, service: str) -> None:
        self.service = service
        self.reply: requests.Response | None = None
        self.trouble = self.warning = self.detail = ""

    def note(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno >= logging.WARNING:
            self.warning = self.warning or text
        elif text.startswith("Socket Exception: "):
            self.detail = text.partition(": ")[2]

    def see(self, reply: requests.Response) -> None:
        self.reply = reply
        if reply.status_code == 429 or (self.service == "Telegram" and _json(reply).get("ok") is not True):
            raise self.failure()

    def failure(self) -> Undelivered:
        if self.trouble:
            return Undelivered(f"{self.service} {self.trouble}.")
        if self.reply is not None:
            return refusal(self.service, self.reply)
        reason = self.warning.rstrip(".") or f"{self.service} did not take the message"
        # An SMTP server's permanent objection to a message has a code from 550 to 554.
        refused = bool(re.search(r"\b55[0-4]\b", self.detail))
        return Undelivered(f"{reason}: {self.detail}" if self.detail else f"{reason}.", refused=refused)


_current: ContextVar[_Exchange | None] = ContextVar("exchange", default=None)


class _Listener(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if exchange := _current.get():
            exchange.note(record)


# A logger outside the hierarchy: Apprise gives its reasons at the debug level, beside the tokens.
_log = logging.Logger("apprise", logging.DEBUG)
_log.addHandler(_Listener())


class _Requests:
    def __getattr__(self, name: str) -> Any:
        found = getattr(requests, name)
        return partial(self._call, found) if name in ("request", "get", "post", "put", "patch") else found

    def _call(self, function: Callable[..., requests.Response], *args: Any, **options: Any) -> Any:
        if not (exchange := _current.get()):
            return function(*args, **options)
        try:
            reply = function(*args, **options)
        except requests.RequestException as error:
            exchange.trouble = trouble(error)
            raise
        exchange.see(reply)
        return reply


def perform(plugin: NotifyBase, send: Callable[[], bool]) -> None:
    """Call a plugin, and raise `Undelivered` unless the service took the message."""
    module = vars(sys.modules[type(plugin).__module__])
    if module.get("requests") is requests:
        module["requests"] = _Requests()
    exchange = _Exchange(str(plugin.service_name))
    plugin.logger = _log
    if smtp := sys.modules.get("apprise.plugins.email.smtp"):
        vars(smtp)["logger"] = _log
    token = _current.set(exchange)
    try:
        if not send():
            raise exchange.failure()
    finally:
        _current.reset(token)


def trouble(error: requests.RequestException) -> str:
    """The cause in a few words. The exception's own text holds the URL, and so the token."""
    if isinstance(error, requests.exceptions.SSLError):
        return "could not be reached: its certificate was not accepted"
    return "did not answer in time" if isinstance(error, requests.Timeout) else "could not be reached"


def refusal(service: str, reply: requests.Response) -> Undelivered:
    body = _json(reply)
    said = next((body[key] for key in ("description", "message", "msg", "error") if body.get(key)), None)
    if said is None:
        said = reply.reason if reply.text.lstrip().startswith("<") or not reply.text else reply.text[:2000]
    wait = _wait(reply, body)
    limited = bool(wait) or body.get("code") in _FEISHU_RATE_LIMITS
    status = "with an error" if reply.ok else reply.status_code
    return Undelivered(
        f"{service} answered {status}: {said}",
        wait=wait,
        refused=reply.status_code in _ABOUT_THE_MESSAGE and not limited,
    )


def _json(reply: requests.Response) -> dict[str, Any]:
    try:
        body = reply.json()
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def _wait(reply: requests.Response, body: dict[str, Any]) -> float:
    """Telegram and Discord name the pause in the body, Feishu in a header of its own."""
    parameters, header = body.get("parameters"), reply.headers.get("Retry-After")
    telegram = parameters.get("retry_after") if isinstance(parameters, dict) else None
    for value in (telegram, body.get("retry_after"), header, reply.headers.get("x-ogw-ratelimit-reset")):
        with suppress(TypeError, ValueError):
            if value is not None and math.isfinite(seconds := float(value)) and seconds > 0:
                return max(1, seconds)
    with suppress(TypeError, ValueError):
        return max(1, parsedate_to_datetime(header or "").timestamp() - time.time())
    return 0
