"""Who may open what, and what a browser may do with it."""

import re
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

from django.contrib.auth import logout
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from workup.web.models import Person, Role

View: TypeAlias = Callable[..., HttpResponseBase]

PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
DOCUMENT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"
)
"""For a report or a drawing, which carries its own styles and must run nothing."""

LONGEST_SESSION = 12 * 3600
TOKEN_FIELD = "csrfmiddlewaretoken"


class Request(HttpRequest):
    """One that `only_for` has let through."""

    user: Person


def signed_in(request: HttpRequest) -> Person | None:
    """A session that has grown too old is ended here."""
    now = int(time.time())
    if request.user.is_authenticated and now - request.session.setdefault("began", now) > LONGEST_SESSION:
        logout(request)
    return request.user if isinstance(request.user, Person) else None


def can_be_sent_again(request: HttpRequest) -> bool:
    """Never for another site's form, nor for a file or a password, which a page cannot or must not hold."""
    return (
        request.headers.get("Origin") == f"{request.scheme}://{request.get_host()}"
        and TOKEN_FIELD in request.POST
        and not request.FILES
        and not any(re.fullmatch(r"(old_|new_)?password\d?", name) for name in request.POST)
    )


def offer_to_send_again(request: HttpRequest) -> HttpResponse:
    """For a browser without scripts. With them, a page looks at its session before it sends a form."""
    typed = [(name, one) for name, values in request.POST.lists() for one in values if name != TOKEN_FIELD]
    return render(request, "send_again.html", {"typed": typed}, status=403)


def only_for(role: Role, view: View, *, keeps_awake: bool = True) -> View:
    """A page that a browser asks for by itself must not keep a deserted session alive."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        person = signed_in(request)
        if person is None:
            if "HX-Request" in request.headers:
                return HttpResponseClientRedirect(reverse("sign-in"))
            if can_be_sent_again(request):
                return offer_to_send_again(request)
            return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")
        if person.role < role:
            raise PermissionDenied
        now, session = int(time.time()), request.session
        # Saving a session renews it. Once a minute spares most pages a write to the disk.
        if keeps_awake and now - session.get("renewed", 0) > 60:
            session["renewed"] = now
        return view(request, **arguments)

    return guarded


def private_pages(respond: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        response.setdefault("Content-Security-Policy", PAGE_POLICY)
        response["Cache-Control"] = "no-store"
        return response

    return middleware
