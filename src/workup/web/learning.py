"""Confirmed cases as data to learn from."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from django.db.models import QuerySet

from workup.audit.prepare import audited
from workup.study.file import load_study
from workup.study.patients import PatientReader
from workup.study.variables import Outcome, Variable
from workup.tables.cells import cell_text, key
from workup.tables.table import Column
from workup.web.cases import entries_of, question_of
from workup.web.entries import read_entries
from workup.web.models import Case, ModelVersion, Study
from workup.web.storage import model_of
from workup.web.studies import READING


def confirmed(study: Study, outcome: Outcome) -> QuerySet[Case]:
    cases = study.cases.filter(question=question_of(outcome)).select_related("latest")
    return cases.only("study", "reference", "outcome", "latest__entries").order_by("pk")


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


def as_tables(
    cases: Iterable[Case], readers: Sequence[PatientReader]
) -> tuple[list[pl.DataFrame], list[Case]]:
    """A table for each reader, with a row for each case whose values they can all take; and those cases."""
    rows = {case: [_row(case, reader) for reader in readers] for case in cases}
    kept = {case: own for case, own in rows.items() if all(own)}
    tables = []
    for place, reader in enumerate(readers):
        columns: list[Variable | Outcome] = [*reader.variables, reader.outcome]
        schema = {column.name: pl.String if column.levels else pl.Float64 for column in columns}
        tables.append(pl.DataFrame([own[place] for own in kept.values()], schema, orient="row"))
    return tables, list(kept)


def _row(case: Case, reader: PatientReader) -> list[float | str | None] | None:
    fields = read_entries(reader, entries_of(case))
    if any(field.error for field in fields):
        return None
    patient = reader.from_form({field.variable.name: field.value for field in fields})
    return [*patient.values(), _as_in_data(case.outcome, reader.outcome)]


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
    if not study.cases.exclude(outcome="").exists():
        return path, flags, []
    audit = audited(*load_study(path, **flags), describing=True)
    if audit.outcome is None or audit.as_read is None or audit.objection:
        return path, flags, []
    reader = PatientReader(audit.variables, audit.outcome)
    (added,), cases = as_tables(confirmed(study, audit.outcome), [reader])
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
    aside = [name for name, why in audit.left_out.items() if why in ("ignored", "identifier", "imputation")]
    settled = audit.study.model_dump(include={"kind", "positive", "levels", "patient", "variables"})
    flags = {name: value for name, value in flags.items() if name not in READING or name == "answer"}
    return both, flags | settled | {"ignore": aside, "decimal": "point"}, cases


def _texts(column: Column) -> pl.Series:
    texts, codes = column.distinct()
    if column.mark == "comma":
        # Numbers come back with a point; a result such as "<0,5" is still as it was typed.
        texts = [text.replace(",", ".") if text[:1] in "<>≤≥" else text for text in texts]
    shown = [column.value_labels.get(key(text), text) for text in texts] if column.value_labels else texts
    return pl.Series([None, *shown], dtype=pl.String).gather(codes + 1)
