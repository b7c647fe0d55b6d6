"""Rules as a prior for a regression, which the data may overrule; and the rules alone, calibrated.

The rules' score is one more column, whose coefficient is expected to be near what the rules claim. Fits with
and without it, at several ridge penalties, are averaged by their marginal likelihoods. With a few dozen
patients that is far steadier than inner cross-validation.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from workup.arrays import Floats
from workup.errors import WorkupError
from workup.learners.basis import Basis
from workup.learners.design import Design
from workup.learners.forms import Blend, Member
from workup.learners.informed.cuts import Cuts
from workup.learners.informed.score import Informed, rule_scores
from workup.learners.knowledge import Knowledge
from workup.learners.learner import Fit, Learner
from workup.learners.likelihood import Likelihood
from workup.learners.newton import ROUGH, newton, penalised
from workup.learners.penalty import Penalty
from workup.learners.problems import Problems
from workup.learners.regression import Regression
from workup.stats.kinds import Kind
from workup.stats.moments import mean_and_sd

SOFTNESS = 0.2
SPILL = 0.35
"""The share of the rules' claim that passes to the columns that go with their score. A disease shows in many
signs at once, so one that the rules forgot or got wrong is likely to point as its companions do."""
CLAIM, DOUBT = 0.8, 0.3
"""The score's coefficient is expected to be CLAIM, give or take the share DOUBT of that."""
CLAIMED_SPREAD = 0.6, 1.8
"""Limits on how far the rules may claim to spread patients' log odds: doctors' confidences rank well, but
twenty rules that say the same thing do not make it twenty times as sure."""
SLOPE_SIZES = np.array([0.03, 0.07, 0.14, 0.28, 0.55, 1.1])
"""The prior SDs of scaled slopes that are averaged over."""


@dataclass(frozen=True)
class Hypothesis:
    claim: float
    doubt: float
    """The prior mean and SD of the score's coefficient, as shares of what the rules claim."""
    slope_size: float
    chance: float


def knowledge_of(problems: Problems, model: str) -> Knowledge:
    if problems.knowledge is None:
        raise WorkupError(f"The model {model} is made from rules. Give them with --rules FILE.")
    return problems.knowledge


def average_over(
    hypotheses: list[Hypothesis],
    problems: Problems,
    basis: Basis,
    cuts: Cuts,
    noise: Floats,
    spill: float = 0.0,
) -> Fit:
    """The posterior mean of the coefficients; the record has each hypothesis's posterior probability.

    `noise` is each problem's dispersion.
    """
    kind, knowledge, own = problems.kind, knowledge_of(problems, "rules"), basis.likelihood
    (stack, rows), columns, sets = problems.weights.shape, own.design.columns, kind.n_slopes
    scores = rule_scores(knowledge, cuts, problems.x, kind)
    mean, sd = mean_and_sd(scores, problems.weights)
    spread = np.maximum(np.linalg.norm(sd, axis=-1) / sets**0.5, 1e-9)
    unit = kind.unit(problems.y, problems.weights) * kind.per_log_odds
    claim = (np.clip(CLAIM * spread, *CLAIMED_SPREAD) / spread * unit)[:, None, None]
    claimed = (scores - mean[..., None]) * claim
    companions, spilt = _companions(claimed, problems)
    claimed = (1 - spill) * claimed + spill * spilt
    x = np.concatenate([np.broadcast_to(own.design.x, (stack, columns, rows)), claimed], 1)
    weights = problems.weights / (noise * problems.overcount)[:, None]
    root = np.zeros((stack, columns + sets, columns + sets))
    root[:, :columns, :columns], root[:, columns:, columns:] = basis.root / unit[:, None, None], np.eye(sets)
    groups = np.repeat(np.eye(2), [columns, sets], 0)
    fits, evidences, start = [], [], None
    for one in hypotheses:
        likelihood = Likelihood(Design(x), problems.y, weights, kind, one.claim * claimed)
        penalty = Penalty.even(root, groups, np.array([one.slope_size, one.doubt]) ** -2.0)
        solution = newton(likelihood, penalty, ROUGH, start=start)
        start = solution.coefficients.copy()
        evidences.append(
            np.where(solution.converged, _log_evidence(likelihood, penalty, solution.coefficients), -1e300)
        )
        likelihood.slopes(solution.coefficients)[..., columns:] += one.claim * np.eye(sets)
        fits.append(solution.coefficients)
    belief = np.stack(evidences, -1) + np.log([one.chance for one in hypotheses])
    failed = belief.max(-1) < -1e299
    belief = np.exp(belief - belief.max(-1, keepdims=True))
    belief /= belief.sum(-1, keepdims=True)
    coefficients = np.einsum("sh,hsc->sc", belief, fits)
    slopes = likelihood.slopes(coefficients)
    trust, passed = slopes[..., columns:] * claim * (1 - spill), slopes[..., columns:] @ companions * spill
    intercepts = (
        coefficients[:, : kind.n_scores] - np.matvec(trust, mean) - np.matvec(passed, problems.moments[0])
    )
    linear = basis.in_own_units(np.hstack([intercepts, slopes[..., :columns].reshape(stack, -1)]))
    linear.slopes[..., : passed.shape[-1]] += passed
    return Fit(Informed(knowledge, cuts, linear, trust), failed, {"belief": belief})


def _companions(scores: Floats, problems: Problems) -> tuple[Floats, Floats]:
    """Weigh each column by its correlation with centred scores: the slopes, and the sum, which varies as much."""
    (mean, sd), weights = problems.moments, problems.weights
    centred = problems.x - mean[..., None]
    slopes = (scores * weights[:, None]) @ centred.mT / np.where(sd > 0, sd**2, np.inf)[:, None]
    own, summed = (mean_and_sd(values, weights)[1] for values in (scores, slopes @ centred))
    slopes *= (own / np.where(summed > 0, summed, np.inf))[..., None]
    return slopes, slopes @ centred


def _log_evidence(likelihood: Likelihood, penalty: Penalty, coefficients: Floats) -> Floats:
    """Laplace's approximation, up to a constant that all hypotheses share."""
    scores, ridge, slopes = likelihood.scores(coefficients), penalty.matrix(), likelihood.slopes(coefficients)
    hessian = penalised(
        likelihood.hessian(likelihood.kind.derivatives(scores, likelihood.y)[1]), likelihood, ridge
    )
    volume = likelihood.kind.n_slopes * np.log(penalty.precision).sum(-1) - np.linalg.slogdet(hessian)[1]
    return -likelihood.loss(scores) - np.vecdot(slopes @ ridge, slopes).sum(-1) / 2 + volume / 2


def _noise(problems: Problems, fit: Fit) -> Floats:
    """A quantity's residual variance around a fit, made larger as it would be for new patients."""
    kind, rows = problems.kind, problems.weights.sum(-1)

    def loss() -> Floats:
        return np.vecdot(kind.loss(fit.predictor.scores(problems.x, kind), problems.y), problems.weights)

    floor = 1e-12 * kind.unit(problems.y, problems.weights) ** 2
    return np.maximum(kind.dispersion(loss, rows * rows / (rows + problems.x.shape[1] + 1)), floor)


class RulesAlone(Learner):
    softness: float = Field(default=0.0, ge=0, le=10)
    """The width of a threshold, in SDs."""

    @property
    def flexible(self) -> bool:
        return False

    def given_rules(self) -> "RulesAlone":
        return self

    def describe(self, kind: Kind) -> str:
        return f"the rules alone, calibrated by {kind.regression_name}"

    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        cuts = Cuts.place(knowledge_of(problems, "rules"), problems, self.softness)
        hypotheses = [Hypothesis(1, DOUBT, 1e-6, 0.7), Hypothesis(0, 1.5, 1e-6, 0.3)]
        noise = problems.kind.unit(problems.y, problems.weights) ** 2
        fit = average_over(hypotheses, problems, Basis.build(problems, "standard", 0), cuts, noise)
        return replace(fit, record={}, held_out_loss=_noise(problems, fit) / 2)


class WithRules(Learner):
    """A regression that is given rules. In validation, the rules alone and the data alone run beside it."""

    regression: Regression = Regression()
    compared: bool = True

    @property
    def flexible(self) -> bool:
        return False

    @property
    def bends(self) -> bool:
        return self.regression.bends

    def settings(self) -> dict[str, Any]:
        return self.regression.settings()

    def given_rules(self) -> "WithRules":
        return self

    def describe(self, kind: Kind) -> str:
        return f"{self.regression.describe(kind)}, with the rules as a prior"

    def members(self, kind: Kind) -> list[str]:
        return ["rules and data", "rules alone", "data alone"] * self.compared

    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        cuts, alone = (
            Cuts.place(knowledge_of(problems, "regression"), problems, SOFTNESS),
            self.regression.fit(problems, final=final),
        )
        # Beside good rules the columns have less left to explain, so their slopes are expected to be smaller.
        hypotheses = [
            Hypothesis(claim, doubt, size, np.exp(-(np.log(size / usual) ** 2) / 2) / 2)
            for claim, doubt, usual in ((1, DOUBT, 0.17), (0, 1e-6, 0.28))
            for size in SLOPE_SIZES
        ]
        noise = _noise(problems, alone)
        fit = average_over(hypotheses, problems, self.regression.basis(problems), cuts, noise, SPILL)
        record = {"belief_in_rules": fit.record["belief"][:, : len(SLOPE_SIZES)].sum(-1)}
        fit = replace(fit, record=record, held_out_loss=noise / 2, posterior=alone.posterior)
        if final or not self.compared:
            return fit
        members = tuple(Member(one.predictor, False) for one in (fit, RulesAlone().fit(problems), alone))
        weights = np.tile([1.0, 0, 0], (len(problems), 1))
        return Fit(
            Blend(members, None, weights, np.zeros((1, 1, 1))), fit.failed, record | {"weights": weights}
        )
