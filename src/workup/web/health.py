"""`/health/`, for a balancer or a monitor. It tells nothing of any study or patient."""

from datetime import timedelta

from django.db import Error
from django.http import HttpRequest, HttpResponseBase, JsonResponse

from workup.web import jobs
from workup.web.access import View

_PATIENCE = timedelta(minutes=1)


def health_check(respond: View) -> View:
    """Ahead of all other middleware, as a probe comes over plain HTTP and to the server's own address."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path != "/health/":
            return respond(request)
        try:
            # Patients can be diagnosed without a worker, so the lack of one does not take a server out of use.
            status, state = 200, {"database": "ok", "jobs": "stalled" if jobs.stalled(_PATIENCE) else "ok"}
        except Error:
            status, state = 503, {"database": "unreachable"}
        return JsonResponse(state, status=status, headers={"Cache-Control": "no-store"})

    return middleware
