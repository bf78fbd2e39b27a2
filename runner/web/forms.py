"""Between a job's definition and the fields of its form."""

from collections.abc import Mapping

from runner.core.fields import Fields, read_list
from runner.core.job import ACTIONS

_TEXTS = ("name", "schedule", "timezone", "agent", "model", "permissions", "cwd", "isolation")
_LISTS = ("deliver", "tags")


def to_form(definition: Fields) -> dict[str, str]:
    action = next((key for key in ACTIONS if key in definition), "prompt")
    return {
        **{key: definition.get(key, "") for key in _TEXTS},
        **{key: ", ".join(definition.get(key, ())) for key in _LISTS},
        "action": action,
        "text": definition.get(action, ""),
        "archive_on_finish": "on" * definition.get("archive_on_finish", True),
        "silent": "on" * definition.get("silent", False),
    }


def from_form(form: Mapping[str, str]) -> Fields:
    """None stands for a field that is left at its default."""
    action = form.get("action") if form.get("action") in ACTIONS else "prompt"
    return {
        **{key: form.get(key, "").strip() or None for key in _TEXTS},
        **{key: list(read_list(form.get(key, ""))) or None for key in _LISTS},
        **{key: form.get("text", "").replace("\r\n", "\n") if key == action else None for key in ACTIONS},
        "archive_on_finish": None if form.get("archive_on_finish") else False,
        "silent": True if form.get("silent") else None,
    }


def changes(definition: Fields, form: Mapping[str, str]) -> Fields:
    """Only what the person changed, so the rest of the entry keeps its spelling."""
    before = from_form(to_form(definition))
    return {key: value for key, value in from_form(form).items() if value != before[key]}
