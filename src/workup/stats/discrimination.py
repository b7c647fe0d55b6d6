"""How well risks rank cases above controls."""

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.stats.estimate import Estimate


class Ranking:
    """Rows sorted by risk within their folds, once, for any number of weightings.

    Risks from different folds come from different models, and comparing them biases the AUC, so only
    pairs within a fold count. `risks` and `folds` are (repeats, rows).
    """

    def __init__(self, risks: Floats, folds: Ints | None = None) -> None:
        repeats, rows = risks.shape
        self.order = np.argsort(risks) if folds is None else np.lexsort((risks, folds))
        self.flat = self.order + rows * np.arange(repeats)[:, None]
        ranked = risks.take(self.flat).ravel()
        new_fold = np.zeros(risks.size, bool)
        new_fold[::rows] = True
        if folds is not None:
            new_fold[1:] |= np.diff(folds.take(self.flat).ravel()) != 0
        new_risk = new_fold.copy()
        new_risk[1:] |= ranked[1:] != ranked[:-1]
        self.folds, self.ties = _Runs(new_fold), _Runs(new_risk)

    def auc(self, events: Floats, weights: Floats, influence: bool = True) -> Estimate:
        """The share of case-control pairs in the right order, ties counting half; DeLong's influences."""
        shape = self.order.shape
        among = ((events > 0) & (weights > 0), (events == 0) & (weights > 0)) if influence else ()
        weights = weights.take(self.flat if len(weights) > 1 else self.order).ravel()
        cases = weights * events.take(self.order).ravel()
        controls = weights - cases
        below, fold_controls = self._below(controls)
        pairs = np.vecdot(cases.reshape(shape), fold_controls.reshape(shape))[:, None]
        pairs[pairs == 0] = np.nan
        auc = np.vecdot(cases.reshape(shape), below.reshape(shape))[:, None] / pairs
        shares = np.empty((shape[0], shape[1] * influence))
        if influence:
            # Rows and not their weights, which a correction for prevalence can make add up to less than 1.
            counts = [group.sum(-1, keepdims=True) for group in among]
            cases_below, fold_cases = self._below(cases)
            sides = (cases, below, fold_controls), (controls, fold_cases - cases_below, fold_cases)
            shares.ravel()[self.flat] = sum(
                own.reshape(shape)
                * (won.reshape(shape) - auc * met.reshape(shape))
                / pairs
                * np.sqrt(count / np.maximum(count - 1, 1))
                for (own, won, met), count in zip(sides, counts, strict=True)
            )
        return Estimate(auc, shares, "proportion", among)

    def _below(self, weights: Floats) -> tuple[Floats, Floats]:
        """For each sorted row, the weight ranked below it in its fold, and its fold's whole weight."""
        running = np.zeros(weights.size + 1)
        np.cumsum(weights, out=running[1:])
        at_ties, at_folds = running[self.ties.edges], running[self.folds.edges]
        middle = self.ties.spread((at_ties[1:] + at_ties[:-1]) / 2)
        return middle - self.folds.spread(at_folds[:-1]), self.folds.spread(np.diff(at_folds))


class _Runs:
    """Stretches of neighbouring rows, given where each begins."""

    def __init__(self, begins: Bools) -> None:
        self.rows = len(begins)
        self.edges: Ints | slice = slice(None)
        if not begins.all():
            self.edges = np.append(np.flatnonzero(begins), self.rows)
            self.lengths = np.diff(self.edges)

    def spread(self, values: Floats) -> Floats:
        return values if len(values) == self.rows else np.repeat(values, self.lengths)


def share_at_or_above(risks: Floats, weights: Floats, thresholds: Floats) -> Floats:
    """The total weight of the rows whose risk reaches each of the ascending thresholds."""
    reached = np.searchsorted(thresholds, risks, side="right")
    return np.bincount(reached, weights, len(thresholds) + 1)[::-1].cumsum()[::-1][1:]
