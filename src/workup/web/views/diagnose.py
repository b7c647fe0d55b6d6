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
from workup.web.case_edits import merge, not_taken
from workup.web.entries import Entries, Field
from workup.web.models import LONGEST_REFERENCE, Case, ModelVersion, Study
from workup.web.storage import model_of, stored_model
from workup.web.versions import live_studies
from workup.web.views.common import bedside_study, live_model, render_advice, telling_faults, whole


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
        withdrawn = Study.objects.filter(pk=study_id, live=None).exists()
        return render(request, "diagnose/changed.html", {"withdrawn": withdrawn})
    advice = Advice(stored_model(digest), _typed(request.POST), request.POST.getlist("unavailable"))
    return render_advice(request, "diagnose/preview.html", {"advice": advice})


def new_patient(request: Request, study_id: int) -> HttpResponse:
    reference = tidy(request.POST.get("reference", ""))
    return assess(request, Case(study=bedside_study(study_id), reference=reference), {})


def _version_shown(case: Case, data: QueryDict) -> ModelVersion | None:
    """The model whose form was sent."""
    if (number := whole(data.get("version"))) in (None, case.study.live_id):
        return case.study.live
    return case.study.versions.exclude(approved=None).filter(pk=number or 0).first()


def assess(request: Request, case: Case, context: dict[str, Any]) -> HttpResponse:
    """The form of a new patient, or of a saved one whose results are still arriving."""
    data, posted = request.POST, request.method == "POST"
    shown, withdrawn = _version_shown(case, data), case.study.live is None
    # With no live model, a form that was sent comes back as it was, but with no result.
    version = shown if shown and withdrawn else live_model(case.study)
    entries = _typed(data) if posted else cases.entries_of(case)
    unavailable = data.getlist("unavailable") if posted or not case.latest else case.latest.unavailable
    model, doubt = model_of(version), ""
    if shown and shown != version:
        context["not_taken"] = not_taken(model_of(shown), model, cases.entries_of(case), entries)
    if posted and case.latest and whole(data.get("after")) != case.latest_id:
        seen = get_object_or_404(case.assessments, pk=whole(data.get("after")))
        merged = merge(model, seen, case.latest, entries, unavailable)
        entries, unavailable, context["changes"] = merged.entries, merged.unavailable, merged.changes
        # A press that comes twice finds only its own values saved.
        if any(change.mine.value != change.theirs.value for change in merged.changes):
            doubt = _(
                "Someone else saved results meanwhile. They are now shown with yours. Check them, and save again."
            )
    if posted and not doubt and whole(data.get("version")) != version.pk:
        doubt = _("Another model has gone live. Your values are kept. Check the result, and save again.")
        if context.get("not_taken"):
            doubt = _("Another model has gone live. Nothing is saved yet. Check the result, and save again.")
    if withdrawn:
        doubt = _(
            "The model has been taken out of use, so nothing was saved. "
            "Keep this page open, and save again once a model is live."
        )
    if case.outcome:
        doubt = _("This record has been closed meanwhile. Your changes were not saved.")
    advice = Advice(model, entries, unavailable)
    if "save" in data:
        with telling_faults(request):
            if doubt:
                raise WorkupError(doubt)
            return redirect("case", _save(request, case, version, advice).pk)
        if case.outcome or not case.pk:
            context["namesake"] = cases.find(case.study_id, case.reference)
    elif doubt:
        messages.warning(request, doubt)
    context |= {
        "study": case.study,
        "case": case,
        "version": version,
        "withdrawn": withdrawn,
        "advice": advice,
        "groups": _groups(advice),
    }
    return render_advice(request, "diagnose/form.html", context)


def _save(request: Request, case: Case, version: ModelVersion, advice: Advice) -> Case:
    """Gives the record that now holds these values."""
    if advice.faulty:
        raise WorkupError(_("Correct the marked values before saving."))
    if advice.lacking:
        names = ", ".join(field.variable.label for field in advice.lacking)
        raise WorkupError(_("Nothing was saved. These are needed first: %(names)s") % {"names": names})
    if not advice.known:
        raise WorkupError(_("Nothing was saved. Enter at least one value."))
    if not 0 < len(case.reference) <= LONGEST_REFERENCE:
        raise WorkupError(_("Enter a patient reference to save under."))
    saved = case if case.pk else cases.find(case.study_id, case.reference)
    if saved and cases.holds(saved, version, advice):
        messages.info(request, _("These values are saved already."))
        return saved
    cases.save(case, version, advice, request.user)
    messages.success(request, _("Saved."))
    return case
