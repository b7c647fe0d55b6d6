"""Two people's edits to facts and rules, merged statement by statement, and within one, part by part."""

from dataclasses import fields
from typing import Any

from workup.rules.syntax import Fact, KnowledgeBase, Rule
from workup.rules.write import statement_text
from workup.tables.names import name_key
from workup.web.merging import Clash, merge

_CONCLUSION = ("conclusion", "level", "against")
"""These say one thing between them, so half of each person's would be nobody's."""


def is_same(one: Fact | Rule, other: Fact | Rule) -> bool:
    """Notes count here, though not in a statement's own equality."""
    return _parts(one) == _parts(other)


def merge_statement(
    base: Fact | Rule | None, mine: Fact | Rule | None, theirs: Fact | Rule | None
) -> tuple[Fact | Rule | None, list[Clash]]:
    """None is a statement that is not there."""
    merged, clashes = merge(*({"it": _parts(one)} if one else {} for one in (base, mine, theirs)))
    return _statement(merged["it"]) if merged else None, [_in_words(clash) for clash in clashes]


def merge_knowledge(
    base: KnowledgeBase, mine: KnowledgeBase, theirs: KnowledgeBase
) -> tuple[KnowledgeBase, list[Clash]]:
    """In my order, with their new statements after it."""
    merged, clashes = merge(*map(_by_name, (base, mine, theirs)))
    heading, sources = merged.pop("heading"), merged.pop("learned from")
    statements = [_statement(parts) for parts in merged.values()]
    facts = tuple(one for one in statements if isinstance(one, Fact))
    rules = tuple(one for one in statements if isinstance(one, Rule))
    return KnowledgeBase(facts, rules, tuple(sources), heading), [_in_words(clash) for clash in clashes]


def _by_name(knowledge: KnowledgeBase) -> dict[Any, Any]:
    statements: list[Fact | Rule] = [*knowledge.facts, *knowledge.rules]
    whole: dict[Any, Any] = {
        "heading": knowledge.heading,
        "learned from": dict.fromkeys(knowledge.learned_from, True),
    }
    return whole | {(type(one), name_key(one.name.text)): _parts(one) for one in statements}


def _parts(statement: Fact | Rule) -> dict[str, Any]:
    parts = {one.name: getattr(statement, one.name) for one in fields(statement) if one.name != "place"}
    if isinstance(statement, Rule):
        parts["then"] = tuple(parts.pop(name) for name in _CONCLUSION)
    return parts


def _statement(parts: dict[str, Any]) -> Fact | Rule:
    if "then" not in parts:
        return Fact(**parts)
    rest = {name: value for name, value in parts.items() if name != "then"}
    return Rule(**rest, **dict(zip(_CONCLUSION, parts["then"], strict=True)))


def _in_words(clash: Clash) -> Clash:
    if clash.key == "heading":
        return Clash("The note at the top", clash.mine or "Blank", clash.theirs or "Blank")
    either = _statement(clash.theirs or clash.mine)
    return Clash(f"{type(either).__name__} {either.name.text}", _shown(clash.mine), _shown(clash.theirs))


def _shown(parts: dict[str, Any] | None) -> str:
    if parts is None:
        return "Removed"
    statement = _statement(parts)
    return statement_text(statement) + (f"\nNote: {statement.comment}" if statement.comment else "")
