"""Why a patient gets their prediction: each variable's Shapley value."""

import numpy as np
import polars as pl

from workup.arrays import BLOCK, Floats, blocks
from workup.model.encoding import Encoding
from workup.model.procedure import ModelStack, kind_of
from workup.stats.kinds import Kind
from workup.study.patients import Patients
from workup.study.variables import Outcome, Variable

AVERAGE = "(average patient)"


def contributions(fitted: ModelStack, encoding: Encoding, kind: Kind, draws: int, values: Floats) -> Floats:
    """(1 + variables, width) for one patient: the average patient's prediction, then each variable's change.

    Each draw of a patient of whom nothing is known is turned into a draw of this one, a variable at a time,
    in an order of its own and then in the reverse. The steps of every path add up to the whole difference.
    """
    count = len(values)
    ends = encoding.encode(np.stack([np.full(count, np.nan), values], 1))
    start, end = np.concatenate(
        [drawn[0] for _, drawn in fitted.completions(ends[None], encoding.layout, draws)], 1
    ).swapaxes(0, 1)
    # NumPy promises that this generator's stream never changes, so neither do a saved model's reasons.
    turn = np.argsort(np.random.RandomState(0).random_sample((count, draws)), 0)
    turn, start, end = np.hstack([turn, count - 1 - turn]), np.tile(start, 2), np.tile(end, 2)
    paths = []
    for steps in blocks(count + 1, start.size, 16 * BLOCK):
        changed = turn[encoding.layout.variable, None] < np.arange(count + 1)[steps, None]
        paths.append(fitted.predict_each(np.where(changed, end[:, None], start[:, None])[None], kind)[0])
    along = np.concatenate(paths, 1)
    changes = np.take_along_axis(np.diff(along, axis=1), turn[None], 1)
    return np.concatenate([along[:, :1], changes], 1).mean(-1).T


def reasons_table(
    fitted: ModelStack, encoding: Encoding, outcome: Outcome, draws: int, patients: Patients
) -> pl.DataFrame:
    """For each patient: the average patient, then the variables, strongest first."""
    kind = kind_of(outcome)
    names = kind.column_names(outcome.levels)
    lines: list[tuple[object, ...]] = []
    for row, values in enumerate(patients.values.T):
        if row in patients.refusals:
            lines.append((row + 1, "(refused)", patients.refusals[row], *[None] * len(names)))
        else:
            average, *changes = contributions(fitted, encoding, kind, draws, values).tolist()
            lines.append((row + 1, AVERAGE, None, *average))
            each = zip(encoding.variables, values, changes, strict=True)
            for variable, value, change in sorted(each, key=lambda one: -max(map(abs, one[2]))):
                lines.append((row + 1, variable.name, _shown(variable, value), *change))
    schema = {"patient": pl.Int64, "variable": pl.String, "value": pl.String}
    return pl.DataFrame(lines, schema | dict.fromkeys(names, pl.Float64), orient="row")


def _shown(variable: Variable, value: float) -> str:
    if np.isnan(value):
        return "not known"
    return variable.levels[int(value)] if variable.levels else f"{value:.10g} {variable.unit}".strip()
