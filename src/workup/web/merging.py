"""Three-way merging, for two people who edited the same record from the same start."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from workup.errors import WorkupError

_Result = TypeVar("_Result")
_ATTEMPTS = 10


class Conflict(WorkupError):
    """Someone else saved first."""


class Overtaken(Conflict):
    """Someone else saved between this request's reading and its writing."""


@dataclass(frozen=True)
class Clash:
    """Something that both changed, in different ways. None is a value that is absent."""

    key: Any
    mine: Any
    theirs: Any


def merge(
    base: Mapping[Any, Any], mine: Mapping[Any, Any], theirs: Mapping[Any, Any]
) -> tuple[dict[Any, Any], list[Clash]]:
    """Each value as whoever changed it left it, and mine where both did.

    A value that is a dictionary on all three sides is merged in turn, and clashes if any part of it does.
    """
    merged, clashes = {}, []
    for key in {**mine, **theirs}:
        was, my, their = base.get(key), mine.get(key), theirs.get(key)
        if my == was:
            value = their
        elif their in (was, my):
            value = my
        elif isinstance(was, dict) and isinstance(my, dict) and isinstance(their, dict):
            value, within = merge(was, my, their)
            if within:
                clashes.append(Clash(key, value, their))
        else:
            value = my
            clashes.append(Clash(key, my, their))
        if value is not None:
            merged[key] = value
    return merged, clashes


def retried(attempt: Callable[[], _Result]) -> _Result:
    """`attempt` reads, merges and writes. If it is overtaken, it merges again with what has been saved."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(Overtaken):
            return attempt()
    return attempt()
