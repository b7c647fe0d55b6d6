"""The administrator's part in CDS Hooks: who may call, and under which codes the record keeps each input."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from workup.errors import WorkupError
from workup.web.access import Request
from workup.web.audit import record
from workup.web.hooks.callers import public_keys
from workup.web.hooks.routes import address_of
from workup.web.hooks.sources import LOINC, Source, sources_of, uncoded, usual
from workup.web.models import Caller, Study
from workup.web.service import live_studies
from workup.web.storage import model_of
from workup.web.views.common import whole


class _NewCaller(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Caller
        fields = ("name", "issuer", "tenant", "keys")

    def clean_keys(self) -> dict[str, Any]:
        try:
            return public_keys(self.cleaned_data["keys"])
        except WorkupError as error:
            raise forms.ValidationError(str(error)) from None


def callers(request: Request) -> HttpResponse:
    if "revoke" in request.POST:
        caller = get_object_or_404(Caller, pk=whole(request.POST["revoke"]), revoked=None)
        with transaction.atomic():
            Caller.objects.filter(pk=caller.pk).update(revoked=timezone.now())
            record(request.user, "revoked a caller's keys", detail=caller.name)
        return redirect("callers")
    form = _NewCaller(
        request.POST or None, instance=Caller(author=request.user), initial={"keys": {"keys": []}}
    )
    if form.is_valid():
        with transaction.atomic():
            record(request.user, "registered a caller's keys", detail=form.save().name)
        return redirect("callers")
    services = [(study, uncoded(sources_of(study.pk, model), model)) for study, _, model in live_studies()]
    context = {"form": form, "callers": Caller.objects.all(), "services": services}
    return render(
        request, "connections/callers.html", context | {"address": address_of(request, "/cds-services")}
    )


class _Codes(forms.Form):
    codes = forms.CharField(required=False, max_length=1000)
    days = forms.IntegerField(min_value=1, max_value=36_500)

    def clean_codes(self) -> tuple[str, ...]:
        codes = self.cleaned_data["codes"].replace(",", " ").split()
        if not all(re.fullmatch(r"[0-9]{1,7}-[0-9]|[a-z]+:[^|]+\|[^|]+", code) for code in codes):
            raise forms.ValidationError("Give LOINC codes such as 2093-3, or others as system|code.")
        return tuple(code if "|" in code else f"{LOINC}|{code}" for code in codes)


def _boxes(source: Source) -> dict[str, Any]:
    codes = ", ".join(code.removeprefix(f"{LOINC}|") for code in source.codes)
    return {"codes": codes, "days": source.days}


def input_codes(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    if study.live is None:
        raise Http404
    model = model_of(study.live)
    sources = sources_of(study_id, model)
    # Boxes go by their column, so that a model approved meanwhile cannot shift codes to another input.
    rows = [
        (source, _Codes(request.POST or None, initial=_boxes(source), prefix=source.variable.name))
        for source in sources
    ]
    if all(form.is_valid() for _, form in rows):
        with transaction.atomic():
            for source, form in rows:
                _keep(study, source, form.cleaned_data["codes"], form.cleaned_data["days"])
            record(request.user, "set the codes of a model's inputs", study)
        messages.success(request, "Saved. Have each caller read the list of services again.")
        return redirect("input-codes", study_id)
    context = {"study": study, "rows": rows, "required": model.use.required}
    return render(request, "connections/codes.html", context)


def _keep(study: Study, source: Source, codes: tuple[str, ...], days: int) -> None:
    """Only what differs from the dictionary is stored."""
    default, column = usual(source.variable), source.variable.name
    if codes == default.codes and (days == default.days or not codes):
        study.input_codes.filter(column=column).delete()
    else:
        study.input_codes.update_or_create(column=column, defaults={"codes": codes, "days": days})
