"""What a knowledge base itself says of the columns and the outcome, for when no data say it."""

from workup.rules.levels import named_levels, spelt
from workup.rules.problems import Problem, RulesError
from workup.rules.syntax import Compare, KnowledgeBase, Name, Place, names_in, parts
from workup.study.columns import POOLED
from workup.study.variables import KindName, Outcome, Variable
from workup.tables.cells import ANSWERS, PLAIN_NUMBER, key
from workup.tables.names import listed, matches, name_key


def concluded(knowledge: KnowledgeBase) -> dict[str, Name]:
    """All that is defined or concluded, by key, as it is first written."""
    names = [fact.name for fact in knowledge.facts if fact.condition]
    return _by_key(names + [rule.conclusion for rule in knowledge.rules])


def used(knowledge: KnowledgeBase) -> dict[str, Name]:
    return _by_key([name for condition in knowledge.conditions() for name in names_in(condition)])


def _by_key(names: list[Name]) -> dict[str, Name]:
    first: dict[str, Name] = {}
    for name in names:
        first.setdefault(name_key(name.text), name)
    return first


def diagnosis(knowledge: KnowledgeBase, columns: list[str]) -> str:
    """The conclusion that is a column; or else the one that leads no further, and that most leads to."""
    conclusions = _by_key([rule.conclusion for rule in knowledge.rules])
    conditions = used(knowledge)
    ends = [name.text for name_id, name in conclusions.items() if name_id not in conditions]
    ends = ends or [name.text for name in conclusions.values()][-1:]
    if found := [column for end in ends for column in matches(end, columns)]:
        ends = found
    if len(ends) == 1:
        return ends[0]
    message = (
        f"The rules end in {listed(ends)}. Say which is the diagnosis with --outcome, or mend the spelling."
        if ends
        else "There are no rules. Write one, such as: rule R1: if age >= 65 then disease (40%)"
    )
    raise RulesError(knowledge.source, [Problem("no-diagnosis", message, Place())])


def implied_outcome(
    knowledge: KnowledgeBase, name: str, kind: KindName | None = None, positive: tuple[str, ...] = ()
) -> Outcome:
    own = [rule.level for rule in knowledge.rules if name_key(rule.conclusion.text) == name_key(name)]
    levels = {key(spelt(level)): spelt(level) for level in own if level}
    # In a study whose event is 2, "then disease = 1" is no argument for it, and stays a level of its own.
    plain = levels.keys() <= ANSWERS.keys() and all(ANSWERS.get(key(event)) for event in positive)
    binary = kind in (None, "binary") and (plain or not levels)
    return Outcome(
        name=name,
        label=name,
        unit="",
        kind="binary" if binary else "ordinal" if kind in (None, "binary") else kind,
        levels=("no", "yes") if binary else () if kind == "continuous" else tuple(levels.values()),
        missing=(),
        spellings={},
    )


def implied_variables(knowledge: KnowledgeBase, outcome: str) -> tuple[Variable, ...]:
    """Whatever no rule concludes is a column: of levels if it meets quoted text, and else of numbers."""
    levels = named_levels(knowledge)
    bare, taken = bare_names(knowledge), {*concluded(knowledge), name_key(outcome)}
    variables = []
    for column, name in used(knowledge).items():
        if column in taken:
            continue
        named = levels.get(column, {})
        numeric = all(map(PLAIN_NUMBER.fullmatch, named))
        names: tuple[str, ...] = ()
        if column in bare or (not numeric and named.keys() <= ANSWERS.keys() - {"f", "t"}):
            names = ("no", "yes")
        elif not numeric:
            names = (*named.values(), POOLED)
        variables.append(
            Variable(
                name=name.text,
                label=name.text,
                unit="",
                levels=names,
                seen=None,
                missing=(),
                spellings={},
                bounds=None,
            )
        )
    return tuple(variables)


def bare_names(knowledge: KnowledgeBase) -> dict[str, Name]:
    """The names that stand as conditions by themselves: facts, or yes/no columns."""
    nodes = [part for condition in knowledge.conditions() for part in parts(condition)]
    compared = {id(name) for node in nodes if isinstance(node, Compare) for name in names_in(node)}
    return _by_key([node for node in nodes if isinstance(node, Name) and id(node) not in compared])
