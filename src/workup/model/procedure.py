"""The whole modelling procedure, on a stack of row weights: everything that is learned from data."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.features.encoding import Encoding
from workup.learners.knowledge import Knowledge
from workup.learners.learner import Fit, Learner
from workup.learners.masked.training import FINAL, IN_A_RESAMPLE, can_mask, fit_masked
from workup.learners.problems import Problems, rows_per_patient
from workup.learners.regression import Regression
from workup.missing.imputation import Imputer, has_many_gaps
from workup.missing.joint import Joint
from workup.model.remainder import fit_remainder
from workup.model.stack import ModelStack, WithMembers
from workup.stats.kinds import KINDS, Kind
from workup.stats.logistic import logit
from workup.stats.scoring import as_population
from workup.study.cohort import Cohort
from workup.study.variables import Outcome

VALIDATION_DRAWS = 32
"""Fewer than a delivered model uses. The added noise can only make the validated figures look worse."""
_MASKED_SHARE = 0.05
"""Of rows that are incomplete. With fewer, resamples do without the masked network, which serves no others."""
_MOST_TRUST, _CONVINCING = 4.0, 40.0
_RARE, _TRUST_IF_BIASED, _TRUST_PER_SAVING = 0.3, 1.5, 4.0
"""Chosen on the development cohorts of `benchmarks/hospitals.py`."""


def kind_of(outcome: Outcome) -> Kind:
    return KINDS[outcome.kind](len(outcome.levels))


@dataclass(frozen=True)
class Procedure:
    cohort: Cohort
    learner: Learner
    impute: Literal["mean", "draw"] | None = None
    """None leaves it to `imputes_means`."""
    knowledge: Knowledge | None = None
    prevalence: float | None = None
    """Of the event in the population, if the cohort is a case-control sample."""
    withheld: tuple[int, ...] = ()
    """Variables without which validation predicts every patient once more."""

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
    def has_many_gaps(self) -> bool:
        return bool(self.incomplete.any()) and has_many_gaps(np.isnan(self.x))

    @property
    def imputes_means(self) -> bool:
        """Without a penalty, dozens of values drawn given the outcome would between them give it away."""
        unpenalised = isinstance(self.learner, Regression) and self.learner.penalty == 0
        return self.impute == "mean" or (self.impute is None and unpenalised and self.has_many_gaps)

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

    def imputer(self, weights: Floats, *, exact: bool = False) -> Imputer:
        cohort = self.cohort
        repeated = rows_per_patient(weights, cohort.patients)
        return Imputer.fit(self.x, cohort.y, self.kind, self.encoding.layout, weights, repeated, exact=exact)

    def pose(self, weights: Floats, seeds: Ints, *, final: bool = False) -> tuple[Joint | None, Problems]:
        """Learn each problem's joint distribution, and impute its missing values."""
        cohort, layout = self.cohort, self.encoding.layout
        problems = Problems(
            self.x[None], cohort.y, weights, self.kind, layout, cohort.patients, seeds, self.knowledge
        )
        if not (final or self.incomplete.any()):
            return None, problems
        imputer = self.imputer(weights)
        joint = imputer.joint(
            None if self.prevalence is None else np.array([1 - self.prevalence, self.prevalence])
        )
        if not self.incomplete.any():
            return joint, problems
        if self.imputes_means:
            return joint, replace(problems, x=imputer.conditional_means())
        return joint, replace(problems, x=imputer.impute(seeds), measured=~np.isnan(self.x))

    def assemble(
        self, joint: Joint | None, problems: Problems, fit: Fit, *, final: bool = False
    ) -> ModelStack:
        """The models, from the learner's fit to the posed problems."""
        form = WithMembers if self.learner.members(self.kind) and not final else ModelStack
        models = form(
            joint, fit.predictor, self.shift(problems.weights), floor=self.kind.floor(self.cohort.y)
        )
        if joint is None:
            return models
        if joint.n_strata == 1:
            return (
                replace(models, remainder=fit_remainder(models, problems))
                if final and self.learner.bends
                else models
            )
        # The average over draws errs in three ways. Much of a rare level's comes from the far tail of a common one,
        # which few draws reach. It inherits any bias of the learner. And where masked networks beat a linear
        # discriminant, the draws are not quite like real patients either.
        trust = np.maximum(1 - joint.strata.shares.min(-1) * (joint.n_strata - 1) / _RARE, 0)
        if not self.learner.calibrated:
            trust += _TRUST_IF_BIASED
        wanted = final or self.incomplete.mean() >= _MASKED_SHARE or bool(self.withheld)
        if not (wanted and self.learner.bends and can_mask(problems)):
            return replace(models, trust=trust)
        masked, saved = fit_masked(problems, joint, FINAL if final else IN_A_RESAMPLE)
        # Among many patients, even a small saving is no luck.
        evidence = saved * problems.weights.sum(-1) / problems.rows_per_patient * joint.strata.shares.min(-1)
        trust += np.maximum(
            np.minimum(_TRUST_PER_SAVING * saved, 1), _MOST_TRUST * evidence / (evidence + _CONVINCING)
        )
        return replace(models, masked=masked, trust=trust)

    def fit(self, weights: Floats, seeds: Ints) -> tuple[ModelStack, Fit]:
        joint, problems = self.pose(weights, seeds)
        fit = self.learner.fit(problems)
        return self.assemble(joint, problems, fit), fit

    def predict(self, models: ModelStack, wanted: Bools | None = None) -> Floats:
        """(stack, width, rows): predictions for the cohort, or for just the (stack, rows) wanted."""
        return self._predict(models, self.x, wanted)

    def predict_withheld(self, models: ModelStack, wanted: Bools) -> Floats:
        """The same, as if no patient's `withheld` variables were known."""
        return self._predict(models, self.encoding.encode(self.cohort.without(self.withheld)), wanted)

    def typical(self, models: ModelStack, rows: Ints) -> Floats:
        """(stack, columns, rows): each model's own (stack, rows) of the cohort, with gaps at typical values."""
        x = self.x[:, rows].swapaxes(0, 1)
        return models.joint.typical(x) if models.joint and self.incomplete.any() else x

    def sample_scores(self, models: ModelStack, x: Floats) -> Floats:
        """The scores of complete rows in this sample, whose prevalence may not be the population's."""
        return models.predictor.scores(x, self.kind)

    def _predict(self, models: ModelStack, x: Floats, wanted: Bools | None) -> Floats:
        incomplete = np.isnan(x.sum(0))
        if wanted is None and not incomplete.any():
            return models.predict(x[None], self.kind)
        if wanted is None:
            wanted = np.ones((1, len(incomplete)), bool)
        parts = []
        if (rows := _some_rows(wanted, ~incomplete)).size:
            parts.append((rows, models.predict(x[:, rows].swapaxes(0, 1), self.kind)))
        if (rows := _some_rows(wanted, incomplete)).size:
            averages = models.in_runs(
                x[:, rows].swapaxes(0, 1), self.encoding.layout, self.kind, VALIDATION_DRAWS
            )
            parts += [(rows[:, some], averaged.prediction) for some, averaged in averages]
        predictions = np.zeros((*parts[0][1].shape[:2], len(incomplete)))
        for rows, values in parts:
            np.put_along_axis(predictions, rows[:, None], values, -1)
        return predictions


def _some_rows(wanted: Bools, among: Bools) -> Ints:
    """(stack, rows): the wanted rows among these, with other rows from among them to even up the lengths."""
    candidates = np.flatnonzero(among)
    wanted = wanted[:, candidates]
    return candidates[np.argsort(~wanted, kind="stable")[:, : wanted.sum(-1).max()]]
