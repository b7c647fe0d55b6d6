"""Updating a model from confirmed cases.

Every update starts from the fitted or uploaded model, with all the cases that this has not learned from. So the result
does not depend on how often it was updated on the way, and a case that is corrected or erased leaves no trace in it.
"""

from collections import Counter
from dataclasses import dataclass

from django.db.models import QuerySet

from workup import api
from workup.errors import WorkupError
from workup.evidence.plan import FEWEST_PATIENTS
from workup.model.fingerprint import sources
from workup.tables.names import counted
from workup.web import learning, overlap
from workup.web.learning import Sample
from workup.web.models import Case, ModelVersion
from workup.web.pedigree import base_of
from workup.web.sentences import level_words
from workup.web.storage import model_of

_MOST_TRIED = 1_000
"""The cases with each answer on which a page tries an update's conditions."""


@dataclass(frozen=True)
class Offer:
    base: ModelVersion
    count: int
    """The cases that an update would use."""
    unreadable: int
    obstacle: str = ""
    made: ModelVersion | None = None
    """The version that this update has given already."""

    @property
    def is_open(self) -> bool:
        return not self.obstacle and not self.made


def offer_for(version: ModelVersion) -> Offer:
    overlap.catch_up(version)
    base = base_of(version)
    model, cases = model_of(base), learning.unseen_by(base)
    groups = [cases.filter(outcome=level) for level in model.outcome.levels] or [cases]
    tried = sorted((case for group in groups for case in group[:_MOST_TRIED]), key=lambda case: case.pk)
    (sample,) = learning.samples_of(tried, [model.reader])
    unreadable = len(tried) - len(sample.cases)
    count = cases.count() - unreadable
    updates = base.study.versions.filter(job__kind="update").select_related("job")
    newest = next((one for one in updates if base_of(one) == base), None)
    for update in dict.fromkeys(filter(None, (version, newest))):
        if update != base and _is_current(update, base, cases):
            return Offer(base, count, unreadable, made=update)
    return Offer(base, count, unreadable, _obstacle(model, sample))


def _is_current(update: ModelVersion, base: ModelVersion, cases: QuerySet[Case]) -> bool:
    """Whether it was made in one step from just these cases, as they now stand."""
    model = model_of(update)
    if len(sources(model.evidence)) > len(sources(model_of(base).evidence)) + 1:
        return False
    if cases.filter(taught=update, confirmed__lte=update.created).count() != model.evidence["patients"]:
        return False
    return not learning.samples_of(cases.exclude(taught=update)[:_MOST_TRIED], [model.reader])[0].cases


def sample_for(base: ModelVersion) -> Sample:
    overlap.catch_up(base)
    (sample,) = learning.samples_of(learning.unseen_by(base), [model_of(base).reader])
    if obstacle := _obstacle(model_of(base), sample):
        raise WorkupError(obstacle)
    return sample


def _obstacle(model: api.Model, sample: Sample) -> str:
    """Why the model cannot be updated with these cases; empty if it can."""
    count, levels = len(sample.cases), model.outcome.levels
    answers = Counter(case.outcome for case in sample.cases)
    if count < FEWEST_PATIENTS:
        return f"An update needs {FEWEST_PATIENTS} confirmed cases that are new to the model. It has {count}."
    if absent := [f"“{level_words(level, levels)}”" for level in levels if level not in answers]:
        return f"An update needs a confirmed case with each answer. None has {' or '.join(absent)}."
    if count - max(answers.values()) < 2 or (levels and sorted(answers.values())[-2] < 2):
        return (
            f"An update needs more varied answers: nearly all of the {counted(count, 'case')} have the same."
        )
    try:
        api.check_update(model, sample.cohort)
    except WorkupError as error:
        return str(error)
    return ""
