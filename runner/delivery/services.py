"""Services, through Apprise: each one's limit, its way of counting, and its dialect."""

import re
from html import escape
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType
from apprise.plugins import url_to_dict
from apprise.utils.parse import parse_list

from runner.core.job import digest
from runner.delivery import dialects, exchange, feishu
from runner.delivery.failure import Undelivered
from runner.delivery.split import next_part

_ASSET = AppriseAsset(
    app_id="runner", app_desc="runner", app_url="", image_url_mask="", image_url_logo="", secure_logging=True
)
_TIMEOUTS: dict[str, Any] = {"cto": 10.0, "rto": 20.0}
"""Apprise's four seconds make a slow success look like a failure, which is then sent twice."""
_SUPPRESS_EMBEDS = 4


class Service:
    """One recipient on any service that Apprise knows."""

    fans_out = False
    """Whether the recipients in a URL can be served one by one."""

    def __init__(self, plugin: NotifyBase, recipient: str) -> None:
        self.plugin, self.recipient = plugin, recipient
        self.name = str(plugin.service_name)

    @staticmethod
    def adjust(settings: dict[str, Any]) -> None:
        """Change what the URL says, before the plugin is made."""

    @property
    def limit(self) -> int:
        return self.plugin.body_maxlen if self.plugin.body_maxlen > 0 else 1_000_000

    @property
    def title_in_body(self) -> bool:
        return self.plugin.title_maxlen <= 0 or self.plugin.overflow_amalgamate_title

    def size(self, text: str) -> int:
        text = self.write(text)
        return len(text.encode()) if self.plugin.maxlen_in_bytes else dialects.utf16_size(text)

    def write(self, text: str) -> str:
        return dialects.unmentioned(text)

    def post(self, title: str, text: str, kind: NotifyType) -> bool:
        # Apprise splits again should a conversion, such as to HTML, outgrow the limit.
        return self.plugin.notify(
            body=self.write(text),
            title=self.write(title),
            notify_type=kind,
            body_format=NotifyFormat.TEXT,
            overflow="split",
        )

    def send_part(self, title: str, text: str, start: int, failure: bool) -> int:
        """Send the part that begins at `start`. Returns where the next one begins."""
        room = self.limit
        if self.title_in_body:
            title = "" if start else title[: room // 4]
            room -= self.size(title) + 2 if title else 0
        part, end = next_part(text, start, room, self.size)
        if part.strip():
            kind = NotifyType.FAILURE if failure else NotifyType.INFO
            exchange.perform(self.plugin, lambda: self.post(title, part, kind))
        return end


class _Direct(Service):
    """A service whose text is fully prepared here, so Apprise's conversions are passed by."""

    format = NotifyFormat.TEXT

    def post(self, title: str, text: str, kind: NotifyType) -> bool:
        return self.plugin.send(
            self.write(text), self.heading(title), kind, body_format=self.format, body_passthrough=False
        )

    def heading(self, title: str) -> str:
        return self.write(title)


class _Telegram(Service):
    fans_out = True
    limit = 4096

    @staticmethod
    def adjust(settings: dict[str, Any]) -> None:
        # With no chat in the URL, Apprise would write to whoever wrote to the bot first.
        settings["detect_owner"] = False

    def size(self, text: str) -> int:
        """Telegram counts the text that is left once the tags are read."""
        return dialects.utf16_size(text)

    def post(self, title: str, text: str, kind: NotifyType) -> bool:
        if not getattr(self.plugin, "targets", None):
            raise Undelivered("The channel names no valid chat. Write tgram://TOKEN/CHAT, or NAME:CHAT.")
        heading = dialects.telegram(title) if "@" in title else f"<b>{escape(title, quote=False)}</b>"
        body = (f"{heading}\n" if title else "") + dialects.telegram(text)
        return self.plugin.send(body, "", kind, body_format=NotifyFormat.HTML, body_passthrough=False)


class _Discord(_Direct):
    @staticmethod
    def adjust(settings: dict[str, Any]) -> None:
        # `parse` off sends an empty allowed_mentions. A preview would fetch any link in the output.
        settings.update(parse=False, format="text", flags=settings.get("flags") or _SUPPRESS_EMBEDS)

    @property
    def limit(self) -> int:
        return 2000 - self.plugin.body_reserved

    def post(self, title: str, text: str, kind: NotifyType) -> bool:
        return self.plugin.send(self.write(text), self.write(title), kind, body_passthrough=True)


class _Slack(_Direct):
    fans_out = True
    format = NotifyFormat.MARKDOWN
    limit = 3000
    """The limit of a block, and under the 4,000 that Slack advises for any message."""

    def write(self, text: str) -> str:
        return dialects.slack(text)

    def heading(self, title: str) -> str:
        """Apprise escapes Slack's titles itself."""
        return dialects.unmentioned(title)


class _Feishu(_Direct):
    limit = 19_000
    """A webhook takes 20 KB for the whole request."""
    title_in_body = True

    def size(self, text: str) -> int:
        return dialects.json_size(self.write(text))


class _FeishuApp(_Feishu):
    fans_out = True


class _Verbatim(_Direct):
    """A service with no mentions and no markup."""

    def write(self, text: str) -> str:
        return text


class _Ntfy(_Verbatim):
    fans_out = True
    limit = 4000

    def size(self, text: str) -> int:
        return dialects.json_size(text)


class _Mail(_Verbatim):
    fans_out = True
    limit = 1_000_000


class _Webhook(_Direct):
    """It may well feed a chat, so mentions are broken here too."""


_SERVICES: dict[str, type[Service]] = {
    **dict.fromkeys(("tgram", "telegram"), _Telegram),
    **dict.fromkeys(("feishu", "lark"), _Feishu),
    **dict.fromkeys(feishu.HOSTS, _FeishuApp),
    **dict.fromkeys(("ntfy", "ntfys"), _Ntfy),
    **dict.fromkeys(("mailto", "mailtos"), _Mail),
    **dict.fromkeys(("json", "jsons", "form", "forms"), _Webhook),
    "discord": _Discord,
    "slack": _Slack,
}


def connect(name: str, url: str, chat: str) -> list[Service]:
    """The recipients of a URL, or `chat` in their place. Nothing is sent."""
    is_app = url.partition("://")[0].lower() in feishu.HOSTS
    settings = feishu.parse(url) if is_app else url_to_dict(url)  # type: ignore[no-untyped-call]
    if not settings:
        hint = " For a webhook, write jsons://HOST/PATH." if url.startswith("http") else ""
        raise Undelivered(f'The URL of "{name}" is not one that Apprise knows.{hint}')
    kind = _SERVICES.get(settings["schema"], Service)
    settings = _TIMEOUTS | settings
    kind.adjust(settings)
    if chat:
        if "targets" not in settings:
            raise Undelivered(f'"{name}" posts to one place only. Name a second channel.')
        # Apprise takes a Slack id only with a plus before it.
        is_id = kind is _Slack and re.fullmatch(r"[CDGU][A-Z0-9]{8,}(:[\d.]+)?", chat)
        settings["targets"] = [f"+{chat}" if is_id else chat]
        for key in ("cc", "bcc", "topic"):
            settings.pop(key, None)
    recipients = settings.get("targets") or []
    if kind is not _Mail:
        recipients = parse_list(recipients)  # type: ignore[no-untyped-call]
    if kind.fans_out and len(recipients) > 1:
        return [kind(_plugin(name, settings | {"targets": [one]}), digest(one)) for one in recipients]
    return [kind(_plugin(name, settings), "")]


def _plugin(name: str, settings: dict[str, Any]) -> NotifyBase:
    try:
        if settings["schema"] in feishu.HOSTS:
            return feishu.NotifyFeishuApp(**settings, asset=_ASSET)
        plugin = Apprise.instantiate(settings, asset=_ASSET, suppress_exceptions=False)
    except (TypeError, ValueError) as error:
        raise Undelivered(f'The URL of "{name}" is wrong: {error}') from None
    if plugin is None:
        raise Undelivered(f'"{name}" needs a service that Apprise cannot use on this machine.')
    return plugin
