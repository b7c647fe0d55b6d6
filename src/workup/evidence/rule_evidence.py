"""What the patients of a fit say of each of its rules."""

from dataclasses import dataclass

from workup.rules.bound import BoundRules
from workup.rules.engine import infer
from workup.rules.support import Support, bearings, support
from workup.rules.syntax import Rule
from workup.rules.write import statement_text
from workup.study.cohort import Cohort


@dataclass(frozen=True)
class RuleEvidence:
    name: str
    text: str
    fires: int
    support: tuple[Support, ...]


def rule_evidence(bound: BoundRules, cohort: Cohort) -> tuple[RuleEvidence, ...]:
    """In the order in which the rules are written."""
    each = zip(bound.rules, infer(bound, cohort.values).states, bearings(bound), strict=True)
    return tuple(
        RuleEvidence(
            rule.name,
            statement_text(rule.syntax),
            int((states == 1).sum()),
            tuple(support(bound, cohort, states, *one) for one in bearing.items()),
        )
        for rule, states, bearing in sorted(each, key=lambda row: row[0].syntax.place)
        if isinstance(rule.syntax, Rule)
    )
