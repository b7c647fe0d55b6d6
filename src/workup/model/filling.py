"""What filling the gaps did to the training data."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats
from workup.findings import Finding
from workup.model.procedure import Procedure
from workup.stats.rounding import shared_range


@dataclass(frozen=True)
class Sample:
    mean: float
    sd: float
    quantiles: list[float]
    """At `SHARES`."""


SHARES = (np.arange(41) + 0.5) / 41


@dataclass(frozen=True)
class Filling:
    variable: str
    gaps: int
    before: Sample
    after: Sample
    p: float
    """Of Welch's t-test between the two. They share most of their values, so only a gross shift shows."""


def compare_filling(procedure: Procedure, filled: Floats) -> tuple[Filling, ...]:
    """Each numeric variable that has gaps, before and after."""
    if not procedure.incomplete.any():
        return ()
    from scipy.special import stdtr

    fillings = []
    for (index, level), raw, after in zip(procedure.encoding.terms, procedure.x, filled, strict=True):
        before = raw[~np.isnan(raw)]
        if not level and 1 < len(before) < len(after) and np.ptp(before) > 0:
            samples = [
                Sample(float(one.mean()), float(one.std(ddof=1)), _quantiles(one)) for one in (before, after)
            ]
            sizes = np.array([len(before), len(after)])
            errors = np.array([one.sd**2 for one in samples]) / sizes
            freedom = errors.sum() ** 2 / (errors**2 / (sizes - 1)).sum()
            p = 2 * stdtr(freedom, -abs(samples[0].mean - samples[1].mean) / np.sqrt(errors.sum()))
            name = procedure.cohort.variables[index].name
            fillings.append(Filling(name, len(after) - len(before), samples[0], samples[1], float(p)))
    return tuple(fillings)


def _quantiles(values: Floats) -> list[float]:
    """Among few patients the outermost would give the least and the greatest value away."""
    ascending = np.sort(values)
    return np.quantile(np.clip(ascending, *shared_range(ascending)), SHARES).tolist()


def gaps_finding(procedure: Procedure, imputations: int) -> list[Finding]:
    cohort, count = procedure.cohort, int(procedure.incomplete.sum())
    if not count:
        return []
    if imputations > 1:
        how = f"was drawn {imputations} times, given the rest of its row and the outcome"
    elif procedure.imputes_means:
        how = "was filled with its expected value given the rest of its row"
    else:
        how = "was drawn at random, given the rest of its row and the outcome"
    message = (
        f"{count:,} of {len(cohort.y):,} rows lack a value, and all were kept. In fitting, each gap {how}; "
        "predictions average over what it could be."
    )
    gaps = np.isnan(cohort.values.sum(-1))
    names = tuple(variable.name for variable, lacking in zip(cohort.variables, gaps, strict=True) if lacking)
    return [Finding("missing-values", names, message)]
