"""The order in which a patient's results were taken."""

import re
from collections.abc import Mapping

import numpy as np

from workup.arrays import Floats, Ints
from workup.study.reshaping.fields import uneven
from workup.study.reshaping.long_roles import hinted
from workup.tables.cells import is_date
from workup.tables.dates import day_numbers
from workup.tables.table import Column

_CLOCK = re.compile(
    r"(.* )?(days?|hours?|weeks?|months?|time|date|visit|timepoint|offset)( ?(no|num|number))?|.*offset|lbdy|"
    r"ngay.*|lan.*|.*(时间|日期|天数|次数)"
)
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?\S* ?([ap]m)?", re.IGNORECASE)


def in_order_of_time(columns: Mapping[str, Column], owners: Ints) -> tuple[Ints, str]:
    """The rows, by the first column of dates or times that changes within a patient, and its name; else as they are."""
    numbered = [name for name in hinted(_CLOCK, columns) if columns[name].codes is None]
    dated = [name for name, column in columns.items() if any(map(is_date, column.texts[:3]))]
    for name in (*dated, *numbered):
        column = columns[name]
        if (
            uneven(column, owners)
            and (times := _moments(column) if name in dated else column.numbers) is not None
        ):
            return np.argsort(times, kind="stable"), name
    return np.arange(len(owners)), ""


def _moments(column: Column) -> Floats | None:
    """In days. None if they are no dates, or if day and month could be either way round and that matters."""
    one, other = sorted(day_numbers(column), key=lambda days: int(np.isnan(days).sum()))
    unclear = np.isnan(one).sum() == np.isnan(other).sum() and not np.array_equal(
        np.argsort(one, kind="stable"), np.argsort(other, kind="stable")
    )
    if unclear or np.isnan(one).all():
        return None
    texts, codes = column.distinct()
    return one + np.array([*map(_part_of_day, texts), 0])[codes]


def _part_of_day(text: str) -> float:
    if not (match := _TIME_OF_DAY.search(text)):
        return 0
    hour = int(match[1]) if not match[4] else int(match[1]) % 12 + 12 * (match[4].lower() == "pm")
    return (hour + int(match[2]) / 60 + int(match[3] or 0) / 3600) / 24
