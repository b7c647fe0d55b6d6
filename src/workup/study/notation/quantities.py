"""A column whose numbers come with units or flags, as plain numbers in one unit."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from workup.arrays import Floats
from workup.core.questions import Doubt
from workup.findings import Finding
from workup.study.columns import FEW_CODES, as_number
from workup.study.measurements import Measurement, measurement_named, unit_key, words
from workup.study.notation.amounts import Amount, amount_of, exact
from workup.study.settings import VariableSettings
from workup.study.thousands import mark_in
from workup.study.units import conversion, converted, is_unit, time_named, unit_of_header
from workup.study.unreadable import unreadable
from workup.tables.cells import Mark, limit_of, quote, read_number, readings
from workup.tables.collect import marks_in
from workup.tables.names import counted, listed
from workup.tables.table import Column, Table

UNIT_OF_THE_REST = Doubt(
    "unit-not-stated",
    "Some numbers of {column} have a unit ({units}), and {count} have none. Which unit are those in?",
    {},
)
"""Its answers are the units that they could be in."""
_SAMPLE = 200
_OWN_UNIT = re.compile(r"[^\d+]{2,}|/\d{1,3}")
"""A word, or the greatest score, as in 24/30."""
_GESTATION = re.compile(r"gest|\bga\b|thai|孕|胎龄")


def read_quantities(column: Column, table: Table, settings: VariableSettings) -> tuple[Column, list[Finding]]:
    """What cannot be read is left as it was written."""
    label = settings.label or column.label
    measurement = measurement_named(column.name) or measurement_named(label)
    declared = settings.unit or column.unit or unit_of_header(column.name)
    if not (amounts := _amounts(column, declared, measurement)):
        return column, []
    assert column.codes is not None
    counts = np.bincount(column.codes + 1)[1:]
    marks = marks_in(amount.number for amount in list(amounts.values())[: 10 * _SAMPLE])
    mark: Mark | None = column.mark if len(marks) != 1 else "comma" if "comma" in marks else "point"
    numbers = {
        index: as_number(amount.number, mark_in(amount.number, amount.unit or declared, mark))
        for index, amount in amounts.items()
    }
    stated = {i: amount.unit for i, amount in amounts.items() if amount.unit and numbers[i] is not None}
    written = list(dict.fromkeys(stated.values()))
    names = {own: _name_of(own, measurement, written) for own in written}
    findings = _flags(column, amounts)
    unit = declared
    if stated and not declared:
        units = Counter[str]()
        for index, own in stated.items():
            units[names[own]] += counts[index]
        values = np.array(
            [numbers[i] if i in amounts else np.nan for i in range(len(counts))] + [np.nan], float
        )
        cells = np.where(column.codes >= 0, values[column.codes], column.numbers)
        with_unit = np.isin(column.codes, list(stated))
        commonest = units.most_common(1)[0][0]
        usual = np.isin(column.codes, [index for index, own in stated.items() if names[own] == commonest])
        bare = cells[~with_unit & (np.abs(cells) > 0)]
        gestation = any(amount.gestation for amount in amounts.values())
        unit = "weeks" if gestation else _proved_unit(units, cells[usual], bare, measurement)
        if not unit:
            unit, finding = _ask(column, len(bare), units, measurement)
            findings.append(finding)
    meanings: list[str | float] = list(column.texts)
    faults, changed = {}, set()
    for index, amount in amounts.items():
        number = numbers[index]
        if number is not None and amount.unit:
            number = converted(number, amount.unit, unit, measurement)
            if number is None:
                text = column.texts[index]
                faults[index] = text, f"{quote(text)} is not in {unit}, and cannot be converted"
                number, amount = np.nan, Amount("")
            elif conversion(amount.unit, unit, measurement) != (1, 0):
                changed.add(names[amount.unit])
        if number is None or amount.limit:
            meanings[index] = amount.limit + _plainly(amount.number, number, mark)
        else:
            meanings[index] = number
    if faults:
        remedy = "Write the whole column in one unit."
        findings.append(unreadable(table, column.name, column.codes, faults, remedy))
    if stated:
        findings.append(_told(column, amounts, unit, changed))
    return replace(column.recode(meanings), unit=unit if stated else column.unit, mark=mark), findings


def _plainly(written: str, number: float | None, mark: Mark | None) -> str:
    if number is None or read_number(written, mark) == number:
        return written
    return exact(number)


def _may_hold_amounts(column: Column) -> bool:
    """By its first texts. Very many different ones are record numbers or notes, unless most are plainly amounts."""
    sample = [
        amount_of(text)
        for text in column.texts[:_SAMPLE]
        if "%" in text or not readings(limit_of(text) or text)
    ]
    if len(column.texts) < 25 * _SAMPLE:
        return any(sample)
    return 2 * sum(bool(one and (not one.unit or is_unit(one.unit))) for one in sample) > len(sample)


def _amounts(column: Column, declared: str, measurement: Measurement | None) -> dict[int, Amount]:
    """By the index of each text that is one; none unless the column is one of quantities."""
    if column.codes is None or not _may_hold_amounts(column):
        return {}
    found = {index: amount for index, text in enumerate(column.texts) if (amount := amount_of(text))}
    counts = np.bincount(column.codes + 1)[1:]
    plain = column.numbers[~np.isnan(column.numbers)]
    units = Counter(amount.unit for amount in found.values())
    usual, different = units.most_common(1)[0]
    if not len(plain) and all(one.flag == "L" and not one.unit for one in found.values()):
        declared = declared or "L"
    written = next((unit for unit, _ in units.most_common() if unit), "years" if _is_age(measurement) else "")
    found = {index: amount.among(declared or written) for index, amount in found.items()}
    weeks = [float(amount.number) for amount in found.values() if amount.gestation]
    # A Gleason score of 3+4 and a parity of 2+1 are no gestations.
    gestation = weeks and (np.median(weeks) >= 10 or _GESTATION.search(" ".join(words(column.name))))
    # A word that follows many different numbers is their unit, known or not.
    own = usual if different > FEW_CODES and _OWN_UNIT.fullmatch(usual) else ""

    def is_read(amount: Amount) -> bool:
        if amount.gestation:
            return bool(gestation)
        if amount.flag == "L" and not (amount.unit or measurement) and len(plain):
            # Among millilitres, 1.5 L is not a low 1.5.
            return not 0 < 100 * (read_number(amount.number, "point") or 0) < np.median(plain)
        known = measurement and measurement.unit_named(amount.unit)
        return amount.unit in ("", own, declared) or bool(known) or is_unit(amount.unit)

    found = {index: amount for index, amount in found.items() if is_read(amount)}
    points = [index for index, amount in found.items() if not amount.limit]
    others = [i for i, text in enumerate(column.texts) if i not in found and as_number(text, "point") is None]
    different = len(points) + len(np.unique(plain[: 50 * _SAMPLE]))
    # A few amounts beside a word that recurs are levels: none, 10 mg and 20 mg. So are stages 1, 2a and 2d.
    if different <= FEW_CODES and counts[others].sum() >= max(3, counts.sum() / 20):
        return {}
    if counts[others].sum() > counts[list(found)].sum() + len(plain) or not different:
        return {}
    return found


def _name_of(unit: str, measurement: Measurement | None, written: list[str]) -> str:
    """One name for the ways in which a unit is written. An m is a month only beside other times."""
    if measurement and (known := measurement.unit_named(unit)):
        return known.name
    timed = (
        unit_key(unit) != "m"
        or _is_age(measurement)
        or any(time_named(other) for other in written if unit_key(other) != "m")
    )
    return (timed and time_named(unit)) or next(one for one in written if unit_key(one) == unit_key(unit))


def _is_age(measurement: Measurement | None) -> bool:
    return bool(measurement and measurement.name == "age")


def _proved_unit(units: Counter[str], stated: Floats, bare: Floats, measurement: Measurement | None) -> str:
    """The unit of the `bare` numbers, or the commonest if there are none. Empty if nothing shows it.

    `units` counts the cells that state each, and `stated` has the numbers in the commonest.
    A typist often writes a unit just where it is not the usual one, so those that are written prove little.
    """
    commonest = units.most_common(1)[0][0]
    if not len(bare):
        return "years" if _is_age(measurement) and "years" in units else commonest
    median = float(np.median(bare))
    if _is_age(measurement):
        if set(units) == {"years"}:
            return "years" if median <= 2 * stated.max() else ""
        return "years" if 3 * len(bare) >= units.total() and np.quantile(bare, 0.9) <= 110 else ""
    if measurement:
        spans = {unit.name: unit.of(measurement.middle) for unit in measurement.units}
        likely = [name for name, (low, high) in spans.items() if low <= median <= high]
        if len(likely) != 1:
            # Weights of 50 to 100 beside one of 154 lb are in kg.
            middle = float(np.median(stated))
            same = {name: converted(middle, commonest, name, measurement) or 0 for name in likely or spans}
            likely = [name for name, typical in same.items() if median / 1.35 <= typical <= median * 1.35]
        if len(likely) == 1:
            return likely[0]
    alike = stated.min() / 2 <= median <= 2 * stated.max()
    convertible = time_named(commonest) or (measurement and len(measurement.units) > 1)
    return commonest if len(units) == 1 and alike and (len(bare) < units.total() or not convertible) else ""


def _ask(
    column: Column, count: int, units: Counter[str], measurement: Measurement | None
) -> tuple[str, Finding]:
    offered = [unit for unit, _ in units.most_common(FEW_CODES)]
    if measurement:
        offered += [unit.name for unit in measurement.units]
    elif time_named(offered[0]):
        offered += ["years", "months", "weeks", "days", "hours"]
    by_code = {"-".join(words(unit)) or "percent": unit for unit in offered}
    doubt = replace(
        UNIT_OF_THE_REST, answers={code: re.sub("[{}]", "", unit) for code, unit in by_code.items()}
    )
    values = {"column": quote(column.name), "units": ", ".join(units), "count": f"{count:,}"}
    choice, finding = doubt.settle(column.said, [column.name], values)
    return by_code[choice] if choice else offered[0], finding


def _flags(column: Column, amounts: dict[int, Amount]) -> list[Finding]:
    flagged = [index for index, amount in amounts.items() if amount.flag]
    if not flagged or column.codes is None:
        return []
    flags = listed(dict.fromkeys(amounts[index].flag for index in flagged), 6)
    cells = counted(int(np.isin(column.codes, flagged).sum()), "number")
    message = (
        f"{quote(column.name)} has a laboratory's flag ({flags}) beside {cells}. Each is read without it."
    )
    return [Finding("laboratory-flag", (column.name,), message)]


def _told(column: Column, amounts: dict[int, Amount], unit: str, changed: set[str]) -> Finding:
    message = f"{quote(column.name)} has units in its cells, and is read as numbers in {unit}."
    if any(amount.gestation for amount in amounts.values()):
        message = f"{quote(column.name)} is read as weeks and days of gestation: 38+2 is 38.3 weeks."
    if changed:
        message += f" Those in {', '.join(sorted(changed))} are converted."
    return Finding("unit-in-cell", (column.name,), message)
