"""Reading config.toml."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from runner.core import dates
from runner.core.config import AgentConfig, Budget, Chat, Config, Mcp
from runner.core.errors import BrokenFile, Invalid, Problem, suggestion
from runner.core.fields import MAX_DEPTH, fold

LABEL = "config.toml"
_TABLES: dict[str, type[Struct]] = {"budget": Budget, "chat": Chat, "mcp": Mcp}
_LISTS = ("deliver", "tasks", "allow", "fallback")
MAX_SIZE, MAX_AGENTS = 1_000_000, 200
# tomllib takes time quadratic in the number of a key's parts.
_DEEP_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")


class ConfigFile:
    """A fault in an agent's table breaks that agent; any other breaks the file."""

    def __init__(self, text: str) -> None:
        self.text = text.replace("\xa0", " ")
        self.problems: list[Problem] = []
        self.broken_agents: set[str] = set()
        raw = self._spelled(self._toml(), Config, "")
        agents = raw.pop("agents", {})
        if not isinstance(agents, dict):
            raise self._error("agents", "agents must be tables, like [agents.main].")
        if len(agents) > MAX_AGENTS:
            raise BrokenFile(LABEL, 0, f"has more than {MAX_AGENTS} agents.")
        for key in sorted(_TABLES.keys() & raw.keys()):
            raw[key] = self._spelled(raw[key], _TABLES[key], key)
        self.config = config = self._convert(raw, Config, "")
        config.agent = config.agent or next(iter(agents), "")
        for name, table in agents.items():
            self._add_agent(name, table, agents)
        for key, name in (("agent", config.agent), ("triage", config.triage), ("agent", config.chat.agent)):
            if isinstance(name, str) and name and name not in agents:
                self.problems.append(
                    self._error(key, f"there is no [agents.{name}].{suggestion(name, agents)}").problem
                )
                self.broken_agents.add(name)
        for key, parse in (("timezone", dates.parse_zone), ("quiet_hours", dates.parse_hours)):
            try:
                _ = getattr(config, key) and parse(getattr(config, key))
            except Invalid as error:
                raise self._error(key, f"{key} {error}") from None

    def line_of(self, key: str, table: str = "") -> int:
        lines, header = self._folded, fold(f"[{table}]")
        start = next((i for i, line in enumerate(lines) if table and line.startswith(header)), 0)
        opening = re.compile(rf'\[*"?{re.escape(fold(key)[:100])}\b')
        found = (i for i in range(start, len(lines)) if key and opening.match(lines[i]))
        return next(found, start if table else -1) + 1

    @cached_property
    def _folded(self) -> list[str]:
        return [fold(line[:200]) for line in self.text.split("\n")]

    def _toml(self) -> dict[str, Any]:
        if not self.text.strip():
            return {}
        if len(self.text) > MAX_SIZE:
            raise BrokenFile(LABEL, 0, f"is longer than {MAX_SIZE:,} characters.")
        if deep := _DEEP_KEY.search(self.text):
            raise BrokenFile(LABEL, self.text.count("\n", 0, deep.start()) + 1, "is nested too deeply.")
        import tomllib

        try:
            return tomllib.loads(self.text)
        except RecursionError:
            raise BrokenFile(LABEL, 0, "is nested too deeply.") from None
        except ValueError as error:
            cause, _, place = str(error).partition(" (at ")
            line = int(match[0]) if (match := re.search(r"\d+", place)) else self.text.count("\n") + 1
            hint = " Text needs straight quotes; true and false are in lower case." * ("value" in cause)
            if "\r" in self.text.replace("\r\n", ""):
                hint = " Save it with LF or CRLF line ends."
            elif "\\" in cause or "hex" in cause:
                hint = " Write a backslash twice, or put the text in 'single quotes'."
            elif self.text.lstrip().startswith("```"):
                hint = " Take out the lines of the code fence."
            raise BrokenFile(
                LABEL, line, f"is not valid TOML: {cause[0].lower()}{cause[1:]}.{hint}"
            ) from None

    def _add_agent(self, name: str, table: object, agents: dict[str, Any]) -> None:
        place = f"agents.{name}"
        try:
            raw = self._spelled(table, AgentConfig, place)
            for key in ("kind", "permissions", "provider"):
                if isinstance(raw.get(key), str):
                    raw[key] = raw[key].lower()
            for key in ("command", "args"):
                if isinstance(raw.get(key), str):
                    import shlex

                    with suppress(ValueError):
                        raw[key] = shlex.split(raw[key])
            agent = self._convert(raw, AgentConfig, place)
            if agent.kind == "command" and not agent.command:
                raise self._error(
                    "kind", 'kind "command" needs a command, like ["llm", "-m", "small"].', place
                )
            if missing := next((other for other in agent.fallback if other not in agents), None):
                raise self._error(
                    "fallback", f"there is no [agents.{missing}].{suggestion(missing, agents)}", place
                )
            self.config.agents[name] = agent
        except BrokenFile as error:
            self.problems.append(error.problem)
            self.broken_agents.add(name)

    def _spelled(self, raw: object, shape: type[Struct], table: str) -> dict[str, Any]:
        """The table with its keys in their proper spelling."""
        if not isinstance(raw, dict):
            raise self._error(table.rpartition(".")[2], f"{table} must be a table, like [{table}].")
        known, result = {fold(key): key for key in shape.__struct_fields__}, {}
        for written, value in raw.items():
            if (key := known.get(fold(written))) is None:
                misplaced = table and fold(written) in map(fold, Config.__struct_fields__)
                hint = (
                    " Move it above the first [table]." if misplaced else suggestion(written, known.values())
                )
                raise self._error(written, f'unknown key "{written}".{hint}', table)
            if key == "channels" and isinstance(value, dict):
                for name in value.keys() & {"deliver", "timezone", "agent", "triage", "quiet_hours"}:
                    raise self._error(name, f'"{name}" is no channel. Move it above the first [table].', key)
            if key in result:
                raise self._error(written, f"{key} is given twice.", table)
            result[key] = [value] if key in _LISTS and isinstance(value, str | int) else value
        return result

    def _convert(self, raw: dict[str, Any], shape: type[Any], table: str) -> Any:
        try:
            return msgspec.convert(raw, shape, strict=False)
        except msgspec.ValidationError as error:
            cause, _, path = str(error).partition(" - at `$.")
            key = re.sub(r"\[.*|`", "", path).rpartition(".")[2]
            choices = {
                "kind": "claude, codex, gemini, opencode, api or command",
                "permissions": "read, edit or full",
            }
            hint = f" Write {choices[key]}." if key in choices else ""
            cause = (
                cause.replace("`", "")
                .replace("enum ", "")
                .replace("Object missing required field", "needs a")
            )
            raise self._error(key, f"{key or table}: {cause[0].lower()}{cause[1:]}.{hint}", table) from None

    def _error(self, key: str, message: str, table: str = "") -> BrokenFile:
        return BrokenFile(LABEL, self.line_of(key, table), message)
