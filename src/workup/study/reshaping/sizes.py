"""What each of a patient's several cells amounts to, so that they can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Bools, Floats
from workup.core.questions import Question
from workup.findings import Finding
from workup.study.cell_reader import CellReader
from workup.study.codes import CODES, stands_apart
from workup.study.columns import as_number, codes_for, holds_numbers
from workup.study.notation.pressures import holds_pressures, pressure
from workup.study.notation.quantities import read_quantities
from workup.study.ranges import span_of
from workup.study.recognised import Scale, is_within
from workup.study.scales import DEGREES, GRADES, NOTHING_WRONG, RESULTS, scale_of
from workup.study.settings import VariableSettings
from workup.study.variables import Variable
from workup.tables.cells import (
    GAPS_AMONG_NUMBERS,
    MISSING_CODES,
    SEXES,
    is_two_numbers,
    key,
    number_text,
    quote,
)
from workup.tables.names import listed
from workup.tables.table import Column, Reading, Table

_UNSAID = VariableSettings()


@dataclass(frozen=True)
class Sizes:
    sizes: Floats
    """NaN for a cell that cannot be read, and all alike for words that have no order."""
    void: Bools
    """The cells that say only "not known"."""
    doubts: Sequence[Finding] = ()
    """What the sizes depend on."""


def declared_codes(name: str, reading: Reading, variable: Variable | None) -> set[str]:
    return {*codes_for(name, reading.missing), *(variable.missing if variable else ())}


def without_evident_codes(column: Column) -> tuple[Column, list[Finding]]:
    """In training, before values are picked: the audit would see a 999 only once it had displaced a result."""
    numbers = column.numbers[~np.isnan(column.numbers)]
    suspect = np.isin(numbers, list(CODES))
    rest = numbers[~suspect]
    if not suspect.any() or len(np.unique(rest)) < 10:
        return column, []
    scale = Scale.suggested([column.name, column.label], column.unit, float(np.median(rest)))
    codes = tuple(
        number_text(code)
        for code, count in zip(*np.unique(numbers[suspect], return_counts=True), strict=True)
        if stands_apart(code, rest.min(), rest.max())
        and (
            (scale and not is_within(code, scale.possible_in(scale.likely)))
            or (count >= 3 and not -1 <= code <= min(100, 10 * rest.max()))
        )
    )
    if not codes:
        return column, []
    message = (
        f'In {quote(column.name)}, {listed(codes)} stands far from every result, and is read as "not known".'
    )
    column = replace(column.without(codes), missing=column.missing + codes)
    return column, [Finding("missing-code", (column.name,), message)]


def sizes_of(column: Column, reading: Reading, variable: Variable | None) -> Sizes:
    codes = declared_codes(column.name, reading, variable)
    if variable and not variable.levels:
        sizes, remarks = CellReader(
            variable, codes_for(column.name, reading.missing), reading.decimal
        ).read_column(column)
        refused = np.isin(np.arange(len(sizes)), [row for row, cell in remarks if cell[1]])
        return Sizes(sizes, np.isnan(sizes) & (~refused | np.isin(column.numbers, list(CODES))))
    rest = column.without(codes)
    if (ranks := _on_a_scale(rest)) is not None:
        return Sizes(ranks, np.isnan(ranks))
    numbers = rest.without(GAPS_AMONG_NUMBERS)
    if holds_pressures(numbers):
        return Sizes(pressure(numbers, 0).numbers, ~numbers.filled())
    table = Table("", {}, np.arange(len(column.numbers)))
    read, findings = read_quantities(replace(numbers, said=reading.said_of(column.name)), table, _UNSAID)
    if read.codes is None or holds_numbers(read, _UNSAID):
        sizes = read.recode([_number(text, read) for text in read.texts]).numbers
        return Sizes(sizes, ~numbers.filled(), [one for one in findings if isinstance(one, Question)])
    return Sizes(_as_ranges(rest), ~rest.filled())


def _number(text: str, column: Column) -> float:
    number = None if is_two_numbers(text) else as_number(text, column.mark)
    return np.nan if number is None else number


def _on_a_scale(column: Column) -> Floats | None:
    if not column.texts and not column.graded:
        return None
    column = column.without(MISSING_CODES | {"/"})
    texts, codes = column.distinct()
    keys = list(map(key, texts))
    # A bare "positive" is at least the lowest grade.
    signs = {word: 2 * rank for word, rank in RESULTS.items()} | GRADES
    declared = {key(level): rank for rank, level in enumerate(column.order)} if column.graded else None
    if not column.graded and set(column.texts) <= GAPS_AMONG_NUMBERS and len(keys) > len(column.texts):
        return None
    for scale in (declared, scale_of(keys), signs, *DEGREES):
        if scale and scale is not SEXES and all(own in scale for own in keys):
            return np.array([*(scale[own] for own in keys), np.nan])[codes]
    return None


def _as_ranges(column: Column) -> Floats:
    """Ranges and titres in their order, above a negative result."""
    texts, codes = column.distinct()
    spans = [(-np.inf, -np.inf) if key(text) in NOTHING_WRONG else span_of(text) for text in texts]
    if None in spans:
        return np.zeros(len(codes))
    ranks = {span: rank for rank, span in enumerate(sorted(filter(None, spans)))}
    return np.array([*(ranks[span] for span in spans if span), np.nan])[codes]
