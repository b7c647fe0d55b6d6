"""Checking a knowledge base, alone or against patients."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from pydantic_core import to_json

from workup.audit.prepare import audited
from workup.expert.data import AsGiven, as_knowledge, bind_alone, outcome_name, relevant, stop_if_unreadable
from workup.findings import Finding
from workup.progress import tell, watched
from workup.rules.bind import bind
from workup.rules.bound import BoundRules
from workup.rules.consistency import inconsistencies
from workup.rules.loose_ends import undefined_facts
from workup.rules.problems import Problem, RulesError
from workup.rules.support import RuleCounts, rule_counts
from workup.rules.syntax import KnowledgeBase
from workup.study.file import load_study
from workup.study.reshaping.reshape import read_reshaped
from workup.tables.cells import quote


@dataclass(frozen=True)
class RulesCheck:
    source: str
    problems: tuple[Problem, ...]
    outcome: str | None = None
    """None if errors kept the check from finishing."""
    rows: int | None = None
    rules: tuple[RuleCounts, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def errors(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.severity == "error")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_json(self) -> str:
        return to_json(self, indent=1, inf_nan_mode="null").decode() + "\n"


def check_rules(rules: Any, data: Any = None, **flags: Any) -> RulesCheck:
    """Look for faults in a knowledge base, which are returned and not raised, and see what data say of it.

    Parameters
    ----------
    rules
        The path of a rules file, or what `workup.rules.parse.parse_rules` gives.
    data
        The path of a data file or a study.toml, or a pandas or polars DataFrame.
    flags
        The command line's flags, such as ``positive="yes"``. They override a study file.
    """
    with watched("Checking the rules"):
        try:
            knowledge = as_knowledge(rules)
            if data is not None:
                return _against_data(knowledge, data, flags)
            bound = bind_alone(knowledge, **flags)
        except RulesError as error:
            return RulesCheck(error.source, error.problems)
        return RulesCheck(knowledge.source, _problems(bound, undefined_facts(knowledge)), bound.outcome.name)


def _problems(bound: BoundRules, others: Iterable[Problem]) -> tuple[Problem, ...]:
    tell("Comparing the rules")
    return tuple(sorted([*bound.warnings, *inconsistencies(bound), *others], key=lambda one: one.place))


def _against_data(knowledge: KnowledgeBase, source: Any, flags: dict[str, Any]) -> RulesCheck:
    study, data = load_study(source, **flags)
    table = read_reshaped(data, study.reading)
    outcome = outcome_name(knowledge, study, list(table.columns))
    if study.outcome or outcome in table.columns:
        audit = audited(study.model_copy(update={"outcome": study.outcome or outcome}), table)
        stop_if_unreadable(audit)
        assert audit.outcome
        bound = bind(knowledge, audit.variables, audit.outcome, audit.left_out, declared=audit.declared)
        values = audit.values
    else:
        given = AsGiven(knowledge, study, table)
        audit, (bound, values) = given.audit, given.bound()
        message = f"The data have no column {quote(outcome)}, so they cannot test the rules."
        audit.findings.append(Finding("no-outcome", (), message))
    counts = rule_counts(bound, values, audit.cohort)
    problems = _problems(bound, (problem for one in counts for problem in _doubts(one)))
    findings = relevant(audit.findings, bound)
    return RulesCheck(knowledge.source, problems, bound.outcome.name, values.shape[1], counts, findings)


def _doubts(rule: RuleCounts) -> Iterator[Problem]:
    for test in rule.support:
        if test.verdict == "contradicted":
            message = (
                f"Where {rule.name} holds, {quote(test.outcome)} should be {test.expected}, but the data "
                "show the opposite. Check the rule, and how its columns and the outcome are coded."
            )
            yield Problem("contradicted", message, rule.place, severity="warning")
    # Where it is mostly unknown, the units are not to blame.
    if not rule.fires and rule.does_not_fire > rule.unknown:
        message = f"{rule.name} holds for no one here. Check that it is in the units of the data."
        yield Problem("never-fires", message, rule.place, severity="note")
