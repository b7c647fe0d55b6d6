"""A person's tokens for the JSON API. An administrator sees and may revoke everyone's."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from workup.web.access import Request
from workup.web.forms.connections import NewToken
from workup.web.models import Role, Token
from workup.web.secret_pages import SecretPage
from workup.web.tokens import issue, revoke, state_of
from workup.web.views.common import posted, telling_faults, whole


def tokens(request: Request) -> HttpResponse:
    person, secret = request.user, ""
    visible = Token.objects.all() if person.is_administrator else person.tokens.all()
    if "revoke" in request.POST:
        with telling_faults(request):
            revoke(visible, whole(request.POST["revoke"]), person)
        return redirect("tokens")
    form = NewToken(person, posted(request))
    if form.is_valid():
        chosen = form.cleaned_data
        with telling_faults(request):
            secret = issue(person, chosen["name"], Role(chosen["role"]), person, chosen["days"])
    listed = [(token, state_of(token)) for token in visible.select_related("person")]
    context = {"form": form, "secret": secret, "tokens": listed}
    page = render(request, "connections/tokens.html", context)
    return SecretPage(page, token=secret) if secret else page
