"""Bringing a knowledge base and a table of patients together."""

import os
from typing import Any

import numpy as np

from workup.arrays import Floats
from workup.audit.prepare import AS_GIVEN, audited
from workup.audit.state import Audit
from workup.core.questions import stop_if_unsettled
from workup.errors import WorkupError
from workup.findings import Finding
from workup.rules.bind import bind
from workup.rules.bound import BoundRules
from workup.rules.implied import diagnosis, implied_outcome, implied_variables, used
from workup.rules.levels import is_yes_no
from workup.rules.parse import read_rules
from workup.rules.syntax import KnowledgeBase
from workup.study.settings import Study
from workup.tables.names import matches, name_key

_FEW_PATIENTS = 30
_STOP_ONLY_A_FIT = (
    "outcome-leak",
    "follow-up-time",
    "copied-rows",
    "synthetic-rows",
    "no-columns",
    "no-predictors",
)
_ABOUT_FITTING = ("centre", "collinear", "rare-class", "rare-level", "sample-size")


def as_knowledge(rules: Any) -> KnowledgeBase:
    if isinstance(rules, KnowledgeBase):
        return rules
    if not isinstance(rules, str | os.PathLike):
        raise WorkupError(f"Cannot read rules from a {type(rules).__name__}. Give the path of a rules file.")
    return read_rules(os.fspath(rules))


def bind_alone(knowledge: KnowledgeBase, outcome: str | None = None, **flags: Any) -> BoundRules:
    if given := [name for name, value in flags.items() if value is not None]:
        raise WorkupError(
            f"--{given[0].replace('_', '-')} is about data, but none were given. Name a data file."
        )
    name = outcome or diagnosis(knowledge, [])
    return bind(knowledge, implied_variables(knowledge, name), implied_outcome(knowledge, name))


def outcome_name(knowledge: KnowledgeBase, study: Study, columns: list[str]) -> str:
    """As its column has it, if the data have that column."""
    name = study.outcome or diagnosis(knowledge, columns)
    return next(iter(matches(name, columns)), name)


def stop_if_unreadable(audit: Audit) -> None:
    """What stands in the way of a fit alone does not stop rules from being run or checked."""
    stop_if_unsettled(one for one in audit.objections if one.code not in _STOP_ONLY_A_FIT)


class AsGiven:
    """The audit for running rules, which reads and repairs cells but keeps every row and column.

    Copied rows and constant columns would spoil a fit, but each row here wants its answer, and the sex of a
    ward of women is known.
    """

    def __init__(self, knowledge: KnowledgeBase, study: Study, data: Any) -> None:
        # New patients have no outcome, so what the study says of that column must not make it a need.
        variables = {name: said for name, said in study.variables.items() if name != study.outcome}
        without_outcome = study.model_copy(update={"outcome": None, "variables": variables})
        self.audit = audited(without_outcome, data, AS_GIVEN, describing=True)
        stop_if_unreadable(self.audit)
        self._knowledge, self._written = knowledge, study
        self.columns = list(self.audit.as_read.columns if self.audit.as_read else ())

    def bound(self) -> tuple[BoundRules, Floats]:
        """The rules, and the values of their variables."""
        name, kind = outcome_name(self._knowledge, self._written, self.columns), self._written.kind
        known = [not np.isnan(row).all() for row in self.audit.values]
        for index, variable in enumerate(self.audit.variables):
            if variable.name == name:
                kind = kind or ("ordinal" if known[index] and not is_yes_no(variable) else None)
                known[index] = False
        outcome = implied_outcome(self._knowledge, name, kind, self._written.positive)
        said = self._written.variables.get(name)
        bound = bind(
            self._knowledge,
            [variable for variable, kept in zip(self.audit.variables, known, strict=True) if kept],
            outcome.model_copy(update={"label": said.label or name}) if said else outcome,
            self.columns,
            declared=self.audit.declared,
            few_patients=self.audit.values.shape[1] < _FEW_PATIENTS,
        )
        return bound, self.audit.values[known]


def relevant(findings: list[Finding], bound: BoundRules) -> tuple[Finding, ...]:
    """Those about the file as a whole or about a column that the rules use."""
    names = {*used(bound.knowledge), name_key(bound.outcome.name)}
    return tuple(
        finding
        for finding in findings
        if finding.code not in _ABOUT_FITTING
        and (not finding.columns or names.intersection(map(name_key, finding.columns)))
    )
