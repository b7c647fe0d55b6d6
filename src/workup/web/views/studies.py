"""Studies: a file, its settings, and fitting."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from workup import examples
from workup.web import jobs, studies
from workup.web.access import Request
from workup.web.audit_log import record
from workup.web.examples import add_example
from workup.web.forms.fields import uploaded
from workup.web.forms.files import ModelFile, NewStudy, PatientsFile
from workup.web.forms.study import FitForm, StudyForms
from workup.web.models import Study
from workup.web.views.common import posted, telling_faults, whole


def listing(request: Request) -> HttpResponse:
    form = NewStudy(posted(request), request.FILES or None)
    if form.is_valid():
        with uploaded(form) as table:
            return redirect("study", studies.create(form.cleaned_data["title"], table, request.user, {}).pk)
    found = Study.objects.select_related("live").order_by("title")
    context = {
        "studies": found.annotate(candidates=Count("versions", filter=Q(versions__approved=None))),
        "form": form,
        "model_form": ModelFile(auto_id="model_%s"),
        "examples": examples.NAMES,
    }
    return render(request, "studies/list.html", context)


@require_POST
def example(request: Request) -> HttpResponse:
    if (name := request.POST.get("name", "")) not in examples.NAMES:
        raise Http404
    return redirect("study", add_example(name, request.user).pk)


def study(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    form = StudyForms(study, posted(request) if study.data_id else None)
    revision, seen = study.revision, whole(request.POST.get("revision")) or 0
    if form.question.is_bound:
        if (settings := form.settings()) is None:
            revision = seen
            messages.error(request, "Nothing was saved. Correct the marked boxes.")
        else:
            with telling_faults(request):
                studies.revise(study, seen, form.question.cleaned_data["title"], settings, request.user)
                messages.success(request, "Saved, and checked again.")
                return redirect("study", study.pk)
    record(request.user, "saw a study", study)
    context = {"study": study, "form": form, "audit": study.description, "file_form": PatientsFile()}
    return render(request, "studies/study.html", context | {"revision": revision})


@require_POST
def replace_data(request: Request, study_id: int) -> HttpResponse:
    study, form = get_object_or_404(Study, pk=study_id), PatientsFile(request.POST, request.FILES)
    with telling_faults(request):
        if "remove" in request.POST:
            studies.replace_data(study, None, request.user)
        else:
            with uploaded(form) as table:
                studies.replace_data(study, table, request.user)
    return redirect("study", study.pk)


@require_POST
def fit(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study.objects.exclude(data=None), pk=study_id)
    form = FitForm(study, request.POST)
    with telling_faults(request):
        if form.is_valid():
            given = form.cleaned_data
            jobs.order_fit(study, request.user, form.flags(), rules=given["rules"], cases=given["cases"])
        for name, errors in form.errors.items():
            messages.error(request, f"{form[name].label}: {errors[0]}")
    return redirect("models", study.pk)


def progress(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    job = study.jobs.first()
    if job and job.is_open:
        return render(request, "models/progress.html", {"study": study, "job": job})
    return HttpResponseClientRefresh()


@require_POST
def cancel(request: Request, study_id: int) -> HttpResponse:
    jobs.cancel(get_object_or_404(Study, pk=study_id), request.user)
    return redirect("models", study_id)
