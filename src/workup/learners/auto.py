"""`auto`: several learners, each tuned inside the fit, blended by how they do on held-out rows."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
from pydantic import Field

from workup.errors import WorkupError
from workup.learners.blending import blend_weights
from workup.learners.discriminant import Discriminant
from workup.learners.folds import Folds
from workup.learners.forms import Blend, Member
from workup.learners.learner import CrossFit, Fit, FoldEnsemble, Learner
from workup.learners.network.learner import Network
from workup.learners.problems import Problems
from workup.learners.regression import Regression
from workup.learners.svm import Svm
from workup.learners.trees import Trees, lightgbm
from workup.learners.uncertainty import additive_model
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
_WORDS = {
    "spline": "splines",
    "network": "neural networks",
    "trees": "boosted trees",
    "lda": "a discriminant",
    "svm": "an SVM",
}


class Auto(FoldEnsemble):
    learners: tuple[Name, ...] = Field(default=("regression", "spline", "network", "trees"), min_length=1)

    def usable(self) -> tuple["Auto", str]:
        try:
            if "trees" in self.learners and len(set(self.learners)) > 1:
                lightgbm()
        except WorkupError as error:
            return Auto(learners=tuple(name for name in self.learners if name != "trees")), str(error)
        return self, ""

    def members(self, kind: Kind) -> list[str]:
        names = [name for name in PRIOR_SHARES if name in self.learners and (kind.n_levels or name != "lda")]
        return [*names] or ["lda"]

    def describe(self, kind: Kind) -> str:
        *others, last = [_WORDS.get(name, kind.regression_name) for name in self.members(kind)]
        return f"a blend of {', '.join(others)} and {last}" if others else last

    def cross_fit(self, folds: Folds, *, final: bool = False) -> CrossFit:
        problems, kind = folds.problems, folds.problems.kind
        warp, names = Warp.fit(problems), self.members(kind)
        warped = replace(folds, problems=replace(problems, x=warp.apply(problems.x)))
        # The regression is the one that a user would fit alone, so that comparing with it is fair.
        plain = replace(folds, problems=problems.at_means())
        fits = [
            _member(name, problems).cross_fit(plain if name == "regression" else warped) for name in names
        ]
        failed = np.stack([one.fit.failed for one in fits], -1)
        prior = np.array([share for name, share in PRIOR_SHARES.items() if name in names]) * (~failed + 1e-12)
        null = kind.link(kind.baseline(problems.y, problems.weights))
        # The cuts between grades keep their order only if all are centred alike.
        centre = kind.per_slope(null, 1) * kind.n_slopes / kind.n_scores
        each = np.stack([one.held_out for one in fits])
        weights = blend_weights(each, centre, folds, prior / prior.sum(-1, keepdims=True))
        members = tuple(
            Member(one.fit.predictor, name != "regression") for one, name in zip(fits, names, strict=True)
        )
        blend = Blend(members, warp, weights, centre)
        fit = Fit(blend.pruned() if final else blend, failed.min(-1), {"weights": weights})
        return fit.checked(folds, blend.combine(each))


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
