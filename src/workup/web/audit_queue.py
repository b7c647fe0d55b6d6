"""Audit lines of calls that change nothing else. Calls that arrive together share one write to the disk."""

from threading import Lock
from typing import Any

from workup.web.models import Event

_waiting: dict[object, dict[str, Any]] = {}
_turn = Lock()


def record_call(author_id: int | None, action: str, study_id: int | None, detail: str) -> None:
    """Returns only once the line is committed, by this thread or another. Never call it in a transaction."""
    own = object()
    _waiting[own] = {"author_id": author_id, "action": action, "study_id": study_id, "detail": detail}
    with _turn:
        try:
            if own in _waiting:
                lines = _waiting.copy()
                Event.objects.bulk_create([Event(**line) for line in lines.values()])
                # If the write fails, the others' lines stay, and each of their threads tries in its turn.
                for written in lines:
                    del _waiting[written]
        finally:
            _waiting.pop(own, None)
