"""A form that is sent twice does its work once, and Back or a reload never sends one again.

Django masks the CSRF token anew for each page. So two requests with the same token and the same contents are one
press of one button, and no form needs a field of its own for this.
"""

import json
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from hashlib import sha256
from threading import Lock
from typing import Any
from urllib.parse import urljoin
from weakref import WeakValueDictionary

from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect, QueryDict
from django.template.response import SimpleTemplateResponse
from django.utils.crypto import salted_hmac

from workup.web.access import TOKEN_FIELD, View
from workup.web.sealed import Sealed
from workup.web.secret_pages import SecretPage, if_lapsed
from workup.web.site import is_shared

_WORK = re.compile(r'(INSERT( OR \w+)? INTO|UPDATE|DELETE FROM) "web_(?!event"|sighting")')
"""A change to any record but the audit log, which also notes what was only seen."""

_under_way: "WeakValueDictionary[str, Lock]" = WeakValueDictionary()
_joining = Lock()


def once(view: View) -> View:
    """A second press gets the first one's answer. One that was refused did no work, and is tried afresh."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if request.method == "GET":
            return _revisit(request, lambda: view(request, **arguments))
        if TOKEN_FIELD not in request.POST or "HX-Request" in request.headers:
            return view(request, **arguments)
        ticket = _ticket(request)
        first = Sealed(request, ticket)
        with _alone(ticket):
            if answer := first.read():
                response = _repeat(request, answer)
            else:
                response, answer = _press(request, lambda: view(request, **arguments))
                if answer:
                    first.write(answer)
        if answer and not answer["location"] and _enters_history(request):
            return _redirect_with(request, "shown", ticket)
        return response

    return guarded


def revisitable(view: View) -> View:
    """For a view that only reads what is posted. A browser gets an address that asks the same again."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if request.method == "POST" and _enters_history(request):
            ticket = secrets.token_hex(16)
            Sealed(request, ticket).write(request.POST.urlencode())
            return _redirect_with(request, "asked", ticket)
        if request.method == "GET" and "asked" in request.GET:
            request.POST = QueryDict(Sealed(request, request.GET["asked"]).read())
        return view(request, **arguments)

    return guarded


def _revisit(request: HttpRequest, respond: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    if "shown" in request.GET and (answer := Sealed(request, request.GET["shown"]).read()):
        return _page_again(request, answer)
    response = respond()
    if response.status_code == 405 and _enters_history(request):
        # Back, a reload or a language button has led to an address that only takes a form.
        return HttpResponseRedirect(urljoin(request.path, ".."))
    return response


def _ticket(request: HttpRequest) -> str:
    contents = sha256(json.dumps([request.get_full_path(), list(request.POST.lists())]).encode())
    for _, files in request.FILES.lists():
        for file in files:
            for chunk in file.chunks():
                contents.update(chunk)
            file.seek(0)
    return salted_hmac("press", contents.digest(), algorithm="sha256").hexdigest()[:32]


@contextmanager
def _alone(ticket: str) -> Iterator[None]:
    """The second press waits for the first, on whichever server that is."""
    with _joining:
        lock = _under_way.setdefault(ticket, Lock())
    database: Any = connection
    with lock, database.alone(int(ticket[:15], 16)) if is_shared() else nullcontext():
        yield


def _press(
    request: HttpRequest, respond: Callable[[], HttpResponseBase]
) -> tuple[HttpResponseBase, dict[str, Any] | None]:
    """The response and, if work was done, all that it takes to give it again."""
    worked = False

    def watch(execute: Callable[..., Any], statement: str, *more: Any) -> Any:
        nonlocal worked
        worked = worked or bool(_WORK.match(statement))
        return execute(statement, *more)

    earlier = _waiting_messages(request)
    with connection.execute_wrapper(watch):
        response = respond()
    if isinstance(response, SimpleTemplateResponse):
        response.render()
    said = [message for message in _waiting_messages(request) if message not in earlier]
    refused = response.status_code >= 400 or any(message.level == messages.ERROR for message in said)
    if refused or not worked or not isinstance(response, HttpResponse):
        return response, None
    location = response.get("Location")
    return response, {
        "location": location,
        "page": response.text,
        "secret": response.secret if isinstance(response, SecretPage) else {},
        "messages": [(message.level, str(message)) for message in said] if location else [],
    }


def _repeat(request: HttpRequest, answer: dict[str, Any]) -> HttpResponseBase:
    waiting = _waiting_messages(request)
    for level, text in answer["messages"]:
        if Message(level, text) not in waiting:
            messages.add_message(request, level, text)
    return HttpResponseRedirect(answer["location"]) if answer["location"] else _page_again(request, answer)


def _page_again(request: HttpRequest, answer: dict[str, Any]) -> HttpResponse:
    return if_lapsed(request, answer.get("secret", {})) or HttpResponse(answer["page"])


def _waiting_messages(request: HttpRequest) -> list[Message]:
    """Looking at them does not count as showing them."""
    store: Any = messages.get_messages(request)
    shown, found = store.used, list(store)
    store.used = shown
    return found


def _enters_history(request: HttpRequest) -> bool:
    return request.headers.get("Sec-Fetch-Dest") == "document"


def _redirect_with(request: HttpRequest, name: str, ticket: str) -> HttpResponse:
    query = request.GET.copy()
    query[name] = ticket
    return HttpResponseRedirect(f"{request.path}?{query.urlencode()}")
