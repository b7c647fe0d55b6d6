"""What a browser may need again shortly, kept so that only that browser can have it read.

Each item is encrypted with a key made from the browser's CSRF cookie and a ticket, neither of which the server
keeps. Items lie in the table of sessions, whose terms they share: they expire, and no backup holds them.
"""

import json
from base64 import urlsafe_b64encode
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac


class Sealed:
    """One item, for one person at one address in one browser."""

    def __init__(self, request: HttpRequest, ticket: str) -> None:
        owner = json.dumps([request.META.get("CSRF_COOKIE"), request.user.pk, request.path, ticket])
        material = salted_hmac("sealed", owner, algorithm="sha512").digest()
        self._cipher = Fernet(urlsafe_b64encode(material[:32]))
        self._name = f"sealed:{material[32:48].hex()}"

    def read(self) -> Any:
        """None if there is no such item, or no longer."""
        row = Session.objects.filter(pk=self._name, expire_date__gt=timezone.now()).first()
        return json.loads(self._cipher.decrypt(row.session_data)) if row else None

    @transaction.atomic
    def write(self, content: Any) -> None:
        now = timezone.now()
        Session.objects.filter(expire_date__lte=now).delete()
        text = self._cipher.encrypt(json.dumps(content).encode()).decode()
        Session(self._name, text, now + settings.IDLE_LIMIT).save()
