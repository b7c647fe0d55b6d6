"""What every learner supplies."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from workup.arrays import Bools, Floats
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


class Learner(BaseModel):
    """A way of fitting. Its fields are its settings under `[model]`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    failure: ClassVar[str] = "The fit did not converge."
    """What to tell a user whose final fit failed."""

    @abstractmethod
    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        """Solve each problem as if it were alone. A `final` fit is one problem, whose model is kept."""

    @abstractmethod
    def describe(self, kind: Kind) -> str:
        """The method, in a phrase."""

    def settings(self) -> dict[str, Any]:
        """What a study file must say to get this learner again."""
        return self.model_dump(mode="json", exclude_none=True)
