"""The value of one result, in the study's unit or as one of its levels."""

import math
import re
from dataclasses import dataclass

from django.utils.translation import gettext as _
from pydantic import ValidationError

from workup.study.number_judge import Cell, InStatedUnit, Limit
from workup.study.spellings import level_finder, level_of
from workup.tables.cells import cell_text, read_number
from workup.web.hooks import fhir
from workup.web.hooks.sources import Source
from workup.web.hooks.ucum import scale_of
from workup.web.hooks.units import converted, unit_in, unit_words

_AGREEMENT = 0.03
"""How far apart rounding may put one result that is reported in two units."""
_WRITTEN = re.compile(
    r"(?P<sign>[<>]=?|[≤≥])? ?(?P<number>[+-]?[0-9.,]+)(?: ?(?P<unit>[^0-9 ].*)| (?P<apart>.+))?"
)


class Unusable(Exception):
    """Its message is the reason, in the card's language."""


@dataclass(frozen=True)
class Value:
    taken_as: float | str
    """A number in the study's unit, or a level."""
    comparator: str = ""
    sent: tuple[float, str] | None = None
    """The number and its unit, if conversion changed the number."""

    @property
    def cell(self) -> float | str:
        """For the model, which must not take a result from a record for a code or another unit."""
        if isinstance(self.taken_as, str):
            return self.taken_as
        return Limit(self.taken_as) if self.comparator else InStatedUnit(self.taken_as)

    def agrees_with(self, other: "Value") -> bool:
        if isinstance(self.taken_as, str) or isinstance(other.taken_as, str):
            return self.taken_as == other.taken_as
        tolerance = _AGREEMENT if self.sent or other.sent else 0
        same_side = self.comparator[:1] == other.comparator[:1]
        return same_side and math.isclose(self.taken_as, other.taken_as, rel_tol=tolerance)


def value_of(part: fhir.Component, source: Source) -> Value:
    try:
        value = fhir.Value.model_validate(part.values)
    except ValidationError:
        raise Unusable(_("the latest result could not be read")) from None
    if source.variable.levels:
        return Value(_level(value, source.variable.levels))
    quantity = _quantity(value)
    number = read_number(cell_text(quantity.value), "point" if isinstance(quantity.value, float) else None)
    if number is None:
        raise Unusable(_("the latest result has no number"))
    return measured(number, _unit(quantity, number, source), source, quantity.comparator or "")


def measured(number: float, unit: str, source: Source, comparator: str = "") -> Value:
    variable, measurement = source.variable, source.measurement
    own = converted(number, unit, variable, measurement)
    if own is None:
        if not variable.unit:
            raise Unusable(_("the study states no unit for it"))
        if not unit:
            raise Unusable(_("the latest result has no unit"))
        raise Unusable(
            _("unknown unit: “%(sent)s” cannot be converted to “%(own)s”")
            % {"sent": unit[:40], "own": variable.unit}
        )
    # The model itself judges a variable that has bounds.
    if measurement and not variable.bounds and (own_unit := unit_in(measurement, variable.unit)):
        low, high = own_unit.of(measurement.possible)
        if not low <= own <= high:
            raise _impossible(Value(own), source)
    return Value(own, comparator, (number, unit_words(unit, measurement)) if own != number else None)


def check_possible(value: Value, source: Source, judged: Cell) -> None:
    """`judged` is what the model's reader makes of the value."""
    number, refusal, warning = judged
    if math.isnan(number):
        if warning and not refusal:
            raise Unusable(_("the study wrote this number for “not known”"))
        raise _impossible(value, source)


def _impossible(value: Value, source: Source) -> Unusable:
    number, unit = value.sent or (value.taken_as, source.variable.unit)
    return Unusable(_("%(value)s does not look possible") % {"value": f"{cell_text(number)} {unit}".strip()})


def _quantity(value: fhir.Value) -> fhir.Quantity:
    """A laboratory may send a limit as a range with one end, or as text such as “>99.9 ng/mL”."""
    if value.value_quantity:
        return value.value_quantity
    if ends := value.value_range:
        if ends.low and not ends.high:
            return ends.low.model_copy(update={"comparator": ">="})
        if ends.high and not ends.low:
            return ends.high.model_copy(update={"comparator": "<="})
    if value.value_integer is not None:
        return fhir.Quantity(value=float(value.value_integer))
    if written := _WRITTEN.fullmatch(cell_text(value.value_string)):
        sign = {"≤": "<=", "≥": ">="}.get(written["sign"], written["sign"])
        unit = written["unit"] or written["apart"]
        return fhir.Quantity.model_validate({"value": written["number"], "comparator": sign, "unit": unit})
    return fhir.Quantity()


def _unit(quantity: fhir.Quantity, number: float, source: Source) -> str:
    """The UCUM code, or else the text for people. If both can be read, they must agree."""
    text = quantity.unit or ""
    if not quantity.code or quantity.system not in (fhir.UCUM, None):
        return text or quantity.code or ""
    if text and text.lower() != quantity.code.lower() and scale_of(text).is_known:
        coded, written = (
            converted(number, unit, source.variable, source.measurement) for unit in (quantity.code, text)
        )
        if coded is not None and (written is None or not math.isclose(coded, written, rel_tol=1e-3)):
            raise Unusable(
                _("the unit is coded as “%(code)s” but written as “%(text)s”")
                % {"code": quantity.code[:40], "text": text}
            )
    return quantity.code


def _level(value: fhir.Value, levels: tuple[str, ...]) -> str:
    """By words alone: another system's code 1 need not be the study's."""
    concept, finder = value.value_codeable_concept or fhir.Concept(), level_finder(levels, {})
    texts: list[object] = [value.value_string, value.value_boolean, value.value_integer, concept.text]
    texts += [coding.display for coding in concept.coding]
    score = value.value_quantity
    if score and not score.comparator and scale_of(score.code or score.unit or "").is_bare_number:
        texts.append(score.value)
    found = {index for text in texts if (index := level_of(cell_text(text), finder)) is not None}
    if len(found) != 1:
        raise Unusable(_("the latest result is not one of the model's answers"))
    return levels[found.pop()]
