"""Saved patients: finding one, reading what was said, confirming the diagnosis, erasing."""

from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from workup.errors import WorkupError
from workup.study.variables import Outcome
from workup.tables.cells import fold
from workup.web import cases
from workup.web.access import Request
from workup.web.assessment import Advice, reproduces
from workup.web.audit_log import record, record_list
from workup.web.forms.diagnosis import Confirmation
from workup.web.models import Assessment, Case
from workup.web.sentences import level_words
from workup.web.storage import model_of, stored_model
from workup.web.templatetags.figures import figure, when
from workup.web.views.common import Gone, newest, render_advice, telling_faults
from workup.web.views.diagnose import assess

_LISTED = {
    "title": F("study__title"),
    "model": F("latest__version__file"),
    **{name: F(f"latest__{name}") for name in ("predicted", "level", "created")},
}


def patients(request: Request) -> HttpResponse:
    """A search is posted, since a reference in an address would stay in histories and logs."""
    found = Case.objects.annotate(**_LISTED).values_list(
        "id", "reference", "outcome", "latest_id", *_LISTED, named=True
    )
    if search := fold(request.POST.get("search", "")):
        found = found.filter(reference_key__contains=search)
    if request.POST.get("waiting"):
        found = found.filter(outcome="")
    page, older = newest(found, "latest_id", request.POST.get("before"))
    action = "searched the patients" if search else "listed the patients"
    record_list(request.user, action, [case.id for case in page])
    return render(request, "patients/list.html", {"rows": [_row(case) for case in page], "older": older})


def _row(case: Any) -> dict[str, str]:
    outcome = stored_model(case.model).outcome
    return {
        "number": str(case.id),
        "reference": case.reference,
        "title": case.title,
        "figure": figure(case.predicted, outcome),
        "level": "" if outcome.kind == "binary" else case.level,
        "outcome": level_words(case.outcome, outcome.levels),
        "saved": when(case.created),
    }


def _unless_erased(case: Case) -> Case:
    if case.erased:
        raise Gone(
            _("This patient's record has been erased"), _("Nothing can be saved to it, or read from it.")
        )
    return case


def _case(case_id: int) -> tuple[Case, Assessment]:
    records = Case.with_erased.select_related("study__live", "latest__version")
    case = _unless_erased(
        get_object_or_404(records.defer("study__description", "study__settings"), pk=case_id)
    )
    assert case.latest
    return case, case.latest


def _record_of(case: Case, latest: Assessment) -> dict[str, Any]:
    """For `patients/record.html`."""
    model, saved = model_of(latest.version), case.assessments.select_related("version", "author")
    return {
        "history": [(one, model_of(one.version).outcome) for one in saved],
        "confirmation": Confirmation(model),
        "asked": model.outcome,
    }


def case(request: Request, case_id: int) -> HttpResponse:
    case, latest = _case(case_id)
    # A form that was sent comes back with its values, even if it cannot be saved.
    if (case.outcome or case.study.live is None) and request.method != "POST":
        return redirect("assessment", latest.pk)
    record(request.user, "saw a patient", case)
    return assess(request, case, _record_of(case, latest))


def assessment(request: Request, assessment_id: int) -> HttpResponse:
    records = Assessment.objects.select_related("case__study", "version").defer("case__study__description")
    saved = get_object_or_404(records, pk=assessment_id)
    _unless_erased(saved.case)
    record(request.user, "saw an assessment", saved.case, f"assessment {saved.pk}")
    advice = Advice(model_of(saved.version), saved.entries, saved.unavailable)
    same = reproduces(saved)
    # What the clinician was told stands, whatever a later Workup would say.
    advice.prediction = saved.prediction
    context = {"saved": saved, "case": saved.case, "study": saved.case.study, "advice": advice, "same": same}
    more = _record_of(saved.case, saved.case.latest or saved)
    return render_advice(request, "patients/assessment.html", context | more)


@require_POST
def confirm(request: Request, case_id: int) -> HttpResponse:
    case, latest = _case(case_id)
    form = Confirmation(model_of(latest.version), request.POST)
    if form.needs_checking:
        record(request.user, "saw a patient", case)
        return render(request, "patients/check_answer.html", {"case": case, "form": form})
    with telling_faults(request):
        if "withdraw" in request.POST:
            if case.confirmed and request.POST["withdraw"] not in ("", case.confirmed.isoformat()):
                raise WorkupError(_recorded_meanwhile(case, form.model.outcome))
            cases.withdraw(case, request.user)
        elif form.is_valid() and case.outcome:
            if form.cleaned_data["answer"] != case.outcome:
                raise WorkupError(_recorded_meanwhile(case, form.model.outcome))
            messages.info(request, _("The diagnosis is recorded."))
        elif form.is_valid():
            cases.confirm(case, form.model.outcome, form.cleaned_data["answer"], request.user)
            messages.success(request, _("The diagnosis is recorded."))
        else:
            messages.error(request, str(form.errors["answer"][0]))
    return redirect("case", case.pk)


def _recorded_meanwhile(case: Case, outcome: Outcome) -> str:
    answer = f"{level_words(case.outcome, outcome.levels)} {outcome.unit}".strip()
    said = _("%(person)s has recorded “%(answer)s” meanwhile, and that stands. To change it, withdraw it.")
    return said % {"person": case.confirmed_by, "answer": answer}


@require_POST
def erase(request: Request, case_id: int) -> HttpResponse:
    cases.erase(_case(case_id)[0], request.user)
    messages.success(request, _("The patient is erased. Earlier backups still hold the record."))
    return redirect("patients")
