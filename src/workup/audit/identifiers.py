"""Columns that say who a patient is, and nothing of what is wrong with them."""

import re

import numpy as np

from workup.arrays import Floats, Ints
from workup.audit.likeness import in_order_of_appearance
from workup.audit.many_levels import MANY_LEVELS, names_codes, recurs
from workup.audit.people import are_names, are_names_of_staff
from workup.audit.samples import count_distinct, known, sorted_sample
from workup.findings import Finding
from workup.study.measurements import measurement_named, words
from workup.tables.cells import is_date, limit_of, quote, readings
from workup.tables.table import Column

_NUMBER = "(id|no|nr|nbr|num|number|code|identifier|key|ref)"
_PATIENT = re.compile(
    rf"(patient|pat|pt|subject|subj|participant|person|case|record|nhs|medical ?record) ?{_NUMBER}|"
    r"patient|subject|participant|id|pid|mrn|usubjid|seqn|(study|id) ?(id|no|number|patient)|"
    r"hosp(ital)? ?(no|nr|num|number)|uhid|ip ?no|ma ?(bn|benh ?nhan|benh ?an|y ?te)|so ?(benh ?an|ho ?so)|"
    r"(患者|病人)(id|编号)|住院号|病案号|病历号|门诊号|身份证号?"
)
_RECORD = re.compile(
    r".* id|id .*|.*(编号|序号)|stt|uuid|(row|serial|sample|visit|accession|phone) ?(id|no|number)|"
    r"phone|ssn|zip ?(code)?|post ?code|(so )?dien thoai|电话"
)
_ANY_NUMBER = re.compile(rf"(.* )?({_NUMBER}|nbr|key|ref|index|ma|so)( .*)?|.*(id|num|no|nr|nbr)|.*号")
_PLACEHOLDER = re.compile(r"\D*|\D*(\d)\1*|12345\d*")
_COUNTER = re.compile(r"no|nr|row|index|obs|rownames|unnamed \d+|column 1|x|")
_JOINED_NUMBER = re.compile(r"[\d.,]+ ?[^\d\s]\D{0,9}\d?|\d{2,3} ?/ ?\d{2,3}")
_NOTES = re.compile(r"(.* )?(notes?|comments?|remarks?)|ghi chu|备注")
_REMARK = re.compile(r"(\S+\s+){6}\S|(\d[ -]?){7}|\w@\w")
"""A sentence, a telephone or record number, or an e-mail address."""
_DATES = re.compile(r"(.* )?(date|dob|timestamp|datetime)( .*)?|ngay .*|.*(日期|时间)")


def says_number(name: str) -> bool:
    """Whether a header has a word for a number or a code. So has "no of visits", so the values must decide."""
    return bool(_ANY_NUMBER.fullmatch(" ".join(words(name))))


def names_patients(column: Column) -> bool:
    return bool(_PATIENT.fullmatch(" ".join(words(column.name)))) and _is_varied(column)


def _is_varied(column: Column) -> bool:
    """Whether it could number patients: a column called "patient" may only say yes or no."""
    numbers = sorted_sample(column.numbers)
    distinct = count_distinct(numbers) + len(column.texts)
    rows = len(column.numbers)
    return not (numbers % 1).any() and (
        distinct > max(10, min(rows, 5000) / 100) or distinct >= max(3, rows / 10)
    )


def left_out_as_identifier(name: str, why: str) -> Finding:
    return Finding(
        "identifier", (name,), f"{quote(name)} {why}. Left out, and never stored; --keep would use it."
    )


def what_identifies(column: Column, alone: bool) -> str | None:
    """What the column holds, if it is no predictor. A run 1, 2, 3 that is `alone` is taken at its word."""
    name = " ".join(words(column.name))
    numbered = _PATIENT.fullmatch(name) or (_RECORD.fullmatch(name) and not names_codes(column))
    if numbered and _is_varied(column):
        return "record numbers"
    if column.codes is None:
        return None if column.value_labels else _among_numbers(column, name, alone)
    texts = [text for text in column.texts[:200] if not limit_of(text) and not readings(text)]
    if not texts:
        return None
    cells = int(np.count_nonzero(column.codes >= 0))
    if 2 * cells < len(known(column.numbers)):
        return None
    if 2 * sum(map(is_date, texts)) >= len(texts):
        return "dates or times"
    if are_names(name, texts):
        return "names or addresses"
    distinct = len(column.texts) * len(texts) / min(len(column.texts), 200)
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.texts))
    # A level's name goes into the model file, so what was written of one patient alone must not pass for one.
    own = [text for text, count in zip(column.texts[:200], counts, strict=False) if count == 1]
    if (own and _NOTES.fullmatch(name)) or any(map(_REMARK.search, own)):
        return "free text"
    if distinct > cells / 2 and max(map(len, texts)) > 60:
        return "free text"
    if distinct > 15 and all(map(_JOINED_NUMBER.fullmatch, texts)):
        return "numbers joined to a unit or to each other (each number needs a cell to itself)"
    many = distinct > min(MANY_LEVELS, max(10, cells / 2))
    if many and are_names_of_staff(name, texts):
        return "names or addresses"
    if many and 2 * sum(bool(_REMARK.search(text)) for text in texts) > len(texts):
        return "free text or record numbers"
    if ((many or distinct > 20) and not recurs(column)) or distinct == len(column.codes) >= 6:
        return f"{len(column.texts):,} different texts, which recur too seldom to be categories"
    return None


def _among_numbers(column: Column, name: str, alone: bool) -> str | None:
    numbers = column.numbers
    if _DATES.fullmatch(name) and len(sample := sorted_sample(numbers)) and sample[len(sample) // 2] > 10_000:
        return "dates or times"
    start = numbers[:200]
    if (
        len(numbers) < 3
        or (start % 1).any()
        or len(set(start.tolist())) < len(start)
        or measurement_named(column.name)
    ):
        return None
    ascending = np.sort(numbers)
    if (ascending % 1).any() or count_distinct(ascending) < len(numbers):
        return None
    count, width = len(numbers), ascending[-1] - ascending[0] + 1
    counts_rows = width == count and ascending[0] in (0, 1)
    if (
        _COUNTER.fullmatch(name)
        and (name != "x" or (count > 20 and not alone))
        and (counts_rows or width < 5 * count)
    ):
        return "row numbers"
    if alone or count < 30:
        return None
    # By chance, about count² / (2 width) pairs of measurements would be equal.
    if count**2 / (2 * width) > 14 or (ascending[0] >= 10_000 and np.array_equal(ascending, numbers)):
        return "row numbers" if counts_rows else "record numbers"
    return "record numbers" if ascending[0] >= 1e7 and ascending[-1] < 10 * ascending[0] else None


def continues_above(column: Column, y: Floats) -> bool:
    """Whether a patient's number is written on their first row only: the rows below are blank.

    If so, they are many, or repeat the outcome above them. Otherwise they are patients without a number.
    """
    blank = np.flatnonzero(~column.filled())
    if len(blank) < max(5, len(column.numbers) / 10) or blank[0] == 0:
        return False
    return 2 * len(blank) >= len(column.numbers) or (len(y) > 0 and np.mean(y[blank] == y[blank - 1]) > 0.95)


def number_patients(column: Column, y: Floats) -> Ints:
    """Whose row each is, numbered in order of appearance."""
    if continues_above(column, y):
        column = column.take(np.maximum.accumulate(np.arange(len(column.numbers)) * column.filled()))
    numbers = column.numbers
    if (numbers[1:] > numbers[:-1]).all() or len(set(map(str.casefold, column.texts))) == len(numbers):
        return np.arange(len(numbers))
    owners = np.unique(numbers, return_inverse=True, equal_nan=False)[1]
    if column.codes is not None:
        places: dict[str, int] = {}
        merged = np.array([places.setdefault(text.casefold(), len(places)) for text in column.texts])
        owners = np.where(column.codes >= 0, len(numbers) + merged[column.codes], owners)
    # A placeholder, such as 0 or "pending", stands in far more rows than any patient's number does.
    sizes = np.bincount(owners)
    most = 10 * np.quantile(sizes[sizes > 0], 0.95) if np.count_nonzero(sizes) > 40 else np.inf
    for owner in np.flatnonzero(sizes > most):
        if _PLACEHOLDER.fullmatch(column.cell(int(np.argmax(owners == owner)))):
            owners = np.where(owners == owner, owners.max() + 1 + np.arange(len(owners)), owners)
    return in_order_of_appearance(owners)
