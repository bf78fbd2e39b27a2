"""Matching the agents and chats that a job names with those in config.toml."""

import json
import re

from runner import agents
from runner.core import dates
from runner.core.config import AgentConfig, Config
from runner.core.message import one_line
from runner.delivery import targets
from runner.importers.draft import Draft

_KINDS = {
    **dict.fromkeys(("claude", "anthropic", "claude-cli"), "claude"),
    **dict.fromkeys(("codex", "openai", "openai-codex"), "codex"),
    **dict.fromkeys(("gemini", "google", "google-gemini-cli"), "gemini"),
    "opencode": "opencode",
}
_SERVICES = {
    "telegram": (r"tgram|telegram", "tgram://${TELEGRAM_TOKEN}/${TELEGRAM_CHAT}"),
    "slack": (r"slack", "slack://${SLACK_BOT_TOKEN}/${SLACK_CHANNEL}"),
    "discord": (r"discord", "discord://${DISCORD_WEBHOOK_ID}/${DISCORD_WEBHOOK_TOKEN}"),
    "feishu": (r"feishu(app)?|lark(app)?", "feishuapp://${FEISHU_APP_ID}/${FEISHU_APP_SECRET}"),
    "email": (r"mailtos?", "mailtos://${MAIL_USER}:${MAIL_PASSWORD}@${MAIL_DOMAIN}"),
}


class Router:
    """Fits drafts to the configuration, and collects the lines that it lacks."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._agents: dict[str, str] = {}
        self._channels: dict[str, str] = {}

    def missing_lines(self) -> str:
        tables = list(self._agents.values())
        if self._channels:
            # TOML allows a table's header only once.
            header = "# under your [channels]" if self._config.channels else "[channels]"
            lines = (f"{_toml_key(name)} = {json.dumps(url)}" for name, url in self._channels.items())
            tables.append("\n".join([header, *lines]))
        return "\n\n".join(tables)

    def choose_agent(self, draft: Draft) -> None:
        if not (draft.agent or draft.base_url):
            if model := draft.fields.get("model"):
                draft.note(f'Its model, "{model}", goes to the default agent as written.')
        elif name := self._agent(draft):
            draft.fields["agent"] = name
        elif draft.any_agent_will_do:
            draft.note(f'config.toml has no agent like "{draft.agent}", so it goes to the default one.')
        else:
            name = re.sub(r"[^\w-]+", "-", draft.agent or "custom")
            self._agents.setdefault(name, _agent_table(name, draft))
            draft.hold(f'It ran on "{name}". Add [agents.{name}] to config.toml, and make that its agent.')
        self._check_abilities(draft)

    def _check_abilities(self, draft: Draft) -> None:
        name = draft.fields.get("agent", self._config.default_agent)
        if (agent := self._config.agents.get(name)) is None:
            return
        if draft.fields.get("conversation") == "continue" and not agents.remembers(agent):
            del draft.fields["conversation"]
            draft.hold(f'It continued one conversation, which the agent "{name}" cannot do.')

    def _agent(self, draft: Draft) -> str:
        """The agent of that name, or else one that reaches the same provider, the default one first."""
        config = self._config
        if draft.agent in config.agents:
            return draft.agent
        fits = (name for name, agent in config.agents.items() if _serves(agent, draft))
        return min(fits, key=lambda name: name != config.default_agent, default="")

    def choose_targets(self, draft: Draft) -> None:
        written = draft.fields.get("deliver") or []
        chosen: list[str] = []
        for target in written.split(",") if isinstance(written, str) else written:
            if target == "all":
                chosen += self._config.channels
                draft.note('"all" became the channels that config.toml has now, else the default targets.')
            else:
                chosen.append(self._target(target, draft))
        draft.fields["deliver"] = list(dict.fromkeys(filter(None, chosen)))
        if origin := draft.fields.get("origin"):
            draft.fields["origin"] = self._target(origin, draft)

    def _target(self, target: str, draft: Draft) -> str:
        service, _, chat = map(str.strip, target.partition(":"))
        service = service if service in self._config.channels else dates.tidy(service)
        if service in targets.BUILT_IN or not service:
            return service
        if service != "telegram" and re.fullmatch(r"[\w#-]+:[\d.]+", chat):
            chat, _, thread = chat.partition(":")
            draft.note(f"Its thread, {thread}, did not carry over; messages go to the chat itself.")
        schemes, url = _SERVICES.get(service, (re.escape(service), f"${{{_variable(service)}_URL}}"))
        channels = self._config.channels
        alike = [name for name in channels if re.match(rf"({schemes})://", channels[name], re.IGNORECASE)]
        name = alike[0] if len(alike) == 1 and service not in channels else service
        if chat and (targets.one_chat_only(name, channels.get(name, url)) or re.search(r"[\s,/?&]", chat)):
            # Sending to the channel's own chat instead could reach the wrong people.
            name, chat = re.sub(r"[^\w-]+", "-", f"{service}-{chat.lstrip('#')}"), ""
            url = url.replace(_variable(service), _variable(name))
        if name not in channels:
            self._channels.setdefault(name, url)
            draft.note(f'config.toml has no channel "{one_line(name, 60)}" yet.')
        return f"{name}:{chat}" if chat else name


def _serves(agent: AgentConfig, draft: Draft) -> bool:
    if draft.base_url or agent.base_url:
        return agent.base_url.rstrip("/") == draft.base_url.rstrip("/")
    return agent.provider == draft.agent if agent.kind == "api" else agent.kind == _KINDS.get(draft.agent)


def _agent_table(name: str, draft: Draft) -> str:
    lines = [f"[agents.{_toml_key(name)}]"]
    if draft.base_url:
        # Credentials may be part of the address.
        address = re.sub(r"(?<=//)[^/]*@|\?.*", "", draft.base_url)
        lines += [
            'kind = "api"',
            f"base_url = {json.dumps(address)}",
            f'api_key = "${{{_variable(name)}_KEY}}"',
        ]
    elif name in _KINDS:
        lines.append(f'kind = "{_KINDS[name]}"')
    else:
        lines.append('kind = "claude"  # or codex, gemini, opencode, api, command')
    return "\n".join(lines)


def _variable(name: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", name.upper())


def _toml_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name, ensure_ascii=False)
