"""Fitted models, and what they predict when some values are not known."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workup.arrays import Bools, Floats, Stored
from workup.features.layout import Layout
from workup.learners.forms import Blend, Predictor
from workup.learners.masked.network import MaskedNetworks
from workup.learners.revision import Revision
from workup.missing.joint import Conditional, Joint
from workup.stats.kinds import Kind

_TILTS = 4


@dataclass(frozen=True)
class Averaged:
    """Some rows' predictions, with the draws of their unknown values that are behind them."""

    x: Floats
    """(stack, columns, rows, draws)"""
    weights: Floats
    """(stack, rows, draws): they sum to 1."""
    learned: Floats
    """(stack, scores, rows, draws): the predictor's own scores, before any shift or revision."""
    unrevised: Floats
    """(stack, width, rows): the prediction before any update."""
    prediction: Floats
    conditional: Conditional | None = None
    """None where all is known."""

    @property
    def mean_x(self) -> Floats:
        return np.vecdot(self.x, self.weights[:, None])


@dataclass(frozen=True)
class ModelStack:
    """One fitted model for each row of weights."""

    joint: Joint | None
    """None in a validation that meets no unknown value."""
    predictor: Predictor
    shift: Stored
    """(stack or 1, 1, 1): added to the log odds where the sample's prevalence is not the population's."""
    masked: MaskedNetworks | None = None
    trust: Stored | None = None
    """(stack,): in the strata's own probabilities, against the average over the draws. See `_toward_strata`."""
    remainder: Predictor | None = None
    """Of a quantity: what the average over the draws misses. See `model/remainder.py`."""
    floor: float | None = None
    """0 for a quantity that was never negative."""
    revisions: tuple[Revision, ...] = ()
    """What each update changed. They apply to a patient's prediction, whichever values it was made from."""

    def scores(self, x: Floats, kind: Kind) -> Floats:
        """Of complete rows."""
        return self.revised(self.predictor.scores(x, kind) + self.shift, x, kind)

    def revised(self, scores: Floats, x: Floats, kind: Kind) -> Floats:
        for revision in self.revisions:
            scores = revision.apply(scores, x, kind)
        return scores

    def predict(self, x: Floats, kind: Kind) -> Floats:
        return self.floored(kind.predict(self.scores(x, kind)))

    def floored(self, predictions: Floats) -> Floats:
        return predictions if self.floor is None else np.maximum(predictions, self.floor)

    def predict_each(self, drawn: Floats, kind: Kind) -> Floats:
        """(stack, columns, rows..., draws) -> (stack, width, rows..., draws)"""
        predictions = self.predict(drawn.reshape(*drawn.shape[:2], -1), kind)
        return predictions.reshape(*predictions.shape[:2], *drawn.shape[2:])

    def predict_draws(self, averaged: Averaged, kind: Kind) -> Floats:
        """(stack, width, rows, draws): the prediction if each draw came true."""
        predictions = self.floored(kind.predict(self.score_draws(averaged, kind)))
        return predictions.reshape(*predictions.shape[:2], *averaged.weights.shape[1:])

    def score_draws(self, averaged: Averaged, kind: Kind) -> Floats:
        """(stack, scores, rows x draws)"""
        learned, x = (one.reshape(*one.shape[:2], -1) for one in (averaged.learned, averaged.x))
        return self.revised(learned + self.shift, x, kind)

    def coherent_weights(self, averaged: Averaged, each: Floats, kind: Kind) -> Floats:
        """The draws' weights, tilted so that their (stack, width, rows, draws) probabilities average to the prediction.

        An update or `_toward_strata` moves the prediction, and a level that has become likelier makes its typical
        results likelier too. Each step is Bayes' rule for such a change of prior.
        """
        weights = averaged.weights
        if not kind.n_levels or (self.trust is None and not self.revisions):
            return weights
        each, target = kind.of_every_level(each, 1), kind.of_every_level(averaged.prediction, 1)
        for _ in range(_TILTS):
            ratios = target / np.maximum(np.vecdot(each, weights[:, None]), 1e-300)
            weights = weights * np.einsum("swnd,swn->snd", each, ratios)
            weights /= weights.sum(-1, keepdims=True)
        return weights

    def probabilities(self, z: Floats, known: Bools, log_ratios: Floats) -> Floats:
        """(stack, rows, strata): given the known standardised scores, and their discriminant's log ratios."""
        assert self.joint is not None
        if self.masked:
            return self.joint.strata.probabilities(self.masked.log_ratios(z, known, log_ratios)).mean(0)
        return self.joint.strata.probabilities(log_ratios)

    def exact(self, x: Floats, kind: Kind) -> Averaged:
        """For complete (stack, columns, rows), each of which is its own one draw."""
        learned = self.predictor.scores(x, kind)
        scores = learned + self.shift
        unrevised = kind.predict(scores)
        prediction = kind.predict(self.revised(scores, x, kind)) if self.revisions else unrevised
        return Averaged(
            x[..., None],
            np.ones((len(x), x.shape[-1], 1)),
            learned[..., None],
            unrevised,
            self.floored(prediction),
        )

    def in_runs(self, x: Floats, layout: Layout, kind: Kind, draws: int) -> Iterator[tuple[slice, Averaged]]:
        """`averaged`, a few rows at a time."""
        assert self.joint is not None
        for rows in self.joint.runs(x.shape[-1], draws):
            yield rows, self.averaged(x[..., rows], layout, kind, draws)

    def averaged(self, x: Floats, layout: Layout, kind: Kind, draws: int) -> Averaged:
        """The mean of the full model's predictions over what the unknown of (stack, columns, rows) could be."""
        assert self.joint is not None
        found, drawn = self.joint.complete(x, layout, draws)
        strata = self.probabilities(found.z, found.known, found.log_ratios)
        in_stratum = drawn.shape[-1] // strata.shape[-1]
        weights = (strata / in_stratum).repeat(in_stratum, -1)
        learned = self._compared(drawn.reshape(*drawn.shape[:2], -1), kind)
        each = kind.predict(learned + self.shift).reshape(*learned.shape[:2], -1, *drawn.shape[2:])
        means = np.vecdot(each, weights[:, None])
        if self.remainder:
            missed = self.remainder.scores(remainder_inputs(found, means[0]), kind)
            # Where the unknown values hardly matter, nothing can have been missed.
            reach = 2 * np.sqrt(np.vecdot(np.square(each[0] - means[0, ..., None]), weights[:, None]))
            missed = np.clip(missed, -reach, reach)
            means, learned = means + missed, learned + missed.repeat(drawn.shape[-1], -1)
        if self.trust is not None:
            means = _toward_strata(means, each, weights, strata, self.trust, kind)
        unrevised = prediction = np.concatenate([*means], 1)
        if self.revisions:
            prediction = kind.predict(
                self.revised(kind.link(unrevised), np.vecdot(drawn, weights[:, None]), kind)
            )
        learned = learned[0].reshape(len(drawn), -1, *drawn.shape[2:])
        return Averaged(drawn, weights, learned, unrevised, self.floored(prediction), found)

    def _compared(self, x: Floats, kind: Kind) -> Floats:
        """(models, stack, scores, rows): the predictor's scores, and those of any that it is compared with."""
        return self.predictor.scores(x, kind)[None]


def remainder_inputs(found: Conditional, average: Floats) -> Floats:
    """(stack, inputs, rows): the known values, which those are, and the average over the draws."""
    return np.concatenate([found.z, found.known, average], 1)


class WithMembers(ModelStack):
    """Blends under validation, whose predictions are followed by those of each member."""

    def predict(self, x: Floats, kind: Kind) -> Floats:
        return self.floored(np.concatenate([*kind.predict(self._compared(x, kind) + self.shift)], 1))

    def _compared(self, x: Floats, kind: Kind) -> Floats:
        assert isinstance(self.predictor, Blend)
        return self.predictor.compared(x, kind)


def _toward_strata(
    means: Floats, each: Floats, weights: Floats, strata: Floats, trust: Floats, kind: Kind
) -> Floats:
    """Move (models, stack, width, rows) averages toward the strata's (stack, rows, strata) own probabilities.

    The share of the way, in log odds, is trust x R, where R^2 is the share of the outcome's variance that the unknown
    values would explain. So it vanishes as they cease to matter.
    """
    explained = np.vecdot(np.square(each - means[..., None]), weights[:, None]).sum(-2, keepdims=True)
    variance = (means * (1 - means)).sum(-2, keepdims=True)
    share = np.minimum(trust[:, None, None] * np.sqrt(explained / np.maximum(variance, 1e-12)), 1)
    scores = kind.link(means)
    return kind.predict(scores + share * (kind.link(strata.mT[:, -kind.width :]) - scores))
