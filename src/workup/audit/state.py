"""A table on its way to becoming a cohort. Each step of the audit takes it a little further."""

from dataclasses import dataclass, field, replace

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.audit.roles import centres_of
from workup.audit.variables import Predictor
from workup.core.questions import Objection, in_words, objections_among
from workup.findings import Finding
from workup.study.cohort import Cohort
from workup.study.columns import Levels
from workup.study.settings import Study
from workup.study.variables import Outcome, Variable
from workup.tables.table import Table


@dataclass
class Audit:
    study: Study
    """What is assumed is written in as the steps go."""
    table: Table
    """The columns that are not yet predictors."""
    rows_read: int
    declared: dict[str, tuple[str, ...]]
    """The levels that the study lists for each variable, which no patient need have."""
    findings: list[Finding]
    left_out: dict[str, str]
    """Why each column that is no predictor is not."""
    patients: Ints
    """(rows,): whose row each is, numbered from 0 with no gap."""
    twins: int = 0
    """As in a cohort."""
    as_read: Table | None = None
    """Every row and column, if they are to be described."""
    outcome: Outcome | None = None
    y: Floats = field(default_factory=lambda: np.empty(0))
    """Empty without an outcome."""
    predictors: dict[str, Predictor] = field(default_factory=dict)
    """Until they are stacked as `variables` and `values`."""
    variables: tuple[Variable, ...] = ()
    values: Floats = field(default_factory=lambda: np.empty((0, 0)))
    centres: Levels | None = None
    cohort: Cohort | None = None

    @property
    def objections(self) -> tuple[Objection, ...]:
        return objections_among(self.findings)

    @property
    def objection(self) -> str:
        """Why a fit must not go on; empty if it may."""
        return in_words(self.objections)

    def note(self, code: str, name: str, message: str) -> None:
        self.findings.append(Finding(code, (name,), message))

    def assume(self, **settings: object) -> None:
        self.study = self.study.model_copy(update=settings)

    def leave_out(self, name: str, why: str) -> None:
        self.left_out[name] = why
        self.predictors.pop(name, None)

    def make_cohort(self, comparator: Floats | None) -> None:
        if self.outcome:
            self.cohort = Cohort(
                self.variables,
                self.values,
                self.outcome,
                self.y,
                self.patients,
                self.twins,
                *centres_of(self.centres),
                comparator,
            )

    def keep_rows(self, rows: Bools | Ints) -> None:
        self.table = self.table.take(rows)
        self.y = self.y[rows] if len(self.y) else self.y
        self.patients = np.unique(self.patients[rows], return_inverse=True)[1]
        for name, predictor in self.predictors.items():
            self.predictors[name] = replace(predictor, values=predictor.values[rows])
