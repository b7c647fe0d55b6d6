"""Whose row each is: by a patient number, by being a copy, or by what the values show.

Rows are only ever grouped, which costs little where it is needless. One patient on both sides of a validation would
flatter the model.
"""

import re
from collections.abc import Iterator

import numpy as np

from workup.arrays import Floats, Ints
from workup.audit.copies import lean_to_an_outcome, suspected_copies, twins
from workup.audit.identifiers import left_out_as_identifier, number_patients, says_number
from workup.audit.likeness import is_derived, joined
from workup.audit.many_levels import MANY_LEVELS
from workup.audit.reading import may_be_identifier
from workup.audit.roles import group_rows
from workup.audit.state import Audit
from workup.audit.visits import alike_within, keys_of, places_of, scaled, steady_columns
from workup.core.questions import Doubt
from workup.findings import Finding, RowsFinding
from workup.tables.cells import quote
from workup.tables.names import counted, listed, name_key
from workup.tables.table import Column

_CELLS = 1_500_000
"""Pairs of columns times rows, in the tests of a long table."""
_ALIKE = 0.5
"""The intraclass correlation of one patient's rows is at least this, in something."""
_SEED = (3, 1, 4, 1, 5, 9)
"""No simulated table is made from it. One made from the same numbers would be shuffled into order."""
_MOST_VISITS = 20
"""On average. Larger groups may be wards or districts, and count only if the outcome goes with them."""
_IMPUTATION = re.compile(r"imp|imputation(no|number)?|mim|mj")
_COPIES_OR_PATIENTS = Doubt(
    "copied-rows",
    "{copies} of the {rows} rows are the same as others, more than chance explains, and counting each once would "
    "change the distribution of {column}. A rare class that was oversampled looks like this.",
    {"copies": "They are copies: use each once.", "patients": "They are different patients: keep them all."},
)


def group_by_values(audit: Audit) -> None:
    if audit.predictors and "copied-rows" not in audit.study.overrule:
        _group_copies(audit)
    if audit.predictors and "repeated-patients" not in audit.study.overrule:
        _group_by_likeness(audit)


def group_by_patient_number(audit: Audit) -> None:
    audit.patients, finding = group_rows(audit.table, audit.study, audit.y)
    if finding:
        audit.findings.append(finding)
        audit.assume(patient=finding.columns[0])
        audit.left_out[finding.columns[0]] = "patient"


def _group_copies(audit: Audit) -> None:
    columns = [one.values for name, one in audit.predictors.items() if not _numbers_imputations(name)]
    if not columns or (copies := suspected_copies(columns, audit.y)) is None:
        return
    rows, distinct = len(copies), int(copies.max()) + 1
    patients = joined(audit.patients, copies)
    if patients.max() == audit.patients.max():
        return
    choice = None
    if (outcome := audit.outcome) and lean_to_an_outcome(copies, audit.y, len(outcome.levels)):
        values = {"copies": f"{rows - distinct:,}", "rows": f"{rows:,}", "column": quote(outcome.name)}
        choice, finding = _COPIES_OR_PATIENTS.settle(
            audit.study.reading.said_of(outcome.name), [outcome.name], values
        )
        audit.findings.append(finding)
    first = np.unique(copies, return_index=True)[1]
    every = [column[first] for column in (*columns, audit.y) if len(column)]
    audit.patients = joined(
        patients, *(keys[copies] for keys in twins(every, distinct) if choice != "copies")
    )
    audit.twins = int(patients.max() - audit.patients.max())
    if choice == "copies":
        message = f"Left out as copies of other rows: {counted(rows - distinct, 'row')}."
        audit.findings.append(RowsFinding("copied-rows", (), message, rows - distinct, rows))
        audit.keep_rows(first)
    else:
        message = (
            f"{rows - distinct:,} of the {rows:,} rows are the same as others, far more than chance explains. All are "
            f"kept, but equal rows count as one patient, which makes {int(patients.max()) + 1:,}: they are "
            "never parted in validation, and count once in intervals."
        )
        audit.findings.append(Finding("copied-rows", (), message))
    if audit.twins:
        message = (
            f"Of the distinct rows, {audit.twins:,} differ from another in just one value, and may be altered copies. "
            "They are never parted from their twins in validation."
        )
        audit.findings.append(Finding("copied-rows", (), message))


def _group_by_likeness(audit: Audit) -> None:
    """Each clue is sought among one row of each patient so far, so an admission's number hides no patient's."""
    for find in (_keys_that_go_with_patients, _keys_of_steady_columns, _keys_that_go_with_the_outcome):
        for names, keys in find(audit):
            patients = joined(audit.patients, keys)
            if 10 <= patients.max() < audit.patients.max():
                audit.patients, audit.twins = patients, 0
                message = (
                    f"Rows that share {listed(names)} are too alike to be different patients', so the "
                    f"{len(patients):,} rows are taken to be of about {int(patients.max()) + 1:,}. Each one's "
                    "rows stay together in validation, and count once in intervals."
                )
                audit.findings.append(Finding("repeated-patients", tuple(names), message))


def _window(audit: Audit, pairs: int) -> Ints:
    """The first row of each of the first patients, since a patient's rows are usually near each other."""
    start = audit.patients[: min(max(_CELLS // max(pairs, 1), 2_000), 40_000)]
    return np.sort(np.unique(start, return_index=True)[1])


def _witnesses(audit: Audit, rows: Ints) -> tuple[list[str], list[Floats]]:
    """The outcome, if any, comes first."""
    named = [(audit.outcome.name, audit.y)] if audit.outcome else []
    named += [(name, one.values) for name, one in list(audit.predictors.items())[:60]]
    return [name for name, _ in named], [values[rows] for _, values in named]


def _keys_that_go_with_patients(audit: Audit) -> Iterator[tuple[list[str], Ints]]:
    """Columns that are no predictors, and predictors of many levels or of whole numbers under a number's header."""
    study = audit.study
    unused = {
        name: column
        for name, column in audit.table.columns.items()
        if audit.left_out.get(name) in ("identifier", "ignored") and name != study.patient
    }
    labels = {
        name: one.values
        for name, one in audit.predictors.items()
        if len(one.variable.levels) > 20
        or (says_number(name) and not np.nanmax(one.values[:1000] % 1, initial=0))
    }
    for name in [*unused, *labels]:
        rows = _window(audit, 60)
        own = (
            _as_numbers(unused[name].take(slice(rows[-1] + 1)))[rows]
            if name in unused
            else labels[name][rows]
        )
        names, witnesses = _witnesses(audit, rows)
        alike = alike_within(places_of(own), scaled(witnesses), np.random.default_rng(_SEED)) * (
            np.array(names) != name
        )
        known = own[~np.isnan(own)]
        few_visits = len(known) <= _MOST_VISITS * len(np.unique(known))
        # A few dozen large groups are diagnoses or wards, however much they explain.
        large = name in labels and not few_visits and len(np.unique(known)) <= MANY_LEVELS
        if large or not (alike[: len(alike) if few_visits else bool(audit.outcome)] > _ALIKE).any():
            continue
        if name in unused:
            # A measurement that was left out, such as a BMI, also goes with those from which it was worked out.
            if unused[name].texts or not is_derived(own, np.array(witnesses)):
                yield [name], number_patients(unused[name], audit.y)
            continue
        yield [name], keys_of([labels[name]])
        if may_be_identifier(name, study):
            audit.findings[:] = [
                one for one in audit.findings if one.columns != (name,) or one.code == "repeated-patients"
            ]
            audit.findings.append(
                left_out_as_identifier(
                    name, f"may tell patients apart: {quote(names[alike.argmax()])} goes with it"
                )
            )
            audit.leave_out(name, "identifier")


def _as_numbers(column: Column) -> Floats:
    places = column.distinct()[1]
    return column.numbers if column.codes is None else np.where(places >= 0, places, np.nan)


def _keys_of_steady_columns(audit: Audit) -> Iterator[tuple[list[str], Ints]]:
    """Two columns alone, or very large groups, count only if the outcome goes with them."""
    columns = {name: one.values for name, one in audit.predictors.items()}
    numbers = [name for name, one in audit.predictors.items() if one.variable.seen]
    if audit.outcome and not audit.outcome.levels:
        columns, numbers = {audit.outcome.name: audit.y} | columns, [audit.outcome.name, *numbers]
    rows, rng = _window(audit, min(len(numbers), 40) ** 2), np.random.default_rng(_SEED)
    for names in steady_columns({name: values[rows] for name, values in columns.items()}, numbers, rng):
        places = np.unique(
            np.nan_to_num([columns[name][rows] for name in names]), axis=1, return_inverse=True
        )[1]
        few_visits = len(rows) <= _MOST_VISITS * places.max()
        alike = alike_within(places, scaled([audit.y[rows]]), rng, z=2.5)[0] if audit.outcome else 0
        if alike > _ALIKE or (few_visits and (len(names) > 2 or alike > 0)):
            yield names, keys_of([columns[name] for name in names])


def _keys_that_go_with_the_outcome(audit: Audit) -> Iterator[tuple[list[str], Ints]]:
    """A number under any header, or one steady measurement, by which a model could learn the outcome by heart."""
    if not audit.outcome:
        return
    numbers = {name: one.values for name, one in audit.predictors.items() if one.variable.seen}
    rows = _window(audit, 25 * len(numbers))
    outcome, rng = scaled([audit.y[rows]]), np.random.default_rng(_SEED)
    alike = {name: alike_within(places_of(values[rows]), outcome, rng)[0] for name, values in numbers.items()}
    if alike and alike[name := max(alike, key=alike.__getitem__)] > _ALIKE:
        yield [name], keys_of([numbers[name]])


def _numbers_imputations(name: str) -> bool:
    """By the names that mice, Stata, SPSS and SAS give that column."""
    return bool(_IMPUTATION.fullmatch(name_key(name)))


def leave_out_imputation_number(audit: Audit) -> None:
    for name in filter(_numbers_imputations, list(audit.predictors)):
        values, patients = audit.predictors[name].values, audit.patients
        once_each = len(np.unique(np.stack([patients, values]), axis=1).T) > 0.9 * len(values)
        if once_each and patients.max() < len(patients) / 2 and may_be_identifier(name, audit.study):
            message = (
                f"The table holds several imputed copies of each patient, numbered by {quote(name)}, which is "
                "left out. If the outcome was used to impute them, the validated figures flatter the model: the "
                "table with its gaps would be better, since Workup imputes within validation."
            )
            audit.note("stacked-imputations", name, message)
            audit.leave_out(name, "imputation")
