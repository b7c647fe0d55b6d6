"""The people who may sign in."""

from django.contrib import messages
from django.contrib.auth import login
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.crypto import constant_time_compare

from workup.web.access import Request
from workup.web.audit_log import record
from workup.web.forms.people import FirstAdministrator, NewPerson, PersonChange
from workup.web.models import Person, Role
from workup.web.people import change, first_link, password_link, standing
from workup.web.secret_pages import SecretPage
from workup.web.views.common import posted, telling_faults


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


def _link_page(request: Request, person: Person) -> HttpResponse:
    with telling_faults(request):
        path = password_link(person, request.user)
        context = {"person": person, "link": request.build_absolute_uri(path)}
        return SecretPage(render(request, "people/link.html", context), link=path)
    return redirect("person", person.pk)


def people(request: Request) -> HttpResponse:
    form = NewPerson(posted(request))
    if request.method == "POST":
        with transaction.atomic():
            if form.is_valid():
                form.instance.set_unusable_password()
                person = form.save()
                record(request.user, "added a person", detail=f"{person.username}, {standing(person)}")
                return _link_page(request, person)
    return render(request, "people/list.html", {"form": form, "people": Person.objects.order_by("username")})


def person(request: Request, person_id: int) -> HttpResponse:
    if request.method == "POST":
        return _save(request, person_id)
    return _page(request, PersonChange(get_object_or_404(Person, pk=person_id)))


def _page(request: Request, form: PersonChange) -> HttpResponse:
    return render(request, "people/person.html", {"form": form, "person": form.person})


@transaction.atomic
def _save(request: Request, person_id: int) -> HttpResponse:
    person = get_object_or_404(Person, pk=person_id)
    if "link" in request.POST and "role" not in request.POST:
        return _link_page(request, person)
    form = PersonChange(person, request.POST)
    if not form.is_valid():
        return _page(request, form)
    if clashes := form.clashes():
        messages.error(
            request,
            f"Nothing was saved. Since this page was opened, someone else changed the same: {clashes}. "
            "Your changes are below. Save again to replace theirs.",
        )
        return _page(request, PersonChange(person, edits=form.edits()))
    with telling_faults(request, lambda fault: form.add_error(None, fault)):
        changed = change(person_id, form.edits(), request.user)
    if form.errors:
        return _page(request, form)
    if form.edits():
        messages.success(request, f"Your changes to {changed.username} are saved.")
    if theirs := form.changed_elsewhere():
        messages.warning(request, f"Changed elsewhere since the page was opened, and kept: {theirs}.")
    if "link" in request.POST:
        return _link_page(request, changed)
    return redirect("people" if changed != request.user else "home")
