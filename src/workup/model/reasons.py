"""Why a patient gets their prediction: each variable's Shapley value."""

from itertools import compress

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
    """(1 + known variables, width) for one patient: the average patient's prediction, then each one's change.

    Each draw of a patient of whom nothing is known is turned into a draw of this one, a known variable at a
    time, in an order of its own and then in the reverse. The steps of every path add up to the whole difference.
    Unknown values move along with the known ones that predict them, which so get the credit.
    """
    joint, variable, known = fitted.joint, encoding.layout.variable, ~np.isnan(values)
    assert joint is not None
    ends = encoding.encode(np.stack([np.full(len(values), np.nan), values], 1))
    both = np.concatenate(
        [drawn[0] for _, drawn in fitted.completions(ends[None], encoding.layout, draws)], 1
    )
    start, end = np.tile(both, 2).swapaxes(0, 1)
    count, seen = int(known.sum()), known[variable]
    precision = joint.precision[0, :-1, :-1] / joint.scale[0]
    follows = -np.linalg.solve(precision[~seen][:, ~seen], precision[~seen][:, seen])
    distance = end - start
    unexplained = distance[~seen] - follows @ distance[seen]
    # NumPy promises that this generator's stream never changes, so neither do a saved model's reasons.
    turn = np.argsort(np.random.RandomState(0).random_sample((count, draws)), 0)
    turn, paths = np.hstack([turn, count - 1 - turn]), []
    for some in blocks(count + 1, start.size, 16 * BLOCK):
        steps = np.arange(count + 1)[some, None]
        changed = turn[known.cumsum()[variable[seen]] - 1, None] < steps
        x = np.empty((len(start), len(steps), start.shape[1]))
        x[seen] = np.where(changed, end[seen, None], start[seen, None])
        moved = np.tensordot(follows, changed * distance[seen, None], 1) + unexplained[:, None] * steps / max(
            count, 1
        )
        x[~seen] = np.where(steps == count, end[~seen, None], start[~seen, None] + moved)
        paths.append(fitted.predict_each(x[None], kind)[0])
    along = np.concatenate(paths, 1)
    changes = np.take_along_axis(np.diff(along, axis=1), turn[None], 1)
    return np.concatenate([along[:, :1], changes], 1).mean(-1).T


def reasons_table(
    fitted: ModelStack, encoding: Encoding, outcome: Outcome, draws: int, patients: Patients
) -> pl.DataFrame:
    """For each patient: the average patient, then the known variables, strongest first."""
    kind = kind_of(outcome)
    names = kind.column_names(outcome.levels)
    lines: list[tuple[object, ...]] = []
    for row, values in enumerate(patients.values.T):
        if row in patients.refusals:
            lines.append((row + 1, "(refused)", patients.refusals[row], *[None] * len(names)))
        else:
            average, *changes = contributions(fitted, encoding, kind, draws, values).tolist()
            lines.append((row + 1, AVERAGE, None, *average))
            each = zip(
                compress(encoding.variables, ~np.isnan(values)),
                values[~np.isnan(values)],
                changes,
                strict=True,
            )
            for variable, value, change in sorted(each, key=lambda one: -max(map(abs, one[2]))):
                lines.append((row + 1, variable.name, _shown(variable, value), *change))
    schema = {"patient": pl.Int64, "variable": pl.String, "value": pl.String}
    return pl.DataFrame(lines, schema | dict.fromkeys(names, pl.Float64), orient="row")


def _shown(variable: Variable, value: float) -> str:
    return variable.levels[int(value)] if variable.levels else f"{value:.10g} {variable.unit}".strip()
