"""Variables that new data give inside another column, found by the names that training gave them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from workup.study.notation.choices import chosen
from workup.study.notation.dates import AGE_LABEL, ages, birth_among
from workup.study.notation.pressures import PARTS, pressure
from workup.study.variables import Variable
from workup.tables.cells import PLAIN_NUMBER, cell_text, is_error, is_gap
from workup.tables.names import matches
from workup.tables.table import Column

_CHOICE = re.compile(r"(.+) \(choice=(\d+)\)")


@dataclass(frozen=True)
class Source:
    headers: tuple[str, ...]
    make: Callable[..., Column]
    """The variable's column, from the columns with those headers."""


def column_of(name: str, cells: Sequence[object]) -> Column:
    """A few cells of a dict or a frame, as a table would hold them."""
    texts = list(map(cell_text, cells))
    column = Column(name, np.full(len(texts), np.nan), texts, np.arange(len(texts)))
    return column.recode(
        [
            float(text)
            if PLAIN_NUMBER.fullmatch(text)
            else np.nan
            if is_gap(text) and not is_error(text)
            else text
            for text in texts
        ]
    )


def source_of(variable: Variable, variables: Sequence[Variable], headers: Sequence[str]) -> Source | None:
    """None unless the data have just one of each column that the variable is made from."""
    source = _source(variable, variables, headers)
    if source is None:
        return None
    found = [matches(header, headers) for header in source.headers]
    if {*map(len, found)} != {1}:
        return None
    # A column that is a variable in its own right is no source of another.
    taken = any(matches(header, [one.name for one in variables]) for (header,) in found)
    return None if taken else Source(tuple(header for (header,) in found), source.make)


def pressure_header(variable: Variable) -> tuple[str, int] | None:
    """The column that a variable is one pressure of, and which."""
    for parts in () if variable.levels else PARTS:
        for side, part in enumerate(parts):
            if variable.name.endswith(f" {part}"):
                return variable.name.removesuffix(f" {part}"), side
    return None


def _source(variable: Variable, variables: Sequence[Variable], headers: Sequence[str]) -> Source | None:
    if choice := _CHOICE.fullmatch(variable.name):
        others = filter(None, (_CHOICE.fullmatch(one.name) for one in variables))
        offered = [int(other[2]) for other in others if other[1] == choice[1]]
        return Source((choice[1],), partial(chosen, choice=int(choice[2]), offered=offered))
    if pair := pressure_header(variable):
        return Source((pair[0],), partial(pressure, side=pair[1]))
    if variable.label.startswith(AGE_LABEL) and (birth := birth_among(headers)):
        return Source((birth, variable.label.removeprefix(AGE_LABEL)), ages)
    return None
