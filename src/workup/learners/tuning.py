"""Choosing among a learner's settings, where the study gives lists of them."""

from dataclasses import replace
from typing import Any

import numpy as np

from workup.learners.folds import Folds
from workup.learners.forms import Blend, Member
from workup.learners.learner import CrossFit, Fit, FoldEnsemble, Learner
from workup.stats.kinds import Kind


class Tuned(FoldEnsemble):
    """Each problem takes the candidate of least held-out loss."""

    candidates: dict[str, Learner]
    lists: dict[str, list[Any]]

    @property
    def _first(self) -> Learner:
        return next(iter(self.candidates.values()))

    def given_rules(self) -> Learner | None:
        return self if self._first.given_rules() is self._first else None

    def members(self, kind: Kind) -> list[str]:
        return list(self.candidates)

    def settings(self) -> dict[str, Any]:
        shared = [candidate.settings() for candidate in self.candidates.values()]
        return {
            name: value for name, value in shared[0].items() if all(name in one for one in shared)
        } | self.lists

    def describe(self, kind: Kind) -> str:
        return f"the best of {len(self.candidates)} settings of {', '.join(self.lists)} by inner cross-validation"

    def cross_fit(self, folds: Folds, *, final: bool = False) -> CrossFit:
        fits = [candidate.cross_fit(folds, final=final) for candidate in self.candidates.values()]
        losses = np.stack([np.where(one.fit.failed, np.inf, folds.loss(one.held_out)) for one in fits], -1)
        best = np.nan_to_num(losses, nan=np.inf).argmin(-1)
        weights = np.eye(len(fits))[best]
        blend = Blend(
            tuple(Member(one.fit.predictor, False) for one in fits),
            None,
            weights,
            np.zeros((len(best), 1, 1)),
        )
        fit = fits[best[0]].fit if final else Fit(blend, np.isinf(losses).all(-1))
        held_out = blend.combine(np.stack([one.held_out for one in fits]))
        return replace(fit, record=fit.record | {"weights": weights}).checked(folds, held_out)
