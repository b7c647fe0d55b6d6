"""A panel study carried out: the search, and the model on the recommended tests."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workup.audit.left_out import blank_rows, level_lost
from workup.audit.prepare import Prepared
from workup.errors import WorkupError
from workup.evidence.analysis import Analysis, analysis_of
from workup.evidence.metric import metrics_of
from workup.evidence.panels.panel import Panels, choose_panels
from workup.evidence.panels.strategy import followed_rows
from workup.evidence.resampling import Splits
from workup.evidence.validation import Evidence, Validation, describe_plan, troubles
from workup.evidence.workers import Workers
from workup.findings import Finding
from workup.model.development import develop
from workup.model.model import Model
from workup.model.procedure import Procedure
from workup.model.use import use_of
from workup.progress import tell
from workup.study.settings import ValidationSettings
from workup.tables.names import counted, listed


@dataclass(frozen=True)
class Disagreement:
    """A new patient whose diagnosis depends on the tests that were dropped."""

    patient: int
    """Their place in the file, from 1."""
    full: str
    reduced: str


@dataclass(frozen=True)
class Reduction:
    analysis: Analysis
    """Of the recommended panel."""
    panels: Panels
    full_model: Model

    def disagreements(self, patients: Any, **reading: Any) -> tuple[int, tuple[Disagreement, ...]]:
        """How many new patients both models can diagnose, and those on whom they differ."""
        full, reduced = self.full_model, self.analysis.model
        if not full.outcome.levels:
            raise WorkupError(
                "A quantity has no diagnosis to differ. Predict with each model, and compare the estimates."
            )
        read = full.reader.read(patients, **reading)
        kept = [full.variables.index(variable) for variable in reduced.variables]
        calls = [
            model.kind.call(model.numbers(values), self.analysis.study.threshold)
            for model, values in ((full, read.values), (reduced, read.values[kept]))
        ]
        rows = [row for row in np.flatnonzero(calls[0] != calls[1]).tolist() if row not in read.refusals]
        found = tuple(
            Disagreement(row + 1, *(full.outcome.levels[call[row]] for call in calls)) for row in rows
        )
        return read.values.shape[1] - len(read.refusals), found


def reduce_tests(procedure: Procedure, prepared: Prepared, margin: float, workers: Workers) -> Reduction:
    cohort, study, plan = procedure.cohort, prepared.study, prepared.study.validation
    if plan.method not in ("cv", "centres"):
        raise WorkupError(
            "Choosing tests needs cross-validation, since a search flatters itself. Use --validation cv."
        )
    assert plan.resamples
    use = use_of(study, cohort.variables, cohort.outcome, prepared.left_out)
    panels, held_out = choose_panels(
        procedure, Splits.plan(procedure, study), use, study.threshold, margin, workers
    )
    tell("Fitting")
    kept = {column for test in use.tests if test.name in panels.recommended.tests for column in test.columns}
    dropped = tuple(variable.name for variable in cohort.variables if variable.name not in kept)
    reduced = procedure.with_variables(
        np.flatnonzero([variable.name in kept for variable in cohort.variables])
    )
    study = study.model_copy(
        update={
            "ignore": (*study.ignore, *dropped),
            "keep": tuple(name for name in study.keep if name in kept),
            "preselected": True,
            "validation": ValidationSettings(method="none"),
        }
    )
    tested, untested = _on_those_tested(reduced)
    development = develop(tested, study.seed)
    reduced_use = use_of(study, reduced.cohort.variables, cohort.outcome, (*prepared.left_out, *dropped))
    metrics = metrics_of(procedure.kind, held_out, procedure.kind.metrics(held_out), cohort.patients)
    description = f"{describe_plan(plan, False)}, choosing the tests anew each time"
    evidence = Evidence(
        Validation(plan.method, description, plan.resamples, panels.failed),
        metrics,
        held_out,
        tuple(troubles(procedure, plan, held_out, panels.failed)),
    )
    note = Finding(
        "panel",
        dropped,
        f"The recommended panel drops {listed(dropped)}." if dropped else "No test can be dropped.",
    )
    notes, followed = [note], int(followed_rows(procedure, use).sum())
    if panels.strategy and followed < len(cohort.y):
        message = f"Ordering one test at a time was tried on an even sample of {followed:,} of the rows."
        notes.append(Finding("panel", (), message))
    findings = (*prepared.findings, *notes, *untested)
    analysis = analysis_of("panel", reduced, study, development, reduced_use, evidence, findings)
    full = Model.of(procedure, develop(procedure, study.seed), use)
    return Reduction(analysis, panels, full)


def _on_those_tested(reduced: Procedure) -> tuple[Procedure, list[Finding]]:
    """A fit of the panel's study file leaves out rows with none of its tests, and must give the same model."""
    cohort = reduced.cohort
    blank = blank_rows(cohort.values, len(cohort.y))
    if not blank.any() or level_lost(blank, cohort.outcome, cohort.y):
        return reduced, []
    message = (
        f"None of the recommended tests was done in {counted(int(blank.sum()), 'row')}. The final model is fitted "
        "on the rest, but every panel is scored on the same patients, these included."
    )
    return replace(reduced, cohort=cohort.with_rows(~blank)), [Finding("panel", (), message)]
