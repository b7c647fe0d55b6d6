"""What may show whose row each is, where no header says so. Each clue gives its columns, and a key for each row."""

import re
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from workup.arrays import Floats, Ints
from workup.audit.identifiers import left_out_as_identifier, number_patients, says_number
from workup.audit.likeness import chances_of_matching, is_derived
from workup.audit.many_levels import MANY_LEVELS
from workup.audit.neighbours import FEWEST_COLUMNS, FEWEST_ROWS, have_near_twins, near_twins
from workup.audit.reading import may_be_identifier
from workup.audit.state import Audit
from workup.audit.visits import alike_within, keys_of, places_of, scaled, steady_columns
from workup.tables.cells import SEXES, key, quote
from workup.tables.table import Column

Clues: TypeAlias = Iterator[tuple[list[str], Ints]]

_CELLS = 1_500_000
"""Pairs of columns times rows, in the tests of a long table."""
_ALIKE = 0.5
"""The intraclass correlation of one patient's rows is at least this, in something."""
_SEED = (3, 1, 4, 1, 5, 9)
"""No simulated table is made from it. One made from the same numbers would be shuffled into order."""
_MOST_VISITS = 20
"""On average. Larger groups may be wards or districts, and count only if the outcome goes with them."""
_VISIT = re.compile(r"(?<=\d)(?:[-_/. #] ?[^\W_]{1,8}|[^\W\d_]{1,5}\d{0,2})$")
"""What follows a patient's number in that of a visit or a sample: 1042-2, 1042_V2, 1042L."""


def _window(audit: Audit, pairs: int) -> Ints:
    """The first row of each of the first patients, since a patient's rows are usually near each other."""
    start = audit.patients[: min(max(_CELLS // max(pairs, 1), 2_000), 40_000)]
    return np.sort(np.unique(start, return_index=True)[1])


def _measurements(audit: Audit) -> dict[str, Floats]:
    return {name: one.values for name, one in audit.predictors.items() if one.variable.seen}


def _witnesses(audit: Audit, rows: Ints) -> tuple[list[str], list[Floats]]:
    """The outcome, if any, comes first."""
    named = [(audit.outcome.name, audit.y)] if audit.outcome else []
    named += [(name, one.values) for name, one in list(audit.predictors.items())[:60]]
    return [name for name, _ in named], [values[rows] for _, values in named]


def _alike_by(audit: Audit, name: str, own: Floats, rows: Ints) -> str | None:
    """The column in which the rows that share one of these values are most alike, if they are as one patient's."""
    names, witnesses = _witnesses(audit, rows)
    alike = alike_within(places_of(own), scaled(witnesses), np.random.default_rng(_SEED)) * (
        np.array(names) != name
    )
    alike = alike[: len(alike) if _has_few_visits(own) else bool(audit.outcome)]
    return names[alike.argmax()] if (alike > _ALIKE).any() else None


def _has_few_visits(own: Floats) -> bool:
    known = own[~np.isnan(own)]
    return len(known) <= _MOST_VISITS * len(np.unique(known))


def _keys_of_unused_columns(audit: Audit) -> Clues:
    """Record numbers, names and the like, whole or without a visit's number at their end."""
    for name, column in audit.table.columns.items():
        if audit.left_out.get(name) not in ("identifier", "ignored"):
            continue
        rows = _window(audit, 300)
        part = column.take(rows)
        if _alike_by(audit, name, _as_numbers(part), rows):
            # A measurement that was left out, such as a BMI, also goes with those from which it was worked out.
            if column.texts or not is_derived(part.numbers, np.array(_witnesses(audit, rows)[1])):
                yield [name], number_patients(column, audit.y)
        elif part.texts and _alike_by(audit, name, _as_numbers(_stems(part)), rows):
            yield [name], number_patients(_stems(column), audit.y)


def _stems(column: Column) -> Column:
    return column.recode([_VISIT.sub("", text) for text in column.texts])


def _keys_of_labels(audit: Audit) -> Clues:
    """Predictors of many levels, or of whole numbers under a number's header. One that is a key is left out."""
    for name, predictor in list(audit.predictors.items()):
        levels, values = len(predictor.variable.levels), predictor.values
        if levels <= 20 and not (says_number(name) and not np.nanmax(values[:1000] % 1, initial=0)):
            continue
        rows = _window(audit, 300)
        # A few dozen large groups are diagnoses or wards, however much they explain.
        large = not _has_few_visits(values[rows]) and len(np.unique(values[rows])) <= MANY_LEVELS
        # Levels that are next to each other in the alphabet are no neighbours.
        own = values[rows] * 7919 % 10_007 if levels else values[rows]
        if large or not (witness := _alike_by(audit, name, own, rows)):
            continue
        if may_be_identifier(name, audit.study):
            why = f"may tell patients apart: {quote(witness)} goes with it"
            audit.findings = [one for one in audit.findings if one.columns != (name,)]
            audit.findings.append(left_out_as_identifier(name, why))
            audit.leave_out(name, "identifier")
        yield [name], keys_of([values])


def _as_numbers(column: Column) -> Floats:
    places = column.distinct()[1]
    return column.numbers if column.codes is None else np.where(places >= 0, places, np.nan)


def _keys_of_steady_columns(audit: Audit) -> Clues:
    """Two columns alone, or very large groups, count only if the outcome goes with them."""
    columns = {name: one.values for name, one in audit.predictors.items()}
    numbers = list(_measurements(audit))
    if audit.outcome and not audit.outcome.levels:
        columns, numbers = {audit.outcome.name: audit.y} | columns, [audit.outcome.name, *numbers]
    rows, rng = _window(audit, min(len(numbers), 40) ** 2), np.random.default_rng(_SEED)
    for names in steady_columns({name: values[rows] for name, values in columns.items()}, numbers, rng):
        places = np.unique(
            np.nan_to_num([columns[name][rows] for name in names]), axis=1, return_inverse=True
        )[1]
        few_visits = len(rows) <= _MOST_VISITS * places.max()
        alike = alike_within(places, scaled([audit.y[rows]]), rng, z=2.5)[0] if audit.outcome else 0
        if alike > _ALIKE or (
            few_visits and (len(names) > 2 or alike > 0) and not _differ_in_sex(audit, places, rows)
        ):
            yield names, keys_of([columns[name] for name in names])


def _keys_that_go_with_the_outcome(audit: Audit) -> Clues:
    """A number under any header, or one steady measurement, by which a model could learn the outcome by heart."""
    if not audit.outcome:
        return
    numbers = _measurements(audit)
    rows = _window(audit, 25 * len(numbers))
    outcome, rng = scaled([audit.y[rows]]), np.random.default_rng(_SEED)
    alike = {name: alike_within(places_of(values[rows]), outcome, rng)[0] for name, values in numbers.items()}
    if alike and alike[name := max(alike, key=alike.__getitem__)] > _ALIKE:
        yield [name], keys_of([numbers[name]])


def _keys_of_runs(audit: Audit) -> Clues:
    """One measurement that stays the same from row to row, as height does over a patient's visits."""
    rows = _window(audit, 25 * len(audit.predictors))
    numbers = {name: values[rows] for name, values in _measurements(audit).items()}
    same = {name: np.mean(values[1:] == values[:-1]) for name, values in numbers.items()}
    for name in sorted(same, key=same.__getitem__, reverse=True):
        if (
            not 0.15 < same[name] < 1 - 1 / _MOST_VISITS
            or chances_of_matching([numbers[name]])[0] > same[name] / 5
        ):
            continue
        values = audit.predictors[name].values
        runs = np.append(0, np.cumsum(values[1:] != values[:-1]))
        names, witnesses = _witnesses(audit, rows)
        alike = alike_within(runs[rows], scaled(witnesses), np.random.default_rng(_SEED)) > _ALIKE
        alike[names.index(name)] = False
        if (audit.outcome and alike[0]) or alike.sum() > 2:
            yield [name], runs
            return


def _keys_of_near_rows(audit: Audit) -> Clues:
    """No value need be the same twice. This is judged only where the outcome is at stake."""
    rows = _window(audit, 400)
    columns = {name: one.values for name, one in audit.predictors.items() if len(one.variable.levels) < 3}
    columns = dict(list(columns.items())[:40])
    varied = [name for name, values in columns.items() if len(np.unique(values[rows[:500]])) > 15]
    if not audit.outcome or len(varied) < FEWEST_COLUMNS or len(rows) < FEWEST_ROWS:
        return

    def table(rows: Ints | slice) -> Floats:
        return np.nan_to_num(scaled([values[rows] for values in columns.values()]) - 0.5)

    y = audit.y[rows] if len(audit.outcome.levels) == 2 else scaled([audit.y[rows]])[0]
    if have_near_twins(table(rows), y):
        yield varied, near_twins(table(slice(None)))


def _differ_in_sex(audit: Audit, places: Ints, rows: Ints) -> bool:
    """Then what they share is a ward's or a district's."""
    sexes = [
        one.values[rows]
        for one in audit.predictors.values()
        if len(one.variable.levels) == 2 and all(key(level) in SEXES for level in one.variable.levels)
    ]
    if not sexes or not 0.15 < np.mean(sexes[0] == 1) < 0.85:
        return False
    return not alike_within(places, scaled(sexes), np.random.default_rng(_SEED), z=2.5).any()


CLUES = (
    _keys_of_unused_columns,
    _keys_of_labels,
    _keys_of_runs,
    _keys_of_steady_columns,
    _keys_of_near_rows,
    _keys_that_go_with_the_outcome,
)
