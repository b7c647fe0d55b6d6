"""One person's edits to the settings beside another's, and the difference between two versions."""

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from workup.study.settings import as_list
from workup.web.forms.boxes import OF_THE_OUTCOME, as_text, boxes_of
from workup.web.forms.fields import Number
from workup.web.forms.study import LISTS, AuditForm, ColumnForm, QuestionForm, UseForm
from workup.web.merging import Clash, merge
from workup.web.models import SettingsVersion, Study
from workup.web.outcomes import THRESHOLDS
from workup.web.settings_history import current, outcome_of

_FIELDS = QuestionForm.base_fields | UseForm.base_fields | AuditForm.base_fields
_OF_A_COLUMN = re.compile(rf"c((?:[0-9a-f]{{2}})+)-({'|'.join(ColumnForm.base_fields)})")


def merged(study: Study, base: SettingsVersion | None, data: QueryDict) -> tuple[QueryDict, list[Clash]]:
    """What was sent from a page of version `base`, with all that has been saved since; and the clashes, in words."""
    latest = current(study)
    theirs = boxes_of(latest)
    sent = {name: _tidied(name, str(data[name])) for name in data if name != "overrule" and _field(name)}
    # If it is not known what the page showed, any difference may be another's work.
    start = boxes_of(base) if base else dict.fromkeys([*sent, *theirs], object())
    mine = {name: text for name, text in ((start if base else theirs) | sent).items() if text}
    mine["overrule"] = dict.fromkeys(data.getlist("overrule"), True)
    boxes, clashes = merge(start, mine, theirs)
    said = {
        one.key: Clash(_label(one.key), _words(one.key, one.mine), _words(one.key, one.theirs))
        for one in clashes
    }

    shown = {column["name"] for column in study.description.get("columns", [])}
    other_question = _asks_otherwise(base, latest, mine, theirs)
    for name in sent:
        if mine.get(name) in (start.get(name), theirs.get(name)):
            continue
        if _column(name) not in (None, *shown):
            said[name] = Clash(
                _label(name), _words(name, mine.get(name)), "The table no longer shows this column"
            )
        elif other_question and name in (*OF_THE_OUTCOME, *THRESHOLDS):
            now = f"{_words(name, theirs.get(name))}, and the outcome has been changed"
            said[name] = Clash(_label(name), _words(name, mine.get(name)), now)

    together = data.copy()
    for name in {*sent, *boxes} - {"overrule"}:
        together[name] = boxes.get(name, "")
    together.setlist("overrule", list(boxes["overrule"]))
    return together, list(said.values())


def difference(before: SettingsVersion | None, after: SettingsVersion) -> list[tuple[str, str]]:
    """The lines removed (-) and added (+)."""
    old, new = _lines(before) if before else {}, _lines(after)
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    return [
        (sign, lines[name]) for name in changed for sign, lines in (("-", old), ("+", new)) if name in lines
    ]


def _lines(version: SettingsVersion) -> dict[str, str]:
    lines = {
        name: f"{_label(name)}: {_words(name, text)}" for name, text in boxes_of(version).items() if text
    }
    if not outcome_of(version).is_quantity:
        lines |= {name: f"{lines[name]}%" for name in THRESHOLDS if name in lines}
    for answer in version.settings.get("answer", []):
        column, _, code = answer.rpartition("=")
        lines[answer] = f"Answer about {column}: {code}"
    return lines


def _asks_otherwise(
    base: SettingsVersion | None, latest: SettingsVersion, mine: dict[str, Any], theirs: dict[str, Any]
) -> bool:
    """Whether the outcome has become another than the one that the sender had in mind."""
    agreed = all(mine.get(name) == theirs.get(name) for name in ("outcome", "kind", "positive", "levels"))
    return bool(base and outcome_of(base).is_replaced_by(outcome_of(latest))) and not agreed


def _field(name: str) -> forms.Field | None:
    match = _OF_A_COLUMN.fullmatch(name)
    return ColumnForm.base_fields[match[2]] if match else _FIELDS.get(name)


def _column(name: str) -> str | None:
    match = _OF_A_COLUMN.fullmatch(name)
    return bytes.fromhex(match[1]).decode(errors="replace") if match else None


def _tidied(name: str, text: str) -> str:
    """As it would be shown once saved, so that the same value typed twice is no clash."""
    if name.rpartition("-")[2] in LISTS:
        return as_text(as_list(text))
    if isinstance(field := _field(name), Number):
        try:
            return as_text(field.clean(text.strip()))
        except ValidationError:
            return text
    return text.strip()


def _label(name: str) -> str:
    field, column = _field(name), _column(name)
    label = str((field and field.label) or name.rpartition("-")[2].replace("_", " ").capitalize())
    return f"{label} of {column}" if column else label


def _words(name: str, value: Any) -> str:
    choices = {code: str(words) for code, words in getattr(_field(name), "choices", ())}
    if isinstance(value, dict):
        return "; ".join(choices.get(code) or code for code in value) or "Blank"
    return choices.get(value or "", value or "Blank")
