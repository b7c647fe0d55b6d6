"""Taking turns at something, in the order of asking.

A model's advice is worked out so. Python runs one thread at a time in any case, and letting all compete would make
each wait for the others and hold up the pages that need no advice. A slow model holds up only its own users.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from weakref import WeakKeyDictionary

_last: "WeakKeyDictionary[object, Lock]" = WeakKeyDictionary()
"""What the latest to ask for each thing holds until they are done, and the next will wait for."""
_joining = Lock()


@contextmanager
def turn_at(thing: object) -> Iterator[None]:
    """A plain lock would let a newcomer pass those who wait."""
    own = Lock()
    with own:
        with _joining:
            ahead, _last[thing] = _last.get(thing, Lock()), own
        with ahead:
            yield
