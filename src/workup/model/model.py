"""A fitted model, and what it says of new patients."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from operator import length_hint
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from workup.arrays import BLOCK, Bools, Floats, Ints, blocks
from workup.errors import WorkupError
from workup.features.encoding import Encoding
from workup.missing.joint import Joint
from workup.model.development import Development
from workup.model.file import read_model_file, write_model_file
from workup.model.intervals import Uncertainty
from workup.model.next_tests import Adviser, NextTest
from workup.model.population import Population
from workup.model.predictions import as_frame, prediction_columns
from workup.model.procedure import Procedure, kind_of
from workup.model.reasons import Explainer
from workup.model.stack import Averaged, ModelStack
from workup.model.use import Use
from workup.progress import tell, watched
from workup.stats.kinds import Kind, OneNumber
from workup.stats.moments import central_range
from workup.study.patients import PatientReader, Patients
from workup.study.settings import as_list
from workup.study.variables import Outcome, Variable
from workup.tables.frames import is_pandas
from workup.tables.names import find_all

UNLIKE = "These values together are unlike those of the patients that the model was fitted on"
REFIT = (
    "This model was made by Workup 0.1.0, whose predictions can be far out when a test is not known. "
    "It should be refitted"
)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    title: str
    credit: str
    method: str
    outcome: Outcome
    variables: tuple[Variable, ...]
    fitted: ModelStack
    uncertainty: Uncertainty | None
    draws: int
    """The completions of an incomplete patient over which a prediction is averaged."""
    population: Population
    use: Use
    rules: str
    """The knowledge base that shaped it; empty if none did."""
    evidence: dict[str, Any]
    """How many patients it was fitted on, how it was validated, and how well it did."""

    @classmethod
    def of(cls, procedure: Procedure, development: Development, use: Use) -> "Model":
        """Before it has a title or any evidence."""
        cohort, learner = procedure.cohort, procedure.learner
        draws = 64 if learner.flexible else 256
        method = learner.describe(procedure.kind)
        return cls(
            "",
            "",
            method,
            cohort.outcome,
            cohort.variables,
            development.models,
            development.uncertainty,
            draws,
            development.population,
            use,
            procedure.knowledge.text if procedure.knowledge and learner.given_rules() else "",
            {},
        )

    def __repr__(self) -> str:
        return f"<Model of {self.outcome.name} from {len(self.variables)} predictors: {self.method}>"

    def predict(self, patients: Any, **reading: Any) -> Any:
        """Predict for a file, a table, a dict or a list of dicts: a row for each patient, in order.

        The result is a pandas DataFrame if `patients` is one, and otherwise a polars DataFrame. A patient
        who cannot be read gets no number, and the reason under `refused`. Where a patient's rows are joined,
        as in a long table, `reference` says whose each answer is.
        """
        with _reading(patients):
            read = self.reader.read(patients, **reading)
            if not read.joined:
                return as_frame(self.columns_for(read), like=patients)
            firsts = patients.iloc[np.asarray(read.rows) - 1] if is_pandas(patients) else None
            return as_frame(self.columns_for(read) | {"reference": read.references}, like=firsts)

    def explain(self, patients: Any, **reading: Any) -> Any:
        """Each variable's contribution to each patient's prediction, as a table of the type that `predict` gives.

        A patient's first line is the average patient's prediction, and their lines add up to their own.
        """
        with _reading(patients):
            table = self.reasons_for(self.reader.read(patients, **reading))
        return (
            sys.modules["pandas"].DataFrame(table.to_dict(as_series=False)) if is_pandas(patients) else table
        )

    def next_tests(self, patient: Any, unavailable: Any = ()) -> list[NextTest]:
        """The tests worth doing for one patient, best first for their price, leaving out those named.

        If the study has thresholds, the list is empty when all the tests left are together unlikely to carry
        the prediction across one.
        """
        read = self.reader.read_as_given(patient)
        if read.values.shape[1] != 1 or read.refusals:
            raise WorkupError(next(iter(read.refusals.values()), "next_tests takes one patient at a time."))
        return self.adviser.next_tests(read.values[:, 0], self._named_tests(unavailable))

    def next_test_columns(self, patients: Patients, unavailable: Any = ()) -> dict[str, Any]:
        """For each patient, the best test, where the prediction may land after it, and the other tests in order."""
        return self.adviser.columns(
            patients.values, self._named_tests(unavailable)[:, None] | patients.refused
        )

    def _named_tests(self, given: Any) -> Bools:
        names = [test.name for test in self.use.tests]
        return np.isin(names, find_all(as_list(given), names, "There is no test"))

    @cached_property
    def adviser(self) -> Adviser:
        return Adviser(self.fitted, self.encoding, self.kind, self.use)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.fitted, self.encoding, self.outcome, self.draws)

    def save(self, path: str | Path) -> None:
        """Write the model file."""
        write_model_file(self, Path(path))

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        return read_model_file(cls, Path(path))

    @cached_property
    def reader(self) -> PatientReader:
        return PatientReader(self.variables, self.outcome)

    @property
    def joint(self) -> Joint:
        assert self.fitted.joint is not None
        return self.fitted.joint

    @property
    def needs_refitting(self) -> bool:
        """Whether it has only the one normal distribution of format 1, which cannot be mended without its data."""
        return self.joint.scores is None

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.outcome)

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(self.variables)

    @cached_property
    def number_names(self) -> list[str]:
        names = self.kind.column_names(self.outcome.levels)
        return names if len(names) > 1 else [*names, "low", "high", "low_if_tested", "high_if_tested"]

    def columns_for(self, patients: Patients) -> dict[str, Any]:
        numbers, warned = (
            self.numbers(patients.values),
            replace(patients, warnings=self.warnings_for(patients)),
        )
        return prediction_columns(
            self.number_names, numbers, warned, np.isnan(patients.values), self.variables
        )

    def warnings_for(self, patients: Patients) -> dict[int, str]:
        """By row: how a patient is unusual, and whether this model should not be trusted with their gaps."""
        warnings = self.unusual(patients)
        if self.needs_refitting:
            for row in np.flatnonzero(np.isnan(patients.values.sum(0)) & ~patients.refused).tolist():
                warnings[row] = f"{warnings[row]}. {REFIT}" if row in warnings else REFIT
        return warnings

    def unusual(self, patients: Patients) -> dict[int, str]:
        """By row: the warnings of reading the patient, or else that they are unlike the others."""
        strange = []
        for some in blocks(
            patients.values.shape[1], len(self.encoding.terms) * self.joint.n_strata, 16 * BLOCK
        ):
            distance = self.joint.distance(self.encoding.encode(patients.values[:, some]))
            strange += (some.start + np.flatnonzero(distance > self.population.farthest)).tolist()
        warnings = dict.fromkeys(strange, UNLIKE) | patients.warnings
        if apart := self.population.apart:
            for row, text in apart.warnings(patients.values, self.variables).items():
                warnings[row] = f"{warnings[row]}; {text}" if row in warnings else text
        return warnings

    def reasons_for(self, patients: Patients) -> pl.DataFrame:
        return self.explainer.table(patients)

    def numbers(self, values: Floats) -> Floats:
        """(number names, rows) for (variables, rows) values."""
        numbers, apart = self._numbers(values), self.population.apart
        if apart and isinstance(self.kind, OneNumber) and (rows := apart.met(values).any(0)).any():
            for alone in map(self._numbers, apart.each_alone(values[:, rows])):
                numbers[1, rows] = np.minimum(numbers[1, rows], alone[1])
                numbers[2, rows] = np.maximum(numbers[2, rows], alone[2])
        return numbers

    def _numbers(self, values: Floats) -> Floats:
        numbers = np.empty((len(self.number_names), values.shape[1]))
        for rows, averaged in self.averages(values):
            numbers[:, rows] = self._summarise(averaged)
        return numbers

    def averages(self, values: Floats) -> Iterator[tuple[Ints, Averaged]]:
        """Predictions for (variables, rows) values, a few rows at a time."""
        incomplete, encode = np.isnan(values.sum(0)), self.encoding.encode
        complete, lacking = np.flatnonzero(~incomplete), np.flatnonzero(incomplete)
        for some in blocks(len(complete), len(self.encoding.terms), 4 * BLOCK):
            tell("Predicting", some.start, len(incomplete))
            yield complete[some], self.fitted.exact(encode(values[:, complete[some]])[None], self.kind)
        if lacking.size:
            x = encode(values[:, lacking])[None]
            for some, averaged in self.fitted.in_runs(x, self.encoding.layout, self.kind, self.draws):
                tell("Predicting", len(complete) + some.start, len(incomplete))
                yield lacking[some], averaged

    def _summarise(self, averaged: Averaged) -> Floats:
        """The predictions and, if each is one number, how sure it is and where tests may take it."""
        prediction = averaged.prediction[0]
        if not isinstance(self.kind, OneNumber):
            return prediction
        assert self.uncertainty is not None
        interval = self.uncertainty.interval(self.fitted, averaged, self.kind)
        least = most = prediction[0]
        if averaged.conditional:
            each = self.fitted.predict_draws(averaged, self.kind)
            least, most = central_range(
                each[0, 0], self.fitted.coherent_weights(averaged, each, self.kind)[0], 0.025
            )
        return np.array([prediction[0], *interval, least, most])

    def check_whole(self) -> None:
        """Raise if the parts do not fit together, by predicting for a patient of whom nothing is known."""
        blank = self.encoding.encode(np.full((len(self.variables), 1), np.nan))
        numbers = self._summarise(self.fitted.averaged(blank[None], self.encoding.layout, self.kind, 2))
        if numbers.shape != (len(self.number_names), 1) or not np.isfinite(numbers).all():
            raise ValueError("its parameters give no prediction")


def _reading(patients: Any) -> AbstractContextManager[None]:
    """Setting up a bar takes longer than predicting for one patient does."""
    few = isinstance(patients, dict) or (not isinstance(patients, str) and length_hint(patients, 2) == 1)
    return nullcontext() if few else watched("Reading")
