"""All that a report of a model is written from."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from workup.evidence.analysis import Analysis
from workup.evidence.details import Details
from workup.evidence.results import Results
from workup.model.model import Model
from workup.report.style import COLOURS
from workup.report.wording import METRICS
from workup.stats.kinds import Kind
from workup.study.settings import Study
from workup.study.variables import Variable

if TYPE_CHECKING:
    from workup.evidence.panels.panel import Panels
    from workup.evidence.panels.reduction import Disagreement

_EVENTS_OF_MANY = 4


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

    @property
    def chosen_on_these(self) -> bool:
        """Whether the predictors were picked by looking at these patients' outcomes."""
        return self.results.task == "panel" or self.study.preselected

    @cached_property
    def events_drawn(self) -> dict[int, str]:
        """By index, those that figures show: all of a few, and else the commonest classes or evenly spaced cuts."""
        names = self.kind.event_names(self.model.outcome.levels)
        shown = np.arange(len(names))
        if len(names) > len(COLOURS):
            spaced = np.linspace(-1, len(names), _EVENTS_OF_MANY + 2)[1:-1].round().astype(int)
            commonest = np.argsort([-rows for rows in self.results.levels.values()], kind="stable")
            shown = spaced if self.results.kind == "ordinal" else np.sort(commonest[:_EVENTS_OF_MANY])
        return {index: names[index] for index in shown.tolist()}

    @property
    def events_note(self) -> str:
        """Says so, if the figures leave events out."""
        shown, every = len(self.events_drawn), len(self.kind.event_names(self.model.outcome.levels))
        if self.results.kind == "ordinal":
            return f"Drawn for {shown} evenly spaced cuts, of {every}." * (shown < every)
        return f"Drawn for the {shown} commonest classes, of {every}." * (shown < every)

    def label(self, name: str) -> str:
        return (self.variables[name].label or name) if name in self.variables else name
