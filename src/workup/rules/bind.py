"""Resolving the names of a knowledge base against the variables and outcome of a cohort."""

from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from workup.rules import syntax
from workup.rules.bound import (
    COMPARE,
    AtLeast,
    BoundRule,
    BoundRules,
    Comparison,
    Condition,
    Constant,
    FactRef,
    Formula,
    Leaf,
    LevelTest,
    Measured,
    Not,
    Quantity,
    Target,
    Test,
    Unknown,
    evaluate,
    inputs,
)
from workup.rules.grammar import quoted, written
from workup.rules.levels import is_yes_no, level_numbers, named_levels, no_level, spelt
from workup.rules.loose_ends import unused_facts
from workup.rules.problems import MOST_SHOWN, Problem, RulesError, fault
from workup.rules.syntax import (
    MIRRORED,
    Compare,
    KnowledgeBase,
    Name,
    Number,
    Operator,
    Place,
    Text,
    names_in,
)
from workup.study.columns import POOLED
from workup.study.spellings import level_finder, level_of
from workup.study.variables import Outcome, Variable
from workup.tables.cells import ANSWERS, PLAIN_NUMBER, key, quote
from workup.tables.names import listed, name_key, nearest


def bind(
    knowledge: KnowledgeBase,
    variables: Sequence[Variable],
    outcome: Outcome,
    set_aside: Collection[str] = (),
    *,
    declared: Mapping[str, Sequence[str]] | None = None,
    few_patients: bool = False,
) -> BoundRules:
    """Raises a RulesError that holds every name, level and cycle that keeps the rules from running.

    Parameters
    ----------
    set_aside
        Columns that the data have but that are not among the variables. They are unknown for everyone.
    declared
        The levels that the study lists for each column, which no patient need have.
    few_patients
        The data are too few to show every level, so that testing for another is a warning, not an error.
    """
    return _Binder(knowledge, variables, outcome, set_aside, declared or {}, few_patients).bound()


class _Binder:
    def __init__(
        self,
        knowledge: KnowledgeBase,
        variables: Sequence[Variable],
        outcome: Outcome,
        set_aside: Collection[str],
        declared: Mapping[str, Sequence[str]],
        few_patients: bool,
    ) -> None:
        self.knowledge, self.variables, self.outcome = knowledge, tuple(variables), outcome
        self.declared, self.few_patients = declared, few_patients
        self.indices = {variable.name: index for index, variable in enumerate(variables)}
        self.columns: dict[str, list[str]] = {}
        for name in dict.fromkeys([*self.indices, *set_aside, outcome.name]):
            self.columns.setdefault(name_key(name), []).append(name)
        self.named_levels = {column: set(levels) for column, levels in named_levels(knowledge).items()}
        self.errors: list[Problem] = []
        self.warnings: dict[str, Problem] = {}
        self.facts: dict[str, int] = {}

    def bound(self) -> BoundRules:
        statements = [(fact.name, fact, fact.condition) for fact in self.knowledge.facts if fact.condition]
        concluding: list[tuple[Name, syntax.Fact | syntax.Rule, syntax.Condition]] = [
            *statements,
            *((rule.conclusion, rule, rule.condition) for rule in self.knowledge.rules),
        ]
        names = self._order_facts([(name, condition) for name, _, condition in concluding])
        self.known = [*names, *(name for same in self.columns.values() for name in same)]
        rules = []
        for name, statement, condition in concluding:
            bound = self._condition(condition)
            try:
                confidence = statement.confidence if isinstance(statement, syntax.Rule) else 1.0
                rules.append(BoundRule(bound, *self._conclusion(name, statement), confidence, statement))
            except RulesError as error:
                self.errors += error.problems
            if len(self.errors) > MOST_SHOWN:
                break
        unused = [] if self.errors else list(unused_facts(self.knowledge, self.outcome))
        self.errors += [problem for problem in unused if problem.severity == "error"]
        if not self.errors and all(rule.target.fact is not None for rule in rules):
            self.errors.append(self._no_diagnosis())
        if self.errors:
            raise RulesError(self.knowledge.source, self.errors)
        rules.sort(key=lambda rule: len(names) if rule.target.fact is None else rule.target.fact)
        warnings = (*self.warnings.values(), *unused)
        return BoundRules(self.knowledge, self.variables, self.outcome, names, tuple(rules), warnings)

    def _warn(self, code: str, message: str, place: Place) -> None:
        """Once, at the first place that gives cause."""
        self.warnings.setdefault(message, Problem(code, message, place, severity="warning"))

    def _order_facts(self, concluding: list[tuple[Name, syntax.Condition]]) -> tuple[str, ...]:
        first: dict[str, Name] = {}
        for name, _ in concluding:
            if name_key(name.text) not in self.columns:
                first.setdefault(name_key(name.text), name)
        needs: dict[str, dict[str, Name]] = {fact: {} for fact in first}
        for name, condition in concluding:
            used = {name_key(other.text): other for other in names_in(condition)}
            needs.get(name_key(name.text), {}).update({fact: used[fact] for fact in used if fact in first})
        while True:
            try:
                order = list(TopologicalSorter(needs).static_order())
                break
            except CycleError as error:
                cycle = error.args[1]
                path = " → ".join(first[fact].text for fact in cycle)
                message = f"These facts depend on themselves: {path}. Remove one of the links."
                self.errors.append(Problem("cycle", message, needs[cycle[-1]].pop(cycle[-2]).place))
                if len(self.errors) > MOST_SHOWN:
                    raise RulesError(self.knowledge.source, self.errors) from None
        self.facts = {fact: index for index, fact in enumerate(order)}
        return tuple(first[fact].text for fact in order)

    def _no_diagnosis(self) -> Problem:
        name, rules = self.outcome.name, self.knowledge.rules
        message = f"No rule concludes the outcome, {quote(name)}. Write: ... then {written(name)}"
        near = nearest(name, [rule.conclusion.text for rule in rules])
        place = next((rule.conclusion.place for rule in rules if rule.conclusion.text == near), Place())
        return Problem("no-diagnosis", message, place, written(name) if near else None)

    def _column(self, name: Name) -> str | None:
        same = self.columns.get(name_key(name.text), [])
        if len(same) > 1 and name.text not in same:
            raise fault("unknown-name", f"This could be any of {listed(same)}. Write it exactly.", name.place)
        return name.text if name.text in same else next(iter(same), None)

    def _conclusion(self, name: Name, statement: syntax.Fact | syntax.Rule) -> tuple[Target, bool]:
        column, outcome, shown = self._column(name), self.outcome, quote(name.text)
        if isinstance(statement, syntax.Fact) and column:
            raise fault("name-taken", f"{shown} is a column, so give the fact another name.", name.place)
        level, against = (
            (statement.level, statement.against) if isinstance(statement, syntax.Rule) else (None, False)
        )
        if column is None:
            if level and key(spelt(level)) not in ANSWERS:
                message = (
                    f"Only the outcome, {quote(outcome.name)}, has levels to conclude, and {shown} is not it."
                )
                raise fault("unknown-name", message, name.place, written(outcome.name))
            denied = level is not None and not ANSWERS[key(spelt(level))]
            return Target(fact=self.facts[name_key(name.text)]), against != denied
        if column != outcome.name:
            message = f"{shown} is a column, not the outcome ({quote(outcome.name)}). Rename the fact."
            raise fault("name-taken", message, name.place)
        if level is None:
            if outcome.kind == "categorical":
                message = f"The classes of {shown} have no order, so name one of {listed(outcome.levels)}."
                raise fault("unknown-level", f'{message} Write: {written(column)} = "..."', name.place)
            return Target(), against
        if not outcome.levels:
            message = (
                f"{shown} is a quantity. 'then {written(column)}' argues for more, and 'then not' for less."
            )
            raise fault("unknown-level", message, level.place)
        index = level_of(spelt(level), level_finder(outcome.levels, outcome.spellings))
        if index is None:
            raise RulesError("", [no_level(level, outcome)])
        return (
            (Target(), against == bool(index)) if outcome.kind == "binary" else (Target(level=index), against)
        )

    def _condition(self, node: syntax.Condition, negated: bool = False) -> Condition:
        if isinstance(node, syntax.Negation):
            return self._condition(node.child, not negated)
        if isinstance(node, syntax.Several):
            children = tuple(self._condition(child, negated) for child in node.children)
            return AtLeast(len(children) - node.needed + 1 if negated else node.needed, children)
        try:
            leaf, denied = self._leaf(node)
        except RulesError as error:
            # Going on finds the other faults too; these rules will never run.
            self.errors += error.problems
            return AtLeast(0, ())
        return Not(leaf) if negated != denied else leaf

    def _leaf(self, node: Name | Compare) -> tuple[Leaf, bool]:
        """The leaf, and whether the condition is its opposite."""
        if isinstance(node, Name):
            if (fact := self.facts.get(name_key(node.text))) is not None:
                return FactRef(fact), False
            found = self._variable(node, "undefined-fact")
            if isinstance(found, int) and not is_yes_no(variable := self.variables[found]):
                example = f"= {quoted(variable.levels[-1])}" if variable.levels else ">= 1"
                message = f"This is not a yes/no column. Compare it, as in {written(node.text)} {example}."
                raise fault("not-a-condition", message, node.place)
            return self._test(found, "=", Text("yes"), node), False
        left, sign, right = node.left, node.operator, node.right
        if isinstance(left, Text | Number):
            left, sign, right = right, MIRRORED[sign], left
        if isinstance(left, Name) and isinstance(right, Text | Number):
            fact, answer = self.facts.get(name_key(left.text)), ANSWERS.get(key(spelt(right)))
            if fact is not None and answer is not None and sign in ("=", "!="):
                return FactRef(fact), bool(answer) != (sign == "=")
            found = self._variable(left)
            if isinstance(right, Text) or (isinstance(found, int) and self.variables[found].levels):
                return self._test(found, sign, right, node), False
            if isinstance(found, int):
                self._check_unit(self.variables[found], right)
        if isinstance(left, Name) and isinstance(right, Name) and sign in ("=", "!="):
            self._refuse_bare_level(left, right)
        comparison = Comparison(self._quantity(node.left), node.operator, self._quantity(node.right), node)
        if not inputs(comparison):
            raise fault("not-a-condition", "This compares no column with anything.", node.place)
        return comparison, False

    def _check_unit(self, variable: Variable, threshold: Number) -> None:
        bounds, seen = variable.bounds, variable.seen
        if (
            bounds
            and seen
            and not seen[0] <= threshold.value <= seen[1]
            and (unit := bounds.likelier_unit(threshold.value))
        ):
            message = (
                f"{spelt(threshold)} looks like {unit}, but {quote(variable.name)} seems to be in "
                f"{bounds.unit}. Convert the threshold or the column."
            )
            self._warn("unit", message, threshold.place)

    def _refuse_bare_level(self, left: Name, right: Name) -> None:
        found = self._variable(left)
        if isinstance(found, int) and self._column(right) is None:
            variable = self.variables[found]
            if level_of(right.text, level_finder(variable.levels, variable.spellings)) is not None:
                fix = quoted(right.text)
                raise fault("unknown-name", f"A level goes in quotation marks: {fix}.", right.place, fix)

    def _variable(self, name: Name, code: str = "unknown-name") -> int | Unknown:
        column, shown = self._column(name), quote(name.text)
        if name_key(name.text) in self.facts:
            raise fault("not-a-number", f"{shown} is a fact: it holds or not, and has no value.", name.place)
        if column == self.outcome.name:
            message = f"{shown} is the outcome, which is not known beforehand. It cannot be a condition."
            raise fault("outcome-in-condition", message, name.place)
        if column is None:
            near = nearest(name.text, [other for other in self.known if other != self.outcome.name])
            remedy = "Define it as a fact; or, for a test that was not done, add an empty column."
            if near:
                remedy = f"Did you mean {quote(near)}?"
            elif longer := [
                other for other in self.known if other.startswith(name.text) and written(other) != other
            ]:
                remedy = f"A name with signs in it goes in backticks, as in {written(longer[0])}."
            message = f"There is no column or fact {shown}. {remedy}"
            raise fault(code, message, name.place, written(near) if near else None)
        if column not in self.indices:
            message = f"{quote(column)} is empty or was set aside, so it is unknown for every patient."
            self._warn("set-aside", message, name.place)
        return self.indices.get(column, Unknown(column))

    def _test(self, found: int | Unknown, sign: Operator, level: Text | Number, node: Compare | Name) -> Test:
        """A column against one level, or a column of levels against a number."""
        if isinstance(found, Unknown):
            return Comparison(found, sign, Constant(np.nan), node)
        variable, text = self.variables[found], spelt(level)
        answer = ANSWERS.get(key(text)) if is_yes_no(variable) else None
        number = float(text) if PLAIN_NUMBER.fullmatch(text) else answer
        if not variable.levels:
            if number is None:
                message = (
                    f"{quote(variable.name)} holds numbers, so it cannot be compared with {quote(text)}."
                )
                raise fault("unknown-level", message, level.place)
            return Comparison(Measured(found), sign, Constant(number), node)
        everyone, numbers = frozenset(range(len(variable.levels))), level_numbers(variable)
        if sign not in ("=", "!="):
            if numbers is None or number is None:
                message = f"This column has levels ({listed(variable.levels)}). Name them with = and 'or'."
                raise fault("not-a-number", message, node.place)
            return LevelTest(found, frozenset(i for i in everyone if COMPARE[sign](numbers[i], number)), node)
        index = level_of(text, level_finder(variable.levels, variable.spellings))
        if (
            index is None
            and answer is None
            and key(text) not in map(key, self.declared.get(variable.name, ()))
        ):
            if not self.few_patients:
                remedy = " If no patient here has it, list it among the column's levels in a study file."
                if POOLED in variable.levels:
                    remedy = (
                        f" Rare levels were pooled. In a study file, list those to keep and {quote(POOLED)}."
                    )
                raise RulesError("", [no_level(level, variable, remedy)])
            # "male" among women only is false, but among M and F it would be false by mistake.
            spelt_alike = set(map(key, variable.levels)) <= self.named_levels.get(
                name_key(variable.name), set()
            )
            if (numbers is None or number is None) and not spelt_alike:
                message = (
                    f"No patient here has {quote(variable.name)} = {quote(text)}, only "
                    f"{listed(variable.levels)}. It may be spelt otherwise, so it is taken as unknown."
                )
                self._warn("unknown-level", message, level.place)
                return Comparison(Unknown(variable.name), sign, Constant(np.nan), node)
        return LevelTest(found, frozenset(i for i in everyone if (i == index) == (sign == "=")), node)

    def _quantity(self, node: syntax.Expression) -> Quantity:
        match node:
            case Number(value):
                return Constant(value)
            case Text():
                message = (
                    "Quoted text is a level, to compare with one column. A column's name takes backticks."
                )
                raise fault("not-a-number", message, node.place, written(node.text))
            case syntax.Arithmetic(terms, signs):
                formula = Formula(tuple(map(self._quantity, terms)), signs)
                if inputs(formula):
                    return formula
                if np.isnan(value := float(evaluate(formula, np.empty(0)))):
                    raise fault("not-a-number", "This has no value. Is it a division by zero?", node.place)
                return Constant(float(f"{value:.15g}"))
        found = self._variable(node)
        if isinstance(found, Unknown):
            return found
        if (numbers := level_numbers(self.variables[found])) is None:
            message = (
                f"{quote(node.text)} holds levels ({listed(self.variables[found].levels)}), not numbers."
            )
            raise fault("not-a-number", message, node.place)
        return Measured(found, numbers)
