"""A person's tokens for the JSON API. An administrator sees and may revoke everyone's."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from workup.web.access import Request
from workup.web.models import Role, Token
from workup.web.tokens import issue, revoke
from workup.web.views.common import telling_faults, whole


class _NewToken(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Token
        fields = ("name", "role")


def tokens(request: Request) -> HttpResponse:
    person, secret = request.user, ""
    visible = Token.objects.all() if person.is_administrator else person.tokens.all()
    if "revoke" in request.POST:
        with telling_faults(request):
            revoke(visible, whole(request.POST["revoke"]), person)
        return redirect("tokens")
    form = _NewToken(request.POST or None)
    roles = [(role.value, role.label) for role in Role if role <= person.role]
    form.fields["role"] = forms.TypedChoiceField(choices=roles, coerce=int)
    if form.is_valid():
        secret = issue(person, form.cleaned_data["name"], Role(form.cleaned_data["role"]), person)
    context = {"form": form, "secret": secret, "tokens": visible.select_related("person")}
    return render(request, "connections/tokens.html", context)
