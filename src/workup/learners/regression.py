"""Logistic, proportional-odds, multinomial and linear regression, straight or with splines."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from workup.arrays import Floats
from workup.learners.basis import Basis
from workup.learners.descent import gradient_descent
from workup.learners.design import Design
from workup.learners.learner import Fit, Learner
from workup.learners.likelihood import Likelihood
from workup.learners.newton import EXACT, ROUGH, Solution, newton
from workup.learners.penalty import Penalty, Tuning, minimum_norm
from workup.learners.problems import Problems
from workup.learners.scaling import Scaling
from workup.stats.kinds import Kind

MANY_ROWS = 30_000
_DESCENT_SETTINGS = {"learning_rate", "iterations", "start"}


class Regression(Learner):
    penalty: NonNegativeFloat | Literal["tuned"] = "tuned"
    """The ridge penalty on scaled slopes; 0 for none."""
    adaptive: bool = False
    """Tune the penalty for each variable, so that a few strong effects are shrunk less."""
    scaling: Scaling = "standard"
    """How columns are scaled, from each fit's own training rows."""
    firth: bool = False
    """Use Firth's method even where nothing separates the outcomes."""
    solver: Literal["newton", "gradient_descent"] = "newton"
    """How the coefficients are found."""
    learning_rate: float = Field(default=0.1, gt=0)
    """Of gradient descent."""
    iterations: int = Field(default=1000, ge=1, le=1_000_000)
    """Of gradient descent."""
    start: float = 0.0
    """Where gradient descent starts every scaled slope."""

    failure = (
        "The fit did not converge. With gradient descent, lower the learning rate or scale the columns; "
        "otherwise, leave the penalty to be tuned."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.firth and (self.penalty != 0 or self.solver != "newton"):
            raise ValueError("firth needs penalty = 0 and the newton solver")
        if self.adaptive and self.penalty != "tuned":
            raise ValueError("adaptive needs a tuned penalty")
        if self.solver == "newton" and (unused := _DESCENT_SETTINGS & self.model_fields_set):
            raise ValueError(f"{min(unused)} needs solver = gradient_descent")
        return self

    @property
    def flexible(self) -> bool:
        return False

    def given_rules(self) -> Learner | None:
        from workup.learners.informed.prior import WithRules

        return WithRules(regression=self) if (self.penalty, self.solver) == ("tuned", "newton") else None

    def settings(self) -> dict[str, Any]:
        return self.model_dump(exclude=_DESCENT_SETTINGS if self.solver == "newton" else None)

    def describe(self, kind: Kind) -> str:
        penalty = {0: "no penalty", "tuned": "a tuned ridge penalty"}.get(self.penalty)
        solver = ", by gradient descent" * (self.solver != "newton") + ", by Firth's method" * self.firth
        return f"{kind.regression_name} with {penalty or f'a ridge penalty of {self.penalty:g}'}{solver}"

    def basis(self, problems: Problems) -> Basis:
        return Basis.build(problems, self.scaling, knots=0)

    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        basis = self.basis(problems)
        solution = self._solve(basis, problems, EXACT if final else ROUGH)
        record = {"penalty": solution.penalty.strength} if self.penalty != 0 else {}
        record["firth"] = (solution.separated | self.firth).astype(float)
        if self.solver == "gradient_descent":
            solution, record["cost"] = self._descend(basis, solution)
        # It serves a single prediction's interval, and the standard errors of unpenalised coefficients.
        wanted = final and (problems.kind.n_scores == 1 or self.penalty == 0)
        posterior = basis.posterior(problems, solution, self.penalty != 0) if wanted else None
        return Fit(basis.in_own_units(solution.coefficients), ~solution.converged, record, posterior)

    def _solve(self, basis: Basis, problems: Problems, tolerance: float) -> Solution:
        tuned = self.penalty == "tuned"
        penalty, start = Penalty.even(basis.root, basis.groups, 10.0 if tuned else float(self.penalty)), None
        if len(problems.y) > MANY_ROWS:
            # Standard errors are now so small that a rough answer will do, unless they are to be shown.
            start, tolerance = _pilot(basis.likelihood, penalty), ROUGH if self.penalty else tolerance
        if self.penalty == 0:
            return maximum_likelihood(basis.likelihood, basis.root, tolerance, self.firth, start)
        tune = Tuning(problems.overcount, basis.variables if self.adaptive else None) if tuned else None
        return newton(basis.likelihood, penalty, tolerance, tune=tune, start=start)

    def _descend(self, basis: Basis, exact: Solution) -> tuple[Solution, Floats]:
        """Newton's method has chosen the penalty and answered any separation, which descent cannot see."""
        likelihood, kind = basis.likelihood, basis.likelihood.kind
        x = (likelihood.design.x - basis.centre[..., None]) / basis.scale[..., None]
        scaled = replace(likelihood, design=Design(x))
        ridge = exact.penalty.matrix() / (basis.scale[:, :, None] * basis.scale[:, None, :])
        start = scaled.null_coefficients()
        # Intercepts start at 0, except the cuts between grades, which must start in order.
        start *= kind.n_slopes != kind.n_scores
        scaled.slopes(start)[...] = self.start
        found, costs = gradient_descent(
            scaled, ridge * (self.penalty != 0), self.learning_rate, self.iterations, start
        )
        improved = (costs[:, -1] <= costs[:, 0]) & np.isfinite(found).all(-1)
        found[~improved] = 0
        slopes = scaled.slopes(found)
        slopes /= basis.scale[:, None]
        found[:, : kind.n_scores] -= np.matvec(slopes, basis.centre)
        coefficients = np.where(exact.separated[:, None], exact.coefficients, found)
        return replace(exact, coefficients=coefficients, converged=exact.converged & improved), costs


class Spline(Regression):
    knots: int = Field(default=4, ge=3, le=7)
    """For each number, at Harrell's quantiles."""

    @property
    def bends(self) -> bool:
        return True

    def describe(self, kind: Kind) -> str:
        return f"{super().describe(kind)}, on restricted cubic splines with {self.knots} knots"

    def basis(self, problems: Problems) -> Basis:
        return Basis.build(problems, self.scaling, self.knots)


def _pilot(likelihood: Likelihood, penalty: Penalty) -> Floats | None:
    """A fit to one row in eleven, from which Newton's method needs few steps on them all."""
    x, y, weights = (
        np.ascontiguousarray(array[..., ::11])
        for array in (likelihood.design.x, likelihood.y, likelihood.weights)
    )
    if not (weights @ (y[:, None] == np.arange(likelihood.kind.n_levels))).all() or not weights.any(-1).all():
        return None
    sample = Likelihood(Design(x), y, weights, likelihood.kind)
    return newton(sample, replace(penalty, strength=penalty.strength / 11 + 1), 1.0).coefficients


def maximum_likelihood(
    likelihood: Likelihood, root: Floats, tolerance: float, firth: bool = False, start: Floats | None = None
) -> Solution:
    """The unpenalised fit: of least |root . slopes| if it is not unique, and Firth's if it is infinite."""
    penalty = minimum_norm(likelihood, root)
    solution = newton(likelihood, penalty, tolerance, watch_separation=not firth, firth=firth, start=start)
    infinite = solution.separated
    if infinite.any():
        start = solution.coefficients[infinite]
        answer = newton(likelihood.take(infinite), penalty.take(infinite), tolerance, firth=True, start=start)
        solution.coefficients[infinite], solution.converged[infinite] = answer.coefficients, answer.converged
    return solution
