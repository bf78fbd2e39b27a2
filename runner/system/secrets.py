"""Secrets: where they come from, who gets them, and keeping them out of text."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from runner import stamp
from runner.core.config import Config
from runner.core.errors import RunnerError

REFERENCE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(r"(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?)$", re.IGNORECASE)
_ADDRESS = re.compile(r"(CHAT|_ID)\}$", re.IGNORECASE)
_NOT_SECRET = {"HOME", "PATH", "USER", "LOGNAME", "SHELL", "LANG", "PWD", "TMPDIR", *stamp.OVERRIDES}
_SHORTEST = 6
"""Shorter values are too likely to be ordinary words."""


class MissingSecret(RunnerError):
    pass


def user_folder() -> Path:
    return Path(stamp.user_folder())


class Secrets:
    """The environment, on top of `~/.config/runner/env`."""

    def __init__(self, config: Config, environ: Mapping[str, str] | None = None) -> None:
        self._config = config
        self._stored: dict[str, str] = {}
        if (path := user_folder() / "env").exists():
            from dotenv import dotenv_values

            try:
                values = dotenv_values(path, encoding="utf-8-sig", interpolate=False)
            except UnicodeDecodeError:
                raise RunnerError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
            self._stored = {name: value for name, value in values.items() if value is not None}
        self.env = self._stored | dict(os.environ if environ is None else environ)
        """What shell lines get."""

    def expand(self, text: str) -> str:
        """Fill in each `${NAME}`."""
        if missing := [name for name in REFERENCE.findall(text) if not self.env.get(name)]:
            raise MissingSecret(f"{missing[0]} is not set. Add it to {user_folder() / 'env'}.")
        return REFERENCE.sub(lambda match: self.env[match[1]], text)

    @cached_property
    def agent_env(self) -> dict[str, str]:
        """What agents get: no channel's secret, under any name."""
        names = _names(self._config.channels.values())
        values = [value for name in names if len(value := self.env.get(name, "")) >= _SHORTEST]
        return {
            name: value
            for name, value in self.env.items()
            if name in _NOT_SECRET or not (name in names or any(secret in value for secret in values))
        }

    def redact(self, text: str) -> str:
        for value, label in self._labels:
            text = text.replace(value, label)
        return text

    def redact_all(self, value: Any) -> Any:
        """The same for each text in a JSON value."""
        if isinstance(value, dict):
            return {key: self.redact_all(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.redact_all(item) for item in value]
        return self.redact(value) if isinstance(value, str) else value

    @cached_property
    def _labels(self) -> list[tuple[str, str]]:
        agents = self._config.agents.values()
        names = _names([*self._config.channels.values(), msgspec.json.encode(list(agents)).decode()])
        names |= {*self._stored, *filter(_SECRET_NAME.search, self.env)} - _NOT_SECRET
        labels = {self.env.get(name, ""): f"${{{name}}}" for name in sorted(names)}
        labels |= {value: f"${{{name}}}" for name, value in self._stored.items() if name in names}
        for name, url in self._config.channels.items():
            # A token written straight into a URL: a password, or a long run with a digit in it.
            parts = [REFERENCE.sub("/", url), *(self.env.get(key, "") for key in _names([url]))]
            tokens = re.findall(r"(?<=:)[^:@/${}\n]+(?=@)|(?=[\w-]*\d)[\w-]{20,}", "\n".join(parts))
            labels = dict.fromkeys(tokens, f"[secret of {name}]") | labels
        # A chat's number is an address, which jobs and messages have to name.
        labels = {
            v: label
            for v, label in labels.items()
            if not (v.lstrip("-").isdigit() and _ADDRESS.search(label))
        }
        labels |= {agent.api_key: "[api_key]" for agent in agents if not REFERENCE.search(agent.api_key)}
        labels |= {quote(value, safe=""): label for value, label in labels.items()}
        return sorted(
            (pair for pair in labels.items() if len(pair[0]) >= _SHORTEST), key=lambda p: -len(p[0])
        )


def _names(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in REFERENCE.findall(text)} - _NOT_SECRET
