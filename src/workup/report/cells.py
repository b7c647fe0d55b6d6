"""Numbers as a table shows them."""

import re
from collections.abc import Sequence

from workup.evidence.metric import Interval
from workup.report.document import Label, Number
from workup.report.wording import UNDEFINED, minus, percent, rounder, significant, span

BLANK = Number("", {"": None})


def count(value: int) -> Number:
    return Number(f"{value:,}", {"": value})


def share(value: float) -> Number:
    return Number(percent(value), {"": value})


def count_of(part: int, whole: int) -> Number:
    if not whole:
        return count(part)
    return Number(f"{part:,} ({percent(part / whole)})", {"": part, "share": part / whole})


def number(value: float | None, digits: int = 3) -> Number:
    return Number("" if value is None else significant(value, digits), {"": value})


def fixed(value: float | None, places: int = 2) -> Number:
    return Number("" if value is None else minus(f"{value:z,.{places}f}"), {"": value})


def estimates(name: str, figures: Sequence[Interval], like: Interval | None = None) -> list[Number]:
    """A column of one metric, all rounded as suits its middle interval, or the one given."""
    bounded = sorted(
        (one for one in figures if one.low is not None), key=lambda one: (one.high or 0) - (one.low or 0)
    )
    shown = rounder(
        name, like or (bounded[(len(bounded) - 1) // 2] if bounded else Interval(None, None, None))
    )
    return [_with_span(shown(one.estimate), span(shown, one), one) for one in figures]


def ratio_estimate(figure: Interval) -> Number:
    """To the places that its interval supports; or to two digits, if that spans a factor of two."""

    def two_digits(value: float | None) -> str:
        return UNDEFINED if value is None else significant(value, 2)

    wide = figure.low is not None and 0 < 2 * figure.low < (figure.high or 0)
    shown = (
        two_digits
        if wide or (figure.low is None and abs(figure.estimate or 0) < 0.1)
        else rounder("", figure)
    )
    return _with_span(shown(figure.estimate), span(shown, figure), figure)


def _with_span(estimate: str, limits: str, figure: Interval) -> Number:
    return Number(
        estimate + f" ({limits})" * bool(limits),
        {"": figure.estimate, "low": figure.low, "high": figure.high},
    )


def named(name: str, label: str, unit: str = "") -> Label:
    """A variable by its label and unit, over the name of its column."""
    return Label(titled(label or name, unit), name if label and label.casefold() != name.casefold() else "")


def titled(label: str, unit: str, joint: str = "") -> str:
    return label + f"{joint} ({unit})" * (
        not re.search(rf"(?<!\w){re.escape(unit)}(?!\w)", label) and bool(unit)
    )
