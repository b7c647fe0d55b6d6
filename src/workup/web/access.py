"""Who may open what, and what a browser may do with it."""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

from django.contrib.auth import logout
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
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


class Request(HttpRequest):
    """One that `only_for` has let through."""

    user: Person


def only_for(role: Role, view: View, *, keeps_awake: bool = True) -> View:
    """A page that a browser asks for by itself must not keep a deserted session alive."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        now, session = int(time.time()), request.session
        if request.user.is_authenticated and now - session.setdefault("began", now) > LONGEST_SESSION:
            logout(request)
        if not isinstance(request.user, Person):
            if "HX-Request" in request.headers:
                return HttpResponseClientRedirect(reverse("sign-in"))
            return redirect_to_login(request.path if request.method == "GET" else "/")
        if request.user.role < role:
            raise PermissionDenied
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
