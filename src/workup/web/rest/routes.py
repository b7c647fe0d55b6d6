"""The API's calls. Each that touches a patient is in the audit log before it is answered."""

from functools import wraps
from typing import Any, cast

from django.db import IntegrityError, transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Query, Swagger
from ninja.security import HttpBearer

from workup.errors import WorkupError
from workup.tables.cells import cell_text, tidy
from workup.web import cases
from workup.web.access import PAGE_POLICY, View, only_for
from workup.web.assessment import Advice, advise_many
from workup.web.audit_log import lines, listed_in, record
from workup.web.audit_queue import record_call
from workup.web.calls import (
    Faults,
    InPath,
    Refusal,
    json_service,
    listed_faults,
    live,
    reply,
)
from workup.web.forms.diagnosis import Confirmation
from workup.web.models import LONGEST_REFERENCE, Case, ModelVersion, Role, Study
from workup.web.pedigree import pedigree_of
from workup.web.rest import answers, schemas
from workup.web.sentences import CAUTION
from workup.web.storage import model_of
from workup.web.tokens import Bearer, bearer_of
from workup.web.versions import live_studies

_LOG_PAGE = 500


class Call(HttpRequest):
    """One that `BearerToken` has let through."""

    auth: Bearer


class BearerToken(HttpBearer):
    """A session's cookie counts for nothing here, so another site cannot make a browser call."""

    def __init__(self, least: Role = Role.CLINICIAN) -> None:
        super().__init__()
        self.least = least

    def authenticate(self, request: HttpRequest, token: str) -> Bearer | None:
        bearer = bearer_of(token)
        if bearer and bearer.role < self.least:
            # So that the log can say who was refused.
            cast(Call, request).auth = bearer
            raise Refusal(403, {"Authorization": f"This needs an {self.least.name.lower()}'s token."})
        return bearer


def _private(view: Any) -> Any:
    """The description of the API is for people who are signed in, and for programs with a token."""
    signed_in: View = only_for(Role.CLINICIAN, view)

    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponseBase:
        response = (view if BearerToken()(request) else signed_in)(request)
        # Swagger's icons are inside its style sheet.
        response["Content-Security-Policy"] = PAGE_POLICY.replace("img-src", "img-src data:")
        return response

    return guarded


api = json_service(
    title="Workup",
    version="1",
    description=CAUTION,
    urls_namespace="api",
    auth=BearerToken(),
    docs=Swagger({"validatorUrl": None}),
    docs_decorator=_private,
)


def _gives(schema: Any, status: int = 200) -> dict[Any, Any]:
    return {status: schema, frozenset({400, 401, 403, 404, 409, 413, 422}): Faults}


def _log(call: Call, action: str, about: Study | Case | None, *details: str) -> None:
    record(call.auth.person, action, about, ", ".join([*details, f"token {call.auth.token_id}"]))


@api.get("/models", response=_gives(list[schemas.LiveModel]))
def list_models(request: Call) -> HttpResponse:
    """The live models and their inputs."""
    return reply([answers.described(study, one.number, model_of(one)) for study, one in live_studies()])


@api.get("/models/{model_id}", response=_gives(schemas.LiveModel))
def show_model(request: Call, model_id: InPath) -> HttpResponse:
    _, number, model = live(model_id)
    return reply(answers.described(Study.objects.only("title").get(pk=model_id), number, model))


@api.get("/models/{model_id}/versions", response=_gives(list[schemas.Version]), auth=BearerToken(Role.EXPERT))
def list_versions(request: Call, model_id: InPath) -> HttpResponse:
    """For experts: a study's models, newest first, with their validated figures."""
    return reply(
        [
            schemas.Version(
                version=one.number,
                standing=one.standing,
                created=one.created,
                metrics=pedigree_of(one).metrics,
            )
            for one in get_object_or_404(Study, pk=model_id).versions.all()
        ]
    )


@api.post("/models/{model_id}/predict", response=_gives(schemas.Prediction))
def predict(request: Call, model_id: InPath, asked: schemas.OnePatient) -> HttpResponse:
    """The result for one patient. Their values are not kept."""
    _, number, model = live(model_id)
    answers.check_tests(model, asked)
    advice = Advice(model, answers.entries_of(asked.patient), asked.unavailable)
    if faults := answers.obstacles(advice, asked.patient, "patient"):
        raise Refusal(422, faults)
    answer = schemas.Prediction(version=number, result=answers.result_of(advice, asked))
    detail = f"model version {number}, token {request.auth.token_id}"
    record_call(request.auth.person.pk, "asked for a prediction", model_id, detail)
    return reply(answer)


@api.post("/models/{model_id}/predict-many", response=_gives(schemas.Predictions))
def predict_many(request: Call, model_id: InPath, asked: schemas.ManyPatients) -> HttpResponse:
    """A row for each patient, in order. One who cannot be read gets errors, and the rest their results."""
    if (asked.reasons or asked.next_tests) and len(asked.patients) > schemas.MOST_ADVISED:
        raise Refusal(422, {"patients": f"With reasons or next tests, send {schemas.MOST_ADVISED} at most."})
    _, number, model = live(model_id)
    answers.check_tests(model, asked)
    rows = []
    advised = advise_many(model, map(answers.entries_of, asked.patients), asked.unavailable)
    for place, (patient, advice) in enumerate(zip(asked.patients, advised, strict=True)):
        faults = listed_faults(answers.obstacles(advice, patient, f"patients.{place}"))
        rows.append(schemas.Row(result=None if faults else answers.result_of(advice, asked), errors=faults))
    _log(request, "asked for predictions", Study(pk=model_id), f"{len(rows)} rows", f"model version {number}")
    return reply(schemas.Predictions(version=number, patients=rows))


@api.post("/models/{model_id}/assessments", response=_gives(schemas.Saved, 201))
def save_assessment(request: Call, model_id: InPath, asked: schemas.NewAssessment) -> HttpResponse:
    """Starts a record. With `after` it adds to one: values that are left out stay, and null removes one."""
    version_id, number, model = live(model_id)
    answers.check_tests(model, asked)
    case = _case_to_save(model_id, tidy(asked.reference), asked.after)
    kept = case.latest.unavailable if case.latest and "unavailable" not in asked.model_fields_set else []
    entries = {**cases.entries_of(case), **answers.entries_of(asked.patient)}
    advice = Advice(model, entries, asked.unavailable or kept)
    if faults := answers.misread(advice, asked.patient, "patient"):
        raise Refusal(422, faults)
    result = answers.result_of(advice, asked) if advice.prediction else None
    try:
        with transaction.atomic():
            saved = cases.save(case, ModelVersion(pk=version_id, number=number), advice, request.auth.person)
            _log(request, "saved through the API", case, f"assessment {saved.pk}")
    except (WorkupError, IntegrityError):
        raise Refusal(409, {"after": "Someone else has just changed this record. Read it again."}) from None
    lacking = [field.variable.name for field in advice.lacking]
    answer = schemas.Saved(case=case.pk, assessment=saved.pk, version=number, result=result, lacking=lacking)
    return reply(answer, 201)


def _case_to_save(study_id: int, reference: str, after: int | None) -> Case:
    if not reference or len(reference) > LONGEST_REFERENCE:
        raise Refusal(422, {"reference": f"Give a patient reference of 1 to {LONGEST_REFERENCE} characters."})
    case = cases.find(study_id, reference) or Case(study_id=study_id, reference=reference)
    if case.outcome:
        raise Refusal(
            409, {"reference": f"Case {case.pk} has this reference, and is closed by its diagnosis."}
        )
    if after != case.latest_id:
        remedy = f"Case {case.pk} has this reference. Read it, and give its latest assessment to add to it."
        raise Refusal(409, {"after": remedy if case.pk else "No patient is saved under this reference."})
    return case


def _case(case_id: int) -> tuple[Case, schemas.Record]:
    case = get_object_or_404(Case.objects.select_related("latest__version"), pk=case_id)
    assert case.latest
    return case, schemas.Record(
        case=case.pk,
        model=case.study_id,
        reference=case.reference,
        assessment=case.latest.pk,
        version=case.latest.version.number,
        inputs=case.latest.inputs,
        predicted=case.latest.predicted,
        level=case.latest.level,
        outcome=case.outcome or None,
    )


@api.get("/cases/{case_id}", response=_gives(schemas.Record))
def show_case(request: Call, case_id: InPath) -> HttpResponse:
    """A saved patient, as last assessed."""
    case, shown = _case(case_id)
    _log(request, "saw a patient", case)
    return reply(shown)


@api.post("/cases/{case_id}/outcome", response=_gives(schemas.Record))
def confirm_outcome(request: Call, case_id: InPath, asked: schemas.Diagnosis) -> HttpResponse:
    """Records the reference standard's answer, which closes the record."""
    case, _ = _case(case_id)
    assert case.latest
    model, answer = model_of(case.latest.version), cell_text(asked.outcome)
    outcome = model.outcome
    form = Confirmation(model, {"answer": answer, "checked": answer if asked.checked else None})
    if form.needs_checking:
        remedy = "If it is right, send it again with checked: true."
        raise Refusal(422, {"outcome": f"{form.errors['answer'][0]} {remedy}"})
    if not form.is_valid():
        remedy = f"Give one of {list(outcome.levels)}." if outcome.levels else "Give a number."
        raise Refusal(422, {"outcome": remedy})
    try:
        with transaction.atomic():
            cases.confirm(case, outcome, form.cleaned_data["answer"], request.auth.person)
            _log(request, "confirmed through the API", case)
    except WorkupError:
        raise Refusal(
            409, {"outcome": "A diagnosis is recorded already. Withdraw it in the app first."}
        ) from None
    return reply(_case(case_id)[1])


@api.get("/audit", response=_gives(list[schemas.LogLine]), auth=BearerToken(Role.ADMINISTRATOR))
def read_audit_log(request: Call, page: Query[schemas.LogPage]) -> HttpResponse:
    """For administrators: 500 lines, newest first. For the next, give the last one's id as `before`."""
    chosen = lines(case=page.case, since=page.since, until=page.until).filter(pk__lt=page.before)
    events = chosen.values("id", "created", "action", "study", "case", "detail", name=F("author__username"))[
        :_LOG_PAGE
    ]
    listed = listed_in([line["id"] for line in events])
    answer = [
        schemas.LogLine.model_validate({**line, "author": line["name"], "listed": listed.get(line["id"], [])})
        for line in events
    ]
    _log(request, "saw the audit log", None)
    return reply(answer)
