"""The bedside: one patient's form and result, and a file of patients."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from workup import api
from workup.errors import WorkupError
from workup.model.predictions import as_frame
from workup.tables.cells import tidy
from workup.tables.write import write_table
from workup.web import cases
from workup.web.access import Request
from workup.web.assessment import Advice
from workup.web.audit import record
from workup.web.entries import Entries, Field
from workup.web.forms.fields import on_disk
from workup.web.forms.files import PatientsFile, ScoringOptions
from workup.web.models import Case, ModelVersion, Study
from workup.web.storage import model_of
from workup.web.views.common import download, telling_faults, whole


def home(request: Request) -> HttpResponse:
    studies = Study.objects.exclude(live=None).select_related("live").defer("description", "settings")
    offered = [(study, model_of(study.live)) for study in studies.order_by("title") if study.live]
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


def _live(study: Study) -> ModelVersion:
    if study.live is None:
        raise Http404
    return study.live


def _study(study_id: int) -> Study:
    return get_object_or_404(
        Study.objects.select_related("live").defer("description", "settings"), pk=study_id
    )


@require_POST
def preview(request: Request, study_id: int) -> HttpResponse:
    study = _study(study_id)
    if study.live is None or whole(request.POST.get("version")) != study.live_id:
        return render(request, "diagnose/changed.html")
    advice = Advice(model_of(study.live), _typed(request.POST), request.POST.getlist("unavailable"))
    return render(request, "diagnose/preview.html", {"advice": advice, "study": study})


def new_patient(request: Request, study_id: int) -> HttpResponse:
    study = _study(study_id)
    return assess(
        request, Case(study=study, reference=tidy(request.POST.get("reference", ""))), _live(study), {}
    )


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
            if not 0 < len(case.reference) <= 100:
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
    return render(request, "diagnose/form.html", context)


def score(request: Request, study_id: int) -> HttpResponse:
    """Nothing of the file is kept."""
    study = _study(study_id)
    version, data = _live(study), request.POST if request.method == "POST" else None
    form, reading = PatientsFile(data, request.FILES or None), ScoringOptions(data)
    context: dict[str, Any] = {"study": study, "form": form, "reading": reading, "model": model_of(version)}
    if form.is_valid() and reading.is_valid():
        with TemporaryDirectory() as folder, telling_faults(request, lambda text: context.update(fault=text)):
            path = on_disk(form.cleaned_data["file"], folder)
            table, findings = _scored(model_of(version), path, reading.flags())
            record(
                request.user, "scored a file", study, f"{table.height} rows, model version {version.number}"
            )
            if (ending := request.POST.get("download")) in ("csv", "xlsx"):
                write_table(table, out := Path(folder, "out", f"predictions.{ending}"))
                return download(out.read_bytes(), out.name)
            context |= {
                "findings": findings,
                "count": table.height,
                "refused": table["refused"].count(),
                "warned": table["warning"].count(),
                "names": model_of(version).kind.column_names(model_of(version).outcome.levels),
                "rows": table.head(20).rows(named=True),
            }
    return render(request, "diagnose/score.html", context)


def _scored(model: api.Model, path: Path, flags: dict[str, Any]) -> tuple[pl.DataFrame, list[str]]:
    patients = model.reader.read(path, **flags)
    refusals = dict(patients.refusals)
    for variable, values in zip(model.variables, patients.values, strict=True):
        for row in np.flatnonzero(np.isnan(values)).tolist() if variable.name in model.use.required else ():
            refusals.setdefault(row, f"{variable.name}: the study requires it")
    table = as_frame(model.columns_for(replace(patients, refusals=refusals)))
    return table, [finding.message for finding in patients.findings]
