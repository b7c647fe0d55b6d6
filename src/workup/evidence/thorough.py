"""The evidence that takes more fits than validation made: what `--thorough` adds."""

from dataclasses import dataclass

from workup.evidence.instability import Instability, by_bootstrap
from workup.evidence.learning_curve import AtSize, learning_curve
from workup.evidence.plan import plan_validation
from workup.evidence.points import PointsScore, points_score
from workup.evidence.resampling import Splits, held_out_predictions
from workup.evidence.validation import Evidence, describe_plan
from workup.evidence.workers import Workers
from workup.model.procedure import Procedure
from workup.model.stack import ModelStack
from workup.study.settings import Study, ValidationSettings


@dataclass(frozen=True)
class Thorough:
    instability: Instability | None
    validation: str
    """How the next two were validated."""
    learning_curve: tuple[AtSize, ...]
    points: PointsScore | None


def go_further(
    procedure: Procedure, study: Study, final: ModelStack, evidence: Evidence, workers: Workers
) -> Thorough:
    full = evidence.held_out
    plan = study.validation
    if full is None or full.folds is None:
        # Comparing on the same held-out patients needs folds, which the bootstrap has not.
        plan = plan_validation(ValidationSettings(method="cv"), procedure)
        splits = Splits.plan(procedure, study.model_copy(update={"validation": plan}))
        full = held_out_predictions(procedure, splits, study.threshold, workers).held_out
    return Thorough(
        by_bootstrap(procedure, final, study.seed, study.threshold, workers),
        describe_plan(plan, False),
        learning_curve(procedure, full, study.seed, workers),
        points_score(procedure, full) if procedure.kind.n_levels == 2 else None,
    )
