"""From a study and its data to an audited cohort: the one path that `fit` and `check` share."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.audit import cautions
from workup.audit.copies import copies_dropped, first_of_each, join_twins
from workup.audit.identifiers import left_out_as_identifier, what_identifies
from workup.audit.leaks import gives_away, without_fills
from workup.audit.left_out import blank_rows, level_lost, without_outcome, without_predictors
from workup.audit.many_levels import MANY_LEVELS, alike_within
from workup.audit.roles import centres_of, group_rows, may_name_patients, unnamed_centre, with_exact_names
from workup.audit.variables import Predictor, overruled, read_predictor, repaired, settings_of, with_own_codes
from workup.core.questions import in_words, objections_among
from workup.errors import WorkupError
from workup.findings import Finding
from workup.progress import tell
from workup.study.cohort import Cohort
from workup.study.columns import POOLED, read_levels, read_numbers
from workup.study.outcome import read_outcome
from workup.study.settings import Study
from workup.study.variables import Outcome
from workup.tables.cells import quote
from workup.tables.collect import map_columns
from workup.tables.names import counted, listed
from workup.tables.read import read_table


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort
    study: Study
    """With all that was assumed written in."""
    findings: tuple[Finding, ...]
    left_out: tuple[str, ...]
    declared: dict[str, tuple[str, ...]]
    """The levels that the study lists for each variable, which no patient need have."""
    rows_read: int
    """Before any was left out."""


def prepare(study: Study, data: Any) -> Prepared:
    audit = Audit(study, data)
    if audit.objection or audit.cohort is None:
        raise WorkupError(audit.objection)
    findings, left_out = tuple(audit.findings), tuple(audit.left_out)
    return Prepared(audit.cohort, audit.study, findings, left_out, audit.declared, audit.rows_read)


class Audit:
    """Reads a table and repairs it, step by step. Without an outcome, it does all that needs none.

    With `as_given`, cells are repaired but nothing is dropped, pooled or said for a fit's sake.
    """

    def __init__(self, study: Study, data: Any, only_checking: bool = False, as_given: bool = False) -> None:
        table = read_table(data, study.reading)
        self.rows_read = len(table.rows)
        self.study = study = with_exact_names(study, table)
        if study.outcome is None and not only_checking:
            raise WorkupError(f"Say which column to predict with --outcome: {listed(table.columns, 60)}.")
        if not self.rows_read:
            raise WorkupError(f"{table.source} has column names but no patients.")
        self.table, coded = with_own_codes(table, study)
        self.findings = [*table.findings, *coded]
        del table
        self.as_read = replace(self.table, columns=dict(self.table.columns)) if only_checking else None
        self.declared = {name: said.levels for name, said in study.variables.items() if said.levels}
        self.objection = ""
        """Why a fit must not go on, if it must not."""
        roles = {study.patient: "patient", study.centre: "centre", study.compare: "compare"}
        self.left_out = dict.fromkeys(study.ignore, "ignored") | {n: role for n, role in roles.items() if n}
        """Why each column that is no predictor is not."""
        self.y: Floats = np.empty(0)
        self._predictors: dict[str, Predictor] = {}

        self.outcome = None if study.outcome is None else self._read_outcome(study.outcome)
        self._read_predictors(for_a_model=not as_given)
        if not as_given:
            self._drop_blank_rows()
        copied = not as_given and self._drop_copies()
        self.patients = self._group_rows()
        twins = self._join_twins() if copied else 0
        if not as_given:
            self._set_aside_uninformative()
        if self.outcome:
            self._find_leaks(self.outcome)
        columns = self.table.columns
        self.centres = read_levels(columns[study.centre], self.table) if study.centre else None
        comparator = np.array(read_numbers(columns[study.compare], self.table)[0]) if study.compare else None
        self.variables = tuple(predictor.variable for predictor in self._predictors.values())
        self.values = self._stack()
        self.cohort: Cohort | None = None
        if self.outcome:
            centres = centres_of(self.centres)
            self.cohort = Cohort(
                self.variables, self.values, self.outcome, self.y, self.patients, twins, *centres, comparator
            )
        if not as_given:
            self._add_cautions()
        if objections := objections_among(self.findings):
            self.objection = f"{in_words(objections)}\n{self.objection}".strip()

    def _note(self, code: str, name: str, message: str) -> None:
        self.findings.append(Finding(code, (name,), message))

    def _keep_rows(self, rows: Bools | Ints) -> None:
        self.table = self.table.take(rows)
        self.y = self.y[rows] if len(self.y) else self.y
        for name, predictor in self._predictors.items():
            self._predictors[name] = replace(predictor, values=predictor.values[rows])

    def _read_outcome(self, name: str) -> Outcome:
        study, own_codes = self.study, self.table.columns[name].missing
        said = {"type": "number" if study.kind == "continuous" else None, "levels": study.levels}
        settings = settings_of(study, name).model_copy(update=said)
        variable, self.table.columns[name], findings = repaired(
            self.table.columns[name], self.table, study, settings
        )
        self.findings += findings
        known = self.table.columns[name].filled()
        if not known.any():
            raise WorkupError(f"The outcome {quote(name)} is missing in every row. Choose another --outcome.")
        if not known.all():
            self.findings.append(without_outcome(name, known))
            self._keep_rows(known)
        found = read_outcome(self.table.columns.pop(name), self.table, study)
        doubtful = [code for code in variable.missing if code not in own_codes and 0 < float(code) < 100]
        if doubtful and found.kind != "continuous":
            raise WorkupError(
                f'The outcome {quote(name)} holds {doubtful[0]}, which may be a class or a code for "not known". '
                f"Give --missing {quote(f'{name}={doubtful[0]}')}, or list it with the others in --levels."
            )
        self.findings += found.levels.findings
        self.y = np.array(found.levels.values)
        levels = study.levels if found.positive else found.levels.names
        self.study = study.model_copy(
            update={"kind": found.kind, "positive": found.positive, "levels": levels}
        )
        return Outcome(
            **variable.model_dump(include={"name", "label", "unit", "missing"}),
            kind=found.kind,
            levels=found.levels.names,
            spellings=found.levels.spellings,
        )

    def _read_predictors(self, for_a_model: bool) -> None:
        study, columns = self.study, self.table.columns
        names = [name for name in columns if name not in self.left_out]
        suspects = {
            name for name in names if name not in study.keep and "identifier" not in overruled(study, name)
        }

        def read(name: str) -> tuple[Predictor | None, list[Finding]]:
            if name in suspects and (held := what_identifies(columns[name], len(names) == 1)):
                return None, [left_out_as_identifier(name, f"holds {held}")]
            return read_predictor(columns[name], self.table, study, pool=for_a_model)

        findings: dict[str, list[Finding]] = {}
        for name, (predictor, found) in zip(
            names, map_columns(read, names, len(self.table.rows)), strict=True
        ):
            tell("Auditing", len(findings), len(names))
            findings[name] = found
            if predictor:
                self._predictors[name] = predictor
        for name in list(self._predictors):
            if for_a_model and name in suspects and (alike := self._alike_within(name)):
                del self._predictors[name]
                why = f"may tell patients apart (if so, give it to --patient): {quote(alike)} goes with it"
                findings[name] = [left_out_as_identifier(name, why)]
        self.left_out |= {name: "identifier" for name in names if name not in self._predictors}
        self.findings += [finding for name in names for finding in findings[name]]
        written = {name: predictor.settings for name, predictor in self._predictors.items()}
        self.study = study.model_copy(update={"variables": study.variables | written})
        wanted = {
            name: column
            for name, column in columns.items()
            if name in (study.centre, study.compare) or may_name_patients(column, study)
        }
        self.table = replace(self.table, columns=wanted)

    def _alike_within(self, name: str) -> str | None:
        """A code for patients who come many times recurs just as a clinic's does, and would be a leak."""
        levels = self._predictors[name].variable.levels
        if len(levels) <= MANY_LEVELS and POOLED not in levels:
            return None
        others = [(other, one.values) for other, one in self._predictors.items() if other != name]
        others += [(self.outcome.name, self.y)] if self.outcome else []
        return alike_within(self._predictors[name].values, others)

    def _drop_blank_rows(self) -> None:
        """Before copies are looked for, since blank rows are all alike. A column that will be set aside is no help."""
        usable = [
            predictor.values
            for name, predictor in self._predictors.items()
            if not self._lack_of_information(name) or self._is_kept(name)
        ]
        blank = blank_rows(usable, len(self.table.rows))
        if not usable or not blank.any():
            return
        if objection := level_lost(blank, self.outcome, self.y):
            self.objection = objection
            return
        self.findings.append(without_predictors(blank, self.outcome, self.y))
        self._keep_rows(~blank)

    def _drop_copies(self) -> bool:
        columns = [predictor.values for predictor in self._predictors.values()] + [self.y] * bool(len(self.y))
        if "copied-rows" in self.study.overrule or not columns or (first := first_of_each(columns)) is None:
            return False
        self.findings.append(copies_dropped(len(self.table.rows), len(first)))
        self._keep_rows(first)
        return True

    def _join_twins(self) -> int:
        """Whoever padded a table may also have altered a value here and there."""
        columns, before = [predictor.values for predictor in self._predictors.values()], self.patients.max()
        self.patients = join_twins(columns, self.y, self.patients)
        if twins := int(before - self.patients.max()):
            message = (
                f"{counted(twins, 'row')} of those left differ from another in just one value, and may be altered "
                "copies. They are kept, but never parted from their twins in validation."
            )
            self.findings.append(Finding("copied-rows", (), message))
        return twins

    def _group_rows(self) -> Ints:
        patients, finding = group_rows(self.table, self.study, self.y)
        if finding:
            self.findings.append(finding)
            self.study = self.study.model_copy(update={"patient": finding.columns[0]})
            self.left_out[finding.columns[0]] = "patient"
        return patients

    def _find_leaks(self, outcome: Outcome) -> None:
        telling = []
        for name, predictor in self._predictors.items():
            if "outcome-leak" in overruled(self.study, name):
                continue
            if outcome.levels:
                self._predictors[name], findings = without_fills(predictor, self.y)
                self.findings += findings
            has_levels = bool(predictor.variable.levels)
            verdict = gives_away(self._predictors[name].values, has_levels, self.y, len(outcome.levels))
            # A lone measurement is the study's whole question, not something left in by mistake.
            lone = len(self._predictors) == 1 and not has_levels
            if verdict == "wholly" and name not in self.study.keep and not lone:
                telling.append(name)
            elif verdict:
                message = (
                    f"{quote(name)} {'tells' if verdict == 'wholly' else 'comes close to telling'} the "
                    "outcome. It is kept: make sure that it is known before the diagnosis, or leave it out "
                    "with --ignore."
                )
                self._note("outcome-leak", name, message)
        if telling:
            self.objection = (
                f"The outcome {quote(outcome.name)} can be read straight from {listed(telling)}, so a model "
                "would look perfect and be useless. Leave out with --ignore any column that is another "
                "form of the outcome or is recorded after it; name with --keep any that is truly known "
                "beforehand."
            )
            self.findings.append(Finding("outcome-leak", tuple(telling), self.objection))

    def _lack_of_information(self, name: str) -> tuple[str, str] | None:
        """A finding's code and what was seen, if a predictor is nearly empty or constant."""
        predictor = self._predictors[name]
        count = len(predictor.values)
        known = count - int(np.count_nonzero(np.isnan(predictor.values)))
        if not known or known < min(0.05 * count, 100):
            return (
                "nearly-empty",
                f"is missing in {1 - known / count:.0%} of the rows ({counted(known, 'value')})",
            )
        variable = predictor.variable
        varies = variable.seen[0] < variable.seen[1] if variable.seen else len(variable.levels) > 1
        return None if varies else ("constant", "has the same value for every patient")

    def _is_kept(self, name: str) -> bool:
        """Whether the study asks for a predictor, and a model could take it."""
        predictor = self._predictors[name]
        if name not in self.study.keep or np.isnan(predictor.values).all():
            return False
        return bool(predictor.variable.seen) or len(predictor.variable.levels) > 1

    def _set_aside_uninformative(self) -> None:
        for name in list(self._predictors):
            if not (lack := self._lack_of_information(name)):
                continue
            code, seen = lack
            if self._is_kept(name):
                self._note(code, name, f"{quote(name)} {seen}. Kept, as the study asks.")
            else:
                self._note(code, name, f"{quote(name)} {seen}. Set aside.")
                self.left_out[name] = code
                del self._predictors[name]
        if not self._predictors:
            reasons = ", ".join(f"{quote(name)} ({why})" for name, why in list(self.left_out.items())[:12])
            self.objection = (
                "No column is left to predict from" + f"; left out: {reasons}" * bool(reasons) + "."
            )

    def _stack(self) -> Floats:
        """The cohort takes the table's place in memory if it nearly fills it, so that none is needed twice.

        Each column only ever moves towards the start, over columns that have been moved or left out.
        """
        shape, memory = (len(self._predictors), len(self.table.rows)), self.table.memory
        size = shape[0] * shape[1]
        if memory is None or self.as_read or size < 0.75 * memory.size:
            memory = np.empty(size)
        values = memory[:size].reshape(shape)
        for row, name in zip(values, list(self._predictors), strict=True):
            row[:] = self._predictors.pop(name).values
        self.table = replace(self.table, columns={}, memory=None)
        return values

    def _add_cautions(self) -> None:
        variables, values = self.variables, self.values
        self.findings += [finding for one in variables for finding in unnamed_centre(one, self.study)]
        self.findings += [*cautions.collinear(variables, values), *cautions.rare_levels(variables, values)]
        if (centre := centres_of(self.centres)[1]) is not None:
            self.findings += cautions.uneven_gaps(variables, values, centre, "centre")
        if self.cohort and variables:
            groups = (self.y if self.cohort.outcome.levels else self.y > np.median(self.y)).astype(np.intp)
            self.findings += cautions.uneven_gaps(variables, values, groups, "outcome")
            self.findings += [*cautions.rare_classes(self.cohort), *cautions.too_few(self.cohort)]
