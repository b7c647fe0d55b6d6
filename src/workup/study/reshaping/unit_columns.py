"""Units that stand in a column of their own, beside the numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from workup.findings import Finding
from workup.study.measurements import bare_name, measurement_named
from workup.study.notation.amounts import amount_of, exact
from workup.study.reshaping.sizes import declared_codes, without_evident_codes
from workup.study.thousands import read_thousands
from workup.study.units import conversion, is_unit, time_named, unit_of_header, unit_of_variable
from workup.study.variables import Variable
from workup.tables.cells import GAPS_AMONG_NUMBERS, is_two_numbers, key, quote
from workup.tables.names import matches
from workup.tables.table import Column, Reading, Table

_UNIT_OF = re.compile(
    r"(?:units?(?:of)?|uom|donvi(?:tinh|do)?|dvt)(.*)|(.*?)(?:units?|uom|donvi|dvt|单位|單位)|(age)u"
)


def variable_for(name: str, model: Sequence[Variable]) -> Variable | None:
    found = matches(name, [variable.name for variable in model])
    return next((variable for variable in model if variable.name in found), None)


@lru_cache(maxsize=256)
def unit_headers(names: tuple[str, ...]) -> dict[str, str]:
    """Each header that may give another's unit, with that other: the one it names, or else the one before it."""
    found = {}
    for place, name in enumerate(names):
        if match := _UNIT_OF.fullmatch(bare_name(name)):
            named = "".join(filter(None, match.groups()))
            owners = [one for one in names if bare_name(one) in (named, f"{named}value", f"{named}result")]
            if owners := owners if named else list(names[max(place - 1, 0) : place]):
                found[name] = owners[0]
    return found


def as_units(column: Column) -> Column:
    """With labels for codes, and gaps for dashes and numbers."""
    texts, codes = column.distinct()
    meant = [column.value_labels.get(key(text), text) for text in texts]
    cells = Column(column.name, np.full(len(codes), np.nan), texts, codes if texts else None)
    return cells.recode(
        [np.nan if key(one) in GAPS_AMONG_NUMBERS or one.isdecimal() else one for one in meant]
    )


def holds_amounts(column: Column) -> bool:
    """Words such as "negative" have no unit, whatever stands beside them."""
    return not np.isnan(column.numbers).all() or any(map(amount_of, column.texts[:200]))


def with_stated_units(table: Table, reading: Reading, model: Sequence[Variable]) -> Table:
    """Each column in the light of its unit. A column of units is then bookkeeping."""
    columns, findings, spent = dict(table.columns), list(table.findings), list(table.bookkeeping)
    units = {}
    for header, name in unit_headers(tuple(columns)).items():
        if len(columns[header].texts) > 50 or variable_for(header, model) or not reading.uses(name):
            continue
        own, measurement = as_units(columns[header]), measurement_named(name)
        known = [is_unit(one) or bool(measurement and measurement.unit_named(one)) for one in own.texts]
        if known and 2 * sum(known) >= len(known) and holds_amounts(columns[name]):
            units[name] = own
            spent.append(header)
            findings.append(
                Finding("reading", (name, header), f"{quote(header)} gives the unit of {quote(name)}.")
            )
    for name, column in table.columns.items():
        if column.grouped is not None or name in units:
            columns[name], found = with_units(column, units.get(name), reading, variable_for(name, model))
            findings += found
    return replace(table, columns=columns, findings=tuple(findings), bookkeeping=tuple(spent))


def with_units(
    column: Column, units: Column | None, reading: Reading, variable: Variable | None
) -> tuple[Column, list[Finding]]:
    """One unit becomes the column's. Several, or another than is wanted, are as if typed beside each number."""
    column, findings = read_thousands(column, reading, variable, units)
    if units is None or units.codes is None or (variable and variable.levels) or not holds_amounts(column):
        return column, findings
    codes = units.codes[column.filled()]
    stated = Counter(
        {units.texts[code]: count for code, count in Counter(codes.tolist()).items() if code >= 0}
    )
    if not stated:
        return column, findings
    commonest, measurement = stated.most_common(1)[0][0], measurement_named(column.name)
    wanted = (
        unit_of_variable(variable) if variable else column.unit or unit_of_header(column.name)
    ) or commonest
    # Whoever writes "months" beside some ages leaves the years unsaid.
    bare = bool((codes < 0).any()) and (len(stated) > 1 or bool(time_named(commonest)))
    if not bare and all(conversion(unit, wanted, measurement) == (1, 0) for unit in stated):
        return replace(column, unit=commonest), findings
    if len(stated) == 1 and not bare:
        units = units.with_texts([commonest], np.zeros(len(units.numbers), np.intp))
    elif bare and variable:
        message = f"Where {quote(units.name)} is blank, {quote(column.name)} is taken to be in the model's {wanted}."
        findings.append(Finding("reading", (column.name,), message))
    if not reading.wanted:
        # Once converted, a 999 would no longer look like a code.
        column, found = without_evident_codes(column)
        findings += found
    return _beside(column, units, declared_codes(column.name, reading, variable)), findings


def _beside(column: Column, units: Column, codes: set[str]) -> Column:
    """A code for "not known" has no unit, and a cell's own unit holds."""
    assert units.codes is not None
    texts, cells = column.distinct()
    numbers, width = len(texts) - len(column.texts), len(units.texts) + 1
    pairs, places = np.unique((cells.astype(np.int64) + 1) * width + units.codes + 1, return_inverse=True)

    def written(cell: int, unit: int) -> str | float:
        if cell < 0:
            return np.nan
        text = texts[cell]
        if unit < 0 or key(text) in codes:
            return float(text) if cell < numbers else text
        if cell < numbers:
            return f"{exact(float(text)) if is_two_numbers(text) else text} {units.texts[unit]}"
        amount = amount_of(text)
        return f"{amount.limit}{amount.number} {units.texts[unit]}" if amount and not amount.unit else text

    blank = replace(column, numbers=np.full(len(cells), np.nan), codes=places)
    return blank.recode([written(pair // width - 1, pair % width - 1) for pair in pairs.tolist()])
