"""Whether the data pin down a regression's coefficients, and which columns are to blame if not."""

from dataclasses import replace

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.findings import Finding
from workup.learners.basis import Basis
from workup.learners.design import Design
from workup.learners.likelihood import Likelihood
from workup.learners.newton import ROUGH, newton
from workup.learners.penalty import minimum_norm, null_space
from workup.learners.problems import Problems
from workup.learners.splines import Splines
from workup.study.variables import Variable
from workup.tables.names import listed

_SAMPLE = 5_000


def examine(
    problems: Problems, splines: Splines, penalised: bool, variables: tuple[Variable, ...]
) -> tuple[list[Finding], Bools]:
    """The findings, and which terms are aliased. They do not depend on the solver or the penalty."""
    problems = splines.expand_problems(problems)
    for sample in _samples(problems):
        likelihood = Basis.build(sample, "standard", knots=0).likelihood
        aliased = np.square(null_space(likelihood)[0][0]).sum(0) > 1e-8
        # As many terms as rows separate any outcomes, which matters only without a penalty.
        direction = None if penalised and len(aliased) >= len(sample.y) else _separating_direction(likelihood)
        if not aliased.any() and direction is None:
            return [], aliased

    def names(terms: Bools) -> tuple[str, ...]:
        return tuple(variables[index].name for index in np.unique(problems.layout.variable[terms]))

    findings = []
    if aliased.any():
        answer = (
            "Of the many equally good fits, the one with the smallest scaled coefficients (minimum norm) was "
            "taken; they have no standard errors."
            if not penalised
            else "The penalty shares their effect among them."
        )
        seen = f"The effects of {listed(names(aliased))} cannot be told apart: some follow from others."
        findings.append(Finding("singular", names(aliased), f"{seen} {answer}"))
    if direction is not None:
        culprits = names(_separate_alone(likelihood, problems.layout.variable))
        subject = listed(culprits) + (" each separate" if len(culprits) > 1 else " separates")
        if not culprits:
            culprits = names(direction > 0.1 * direction.max())
            subject = f"Together, {listed(culprits)} separate"
        answer = (
            "Firth's method was used, which gives finite ones."
            if not penalised
            else "The penalty keeps them finite."
        )
        seen = (
            f"{subject} the outcomes perfectly in some patients, so ordinary coefficients would be infinite."
        )
        findings.append(Finding("separation", culprits, f"{seen} {answer}"))
    return findings, aliased


def _samples(problems: Problems) -> list[Problems]:
    """More rows can only cure these faults, so a large cohort is cleared by a sample that has neither."""
    rows = np.arange(0, len(problems.y), max(1, len(problems.y) // _SAMPLE))
    y = problems.y[rows]
    if len(rows) == len(problems.y) or not problems.kind.targets(y).any(-1).all() or np.ptp(y) == 0:
        return [problems]
    return [problems.with_rows(rows), problems]


def _separating_direction(likelihood: Likelihood) -> Floats | None:
    """How much each standardised column takes part in separating the outcomes, if they can be separated."""
    if not likelihood.kind.n_levels:
        return None
    root = np.eye(likelihood.design.columns)[None]
    solution = newton(likelihood, minimum_norm(likelihood, root), ROUGH, watch_separation=True)
    return np.abs(likelihood.slopes(solution.last_step)[0]).max(0) if solution.separated[0] else None


def _separate_alone(likelihood: Likelihood, variable: Ints) -> Bools:
    """Which terms belong to a variable that separates the outcomes with no help."""
    alone = [
        index
        for index in np.unique(variable)
        if _separating_direction(
            replace(likelihood, design=Design(likelihood.design.x[:, variable == index]))
        )
        is not None
    ]
    return np.isin(variable, alone)
