"""Confirmed cases as data to learn from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from django.db.models import QuerySet

from workup.audit.prepare import Audit
from workup.study.file import load_study
from workup.study.patients import PatientReader
from workup.study.variables import Outcome
from workup.tables.cells import cell_text, key
from workup.tables.table import Column
from workup.web.cases import entries_of, question_of
from workup.web.entries import inputs_of, read_entries
from workup.web.models import Case, ModelVersion, Study
from workup.web.storage import model_of
from workup.web.studies import READING


def confirmed(study: Study, outcome: Outcome) -> QuerySet[Case]:
    return study.cases.filter(question=question_of(outcome)).select_related("latest").order_by("pk")


def unseen_by(version: ModelVersion) -> QuerySet[Case]:
    return confirmed(version.study, model_of(version).outcome).exclude(taught=version)


def fair_to(versions: Sequence[ModelVersion]) -> QuerySet[Case]:
    """Cases that none of these models learned from, and that the authors of their rules cannot have known."""
    cases = unseen_by(versions[0])
    for version in versions:
        cases = cases.filter(question=question_of(model_of(version).outcome)).exclude(taught=version)
        if version.knowledge:
            cases = cases.filter(confirmed__gt=version.knowledge.created)
    return cases


def as_table(
    cases: Sequence[Case] | QuerySet[Case], reader: PatientReader
) -> tuple[pl.DataFrame, list[Case]]:
    """A row for each case whose values these variables can all take, and those cases."""
    outcome, rows, kept = reader.outcome, [], []
    for case in cases:
        fields = read_entries(reader, entries_of(case))
        if not any(field.error for field in fields):
            rows.append([*inputs_of(fields).values(), _as_in_data(case.outcome, outcome)])
            kept.append(case)
    levels = {variable.name: variable.levels for variable in reader.variables} | {
        outcome.name: outcome.levels
    }
    schema = {name: pl.String if own else pl.Float64 for name, own in levels.items()}
    return pl.DataFrame(rows, schema, orient="row"), kept


def _as_in_data(answer: str, outcome: Outcome) -> str | float:
    """An event made of several grades is no value of the column, so one of the grades stands for it."""
    if not outcome.levels:
        return float(answer)
    if outcome.kind != "binary" or key(answer) in outcome.spellings:
        return answer
    index = outcome.levels.index(answer)
    return next((text for text, level in outcome.spellings.items() if level == index), answer)


def with_cases(study: Study, path: Path, flags: dict[str, Any]) -> tuple[Any, dict[str, Any], list[Case]]:
    """The cohort with each confirmed case as one more row, the flags that read it alike, and those cases.

    Every fit starts again from the uploaded file, so no case can be counted twice.
    """
    audit = Audit(*load_study(path, **flags), only_checking=True)
    if audit.outcome is None or audit.as_read is None or audit.objection:
        return path, flags, []
    added, cases = as_table(confirmed(study, audit.outcome), PatientReader(audit.variables, audit.outcome))
    if not cases:
        return path, flags, []
    cells = {name: [cell_text(cell) or None for cell in added[name]] for name in added.columns}
    if audit.study.patient:
        cells[audit.study.patient] = [case.reference for case in cases]
    if audit.study.centre:
        cells[audit.study.centre] = ["confirmed cases"] * len(cases)
    cohort = pl.DataFrame({name: _texts(column) for name, column in audit.as_read.columns.items()})
    both = pl.concat([cohort, pl.DataFrame(cells, dict.fromkeys(cells, pl.String))], how="diagonal")
    # The added rows leave identifiers blank, which must not let one pass for a predictor.
    aside = [name for name, why in audit.left_out.items() if why in ("ignored", "identifier")]
    settled = audit.study.model_dump(include={"kind", "positive", "levels", "patient", "variables"})
    flags = {name: value for name, value in flags.items() if name not in READING}
    return both, flags | settled | {"ignore": aside, "decimal": "point"}, cases


def _texts(column: Column) -> pl.Series:
    texts, codes = column.distinct()
    if column.mark == "comma":
        # Numbers come back with a point; a result such as "<0,5" is still as it was typed.
        texts = [text.replace(",", ".") if text[:1] in "<>≤≥" else text for text in texts]
    shown = [column.value_labels.get(key(text), text) for text in texts] if column.value_labels else texts
    return pl.Series([None, *shown], dtype=pl.String).gather(codes + 1)
