"""Checking a knowledge base, alone or against patients."""

from dataclasses import asdict, dataclass
from typing import Any

from pydantic_core import to_json

from workup.audit.prepare import Audit
from workup.expert.data import AsGiven, as_knowledge, bind_alone, bind_to_cohort, relevant
from workup.findings import Finding
from workup.rules.bound import BoundRules
from workup.rules.consistency import inconsistencies, undefined_facts, unused_facts
from workup.rules.engine import infer
from workup.rules.problems import Problem, RulesError
from workup.rules.support import Support, bearings, support
from workup.rules.syntax import KnowledgeBase, Rule
from workup.rules.write import statement_text
from workup.study.cohort import Cohort
from workup.study.file import load_study
from workup.tables.cells import quote


@dataclass(frozen=True)
class RuleCounts:
    """How a rule, or a fact's own condition, fares among the rows."""

    name: str
    text: str
    is_fact: bool
    fires: int
    does_not_fire: int
    unknown: int
    support: tuple[Support, ...]
    """For the outcome, or for each level of it that the rule bears on."""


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
        The path of a rules file, or a KnowledgeBase.
    data
        The path of a data file or a study.toml, or a pandas or polars DataFrame.
    flags
        The command line's flags, such as ``positive="yes"``. They override a study file.
    """
    try:
        knowledge = as_knowledge(rules)
        if data is not None:
            return _against_data(knowledge, data, flags)
        bound = bind_alone(knowledge, **flags)
    except RulesError as error:
        return RulesCheck(error.source, error.problems)
    return RulesCheck(
        knowledge.source, _problems(bound, list(undefined_facts(knowledge))), bound.outcome.name
    )


def _problems(bound: BoundRules, others: list[Problem]) -> tuple[Problem, ...]:
    found = [*bound.warnings, *unused_facts(bound), *inconsistencies(bound), *others]
    return tuple(sorted(found, key=lambda problem: problem.place))


def _against_data(knowledge: KnowledgeBase, source: Any, flags: dict[str, Any]) -> RulesCheck:
    study, data = load_study(source, **flags)
    audit: Audit
    cohort: Cohort | None = None
    given = None if study.outcome else AsGiven(knowledge, study, data)
    if given and given.diagnosis() not in given.columns:
        audit, (bound, values) = given, given.bound()
        message = f"The data have no column {quote(bound.outcome.name)}, so they cannot test the rules."
        audit.findings.append(Finding("no-outcome", (), message))
    else:
        audit = Audit(study.model_copy(update={"outcome": given.diagnosis()}) if given else study, data)
        bound, values, cohort = bind_to_cohort(knowledge, audit), audit.values, audit.cohort
    counts, problems = [], []
    table = zip(bound.rules, infer(bound, values).states, bearings(bound), strict=True)
    for rule, states, bearing in sorted(table, key=lambda row: row[0].syntax.place):
        tests = tuple(support(bound, cohort, states, *one) for one in bearing.items()) if cohort else ()
        fires, rest, unknown = (int((states == state).sum()) for state in (1, 0, -1))
        is_fact = not isinstance(rule.syntax, Rule)
        counts.append(
            RuleCounts(rule.name, statement_text(rule.syntax), is_fact, fires, rest, unknown, tests)
        )
        for test in tests:
            if test.verdict == "contradicted":
                message = (
                    f"Where {rule.name} holds, {quote(test.outcome)} should be {test.expected}, but the data "
                    "show the opposite. Check the rule, and how its columns and the outcome are coded."
                )
                problems.append(Problem("contradicted", message, rule.syntax.place, severity="warning"))
        if not fires:
            message = f"{rule.name} holds for no one here. Check that it is in the units of the data."
            problems.append(Problem("never-fires", message, rule.syntax.place, severity="note"))
    findings = relevant(audit.findings, bound)
    return RulesCheck(
        knowledge.source,
        _problems(bound, problems),
        bound.outcome.name,
        values.shape[1],
        tuple(counts),
        findings,
    )
