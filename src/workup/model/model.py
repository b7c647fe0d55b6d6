"""A fitted model, and what it says of new patients."""

import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import length_hint
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from workup.arrays import BLOCK, Bools, Floats, blocks
from workup.errors import WorkupError
from workup.learners.linear import Posterior
from workup.model.development import Development
from workup.model.encoding import Encoding
from workup.model.file import read_model_file, write_model_file
from workup.model.joint import Joint
from workup.model.next_tests import Adviser, NextTest
from workup.model.predictions import as_frame, prediction_columns
from workup.model.procedure import ModelStack, Procedure, kind_of
from workup.model.reasons import Explainer
from workup.model.use import Use
from workup.progress import tell, watched
from workup.stats.kinds import Kind, OneNumber
from workup.study.patients import PatientReader, Patients
from workup.study.settings import as_list
from workup.study.variables import Outcome, Variable
from workup.tables.frames import is_pandas
from workup.tables.names import find_all


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    title: str
    credit: str
    method: str
    outcome: Outcome
    variables: tuple[Variable, ...]
    fitted: ModelStack
    posterior: Posterior | None
    draws: int
    """The completions of an incomplete patient over which a prediction is averaged."""
    farthest: float
    use: Use
    rules: str
    """The knowledge base that it was fitted with; empty if none."""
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
            development.posterior,
            draws,
            development.farthest,
            use,
            procedure.knowledge.text if procedure.knowledge else "",
            {},
        )

    def __repr__(self) -> str:
        return f"<Model of {self.outcome.name} from {len(self.variables)} predictors: {self.method}>"

    def predict(self, patients: Any, **reading: Any) -> Any:
        """Predict for a file, a table, a dict or a list of dicts: a row for each patient, in order.

        The result is a pandas DataFrame if `patients` is one, and otherwise a polars DataFrame. A patient
        who cannot be read gets no number, and the reason under `refused`.
        """
        with _reading(patients):
            return as_frame(self.columns_for(self.reader.read(patients, **reading)), like=patients)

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
        read = self.reader.read(patient)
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
        """By row: those of reading the patient, or else that they are unlike the others."""
        joint, strange = self.joint, []
        for some in blocks(patients.values.shape[1], len(self.encoding.terms), 16 * BLOCK):
            x = self.encoding.encode(patients.values[:, some])
            distance = joint.distance(joint.fill(x[None])[0] if np.isnan(x.sum()) else x)
            strange += (some.start + np.flatnonzero(distance > self.farthest)).tolist()
        unlike = "These values together are unlike those of the patients that the model was fitted on"
        return dict.fromkeys(strange, unlike) | patients.warnings

    def reasons_for(self, patients: Patients) -> pl.DataFrame:
        return self.explainer.table(patients)

    def numbers(self, values: Floats) -> Floats:
        """(number names, rows) for (variables, rows) values."""
        incomplete, encode = np.isnan(values.sum(0)), self.encoding.encode
        if 0 < values.shape[1] * len(self.encoding.terms) <= BLOCK and not incomplete.any():
            return self._summarise(encode(values)[None, ..., None])
        numbers = np.empty((len(self.number_names), values.shape[1]))
        complete, lacking = np.flatnonzero(~incomplete), np.flatnonzero(incomplete)
        for some in blocks(len(complete), len(self.encoding.terms), 4 * BLOCK):
            tell("Predicting", some.start, len(incomplete))
            numbers[:, complete[some]] = self._summarise(encode(values[:, complete[some]])[None, ..., None])
        for some, drawn in self.fitted.completions(
            encode(values[:, lacking])[None], self.encoding.layout, self.draws
        ):
            tell("Predicting", len(complete) + some.start, len(incomplete))
            numbers[:, lacking[some]] = self._summarise(drawn)
        return numbers

    def _summarise(self, drawn: Floats) -> Floats:
        """Average over the last axis of (1, columns, rows, draws), and say how sure the average is."""
        _, columns, rows, draws = drawn.shape
        scores = self.fitted.predictor.scores(drawn.reshape(1, columns, -1), self.kind)
        each = self.kind.predict(scores + self.fitted.shift)[0].reshape(self.kind.width, rows, draws)
        mean = each.sum(-1) / draws
        if not isinstance(self.kind, OneNumber):
            return mean
        posterior, each = self.posterior, each[0]
        assert posterior is not None
        low, high = self.kind.interval(
            each,
            partial(posterior.variance, drawn[0], scores.reshape(rows, draws), self.kind),
            posterior.noise,
        )
        reach = np.sort(each)[:, [draws // 40, -1 - draws // 40]].T if draws > 1 else (mean[0], mean[0])
        return np.array([mean[0], low, high, *reach])

    def check_whole(self) -> None:
        """Raise if the parts do not fit together, by predicting for a patient of whom nothing is known."""
        blank = np.full((len(self.variables), 1), np.nan)
        numbers = self._summarise(self.joint.fill(self.encoding.encode(blank)[None])[..., None])
        if numbers.shape != (len(self.number_names), 1) or not np.isfinite(numbers).all():
            raise ValueError("its parameters give no prediction")


def _reading(patients: Any) -> AbstractContextManager[None]:
    """Setting up a bar takes longer than predicting for one patient does."""
    few = isinstance(patients, dict) or (not isinstance(patients, str) and length_hint(patients, 2) == 1)
    return nullcontext() if few else watched("Reading")
