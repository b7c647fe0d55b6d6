"""How numbers, times and the library's words appear in a page."""

import math
from collections.abc import Sequence
from datetime import datetime

from django import template
from django.utils.formats import get_format
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from workup.api import Model
from workup.model.next_tests import NextTest
from workup.report.wording import METRICS, minus, rounder, significant
from workup.study.variables import Outcome
from workup.web import sentences
from workup.web.pedigree import Figures, pedigree_of
from workup.web.versions import interval_of

_DOTS = [f"M{x} {y}m-3.6 0a3.6 3.6 0 1 0 0-.01z" for x in range(5, 250, 10) for y in range(5, 40, 10)]

register = template.Library()
register.filter("without_flags", sentences.without_flags)
register.filter("pedigree", pedigree_of)
register.filter("outcome_words", sentences.outcome_words)


def _local(text: str) -> str:
    """No mark between thousands: what parts them in one language is the decimal mark of another."""
    return minus(text).replace(",", "").replace(".", get_format("DECIMAL_SEPARATOR"))


def _is_absent(value: object) -> bool:
    return not isinstance(value, int | float) or math.isnan(value)


@register.filter
def number(value: float, digits: int = 3) -> str:
    if _is_absent(value):
        return "–"
    text = significant(value, digits)
    return _local(text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text)


@register.filter
def percent(share: float) -> str:
    return "–" if _is_absent(share) else _local(f"{100 * share:z.0f}%")


@register.filter
def risk(value: float) -> str:
    """Never 0% or 100%, which no model knows."""
    if _is_absent(value):
        return "–"
    if not 0.001 <= value <= 0.999:
        return _local("<0.1%" if value < 0.5 else ">99.9%")
    return _local(f"{100 * value:.{int(not 0.0995 <= value < 0.99)}f}%")


@register.filter
def figure(value: float, outcome: Outcome) -> str:
    if outcome.levels or _is_absent(value):
        return risk(value)
    return f"{number(value)} {outcome.unit}".strip()


@register.filter
def change(value: float, outcome: Outcome) -> str:
    """In percentage points, or in the outcome's unit."""
    return _local(f"{100 * value:+z.1f}") if outcome.levels else "+" * (value > 0) + number(value, 2)


@register.filter
def in_people(value: float) -> str:
    whole = 100 if 0.01 <= value <= 0.99 else 1000
    if value < 0.001:
        return _("Fewer than 1 of 1000 people like this")
    if value > 0.999:
        return _("More than 999 of 1000 people like this")
    return _("About %(count)s of %(whole)s people like this") % {
        "count": round(value * whole),
        "whole": whole,
    }


@register.filter
def level_words(level: str, levels: Sequence[str]) -> str:
    return sentences.level_words(level, levels)


@register.filter
def test_words(test: NextTest, model: Model) -> str:
    """A column that is a test of its own goes by its label."""
    labels = {variable.name: variable.label for variable in model.variables}
    return labels[test.name] if tuple(test.columns) == (test.name,) else capfirst(test.name)


@register.filter
def along(share: float, length: float = 100) -> str:
    """A coordinate in a drawing, which no language may put a comma in."""
    return f"{share * length:.2f}"


@register.filter
def crowd(value: float) -> tuple[str, str]:
    """Paths of 100 dots in all: those with the outcome, and the rest."""
    ill = round(100 * value)
    return "".join(_DOTS[:ill]), "".join(_DOTS[ill:])


@register.filter
def headline(figures: Figures, model: Model) -> str:
    """The validated figure that says most of how good a model is; empty if there is none."""
    name = model.kind.headline[0]
    figure = interval_of(figures.metrics.get(name))
    if not figure or figure.estimate is None:
        return ""
    rounded = rounder(name, figure)
    ends = f" ({rounded(figure.low)}–{rounded(figure.high)})" * (figure.low is not None)
    return _local(f"{METRICS[name][0]} {rounded(figure.estimate)}{ends}")


@register.filter
def when(moment: datetime) -> str:
    """The page's script rewrites it in the reader's time zone."""
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), f"{moment:%Y-%m-%d %H:%M} UTC")
