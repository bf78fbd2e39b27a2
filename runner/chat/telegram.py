"""Telegram as a source of messages, through the Bot API's getUpdates."""

import re
from functools import cached_property
from typing import Any

import msgspec
import requests
from msgspec import Struct, field

from runner.chat.source import Incoming, Unreachable
from runner.core.errors import RunnerError
from runner.delivery.targets import TELEGRAM_URL

_API = "https://api.telegram.org"
_ADDRESSED = re.compile(r"(/\w+)@(\w+)")
_LASTING = {
    401: "Telegram does not accept the bot's token.",
    404: "Telegram does not accept the bot's token.",
    409: "Another program reads this bot's messages, or it has a webhook. Use a bot of its own here.",
}


class _Party(Struct):
    id: int
    type: str = ""


class _Message(Struct):
    chat: _Party
    sender: _Party | None = field(default=None, name="from")
    text: str = ""
    caption: str = ""
    is_topic_message: bool = False
    message_thread_id: int = 0
    forward_origin: object = None


class _Update(Struct):
    update_id: int
    message: object = None


def open_source(url: str) -> "Telegram | None":
    match = TELEGRAM_URL.match(url)
    return Telegram(re.sub("%3[aA]", ":", match[1])) if match else None


class Telegram:
    def __init__(self, token: str) -> None:
        self._token = token
        self.account = f"telegram {token.partition(':')[0]}"

    def fetch(self, cursor: str, wait: float) -> tuple[list[Incoming], str]:
        """The cursor is dropped once it is confirmed: after a quiet week, ids start anew at random."""
        request = {"timeout": int(wait), "allowed_updates": ["message"]}
        answer = self._call("getUpdates", request | ({"offset": int(cursor)} if cursor else {}), wait)
        try:
            updates = msgspec.convert(answer, list[_Update])
        except msgspec.ValidationError:
            raise Unreachable("Telegram's answer cannot be read.") from None
        found = [incoming for update in updates if (incoming := self._read(update))]
        return found, str(max(update.update_id for update in updates) + 1) if updates else ""

    def _read(self, update: _Update) -> Incoming | None:
        try:
            message = msgspec.convert(update.message, _Message)
        except msgspec.ValidationError:
            return None
        text = message.text or message.caption
        if not message.sender or not (text or message.chat.type == "private"):
            return None
        if text and message.forward_origin:
            # Someone else's words are never a command.
            text = f"I am forwarding this message from someone else:\n{text}"
        elif addressed := _ADDRESSED.match(text):
            if addressed[2].lower() != self._name:
                return None
            text = addressed[1] + text[addressed.end() :]
        chat = f"{message.chat.id}" + f":{message.message_thread_id}" * message.is_topic_message
        return Incoming(id=str(update.update_id), sender=str(message.sender.id), chat=chat, text=text)

    @cached_property
    def _name(self) -> str:
        me = self._call("getMe", {}, 0)
        return str(me.get("username", "")).lower() if isinstance(me, dict) else ""

    def _call(self, method: str, request: dict[str, Any], wait: float) -> object:
        # The text of a requests error holds the URL, and so the token.
        try:
            reply = requests.post(f"{_API}/bot{self._token}/{method}", json=request, timeout=(5, wait + 10))
            answer = reply.json()
        except requests.RequestException:
            raise Unreachable("Telegram could not be reached.") from None
        if reply.status_code in _LASTING:
            raise RunnerError(_LASTING[reply.status_code])
        if not isinstance(answer, dict) or answer.get("ok") is not True:
            raise Unreachable(f"Telegram answered {reply.status_code}.")
        return answer.get("result")
