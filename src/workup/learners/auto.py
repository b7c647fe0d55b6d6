"""`auto`: several learners, each tuned inside the fit, blended by how they do on held-out rows."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
from pydantic import Field

from workup.arrays import Floats
from workup.errors import WorkupError
from workup.learners.blending import blend_weights, calibrating_intercepts
from workup.learners.discriminant import Discriminant
from workup.learners.folds import Folds
from workup.learners.forms import Blend, Member, Weighting
from workup.learners.informed.prior import RulesAlone, WithRules
from workup.learners.learner import CrossFit, Fit, FoldEnsemble, Learner
from workup.learners.network.learner import Network
from workup.learners.problems import Problems
from workup.learners.regression import Regression, Spline
from workup.learners.svm import Svm
from workup.learners.trees import Trees, lightgbm
from workup.learners.warp import Warp
from workup.stats.kinds import Kind

Name: TypeAlias = Literal["regression", "spline", "network", "trees", "lda", "svm"]

PRIOR_SHARES: dict[Name, float] = {
    "regression": 0.5,
    "spline": 1,
    "network": 1,
    "trees": 1,
    "lda": 0.15,
    "svm": 0.5,
}
"""A discriminant's probabilities are often far too sure, so it has to earn its weight."""
RULES_RULE_BELOW = 200
"""Patients. With fewer, believable rules tell more than the flexible learners can find out for themselves."""
_WORDS = {
    "spline": "splines",
    "network": "neural networks",
    "trees": "boosted trees",
    "lda": "a discriminant",
    "svm": "an SVM",
}


class Auto(FoldEnsemble):
    learners: tuple[Name, ...] = Field(default=("regression", "spline", "network", "trees"), min_length=1)
    """The learners to blend."""

    def usable(self) -> tuple["Auto", str]:
        try:
            if "trees" in self.learners and len(set(self.learners)) > 1:
                lightgbm()
        except WorkupError as error:
            return type(self)(learners=tuple(name for name in self.learners if name != "trees")), str(error)
        return self, ""

    def given_rules(self) -> Learner:
        return AutoWithRules(learners=self.learners)

    def members(self, kind: Kind) -> list[str]:
        names = [name for name in PRIOR_SHARES if name in self.learners and (kind.n_levels or name != "lda")]
        return [*names] or ["lda"]

    def describe(self, kind: Kind) -> str:
        *others, last = [_WORDS.get(name, kind.regression_name) for name in self.members(kind)]
        return f"a blend of {', '.join(others)} and {last}" if others else last

    def cross_fit(self, folds: Folds, *, final: bool = False) -> CrossFit:
        warp = Warp.fit(folds.problems)
        return _blend(folds, warp, *self._from_data(folds, warp), final)

    def _from_data(self, folds: Folds, warp: Warp) -> tuple[list[tuple[CrossFit, bool]], Floats]:
        """Each learner's fit and whether its columns were warped; and their prior shares."""
        problems = folds.problems
        names = Auto.members(self, problems.kind)
        warped = replace(folds, problems=replace(problems, x=warp.apply(problems.x)))
        # The regression is the one that a user would fit alone, so that comparing with it is fair.
        fits = [
            (
                _member(name, problems).cross_fit(folds if name == "regression" else warped),
                name != "regression",
            )
            for name in names
        ]
        shares = [share for name, share in PRIOR_SHARES.items() if name in names]
        return fits, np.tile(shares, (len(problems), 1))


class AutoWithRules(Auto):
    """The blend gains the regression that has the rules as its prior, and leans on it while patients are few."""

    def members(self, kind: Kind) -> list[str]:
        return [*super().members(kind), "regression with rules", "rules alone", "data alone"]

    def describe(self, kind: Kind) -> str:
        return f"{Auto(learners=self.learners).describe(kind)}, with the rules as a prior"

    def cross_fit(self, folds: Folds, *, final: bool = False) -> CrossFit:
        problems, warp = folds.problems, Warp.fit(folds.problems)
        fits, shares = self._from_data(folds, warp)
        informed = WithRules(compared=False).cross_fit(folds)
        patients = problems.weights.sum(-1) / problems.rows_per_patient
        belief = informed.fit.record["belief_in_rules"]
        share = belief * (1 + (RULES_RULE_BELOW / patients) ** 2) * shares.sum(-1) / 3
        # The rules alone are there to be compared with, and take no share.
        others = [(informed, False)] + ([] if final else [(RulesAlone().cross_fit(folds), False)])
        all_shares = np.column_stack([shares, share, 0 * share])[:, : len(fits) + len(others)]
        blend = _blend(folds, warp, fits + others, all_shares, final)
        fit = replace(blend.fit, record=blend.fit.record | {"belief_in_rules": belief})
        if not final:
            assert isinstance(fit.predictor, Blend)
            without = _blend(folds, warp, fits, shares, False).fit.predictor
            assert isinstance(without, Blend)
            alone = Weighting(np.pad(without.weights, ((0, 0), (0, 2))), without.intercepts)
            weights = np.pad(fit.record["weights"], ((0, 0), (0, 1)))
            fit = replace(
                fit, predictor=replace(fit.predictor, also=alone), record=fit.record | {"weights": weights}
            )
        return replace(blend, fit=fit)


def _blend(
    folds: Folds, warp: Warp, fits: list[tuple[CrossFit, bool]], shares: Floats, final: bool
) -> CrossFit:
    problems, kind = folds.problems, folds.problems.kind
    failed = np.stack([one.fit.failed for one, _ in fits], -1)
    prior = shares * ~failed + 1e-12
    # The cuts between grades keep their order only if all are centred alike.
    centre = (
        kind.per_slope(kind.link(kind.baseline(problems.y, problems.weights)), 1)
        * kind.n_slopes
        / kind.n_scores
    )
    each = np.stack([one.held_out for one, _ in fits])
    weights = blend_weights(each, centre, folds, prior / prior.sum(-1, keepdims=True))
    blend = Blend(tuple(Member(one.fit.predictor, warped) for one, warped in fits), warp, weights, centre)
    if kind.n_levels:
        blend = replace(blend, intercepts=calibrating_intercepts(blend.combine(each), folds))
    fit = Fit(blend.pruned() if final else blend, failed.min(-1), {"weights": weights})
    return fit.checked(folds, blend.combine(each))


def additive_model(problems: Problems) -> Regression:
    """Splines with a penalty for each variable; straight lines where so many terms would take too long."""
    _, columns, rows = problems.x.shape
    terms = (columns + 2 * (~problems.layout.indicator).sum()) * problems.kind.n_slopes
    return Spline(adaptive=True) if terms**2 * max(rows, 3 * terms) < 1e9 else Regression(adaptive=True)


def _member(name: str, problems: Problems) -> Learner:
    if name == "spline":
        return additive_model(problems)
    learners: dict[str, type[Learner]] = {
        "regression": Regression,
        "network": Network,
        "trees": Trees,
        "lda": Discriminant,
        "svm": Svm,
    }
    return learners[name]()
