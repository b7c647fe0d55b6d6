"""A study carried out: the model, and the evidence for it."""

from dataclasses import asdict, dataclass

import numpy as np

from workup import __version__
from workup.arrays import Ints
from workup.audit.prepare import Prepared
from workup.evidence.curves import confusion
from workup.evidence.plan import plan_validation
from workup.evidence.results import Results
from workup.evidence.validation import validate
from workup.evidence.workers import Workers, one_thread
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
    procedure = Procedure(cohort, learner, study.model.impute)
    settings = ModelSettings(name=study.model.name, impute=study.model.impute, **learner.settings())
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
        findings=(*prepared.findings, *development.findings, *evidence.findings),
        coefficients=development.coefficients,
        imputations=development.imputations,
        knots=development.knots,
        penalty=development.record.get("penalty", np.empty(0)).tolist(),
        cost=development.record.get("cost", np.empty(0)).tolist(),
    )
    # Findings stay out of the model file, since they may quote a patient's value.
    summary = {
        "patients": results.patients,
        "levels": levels,
        "validation": asdict(results.validation),
        "threshold": study.threshold,
        "metrics": {name: asdict(metric) for name, metric in results.metrics.items()},
    }
    described = study.title, study.credit, results.method, outcome, cohort.variables
    model = Model(*described, development.models, development.posterior, summary)
    return Analysis(study, model, results, held_out, cohort.patients)
