"""One TOML file of settings: its keys in their proper spelling, and the line of each."""

import re
from functools import cached_property
from typing import Any

from msgspec import Struct

from runner.core.config import Budget, Chat, Config, Mcp
from runner.core.errors import BrokenFile, suggestion
from runner.core.fields import MAX_DEPTH, fold

_TABLES: dict[str, type[Struct]] = {"budget": Budget, "chat": Chat, "mcp": Mcp}
_LISTS = ("deliver", "tasks", "allow", "fallback")
MAX_SIZE, MAX_AGENTS = 1_000_000, 200
# tomllib takes time quadratic in the number of a key's parts.
_DEEP_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}"""


class ConfigText:
    def __init__(self, text: str, label: str) -> None:
        self.text, self.label = text.replace("\xa0", " "), label
        self.settings = self.spelled(self._toml(), Config, "")
        """All but the agents."""
        self.agents: dict[str, Any] = self.settings.pop("agents", {})
        """Their tables as written, since a fault in one breaks only that agent."""
        if not isinstance(self.agents, dict):
            raise self.error("agents", "agents must be tables, like [agents.main].")
        if len(self.agents) > MAX_AGENTS:
            raise BrokenFile(label, 0, f"has more than {MAX_AGENTS} agents.")
        for key in sorted(_TABLES.keys() & self.settings.keys()):
            self.settings[key] = self.spelled(self.settings[key], _TABLES[key], key)

    def error(self, key: str, message: str, table: str = "") -> BrokenFile:
        return BrokenFile(self.label, self.line_of(key, table), message)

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
            raise BrokenFile(self.label, 0, f"is longer than {MAX_SIZE:,} characters.")
        if deep := re.search(_DEEP_KEY, self.text):
            raise BrokenFile(self.label, self.text.count("\n", 0, deep.start()) + 1, "is nested too deeply.")
        import tomllib  # A workspace without settings saves more than a millisecond on each tick.

        try:
            return tomllib.loads(self.text)
        except RecursionError:
            raise BrokenFile(self.label, 0, "is nested too deeply.") from None
        except ValueError as error:
            cause, _, place = str(error).partition(" (at ")
            line = int(match[0]) if (match := re.search(r"\d+", place)) else self.text.count("\n") + 1
            hint = _syntax_hint(self.text, cause)
            raise BrokenFile(
                self.label, line, f"is not valid TOML: {cause[0].lower()}{cause[1:]}.{hint}"
            ) from None

    def spelled(self, raw: object, shape: type[Struct], table: str) -> dict[str, Any]:
        """The table with its keys in their proper spelling."""
        if not isinstance(raw, dict):
            raise self.error(table.rpartition(".")[2], f"{table} must be a table, like [{table}].")
        known, result = {fold(key): key for key in shape.__struct_fields__}, {}
        for written, value in raw.items():
            if (key := known.get(fold(written))) is None:
                misplaced = table and fold(written) in map(fold, Config.__struct_fields__)
                hint = (
                    " Move it above the first [table]." if misplaced else suggestion(written, known.values())
                )
                raise self.error(written, f'unknown key "{written}".{hint}', table)
            if key in ("channels", "sources") and isinstance(value, dict):
                self._refuse_settings_in(value, key)
            if key in result:
                raise self.error(written, f"{key} is given twice.", table)
            result[key] = [value] if key in _LISTS and isinstance(value, str | int) else value
        return result

    def _refuse_settings_in(self, names: dict[str, Any], table: str) -> None:
        for name in ("deliver", "timezone", "agent", "triage", "quiet_hours"):
            if name in names:
                raise self.error(
                    name, f'"{name}" is no {table[:-1]}. Move it above the first [table].', table
                )


def _syntax_hint(text: str, cause: str) -> str:
    if "\r" in text.replace("\r\n", ""):
        return " Save it with LF or CRLF line ends."
    if "\\" in cause or "hex" in cause:
        return " Write a backslash twice, or put the text in 'single quotes'."
    if text.lstrip().startswith("```"):
        return " Take out the lines of the code fence."
    return " Text needs straight quotes; true and false are in lower case." if "value" in cause else ""
