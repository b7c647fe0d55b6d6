"""From what is typed at the bedside to what a model takes. The library decides what it can read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from django.utils.translation import gettext as _

from workup.study.columns import as_number
from workup.study.measurements import Unit, measurement_named
from workup.study.notation.amounts import amount_of
from workup.study.patients import PatientReader
from workup.study.units import is_unit
from workup.study.variables import Variable
from workup.tables.cells import is_error, is_gap, readings

Entries: TypeAlias = Mapping[str, Sequence[str]]
"""Each column's text and unit."""


@dataclass
class Field:
    variable: Variable
    text: str
    unit: str
    value: float | str | None = None
    """A level, or a number in the model's unit."""
    error: str = ""
    passed_over: str = ""
    """Why a number that a patient could have is taken as not known."""

    @property
    def units(self) -> list[str]:
        return list(dict.fromkeys([self.variable.unit, *units_of(self.variable), self.unit]))

    @property
    def seen(self) -> tuple[float, float] | None:
        """The range of the training data, in the unit that is chosen."""
        seen, units = self.variable.seen, units_of(self.variable)
        if seen is None or self.unit == self.variable.unit:
            return seen
        return units[self.unit].of(units[self.variable.unit].in_first(seen)) if self.unit in units else None

    @property
    def is_outside(self) -> bool:
        seen = self.variable.seen
        return isinstance(self.value, float) and seen is not None and not seen[0] <= self.value <= seen[1]

    @property
    def likelier_unit(self) -> str | None:
        """A unit in which an extreme value, used in the one that was chosen, would have been ordinary."""
        bounds = self.variable.bounds
        if bounds and isinstance(self.value, float) and self.unit == self.variable.unit:
            return bounds.likelier_unit(self.value)
        return None

    @property
    def was_changed(self) -> bool:
        """Whether the number that the model takes differs from what one sees in the box."""
        return isinstance(self.value, float) and [self.value] != list(set(readings(self.text).values()))


def units_of(variable: Variable) -> dict[str, Unit]:
    """Conversion needs a unit that the study stated, and a measurement that the audit recognised."""
    return (
        _units(variable.name, variable.label, variable.unit)
        if variable.bounds and variable.bounds.unit
        else {}
    )


@lru_cache(maxsize=4096)
def _units(name: str, label: str, unit: str) -> dict[str, Unit]:
    found = {measurement for text in (name, label) if (measurement := measurement_named(text))}
    if len(found) != 1 or not (own := (only := found.pop()).unit_named(unit)):
        return {}
    return {unit: own} | {other.name: other for other in only.units if other != own}


def read_entries(reader: PatientReader, entries: Entries) -> list[Field]:
    fields: list[Field] = []
    for variable in reader.variables:
        text, unit = entries.get(variable.name, ("", ""))
        field = Field(variable, text, unit or variable.unit)
        if text:
            _read(field, reader, len(fields))
        fields.append(field)
    return fields


def _read(field: Field, reader: PatientReader, place: int) -> None:
    variable = field.variable
    cell = field.text if variable.levels else _number(field)
    if cell is None:
        return
    value, refusal, warning = reader.read_cell(place, cell)
    if not refusal:
        if math.isnan(value):
            field.passed_over = warning
        elif variable.levels:
            field.value = variable.levels[int(value)]
        else:
            # Only the number is saved, and alone the 99.9 of >99.9 may be a code for "not known".
            coded = math.isnan(reader.read_cell(place, float(value))[0])
            field.value = math.nextafter(value, math.inf) if coded else float(value)
    elif variable.levels:
        field.error = _("Choose one of the answers offered.")
    elif (
        not isinstance(cell, str)
        and variable.bounds
        and field.unit == variable.unit
        and (unit := variable.bounds.likelier_unit(cell))
    ):
        field.error = _("This looks like %(unit)s. Check the value and its unit.") % {"unit": unit}
    else:
        field.error = _("This value does not look possible. Check the value and its unit.")


def _number(field: Field) -> float | str | None:
    """A text with its own unit, a flag or a limit is left as it is, to be read as a file's cell would be."""
    number, own, units = as_number(field.text, None), field.variable.unit, units_of(field.variable)
    if (is_gap(field.text) and not is_error(field.text)) or (number is not None and math.isnan(number)):
        return None
    amount = None if readings(field.text) else amount_of(field.text)
    if amount and (is_unit(amount.unit) or amount.unit == own if amount.unit else field.unit == own):
        return field.text
    if number is None and readings(field.text):
        field.error = _("The comma could mark decimals or thousands. Use a point, or leave it out.")
    elif number is None:
        field.error = _("Enter a number.")
    elif field.unit == own:
        return number
    elif field.unit in units:
        return units[own].of(units[field.unit].in_first((number, number)))[0]
    else:
        field.error = _("This model cannot convert that unit. Enter the value again in its own.")
    return None
