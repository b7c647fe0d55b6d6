"""The confirmed cases that a study's table holds already, and that a model fitted on it has therefore learned from."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np
from django.db import transaction
from django.utils import timezone

from workup.arrays import Ints
from workup.audit.linkage import appended_patients, same_patients
from workup.audit.prepare import audited
from workup.audit.state import Audit
from workup.errors import WorkupError
from workup.model.fingerprint import seen_before, sources
from workup.study.file import load_study
from workup.study.patients import PatientReader
from workup.web import learning
from workup.web.cases import question_of
from workup.web.learning import Sample
from workup.web.models import Case, Event, ModelVersion, Study
from workup.web.pedigree import base_of
from workup.web.storage import model_of, path_of


def rows_in_table(study: Study, audit: Audit, sample: Sample, ordered: datetime) -> Ints:
    """Each case's row in the table that the study had when a fit was `ordered`, or -1."""
    assert audit.cohort
    rows = same_patients(audit, sample.cohort, sample.references)
    replacements = Event.objects.filter(study=study, action="replaced a study's data", created__lte=ordered)
    if replaced := replacements.first():
        earlier = np.array(
            [bool(c.latest and c.latest.created < replaced.created) for c in sample.cases], bool
        )
        appended = appended_patients(audit.cohort, sample.where(earlier).cohort, _growth(study, audit))
        rows[earlier] = np.where(rows[earlier] < 0, appended, rows[earlier])
    return rows


def _growth(study: Study, audit: Audit) -> int:
    """The patients that the table has beyond those of the study's first fit."""
    first = study.versions.filter(job__kind="fit").last()
    if not (first and audit.cohort):
        return 0
    return audit.cohort.n_patients - model_of(first).evidence["patients"] + first.cases.count()


def note(version: ModelVersion, cases: Iterable[Case]) -> None:
    numbers = [case.pk for case in cases]
    version.cases.add(*numbers)
    version.in_table.add(*numbers)


def catch_up(version: ModelVersion) -> None:
    """Look in the table behind this model for the cases confirmed since the last look, if it is still stored."""
    base, now = base_of(version), timezone.now()
    new = learning.unseen_by(base)
    if base.sought:
        new = new.filter(confirmed__gte=base.sought)
    found = []
    if new.exists():
        if audit := _table_behind(base):
            assert audit.cohort
            (sample,) = learning.samples_of(new, [PatientReader(audit.variables, audit.cohort.outcome)])
            ordered = base.job.created if base.job else base.created
            found = sample.where(rows_in_table(base.study, audit, sample, ordered) >= 0).cases
        with transaction.atomic():
            note(base, found)
            base.study.versions.filter(pk=base.pk).update(sought=now)
    if version != base and (lacking := list(base.in_table.exclude(taught=version))):
        note(version, lacking)


def before_replacing(study: Study) -> None:
    """Once a table is deleted, nobody can be found in it."""
    for version in study.versions.exclude(job__kind="update"):
        catch_up(version)


def _table_behind(base: ModelVersion) -> Audit | None:
    """A model that came as a file may have been fitted on the study's table too."""
    study, model = base.study, model_of(base)
    if not study.data_id or (base.job and base.job.order["data"] != study.data_id):
        return None
    flags = base.job.order["flags"] if base.job else study.settings
    try:
        audit = audited(*load_study(path_of(study.data_id, study.data_name), **flags), describing=True)
    except WorkupError:
        return None
    if audit.cohort is None or question_of(audit.cohort.outcome) != question_of(model.outcome):
        return None
    return audit if base.job or seen_before(sources(model.evidence), audit.cohort) else None
