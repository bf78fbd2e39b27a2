"""An Apprise plugin for Feishu and Lark apps, which, unlike webhooks, can write to any chat.

feishuapp://APP_ID/APP_SECRET/CHAT
larkapp://APP_ID/APP_SECRET/CHAT
"""

import json
from typing import Any

import requests
from apprise import NotifyBase, NotifyType

HOSTS = {"feishuapp": "https://open.feishu.cn", "larkapp": "https://open.larksuite.com"}
_ID_TYPES = {"oc_": "chat_id", "ou_": "open_id", "on_": "union_id"}


class NotifyFeishuApp(NotifyBase):
    service_name = "Feishu app"  # type: ignore[assignment]
    request_rate_per_sec = 0.2
    """Apprise reads this as the seconds between requests. A chat takes five messages a second."""

    def __init__(self, app_id: str, app_secret: str, targets: list[str], **settings: Any) -> None:
        super().__init__(**settings)  # type: ignore[no-untyped-call]
        if not (app_id and app_secret):
            raise TypeError(f"write {settings['schema']}://APP_ID/APP_SECRET/CHAT.")
        self._base = f"{HOSTS[settings['schema']]}/open-apis"
        self._login = {"app_id": app_id, "app_secret": app_secret}
        self._token = ""
        self.targets = targets

    def send(self, body: str, title: str = "", notify_type: NotifyType = NotifyType.INFO, **_: Any) -> bool:
        if not self.targets:
            self.logger.warning("The channel names no chat. Add one to its URL, or write NAME:CHAT.")
            return False
        # A token lasts for at least half an hour, and a plugin for one flush.
        if not self._token:
            answer = self._post("auth/v3/tenant_access_token/internal", self._login)
            self._token = answer.get("tenant_access_token", "")
        content = json.dumps({"text": f"{title}\n{body}" if title else body}, ensure_ascii=False)
        return bool(self._token) and all(self._write(chat, content) for chat in self.targets)

    def _write(self, chat: str, content: str) -> bool:
        id_type = "email" if "@" in chat else _ID_TYPES.get(chat[:3], "user_id")
        message = {"receive_id": chat, "msg_type": "text", "content": content}
        self.throttle()  # type: ignore[no-untyped-call]
        return bool(self._post(f"im/v1/messages?receive_id_type={id_type}", message))

    def _post(self, path: str, payload: dict[str, str]) -> dict[str, Any]:
        """The answer, or nothing unless it says that all went well."""
        headers = {"Content-Type": "application/json; charset=utf-8"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            answer = requests.post(
                f"{self._base}/{path}",
                data=json.dumps(payload, ensure_ascii=False).encode(),
                headers=headers,
                timeout=self.request_timeout,
                verify=self.verify_certificate,
            ).json()
        except requests.RequestException:
            return {}
        return answer if isinstance(answer, dict) and answer.get("code") == 0 else {}


def parse(url: str) -> dict[str, Any] | None:
    if settings := NotifyBase.parse_url(url, verify_host=False):
        secret, *chats = NotifyBase.split_path(settings["fullpath"]) or [""]
        settings.update(app_id=settings["host"], app_secret=secret, targets=chats)
    return settings
