"""What Django does as the application starts."""

from importlib import import_module

from django.apps import AppConfig


class Web(AppConfig):
    name = "workup.web"

    def ready(self) -> None:
        # It listens for sign-ins.
        import_module("workup.web.audit_log")
