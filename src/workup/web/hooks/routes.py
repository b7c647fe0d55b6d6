"""Discovery, and the service of each live model."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from ninja.security import HttpBearer

from workup.api import Model
from workup.web.assessment import Advice
from workup.web.audit_queue import record_call
from workup.web.calls import InPath, Refusal, json_service, live, reply
from workup.web.entries import Field
from workup.web.hooks.callers import caller_of
from workup.web.hooks.cards import card
from workup.web.hooks.chart import Chart, Reading
from workup.web.hooks.fhir import HookCall
from workup.web.hooks.sources import PATIENT_KEY, PATIENT_QUERY, sources_of, uncoded
from workup.web.hooks.values import Unusable, check_possible
from workup.web.models import Caller, Study
from workup.web.storage import model_of
from workup.web.turns import turn_at
from workup.web.versions import live_studies


class Call(HttpRequest):
    """One that `_SignedJwt` has let through."""

    auth: Caller


def address_of(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


class _SignedJwt(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Caller:
        return caller_of(token, address_of(request, request.path))


services = json_service(urls_namespace="hooks", auth=_SignedJwt(), openapi_url=None)


@services.get("/cds-services")
def discovery(request: Call) -> HttpResponse:
    offered = []
    for study, version in live_studies():
        model = model_of(version)
        sources = sources_of(study.pk, model)
        service = {
            "hook": "patient-view",
            "id": f"model-{study.pk}",
            "title": study.title,
            "description": f"Estimates “{model.outcome.label}”, and advises the next test.",
            "usageRequirements": _requirements(uncoded(sources, model)),
            "prefetch": {PATIENT_KEY: PATIENT_QUERY} | {one.key: one.query for one in sources if one.query},
        }
        offered.append(service)
    return reply({"services": offered})


def _requirements(unread: str) -> str:
    wanted = "Send the prefetch, as this service fetches nothing."
    if unread:
        wanted += f" It gives no result until Workup's administrator sets codes for: {unread}."
    return wanted


def _advice(model: Model, readings: list[Reading]) -> Advice:
    """No one is at a form to correct an impossible value, so it is set aside, and the card says so."""
    fields = []
    for place, (variable, reading) in enumerate(zip(model.variables, readings, strict=True)):
        if reading.value:
            try:
                check_possible(
                    reading.value, reading.source, model.reader.read_cell(place, reading.value.cell)
                )
            except Unusable as reason:
                reading.doubt, reading.value = str(reason), None
        fields.append(Field(variable, "", variable.unit, reading.value.cell if reading.value else None))
    return Advice(model, fields)


def _check_prefetch(call: HookCall, model: Model, readings: list[Reading]) -> None:
    """Gaps in other than required inputs are for the card to name, unless nothing at all was prefetched."""
    unanswered = [r.source for r in readings if r.source.query and not (r.value or r.doubt or r.was_searched)]
    needed = [one for one in unanswered if one.variable.name in model.use.required or not call.prefetch]
    if needed:
        raise Refusal(412, {f"prefetch.{one.key}": f"Send the result of {one.query}." for one in needed})


@services.post("/cds-services/model-{model_id}")
def patient_view(request: Call, model_id: InPath, call: HookCall) -> HttpResponse:
    _version, number, model = live(model_id)
    study, sources = Study.objects.only("title").get(pk=model_id), sources_of(model_id, model)
    chart, cards = Chart(call, sources, timezone.now()), []
    # Not by Accept-Language, which is that of a server and not of whoever reads the card.
    with translation.override(request.auth.language):
        readings = [chart.read(source) for source in sources]
        _check_prefetch(call, model, readings)
        if not chart.has_died:
            name = _("%(title)s, version %(number)s") % {"title": study.title, "number": number}
            with turn_at(model):
                cards = [card(_advice(model, readings), readings, call.context, name, chart.now)]
    details = [
        request.auth.name,
        call.context.practitioner,
        f"call {call.hook_instance}",
        f"model version {number}",
    ]
    record_call(None, "answered a CDS Hooks call", model_id, ", ".join(filter(None, details)))
    return reply({"cards": cards})
