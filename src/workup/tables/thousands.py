"""Numbers such as 250.000, whose mark may stand before decimals or between thousands."""

import re
from collections.abc import Collection
from functools import lru_cache

from workup.tables.cells import fold

GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_COUNT = re.compile(
    r"(^|[(\[ _]|cells?|t[eế] b[aà]o|\btb|\bbc|个|個|plt|wbc|cd4) ?/ ?(mm\^?3|cu ?mm|[uμ]l|mcl)\b"
    r"|(copies|copy|cp|b[aả]n sao|拷贝|cfu) ?/ ?ml\b"
)
_MULTIPLE = re.compile(
    r"10[\^*e]?\d|\b([kmx]|thou\w*|mil\w*|ngh[iì]n|ng[aà]n|tri[eệ]u|[npμum]?g)\b|[千万]|log"
)


@lru_cache(maxsize=4096)
def counts_singly(unit: str) -> bool:
    """Whether a unit, or a header, is of cells or copies counted one by one, which have no three decimals."""
    return bool(_COUNT.search(fold(unit))) and not _MULTIPLE.search(fold(unit))


def may_be_grouped(cells: Collection[str], few_rows: bool) -> bool:
    """By a sample of a column. In a long file, ordinary three-decimal values are not worth a closer look."""
    grouped = [cell for cell in cells if GROUPED.fullmatch(cell)]
    if few_rows or not grouped:
        return bool(grouped)
    marked = sum("." in cell or "," in cell for cell in cells)
    return marked == len(grouped) and (marked < len(cells) - 2 or all(cell[-1] == "0" for cell in grouped))
