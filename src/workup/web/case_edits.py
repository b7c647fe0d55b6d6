"""Two people who start from the same assessment each keep what they changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from workup.api import Model
from workup.web.entries import Entries, Field, read_entries
from workup.web.models import Assessment


@dataclass(frozen=True)
class Change:
    """Of one value, by someone else."""

    before: Field
    theirs: Field
    mine: Field

    @property
    def clashes(self) -> bool:
        return _meaning(self.mine) not in (_meaning(self.before), _meaning(self.theirs))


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
    kept, changes = {}, []
    readings = (read_entries(model.reader, one) for one in (seen.entries, latest.entries, entries))
    for before, theirs, mine in zip(*readings, strict=True):
        chosen = theirs if _meaning(mine) in (_meaning(before), _meaning(theirs)) else mine
        kept[chosen.variable.name] = [chosen.text, chosen.unit]
        if _meaning(theirs) != _meaning(before):
            changes.append(Change(before, theirs, mine))
    marked, cleared = {*unavailable} - {*seen.unavailable}, {*seen.unavailable} - {*unavailable}
    return Merged(kept, sorted(({*latest.unavailable} | marked) - cleared), changes)


def _meaning(field: Field) -> float | str | None:
    """However it was written."""
    return field.text if field.error else field.value
