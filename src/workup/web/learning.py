"""Confirmed cases as data to learn from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from workup.arrays import Bools
from workup.study.cohort import Cohort
from workup.study.patients import PatientReader
from workup.study.variables import Outcome
from workup.web.cases import entries_of, question_of
from workup.web.entries import read_entries
from workup.web.models import Case, ModelVersion, Study
from workup.web.storage import model_of


@dataclass(frozen=True)
class Sample:
    """Cases, each with its row of a cohort."""

    cases: list[Case]
    cohort: Cohort

    @property
    def references(self) -> list[str]:
        return [case.reference for case in self.cases]

    def where(self, kept: Bools) -> "Sample":
        return Sample([self.cases[place] for place in np.flatnonzero(kept)], self.cohort.with_rows(kept))


def confirmed(study: Study, outcome: Outcome) -> QuerySet[Case]:
    cases = study.cases.filter(question=question_of(outcome)).select_related("latest")
    kept = "study", "reference", "outcome", "confirmed", "latest__entries", "latest__created"
    return cases.only(*kept).order_by("pk")


def unseen_by(version: ModelVersion) -> QuerySet[Case]:
    return confirmed(version.study, model_of(version).outcome).exclude(taught=version)


def fair_to(versions: Sequence[ModelVersion]) -> QuerySet[Case]:
    """Cases that none of these models learned from, and that the authors of their rules cannot have known."""
    cases = unseen_by(versions[0])
    for version in versions:
        cases = cases.filter(question=question_of(model_of(version).outcome)).exclude(taught=version)
        if version.knowledge:
            cases = cases.filter(confirmed__gt=version.knowledge.created)
    return cases


def are_unchanged(study: Study, cases: Iterable[Case]) -> bool:
    """Whether none was erased, reopened or corrected since it was read. Nor can any be, until the transaction ends."""
    now = study.cases.exclude(outcome="").select_for_update().order_by("pk").values_list("pk", "confirmed")
    return {(case.pk, case.confirmed) for case in cases} <= set(now)


def samples_of(cases: Iterable[Case], readers: Sequence[PatientReader]) -> list[Sample]:
    """For each reader, the same cases: those that have values, all of which every reader can take.

    They are read as the bedside read them, and each is one patient, so no audit has anything to ask of them.
    """
    rows = {case: [_values(case, reader) for reader in readers] for case in cases}
    kept = [case for case, own in rows.items() if all(own)]
    samples = []
    for place, reader in enumerate(readers):
        levels = reader.outcome.levels
        values = np.array([rows[case][place] for case in kept], float).reshape(-1, len(reader.variables))
        y = np.array([levels.index(case.outcome) if levels else case.outcome for case in kept], float)
        cohort = Cohort(reader.variables, values.T.copy(), reader.outcome, y, np.arange(len(kept)))
        samples.append(Sample(kept, cohort))
    return samples


def _values(case: Case, reader: PatientReader) -> list[float | None] | None:
    fields = read_entries(reader, entries_of(case))
    if any(field.error for field in fields) or all(field.value is None for field in fields):
        return None
    return [
        one.variable.levels.index(one.value) if isinstance(one.value, str) else one.value for one in fields
    ]
