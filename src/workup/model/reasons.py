"""Why a patient gets their prediction: each variable's Shapley value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from workup.arrays import BLOCK, Bools, Floats, Ints, blocks
from workup.features.encoding import Encoding
from workup.missing.joint import Joint
from workup.missing.patterns import by_pattern
from workup.model.procedure import kind_of
from workup.model.stack import Averaged, ModelStack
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
    def _unknown_patient(self) -> Averaged:
        """The prediction for a patient of whom nothing is known."""
        return self._averaged(np.full((len(self.encoding.variables), 1), np.nan))

    def _averaged(self, values: Floats) -> Averaged:
        return self.fitted.averaged(
            self.encoding.encode(values)[None], self.encoding.layout, self.kind, self.draws
        )

    def contributions(self, values: Floats) -> Floats:
        """(width, patients, known variables), for (variables, patients) that lack the same ones.

        Each draw of a patient of whom nothing is known is turned into a draw of this one, a known variable at a
        time, in an order of its own and then in the reverse. Unknown values and the strata's weights move along
        with the known values that predict them, which so get the credit.
        """
        joint, variable, known = self._joint, self.encoding.layout.variable, ~np.isnan(values[:, 0])
        nobody, patients = self._unknown_patient, self._averaged(values)
        count, seen, strata = int(known.sum()), known[variable], joint.n_strata
        in_stratum = joint.draws_in_a_stratum(self.draws)
        # Draws come in mirrored pairs, half of a stratum's apart.
        pairs = np.arange(min(max(_MOST_STEPS // (2 * strata * max(count, 1)), 4), in_stratum // 2))
        followed = np.tile(np.append(pairs, pairs + in_stratum // 2), 2)
        followed = (in_stratum * np.arange(strata)[:, None] + followed).ravel()
        start, end = nobody.x[0][:, :, None, followed], patients.x[0][:, :, None, followed]
        first, last = (
            joint.to_scores(one.reshape(1, len(one), -1)).reshape(one.shape) for one in (start, end)
        )
        follows, distance = joint.slopes(seen), (last - first)[seen]
        unexplained = (last - first)[~seen] - np.tensordot(follows, distance, 1)
        # NumPy promises that this generator's stream never changes, so neither do a saved model's reasons.
        turn = np.argsort(np.random.RandomState(0).random_sample((count, 2 * len(pairs))), 0)
        turn, paths = np.hstack([turn, count - 1 - turn]), []
        for some in blocks(count + 1, end.size, 4 * BLOCK):
            steps = np.arange(count + 1)[some, None]
            reached = (turn[np.maximum(known.cumsum() - 1, 0)[variable], None] < steps) & seen[:, None, None]
            changed = np.tile(reached[seen, None], strata)
            x = np.zeros((*end.shape[:2], len(steps), len(followed)))
            if not seen.all():
                moved = np.tensordot(follows, changed * distance, 1) + unexplained * (steps / count)
                x[~seen] = first[~seen] + moved
                x = joint.to_values(x.reshape(1, len(x), -1)).reshape(x.shape)
                x[~seen] = np.where(steps == count, end[~seen], np.where(steps == 0, start[~seen], x[~seen]))
            x[seen] = np.where(changed, end[seen], start[seen])
            each = self.fitted.predict_each(x[None], self.kind)[0]
            each = each.reshape(*each.shape[:-1], strata, -1)
            paths.append((each * self._strata_along(patients, reached)).sum(-2))
        changes = np.take_along_axis(np.diff(np.concatenate(paths, 2), axis=2), turn[None, None], 2).mean(-1)
        # What the paths leave out, such as the draws that were not followed, is shared out by size.
        shares = (np.abs(changes) + 1e-300) / (np.abs(changes) + 1e-300).sum(-1, keepdims=True)
        return changes + shares * (patients.prediction[0] - nobody.prediction[0] - changes.sum(-1))[..., None]

    @property
    def _joint(self) -> Joint:
        assert self.fitted.joint is not None
        return self.fitted.joint

    def _strata_along(self, patients: Averaged, reached: Bools) -> Floats:
        """(patients, steps, strata, orders): their probabilities once the (columns, steps, orders) are known.

        Each known column brings its own term of the patient's discriminant.
        """
        found, joint = patients.conditional, self._joint
        assert found is not None
        reached, (columns, count) = reached[joint.related], found.z.shape[1:]
        terms = found.discriminant.terms(found.z)[0]
        log_ratios = np.einsum("cnk,cso->nsok", terms, reached, optimize=True)
        known = np.broadcast_to(reached[:, None], (columns, count, *reached.shape[1:]))
        z = (found.z[0, ..., None, None] * known).reshape(1, columns, -1)
        strata = self.fitted.probabilities(
            z, known.reshape(z.shape), log_ratios.reshape(1, -1, joint.n_strata)
        )
        return strata.reshape(log_ratios.shape).mT

    def table(self, patients: Patients) -> pl.DataFrame:
        """For each patient: the average patient, then the known variables, strongest first."""
        values, names = patients.values, self.kind.column_names(self.outcome.levels)
        refused = patients.refused
        lengths = 1 + np.count_nonzero(~np.isnan(values), axis=0) * ~refused
        first, row = np.cumsum(lengths) - lengths, np.arange(len(lengths)).repeat(lengths)
        # A line that is about no variable has the index after the last, or the next if its patient is refused.
        variable, numbers = len(values) + refused[row], np.full((len(names), len(row)), np.nan)
        numbers[:, first[~refused]] = self._unknown_patient.prediction[0]
        done, wanted = 0, np.flatnonzero(~refused)
        for alike in by_pattern(np.isnan(values[:, wanted])):
            for some in blocks(len(alike), len(self.encoding.terms) * self.draws, BLOCK):
                tell("Explaining", done, len(wanted))
                rows = wanted[alike[some]]
                done += len(rows)
                if np.isnan(values[:, rows[0]]).all():
                    continue
                changes = self.contributions(values[:, rows])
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
