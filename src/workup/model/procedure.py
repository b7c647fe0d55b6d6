"""The whole modelling procedure, on a stack of row weights: everything that is learned from data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from workup.arrays import Bools, Floats, Ints, Stored
from workup.learners.forms import Blend, Predictor
from workup.learners.knowledge import Knowledge
from workup.learners.learner import Fit, Learner
from workup.learners.problems import Layout, Problems
from workup.model.encoding import Encoding
from workup.model.imputation import draw_for_training
from workup.model.joint import Joint
from workup.stats.kinds import KINDS, Kind
from workup.stats.logistic import logit
from workup.stats.scoring import as_population
from workup.study.cohort import Cohort
from workup.study.variables import Outcome

VALIDATION_DRAWS = 32
"""Fewer than a delivered model uses. The added noise can only make the validated figures look worse."""


def kind_of(outcome: Outcome) -> Kind:
    return KINDS[outcome.kind](len(outcome.levels))


@dataclass(frozen=True)
class ModelStack:
    """One fitted model for each row of weights."""

    joint: Joint | None
    """None in a validation that meets no unknown value."""
    predictor: Predictor
    shift: Stored
    """(stack or 1, 1, 1): added to the log odds where the sample's prevalence is not the population's."""

    def completions(self, x: Floats, layout: Layout, draws: int) -> Iterator[tuple[slice, Floats]]:
        assert self.joint is not None
        return self.joint.completions(x, layout, draws)

    def completed(self, x: Floats, layout: Layout, draws: int) -> Floats:
        """(columns, rows, draws) for one model's (columns, rows), all at once."""
        return np.concatenate([part[0] for _, part in self.completions(x[None], layout, draws)], 1)

    def scores(self, x: Floats, kind: Kind) -> Floats:
        return self.predictor.scores(x, kind) + self.shift

    def predict(self, x: Floats, kind: Kind) -> Floats:
        return kind.predict(self.scores(x, kind))

    def predict_each(self, drawn: Floats, kind: Kind) -> Floats:
        """(stack, columns, rows..., draws) -> (stack, width, rows..., draws)"""
        predictions = self.predict(drawn.reshape(*drawn.shape[:2], -1), kind)
        return predictions.reshape(*predictions.shape[:2], *drawn.shape[2:])


class WithMembers(ModelStack):
    """Blends under validation, whose predictions are followed by those of each member."""

    def predict(self, x: Floats, kind: Kind) -> Floats:
        assert isinstance(self.predictor, Blend)
        return np.concatenate([*kind.predict(self.predictor.compared(x, kind) + self.shift)], 1)


@dataclass(frozen=True)
class Procedure:
    cohort: Cohort
    learner: Learner
    impute: Literal["mean", "draw"] | None = None
    """None leaves it to the learner."""
    knowledge: Knowledge | None = None
    prevalence: float | None = None
    """Of the event in the population, if the cohort is a case-control sample."""

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.cohort.outcome)

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(self.cohort.variables)

    @cached_property
    def x(self) -> Floats:
        return self.encoding.encode(self.cohort.values)

    @cached_property
    def incomplete(self) -> Bools:
        return np.isnan(self.cohort.values.sum(0))

    @cached_property
    def baseline(self) -> Floats:
        """(1, width, rows): the same prediction for everyone, from the outcomes alone."""
        rows = len(self.cohort.y)
        return np.repeat(self.kind.baseline(self.cohort.y, self.as_population(np.ones((1, rows)))), rows, -1)

    def with_variables(self, indices: Ints) -> "Procedure":
        cohort, knowledge = self.cohort.with_variables(indices), self.knowledge
        if knowledge:
            dropped = (
                variable.name for variable in self.cohort.variables if variable not in cohort.variables
            )
            knowledge = replace(
                knowledge, variables=cohort.variables, set_aside=(*knowledge.set_aside, *dropped)
            )
        return replace(self, cohort=cohort, knowledge=knowledge)

    def as_population(self, weights: Floats) -> Floats:
        return as_population(weights, self.cohort.y, self.prevalence)

    def shift(self, weights: Floats) -> Floats:
        if self.prevalence is None:
            return np.zeros((1, 1, 1))
        return logit(np.array(self.prevalence)) - logit(self.kind.baseline(self.cohort.y, weights))

    def pose(self, weights: Floats, seeds: Ints, *, final: bool = False) -> tuple[Joint | None, Problems]:
        """Learn each problem's joint distribution, and fill its gaps."""
        x, layout, joint = self.x[None], self.encoding.layout, None
        problems = Problems(
            x, self.cohort.y, weights, self.kind, layout, self.cohort.patients, seeds, self.knowledge
        )
        if final or self.incomplete.any():
            joint = Joint.fit(x, self.as_population(weights), layout)
        if joint and self.incomplete.any():
            problems = replace(problems, x=joint.fill(x))
            if (self.impute or self.learner.impute) == "draw":
                problems = replace(problems, x=draw_for_training(joint, x, problems), means=problems.x)
        return joint, problems

    def fit(self, weights: Floats, seeds: Ints) -> tuple[ModelStack, Fit]:
        joint, problems = self.pose(weights, seeds)
        fit = self.learner.fit(problems)
        return (WithMembers if self.learner.members(self.kind) else ModelStack)(
            joint, fit.predictor, self.shift(weights)
        ), fit

    def predict(self, models: ModelStack, wanted: Bools | None = None) -> Floats:
        """(stack, width, rows): predictions for the cohort, or for just the (stack, rows) wanted."""
        if wanted is None and not self.incomplete.any():
            return models.predict(self.x[None], self.kind)
        if wanted is None:
            wanted = np.ones((1, len(self.incomplete)), bool)
        parts = []
        if (rows := _some_rows(wanted, ~self.incomplete)).size:
            parts.append((rows, models.predict(self.x[:, rows].swapaxes(0, 1), self.kind)))
        if (rows := _some_rows(wanted, self.incomplete)).size:
            x, layout = self.x[:, rows].swapaxes(0, 1), self.encoding.layout
            parts += [
                (rows[:, some], models.predict_each(drawn, self.kind).mean(-1))
                for some, drawn in models.completions(x, layout, VALIDATION_DRAWS)
            ]
        predictions = np.zeros((*parts[0][1].shape[:2], len(self.incomplete)))
        for rows, values in parts:
            np.put_along_axis(predictions, rows[:, None], values, -1)
        return predictions


def _some_rows(wanted: Bools, among: Bools) -> Ints:
    """(stack, rows): the wanted rows among these, with other rows from among them to even up the lengths."""
    candidates = np.flatnonzero(among)
    wanted = wanted[:, candidates]
    return candidates[np.argsort(~wanted, kind="stable")[:, : wanted.sum(-1).max()]]
