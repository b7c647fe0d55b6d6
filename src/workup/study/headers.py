"""Which header of new data is which of a model's variables. A near miss is never guessed at."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from workup.errors import WorkupError
from workup.study.measurements import bare_name, measurement_named
from workup.tables.cells import quote
from workup.tables.names import listed, matches, name_key


def match_headers(names: Sequence[str], headers: Sequence[str]) -> dict[str, str]:
    """The header of each name that has one."""
    exact = {*names} & {*headers}
    spare = [header for header in headers if header not in exact]
    found = {}
    for name in names:
        same = [name] if name in exact else matches(name, spare)
        if len(same) > 1:
            raise WorkupError(f"The columns {listed(same)} could each be {quote(name)}. Keep only one.")
        if same:
            found[name] = same[0]
    spare = [header for header in spare if header not in found.values()]
    for header, name in near_misses([name for name in names if name not in found], spare):
        raise misnamed(header, name)
    return found


def near_misses(names: Collection[str], headers: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each header with each name that it may be meant for."""
    keys = {name: name_key(name) for name in names}
    for header in headers if names else ():
        own = name_key(header)
        alike = get_close_matches(own, keys.values(), len(keys), 0.8)
        yield from ((header, name) for name, key in keys.items() if _nearly(header, name, key in alike))


def misnamed(header: str, name: str, noun: str = "column") -> WorkupError:
    return WorkupError(
        f"The data have a {noun} {quote(header)} but not the model's {quote(name)}. Rename it if they are the "
        f"same test in the same unit; if not, give --ignore {quote(header)}."
    )


def _nearly(header: str, name: str, spelt_alike: bool) -> bool:
    if bare_name(header) == bare_name(name):
        return True
    if (measurement := measurement_named(name)) and (other := measurement_named(header)):
        return measurement is other
    short, long = sorted((name_key(header), name_key(name)), key=len)
    swapped = len(long) == len(short) > 2 and sorted(short) == sorted(long)
    return spelt_alike or swapped or (len(short) > 3 and long.startswith(short))
