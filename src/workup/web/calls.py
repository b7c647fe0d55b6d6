"""What the JSON API and CDS Hooks do alike: read JSON, refuse it by field, log that, and find the live model."""

from typing import Annotated, Any, NamedTuple

from django.conf import settings
from django.core.cache import cache
from django.core.exceptions import RequestDataTooBig
from django.db import connection
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI, Path
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser
from pydantic import BaseModel, Field
from pydantic_core import from_json, to_json

from workup.api import Model
from workup.web.audit_queue import record_call
from workup.web.models import Caller
from workup.web.storage import stored_model
from workup.web.tokens import Bearer

MOST_BYTES = min(5_000_000, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
_MOST_FAULTS = 100
_STRANGERS_EVERY = 60
"""Seconds between the lines that are logged for one address."""

RecordNumber = Annotated[int, Field(ge=1, le=2**53)]
InPath = Path[RecordNumber]


class Fault(BaseModel):
    field: str = Field(description="Its path in the request, such as patient.age; empty for the whole.")
    message: str


class Faults(BaseModel):
    errors: list[Fault]


class Refusal(Exception):
    def __init__(self, status: int, faults: dict[str, str]) -> None:
        self.status, self.faults = status, faults


class Live(NamedTuple):
    version_id: int
    number: int
    model: Model


def live(study_id: int) -> Live:
    """Asked of the database at every call, as another server may have approved a model since the last."""
    # In SQL, since the ORM takes longer to compose this query than a model takes to predict.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT v.id, v.number, v.file_id FROM web_study s "
            "JOIN web_modelversion v ON v.id = s.live_id WHERE s.id = %s",
            [study_id],
        )
        found = cursor.fetchone()
    if not found:
        raise Refusal(404, {"model_id": "No live model has this number."})
    return Live(found[0], found[1], stored_model(found[2]))


def reply(content: object, status: int = 200) -> HttpResponse:
    return HttpResponse(to_json(content, inf_nan_mode="null"), "application/json", status)


def listed_faults(faults: dict[str, str]) -> list[Fault]:
    return [Fault(field=field, message=message) for field, message in faults.items()][:_MOST_FAULTS]


class _StrictJson(Parser):
    """Python's own parser takes NaN and half a character, which no database will store."""

    def parse_body(self, request: HttpRequest) -> Any:
        if len(request.body) > MOST_BYTES:
            raise RequestDataTooBig
        return from_json(request.body, allow_inf_nan=False)


def _log_refusal(request: HttpRequest, status: int) -> None:
    """By the pattern of the address, as the address itself may hold whatever the caller put there."""
    assert request.resolver_match
    what, author_id = f"{status} to {request.method} /{request.resolver_match.route}", None
    match getattr(request, "auth", None):
        case Bearer(token_id, person):
            who, author_id = f"token {token_id}", person.pk
        case Caller(name=name):
            who = name
        case _:
            address = request.META.get("REMOTE_ADDR")
            who = f"unproved, from {address}"
            # A stranger must not be able to fill a log from which nothing can be removed.
            if not cache.add(f"refused:{address}", True, _STRANGERS_EVERY):
                return
    record_call(author_id, "call refused", None, f"{what}, {who}")


def _refuse(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case ValidationError():
            # A place begins with the part of the request and the name of the view's argument.
            places = [one["loc"][2 if one["loc"][0] == "body" else 1 :] for one in error.errors]
            fields = [".".join(map(str, place)) for place in places]
            error = Refusal(422, {field: one["msg"] for field, one in zip(fields, error.errors, strict=True)})
        case HttpError(status_code=401):
            error = Refusal(401, {"Authorization": "Send a valid token, as “Bearer TOKEN”."})
        case HttpError(__cause__=RequestDataTooBig()) | RequestDataTooBig():
            error = Refusal(413, {"": f"The body is over {MOST_BYTES // 10**6} MB, which is the limit."})
        case HttpError():
            error = Refusal(error.status_code, {"": "The body is not valid JSON."})
        case Http404():
            error = Refusal(404, {"": "There is no such record."})
    _log_refusal(request, error.status)
    response = reply(Faults(errors=listed_faults(error.faults)), error.status)
    if error.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def json_service(**options: Any) -> NinjaAPI:
    service = NinjaAPI(parser=_StrictJson(), **options)
    for kind in (Refusal, ValidationError, HttpError, Http404, RequestDataTooBig):
        service.add_exception_handler(kind, _refuse)
    return service
