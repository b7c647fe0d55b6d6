"""What the rules say of a patient, as a number."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from workup.arrays import Floats, Stored
from workup.learners.informed.cuts import Cuts
from workup.learners.knowledge import Knowledge
from workup.learners.linear import Linear
from workup.stats.kinds import Kind
from workup.stats.logistic import expit

if TYPE_CHECKING:
    from workup.rules.bound import BoundRule, Test

SUREST = 0.95
"""No rule is trusted further than this: a certainty would be infinite evidence."""


def evidence(rule: "BoundRule", kind: Kind) -> Floats:
    """(sets of slopes,): the change in log odds for which a rule about the outcome argues."""
    return (
        2
        * np.arctanh(min(rule.confidence, SUREST))
        * (-1 if rule.against else 1)
        * kind.toward(rule.target.level)
    )


def rule_scores(knowledge: Knowledge, cuts: Cuts, x: Floats, kind: Kind) -> Floats:
    """(stack, sets of slopes, rows): the evidence of each rule, as far as its condition holds.

    Signs of one fact add up, where certainty factors would level off: three signs of ischaemia say more than two.
    """
    from workup.rules.bound import FactRef, LevelTest
    from workup.rules.chain import Chain, Graded

    soft = expit(cuts.log_odds(knowledge, x))
    truths = dict(zip(knowledge.comparisons, soft.swapaxes(0, 1), strict=True))

    def leaf(test: "Test") -> Floats:
        return (
            np.broadcast_to(knowledge.holds(x, test), (len(soft), x.shape[-1]))
            if isinstance(test, LevelTest)
            else truths[test]
        )

    bound, total = knowledge.bound, np.zeros((len(soft), kind.n_slopes, x.shape[-1]))
    onward = np.zeros((len(bound.facts), kind.n_slopes))
    for rule, truth in reversed(list(zip(bound.rules, Chain(bound, Graded(leaf)).conditions, strict=True))):
        if rule.target.fact is None:
            weight = evidence(rule, kind)
        else:
            # Confidences multiply along a chain of rules.
            size = max(float(np.linalg.norm(onward[rule.target.fact])), 1e-12)
            confidence = min(rule.confidence * np.tanh(size / 2), SUREST) * (-1 if rule.against else 1)
            weight = onward[rule.target.fact] * 2 * np.arctanh(confidence) / size
        if isinstance(rule.condition, FactRef):
            onward[rule.condition.fact] += weight
        elif weight.any():
            total += weight[:, None] * truth[:, None]
    return total


@dataclass(frozen=True)
class Informed:
    """A regression on the columns and, after them, the rules' scores."""

    knowledge: Knowledge
    cuts: Cuts
    linear: Linear
    """Of the columns."""
    trust: Stored
    """(stack, sets of slopes, rule scores)"""
    form: Literal["informed"] = "informed"

    def scores(self, x: Floats, kind: Kind) -> Floats:
        return self.linear.scores(x, kind) + self.trust @ rule_scores(self.knowledge, self.cuts, x, kind)
