"""Held-out predictions read as a diagnostic test: at each threshold, and at each cut between grades."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Ints
from workup.evidence.metric import Interval, interval_of
from workup.stats.estimate import Estimate
from workup.stats.kinds import Kind
from workup.stats.scoring import Scoring

_USUAL = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True)
class AtThreshold:
    threshold: float
    metrics: dict[str, Interval]


@dataclass(frozen=True)
class AtCut:
    event: str
    rows: int
    metrics: dict[str, Interval]


def at_thresholds(scoring: Scoring, own: Iterable[float], patients: Ints) -> tuple[AtThreshold, ...]:
    """At the study's own thresholds, and at the round ones that divide the patients."""
    risk, y = scoring.predictions[:, 0], scoring.y
    low, high = np.quantile(risk[scoring.weights > 0], [0.1, 0.99])
    cases, controls, found = scoring.mean(y > 0), scoring.mean(y == 0), []
    for threshold in sorted({*own, *[usual for usual in _USUAL if low < usual < high][-10:]}):
        called = risk >= threshold
        true, false = (scoring.mean(called & (y == side)) for side in (1, 0))
        missed, cleared = (scoring.mean(~called & (y == side)) for side in (1, 0))
        shares = {
            "positive": scoring.proportion(called),
            "sensitivity": scoring.proportion(called, y > 0),
            "specificity": scoring.proportion(~called, y == 0),
            "ppv": scoring.predictive_value(y > 0, called),
            "npv": scoring.predictive_value(y == 0, ~called),
        }
        metrics = {name: interval_of(share, patients, scoring.widening) for name, share in shares.items()}
        for name, ill, well in (("lr_positive", true, false), ("lr_negative", missed, cleared)):
            ratio = interval_of(_ratio(ill / cases, well / controls), patients, scoring.widening)
            # With no patient on top, the ratio is 0 and the delta method would call that certain.
            metrics[name] = ratio if ratio.estimate else Interval(None, None, None)
        found.append(AtThreshold(threshold, metrics))
    return tuple(found)


def _ratio(top: Estimate, bottom: Estimate) -> Estimate:
    """Of the means over repeats: one repeat may have nothing to divide by, and leaving it out would bias."""
    top, bottom = (replace(one, value=np.full_like(one.value, one.mean)) for one in (top, bottom))
    return (top / bottom).on("positive")


def at_cuts(scoring: Scoring, kind: Kind, levels: tuple[str, ...], patients: Ints) -> tuple[AtCut, ...]:
    """Discrimination and calibration for each cut between grades, or for each disease against the rest."""
    risks, events = kind.events(scoring.predictions), kind.events(kind.targets(scoring.y))
    found = []
    for index, name in enumerate(kind.event_names(levels)):
        estimates = replace(scoring, ranked={}).risk_metrics(risks[:, [index]], events[[index]])
        metrics = {key: interval_of(one, patients, scoring.widening) for key, one in estimates.items()}
        found.append(AtCut(name, int(events[index].sum()), metrics))
    return tuple(found)
