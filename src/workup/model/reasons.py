"""Why a patient gets their prediction: each variable's Shapley value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from workup.arrays import BLOCK, Floats, Ints, blocks
from workup.model.encoding import Encoding
from workup.model.gaps import by_pattern
from workup.model.procedure import ModelStack, kind_of
from workup.progress import tell
from workup.stats.kinds import Kind
from workup.study.patients import Patients
from workup.study.variables import Outcome

AVERAGE = "(average patient)"

_MOST_STEPS = 8_192
"""Draws x known variables. Past this, only some draws are followed, or time would go with the columns squared."""


@dataclass(frozen=True)
class Explainer:
    fitted: ModelStack
    encoding: Encoding
    outcome: Outcome
    draws: int

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.outcome)

    @cached_property
    def _unknown_patient(self) -> tuple[Floats, Floats]:
        """The (columns, 1, draws) completions of a patient of whom nothing is known, and their mean prediction."""
        drawn = self._completed(np.full((len(self.encoding.variables), 1), np.nan))
        return drawn, self._mean_prediction(drawn)

    def _completed(self, values: Floats) -> Floats:
        return self.fitted.completed(self.encoding.encode(values), self.encoding.layout, self.draws)

    def _mean_prediction(self, drawn: Floats) -> Floats:
        return self.fitted.predict_each(drawn[None], self.kind)[0].mean(-1)

    def contributions(self, values: Floats) -> Floats:
        """(width, patients, known variables), for (variables, patients) that lack the same ones.

        Each draw of a patient of whom nothing is known is turned into a draw of this one, a known variable at a
        time, in an order of its own and then in the reverse. The steps of every path add up to the whole difference.
        Unknown values move along with the known ones that predict them, which so get the credit.
        """
        joint, variable, known = self.fitted.joint, self.encoding.layout.variable, ~np.isnan(values[:, 0])
        assert joint is not None
        count, seen, half = int(known.sum()), known[variable], self.draws // 2
        (start, average), drawn = self._unknown_patient, self._completed(values)
        # Draws come in mirrored pairs, half of them apart.
        pairs = np.arange(np.clip(_MOST_STEPS // (2 * max(count, 1)), 4, half))
        followed = np.tile(np.append(pairs, pairs + half), 2)
        start, end = start[:, :, None, followed], drawn[:, :, None, followed]
        follows = joint.slopes(seen)
        distance = (end - start)[seen]
        unexplained = (end - start)[~seen] - np.tensordot(follows, distance, 1)
        # NumPy promises that this generator's stream never changes, so neither do a saved model's reasons.
        turn = np.argsort(np.random.RandomState(0).random_sample((count, 2 * len(pairs))), 0)
        turn, paths = np.hstack([turn, count - 1 - turn]), []
        for some in blocks(count + 1, end.size, 4 * BLOCK):
            steps = np.arange(count + 1)[some, None]
            changed = turn[known.cumsum()[variable[seen]] - 1, None, None] < steps
            x = np.empty((*end.shape[:2], len(steps), len(followed)))
            x[seen] = np.where(changed, end[seen], start[seen])
            moved = np.tensordot(follows, changed * distance, 1) + unexplained * (steps / max(count, 1))
            x[~seen] = np.where(steps == count, end[~seen], start[~seen] + moved)
            paths.append(self.fitted.predict_each(x[None], self.kind)[0])
        changes = np.take_along_axis(np.diff(np.concatenate(paths, 2), axis=2), turn[None, None], 2).mean(-1)
        if len(pairs) == half:
            return changes
        # What the draws that were not followed add is shared out by size.
        shares = (np.abs(changes) + 1e-300) / (np.abs(changes) + 1e-300).sum(-1, keepdims=True)
        return changes + shares * (self._mean_prediction(drawn) - average - changes.sum(-1))[..., None]

    def table(self, patients: Patients) -> pl.DataFrame:
        """For each patient: the average patient, then the known variables, strongest first."""
        values, names = patients.values, self.kind.column_names(self.outcome.levels)
        refused = patients.refused
        lengths = 1 + np.count_nonzero(~np.isnan(values), axis=0) * ~refused
        first, row = np.cumsum(lengths) - lengths, np.arange(len(lengths)).repeat(lengths)
        # A line that is about no variable has the index after the last, or the next if its patient is refused.
        variable, numbers = len(values) + refused[row], np.full((len(names), len(row)), np.nan)
        numbers[:, first[~refused]] = self._unknown_patient[1]
        done, wanted = 0, np.flatnonzero(~refused)
        for alike in by_pattern(np.isnan(values[:, wanted])):
            for some in blocks(len(alike), len(self.encoding.terms) * self.draws, BLOCK):
                tell("Explaining", done, len(wanted))
                rows = wanted[alike[some]]
                changes, done = self.contributions(values[:, rows]), done + len(rows)
                order = np.argsort(-np.abs(changes).max(0), kind="stable")
                lines = first[rows, None] + 1 + np.arange(order.shape[1])
                variable[lines] = np.flatnonzero(~np.isnan(values[:, rows[0]]))[order]
                numbers[:, lines] = np.take_along_axis(changes, order[None], -1)
        titles = pl.Series([*(one.name for one in self.encoding.variables), AVERAGE, "(refused)"])
        shown = self._shown(values, variable, row)
        shown[first[refused]] = [patients.refusals[index] for index in sorted(patients.refusals)]
        columns = {"patient": row + 1, "variable": titles.gather(variable)}
        columns["value"] = pl.Series(shown.tolist(), dtype=pl.String)
        return pl.DataFrame(columns | dict(zip(names, numbers, strict=True)), nan_to_null=True)

    def _shown(self, values: Floats, variable: Ints, row: Ints) -> np.ndarray:
        """Each line's value in words."""
        shown = np.full(len(row), None, object)
        for index, one in enumerate(self.encoding.variables):
            lines = np.flatnonzero(variable == index)
            shown[lines] = [
                one.levels[int(value)] if one.levels else f"{value:.10g} {one.unit}".strip()
                for value in values[index, row[lines]].tolist()
            ]
        return shown
