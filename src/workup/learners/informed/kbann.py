"""`kbann`: a network that starts as the rules, and is trained away from them only as far as the data insist."""

from collections import deque
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from workup.arrays import Floats, blocks
from workup.errors import WorkupError
from workup.learners.folds import Folds
from workup.learners.informed.cuts import Cuts
from workup.learners.informed.layered import Anchored, RuleNetwork, activations
from workup.learners.informed.prior import knowledge_of
from workup.learners.learner import Fit, Learner
from workup.learners.network.learner import MOST_WEIGHTS
from workup.learners.network.objective import Objective
from workup.learners.network.trainers import adam
from workup.learners.problems import Problems
from workup.learners.scaling import centre_and_scale
from workup.stats.kinds import Kind
from workup.stats.moments import mean_and_sd

if TYPE_CHECKING:
    from workup.learners.informed.wiring import Wiring

RELAXED_SPREAD = 1.0
"""The SD over patients of a relaxed unit's net input."""


class Kbann(Learner):
    penalty: float = Field(default=1.0, gt=0)
    """The pull toward the rules; at 1, their weights are expected to move by about 40%."""
    relax: bool = True
    """Train from a reading of the rules that gives credit for a partial match."""
    softness: float = Field(default=0.25, ge=0, le=10)
    """The width of a threshold, in SDs."""
    epochs: int = Field(default=150, ge=0, le=100_000)
    """Passes over the patients; with 0, the rules stay as they were written."""
    learning_rate: float = Field(default=0.05, gt=0)
    """Of Adam."""

    failure = "Training diverged. Lower the learning rate."

    def given_rules(self) -> "Kbann":
        return self

    def describe(self, kind: Kind) -> str:
        return "a network built from the rules (KBANN)"

    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        from workup.learners.informed.wiring import Wiring

        kind, knowledge = problems.kind, knowledge_of(problems, "kbann")
        if final and not kind.n_levels:
            # A quantity's prediction interval needs errors on rows that were left out.
            return self.cross_fit(Folds.sized(problems)).fit
        wiring = Wiring(knowledge, kind)
        if (len(wiring.units) + kind.n_slopes) * (wiring.width + len(wiring.units)) > MOST_WEIGHTS:
            raise WorkupError(
                f"These rules make a network of over {MOST_WEIGHTS:,} weights. Use --model auto."
            )
        _, origin, unit = problems.standard_y
        cuts, written = Cuts.place(knowledge, problems, self.softness), wiring.weights()
        written[wiring.layers[-1] :] *= kind.per_log_odds
        untrained = RuleNetwork(
            knowledge, cuts, *centre_and_scale(problems, "standard"), wiring.layers, written, origin, unit
        )
        x = untrained.inputs(problems.x)
        anchor, freedom = _start(wiring, written, x, problems.weights, self.relax and self.epochs > 0)
        network = Anchored(
            anchor[:, None].astype(np.float32), freedom[:, None].astype(np.float32), wiring.layers, kind
        )
        parameters = self._train(network, x, problems)
        failed = ~(np.abs(parameters).max((1, 2)) < 1e6)
        parameters[failed] = 0
        intercepts = origin[:, None] + unit[:, None] * parameters[:, 0, -kind.n_scores :]
        return Fit(
            replace(untrained, weights=network.weights(parameters)[:, 0], intercepts=intercepts), failed
        )

    def _train(self, network: Anchored, x: Floats, problems: Problems) -> Floats:
        kind, rows, (y, origin, unit) = problems.kind, len(problems.y), problems.standard_y
        total = problems.weights.sum(-1)[:, None, None]
        shares, is_weight = (
            problems.weights[:, None] / total,
            np.arange(network.size) < network.size - kind.n_scores,
        )
        # A small disturbance lets the spare units learn different things.
        noise = np.stack(
            [np.random.default_rng(seed).normal(0, 0.1, (1, network.size)) for seed in problems.seeds]
        )
        parameters = (noise * is_weight * bool(self.epochs)).astype(np.float32)
        null = (kind.link(kind.baseline(problems.y, problems.weights))[..., 0] - origin[:, None]) / unit[
            :, None
        ]
        parameters[..., ~is_weight] = null[:, None] - np.matvec(network.forward(parameters, x)[0], shares)
        decay = self.penalty * problems.rows_per_patient[:, None, None] / total * is_weight
        order = np.random.default_rng(0).permutation(rows)
        arrays = x[..., order], y[:, None, order], shares[..., order], decay
        objective = Objective(network, *(array.astype(np.float32) for array in arrays))
        batches = [objective.rows(part, rows / (part.stop - part.start)) for part in blocks(rows, 1, 2048)]
        # A large cohort takes many steps in an epoch, and needs fewer epochs.
        epochs = min(self.epochs, max(10, self.epochs // len(batches)))
        with np.errstate(over="ignore", invalid="ignore"):
            deque(islice(adam(batches, parameters, self.learning_rate, None), epochs), 0)
        return parameters.astype(float)


def _start(
    wiring: "Wiring", written: Floats, x: Floats, weights: Floats, relax: bool
) -> tuple[Floats, Floats]:
    """Each problem's starting weights, and how far each weight is expected to move."""
    anchor, inputs, units = np.tile(written, (len(x), 1, 1)), x.shape[1], wiring.layers[-1]
    gates = np.array([unit.comparison is None and not unit.spare for unit in wiring.units])
    for start, stop in zip((0, *wiring.layers), wiring.layers, strict=False) if relax else ():
        # A rule that no patient matches in full is stuck at "false", where it can neither tell nor learn.
        below = activations(anchor[:, None], wiring.layers, x)[:, 0, :units]
        rows = start + np.flatnonzero(gates[start:stop])
        mean, sd = mean_and_sd(anchor[:, rows] @ np.concatenate([x, below], 1), weights)
        anchor[:, rows, inputs - 1] -= mean
        anchor[:, rows] *= (RELAXED_SPREAD / np.where(sd > 0, sd, np.inf))[..., None]
    layer = np.array([unit.layer for unit in wiring.units] + [np.inf] * (len(written) - units))
    own_inputs = np.arange(inputs) < wiring.first_inputs[-1]
    possible = np.hstack([own_inputs & (layer > 0)[:, None], layer[:units] < layer[:, None]])
    # All of a unit's weak links together are expected to move its net input by about a half.
    weak = 0.5 * possible / np.sqrt(len(wiring.knowledge.variables) + units)
    weak[:units][[unit.spare for unit in wiring.units]] *= 3
    freedom = np.where(written != 0, 0.4 * np.abs(anchor), weak)
    freedom[:, units:] = np.where(written[units:] != 0, 0.5 * np.abs(anchor[:, units:]), weak[units:])
    freedom[..., inputs - 1] = np.where(layer < np.inf, 1.0, 0)
    return anchor, freedom
