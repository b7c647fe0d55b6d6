"""Columns of many levels, such as a clinic or a diagnosis code, as against those that tell patients apart."""

import re
from collections import Counter

import numpy as np

from workup.audit.samples import count_distinct, sorted_sample
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.columns import POOLED, Levels
from workup.study.measurements import words
from workup.tables.cells import key, quote
from workup.tables.names import counted
from workup.tables.table import Column

MANY_LEVELS = 50
RARE = 5
"""A level with fewer rows than this."""
MOST_OWN_LEVELS = 250
_MOST_UNPOOLED = 1_000

_PLACE = "clinic|site|cent(re|er)"
_CODES = re.compile(
    rf"(referring |study )?({_PLACE}|({_PLACE}|hospital|practice|ward) (id|code))|"
    r"(diagnosis|dx|procedure) ?code|(icd ?\d*|drg)( code)?"
)


def names_codes(column: Column) -> bool:
    """Whether the header is that of places or diagnoses."""
    return bool(_CODES.fullmatch(" ".join(words(column.name))))


def holds_codes(column: Column) -> bool:
    """Whether its numbers stand for places or diagnoses."""
    if not names_codes(column):
        return False
    sample = sorted_sample(column.numbers)
    return 2 < count_distinct(sample) <= len(sample) / 2 and not (sample % 1).any()


def recurs(column: Column) -> bool:
    """Whether most of its texts' cells are in levels that are not rare."""
    assert column.codes is not None
    counts = np.bincount(column.codes + 1)[1:]
    return bool(2 * counts[counts >= RARE].sum() > counts.sum())


def levels_to_keep(column: Column) -> tuple[str, ...]:
    """Of many levels, the commonest and one for all the rest; nothing if every level can have its own place.

    The outcome has no say in this, so it need not be repeated in validation.
    """
    if len(column.texts) + count_distinct(sorted_sample(column.numbers)) <= MANY_LEVELS:
        return ()
    cells, codes = column.distinct()
    sizes, names = Counter[str](), dict[str, str]()
    for count, cell in sorted(zip((-np.bincount(codes + 1)[1:]).tolist(), cells, strict=True)):
        shown = column.value_labels.get(key(cell), cell)
        sizes[names.setdefault(key(shown), shown)] -= count
    common = [name for name, size in sizes.most_common(MOST_OWN_LEVELS) if size >= RARE]
    if not common and len(sizes) > _MOST_UNPOOLED:
        raise WorkupError(
            f"{quote(column.name)} has over {_MOST_UNPOOLED:,} levels, all rare: too many to keep. Group or "
            "ignore them."
        )
    if not common or len(common) == len(sizes) or len(sizes) <= MANY_LEVELS:
        return ()
    return (*sorted({*common} - {POOLED}), POOLED)


def pooling(name: str, levels: Levels) -> list[Finding]:
    if POOLED not in levels.names:
        return []
    rows = int(np.count_nonzero(levels.values == levels.names.index(POOLED)))
    message = (
        f"{quote(name)} keeps {counted(len(levels.names) - 1, 'level')}. Its rarer values, in "
        f"{counted(rows, 'row')}, are pooled as {POOLED}, and so is any new one."
    )
    return [Finding("pooled-levels", (name,), message)]
