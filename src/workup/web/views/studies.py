"""Studies: a file, its settings, and fitting."""

from functools import partial

from django.contrib import messages
from django.db.models import Count, Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from workup import examples
from workup.errors import WorkupError
from workup.web import jobs, settings_history, studies
from workup.web.access import Request
from workup.web.audit_log import record
from workup.web.examples import add_example
from workup.web.forms.fields import uploaded
from workup.web.forms.files import ModelFile, NewStudy, PatientsFile
from workup.web.forms.study import FitForm, StudyForms
from workup.web.forms.study_edits import difference, merged
from workup.web.merging import Clash, Conflict, retried
from workup.web.models import EarlierTable, Study
from workup.web.views.common import newest, posted, telling_faults, whole


def listing(request: Request) -> HttpResponse:
    form = NewStudy(posted(request), request.FILES or None)
    if form.is_valid():
        with telling_faults(request, partial(form.add_error, "file")), uploaded(form) as table:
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
    return retried(partial(_edit, request, study_id))


def _edit(request: Request, study_id: int) -> HttpResponse:
    study, data = get_object_or_404(Study, pk=study_id), posted(request)
    seen, clashes = whole(request.POST.get("revision")) or 0, list[Clash]()
    if data is not None:
        data, clashes = merged(study, settings_history.at(study, seen), data)
    form = StudyForms(study, data)
    if seen != study.revision:
        clashes += form.answers.clashes
    if data is not None and not clashes:
        if draft := form.draft():
            notes = studies.revise(study, draft, request.user)
            if form.absent:
                notes.append(
                    f"Dropped the settings of the columns that the table lacks: {', '.join(form.absent)}. "
                    "History has them."
                )
            together = " Changes made since you opened the page were kept." if seen != study.revision else ""
            _tell(request, f"Saved, and checked again.{together}", notes)
            return redirect("study", study.pk)
        messages.error(request, "Nothing was saved. Correct the marked boxes.")
    record(request.user, "saw a study", study)
    context = {"study": study, "form": form, "audit": study.description, "file_form": PatientsFile()}
    context |= {"clashes": clashes, "earlier_tables": studies.earlier_tables(study)}
    return render(request, "studies/study.html", context)


def _tell(request: Request, done: str, notes: list[str]) -> None:
    messages.success(request, done)
    for note in notes:
        messages.warning(request, note)


@require_POST
def replace_data(request: Request, study_id: int) -> HttpResponse:
    with telling_faults(request):
        retried(partial(_change_table, request, study_id))
    return redirect("study", study_id)


def _change_table(request: Request, study_id: int) -> None:
    study, asked = get_object_or_404(Study, pk=study_id), request.POST
    if asked.get("table", study.data_id or "") != (study.data_id or ""):
        now = f"is now {study.data_name}" if study.data_id else "has been removed"
        messages.warning(request, f"Since you opened the page, the table {now}. It was left so.")
    elif "remove" in asked:
        studies.remove_data(study, request.user)
    elif "delete_earlier" in asked:
        earlier = _earlier(study, asked["delete_earlier"])
        studies.delete_earlier(earlier, study, request.user)
        messages.success(request, f"The earlier table, {earlier.name}, is deleted.")
    elif "return" in asked:
        earlier = _earlier(study, asked["return"])
        _tell(request, f"The table is {earlier.name} again.", studies.return_to(earlier, study, request.user))
    else:
        with uploaded(PatientsFile(asked, request.FILES)) as table:
            _tell(
                request, f"The table is now {table.name}.", studies.replace_data(study, table, request.user)
            )


def _earlier(study: Study, number: object) -> EarlierTable:
    if (earlier := studies.earlier_tables(study).filter(pk=whole(number) or 0).first()) is None:
        raise WorkupError("That earlier table is no longer kept.")
    return earlier


def history(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    latest = settings_history.current(study)
    if request.method == "POST":
        old = get_object_or_404(study.settings_versions, number=whole(request.POST.get("version")))
        with telling_faults(request):
            if whole(request.POST.get("base")) != latest.number and difference(old, latest):
                raise Conflict("Someone else has changed the settings since you opened this page. See below.")
            notes = studies.restore(study, old, request.user)
            _tell(request, f"Restored the settings of version {old.number}.", notes)
        return redirect("settings-history", study.pk)
    page, older = newest(
        study.settings_versions.select_related("author"), "number", request.GET.get("before")
    )
    rows = [(one, difference(settings_history.at(study, one.number - 1), one)) for one in page or [latest]]
    record(request.user, "saw a study", study)
    return render(
        request, "studies/history.html", {"study": study, "rows": rows, "older": older, "latest": latest}
    )


@require_POST
def fit(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    form = FitForm(study, request.POST)
    with telling_faults(request):
        if not study.data_id:
            raise WorkupError("Nothing was fitted, because the study has no table now.")
        if form.is_valid():
            given = form.cleaned_data
            jobs.order_fit(study, request.user, form.flags(), rules=given["rules"], cases=given["cases"])
            return redirect("models", study.pk)
        for name, errors in form.errors.items():
            messages.error(request, f"{form[name].label}: {errors[0]}")
    # In the address, the options also outlast the reload that ends a fit under way.
    options = urlencode({name: request.POST.get(name, "")[:40] for name in form.fields})
    return redirect(f"{reverse('models', args=[study.pk])}?{options}")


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
