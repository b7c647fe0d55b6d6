"""Carrying on with a page that has outlived its session."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.utils.crypto import salted_hmac
from django.utils.functional import SimpleLazyObject

from workup.web.access import can_be_sent_again, offer_to_send_again, signed_in


def state(request: HttpRequest) -> HttpResponse:
    """A page asks before it sends a form. Asking keeps no session awake."""
    person = signed_in(request)
    name = person.username if person else ""
    return JsonResponse({"person": name, "mark": _mark(request), "token": get_token(request)})


def page_mark(request: HttpRequest) -> dict[str, object]:
    """A context processor."""
    return {"token_mark": SimpleLazyObject(lambda: _mark(request))}


def _mark(request: HttpRequest) -> str:
    """It changes when a page's CSRF tokens stop working, as they do at each sign-in."""
    get_token(request)
    return salted_hmac("mark", request.META["CSRF_COOKIE"], algorithm="sha256").hexdigest()[:16]


def stale_token(request: HttpRequest, reason: str = "") -> HttpResponse:
    if can_be_sent_again(request):
        return offer_to_send_again(request)
    return render(request, "403_csrf.html", status=403)
