"""A regression in a form that can be worked by hand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from workup.evidence.characteristics import Column
from workup.model.coefficients import Coefficient
from workup.model.model import Model


@dataclass(frozen=True)
class Term:
    """Goes with the coefficient in the same place of the results."""

    sd: float | None
    """Of the term among the patients; None for an intercept, and for a part of a curve."""
    standardised: float | None
    """For one SD of the term, and for a quantity in SDs of the outcome."""


def equation_terms(
    model: Model, coefficients: Sequence[Coefficient], curved: Sequence[str], columns: Sequence[Column]
) -> tuple[Term, ...]:
    outcome, *predictors = columns
    spread: dict[tuple[str | None, str], float | None] = {}
    for name, (index, level) in zip(model.encoding.names, model.encoding.terms, strict=True):
        column, sd = predictors[index], predictors[index].get("sd")
        if level and "levels" in column:
            counts = list(column["levels"].values())
            sd = math.sqrt(
                counts[level] * (sum(counts) - counts[level]) / sum(counts) / max(sum(counts) - 1, 1)
            )
        spread[column["name"], name] = None if column["name"] in curved else sd
    terms, unit = [], outcome.get("sd") or 1.0
    for row in coefficients:
        sd = spread.get((row.variable, row.term))
        terms.append(Term(sd, None if sd is None else row.coefficient * sd / unit))
    return tuple(terms)


def is_intercept(row: Coefficient) -> bool:
    return row.variable is None and row.term == "Intercept"
