"""From the unit of a result to that of the study."""

from workup.study.measurements import Measurement, Unit
from workup.study.variables import Variable
from workup.web.hooks.ucum import scale_of


def unit_in(measurement: Measurement, text: str) -> Unit | None:
    """The study's unit. The dictionary knows best what it is, as G/L is a count only of cells."""
    return measurement.unit_named(text) or _multiple_in(measurement, text)


def _multiple_in(measurement: Measurement, text: str) -> Unit | None:
    """A unit that the dictionary lists, or one that differs from it by a constant."""
    scale = scale_of(text)
    for spelt, name in measurement.spellings:
        ratio, listed = scale.ratio_to(scale_of(spelt)), measurement.unit_named(name)
        if ratio and listed:
            return Unit(text, listed.factor / float(ratio), listed.offset / float(ratio))
    return None


def unit_words(unit: str, measurement: Measurement | None) -> str:
    """As the dictionary writes it, if it does: lb for [lb_av]."""
    names = [one.name for one in measurement.units] if measurement else []
    return next((name for name in names if scale_of(unit).ratio_to(scale_of(name)) == 1), unit)


def _states_no_unit(variable: Variable) -> bool:
    """A count or a score needs none. The unit that the audit found likeliest is only a guess."""
    return not variable.unit and bool(variable.bounds and not scale_of(variable.bounds.unit).is_bare_number)


def converted(number: float, unit: str, variable: Variable, measurement: Measurement | None) -> float | None:
    """The number in the variable's unit, or None if it cannot be had."""
    sent, own = scale_of(unit), scale_of(variable.unit)
    if _states_no_unit(variable) or not (unit or own.is_bare_number) or sent.clashes_with(own):
        return None
    if ratio := sent.ratio_to(own):
        return number if ratio == 1 else _rounded(number * float(ratio))
    if not measurement:
        return None
    source, target = _multiple_in(measurement, unit), unit_in(measurement, variable.unit)
    return _rounded(target.of(source.in_first((number, number)))[0]) if source and target else None


def _rounded(number: float) -> float:
    """Without the last bits of arithmetic, which could put a value on the wrong side of a rule's cut."""
    return float(f"{number:.8g}")
