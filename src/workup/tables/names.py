"""Finding the column or level that a user means, and naming several in a message."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

from workup.errors import WorkupError
from workup.tables.cells import key, quote

REDCAP_STATUS = "Complete?"
"""REDCap's labelled export gives every form's status this name."""


@lru_cache(maxsize=8192)
def name_key(name: str) -> str:
    """What Max HR, max_hr and max.hr have in common."""
    return re.sub(r"[\s_]|(?<!\d)\.|\.(?!\d)", "", key(name))


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quote, names[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_key = {name_key(option): option for option in known}
    return next((by_key[near] for near in get_close_matches(name_key(name), by_key, 1, cutoff)), None)


def suggestion(name: str, known: Collection[str]) -> str:
    near = nearest(name, known)
    return f"Did you mean {quote(near)}?" if near else f"Choose from {listed(known, 30)}."


def matches(name: str, known: Collection[str]) -> list[str]:
    return [name] if name in known else [option for option in known if name_key(option) == name_key(name)]


def find(name: str, known: Collection[str], absent: str) -> str:
    """The one of `known` that is meant. `absent` begins the message if none is."""
    found = matches(name, known)
    if len(found) > 1:
        raise WorkupError(f"{quote(name)} could be any of {listed(found)}. Write it exactly.")
    if not found:
        raise WorkupError(f"{absent} {quote(name)}. {suggestion(name, known)}")
    return found[0]


def rejoin(parts: Sequence[str], known: Collection[str]) -> list[str]:
    """Mend a comma-separated list that was cut inside a name such as "CHD, confirmed"."""
    with_commas = [name for name in known if "," in name]
    if not parts or not with_commas:
        return list(parts)
    longest = min(len(parts), max(name.count(",") for name in with_commas) + 1)
    taken = next((n for n in range(longest, 1, -1) if matches(", ".join(parts[:n]), with_commas)), 1)
    name = matches(", ".join(parts[:taken]), with_commas)[0] if taken > 1 else parts[0]
    return [name, *rejoin(parts[taken:], known)]


def find_all(parts: Sequence[str], known: Collection[str], absent: str) -> list[str]:
    return [find(name, known, absent) for name in rejoin(parts, known)]


def distinct_names(source: str, names: list[str]) -> list[str]:
    """A repeated name is refused, except that REDCap's labels need not differ, and are numbered."""
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if not repeated:
        return names
    if REDCAP_STATUS in names:
        turns = [names[: i + 1].count(name) for i, name in enumerate(names)]
        return [
            f"{name} ({turn})" if name and turn > 1 else name for name, turn in zip(names, turns, strict=True)
        ]
    places = " and ".join(str(i + 1) for i, name in enumerate(names) if name == repeated[0])
    raise WorkupError(
        f"{source} repeats the name of {listed(repeated)}: {quote(repeated[0])} heads columns {places}. "
        f"Rename them, or give all {sum(map(bool, names))} names with --columns."
    )
