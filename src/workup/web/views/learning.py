"""What confirmed cases say of a model, and learning from them."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from workup.web import jobs, updates
from workup.web.access import Request
from workup.web.models import Study
from workup.web.monitoring import TrackRecord, shifts
from workup.web.pedigree import learned_by
from workup.web.storage import model_of
from workup.web.views.common import telling_faults, whole


def track_record(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    used = study.versions.exclude(approved=None)
    version = used.filter(number=whole(request.GET.get("version")) or 0).first() or study.live or used.first()
    if version is None:
        return render(request, "models/learning.html", {"study": study})
    offer = updates.offer_for(version)
    track = TrackRecord(version)
    bands = track.by_band()
    ends = [0.0, 1.0]
    if not track.is_risk:
        ends = [
            end
            for band in bands
            for end in (*band.name, band.low, band.high, band.observed)
            if end is not None
        ]
    low, high = min(ends, default=0), max(ends, default=1)

    def place(value: float | None) -> float | None:
        return None if value is None else (value - low) / (high - low or 1)

    context = {
        "study": study,
        "version": version,
        "used": used,
        "outcome": model_of(version).outcome,
        "overall": track.overall(),
        "bands": bands,
        "months": track.by_month(),
        "shifts": shifts(version),
        "offer": offer,
        "learned": learned_by(version),
        "job": study.jobs.first(),
        "ends": (low, high),
        "points": [[*map(place, (b.predicted, b.observed, b.low, b.high))] for b in bands if b.confirmed],
    }
    return render(request, "models/learning.html", context)


@require_POST
def update(request: Request, study_id: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=study_id)
    with telling_faults(request):
        jobs.order_update(
            get_object_or_404(study.versions, number=whole(request.POST.get("version"))), request.user
        )
    return redirect("models", study.pk)
