"""Where tests were ordered for a reason, so that the patients who had them differ from those who did not.

Validation then mixes two kinds of patient. The model is not told who was tested, since at the bedside "not done yet"
does not mean "not thought worth doing". So the figure that matters there is its performance on everyone from the
history alone.
"""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Bools
from workup.evidence.metric import Metric, metrics_of
from workup.findings import Finding
from workup.model.use import Use
from workup.stats.kinds import Kind
from workup.stats.scoring import Scoring
from workup.study.cohort import Cohort
from workup.tables.names import listed

_OFTEN = 0.05
"""The share of rows that lack a variable, from which it is a test and not part of the history."""
_LEVEL = 0.01
"""Of all the tests of a difference together, by Bonferroni's rule."""


@dataclass(frozen=True)
class Ordered:
    """A variable whose being measured goes with the outcome."""

    variable: str
    share: float
    """Of the rows that have it."""
    tested: float
    untested: float
    """The mean outcome with it and without: of levels, the share with the one in which they differ most."""
    level: str | None


@dataclass(frozen=True)
class Untested:
    ordered: tuple[Ordered, ...]
    """The plainest first."""
    history: tuple[str, ...]
    metrics: dict[str, Metric]
    """Of predictions for every patient from the history alone. Empty if there are none."""


def ordered_tests(cohort: Cohort, kind: Kind) -> tuple[Ordered, ...]:
    """By the score test of a difference in means, n r^2 against chi-square, for each level or the quantity's rank."""
    lacking = np.isnan(cohort.values).mean(1)
    candidates = np.flatnonzero((lacking >= _OFTEN) & (lacking < 1))
    if not candidates.size:
        return ()
    from scipy.special import chdtrc

    targets, levels = kind.targets(cohort.y), cohort.outcome.levels
    scores = targets if levels else np.searchsorted(np.sort(cohort.y), targets) * 1.0
    scores = scores - scores.mean(-1, keepdims=True)
    scores /= np.maximum(scores.std(-1, keepdims=True), 1e-12)
    found = []
    for index in candidates:
        known = ~np.isnan(cohort.values[index])
        squares = np.square(scores @ (known - known.mean()) / len(known)) / known.var()
        best = int(squares.argmax())
        if (p := chdtrc(1, cohort.n_patients * squares[best])) * len(candidates) * len(scores) < _LEVEL:
            tested, untested = (float(targets[best, rows].mean()) for rows in (known, ~known))
            level = levels[best - len(scores)] if levels else None
            found.append(
                (p, Ordered(cohort.variables[index].name, float(known.mean()), tested, untested, level))
            )
    return tuple(one for _, one in sorted(found, key=lambda pair: pair[0]))


def beyond_the_history(cohort: Cohort, kind: Kind, use: Use) -> tuple[int, ...]:
    """The variables to withhold from everyone; none, unless some test was ordered for a reason.

    The history is what nearly everyone has and, if the study pins some tests, is among those.
    """
    if not ordered_tests(cohort, kind):
        return ()
    history: Bools = np.isnan(cohort.values).mean(1) < _OFTEN
    if pinned := [column for test in use.tests if test.pinned for column in test.columns]:
        history &= np.isin([variable.name for variable in cohort.variables], pinned)
    return tuple(np.flatnonzero(~history).tolist()) if history.any() else ()


@dataclass(frozen=True)
class FromHistory:
    """Held-out predictions for every patient, without the `withheld` variables."""

    withheld: tuple[int, ...]
    scoring: Scoring


def untested_of(cohort: Cohort, kind: Kind, from_history: FromHistory | None) -> Untested | None:
    if not (ordered := ordered_tests(cohort, kind)):
        return None
    if from_history is None:
        return Untested(ordered, (), {})
    scoring = from_history.scoring
    history = tuple(
        one.name for index, one in enumerate(cohort.variables) if index not in from_history.withheld
    )
    return Untested(ordered, history, metrics_of(kind, scoring, kind.metrics(scoring), cohort.patients))


def untested_finding(untested: Untested, outcome: str) -> Finding:
    first, others = untested.ordered[0], [one.variable for one in untested.ordered[1:]]
    if first.level is None:
        seen = f"{outcome} averaged {first.tested:.3g} in them and {first.untested:.3g} in the rest"
    else:
        seen = f"{first.tested:.1%} of them had {outcome} = {first.level}, against {first.untested:.1%} of the rest"
    message = f"The tested and the untested differ: {first.variable} is known in {first.share:.0%} of rows, and {seen}."
    if others:
        message += f" The like is true of {listed(others)}."
    message += (
        " The validated figures describe these patients with the results that each happened to have. They do not "
        "describe a patient before any test, nor testing in patients like those who were left untested."
    )
    return Finding("tested-differ", tuple(one.variable for one in untested.ordered), message)
