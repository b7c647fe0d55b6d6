"""A few small numbers that may stand for categories with no order, as race 1, 2 and 3 do."""

import re
from collections.abc import Iterable

from workup.audit.samples import count_distinct, sorted_sample
from workup.findings import Finding
from workup.study.measurements import words
from workup.study.variables import Variable
from workup.tables.names import listed
from workup.tables.table import Column

_MOST_CATEGORIES = 20
_CATEGORIES = re.compile(
    r"\b(race|ethnic\w*|marital|occupation|job|religion|nationality|country|region|province|language|insurance|payer"
    r"|abo|blood ?(group|type)|(sub|geno|histo|sero)?type|histology|a?etiology|cause|reason|location|method|mode"
    r"|colou?r|department|specialty|dan toc|nghe( nghiep)?|hon nhan|ton giao|nhom mau|nguyen nhan|vi tri)\b"
    r"|民族|种族|职业|婚姻|宗教|血型|类型|病因|部位|方式|科室|地区"
)
_QUANTITIES = re.compile(
    r"\b(grade|stage|score|class|scale|level|severity|count|number|num|no|n|total|per|nyha|asa|ecog|killip|parity"
    r"|gravidity|pregnancies|children|vessels|nodes|visits|so|diem|do|giai doan)\b|[级期数]|评分|程度"
)


def _header(name: str, label: str) -> str:
    return " ".join((*words(name), *words(label)))


def holds_categories(column: Column) -> bool:
    """A header is enough for this, since to read a few grades as levels is not wrong either."""
    header = _header(column.name, column.label)
    if not _CATEGORIES.search(header) or _QUANTITIES.search(header):
        return False
    sample = sorted_sample(column.numbers)
    return 2 < count_distinct(sample) <= min(_MOST_CATEGORIES, len(sample) / 5) and not (sample % 1).any()


def maybe_categories(variables: Iterable[Variable]) -> list[Finding]:
    """One remark for all the columns of a few whole numbers of which the study does not say what they are."""
    names = tuple(
        variable.name
        for variable in variables
        if variable.domain == "count"
        and variable.seen
        and 2 <= variable.seen[1] - variable.seen[0] < 10
        and not variable.bounds
        and not _QUANTITIES.search(_header(variable.name, variable.label))
    )
    message = (
        f"Read as quantities, in which 2 lies between 1 and 3: {listed(names, 12)}. If the numbers of one are "
        'codes for categories with no order, set type = "levels" for it.'
    )
    return [Finding("possible-levels", names, message)] if names else []
