"""All that a report of a model is written from."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from workup.evidence.analysis import Analysis
from workup.evidence.details import Details
from workup.evidence.results import Results
from workup.model.model import Model
from workup.report.wording import METRICS
from workup.stats.kinds import Kind
from workup.study.settings import Study
from workup.study.variables import Variable

if TYPE_CHECKING:
    from workup.evidence.panels.panel import Panels
    from workup.evidence.panels.reduction import Disagreement


@dataclass(frozen=True)
class Subject:
    analysis: Analysis
    details: Details
    panels: "Panels | None" = None
    new_patients: int = 0
    disagreements: "tuple[Disagreement, ...]" = ()

    @property
    def results(self) -> Results:
        return self.analysis.results

    @property
    def model(self) -> Model:
        return self.analysis.model

    @property
    def study(self) -> Study:
        return self.analysis.study

    @property
    def kind(self) -> Kind:
        return self.model.kind

    @property
    def developed(self) -> bool:
        """Whether the model was made here, and not brought from elsewhere."""
        return self.results.task in ("fit", "panel")

    @property
    def skill(self) -> str:
        return METRICS[self.kind.skill_name][0]

    @property
    def loss(self) -> str:
        return METRICS[self.kind.loss_name][0]

    @property
    def outcome(self) -> str:
        return self.model.outcome.label or self.model.outcome.name

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.model.variables}

    def label(self, name: str) -> str:
        return (self.variables[name].label or name) if name in self.variables else name
