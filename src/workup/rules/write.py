"""From a knowledge base back to text that reads as the same knowledge base."""

from decimal import Decimal

from workup.rules.grammar import quoted, written
from workup.rules.syntax import (
    Arithmetic,
    Compare,
    Condition,
    Expression,
    Fact,
    KnowledgeBase,
    Name,
    Negation,
    Number,
    Rule,
    Several,
    Text,
)
from workup.tables.cells import number_text

_OR, _AND, _NOT, _COMPARE, _SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(9)
_BINDING = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "^": _POWER}


def rules_text(knowledge: KnowledgeBase) -> str:
    sections = [
        "".join(f"learned from {quoted(digest)}\n" for digest in knowledge.learned_from),
        "".join(f"{_comment(fact.comment)}{statement_text(fact)}\n" for fact in knowledge.facts),
        "".join(f"{_comment(rule.comment)}{statement_text(rule)}\n" for rule in knowledge.rules),
    ]
    body = "\n".join(filter(None, sections))
    # A comment at the very top is read as the heading, so an empty one goes before a first statement's.
    heading = _comment(knowledge.heading) or ("#\n" if body.startswith("#") else "")
    return "\n".join(filter(None, [heading, body]))


def _comment(text: str) -> str:
    return "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines())


def statement_text(statement: Fact | Rule) -> str:
    name = written(statement.name.text)
    if isinstance(statement, Rule):
        return f"rule {name}: {rule_text(statement)}"
    kind = f" {quoted(statement.type, '[]')}" if statement.type else ""
    description = f" {quoted(statement.description)}" if statement.description else ""
    condition = f": {condition_text(statement.condition)}" if statement.condition else ""
    return f"fact {name}{kind}{description}{condition}"


def rule_text(rule: Rule) -> str:
    percent = (Decimal(number_text(rule.confidence)) * 100).normalize()
    confidence = "" if rule.confidence == 1 else f" ({percent:f}%)"
    return f"if {condition_text(rule.condition)} then {conclusion_text(rule)}{confidence}"


def conclusion_text(rule: Rule) -> str:
    level = f" = {condition_text(rule.level)}" if rule.level else ""
    return f"{'not ' * rule.against}{written(rule.conclusion.text)}{level}"


def condition_text(node: Condition | Expression, tighter_than: int = -1) -> str:
    text, binding = _text(node)
    return text if binding > tighter_than else f"({text})"


def _text(node: Condition | Expression) -> tuple[str, int]:
    match node:
        case Name(text):
            return written(text), _ATOM
        case Text(text):
            return quoted(text), _ATOM
        case Number(value):
            return number_text(value), _SIGNED if value < 0 else _ATOM
        case Arithmetic(terms, signs):
            binding = _BINDING[signs[0]]
            first, *rest = (condition_text(term, binding) for term in terms)
            return first + "".join(f" {sign} {term}" for sign, term in zip(signs, rest, strict=True)), binding
        case Compare(left, operator, right):
            return f"{condition_text(left)} {operator} {condition_text(right)}", _COMPARE
        case Negation(child):
            return f"not {condition_text(child, _AND)}", _NOT
        case Several(needed, children):
            if len(children) > 1 and needed in (1, len(children)):
                # "and" within "or" needs no brackets, but few readers are sure of that.
                word, binding = (" or ", _OR) if needed == 1 else (" and ", _AND)
                return word.join(condition_text(child, _AND) for child in children), binding
            return f"at least {needed} of ({', '.join(map(condition_text, children))})", _ATOM
