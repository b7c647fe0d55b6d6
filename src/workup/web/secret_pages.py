"""A page with a password link or a token is shown again only while that still works."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from workup.web.people import link_works
from workup.web.tokens import bearer_of


class SecretPage(HttpResponse):
    """`secret` has the path of a `link`, or a `token`."""

    def __init__(self, page: HttpResponse, **secret: str) -> None:
        super().__init__(page.content)
        self.secret = secret


def if_lapsed(request: HttpRequest, secret: dict[str, str]) -> HttpResponse | None:
    """What to answer in place of the page."""
    if "link" in secret and not link_works(secret["link"]):
        messages.warning(
            request,
            "That password link no longer works. It was used, or cancelled by a newer link or a barring.",
        )
        return redirect("people")
    if "token" in secret and not bearer_of(secret["token"]):
        messages.warning(request, "That token no longer works.")
        return redirect("tokens")
    return None
