"""Whether a column holds numbers or levels, and its cells as one or the other."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from workup.arrays import Floats
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.settings import VariableSettings
from workup.tables.cells import (
    ANSWERS,
    GAPS_AMONG_NUMBERS,
    PLAIN_NUMBER,
    SEXES,
    Mark,
    are_answers,
    key,
    limit_of,
    quote,
    read_number,
    readings,
    why_no_number,
)
from workup.tables.names import counted, find, listed, rejoin
from workup.tables.table import Column, Table

FEW_CODES = 10
POOLED = "(any other)"
"""The level that stands for every value without a level of its own."""
_NOTHING_WRONG = ("none", "no", "n", "normal", "absent", "never", "negative")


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
    for code in missing:
        name, _, value = code.rpartition("=")
        if name.strip("<> "):
            own.setdefault(find(name.strip(), names, "--missing names no column:"), []).append(key(value))
        else:
            everywhere.append(key(code))
    return {name: tuple(dict.fromkeys(everywhere + own.get(name, []))) for name in names}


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
    if few_codes and are_answers({key(text) for text in column.distinct()[0][:100]}):
        return False
    words = [index for index, text in enumerate(column.texts) if as_number(text, "point") is None]
    cells = int(np.isin(column.codes, words).sum())
    if few_codes and (cells > len(numbers) or cells >= max(3, len(numbers) / 20)):
        return False
    return len(distinct) > len(words) or len(numbers) >= cells


def read_numbers(column: Column, table: Table) -> tuple[Floats, tuple[Finding, ...]]:
    if column.codes is None:
        return column.numbers, ()
    answers = (
        are_answers({key(text) for text in column.texts[:100]})
        and np.isin(column.numbers[~np.isnan(column.numbers)], (0, 1)).all()
    )
    meanings = [
        ANSWERS[key(text)] if answers else None if readings(text) else as_number(text, column.mark)
        for text in column.texts
    ]
    if bad := [index for index, meaning in enumerate(meanings) if meaning is None]:
        cells = np.flatnonzero(np.isin(column.codes, bad))
        text = column.cell(cells[0])
        rows = ", ".join(map(str, table.rows[cells[1:6]])) + ", ..." * (len(cells) > 6)
        others = f" ({counted(len(cells) - 1, 'more cell')}: row {rows})" if len(cells) > 1 else ""
        remedy = (
            "Give the one that is right."
            if readings(limit_of(text) or text)
            else 'Correct it, or give it to --missing if it means "not known". If the column holds '
            'categories, set type = "levels" for it in the study file.'
        )
        raise WorkupError(f"{table.place(column.name, cells[0])}: {why_no_number(text)}{others}. {remedy}")
    findings: tuple[Finding, ...] = ()
    if limits := [index for index, text in enumerate(column.texts) if limit_of(text)]:
        message = (
            f"{quote(column.name)} has {counted(int(np.isin(column.codes, limits).sum()), 'result')} beyond "
            f"a limit ({listed((column.texts[index] for index in limits), 3)}). Each is read as the limit "
            "itself."
        )
        findings = (Finding("detection-limit", (column.name,), message),)
    if signs := [text for text in column.texts if key(text) in GAPS_AMONG_NUMBERS]:
        message = f"Among the numbers of {quote(column.name)}, {listed(signs)} is read as missing."
        findings += (Finding("missing-code", (column.name,), message),)
    return column.recode([float(meaning) for meaning in meanings if meaning is not None]).numbers, findings


def level_finder(names: Sequence[str], spellings: dict[str, int]) -> dict[str, int]:
    """Each level's index by its exact name and by the key of each spelling."""
    keys = [key(name) for name in names]
    finder = dict(spellings)
    if are_answers(set(keys)) and len({ANSWERS[name] for name in keys}) == len(keys):
        indices = {ANSWERS[name]: index for index, name in enumerate(keys)}
        finder = {word: indices[answer] for word, answer in ANSWERS.items() if answer in indices} | finder
    if sexes := _sexes(keys):
        finder = {word: sexes.index(sex) for word, sex in SEXES.items()} | finder
    finder |= {name: index for index, name in enumerate(keys) if keys.count(name) == 1}
    return finder | {name: index for index, name in enumerate(names)}


def _sexes(keys: Sequence[str]) -> list[int]:
    """The sex of each level, if they are the two sexes. Beside "male", "fmale" can only be the other."""
    found = {SEXES[name]: name for name in keys if name in SEXES}
    if len(keys) != 2 or not found:
        return []
    sex, name = found.popitem()
    other = keys[1 - keys.index(name)]
    if not found and (other in SEXES or not get_close_matches(other, [("female", "male")[1 - sex]], 1, 0.85)):
        return []
    return [sex if own == name else 1 - sex for own in keys]


def level_of(text: str, finder: dict[str, int]) -> int | None:
    return finder.get(text, finder.get(key(text)))


def read_levels(column: Column, table: Table, declared: Sequence[str] = ()) -> Levels:
    """Levels are in the declared order, or else in the source's, or else sorted with "none" first.

    Each has a row.
    """
    cells, codes = column.distinct()
    counts = np.bincount(codes + 1, minlength=len(cells) + 1)[1:].tolist()
    shown = [column.value_labels.get(key(cell), cell) for cell in cells]
    declared = rejoin(declared, shown)
    if len(set(declared)) < len(declared):
        raise WorkupError(f"The levels given for {quote(column.name)} name one twice: {listed(declared)}.")
    labelled = dict.fromkeys(column.value_labels.get(key(name), name) for name in declared)
    names = list(labelled) or _levels_found(column, shown, counts)
    finder = level_finder(names, {})
    indices = [level_of(text, finder) for text in shown]
    # What is pooled leaves no spelling behind: a rare text may tell who a patient is.
    own = [place for place, index in enumerate(indices) if index is not None]
    indices = [finder.get(POOLED) if index is None else index for index in indices]
    if None in indices:
        stray = indices.index(None)
        raise WorkupError(
            f"{table.place(column.name, int(np.argmax(codes == stray)))}: {quote(shown[stray])} is not among "
            f"the levels given ({listed(names)}). The column holds {listed(dict.fromkeys(shown))}. "
            "List every level, or give the value to --missing."
        )
    used = sorted({index for index in indices if index is not None})
    places = {index: place for place, index in enumerate(used)}
    found = [places[index] for index in indices if index is not None]
    names = [names[index] for index in used]
    spellings = {key(cells[i]): found[i] for i in own if key(cells[i]) != key(names[found[i]])}
    findings: tuple[Finding, ...] = ()
    if len(own) > len({found[i] for i in own}):
        merged = [
            f"{quote(shown[i])} as {quote(names[found[i]])}" for i in own if shown[i] != names[found[i]]
        ]
        message = f"{quote(column.name)} spells a level in more than one way. Read: {', '.join(merged[:8])}."
        findings = (Finding("spelling", (column.name,), message),) if merged else ()
    if _sexes(keys := [key(name) for name in names]):
        for name in (name for name, own in zip(names, keys, strict=True) if own not in SEXES):
            message = (
                f"{quote(column.name)} has the level {quote(name)}, which looks misspelt and will be shown so. "
                "To mend it, give value_labels for the column in a study file."
            )
            findings += (Finding("spelling", (column.name,), message),)
    return Levels(tuple(names), spellings, np.array([*found, np.nan])[codes], findings)


def _levels_found(column: Column, shown: list[str], counts: list[int]) -> list[str]:
    keys = [key(text) for text in shown]
    if are_answers(set(keys)):
        return ["0", "1"] if set(keys) <= {"0", "1"} else ["no", "yes"]
    commonest: dict[str, str] = {}
    for _, text in sorted(zip([-count for count in counts], shown, strict=True)):
        commonest.setdefault(key(text), text)
    if commonest.keys() <= SEXES.keys():
        usual = {SEXES[name]: name for name in reversed(commonest)}.values()
        commonest = {name: commonest[name] for name in usual} if len(usual) == 2 else commonest
    order = [
        *map(key, column.order),
        *(keys if column.value_labels else ()),
        *_NOTHING_WRONG,
        *sorted(commonest, key=_natural),
    ]
    return [commonest[name] for name in dict.fromkeys(order) if name in commonest]


def _natural(name: str) -> tuple[float, list[str]]:
    """Numbers by size, then words, with stage 2 before stage 10."""
    padded = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
    return float(name) if PLAIN_NUMBER.fullmatch(name) else np.inf, padded
