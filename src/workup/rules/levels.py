"""Matching the names and levels that rules write to those that data hold."""

from workup.rules.grammar import quoted
from workup.rules.problems import Problem
from workup.rules.syntax import Compare, KnowledgeBase, Name, Number, Text, parts
from workup.study.variables import Outcome, Variable
from workup.tables.cells import ANSWERS, PLAIN_NUMBER, are_answers, key, number_text, quote
from workup.tables.names import listed, name_key, nearest


def spelt(level: Text | Number) -> str:
    return level.text if isinstance(level, Text) else number_text(level.value)


def named_levels(knowledge: KnowledgeBase) -> dict[str, dict[str, str]]:
    """The texts and numbers with which each column is compared. Columns and values go by their keys."""
    levels: dict[str, dict[str, str]] = {}
    for node in (part for condition in knowledge.conditions() for part in parts(condition)):
        if isinstance(node, Compare):
            for side, other in ((node.left, node.right), (node.right, node.left)):
                if isinstance(side, Name) and isinstance(other, Text | Number):
                    levels.setdefault(name_key(side.text), {})[key(spelt(other))] = spelt(other)
    return levels


def is_yes_no(variable: Variable) -> bool:
    if variable.levels:
        keys = {key(level) for level in variable.levels}
        return are_answers(keys) and keys not in ({"f"}, {"t"})
    # Among a few patients all may have the same answer, and the column is then read as numbers.
    return variable.seen in ((0, 0), (1, 1))


def level_numbers(variable: Variable) -> tuple[float, ...] | None:
    """What each level counts for: itself, no and yes as 0 and 1, or the code behind its label."""
    if all(map(PLAIN_NUMBER.fullmatch, variable.levels)):
        return tuple(map(float, variable.levels))
    codes = {index: float(code) for code, index in variable.spellings.items() if PLAIN_NUMBER.fullmatch(code)}
    if len(codes) == len(variable.levels):
        return tuple(codes[index] for index in range(len(codes)))
    return tuple(ANSWERS[key(level)] for level in variable.levels) if is_yes_no(variable) else None


def no_level(level: Text | Number, owner: Variable | Outcome, remedy: str = "") -> Problem:
    near = nearest(spelt(level), owner.levels) if isinstance(level, Text) else None
    guess = f" Did you mean {quote(near)}?" if near else ""
    message = f"{quote(owner.name)} has no level {quote(spelt(level))}, only {listed(owner.levels)}.{guess}"
    return Problem("unknown-level", message + remedy, level.place, quoted(near) if near else None)
