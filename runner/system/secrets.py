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
from runner.core.errors import NOT_UTF_8, RunnerError
from runner.system import secret_values

REFERENCE = re.compile(r"\$\{(\w+)\}")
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
            from dotenv import dotenv_values  # With no such file, a tick should not load it.

            try:
                values = dotenv_values(path, encoding="utf-8-sig", interpolate=False)
            except UnicodeDecodeError:
                raise RunnerError(f"{path} {NOT_UTF_8}") from None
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
        """What agents get: no secret of a channel or a source, under any name."""
        hidden = self._url_variables()
        values = [value for value in hidden.values() if len(value) >= _SHORTEST]
        return {
            name: value
            for name, value in self.env.items()
            if name in _NOT_SECRET or not (name in hidden or any(secret in value for secret in values))
        }

    def redact(self, text: str) -> str:
        """For what a program or a model wrote: each secret is replaced by its name."""
        text = self.redact_tokens(text)
        for word, label in self._words:
            text = re.sub(rf"(?<![\w{{]){word}(?!\w)", label.replace("\\", "\\\\"), text)
        return text

    def redact_tokens(self, text: str) -> str:
        """For text that holds the person's words. A password such as `postgres` is left, as a word."""
        for value, label in self._tokens:
            text = text.replace(value, label)
        return text

    def redact_all(self, value: Any) -> Any:
        """`redact_tokens` for each text in a JSON value."""
        if not self._tokens:
            return value
        if isinstance(value, dict):
            return {key: self.redact_all(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.redact_all(item) for item in value]
        return self.redact_tokens(value) if isinstance(value, str) else value

    @cached_property
    def _words(self) -> list[tuple[str, str]]:
        return [(value, label) for value, label in self._labels.items() if secret_values.is_word(value)]

    @cached_property
    def _tokens(self) -> list[tuple[str, str]]:
        """Longest first, since one may hold another."""
        labels = {value: label for value, label in self._labels.items() if not secret_values.is_word(value)}
        labels |= {quote(value, safe="", errors="replace"): label for value, label in labels.items()}
        return sorted(labels.items(), key=lambda pair: -len(pair[0]))

    @cached_property
    def _labels(self) -> dict[str, str]:
        """Each secret, with what is shown in its place."""
        labels: dict[str, str] = {}
        variables = self._secret_variables()
        for name, url in self._urls():
            parts = [REFERENCE.sub("/", url), *(self.env.get(key, "") for key in _names([url]))]
            labels |= dict.fromkeys(secret_values.tokens_in("\n".join(parts)), f"[secret of {name}]")
        for name, value in variables:
            within = secret_values.tokens_in(value) if "://" in value else []
            labels = dict.fromkeys(within, f"[secret of {name}]") | labels
        labels |= {value: f"${{{name}}}" for name, value in variables}
        keys = (agent.api_key for agent in self._config.agents.values())
        labels |= {key: "[api_key]" for key in keys if not REFERENCE.search(key)}
        return {value: label for value, label in labels.items() if len(value) >= _SHORTEST}

    def _secret_variables(self) -> list[tuple[str, str]]:
        agents = list(self._config.agents.values())
        named = {name: self.env.get(name, "") for name in _names([msgspec.json.encode(agents).decode()])}
        given = [*named.items(), *self._stored.items(), *((name, self.env[name]) for name in self._stored)]
        found = {pair for pair in given if secret_values.is_secret(*pair)}
        found |= {pair for pair in self.env.items() if secret_values.has_secret_name(*pair)}
        found |= {(name, named[name]) for name in _names(agent.api_key for agent in agents)}
        found |= set(self._url_variables().items())
        return sorted(pair for pair in found if pair[0] not in _NOT_SECRET)

    def _url_variables(self) -> dict[str, str]:
        """Whoever knows these can use a channel or read a source."""
        values = {name: self.env.get(name, "") for name in _names(url for _, url in self._urls())}
        return {name: value for name, value in values.items() if not secret_values.is_address(name, value)}

    def _urls(self) -> list[tuple[str, str]]:
        others = {"ping_url": self._config.ping_url, "serve --listen": "${RUNNER_EVENT_SECRET}"}
        return [*self._config.channels.items(), *self._config.sources.items(), *others.items()]


def _names(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in REFERENCE.findall(text)} - _NOT_SECRET
