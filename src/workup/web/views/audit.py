"""Reading the audit log."""

from django.http import HttpResponse
from django.shortcuts import render

from workup.web.access import Request
from workup.web.audit_log import lines, listed_in, record, who
from workup.web.forms.audit import LogChoice
from workup.web.models import Event
from workup.web.views.common import newest


def audit(request: Request) -> HttpResponse:
    form = LogChoice(request.GET)
    if not form.is_valid():
        return render(request, "people/audit.html", {"form": form})
    chosen = form.conditions()
    # A long span of days has to be sorted, which is quick while only the numbers are read.
    found, older = newest(lines(**chosen).values_list("id", named=True), "id", request.GET.get("before"))
    numbers = [line.id for line in found]
    events = Event.objects.select_related("author", "study").defer("study__description", "study__settings")
    listed = {} if chosen["case"] else listed_in(numbers)
    record(request.user, "saw the audit log")
    rows = [(event, who(event), listed.get(event.pk)) for event in events.filter(pk__in=numbers)]
    context = {"form": form, "rows": rows, "older": older, "case": chosen["case"]}
    return render(request, "people/audit.html", context)
