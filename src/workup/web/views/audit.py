"""Reading the audit log."""

from django.http import HttpResponse
from django.shortcuts import render

from workup.web.access import Request
from workup.web.audit_log import lines, listed_in, record, who
from workup.web.forms.audit import LogChoice
from workup.web.views.common import newest


def audit(request: Request) -> HttpResponse:
    form = LogChoice(request.GET)
    if not form.is_valid():
        return render(request, "people/audit.html", {"form": form})
    chosen = form.conditions()
    events = lines(**chosen).select_related("author", "study").defer("study__description", "study__settings")
    page, older = newest(events, "id", request.GET.get("before"))
    listed = {} if chosen["case"] else listed_in([event.pk for event in page])
    record(request.user, "saw the audit log")
    rows = [(event, who(event), listed.get(event.pk)) for event in page]
    context = {"form": form, "rows": rows, "older": older, "case": chosen["case"]}
    return render(request, "people/audit.html", context)
