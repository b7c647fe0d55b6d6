"""Sizing a validation to its cohort."""

import numpy as np

from workup.errors import WorkupError
from workup.model.procedure import Procedure
from workup.study.cohort import Cohort
from workup.study.settings import ValidationSettings

FEWEST_PATIENTS = 10


def plan_validation(
    settings: ValidationSettings, procedure: Procedure, dear: bool = False
) -> ValidationSettings:
    """Fill in what the study leaves open, or refuse a validation that cannot work.

    A procedure is `dear` if each fit holds many, as a flexible learner's does.
    """
    if settings.method == "none":
        return settings
    cohort, flexible = procedure.cohort, procedure.learner.flexible or dear
    patients, second_largest = cohort.n_patients, _second_largest_level(cohort)
    remedy = "Add patients, or use --validation none for a model whose performance is unknown."
    if patients < FEWEST_PATIENTS:
        raise WorkupError(
            f"{patients} patients are too few to validate a model: it takes {FEWEST_PATIENTS}. {remedy}"
        )
    if second_largest < 2:
        raise WorkupError(
            f"All but one patient have the same outcome, so no model can be validated. {remedy}"
        )
    by_default = len(cohort.centres) > 1 and "method" not in settings.model_fields_set
    if settings.method == "centres" or by_default:
        if len(cohort.centres) < 2:
            raise WorkupError("Leaving one centre out needs two or more. Name their column with --centre.")
        count = len(cohort.centres)
        return settings.model_copy(update={"method": "centres", "folds": count, "resamples": count})
    if settings.method != "cv":
        default = 1 if settings.method == "holdout" else 50 if flexible else 200
        return settings.model_copy(update={"resamples": settings.resamples or default})
    # Each fold needs patients with different outcomes, or it has no pairs to rank.
    folds = settings.folds or min(
        10 if len(cohort.y) <= (1_500 if flexible else 20_000) else 5,
        max(min(second_largest, patients // 2), 2),
    )
    if folds > patients // 2:
        raise WorkupError(
            f"{patients} patients cannot fill {folds} folds. Use at most {patients // 2} folds."
        )
    most = np.clip(1_000 // patients, 1, 3) if flexible else np.clip(10_000 // patients, 1, 10)
    repeats = -(-settings.resamples // folds) if settings.resamples else most
    return settings.model_copy(update={"folds": folds, "resamples": int(repeats) * folds})


def _second_largest_level(cohort: Cohort) -> int:
    """In patients; all of them if the outcome is a quantity."""
    levels = range(len(cohort.outcome.levels))
    counts = [np.count_nonzero(np.bincount(cohort.patients[cohort.y == level])) for level in levels]
    return int(sorted(counts)[-2]) if counts else cohort.n_patients
