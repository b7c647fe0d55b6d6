"""A study's models: comparing, approving, going back."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from workup import api
from workup.model.fingerprint import sources
from workup.report.wording import METRICS, rounder, span
from workup.web import knowledge, learning, overlap, versions
from workup.web.access import Request
from workup.web.audit_log import record
from workup.web.forms.fields import uploaded
from workup.web.forms.files import ModelFile
from workup.web.forms.study import FitForm
from workup.web.models import ModelVersion, Study
from workup.web.pedigree import base_of, learned_by, pedigree_of
from workup.web.storage import content_of, model_of
from workup.web.views.common import document, download, telling_faults, whole

_MOST_COMPARED = 5_000


def _figures(
    shown: Sequence[ModelVersion], metrics: Sequence[Mapping[str, Any]]
) -> list[tuple[str, str, list[Any]]]:
    """Each headline metric with its meaning, then each model's estimate and interval."""
    rows = []
    for name in dict.fromkeys(name for version in shown for name in model_of(version).kind.headline):
        figures = [versions.interval_of(one.get(name)) for one in metrics]
        if first := next(filter(None, figures), None):
            rounded = rounder(name, first)
            cells = [(rounded(one.estimate), span(rounded, one)) if one else ("–", "") for one in figures]
            rows.append((*METRICS[name], cells))
    return rows


def _side_by_side(request: Request, study: Study) -> list[ModelVersion]:
    """The live model, and the one asked for or else a newer candidate."""
    asked = whole(request.GET.get("version"))
    other = study.versions.filter(**({"number": asked} if asked else {})).first()
    if other and not asked and other.approved:
        other = None
    shown = list(dict.fromkeys(filter(None, (study.live, other))))
    for version in shown:
        overlap.catch_up(version)
    return shown


def _update_shown(version: ModelVersion) -> dict[str, Any] | None:
    """An update's figures, beside those of the model that it started from on the same patients."""
    pedigree = pedigree_of(version)
    if pedigree.update is None:
        return None
    columns = {f"Version {version.number}": pedigree.update.metrics}
    if version.before:
        # Some resamples change a model that the whole sample leaves as it was.
        is_same = sources(model_of(version).evidence)[-2]["change"] == "none"
        after = version.before if is_same else pedigree.update.metrics
        columns = {f"Version {base_of(version).number}": version.before, f"Version {version.number}": after}
    return {
        "version": version,
        "patients": pedigree.update.patients,
        "is_changed": pedigree.is_changed,
        "headings": list(columns),
        "figures": _figures([version], list(columns.values())),
    }


def models(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    shown = _side_by_side(request, study)
    pedigrees = [pedigree_of(version) for version in shown]
    # Two updates' figures are of different patients, so the live one's are shown only if it has no others.
    detailed = [one for one in shown if one == shown[-1] or pedigree_of(one).is_changed]
    context = {
        "study": study,
        "job": study.jobs.first(),
        "form": FitForm(study, request.GET if "model" in request.GET else None),
        "shown": [(version, model_of(version)) for version in shown],
        "figures": _figures(shown, [{} if one.is_changed else one.study.metrics for one in pedigrees]),
        "pedigrees": pedigrees,
        "taught": [learned_by(version) for version in shown],
        "updates": list(filter(None, map(_update_shown, detailed))),
        "versions": study.versions.select_related("author", "knowledge").defer("knowledge__text"),
        "rules": knowledge.current(study),
    }
    return render(request, "models/models.html", context)


def on_new_cases(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    shown = _side_by_side(request, study)
    compared = [model_of(version) for version in shown]
    fair = learning.fair_to(shown).reverse()[:_MOST_COMPARED] if shown else ()
    samples = learning.samples_of(fair, [model.reader for model in compared])
    cases = samples[0].cases if samples else []
    context: dict[str, Any] = {"count": len(cases), "shown": shown}
    if cases:
        with telling_faults(request, lambda text: context.update(fault=text)):
            tested = map(api.validate, compared, (sample.cohort for sample in samples))
            context["figures"] = _figures(shown, [versions.metrics_of(one) for one in tested])
    return render(request, "models/new_cases.html", context)


@require_POST
def approve(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    number = whole(request.POST.get("version"))
    version = None if "withdraw" in request.POST else get_object_or_404(study.versions, number=number)
    with telling_faults(request):
        versions.make_live(study, version, whole(request.POST.get("live")), request.user)
        messages.success(
            request, f"Version {number} is live." if version else "Clinicians no longer see a model."
        )
    return redirect("models", study.pk)


@require_POST
def upload(request: Request) -> HttpResponse:
    with telling_faults(request), uploaded(ModelFile(request.POST, request.FILES)) as path:
        return redirect("models", versions.register(path, request.user).study_id)
    return redirect("studies")


def report(request: Request, version_id: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=version_id)
    if version.report_id is None:
        raise Http404
    record(request.user, "saw a report", version.study, f"version {version.number}")
    return document(content_of(version.report_id), "text/html")


def file(request: Request, version_id: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=version_id)
    record(request.user, "downloaded a model", version.study, f"version {version.number}")
    return download([content_of(version.file_id)], f"model-{version.number}.workup")
