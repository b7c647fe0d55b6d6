"""Validated performance, with intervals and the figure to beat."""

from dataclasses import dataclass

import numpy as np

from workup.errors import WorkupError
from workup.evidence.comparison import Compared, compare, verdict_on_regression
from workup.evidence.importance import Importance, importances
from workup.evidence.metric import Metric, metrics_of
from workup.evidence.optimism import optimism_bootstrap
from workup.evidence.resampling import Resampled, Splits, held_out_predictions
from workup.evidence.untested import FromHistory
from workup.evidence.workers import Workers
from workup.findings import Finding
from workup.model.procedure import Procedure
from workup.model.stack import ModelStack
from workup.progress import tell
from workup.stats.estimate import Estimate
from workup.stats.scoring import Scoring
from workup.study.settings import Study, ValidationSettings

_WHY_FAILED = "because a level of the outcome was not drawn or the fit did not converge"


@dataclass(frozen=True)
class Validation:
    method: str
    description: str
    resamples: int
    failed: int


@dataclass(frozen=True)
class Evidence:
    validation: Validation
    metrics: dict[str, Metric]
    held_out: Scoring | None
    findings: tuple[Finding, ...]
    comparison: tuple[Compared, ...] = ()
    importance: tuple[Importance, ...] = ()
    from_history: FromHistory | None = None


def validate(procedure: Procedure, study: Study, final: ModelStack, workers: Workers) -> Evidence:
    """Carry out the study's validation, which `plan_validation` has completed."""
    plan, kind, cohort = study.validation, procedure.kind, procedure.cohort
    if plan.method == "none":
        message = "The model was not validated, so nothing is known of how well it predicts."
        return Evidence(
            Validation("none", "not validated", 0, 0), {}, None, (Finding("not-validated", (), message),)
        )
    assert plan.resamples
    # A flexible learner all but memorises its resample, so subtracting the optimism would still flatter it.
    optimism = plan.method == "bootstrap" and not procedure.learner.flexible
    resample = optimism_bootstrap if optimism else held_out_predictions
    resampled = resample(procedure, Splits.plan(procedure, study), study.threshold, workers)
    held_out = resampled.held_out
    if 2 * resampled.failed > plan.resamples or not held_out.weights.any():
        raise WorkupError(
            f"No honest figure can be given: {resampled.failed} of {plan.resamples} resamples failed, "
            f"{_WHY_FAILED}. Use --validation cv and a tuned penalty."
        )
    tell("Scoring")
    everyone = procedure.as_population(np.ones((1, len(cohort.y))))
    apparent = kind.metrics(
        Scoring(procedure.predict(final), cohort.y, everyone, study.threshold, intervals=False)
    )
    estimates = kind.metrics(held_out)
    metrics = metrics_of(kind, held_out, estimates, cohort.patients, apparent, resampled.optimism)
    findings = [
        *troubles(procedure, plan, held_out, resampled.failed, resampled.firth),
        *_flattery(procedure, resampled, estimates, metrics),
        *_unreached(held_out, metrics),
    ]
    validation = Validation(plan.method, describe_plan(plan, optimism), plan.resamples, resampled.failed)
    comparison, importance = (
        compare(procedure, resampled, estimates),
        importances(procedure, resampled.shuffles, held_out.widening),
    )
    return Evidence(
        validation,
        metrics,
        held_out,
        (*findings, *verdict_on_regression(comparison)),
        comparison,
        importance,
        FromHistory(procedure.withheld, resampled.from_history) if resampled.from_history else None,
    )


def describe_plan(plan: ValidationSettings, optimism: bool) -> str:
    assert plan.resamples
    if plan.method == "centres":
        return f"leaving out each of {plan.folds} centres in turn"
    if plan.method == "bootstrap":
        method = "bootstrap optimism correction" if optimism else "the out-of-bag bootstrap"
        return f"{method} with {plan.resamples:,} resamples"
    repeats = plan.resamples // (plan.folds or 1) if plan.method == "cv" else plan.resamples
    method = (
        f"{plan.folds}-fold cross-validation" if plan.method == "cv" else f"a holdout of {plan.holdout:.0%}"
    )
    return method + f", repeated {repeats} times" * (repeats > 1)


def troubles(
    procedure: Procedure, plan: ValidationSettings, held_out: Scoring, failed: int, firth: int = 0
) -> list[Finding]:
    findings, outcome = [], procedure.cohort.outcome
    if failed:
        message = (
            f"{failed:,} of {plan.resamples:,} resamples gave no model, {_WHY_FAILED}. "
            "The figures come from the rest."
        )
        findings.append(Finding("failed-resamples", (), message))
    if firth:
        message = f"Firth's method was used in {firth:,} of {plan.resamples:,} resamples."
        findings.append(Finding("firth-resamples", (), message))
    scored = held_out.weights.sum(0) > 0
    unscored = [
        name for level, name in enumerate(outcome.levels) if not scored[procedure.cohort.y == level].any()
    ]
    if unscored:
        message = (
            f"Too few patients have {outcome.name} = {', '.join(unscored)} to hold any out. They were always "
            "fitted on, and the figures say nothing of how well such patients are recognised."
        )
        findings.append(Finding("level-not-validated", (outcome.name,), message))
    return findings


def _flattery(
    procedure: Procedure, resampled: Resampled, estimates: dict[str, Estimate], metrics: dict[str, Metric]
) -> list[Finding]:
    """The optimism bootstrap corrects too little once a model can memorise its patients."""
    name = procedure.kind.skill_name
    left_out, corrected = estimates[name], metrics[name].estimate
    if resampled.optimism is None or corrected is None:
        return []
    if not corrected > left_out.mean + 1.5 * left_out.standard_error(procedure.cohort.patients):
        return []
    message = (
        f"The bootstrap flatters this model: its {name.upper()} is {corrected:.2f} after the correction, but "
        f"{left_out.mean:.2f} on the patients that each refit left out. Use --validation cv."
    )
    return [Finding("bootstrap-flatters", (), message)]


def _unreached(held_out: Scoring, metrics: dict[str, Metric]) -> list[Finding]:
    """With a rare outcome, a threshold of a half calls nobody positive and still looks accurate."""
    found = metrics["sensitivity"].estimate if "sensitivity" in metrics else None
    share = float(np.sum(held_out.weights @ held_out.y) / held_out.weights.sum())
    if found is None or found >= 0.1 or held_out.threshold <= 2 * share:
        return []
    message = (
        f"Hardly a patient's risk reaches the threshold of {held_out.threshold:.0%}, so the accuracy and specificity "
        f"say little. Give the risk at which you would act, such as --threshold {share:.2g}, which is the average risk."
    )
    return [Finding("threshold-unreached", (), message)]
