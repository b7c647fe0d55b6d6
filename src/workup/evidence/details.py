"""What only the report needs. It makes no new fit, and is worked out when a result is shown or saved."""

import platform
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from workup.audit.cautions import patients_needed
from workup.evidence.analysis import Analysis
from workup.evidence.characteristics import Column, characteristics, described_part
from workup.evidence.effects import Effect, effects
from workup.evidence.equation import Term, equation_terms
from workup.evidence.instability import Instability, between_repeats
from workup.evidence.thresholds import AtCut, AtThreshold, at_cuts, at_thresholds
from workup.study.variables import Variable
from workup.version import __version__

if TYPE_CHECKING:
    from workup.rules.support import RuleCounts


@dataclass(frozen=True)
class Details:
    rows_read: int
    characteristics: list[Column]
    sample_size: dict[str, int] | None
    """Riley's minimum, where a model was developed."""
    thresholds: tuple[AtThreshold, ...]
    cuts: tuple[AtCut, ...]
    instability: Instability | None
    effects: tuple[Effect, ...]
    equation: tuple[Term, ...]
    rules: "tuple[RuleCounts, ...]"
    versions: dict[str, str]


def details_of(analysis: Analysis, rows_read: int, candidates: tuple[Variable, ...]) -> Details:
    """`candidates` are all the predictors that were considered, of which a panel keeps some."""
    cohort, model, results, held_out = analysis.cohort, analysis.model, analysis.results, analysis.held_out
    part, kind, developed = described_part(cohort), model.kind, results.task in ("fit", "panel")
    columns = characteristics(part)
    terms = equation_terms(model, results.coefficients, list(results.knots), columns)
    thresholds: tuple[AtThreshold, ...] = ()
    cuts: tuple[AtCut, ...] = ()
    if held_out and kind.n_levels == 2:
        own = [results.threshold, *model.use.thresholds]
        thresholds = at_thresholds(held_out, own, cohort.patients)
    elif held_out and kind.n_levels:
        cuts = at_cuts(held_out, kind, model.outcome.levels, cohort.patients)
    rules: tuple[RuleCounts, ...] = ()
    if analysis.knowledge:
        from workup.rules.support import rule_counts

        rules = tuple(
            one for one in rule_counts(analysis.knowledge.bound, part.values, part) if not one.is_fact
        )
    strongest = sorted(
        zip(terms, results.coefficients, strict=True), key=lambda one: -abs(one[0].standardised or 0)
    )
    order = [one.variable for one in results.importance] + [
        row.variable for _, row in strongest if row.variable
    ]
    size = patients_needed(replace(cohort, variables=candidates)) if developed else None
    instability = results.thorough.instability if results.thorough else None
    return Details(
        rows_read,
        columns,
        size and dict(zip(("needed", "parameters"), size, strict=True)),
        thresholds,
        cuts,
        instability or (between_repeats(held_out, kind) if held_out else None),
        effects(model, part, list(dict.fromkeys([*order, *results.predictors]))) if developed else (),
        terms,
        rules,
        versions(),
    )


def versions() -> dict[str, str]:
    from importlib.metadata import version

    own = {"Workup": __version__, "Python": platform.python_version()}
    libraries = {name: version(name) for name in ("SciPy", "scikit-learn", "LightGBM")}
    return own | {"NumPy": np.__version__, "polars": pl.__version__} | libraries
