"""`network`: its settings, and training with early stopping."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveInt, field_validator, model_validator

from workup.arrays import BLOCK, Floats, blocks
from workup.errors import WorkupError
from workup.learners.folds import FOLDS, Folds
from workup.learners.learner import CrossFit, Fit, Learner
from workup.learners.network import trainers
from workup.learners.network.activations import ActivationName
from workup.learners.network.backpropagation import Architecture
from workup.learners.network.fitted import Networks, scaled
from workup.learners.network.objective import Objective, RandomMasks
from workup.learners.network.stopping import watch
from workup.learners.problems import Problems
from workup.learners.scaling import Scaling, centre_and_scale
from workup.stats.kinds import Kind

MOST_WEIGHTS = 1_000_000


class Network(Learner):
    units: tuple[PositiveInt, ...] = Field(default=(32,), min_length=1)
    """In each hidden layer: a number, or several as in "13,10"."""
    layers: int = Field(default=1, ge=1, le=50)
    """How many times `units` is repeated."""
    activation: ActivationName = "relu"
    """Of the hidden units."""
    penalty: float = Field(default=3.0, ge=0)
    """L2, on the same scale as a regression's."""
    dropout: float = Field(default=0.0, ge=0, lt=1)
    """The share of hidden units dropped; with `adam` and `momentum` only."""
    early_stopping: bool = True
    """Each network leaves out a fifth of the patients, and all stop at their best epoch there."""
    networks: int = Field(default=FOLDS, ge=1, le=100)
    """How many are averaged."""
    trainer: trainers.TrainerName = "adam"
    """How the weights are found."""
    epochs: int = Field(default=200, ge=1, le=100_000)
    """The most passes over the patients."""
    learning_rate: float = Field(default=0.02, gt=0)
    """The size of the trainer's steps."""
    momentum: float = Field(default=0.9, ge=0, lt=1)
    """Of the trainer `momentum`; 0 is plain gradient descent."""
    batch: PositiveInt | None = None
    """Rows in each step of Adam or momentum. By default a twelfth of them, from 64 to 1,024."""
    scaling: Scaling = "standard"
    """How columns are scaled, from each fit's own training rows."""

    failure = "Training diverged. Lower the learning rate, or scale the columns."

    @field_validator("units", mode="before")
    @classmethod
    def _sizes(cls, units: Any) -> Any:
        return units.split(",") if isinstance(units, str) else [units] if isinstance(units, int) else units

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.dropout and self.trainer not in ("adam", "momentum"):
            raise ValueError("dropout needs the trainer adam or momentum")
        return self

    def settings(self) -> dict[str, Any]:
        return super().settings() | {
            "units": ",".join(map(str, self.units)) if self.units[1:] else self.units[0]
        }

    def describe(self, kind: Kind) -> str:
        subject = (
            f"an average of {self.networks} neural networks" if self.networks > 1 else "a neural network"
        )
        sizes = " + ".join(map(str, self.units * self.layers))
        return f"{subject} with {sizes} hidden units ({self.activation}), trained by {self.trainer}".replace(
            "_", " "
        )

    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        if self.early_stopping:
            return self._on_folds(Folds.deal(problems, self.networks), final).fit
        everyone = np.repeat(problems.weights[:, None], self.networks, 1)
        fit = self._train(problems, everyone, None, False)
        if final:
            # Validation curves need networks that left some rows out.
            fit = replace(
                self._on_folds(Folds.deal(problems, self.networks), True).fit,
                predictor=fit.predictor,
                failed=fit.failed,
            )
        return fit

    def cross_fit(self, folds: Folds, *, final: bool = False) -> CrossFit:
        checked = self._on_folds(folds, final)
        if self.early_stopping and self.networks == FOLDS:
            return checked
        return self.fit(folds.problems, final=final).checked(folds, checked.held_out)

    def _on_folds(self, folds: Folds, curves: bool) -> CrossFit:
        """The networks that each left out a fold are themselves the ensemble."""
        problems = folds.problems
        fit = self._train(problems, folds.training, folds.held, curves)
        assert isinstance(fit.predictor, Networks)
        return fit.checked(folds, folds.held_out(fit.predictor.each(problems.x, problems.kind)))

    def _train(self, problems: Problems, training: Floats, held: Floats | None, curves: bool) -> Fit:
        kind, (stack, networks, rows) = problems.kind, training.shape
        architecture = Architecture(problems.x.shape[1], self.units * self.layers, self.activation, kind)
        if architecture.size > (most := 2_000 if self.trainer == "levenberg_marquardt" else MOST_WEIGHTS):
            raise WorkupError(
                f"The network has {architecture.size:,} weights; {self.trainer} can train {most:,}."
            )
        centre, scale = centre_and_scale(problems, self.scaling)
        y, origin, unit = problems.standard_y
        # Files are often sorted by outcome, and a batch must be a fair sample.
        order = np.random.default_rng(0).permutation(rows)
        x, y = (
            np.empty((stack, architecture.columns + 1, rows), np.float32),
            y[:, None, order].astype(np.float32),
        )
        for part in blocks(rows, centre.size, 16 * BLOCK):
            x[..., part] = scaled(problems.x[..., order[part]], centre, scale)
        total = training.sum(-1, keepdims=True)
        shares, decay = training[..., order] / total, self.penalty / total * architecture.penalised
        parameters = np.stack(
            [architecture.initial(np.random.default_rng(seed), networks) for seed in problems.seeds]
        )
        null = kind.link(kind.baseline(problems.y, problems.weights))
        parameters[..., -kind.n_scores :] = ((null[..., 0] - origin[:, None]) / unit[:, None])[:, None]
        size = self.batch or int(np.clip(rows // 12, 64, 1024))
        size = min(size, rows) if self.trainer in ("adam", "momentum") else rows
        record: dict[str, Floats] = {}
        for some in blocks(stack, networks * size * sum(architecture.hidden), 2 * BLOCK):
            arrays = x[some], y[some] if len(y) > 1 else y, shares[some], decay[some]
            objective = Objective(architecture, *(array.astype(np.float32, copy=False) for array in arrays))
            batches = [
                objective.rows(part, rows / (part.stop - part.start)) for part in blocks(rows, 1, size)
            ]
            longest = networks * size * max(architecture.hidden)
            masks = RandomMasks(self.dropout, problems.seeds[some], longest) if self.dropout else None
            epochs = islice(self._epochs(batches, parameters[some].copy(), masks), self.epochs)
            patience = max(3, 30 // len(batches)) if self.early_stopping else None
            # Too large a learning rate overflows, which marks the fit as failed.
            with np.errstate(over="ignore", invalid="ignore"):
                watched = None if held is None else held[some][..., order].astype(np.float32)
                parameters[some], record = watch(epochs, objective, watched, patience, curves)
        failed = ~(np.abs(parameters).max((1, 2)) < 1e6)
        parameters[failed] = 0
        fitted = Networks(centre, scale, architecture.hidden, self.activation, parameters, origin, unit)
        return Fit(fitted, failed, record)

    def _epochs(self, batches: list[Objective], start: Floats, masks: RandomMasks | None) -> Iterator[Floats]:
        if self.trainer == "adam":
            return trainers.adam(batches, start, self.learning_rate, masks)
        if self.trainer == "momentum":
            return trainers.momentum(batches, start, self.learning_rate, masks, self.momentum)
        if self.trainer == "rprop":
            return trainers.rprop(batches[0], start, self.learning_rate)
        return trainers.from_scipy(batches[0], start, trainers.FROM_SCIPY[self.trainer], self.epochs)
