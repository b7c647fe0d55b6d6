"""Ways to train. Each gives the parameters after every epoch, for as long as it is asked."""

from collections.abc import Iterable, Iterator
from itertools import count, cycle, islice
from typing import Any, Literal, TypeAlias

import numpy as np

from workup.arrays import Floats
from workup.learners.network.backpropagation import Dropout
from workup.learners.network.objective import Objective

TrainerName: TypeAlias = Literal[
    "adam", "momentum", "rprop", "conjugate_gradients", "lbfgs", "levenberg_marquardt"
]
FROM_SCIPY = {"conjugate_gradients": "CG", "lbfgs": "L-BFGS-B", "levenberg_marquardt": "lm"}


def adam(
    batches: list[Objective], parameters: Floats, rate: float, dropout: Dropout | None
) -> Iterator[Floats]:
    return islice(adam_steps(cycle(batches), parameters, rate, dropout), len(batches) - 1, None, len(batches))


def adam_steps(
    batches: Iterable[Objective], parameters: Floats, rate: float, dropout: Dropout | None = None
) -> Iterator[Floats]:
    """The parameters after every batch."""
    mean, square = np.zeros((2, *parameters.shape), parameters.dtype)
    for step, batch in enumerate(batches, 1):
        gradient = batch.gradient(parameters, dropout)
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient * gradient - square)
        parameters -= mean / (np.sqrt(square) + 1e-8) * (rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step))
        _tidy(batch, parameters)
        yield parameters


def momentum(
    batches: list[Objective], parameters: Floats, rate: float, dropout: Dropout | None, kept: float
) -> Iterator[Floats]:
    velocity = np.zeros_like(parameters)
    for _ in count():
        for batch in batches:
            velocity = kept * velocity - rate * batch.gradient(parameters, dropout)
            parameters += velocity
            _tidy(batch, parameters)
        yield parameters


def rprop(objective: Objective, parameters: Floats, rate: float) -> Iterator[Floats]:
    """Each weight has its own step, which grows while its gradient keeps its sign (Igel and Hüsken's iRprop-)."""
    step, last = np.full_like(parameters, rate), np.zeros_like(parameters)
    for _ in count():
        sign = np.sign(objective.gradient(parameters))
        agreement = sign * last
        step = np.clip(step * (1 + 0.2 * (agreement > 0) - 0.5 * (agreement < 0)), 1e-6, 1)
        last = sign * (agreement >= 0)
        parameters -= last * step
        _tidy(objective, parameters)
        yield parameters


def _tidy(objective: Objective, parameters: Floats) -> None:
    """Keep the cuts between grades in order, and the weights of dead units out of the slow subnormal range."""
    kind = objective.architecture.kind
    if kind.n_slopes < kind.n_scores:
        parameters[..., : -kind.n_scores - 1 : -1].sort(-1)
    parameters += 1e-4
    parameters -= 1e-4


def from_scipy(objective: Objective, parameters: Floats, method: str, epochs: int) -> Iterator[Floats]:
    """Train each network in turn, then replay them side by side. One that has converged stays where it is."""
    paths = [
        _path(objective.one(*place), parameters[place].astype(float), method, epochs)
        for place in np.ndindex(parameters.shape[:2])
    ]
    for epoch in range(epochs):
        yield np.array([path[min(epoch, len(path) - 1)] for path in paths], np.float32).reshape(
            parameters.shape
        )


def _path(objective: Objective, start: Floats, method: str, epochs: int) -> list[Floats]:
    from scipy.optimize import least_squares, minimize

    path: list[Floats] = []
    if method != "lm":

        def value_and_gradient(at: Floats) -> tuple[Any, Floats]:
            return objective.value(at[None, None])[0, 0], objective.gradient(at[None, None])[0, 0]

        options = {"maxiter": epochs}
        found = minimize(
            value_and_gradient,
            start,
            jac=True,
            method=method,
            callback=lambda at: path.append(at.copy()),
            options=options,
        )
        return [*path, found.x]

    # Levenberg-Marquardt wants a sum of squares: each row's residual is the root of twice its loss.
    shares, decay = objective.shares[0, 0], np.sqrt(objective.decay[0, 0])

    def residuals(at: Floats) -> Floats:
        return np.append(
            np.sqrt(2 * shares * np.maximum(objective.losses(at[None, None])[0, 0], 0)), decay * at
        )

    def jacobian(at: Floats) -> Floats:
        path.append(at.copy())
        by_loss = shares / np.maximum(residuals(at)[: len(shares)], 1e-12)
        return np.vstack([objective.row_gradients(at[None, None]) * by_loss[:, None], np.diag(decay)])

    found = least_squares(residuals, start, jacobian, method="lm", x_scale=1.0, max_nfev=epochs)
    return [*islice(path, 1, None), found.x]
