"""A patient's assessments and diagnosis. Nothing saved is changed, but by erasing the patient."""

import json

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from workup.errors import WorkupError
from workup.study.variables import Outcome
from workup.tables.cells import fold
from workup.web.assessment import Advice
from workup.web.audit_log import record
from workup.web.entries import Entries
from workup.web.models import Assessment, Case, ModelVersion, Person
from workup.web.storage import wipe_deleted

_UNCONFIRMED = {"outcome": "", "question": "", "confirmed": None, "confirmed_by": None}


def question_of(outcome: Outcome) -> str:
    return json.dumps([outcome.name, outcome.levels, outcome.unit])


def find(study_id: int, reference: str) -> Case | None:
    return Case.objects.filter(study_id=study_id, reference_key=fold(reference)).first()


def save(case: Case, version: ModelVersion, advice: Advice, author: Person) -> Assessment:
    """`case` is new, or is as its editor last saw it."""
    # A value that this model does not use is carried along, as the next model may.
    entries = {name: entry for name, entry in entries_of(case).items() if name not in advice.inputs}
    entries |= {field.variable.name: [field.text, field.unit] for field in advice.fields if field.text}
    assessment = Assessment(
        author=author,
        version=version,
        entries=entries,
        unavailable=advice.unavailable,
        inputs=advice.inputs,
        prediction=advice.prediction,
        predicted=advice.predicted,
        level=advice.level,
        unlike=bool(advice.unusual),
    )
    with transaction.atomic():
        if case.pk is None:
            if find(case.study_id, case.reference):
                raise WorkupError(_("A patient is already saved under this reference."))
            case.reference_key = fold(case.reference)
            case.save()
        assessment.case = case
        assessment.save()
        if not Case.objects.filter(pk=case.pk, latest=case.latest_id, outcome="").update(latest=assessment):
            raise WorkupError(_("Someone else has just changed this record. Check it, and save again."))
        record(
            author, "saved an assessment", case, f"assessment {assessment.pk}, model version {version.number}"
        )
    case.latest = assessment
    return assessment


def entries_of(case: Case) -> Entries:
    return case.latest.entries if case.latest else {}


def holds(case: Case, version: ModelVersion, advice: Advice) -> bool:
    """Whether saving would only repeat the latest assessment."""
    latest = case.latest
    if latest is None or latest.version_id != version.pk:
        return False
    then = Advice(advice.model, latest.entries, latest.unavailable)
    return then.inputs == advice.inputs and then.unavailable == advice.unavailable


@transaction.atomic
def confirm(case: Case, outcome: Outcome, answer: str, author: Person) -> None:
    """This closes the record: values added once the answer is known would flatter the model."""
    if not Case.objects.filter(pk=case.pk, outcome="").update(
        outcome=answer, question=question_of(outcome), confirmed=timezone.now(), confirmed_by=author
    ):
        raise WorkupError(_("Someone else has just changed this record. Check it, and save again."))
    record(author, "confirmed a diagnosis", case)


@transaction.atomic
def withdraw(case: Case, author: Person) -> None:
    if Case.objects.filter(pk=case.pk).exclude(outcome="").update(**_UNCONFIRMED):
        record(author, "withdrew a diagnosis", case)


@transaction.atomic
def erase(case: Case, author: Person) -> None:
    """The reference, values, results and diagnosis go. Who saved something, and when, stays."""
    if Case.objects.filter(pk=case.pk).update(erased=True, reference="", reference_key=None, **_UNCONFIRMED):
        # This is the one change to an assessment that the database allows.
        case.assessments.update(
            entries={}, unavailable=[], inputs={}, prediction=None, predicted=None, level="", unlike=False
        )
        record(author, "erased a patient", case)
        transaction.on_commit(wipe_deleted)
