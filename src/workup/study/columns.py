"""Whether a column holds numbers or levels, and its cells as one or the other."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats
from workup.core.questions import Doubt
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.ranges import in_order
from workup.study.scales import NOTHING_WRONG, scale_of, with_misspelt_sex
from workup.study.settings import VariableSettings
from workup.study.spellings import level_finder, level_of, meanings
from workup.study.unreadable import unreadable
from workup.tables.cells import (
    ANSWERS,
    GAPS_AMONG_NUMBERS,
    SEXES,
    Mark,
    are_answers,
    is_date,
    is_two_numbers,
    key,
    limit_of,
    number_text,
    quote,
    read_number,
    readings,
)
from workup.tables.names import counted, find, listed, matches, rejoin
from workup.tables.table import Column, Table

FEW_CODES = 10
POOLED = "(any other)"
"""The level that stands for every value without a level of its own."""
DECIMAL_MARK = Doubt(
    "decimal-mark",
    "In {place}, {text} could be either of two numbers, and no other cell shows which.",
    {"point": "It is {point}: decimals follow a point.", "comma": "It is {comma}: decimals follow a comma."},
)


@dataclass(frozen=True)
class Levels:
    """A column read as levels."""

    names: tuple[str, ...]
    spellings: dict[str, int]
    values: Floats
    findings: tuple[Finding, ...] = ()


def codes_by_column(missing: Sequence[str], names: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Sort `-9` and `chol=0` into each column's codes."""
    own: dict[str, list[str]] = {}
    everywhere = []
    for name, code in map(_column_and_code, missing):
        if name:
            own.setdefault(find(name, names, "--missing names no column:"), []).append(code)
        else:
            everywhere.append(code)
    return {name: tuple(dict.fromkeys(everywhere + own.get(name, []))) for name in names}


def codes_for(name: str, missing: Sequence[str]) -> tuple[str, ...]:
    """One column's codes, whatever other columns there are."""
    return tuple(code for own, code in map(_column_and_code, missing) if not own or matches(own, [name]))


def _column_and_code(given: str) -> tuple[str, str]:
    name, _, value = given.rpartition("=")
    return (name.strip(), key(value)) if name.strip("<> ") else ("", key(given))


def as_number(text: str, mark: Mark | None) -> float | None:
    """A text among numbers: NaN for a gap, the limit for <0.01, and None if it cannot be read."""
    if key(text) in GAPS_AMONG_NUMBERS:
        return np.nan
    return read_number(limit_of(text) or text, mark or (None if "," in text else "point"))


def holds_numbers(column: Column, settings: VariableSettings) -> bool:
    """A few words among numbers are typing errors, to be reported. They never make levels of the numbers."""
    if settings.type or settings.levels or settings.value_labels:
        return settings.type == "number"
    if column.order:
        return False
    if column.codes is None and not column.value_labels:
        return True
    numbers = column.numbers[~np.isnan(column.numbers)]
    if any(map(readings, column.texts[:100])):
        return True
    if not len(numbers):
        return False
    distinct = np.unique(numbers)
    few_codes = len(distinct) <= FEW_CODES and bool((distinct % 1 == 0).all())
    if column.codes is None:
        return not all(key(str(number)) in column.value_labels for number in distinct[:1000].tolist())
    if few_codes and _are_ranks(column.distinct()[0][:100]):
        return False
    words = [index for index, text in enumerate(column.texts) if as_number(text, "point") is None]
    cells = int(np.isin(column.codes, words).sum())
    if few_codes and (cells > len(numbers) or cells >= max(3, len(numbers) / 20)):
        return False
    return len(distinct) > len(words) or len(numbers) >= cells


def _are_ranks(cells: Sequence[str]) -> bool:
    """Whether they are of one scale, as 0, 1, trace and 2+ are. A dash alone shows none."""
    keys = {key(cell) for cell in cells}
    return scale_of(keys) is not None and not all(
        own.isdecimal() or own in GAPS_AMONG_NUMBERS for own in keys
    )


def read_numbers(column: Column, table: Table) -> tuple[Floats, tuple[Finding, ...]]:
    """A cell that cannot be read is NaN, and among the findings is an objection to it."""
    if column.codes is None:
        return column.numbers, ()
    answers = (
        are_answers({key(text) for text in column.texts[:100]})
        and np.isin(column.numbers[~np.isnan(column.numbers)], (0, 1)).all()
    )
    read = [
        ANSWERS[key(text)] if answers else None if readings(text) else as_number(text, column.mark)
        for text in column.texts
    ]
    findings = _objections(column, table, [index for index, number in enumerate(read) if number is None])
    if limits := [index for index, text in enumerate(column.texts) if limit_of(text)]:
        message = (
            f"{quote(column.name)} has {counted(int(np.isin(column.codes, limits).sum()), 'result')} beyond "
            f"a limit ({listed((column.texts[index] for index in limits), 3)}). Each is read as the limit "
            "itself."
        )
        findings += (Finding("detection-limit", (column.name,), message),)
    if signs := [text for text in column.texts if key(text) in GAPS_AMONG_NUMBERS]:
        message = f"Among the numbers of {quote(column.name)}, {listed(signs)} is read as missing."
        findings += (Finding("missing-code", (column.name,), message),)
    return column.recode([np.nan if number is None else float(number) for number in read]).numbers, findings


def _objections(column: Column, table: Table, unread: list[int]) -> tuple[Finding, ...]:
    assert column.codes is not None
    findings: tuple[Finding, ...] = ()
    texts = {index: column.texts[index] for index in unread}
    both = {
        index: readings(limit_of(text) or text)
        for index, text in texts.items()
        if is_two_numbers(limit_of(text) or text)
    }
    if both:
        row = int(np.isin(column.codes, list(both)).argmax())
        values = {"place": table.place(column.name, row), "text": quote(column.cell(row))}
        values |= {mark: number_text(number) for mark, number in both[column.codes[row]].items()}
        settings = {mark: {"decimal": mark} for mark in DECIMAL_MARK.answers}
        findings += (DECIMAL_MARK.ask([column.name], values, settings),)
    faults = {
        index: (
            text,
            f"{quote(text)} is {'a date, perhaps by a slip of Excel, and ' if is_date(text) else ''}not a number",
        )
        for index, text in texts.items()
        if index not in both
    }
    if faults:
        remedy = (
            'Correct each, or give it to --missing if it means "not known". If the column holds categories, set '
            'type = "levels" for it in the study file.'
        )
        findings += (unreadable(table, column.name, column.codes, faults, remedy),)
    return findings


def read_levels(column: Column, table: Table, declared: Sequence[str] = ()) -> Levels:
    """Levels are in the declared order, or else in the source's, or else sorted with "none" first.

    Each has a row. A cell that is none of those declared is NaN, and among the findings is an objection to it.
    """
    cells, codes = column.distinct()
    counts = np.bincount(codes + 1, minlength=len(cells) + 1)[1:].tolist()
    shown = [column.value_labels.get(key(cell), cell) for cell in cells]
    declared = rejoin(declared, shown)
    if len(set(declared)) < len(declared):
        raise WorkupError(f"The levels given for {quote(column.name)} name one twice: {listed(declared)}.")
    labelled = dict.fromkeys(column.value_labels.get(key(name), name) for name in declared)
    indices: list[int | None]
    if names := list(labelled):
        indices = _among_declared(shown, names)
    else:
        names, indices = _levels_found(column, shown, counts)
    # What is pooled leaves no spelling behind: a rare text may tell who a patient is.
    own = {place: index for place, index in enumerate(indices) if index is not None}
    findings = _spelling_findings(column.name, names, {shown[place]: index for place, index in own.items()})
    if POOLED in names:
        indices = [names.index(POOLED) if index is None else index for index in indices]
    strays = {
        place: (shown[place], f"{quote(shown[place])} is not among the levels given")
        for place, index in enumerate(indices)
        if index is None
    }
    if strays:
        remedy = f"Those are {listed(names)}. List every level, or give the value to --missing."
        findings += (unreadable(table, column.name, codes, strays, remedy),)
    used = sorted({index for index in indices if index is not None})
    places = {index: place for place, index in enumerate(used)}
    spellings = {
        key(cells[i]): places[index] for i, index in own.items() if key(cells[i]) != key(names[index])
    }
    values = np.array([*(np.nan if index is None else places[index] for index in indices), np.nan])
    return Levels(tuple(names[index] for index in used), spellings, values[codes], findings)


def _among_declared(shown: list[str], names: list[str]) -> list[int | None]:
    finder = level_finder(names, {})
    indices = [level_of(text, finder) for text in shown]
    if None not in indices or POOLED in names:
        return indices
    # The levels that were found and written down must take the spellings that were merged into them.
    meant = meanings(Counter([*shown, *names]))
    places = {meant[name]: index for index, name in enumerate(names)}
    if len(places) < len(names):
        return indices
    return [
        places.get(meant[text]) if index is None else index
        for text, index in zip(shown, indices, strict=True)
    ]


def _levels_found(column: Column, shown: list[str], counts: list[int]) -> tuple[list[str], list[int | None]]:
    """The names of the levels, each in its commonest spelling, and the index among them of each text."""
    sizes = Counter[str]()
    for text, count in zip(shown, counts, strict=True):
        sizes[text] += count
    meant, keys = meanings(sizes), {key(text) for text in sizes}
    commonest: dict[str, str] = {}
    for text in sorted(sizes, key=lambda text: (-sizes[text], text)):
        commonest.setdefault(meant[text], text)
    scale = scale_of(keys) if all(map(str.isdecimal, commonest)) else None
    if scale is ANSWERS:
        return ["0", "1"] if keys <= {"0", "1"} else ["no", "yes"], [int(meant[text]) for text in shown]
    declared = [*map(key, column.order), *(map(key, shown) if column.value_labels else ())]
    places = {own: place for place, own in enumerate(dict.fromkeys(declared))}

    def place(name: str) -> tuple[int, int]:
        own = key(name)
        rank = scale[own] if scale and scale is not SEXES else NOTHING_WRONG.get(own, len(NOTHING_WRONG))
        return places.get(own, len(places)), rank

    names = sorted(in_order(commonest.values()), key=place)
    indices = {meant[name]: index for index, name in enumerate(names)}
    return names, [indices[meant[text]] for text in shown]


def _spelling_findings(column: str, names: Sequence[str], indices: dict[str, int]) -> tuple[Finding, ...]:
    """`indices` has the level of each text."""
    messages = []
    merged = [f"{quote(text)} as {quote(names[i])}" for text, i in indices.items() if text != names[i]]
    if merged and len(indices) > len(set(indices.values())):
        messages.append(
            f"{quote(column)} spells a level in more than one way. Read: {', '.join(merged[:8])}."
        )
    keys = Counter(map(key, names))
    if cased := [name for name in names if keys[key(name)] > 1]:
        messages.append(
            f"{quote(column)} has levels that differ only in case, as genotypes do: {listed(cased)}. They are kept "
            "apart. If they are the same, give value_labels for the column in a study file."
        )
    if len(names) == 2 and with_misspelt_sex(keys):
        misspelt = next(name for name in names if key(name) not in SEXES)
        messages.append(
            f"{quote(column)} has the level {quote(misspelt)}, which looks misspelt and will be shown so. "
            "To mend it, give value_labels for the column in a study file."
        )
    return tuple(Finding("spelling", (column,), message) for message in messages)
