"""The four kinds of outcome. Everything above this package is written against `Kind`."""

from workup.stats.kinds.base import Kind, OneNumber
from workup.stats.kinds.binary import Binary
from workup.stats.kinds.categorical import Categorical
from workup.stats.kinds.continuous import Continuous
from workup.stats.kinds.ordinal import Ordinal

__all__ = ["KINDS", "Binary", "Categorical", "Continuous", "Kind", "OneNumber", "Ordinal"]

KINDS: dict[str, type[Kind]] = {
    "binary": Binary,
    "ordinal": Ordinal,
    "categorical": Categorical,
    "continuous": Continuous,
}
