"""What the reader should know of a cohort, though nothing is changed for it."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.audit.many_levels import RARE
from workup.audit.samples import SAMPLE, sample_rows
from workup.findings import Finding
from workup.stats.sample_size import binary_sizes, continuous_sizes, greatest_r2
from workup.study.cohort import Cohort
from workup.study.variables import Variable
from workup.tables.cells import quote
from workup.tables.names import counted, listed

_EXPECTED_R2 = 0.15
"""The share of the variation that Riley suggests assuming when nothing better is known."""


def collinear(variables: Sequence[Variable], values: Floats) -> Iterator[Finding]:
    x = values[:, sample_rows(values.shape[1])]
    known = ~np.isnan(x)
    x = np.where(known, x, 0)
    x = (x - x.sum(1, keepdims=True) / np.maximum(known.sum(1, keepdims=True), 1)) * known
    lengths = np.linalg.norm(x, axis=1)
    usable = np.flatnonzero((lengths > 0) & (known.sum(1) >= 4))
    x = x[usable] / lengths[usable, None]
    names = np.array([variable.name for variable in variables], np.object_)[usable]
    correlation = x @ x.T
    # Few rows correlate by chance, the more so among many columns.
    close = np.triu(np.abs(correlation) > (0.98 if x.shape[1] >= 15 else 1 - 1e-12), 1)
    exact = np.abs(correlation[close]) > 1 - 1e-12
    linked = np.abs(correlation) > 1 - 1e-12
    if 0 < len(x) < x.shape[1] - 1 and len(x) <= 500:
        strengths, directions = np.linalg.eigh(correlation)
        # The projection on the null space falls into a block for each set of columns that depend on each other.
        null = directions[:, strengths < 1e-12]
        linked |= np.abs(null @ null.T) > 1e-8
    sets = [names[members] for members in _connected(linked)]
    for members in sets if len(sets) <= 5 else [np.concatenate(sets)]:
        seen = (
            f"{quote(members[0])} and {quote(members[1])} say the same. Both are kept, but one would do: give "
            "the other to --ignore."
            if len(members) == 2
            else f"Among {listed(members)}, some can be worked out exactly from the others. All are kept: "
            "predictions do not suffer, but their separate effects cannot be told apart."
        )
        yield Finding("collinear", tuple(members), seen)
    if len(pairs := np.argwhere(close)[~exact]):
        shown = "; ".join(f"{quote(names[a])} and {quote(names[b])}" for a, b in pairs[:5])
        message = (
            f"Nearly the same information (correlation above 0.98) is in {counted(len(pairs), 'pair')} of "
            f"columns: {shown}{'; ...' * (len(pairs) > 5)}. All are kept, but their separate effects are "
            "uncertain."
        )
        yield Finding("collinear", tuple(names[np.unique(pairs)]), message)


def _connected(linked: Bools) -> list[list[int]]:
    """The sets of two or more that are linked, directly or not."""
    if not np.triu(linked, 1).any():
        return []
    from scipy.sparse.csgraph import connected_components

    count, labels = connected_components(linked, directed=False)
    sets = (np.flatnonzero(labels == label).tolist() for label in range(count))
    return [members for members in sets if len(members) > 1]


def rare_levels(variables: Sequence[Variable], values: Floats) -> Iterator[Finding]:
    rare = {}
    for variable, row in zip(variables, values, strict=True):
        if variable.levels and len(row) >= 50:
            counts = _level_counts(row[sample_rows(len(row))], variable)
            counts = _level_counts(row, variable) if counts.min() < RARE else counts
            if few := [
                f"{quote(level)} ({n})" for level, n in zip(variable.levels, counts, strict=True) if n < RARE
            ]:
                rare[variable.name] = f"{quote(variable.name)} = {', '.join(few[:5])}"
    if rare:
        message = (
            f"Some levels have fewer than {RARE} rows: "
            f"{'; '.join(list(rare.values())[:8])}{'; ...' * (len(rare) > 8)}. They are kept, but little "
            "can be learned of them. Check that none is a misspelling."
        )
        yield Finding("rare-level", tuple(rare), message)


def _level_counts(values: Floats, variable: Variable) -> Ints:
    return np.bincount(values[~np.isnan(values)].astype(np.intp), minlength=len(variable.levels))


def rare_classes(cohort: Cohort) -> Iterator[Finding]:
    outcome = cohort.outcome
    counts = np.bincount(cohort.y.astype(np.intp)).tolist() if outcome.levels else []
    if few := [f"{quote(level)} ({n})" for level, n in zip(outcome.levels, counts, strict=True) if n < 10]:
        message = (
            f"The outcome has fewer than 10 rows of {', '.join(few)}. Every level is kept, but what is said "
            "of these is very uncertain."
        )
        yield Finding("rare-class", (outcome.name,), message)


def uneven_gaps(variables: Sequence[Variable], values: Floats, groups: Ints, of: str) -> Iterator[Finding]:
    """Columns that are missing far more often in some groups. `of` is "outcome" or "centre"."""
    rows = sample_rows(len(groups), 10 * SAMPLE)
    groups = groups[rows]
    sizes = np.bincount(groups)
    spreads = {}
    for variable, row in zip(variables, values, strict=True):
        gaps: Bools = np.isnan(row[rows])
        if np.count_nonzero(gaps) >= 5 and np.count_nonzero(sizes >= 10) > 1:
            counts = np.bincount(groups[gaps], minlength=len(sizes))[sizes >= 10]
            shares = counts / sizes[sizes >= 10]
            if np.ptp(shares) >= 0.15 and chance_of_shares(counts, sizes[sizes >= 10]) < 1e-3:
                spreads[variable.name] = f"{quote(variable.name)} ({shares.min():.0%} to {shares.max():.0%})"
    if spreads:
        message = (
            f"How often a value is missing depends on the {of} in {', '.join(list(spreads.values())[:8])}"
            f"{', ...' * (len(spreads) > 8)}. Being missing is never used as a predictor, but the patients "
            "who were tested may differ from those who were not."
        )
        yield Finding(f"missing-by-{of}", tuple(spreads), message)


def chance_of_shares(counts: Ints, sizes: Ints) -> float:
    """Pearson's test that groups share one rate, by Wilson and Hilferty's approximation to chi-square."""
    rate, freedom = counts.sum() / sizes.sum(), len(sizes) - 1
    statistic = np.sum((counts - rate * sizes) ** 2 / (sizes * rate * (1 - rate)))
    variance = 2 / (9 * freedom)
    return math.erfc(((statistic / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(2 * variance)) / 2


def patients_needed(cohort: Cohort) -> tuple[int, int]:
    """Riley's minimum, and the number of parameters that it is for."""
    parameters = sum(max(len(variable.levels) - 1, 1) for variable in cohort.variables)
    if not cohort.outcome.levels:
        # A margin of 10% on the mean has no sense for a quantity that can be negative.
        variation = cohort.y.std() / cohort.y.mean() if cohort.y.min() >= 0 and cohort.y.mean() > 0 else 0.0
        return max(continuous_sizes(parameters, _EXPECTED_R2, float(variation))), parameters

    def needed(prevalence: float) -> int:
        return max(binary_sizes(parameters, prevalence, _EXPECTED_R2 * greatest_r2(prevalence)))

    shares = (np.bincount(cohort.y.astype(np.intp)) / len(cohort.y)).tolist()
    if cohort.outcome.kind == "ordinal":
        # Grades share one set of slopes, and tell at least as much as their most even cut.
        return min(map(needed, np.cumsum(shares)[:-1].tolist())), parameters
    return max(round(needed(a / (a + b)) / (a + b)) for a, b in combinations(shares, 2)), parameters


def too_few(cohort: Cohort) -> Iterator[Finding]:
    needed, parameters = patients_needed(cohort)
    if cohort.n_patients < needed:
        message = (
            f"Riley's criteria ask for about {needed:,} patients for {counted(parameters, 'parameter')}, if "
            f"the model explains {_EXPECTED_R2:.0%} of the variation (a stronger one needs fewer); there "
            f"are {cohort.n_patients:,}. Expect wide intervals."
        )
        yield Finding("sample-size", (), message)
