"""What every learner supplies."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from workup.arrays import Bools, Floats
from workup.learners.folds import Folds
from workup.learners.forms import Predictor
from workup.learners.linear import Posterior
from workup.learners.problems import Problems
from workup.stats.kinds import Kind


@dataclass(frozen=True)
class Fit:
    """A learner's answer to a stack of problems."""

    predictor: Predictor
    failed: Bools
    record: dict[str, Floats] = field(default_factory=dict)
    """What each problem's fit chose or went through, by name: its penalty, its cost at each step."""
    posterior: Posterior | None = None
    """Of a final fit, if the learner has one of its own."""
    held_out_loss: Floats | None = None
    """(stack,): the mean loss on rows left out inside the fit, if any were."""
    held_out: Floats | None = None
    """(stack, scores, rows): those rows' scores; NaN for the others."""

    def checked(self, folds: Folds, held_out: Floats) -> "CrossFit":
        scored = np.where(folds.scored[:, None] > 0, held_out, np.nan)
        return CrossFit(replace(self, held_out_loss=folds.loss(held_out), held_out=scored), held_out)


@dataclass(frozen=True)
class CrossFit:
    fit: Fit
    held_out: Floats
    """(stack, scores, rows): each row's scores from a model that left its fold out."""


class Learner(BaseModel):
    """A way of fitting. Its fields are its settings under `[model]`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    failure: ClassVar[str] = "The fit did not converge."
    """What to tell a user whose final fit failed."""

    calibrated: ClassVar[bool] = True
    """Whether it is fitted by a likelihood of the outcome, which makes its mean prediction right."""

    @property
    def flexible(self) -> bool:
        """Whether it can memorise patients, which also makes it dear to fit and to run."""
        return True

    @property
    def bends(self) -> bool:
        """Whether it can follow a curve, and so should still follow it when strong tests are not known."""
        return self.flexible

    @abstractmethod
    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        """Solve each problem as if it were alone. A `final` fit is one problem, whose model is kept."""

    def cross_fit(self, folds: Folds, *, final: bool = False) -> CrossFit:
        """Fit, and also say how the learner does on rows that it has not seen."""
        inner = folds.stacked()
        each = self.fit(inner).predictor.scores(inner.x, inner.kind)
        held_out = folds.held_out(each.reshape(-1, folds.count, *each.shape[1:]))
        return self.fit(folds.problems, final=final).checked(folds, held_out)

    @abstractmethod
    def describe(self, kind: Kind) -> str:
        """The method, in a phrase."""

    def usable(self) -> tuple["Learner", str]:
        """As much of the learner as this computer can run, and what is lacking."""
        return self, ""

    def given_rules(self) -> "Learner | None":
        """The learner that makes use of a study's rules; None if it cannot."""
        return None

    def members(self, kind: Kind) -> list[str]:
        """The names of the learners that it chooses among or blends."""
        return []

    def settings(self) -> dict[str, Any]:
        """What a study file must say to get this learner again."""
        return self.model_dump(mode="json", exclude_none=True)


class FoldEnsemble(Learner):
    """A learner that needs held-out rows in any case, and so does its work in `cross_fit`."""

    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        return self.cross_fit(Folds.sized(problems), final=final).fit
