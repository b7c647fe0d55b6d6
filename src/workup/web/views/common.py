"""What several views do alike."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.defaults import page_not_found

from workup.errors import WorkupError
from workup.web.access import DOCUMENT_POLICY
from workup.web.models import ModelVersion, Study
from workup.web.sentences import without_flags
from workup.web.turns import turn_at

PAGE = 50


class Gone(Http404):
    """A page that was there. Its arguments are what became of it, and what follows from that."""


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not isinstance(exception, Gone):
        return page_not_found(request, exception)
    what, remedy = exception.args
    return render(request, "parts/fault.html", {"what": what, "remedy": remedy}, status=404)


@contextmanager
def telling_faults(request: HttpRequest, tell: Callable[[str], Any] | None = None) -> Iterator[None]:
    """A fault in the input ends the block, and is shown at the head of the next page."""
    try:
        yield
    except WorkupError as error:
        tell(without_flags(error)) if tell else messages.error(request, without_flags(error))


def posted(request: HttpRequest) -> QueryDict | None:
    """What binds a form."""
    return request.POST if request.method == "POST" else None


def bedside_study(study_id: int) -> Study:
    return get_object_or_404(
        Study.objects.select_related("live").defer("description", "settings"), pk=study_id
    )


def live_model(study: Study) -> ModelVersion:
    if study.live:
        return study.live
    if study.previous_id:
        raise Gone(_("The model has been taken out of use"), _("Try again once a model is live."))
    raise Http404


def with_live_model(study_id: int) -> tuple[Study, ModelVersion]:
    study = bedside_study(study_id)
    return study, live_model(study)


def render_advice(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """The template asks for the parts of `advice` that it shows, so they are worked out here."""
    advice = context["advice"]
    with turn_at(advice.model) if advice.has_result else nullcontext():
        return render(request, template, context)


def whole(text: Any) -> int | None:
    """A record's number from a form or a query."""
    return int(text) if isinstance(text, str) and text.isdecimal() and len(text) < 18 else None


def newest(records: QuerySet[Any, Any], order: str, before: Any) -> tuple[list[Any], int | None]:
    """A page, and where the next starts. Unlike an offset, this costs the same however long the list is."""
    if start := whole(before):
        records = records.filter(**{f"{order}__lt": start})
    found = list(records.order_by(f"-{order}")[: PAGE + 1])
    return found[:PAGE], getattr(found[PAGE - 1], order) if len(found) > PAGE else None


def document(content: bytes | str, kind: str) -> HttpResponse:
    return HttpResponse(
        content, f"{kind}; charset=utf-8", headers={"Content-Security-Policy": DOCUMENT_POLICY}
    )


def download(parts: Iterable[bytes | str], name: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, name)
    response = StreamingHttpResponse(
        parts, "application/octet-stream", headers={"Content-Disposition": disposition}
    )
    # A page is told nothing of a download. By this its script knows that the wait is over.
    response.set_cookie(
        "workup_download", "begun", max_age=10, secure=settings.SESSION_COOKIE_SECURE, samesite="Strict"
    )
    return response
