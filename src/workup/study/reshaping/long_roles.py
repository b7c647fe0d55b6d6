"""Whether a table has a row for each result, and which columns then name the patient, the test and the result."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from workup.arrays import Ints
from workup.core.questions import shell_quoted
from workup.errors import WorkupError
from workup.study.headers import near_misses
from workup.study.reshaping.fields import in_order_of_appearance, numbered, owners, uneven
from workup.tables.cells import fold, is_date, quote, unaccented
from workup.tables.hints import RESULT, TEST, hinted
from workup.tables.names import matches, name_key
from workup.tables.table import Column, Reading, Table

_PATIENT = re.compile(
    r"(.* )?(id|pid|mrn|hn|usubjid|subjid|seqn|eid)|(patient|pat|pt|subject|participant|person|case|record|study|"
    r"hospital) ?(id|no|nr|nbr|num|number|code)|patient|subject|participant|"
    r"(ma|so) ?(bn|ba|hs|benh nhan|benh an|y te|ho so|nguoi benh)|.*(id|编号|住院号|病案号|病历号|门诊号)"
)
_OF_PATIENT = re.compile(r"pat|pt|sub|partic|person|record|mrn|^id$|bn|benh|患者|病人|病案|病历|住院")
_MOST_TESTS = 1_000
_UNHINTED_COLUMNS, _UNHINTED_ROWS = 16, 200_000
"""Only a table within these is searched for tests or results that no header announces."""


@dataclass(frozen=True)
class Roles:
    patient: str
    test: str
    result: str
    owners: Ints
    sure: bool


def may_hold_tests(names: list[str], cells: Iterable[object], wanted: Iterable[str]) -> bool:
    """Whether a cell names one of a model's variables that has no column."""
    absent = _absent(names, wanted)
    named = (isinstance(cell, str) and name_key(cell) in absent for cell in cells)
    return bool(absent) and (any(named) or _announce_results(tuple(names)))


@lru_cache(maxsize=256)
def _announce_results(names: tuple[str, ...]) -> bool:
    return bool(hinted(TEST, names) and hinted(RESULT, names))


def _absent(names: Iterable[str], wanted: Iterable[str]) -> set[str]:
    """The keys of the wanted names that no column has, and of their wholes: "BP" of "BP systolic"."""
    present = set(map(name_key, names))
    absent = [name for name in wanted if name_key(name) not in present]
    return {
        name_key(one)
        for name in absent
        for one in (name, name.rpartition(" ")[0], name.partition(" (")[0])
        if one
    } - present


def find_roles(table: Table, reading: Reading) -> Roles | None:
    taken = {
        name_key(name)
        for name in (reading.outcome, reading.patient, *reading.ignore, *reading.wanted)
        if name
    }
    free = [name for name in table.columns if name_key(name) not in taken]
    results = sorted(hinted(RESULT, free), key=lambda name: -np.count_nonzero(table.columns[name].filled()))
    if reading.wanted:
        return _for_a_model(table, free, results, reading)
    named = hinted(TEST, free)
    if not (results and named) and (
        len(table.columns) > _UNHINTED_COLUMNS or len(table.rows) > _UNHINTED_ROWS
    ):
        return None
    # Names come before codes, and a hint before none.
    worded = [
        name for name in free if 1 < len(table.columns[name].texts) <= _MOST_TESTS and name not in results
    ]
    coded = [name for name in named if results and table.columns[name].codes is None]
    tests = (
        [name for name in named if name in worded] + coded + [name for name in worded if name not in named]
    )
    doubtful = None
    for test in tests[:_UNHINTED_COLUMNS]:
        roles = _with_tests_in(table, test, free, results, reading)
        if roles and roles.sure:
            return roles
        doubtful = doubtful or roles
    return doubtful


def _with_tests_in(
    table: Table, test: str, free: list[str], results: list[str], reading: Reading
) -> Roles | None:
    """Two signs make it sure: a header for tests, a header for results, and results whose sizes differ by test."""
    column = table.columns[test]
    if any(map(is_date, column.texts[:3])):
        return None
    hints = bool(hinted(TEST, [test])) + bool(results)
    plain = hints == 2 and _scales_differ(table.columns[results[0]], column)
    if plain and "rows" in reading.said_of(results[0]):
        return None
    if not (found := _patients(table, test, results, reading, least=1 if plain else 1.2)):
        if plain:
            raise _whose(
                table, test, f", or give --answer {shell_quoted(results[0] + '=rows')} to leave the rows"
            )
        return None
    patient, whose = found
    alone = _only_measurement(table, free, test, whose) if hints < 2 else None
    if (result := next(iter(results), alone)) is None:
        return None
    signs = hints + _scales_differ(table.columns[result], column)
    return Roles(patient, test, result, whose, signs > 1) if signs > (result != alone) else None


def _whose(table: Table, test: str, otherwise: str = "") -> WorkupError:
    return WorkupError(
        f"{table.source} has a row for each result, with the tests in {quote(test)}. Say with --patient which "
        f"column tells whose result each is{otherwise}."
    )


def _for_a_model(table: Table, free: list[str], results: list[str], reading: Reading) -> Roles | None:
    """The model's own names show which column has the tests."""
    if not (absent := _absent(table.columns, reading.wanted)):
        return None

    def count(name: str) -> int:
        column = table.columns[name]
        texts = column.distinct()[0] if results and hinted(TEST, [name]) else column.texts
        return len(absent & set(map(name_key, texts[:_MOST_TESTS])))

    test = max(free, key=count, default=None)
    if test is None or not count(test):
        # Its tests may all be misspelt, which is not to pass for none being done.
        lacking = [name for name in reading.wanted if name_key(name) in absent]
        named = hinted(TEST, free) if results else []
        test = next(
            (one for one in named if any(near_misses(lacking, table.columns[one].texts[:_MOST_TESTS]))), None
        )
        if test is None:
            return None
    # A complaint of "fever" may be just that, although the model has a variable of that name.
    announced = bool(results and hinted(TEST, [test]))
    found = _patients(table, test, results, reading, least=1 if announced else 1.2)
    if found is None:
        if not announced:
            return None
        raise _whose(table, test)
    numbers = [name for name in free if name not in (test, found[0]) and _has_numbers(table.columns[name])]
    result = next(iter(results), None) or (
        numbers[0] if len(numbers) == 1 else _only_measurement(table, free, test, found[1])
    )
    return Roles(found[0], test, result, found[1], True) if result else None


def _patients(
    table: Table, test: str, results: list[str], reading: Reading, least: float = 1.2
) -> tuple[str, Ints] | None:
    """A column whose patients have, on average, at `least` so many different tests."""
    names = [
        name
        for name in table.columns
        if name not in (test, *results, *matches(reading.outcome or "", table.columns))
    ]
    names = [name for name in names if not matches(name, reading.wanted)]
    numbers = sorted(hinted(_PATIENT, names), key=lambda name: not _OF_PATIENT.search(unaccented(fold(name))))
    first = [name for name in names[:1] if name == next(iter(table.columns)) and results]
    tests = numbered(table.columns[test])
    for name in matches(reading.patient, names) if reading.patient else numbers + first:
        whose = owners(table.columns[name])
        pairs = in_order_of_appearance(whose, tests).max() + 1
        # A ward or an age has every test too, but each of them over and over.
        single = pairs >= len(whose) * (0.5 if table.columns[name].texts else 0.95)
        if pairs >= least * (whose.max() + 1) and (name in numbers or reading.patient or single):
            return name, whose
    return None


def _has_numbers(column: Column) -> bool:
    return bool(2 * np.count_nonzero(~np.isnan(column.numbers)) > np.count_nonzero(column.filled()))


def _only_measurement(table: Table, free: list[str], test: str, whose: Ints) -> str | None:
    """The one column of numbers that changes both within a patient and within a test."""
    tests = in_order_of_appearance(numbered(table.columns[test]))
    changing = [
        name
        for name in free
        if _has_numbers(column := table.columns[name])
        and 2 * uneven(column, whose) > whose.max()
        and uneven(column, tests)
        and not _numbers_rows(column)
    ]
    return changing[0] if len(changing) == 1 else None


def _numbers_rows(column: Column) -> bool:
    numbers = column.numbers
    return len(numbers) > 30 and not (numbers % 1).any() and len(np.unique(numbers)) == len(numbers)


def _scales_differ(results: Column, tests: Column) -> bool:
    """Whether nine in ten results of one test lie below nine in ten of another's, and are half the size."""
    known = ~np.isnan(results.numbers)
    groups, numbers = numbered(tests)[known], results.numbers[known]
    codes, counts = np.unique(groups, return_counts=True)
    common = [code for code in codes[np.argsort(-counts)][:20] if np.count_nonzero(groups == code) >= 10]
    spans = np.array([np.quantile(numbers[groups == code], [0.1, 0.5, 0.9]) for code in common]).reshape(
        -1, 3
    )
    return bool(((spans[:, None, 2] < spans[:, 0]) & (2 * spans[:, None, 1] < spans[:, 1])).any())
