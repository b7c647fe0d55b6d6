"""Discovery, and the service of each live model."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone, translation
from ninja.security import HttpBearer

from workup.api import Model
from workup.web.assessment import Advice
from workup.web.audit_queue import record_call
from workup.web.calls import InPath, Refusal, json_service, live, reply
from workup.web.entries import read_entries
from workup.web.hooks.callers import caller_of
from workup.web.hooks.cards import card
from workup.web.hooks.chart import Chart, Reading
from workup.web.hooks.fhir import HookCall
from workup.web.hooks.sources import PATIENT_QUERY, sources_of, uncoded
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
            "prefetch": {"patient": PATIENT_QUERY} | {one.key: one.query for one in sources if one.query},
        }
        offered.append(service)
    return reply({"services": offered})


def _requirements(unread: str) -> str:
    wanted = "Send the prefetch, as this service fetches nothing."
    return wanted + f" It gives no result until Workup's administrator sets codes for: {unread}." * bool(
        unread
    )


def _advice(model: Model, readings: list[Reading]) -> Advice:
    """No one is at a form to correct an impossible value, so it is set aside, and the card says so."""
    entries = {one.source.variable.name: (one.text, one.unit) for one in readings}
    for field in read_entries(model.reader, entries):
        if field.error:
            del entries[field.variable.name]
    return Advice(model, entries)


@services.post("/cds-services/model-{model_id}")
def patient_view(request: Call, model_id: InPath, call: HookCall) -> HttpResponse:
    _, number, model = live(model_id)
    study, chart = Study.objects.only("title").get(pk=model_id), Chart(call, timezone.now())
    readings = [chart.read(source) for source in sources_of(model_id, model)]
    unasked = [r.source for r in readings if r.source.query and not (r.text or r.doubt)]
    unasked = [source for source in unasked if not chart.was_searched(source)]
    # Other gaps are for the card to name, unless nothing at all was prefetched.
    needed = [one for one in unasked if one.variable.name in model.use.required or not call.prefetch]
    if needed:
        raise Refusal(412, {f"prefetch.{one.key}": f"Send the result of {one.query}." for one in needed})
    cards = []
    if not (chart.patient and (chart.patient.deceased_boolean or chart.patient.deceased_date_time)):
        # A card's own sentences are English, so its numbers and answers must be too.
        with translation.override("en"), turn_at(model):
            advice = _advice(model, readings)
            cards = [card(advice, readings, chart, call.context, f"{study.title}, version {number}")]
    # A user may be the patient, whose identifier has no place in the log.
    user = [call.context.user_id] * call.context.user_id.startswith("Practitioner")
    details = [request.auth.name, *user, f"call {call.hook_instance}", f"model version {number}"]
    record_call(None, "answered a CDS Hooks call", model_id, ", ".join(details))
    return reply({"cards": cards})
