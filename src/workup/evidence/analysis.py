"""A study carried out: the model, and the evidence for it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from workup.audit.prepare import Prepared, Step, prepare
from workup.errors import WorkupError
from workup.evidence.curves import confusion
from workup.evidence.existing_score import against_score
from workup.evidence.groups import by_group, level_counts
from workup.evidence.miscalibration import miscalibration
from workup.evidence.plan import plan_validation
from workup.evidence.results import Results
from workup.evidence.untested import beyond_the_history, untested_finding, untested_of
from workup.evidence.validation import Evidence, validate
from workup.evidence.workers import Workers
from workup.findings import Finding
from workup.learners.catalogue import choose_learner, name_of
from workup.learners.knowledge import Knowledge
from workup.model.development import Development, develop
from workup.model.fingerprint import data_hash, fingerprint, sketch
from workup.model.model import Model
from workup.model.procedure import Procedure, kind_of
from workup.model.use import Use, use_of
from workup.progress import tell
from workup.stats.scoring import Scoring
from workup.study.cohort import Cohort
from workup.study.settings import ModelSettings, Study
from workup.version import __version__


@dataclass(frozen=True)
class Analysis:
    study: Study
    """Complete, so that running it again gives the same numbers."""
    model: Model
    results: Results
    held_out: Scoring | None
    cohort: Cohort
    knowledge: Knowledge | None = None


def set_up(
    study: Study, data: Any, searching: bool = False, extend: Step | None = None
) -> tuple[Procedure, Prepared]:
    """Read and audit the data, and settle all that the study leaves open."""
    name = name_of(study.model)
    learner, why_not = choose_learner(name, study.model.model_extra or {}).usable()
    notes = [Finding("no-trees", (), f"{why_not} The blend goes on without them.")] * bool(why_not)
    informed = learner.given_rules() if study.rules else learner
    if informed is None:
        message = (
            "The rules did not shape this model. They serve auto, kbann, rules, and regression or spline with a "
            "tuned penalty."
        )
        notes.append(Finding("rules-unused", (), message))
    learner = informed or learner
    if study.rules and study.rules_saw_data and (informed or study.within):
        message = (
            "The rules were edited after seeing these patients. The validation cannot allow for that, so the "
            "figures may flatter the model. Only new patients can test it fairly."
        )
        notes.append(Finding("rules-saw-data", (), message))
    if study.within and not study.rules:
        raise WorkupError(
            "`within` is a distance in the rules, but there are none. Give them with --rules FILE."
        )
    prepared, knowledge = prepare(study, data, extend), None
    if study.rules:
        from workup.evidence.knowledge import with_rules

        prepared, knowledge = with_rules(prepared, study)
    check_prevalence(study, prepared.cohort)
    procedure = Procedure(prepared.cohort, learner, study.model.impute, knowledge, study.prevalence)
    plan = plan_validation(study.validation, procedure, searching)
    model = ModelSettings(name=name, impute=study.model.impute, **learner.settings())
    study = prepared.study.model_copy(update={"model": model, "validation": plan})
    if study.preselected and plan.method != "none":
        message = (
            "These predictors were chosen on these same patients, so the figures below flatter the model. The "
            "report of `workup panel` has figures that allow for the choosing."
        )
        notes.append(Finding("preselected", (), message))
    return procedure, replace(prepared, study=study, findings=(*prepared.findings, *notes))


def check_prevalence(study: Study, cohort: Cohort) -> None:
    if study.prevalence and cohort.outcome.kind != "binary":
        raise WorkupError("`prevalence` corrects a case-control sample, and needs a yes-or-no outcome.")


def analyse(procedure: Procedure, prepared: Prepared, workers: Workers) -> Analysis:
    cohort, study = procedure.cohort, prepared.study
    use = use_of(study, cohort.variables, cohort.outcome, prepared.left_out)
    tell("Fitting")
    development = develop(procedure, study.seed)
    withheld = beyond_the_history(cohort, procedure.kind, use) if study.validation.method != "none" else ()
    evidence = validate(replace(procedure, withheld=withheld), study, development.models, workers)
    analysis = analysis_of("fit", procedure, study, development, use, evidence, prepared.findings)
    if not study.thorough:
        return analysis
    from workup.evidence.thorough import go_further

    thorough = go_further(procedure, study, development.models, evidence, workers)
    return replace(analysis, results=replace(analysis.results, thorough=thorough))


def analysis_of(
    task: str,
    procedure: Procedure,
    study: Study,
    development: Development,
    use: Use,
    evidence: Evidence,
    findings: Sequence[Finding],
) -> Analysis:
    """Put together a model that was developed here, by `fit` or `panel`, and all that is known of it."""
    cohort = procedure.cohort
    model = Model.of(procedure, development, use)
    results = replace(
        results_of(task, cohort, study, model.method, evidence, (*findings, *development.findings)),
        coefficients=development.coefficients,
        imputations=development.imputations,
        knots=development.knots,
        filling=development.filling,
        training=development.record,
    )
    model = replace(model, title=study.title, credit=study.credit, evidence=evidence_summary(cohort, results))
    return Analysis(study, model, results, evidence.held_out, cohort, procedure.knowledge)


def results_of(
    task: str, cohort: Cohort, study: Study, method: str, evidence: Evidence, findings: Sequence[Finding]
) -> Results:
    """What every task reports of its patients and its held-out predictions."""
    outcome, held_out, kind = cohort.outcome, evidence.held_out, kind_of(cohort.outcome)
    levels = level_counts(cohort, cohort.y)
    groups = by_group(cohort, kind, held_out, study.by) if held_out else ()
    rival = against_score(cohort, study.compare, kind, held_out) if held_out and study.compare else None
    untested = untested_of(cohort, kind, evidence.from_history) if held_out else None
    findings = [*findings, *evidence.findings]
    if untested:
        findings.append(untested_finding(untested, outcome.name))
    if held_out:
        findings += miscalibration(task, cohort, kind, held_out, evidence.metrics, groups, untested)
    return Results(
        workup=__version__,
        data_hash=data_hash(cohort),
        outcome=outcome.name,
        kind=outcome.kind,
        patients=cohort.n_patients,
        rows=len(cohort.y),
        levels=levels,
        events=levels[outcome.levels[1]] if outcome.kind == "binary" else None,
        predictors=tuple(variable.name for variable in cohort.variables),
        method=method,
        validation=evidence.validation,
        threshold=study.threshold,
        metrics=evidence.metrics,
        confusion=confusion(held_out) if held_out and held_out.predictions.shape[1] > 1 else None,
        groups=groups,
        rival=rival,
        comparison=evidence.comparison,
        importance=evidence.importance,
        findings=tuple(findings),
        widening=held_out.widening if held_out else 1.0,
        task=task,
        untested=untested,
    )


def evidence_summary(cohort: Cohort, results: Results) -> dict[str, Any]:
    """What the model file keeps. Findings stay out of it, since they may quote a patient's value."""
    return {
        "patients": results.patients,
        "levels": results.levels,
        "data_hash": results.data_hash,
        "fingerprint": fingerprint(cohort),
        "sketch": sketch(cohort),
        "validation": asdict(results.validation),
        "threshold": results.threshold,
        "metrics": {name: asdict(metric) for name, metric in results.metrics.items()},
    }
