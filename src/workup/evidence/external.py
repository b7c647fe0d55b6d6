"""A model meets another hospital's patients: validation with no refit, and updating."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from workup.audit.elsewhere import NewCohort
from workup.errors import WorkupError
from workup.evidence.analysis import Analysis, check_prevalence, evidence_summary, results_of
from workup.evidence.groups import level_counts
from workup.evidence.metric import Interval, Metric, metrics_of
from workup.evidence.plan import plan_validation
from workup.evidence.results import CaseMix, Results
from workup.evidence.untested import FromHistory, beyond_the_history
from workup.evidence.validation import Evidence, Validation, validate
from workup.evidence.workers import Workers
from workup.findings import Finding
from workup.model.fingerprint import read_source, seen_before, sources
from workup.model.model import REFIT, Model
from workup.model.updating import Updating
from workup.progress import tell
from workup.stats.scoring import Scoring, as_population
from workup.study.cohort import Cohort
from workup.study.settings import Study

FEW = 30
"""Patients in a level of the outcome, below which what is said of that level is very unsure."""


def validate_elsewhere(model: Model, new: NewCohort, study: Study) -> Analysis:
    cohort = new.cohort
    _refuse_unfair_data(model, cohort, study)
    scoring, metrics = _as_at_the_bedside(model, cohort, study)
    evidence = Evidence(
        Validation("external", "prediction for new patients, with no refit", 0, 0), metrics, scoring, ()
    )
    if withheld := beyond_the_history(cohort, model.kind, model.use):
        predictions = model.numbers(cohort.without(withheld))[None, : model.kind.width]
        from_history = FromHistory(withheld, replace(scoring, predictions=predictions, ranked={}))
        evidence = replace(evidence, from_history=from_history)
    results = _results_elsewhere("validate", model, new, study, model.method, evidence)
    findings = results.findings
    if backward := _backward(cohort, metrics):
        findings += (Finding("outcome-reversed", (cohort.outcome.name,), backward),)
    results = replace(results, findings=findings)
    return Analysis(study, model, results, scoring, cohort)


def plan_update(model: Model, cohort: Cohort, study: Study) -> tuple[Updating, Study, dict[str, Metric]]:
    """The procedure, the study with its validation, and the old model's figures. All refusals are made here."""
    outcome = model.outcome
    _refuse_unfair_data(model, cohort, study)
    if absent := [name for name, count in level_counts(cohort, cohort.y).items() if not count]:
        raise WorkupError(
            f"No new patient has {outcome.name} = {' or '.join(absent)}, so the data cannot show how common each "
            "outcome is, and the model cannot be updated. `workup validate` will report what they can show."
        )
    if study.prevalence or study.validation.method == "bootstrap":
        raise WorkupError(
            "An update needs a sample with the hospital's own prevalence, and cross-validation."
        )
    _, before = _as_at_the_bedside(model, cohort, study)
    if backward := _backward(cohort, before):
        raise WorkupError(f"{backward} An update would turn its predictions upside down.")
    procedure = Updating.of(model, cohort, beyond_the_history(cohort, model.kind, model.use))
    study = study.model_copy(update={"validation": plan_validation(study.validation, procedure)})
    return procedure, study, before


def update_model(model: Model, new: NewCohort, study: Study, workers: Workers) -> Analysis:
    cohort = new.cohort
    procedure, study, before = plan_update(model, cohort, study)
    tell("Updating")
    updated, change = procedure.on_everyone()
    evidence = _with_old_model_as_fixed(validate(procedure, study, updated.fitted, workers), before)
    done = {
        "none": "The new patients give no clear reason to change the model, so it predicts as it did.",
        "intercept": "The intercept was changed; the data give no clear reason to change more.",
        "intercept and slope": "The intercept and the overall slope were changed, and no more was needed.",
        "revision": "The effects of the predictors were revised, each shrunk toward the old model's.",
    }[change]
    method = model.method if change == "none" else f"{model.method}; updated ({change})"
    results = _results_elsewhere("update", model, new, study, method, evidence, Finding("update", (), done))
    results = replace(results, change=change)
    origin = {"method": model.method, "change": change} | {
        key: value for key, value in model.evidence.items() if key != "updated_from"
    }
    summary = evidence_summary(cohort, results) | {
        "updated_from": [*model.evidence.get("updated_from", ()), origin]
    }
    updated = replace(updated, method=method, evidence=summary)
    return Analysis(study, updated, results, evidence.held_out, cohort)


def _results_elsewhere(
    task: str, model: Model, new: NewCohort, study: Study, method: str, evidence: Evidence, *notes: Finding
) -> Results:
    findings = (*new.findings, *_few(new.cohort), *notes)
    if model.needs_refitting and np.isnan(new.cohort.values.sum()):
        findings += (Finding("needs-refitting", (), f"{REFIT}."),)
    results = results_of(task, new.cohort, study, method, evidence, findings)
    return replace(results, case_mix=_case_mix(model, new.cohort))


def _with_old_model_as_fixed(evidence: Evidence, before: Mapping[str, Metric]) -> Evidence:
    """The old model is not refitted, so its own figures are those of `validate`, whatever the folds."""
    if not evidence.comparison:
        return evidence
    updated, old = evidence.comparison
    metrics = {
        name: Interval(before[name].estimate, before[name].low, before[name].high) for name in old.metrics
    }
    return replace(evidence, comparison=(updated, replace(old, metrics=metrics)))


def _refuse_unfair_data(model: Model, cohort: Cohort, study: Study) -> None:
    check_prevalence(study, cohort)
    if who := seen_before(sources(model.evidence), cohort):
        raise WorkupError(
            f"{who} that the model was fitted on, so any figure from them would flatter it. "
            "Its validated performance is in its own report; give only new patients here."
        )
    if model.rules:
        from workup.rules.parse import parse_rules

        if who := seen_before([*map(read_source, parse_rules(model.rules).learned_from)], cohort):
            raise WorkupError(
                f"{who} that the model's rules were learned from, so any figure from them would flatter it. "
                "Give only new patients here."
            )


def _backward(cohort: Cohort, metrics: Mapping[str, Interval]) -> str:
    """What to say if the model ranks the new patients the wrong way round."""
    figure, chance = (metrics["auc"], 0.5) if cohort.outcome.levels else (metrics["calibration_slope"], 0)
    if figure.high is None or figure.high >= chance:
        return ""
    return (
        f"The model ranks these patients the wrong way round, so {cohort.outcome.name!r} may be coded in reverse "
        "here. Check it against the model's coding."
    )


def _as_at_the_bedside(model: Model, cohort: Cohort, study: Study) -> tuple[Scoring, dict[str, Metric]]:
    kind = model.kind
    predictions = model.numbers(cohort.values)[None, : kind.width]
    weights = as_population(np.ones((1, len(cohort.y))), cohort.y, study.prevalence)
    scoring = Scoring(predictions, cohort.y, weights, study.threshold)
    return scoring, metrics_of(kind, scoring, kind.metrics(scoring), cohort.patients)


def _few(cohort: Cohort) -> list[Finding]:
    findings = []
    for name, count in level_counts(cohort, cohort.y).items():
        who = f"{cohort.outcome.name} = {name}"
        if not count:
            findings.append(
                Finding("rare-class", (), f"No patient has {who}. Figures that need some are undefined.")
            )
        elif count < FEW:
            findings.append(
                Finding(
                    "rare-class",
                    (),
                    f"Only {count} of the patients have {who}, so the figures are very unsure.",
                )
            )
    return findings


def _case_mix(model: Model, cohort: Cohort) -> tuple[CaseMix, ...]:
    """The model keeps no patient, but it has the old patients' means and SDs."""
    lines = []
    for (index, level), values, mean, sd in zip(
        model.encoding.terms,
        model.encoding.encode(cohort.values),
        model.population.mean,
        model.population.sd,
        strict=True,
    ):
        variable, known = model.variables[index], values[~np.isnan(values)]
        new = float(known.mean()) if len(known) else None
        difference = None if new is None else float((new - mean) / np.sqrt((sd**2 + known.var()) / 2))
        lines.append(
            CaseMix(
                variable.name,
                variable.levels[level] if level else None,
                float(mean),
                new,
                difference,
                1 - len(known) / len(values),
            )
        )
    return tuple(lines)
