"""Text that PostgreSQL cannot hold is the sender's fault, and none of the server's."""

from django.db import DataError
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.utils.deprecation import MiddlewareMixin


class RefuseNul(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, DataError) and "NUL" in str(error):
            return HttpResponseBadRequest("Text cannot hold a NUL character. Nothing was saved.")
        return None
