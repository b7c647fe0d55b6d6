"""Dates, however they are written."""

import re
from datetime import date

import numpy as np

from workup.arrays import Floats
from workup.tables.cells import fold
from workup.tables.table import Column

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED = re.compile(rf"({'|'.join(_MONTHS)})[a-z]*|thg ?(\d\d?)")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)|(\d\d)(\d\d))(?!\d).*")
_YEAR_LAST = re.compile(r"(\d\d?|[a-z]{3,9})[-/., ]*(\d\d?|[a-z]{3,9})[-/., ]*(\d{4})(?!\d).*")


def month_of(text: str) -> int:
    """0 if it names none."""
    if match := _NAMED.fullmatch(text):
        return _MONTHS.index(match[1]) + 1 if match[1] else int(match[2])
    return int(text) if text.isdecimal() else 0


def date_of(text: str, day_first: bool) -> date | None:
    text = fold(text)
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = filter(None, match.groups())
    elif match := _YEAR_LAST.fullmatch(text):
        day, month, year = match.groups()
        if day.isalpha() or not (day_first or month.isalpha()):
            day, month = month, day
    else:
        return None
    try:
        return date(int(year), month_of(month), int(day))
    except ValueError:
        return None


def day_numbers(column: Column) -> list[Floats]:
    """Each cell as a day's number, with the day written first and with the month first."""
    texts, codes = column.distinct()
    dates = ([date_of(text, day_first) for text in texts] for day_first in (True, False))
    return [np.array([one.toordinal() if one else np.nan for one in own] + [np.nan])[codes] for own in dates]
