"""A study carried out: the model, and the evidence for it."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from workup import __version__
from workup.arrays import Ints
from workup.audit.prepare import Prepared
from workup.evidence.curves import confusion
from workup.evidence.plan import plan_validation
from workup.evidence.results import Results
from workup.evidence.validation import validate
from workup.evidence.workers import Workers, one_thread
from workup.findings import Finding
from workup.learners.catalogue import name_of
from workup.learners.learner import Learner
from workup.model.development import develop
from workup.model.model import Model
from workup.model.procedure import Procedure
from workup.stats.scoring import Scoring
from workup.study.settings import ModelSettings, Study


@dataclass(frozen=True)
class Analysis:
    study: Study
    """Complete, so that running it again gives the same numbers."""
    model: Model
    results: Results
    held_out: Scoring | None
    patients: Ints


def analyse(prepared: Prepared, learner: Learner, workers: Workers) -> Analysis:
    cohort, study = prepared.cohort, prepared.study
    learner, why_not = learner.usable()
    lacking = [Finding("no-trees", (), f"{why_not} The blend goes on without them.")] if why_not else []
    procedure = Procedure(cohort, learner, study.model.impute)
    settings = ModelSettings(name=name_of(study.model), impute=study.model.impute, **learner.settings())
    study = study.model_copy(
        update={"model": settings, "validation": plan_validation(study.validation, procedure)}
    )
    with one_thread():
        workers.tell("Fitting")
        development = develop(procedure, study.seed)
        evidence = validate(procedure, study, development.models, workers)
    outcome, held_out = cohort.outcome, evidence.held_out
    levels = {name: int(np.count_nonzero(cohort.y == level)) for level, name in enumerate(outcome.levels)}
    results = Results(
        workup=__version__,
        outcome=outcome.name,
        kind=outcome.kind,
        patients=cohort.n_patients,
        rows=len(cohort.y),
        levels=levels,
        events=levels[outcome.levels[1]] if outcome.kind == "binary" else None,
        predictors=tuple(variable.name for variable in cohort.variables),
        method=learner.describe(procedure.kind),
        validation=evidence.validation,
        threshold=study.threshold,
        metrics=evidence.metrics,
        confusion=confusion(held_out) if held_out and held_out.predictions.shape[1] > 1 else None,
        comparison=evidence.comparison,
        importance=evidence.importance,
        findings=(*prepared.findings, *lacking, *development.findings, *evidence.findings),
        coefficients=development.coefficients,
        imputations=development.imputations,
        knots=development.knots,
        filling=development.filling,
        training=development.record,
    )
    # Findings stay out of the model file, since they may quote a patient's value.
    summary = {
        "patients": results.patients,
        "levels": levels,
        "validation": asdict(results.validation),
        "threshold": study.threshold,
        "metrics": {name: asdict(metric) for name, metric in results.metrics.items()},
    }
    model = replace(
        Model.of(procedure, development), title=study.title, credit=study.credit, evidence=summary
    )
    return Analysis(study, model, results, held_out, cohort.patients)
