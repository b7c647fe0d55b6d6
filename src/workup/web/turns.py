"""Advice from one model is worked out for one request at a time, in the order of asking.

Python runs one thread at a time in any case. Letting them all compete would make each wait for the others, cost
processor time in switching, and hold up the pages that need no advice.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from weakref import WeakKeyDictionary

from workup.api import Model

_last: "WeakKeyDictionary[Model, Lock]" = WeakKeyDictionary()
"""What the latest request for each model holds until it is done, and the next will wait for."""
_joining = Lock()


@contextmanager
def turn_at(model: Model) -> Iterator[None]:
    """A plain lock would let a newcomer pass those who wait. A slow model holds up only its own users."""
    own = Lock()
    with own:
        with _joining:
            ahead, _last[model] = _last.get(model, Lock()), own
        with ahead:
            yield
