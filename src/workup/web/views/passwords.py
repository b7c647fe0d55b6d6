"""Choosing a password: by a link, or with the old one."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import logout, update_session_auth_hash
from django.contrib.auth.views import (
    INTERNAL_RESET_SESSION_TOKEN,
    PasswordChangeView,
    PasswordResetConfirmView,
)
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from workup.web.audit_log import record
from workup.web.models import Person
from workup.web.people import link_tokens


def _keep_password(person: Person) -> None:
    """The rest of `person` was read a while ago, and they may have been barred or demoted since."""
    person.save(update_fields=["password"])
    record(person, "set their password")


class SetPassword(PasswordResetConfirmView):
    template_name = "people/password.html"
    token_generator = link_tokens

    def form_valid(self, form: Any) -> HttpResponse:
        person = form.save(commit=False)
        token = self.request.session[INTERNAL_RESET_SESSION_TOKEN]
        with transaction.atomic():
            # Hashing the password takes long enough for the link to have been used or cancelled.
            if not link_tokens.check_token(Person.objects.get(pk=person.pk), token):
                return redirect(self.request.path)
            _keep_password(person)
        # Whoever was signed in on this browser, the link's owner must not carry on as them.
        logout(self.request)
        messages.success(self.request, _("Your password is set."))
        return redirect("sign-in")


class ChangePassword(PasswordChangeView):
    template_name = "people/password.html"

    def form_valid(self, form: Any) -> HttpResponse:
        person = form.save(commit=False)
        with transaction.atomic():
            _keep_password(person)
        update_session_auth_hash(self.request, person)
        messages.success(self.request, _("Your password is set."))
        return redirect("home")
