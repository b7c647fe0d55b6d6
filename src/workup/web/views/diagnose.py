"""The bedside: one patient's form and result."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from workup.errors import WorkupError
from workup.tables.cells import tidy
from workup.web import cases
from workup.web.access import Request
from workup.web.assessment import Advice
from workup.web.entries import Entries, Field
from workup.web.models import LONGEST_REFERENCE, Case, ModelVersion
from workup.web.storage import model_of, stored_model
from workup.web.versions import live_studies
from workup.web.views.common import render_advice, telling_faults, whole, with_live_model


def home(request: Request) -> HttpResponse:
    offered = sorted(
        ((study, one, model_of(one)) for study, one in live_studies()), key=lambda one: one[0].title
    )
    return render(request, "diagnose/home.html", {"offered": offered})


@dataclass(frozen=True)
class _Group:
    """Tests of one column that the study did not name share a group, which has no test of its own."""

    test: str | None
    fields: list[tuple[int, Field, str | None]]
    """Each with its place, and the test to mark as unavailable beside it."""
    optional: bool = False


def _groups(advice: Advice) -> list[_Group]:
    places = {field.variable.name: (place, field) for place, field in enumerate(advice.fields)}
    required, named, loose = advice.model.use.required, [], []
    for test in advice.model.use.tests:
        members = [places[name] for name in test.columns]
        optional = not set(test.columns) & set(required)
        if test.columns == (test.name,):
            loose.append((*members[0], test.name if optional else None))
        else:
            named.append(_Group(test.name, [(*member, None) for member in members], optional))
    groups = named + [_Group(None, sorted(loose, key=lambda one: one[0]))] * bool(loose)
    return sorted(groups, key=lambda group: min(one[0] for one in group.fields))


def _typed(data: QueryDict) -> Entries:
    texts = {name[2:]: tidy(str(data[name]))[:200] for name in data if name.startswith("v:")}
    return {name: [text, str(data.get(f"u:{name}", ""))] for name, text in texts.items() if text}


@require_POST
def preview(request: Request, study_id: int) -> HttpResponse:
    live = ModelVersion.objects.filter(
        pk=whole(request.POST.get("version")) or 0, study=study_id, study__live=F("pk")
    )
    if (digest := live.values_list("file", flat=True).first()) is None:
        return render(request, "diagnose/changed.html")
    advice = Advice(stored_model(digest), _typed(request.POST), request.POST.getlist("unavailable"))
    return render_advice(request, "diagnose/preview.html", {"advice": advice})


def new_patient(request: Request, study_id: int) -> HttpResponse:
    study, version = with_live_model(study_id)
    return assess(request, Case(study=study, reference=tidy(request.POST.get("reference", ""))), version, {})


def assess(request: Request, case: Case, version: ModelVersion, context: dict[str, Any]) -> HttpResponse:
    """The form of a new patient, or of a saved one whose results are still arriving."""
    data, posted = request.POST, request.method == "POST"
    entries = _typed(data) if posted else cases.entries_of(case)
    unavailable = data.getlist("unavailable") if posted or not case.latest else case.latest.unavailable
    doubt = ""
    if posted and whole(data.get("after")) != case.latest_id:
        seen = get_object_or_404(case.assessments, pk=whole(data.get("after")))
        entries = cases.merged(seen.entries, cases.entries_of(case), entries)
        doubt = _(
            "Someone else saved results meanwhile. They are now shown with yours. Check them, and save again."
        )
    elif posted and whole(data.get("version")) != version.pk:
        doubt = _("Another model has gone live. Your values are kept. Check the result, and save again.")
    advice = Advice(model_of(version), entries, unavailable)
    if "save" in data:
        with telling_faults(request):
            if doubt:
                raise WorkupError(doubt)
            if not 0 < len(case.reference) <= LONGEST_REFERENCE:
                raise WorkupError(_("Enter a patient reference to save under."))
            if advice.faulty:
                raise WorkupError(_("Correct the marked values before saving."))
            cases.save(case, version, advice, request.user)
            messages.success(request, _("Saved."))
            return redirect("case", case.pk)
        context["namesake"] = None if case.pk else cases.find(case.study_id, case.reference)
    elif doubt:
        messages.warning(request, doubt)
    context |= {
        "study": case.study,
        "case": case,
        "version": version,
        "advice": advice,
        "groups": _groups(advice),
    }
    return render_advice(request, "diagnose/form.html", context)
