"""Blanks and dashes that may mean no, and codes that mean "not known" beside yes and no."""

from dataclasses import replace

import numpy as np

from workup.core.questions import Doubt
from workup.findings import Finding
from workup.study.measurements import bare_name
from workup.study.scales import CHECKS, CROSSES, EVENTS, GRADES, RESULTS, scale_of
from workup.tables.cells import BLANKS, MISSING_CODES, key, quote, vocabulary
from workup.tables.names import counted, listed
from workup.tables.table import Column, Table

BLANK = Doubt(
    "blank-or-no",
    "{column} holds only {tick}, and is blank in {count} rows. What does a blank mean?",
    {"no": "It means no.", "unknown": "It means not known, so the column tells nothing."},
)
DASH = Doubt(
    "dash-or-negative",
    "{column} holds {dash} in {count} rows, among the grades {grades}. What does it mean?",
    {"negative": "It is a negative result, the lowest grade.", "missing": "It means not known."},
)
_TICKS = CHECKS | CROSSES | {"checked"}
_YES = _TICKS | {word for scale in EVENTS[:2] for word, rank in scale.items() if rank} - {"t"} | {"present"}
_DASHES = {"-", "–", "—"}
_DIPSTICK = vocabulary("dipstick, 尿蛋白, 尿糖, 尿酮体, 尿潜血, 尿隐血, proteinnieu, proteinuria, ketonuria")
_HEAD = 200


def _is_common(cells: int, among: int) -> bool:
    return cells >= max(3, among / 50)


def read_ticks(column: Column, is_outcome: bool, is_yes_no: bool) -> tuple[Column, list[Finding]] | None:
    """None unless it holds only ticks and blanks. The blanks that mean no become the text "".

    Whoever ticks has no other way to write no. Whoever writes yes or 1 has, and so is asked.
    """
    head = column.numbers[:_HEAD]
    if len(column.texts) > 8 or not ((head == 1) | np.isnan(head)).all():
        return None
    if not all(key(text) in _YES for text in column.texts):
        return None
    blank = ~column.filled() if column.gaps is None else ~column.filled() & ~column.gaps.filled()
    # R writes NA for every blank, and people for "not applicable". With no true blank, it could be either.
    nothing = ""
    if not blank.any() and column.gaps and len(said := column.gaps.texts) == 1 and key(said[0]) in BLANKS:
        blank, nothing = column.gaps.filled(), said[0]
    if not blank.any():
        return None
    texts, codes = column.distinct()
    keys = set(map(key, texts))
    if not keys or not keys <= _YES or (keys & CHECKS and keys & CROSSES):
        return None
    name, count = column.name, int(blank.sum())
    if not is_outcome and (is_yes_no or (keys & _TICKS and not nothing)):
        message = (
            f"{quote(name)} holds only {listed(texts)} and blanks. A blank is read as no, in "
            f"{counted(count, 'row')} here and for new patients."
        )
        finding = Finding("tick-or-blank", (name,), message)
    elif is_outcome or _is_common(min(count, int((codes >= 0).sum())), len(blank)):
        values = {"column": quote(name), "tick": listed(texts), "count": f"{count:,}"}
        choice, finding = BLANK.settle(column.said, [name], values)
        # An outcome without its blanks would stop the audit, and hide the other doubts.
        if choice == "unknown" or not (choice or is_outcome):
            return column, [finding]
    else:
        return None
    labels = {key(nothing): "no"} | dict.fromkeys(sorted(keys), "yes")
    ticks = replace(column, numbers=np.full(len(blank), np.nan), value_labels=labels, order=("no", "yes"))
    ticks = replace(ticks, gaps=None) if nothing else ticks
    return ticks.with_texts([*texts, nothing], np.where(blank, len(texts), codes)), [finding]


def read_dashes(column: Column, table: Table) -> tuple[Column, list[Finding]] | None:
    """None unless dashes stand among 1, 2 and 3, where no 0 shows how a negative result is written."""
    if column.codes is None or len(column.texts) > 3 or not _DASHES.issuperset(column.texts):
        return None
    grades = np.unique(column.numbers[~np.isnan(column.numbers)])
    count = int((column.codes >= 0).sum())
    if not len(grades) or not np.isin(grades, (1, 2, 3, 4)).all() or not _is_common(count, len(column.codes)):
        return None
    name = column.name
    values = {
        "column": quote(name),
        "dash": listed(column.texts),
        "count": f"{count:,}",
        "grades": ", ".join(f"{grade:g}" for grade in grades),
    }
    missing = {"missing": {"missing": [f"{name}={dash}" for dash in column.texts]}}
    choice, finding = DASH.settle(column.said, [name], values, missing)
    if choice is None and _is_dipstick(name, table):
        message = "{column} holds {dash} in {count} rows, among the grades {grades}. It is read as negative."
        finding = Finding("reading", (name,), message.format_map(values))
    elif choice != "negative":
        return column.without(column.texts), [finding]
    return replace(column, order=tuple(column.texts)), [finding]


def _is_dipstick(name: str, table: Table) -> bool:
    """By its header, or because the columns beside it show the habit: they write a dash among grades such as 2+."""
    names = list(table.columns)
    beside = names[max(names.index(name) - 1, 0) : names.index(name) + 2]
    return bare_name(name) in _DIPSTICK or any(
        _DASHES.intersection(texts)
        and any(GRADES.get(key(text)) and key(text) not in RESULTS for text in texts)
        for texts in (table.columns[other].texts[:_HEAD] for other in beside)
    )


def without_missing_codes(column: Column) -> tuple[Column, list[Finding]] | None:
    """None unless codes such as NI and ND stand among words of one scale, where they can mean nothing else."""
    if len(column.texts) > 20:
        return None
    codes = [text for text in column.texts if key(text) in MISSING_CODES or text == "/"]
    rest = {key(text) for text in column.texts if text not in codes}
    scale = scale_of(rest) if codes and len(rest) > 1 else None
    # Beside "detected", ND is "not detected".
    if scale is None or len({scale[own] for own in rest}) < 2 or min(scale[own] for own in rest):
        return None
    keys = tuple(map(key, codes))
    message = f"Among the levels of {quote(column.name)}, {listed(codes)} is read as missing."
    return replace(column.without(keys), missing=column.missing + keys), [
        Finding("missing-code", (column.name,), message)
    ]
