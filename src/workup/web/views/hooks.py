"""The administrator's part in CDS Hooks: who may call, and under which codes the record keeps each input."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from workup.web.access import Request
from workup.web.audit_log import record
from workup.web.forms.connections import Codes, NewCaller
from workup.web.hooks.routes import address_of
from workup.web.hooks.sources import set_codes, sources_of, uncoded
from workup.web.models import Caller
from workup.web.storage import model_of
from workup.web.versions import live_studies
from workup.web.views.common import posted, whole, with_live_model


def callers(request: Request) -> HttpResponse:
    if "revoke" in request.POST:
        caller = get_object_or_404(Caller, pk=whole(request.POST["revoke"]), revoked=None)
        with transaction.atomic():
            Caller.objects.filter(pk=caller.pk).update(revoked=timezone.now())
            record(request.user, "revoked a caller's keys", detail=caller.name)
        return redirect("callers")
    form = NewCaller(posted(request), instance=Caller(author=request.user), initial={"keys": {"keys": []}})
    if form.is_valid():
        with transaction.atomic():
            record(request.user, "registered a caller's keys", detail=form.save().name)
        return redirect("callers")
    models = [(study, model_of(version)) for study, version in live_studies()]
    services = [(study, uncoded(sources_of(study.pk, model), model)) for study, model in models]
    context = {"form": form, "callers": Caller.objects.all(), "services": services}
    return render(
        request, "connections/callers.html", context | {"address": address_of(request, "/cds-services")}
    )


def input_codes(request: Request, study_id: int) -> HttpResponse:
    study, version = with_live_model(study_id)
    model = model_of(version)
    rows = [(source, Codes(source, posted(request))) for source in sources_of(study_id, model)]
    if all(form.is_valid() for _, form in rows):
        with transaction.atomic():
            for source, form in rows:
                set_codes(study, source.variable, form.cleaned_data["codes"], form.cleaned_data["days"])
            record(request.user, "set the codes of a model's inputs", study)
        messages.success(request, "Saved. Have each caller read the list of services again.")
        return redirect("input-codes", study_id)
    context = {"study": study, "rows": rows, "required": model.use.required}
    return render(request, "connections/codes.html", context)
