"""Signing in, the people who may, and the audit log."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.views import PasswordChangeView, PasswordResetConfirmView
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from workup.web.access import Request
from workup.web.audit_log import record
from workup.web.forms.people import FirstAdministrator, NewPerson, PersonChange
from workup.web.models import Event, Person, Role
from workup.web.people import first_link, link_tokens, password_link
from workup.web.views.common import newest, posted, whole


def first_start(request: HttpRequest, token: str) -> HttpResponse:
    if not constant_time_compare(request.path, first_link() or ""):
        raise Http404
    form = FirstAdministrator(posted(request), instance=Person(role=Role.ADMINISTRATOR))
    if not form.is_valid():
        return render(request, "people/first_start.html", {"form": form})
    with transaction.atomic():
        if Person.objects.exists():
            raise Http404
        person = form.save()
        record(person, "became the first administrator")
    login(request, person, "django.contrib.auth.backends.ModelBackend")
    return redirect("home")


class _NewPassword:
    template_name: Any = "people/password.html"
    success_url: Any = reverse_lazy("home")

    def form_valid(self: Any, form: Any) -> HttpResponse:
        with transaction.atomic():
            record(form.user, "set their password")
            messages.success(self.request, _("Your password is set."))
            return super().form_valid(form)  # type: ignore[misc]


class SetPassword(_NewPassword, PasswordResetConfirmView):
    token_generator = link_tokens


class ChangePassword(_NewPassword, PasswordChangeView):
    pass


def _link_page(request: Request, person: Person) -> HttpResponse:
    link = request.build_absolute_uri(password_link(person, request.user))
    return render(request, "people/link.html", {"person": person, "link": link})


def people(request: Request) -> HttpResponse:
    form = NewPerson(posted(request))
    if not form.is_valid():
        return render(
            request, "people/list.html", {"form": form, "people": Person.objects.order_by("username")}
        )
    form.instance.set_unusable_password()
    with transaction.atomic():
        person = form.save()
        record(request.user, "added a person", detail=f"{person.username}, {Role(person.role).name.lower()}")
    return _link_page(request, person)


def person(request: Request, person_id: int) -> HttpResponse:
    person = get_object_or_404(Person, pk=person_id)
    if "link" in request.POST:
        return _link_page(request, person)
    form = PersonChange(posted(request), instance=person)
    with transaction.atomic():
        if form.is_valid():
            others = Person.objects.filter(role=Role.ADMINISTRATOR, is_active=True).exclude(pk=person.pk)
            if (person.is_active and person.is_administrator) or others.exists():
                form.save()
                standing = Role(person.role).name.lower() if person.is_active else "may not sign in"
                record(request.user, "changed a person", detail=f"{person.username}, {standing}")
                return redirect("people" if person != request.user else "home")
            form.add_error(None, "This is the only administrator. Make someone else one first.")
    return render(request, "people/person.html", {"form": form, "person": person})


def audit(request: Request) -> HttpResponse:
    events = Event.objects.select_related("author", "study").defer("study__description", "study__settings")
    chosen = {name: number for name in ("author", "case") if (number := whole(request.GET.get(name)))}
    page, older = newest(events.filter(**chosen), "id", request.GET.get("before"))
    record(request.user, "saw the audit log")
    context = {
        "events": page,
        "older": older,
        "chosen": chosen,
        "people": Person.objects.order_by("username"),
    }
    return render(request, "people/audit.html", context)
