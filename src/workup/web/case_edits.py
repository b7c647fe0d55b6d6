"""Two people who start from the same assessment each keep what they changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from workup.api import Model
from workup.web import merging
from workup.web.entries import Entries, Field, read_entries
from workup.web.models import Assessment


@dataclass(frozen=True)
class Change:
    """Of one value, by someone else."""

    before: Field
    theirs: Field
    mine: Field
    clashes: bool


@dataclass(frozen=True)
class Merged:
    entries: Entries
    """Where both changed a value, mine."""
    unavailable: list[str]
    changes: list[Change]


def merge(
    model: Model, seen: Assessment, latest: Assessment, entries: Entries, unavailable: Sequence[str]
) -> Merged:
    """`entries` and `unavailable` were typed over `seen`, and `latest` has been saved since."""
    before, theirs, mine = (
        {field.variable.name: field for field in read_entries(model.reader, one)}
        for one in (seen.entries, latest.entries, entries)
    )
    was, their, my = (
        {name: _meaning(field) for name, field in one.items()} for one in (before, theirs, mine)
    )
    merged, clashes = merging.merge(was, my, their)
    clashing = {clash.key for clash in clashes}
    chosen = {name: (theirs if merged.get(name) == their[name] else mine)[name] for name in mine}
    kept = {name: [field.text, field.unit] for name, field in chosen.items()}
    changes = [
        Change(before[name], theirs[name], mine[name], name in clashing)
        for name in mine
        if their[name] != was[name]
    ]
    marked, cleared = {*unavailable} - {*seen.unavailable}, {*seen.unavailable} - {*unavailable}
    return Merged(kept, sorted(({*latest.unavailable} | marked) - cleared), changes)


def not_taken(shown: Model, live: Model, saved: Entries, entries: Entries) -> list[Field]:
    """What was typed over `saved` in the form of `shown`, and has no box in that of `live`."""
    taken = {variable.name for variable in live.variables}
    pairs = zip(read_entries(shown.reader, saved), read_entries(shown.reader, entries), strict=True)
    return [now for was, now in pairs if now.variable.name not in taken and _meaning(now) != _meaning(was)]


def _meaning(field: Field) -> float | str | None:
    """However it was written."""
    return field.text if field.error else field.value
