"""A version of the settings as the text in each box of their form. Edits are merged and compared as such."""

from typing import Any

from workup.study.settings import as_list
from workup.tables.cells import number_text
from workup.web.models import SettingsVersion
from workup.web.outcomes import THRESHOLDS
from workup.web.settings_history import outcome_of
from workup.web.table_check import OF_THE_FILE

ROLES = [
    ("", "Predictor"),
    ("required", "Required predictor"),
    ("keep", "Use despite the audit"),
    ("ignore", "Leave out"),
    ("patient", "Patient number"),
    ("centre", "Centre"),
]
OF_THE_OUTCOME = ("kind", "positive", "levels", "reference_standard")
"""What is no longer true once the outcome is another column."""
_PLAIN = ("outcome", *OF_THE_OUTCOME, "population", "setting", *OF_THE_FILE, "missing")


def prefix_of(column: str) -> str:
    return f"c{column.encode().hex()}"


def as_text(value: Any) -> str:
    """A list becomes text that `as_list` reads back."""
    if isinstance(value, float):
        return number_text(float(f"{value:.10g}"))
    if not isinstance(value, list | tuple):
        return "" if value is None else str(value)
    return ", ".join(
        '"{}"'.format(item.replace('"', '""')) if {",", '"'} & set(item) else item for item in as_list(value)
    )


def names_in(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def columns_in(settings: dict[str, Any]) -> list[str]:
    """Those of which the settings say something."""
    named = [*settings.get("variables", {})]
    named += [name for role, _ in ROLES[1:] for name in names_in(settings.get(role))]
    for test, about in settings.get("tests", {}).items():
        named += about.get("columns") or [test]
    return list(dict.fromkeys(named))


def boxes_of(version: SettingsVersion) -> dict[str, Any]:
    """By the boxes' names, without the blank ones. `overrule` has a key for each tick."""
    settings, scale = version.settings, 1.0 if outcome_of(version).is_quantity else 100.0
    boxes = {"title": version.title} | {name: settings.get(name) for name in _PLAIN}
    boxes |= {name: scale * settings[name] for name in THRESHOLDS if name in settings}
    for column, said in settings.get("variables", {}).items():
        boxes |= {
            f"{prefix_of(column)}-{name}": said.get(name) for name in ("label", "unit", "type", "missing")
        }
    for role, _ in reversed(ROLES[1:]):
        boxes |= {f"{prefix_of(column)}-role": role for column in names_in(settings.get(role))}
    for test, about in settings.get("tests", {}).items():
        columns = about.get("columns") or [test]
        if columns != [test]:
            boxes |= {f"{prefix_of(column)}-test": test for column in columns}
        boxes[f"{prefix_of(columns[0])}-cost"] = about.get("cost")
    filled = {name: text for name, value in boxes.items() if (text := as_text(value))}
    return filled | {"overrule": dict.fromkeys(as_list(settings.get("overrule")), True)}
