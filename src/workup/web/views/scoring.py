"""Scoring a file of patients. Nothing of the file is kept."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import render

from workup.web.access import Request
from workup.web.audit_log import record
from workup.web.forms.fields import uploaded
from workup.web.forms.files import PatientsFile, ScoringOptions
from workup.web.scoring import ScoredFile
from workup.web.storage import model_of
from workup.web.views.common import download, posted, telling_faults, with_live_model


def score(request: Request, study_id: int) -> HttpResponseBase:
    study, version = with_live_model(study_id)
    model = model_of(version)
    form, reading = PatientsFile(posted(request), request.FILES or None), ScoringOptions(posted(request))
    context: dict[str, Any] = {"study": study, "version": version, "model": model}
    context |= {"form": form, "reading": reading}
    if form.is_valid() and reading.is_valid():
        with telling_faults(request, lambda text: context.update(fault=text)), uploaded(form) as path:
            scored = ScoredFile(model, path, reading.flags())
            detail = f"{scored.count} rows, model version {version.number}"
            record(request.user, "scored a file", study, detail)
            match request.POST.get("download"):
                case "csv":
                    return download(scored.csv(), "predictions.csv")
                case "xlsx":
                    return download([scored.workbook()], "predictions.xlsx")
            context |= {"scored": scored, "names": model.kind.column_names(model.outcome.levels)}
    return render(request, "diagnose/score.html", context)
