"""What the average over the draws misses of a quantity.

The draws follow the known values along straight lines. Where a test rises with the history in a U, or in one sex
only, the average is too flat. So variables are hidden at random in completed rows, and small networks learn the
difference between the prediction with them and without. Which are hidden has nothing to do with the patient, so
missingness is no predictor.
"""

import numpy as np

from workup.features.layout import Layout
from workup.learners.forms import Predictor
from workup.learners.masked.rows import hiding_patterns
from workup.learners.masked.training import FEWEST_PATIENTS, MOST_COLUMNS
from workup.learners.network.learner import Network
from workup.learners.problems import Problems
from workup.model.stack import ModelStack, remainder_inputs

_ROWS, _PATTERNS, _DRAWS = 6_000, 384, 16
_NEGLIGIBLE = 0.02
_WORTHWHILE = 0.05
"""Of the difference's mean square, that must be saved on held-out patients."""


def fit_remainder(models: ModelStack, problems: Problems) -> Predictor | None:
    """For one final model and its completed problem. None if it would not help."""
    layout, kind, joint = problems.layout, problems.kind, models.joint
    variables = len(np.unique(layout.variable))
    if problems.patients.max() < FEWEST_PATIENTS or variables < 2 or len(layout.variable) > MOST_COLUMNS:
        return None
    assert joint is not None
    rng = np.random.default_rng([problems.seeds[0], 3])
    rows = np.resize(rng.permutation(len(problems.y)), min(_ROWS, 8 * len(problems.y)))
    whole = problems.x[..., rows]
    full = models.predictor.scores(whole, kind)[0, 0]
    z = joint.to_scores(whole)[0]
    strength = np.square((z - z.mean(1, keepdims=True)) @ full) / np.maximum(z.var(1), 1e-12)
    known = hiding_patterns(layout, strength, _PATTERNS, rng)[rng.integers(_PATTERNS, size=len(rows))]
    hidden = np.where(known.T, whole, np.nan)
    inputs, means = [], []
    for _, averaged in models.in_runs(hidden, layout, kind, _DRAWS):
        assert averaged.conditional
        inputs.append(remainder_inputs(averaged.conditional, averaged.unrevised))
        means.append(averaged.unrevised[0, 0])
    x, missed = np.concatenate(inputs, -1), full - np.concatenate(means)
    if missed.var() < _NEGLIGIBLE * problems.y.var():
        return None
    plain = Layout(np.arange(x.shape[1]), np.zeros(x.shape[1], bool))
    patients = np.unique(problems.patients[rows], return_inverse=True)[1]
    posed = Problems(x, missed, np.ones((1, len(rows))), kind, plain, patients, problems.seeds)
    fit = Network().fit(posed, final=True)
    assert fit.held_out_loss is not None
    return fit.predictor if 2 * fit.held_out_loss[0] < (1 - _WORTHWHILE) * np.mean(missed**2) else None
