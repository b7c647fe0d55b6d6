"""What a cohort says of each rule: the outcome where it fires, against the outcome where it does not."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from workup.arrays import Floats, Ints
from workup.progress import counted, tell
from workup.rules.bound import BoundRules, FactRef, Target, leaves
from workup.rules.engine import infer, row_runs, states_of
from workup.rules.syntax import Place, Rule
from workup.rules.write import statement_text
from workup.stats.estimate import effective_trials, wilson
from workup.study.cohort import Cohort

_FEWEST = 5
"""Patients on each side for a difference of means: fewer may have no spread by mere chance."""


@dataclass(frozen=True)
class Support:
    outcome: str
    measure: Literal["share", "mean"]
    """The mean of grades is that of their ranks, from 1."""
    expected: Literal["higher", "lower", "either"]
    among_fired: float
    among_rest: float
    difference: float
    low: float
    high: float
    verdict: Literal["supported", "contradicted", "inconclusive", "untested"]


@dataclass(frozen=True)
class RuleCounts:
    """How a rule, or a fact's own condition, fares among the rows."""

    name: str
    text: str
    place: Place
    is_fact: bool
    fires: int
    does_not_fire: int
    unknown: int
    support: tuple[Support, ...]
    """For the outcome, or for each level of it that the rule bears on."""


def rule_counts(bound: BoundRules, values: Floats, cohort: Cohort | None) -> tuple[RuleCounts, ...]:
    """In the order in which the rules are written. Without a cohort, the rows have no outcome."""
    rows, found = values.shape[1], []
    runs = counted("Running the rules", row_runs(bound, rows))
    conditions = [infer(bound, values[:, run]).conditions for run in runs]
    for index, (rule, bearing) in enumerate(zip(bound.rules, _bearings(bound), strict=True)):
        tell("Testing each rule", index, len(bound.rules))
        states, written = states_of(np.hstack([run[index] for run in conditions]), rows), rule.syntax
        fires, rest, unknown = (int(np.count_nonzero(states == state)) for state in (1, 0, -1))
        tests = tuple(_support(bound, cohort, states, *one) for one in bearing.items()) if cohort else ()
        text, is_fact = statement_text(written), not isinstance(written, Rule)
        found.append(RuleCounts(rule.name, text, written.place, is_fact, fires, rest, unknown, tests))
    return tuple(sorted(found, key=lambda one: one.place))


def _bearings(bound: BoundRules) -> list[dict[Target, set[int]]]:
    """Which way each rule pushes the outcome or its levels, through any chain of facts: 1, -1 or both."""
    of_facts: list[dict[Target, set[int]]] = [{} for _ in bound.facts]
    found = []
    for rule in reversed(bound.rules):
        onward = {rule.target: {1}} if rule.target.fact is None else of_facts[rule.target.fact]
        own = {
            target: {-sign if rule.against else sign for sign in signs} for target, signs in onward.items()
        }
        found.append(own)
        for leaf, negated in leaves(rule.condition):
            if isinstance(leaf, FactRef):
                for target, signs in own.items():
                    of_facts[leaf.fact].setdefault(target, set()).update(-s if negated else s for s in signs)
    return found[::-1]


def _support(bound: BoundRules, cohort: Cohort, states: Ints, target: Target, signs: set[int]) -> Support:
    """Rows for which the condition is unknown are on neither side."""
    is_share = target.level is not None or cohort.outcome.kind == "binary"
    y = cohort.y + (cohort.outcome.kind == "ordinal") if target.level is None else cohort.y == target.level
    fired, rest = (_Side(y, cohort.patients, np.flatnonzero(states == side)) for side in (1, 0))
    low, high = _newcombe(fired, rest) if is_share else _welch(fired, rest)
    seen = {1} if low > 0 else {-1} if high < 0 else set()
    return Support(
        bound.name_of(target),
        "share" if is_share else "mean",
        "either" if len(signs) > 1 else "higher" if 1 in signs else "lower",
        fired.mean,
        rest.mean,
        fired.mean - rest.mean,
        low,
        high,
        "untested"
        if np.isnan(low) or len(signs) > 1
        else "inconclusive"
        if not seen
        else "supported"
        if seen == signs
        else "contradicted",
    )


class _Side:
    """A mean and its variance, with patients and not rows as the independent units."""

    def __init__(self, y: Floats, patients: Ints, rows: Ints) -> None:
        y = y.take(rows)
        self.rows = len(rows)
        self.patients, self.mean = len(rows), float(y.mean()) if len(rows) else np.nan
        deviations = y - self.mean
        if patients.max() + 1 < len(patients):
            own = patients.take(rows)
            self.patients = int(np.count_nonzero(np.bincount(own)))
            deviations = np.bincount(own, deviations).astype(float)
        self.variance = float(np.einsum("i,i", deviations, deviations)) / max(len(rows), 1) ** 2


def _newcombe(a: _Side, b: _Side) -> tuple[float, float]:
    """The 95% interval for a difference of shares, from the Wilson interval of each."""
    if not (a.patients and b.patients):
        return np.nan, np.nan
    (a_low, a_high), (b_low, b_high) = (
        wilson(
            side.mean,
            effective_trials(side.mean * (1 - side.mean), side.variance**0.5, side.rows, side.patients),
        )
        for side in (a, b)
    )
    difference = a.mean - b.mean
    return (
        difference - float(np.hypot(a.mean - a_low, b_high - b.mean)),
        difference + float(np.hypot(a_high - a.mean, b.mean - b_low)),
    )


def _welch(a: _Side, b: _Side) -> tuple[float, float]:
    from scipy.special import stdtrit

    if min(a.patients, b.patients) < _FEWEST:
        return np.nan, np.nan
    counts = np.array([a.patients, b.patients])
    variances = np.array([a.variance, b.variance]) * counts / (counts - 1)
    half = 0.0
    if total := variances.sum():
        half = float(stdtrit(1 / ((variances / total) ** 2 / (counts - 1)).sum(), 0.975) * total**0.5)
    return a.mean - b.mean - half, a.mean - b.mean + half
