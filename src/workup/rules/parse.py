"""From text to a knowledge base. Nothing that a file says is ever run."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from lark import Token, Transformer_NonRecursive, UnexpectedToken, v_args
from lark.exceptions import VisitError

from workup.errors import WorkupError
from workup.rules.grammar import parser, place_of, tokens, unquoted
from workup.rules.hints import unexpected
from workup.rules.problems import MOST_SHOWN, Problem, RulesError, fault
from workup.rules.syntax import (
    Arithmetic,
    Compare,
    Condition,
    Expression,
    Fact,
    KnowledgeBase,
    Name,
    Negation,
    Node,
    Number,
    Place,
    Rule,
    Several,
    Text,
)
from workup.tables.cells import number_text, quote, readings, tidy
from workup.tables.names import name_key

MOST_RULES = 5_000
MOST_NESTING = 50
MOST_BYTES = 5_000_000

_OPERATORS: dict[str, Any] = {"≥": ">=", "≤": "<=", "≠": "!=", "<>": "!=", "==": "="}
_OPENERS = ("FACT", "RULE", "LEARNED")


def read_rules(path: str | Path) -> KnowledgeBase:
    path = Path(path).expanduser()
    try:
        _check_size(path.name, path.stat().st_size)
        return parse_rules(path.read_text(encoding="utf-8-sig"), path.name)
    except OSError as error:
        raise WorkupError(f"Cannot read {path}: {error.strerror}. Check its name and folder.") from None
    except UnicodeError:
        raise WorkupError(
            f"{path.name} is not UTF-8 text. Save it again as plain text in UTF-8; or, if it is a workbook, "
            "convert it with `workup rules import`."
        ) from None


def parse_rules(text: str, source: str = "") -> KnowledgeBase:
    """Raises a RulesError that holds the first problem of each faulty statement."""
    _check_size(source or "The text", len(text))
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    # A count of lines spares a long file the wait; the count of statements below is the exact one.
    for word in ("rule", "fact"):
        _check_count(source, word, len(re.findall(rf"(?im)^[ \t]*{word} ", text)))
    top = re.match(r"\s*((?:#.*\n?)*)", text)
    heading = top[1] if top else ""
    found: dict[type, list[Any]] = {Fact: [], Rule: [], str: []}
    problems: list[Problem] = []
    for statement, comments in _statements(text, top.end() if top else 0):
        try:
            node = _statement(statement)
        except RulesError as error:
            problems += error.problems
            if len(problems) > MOST_SHOWN:
                break
            continue
        kept = found[type(node)]
        kept.append(node if isinstance(node, str) else replace(node, comment=_comment(comments)))
        _check_count(source, type(node).__name__.lower(), len(kept))
    problems += [*_named_twice(found[Fact]), *_named_twice(found[Rule])]
    if problems:
        raise RulesError(source, problems)
    facts, rules, hashes = map(tuple, found.values())
    return KnowledgeBase(facts, rules, hashes, _comment(heading.splitlines()), source)


def _check_size(source: str, size: int) -> None:
    if size > MOST_BYTES:
        raise WorkupError(f"{source} is over {MOST_BYTES // 10**6} MB, the limit for rules. Is it the data?")


def _check_count(source: str, word: str, count: int) -> None:
    if count > MOST_RULES:
        message = (
            f"There are more than {MOST_RULES:,} {word}s, which is the limit. Divide the knowledge base."
        )
        raise RulesError(source, [Problem("limit", message, Place())])


def _comment(lines: list[str]) -> str:
    return "\n".join(tidy(line[1:]) for line in lines)


def _statements(text: str, start: int) -> Iterator[tuple[list[Token], list[str]]]:
    """Each statement, with the comments above it and beside it. Line breaks mean nothing else."""
    statement: list[Token] = []
    own: list[str] = []
    waiting: list[str] = []
    for token in tokens(text):
        if token.type == "COMMENT":
            if (token.start_pos or 0) >= start:
                (own if statement and token.line == statement[-1].line else waiting).append(token)
            continue
        # In the middle of a line, "fact" may be a column that lacks its backticks.
        if (
            token.type in _OPENERS
            and statement
            and (token.line != statement[-1].line or statement[-1] == ";")
        ):
            yield statement, own
            statement, own = [], []
        statement.append(token)
        own += waiting
        waiting.clear()
    if statement:
        yield statement, own + waiting


def _statement(statement: list[Token]) -> Fact | Rule | str:
    if len(statement) > 1 and statement[-1].type == "STOP":
        statement = statement[:-1]
    _check_nesting(statement)
    reader = parser().parse_interactive(start="start")
    builder = _Builder(has_list=any(token.type == "AT_LEAST" for token in statement))
    for at, token in enumerate([*statement, Token("$END", "")]):
        try:
            tree = reader.feed_token(token)
        except UnexpectedToken:
            # The failed attempt has already reduced, which hides some of what could have come next.
            reader = parser().parse_interactive(start="start")
            for earlier in statement[:at]:
                reader.feed_token(earlier)
            raise unexpected(statement, at, _could_follow(reader)) from None
    try:
        node = builder.transform(tree)
    except VisitError as error:
        raise error.orig_exc from None
    whole = place_of(statement[0]).to(place_of(statement[-1]))
    return node if isinstance(node, str) else replace(node, place=whole)


def _could_follow(reader: Any) -> set[str]:
    # Lark's `accepts` copies the tree so far for each token it tries, and only the states matter.
    reader.parser_state.value_stack[:] = [None] * len(reader.parser_state.value_stack)
    return reader.accepts()


def _check_nesting(statement: list[Token]) -> None:
    depths, prefixes = [0], 0
    for token in statement:
        if token.type == "OPEN":
            depths.append(depths[-1] + max(prefixes, 1))
        elif token.type == "CLOSE" and len(depths) > 1:
            depths.pop()
        prefixes = prefixes + 1 if token.type in ("NOT", "MINUS") else 0
        if depths[-1] + prefixes > MOST_NESTING:
            message = (
                f"This is nested more than {MOST_NESTING} deep, which is the limit. Make a part of it a fact."
            )
            raise fault("limit", message, place_of(token))


def _named_twice(statements: list[Fact] | list[Rule]) -> Iterator[Problem]:
    first: dict[str, Name] = {}
    for statement in statements:
        name = statement.name
        if (earlier := first.setdefault(name_key(name.text), name)) is not name:
            message = (
                f"{quote(name.text)} is already the name on line {earlier.place.line}. Rename one of them."
            )
            yield Problem("duplicate-name", message, name.place)


def _condition(node: Node) -> Condition:
    if isinstance(node, Name | Compare | Negation | Several):
        return node
    message = 'This is a value, not a condition. Compare a column with it, as in age >= 65 or sex = "male".'
    raise fault("syntax", message, node.place)


def _expression(node: Node) -> Expression:
    if isinstance(node, Name | Number | Text | Arithmetic):
        return node
    raise fault("syntax", "This is a condition, where a number or a column is needed.", node.place)


def _span(nodes: tuple[Any, ...]) -> Place:
    return nodes[0].place.to(nodes[-1].place)


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, Any]):
    """Has a method for each line of the grammar."""

    def __init__(self, has_list: bool) -> None:
        super().__init__(visit_tokens=False)
        self.has_list = has_list

    def name(self, token: Token) -> Name:
        text = unquoted(token) if token.type == "QUOTED" else tidy(token)
        if not text:
            raise fault("syntax", "This name is empty.", place_of(token))
        return Name(text, place=place_of(token))

    def text(self, token: Token) -> Text:
        return Text(unquoted(token), place=place_of(token))

    def number(self, token: Token) -> Number:
        found = readings(token)
        if "," not in token:
            values = {float(token)} if token.count(".") < 2 else set()
        elif self.has_list:
            message = (
                f"In {token}, write a point for decimals, or a space after a comma that parts conditions."
            )
            raise fault("syntax", message, place_of(token), token.replace(",", "."))
        else:
            values = set(found.values())
        if len(values) > 1:
            message = (
                f"{token} could be {' or '.join(map(number_text, sorted(values)))}. Write the one meant."
            )
            raise fault("syntax", message, place_of(token))
        if not values or not math.isfinite(value := values.pop()):
            raise fault("syntax", f"{quote(str(token))} is not a number that can be used.", place_of(token))
        return Number(value, place=place_of(token))

    def negative(self, sign: Token, node: Node) -> Expression:
        place = place_of(sign).to(node.place)
        if isinstance(node, Number):
            return Number(-node.value, place=place)
        return replace(self.sum(Number(-1.0), "*", node), place=place)

    def sum(self, *parts: Any) -> Arithmetic:
        for term in parts[::2]:
            if isinstance(term, Text):
                raise fault("syntax", "Quoted text is a level. A column's name takes backticks.", term.place)
        return Arithmetic(
            tuple(map(_expression, parts[::2])), tuple(map(str, parts[1::2])), place=_span(parts)
        )

    product = power = sum

    def compare(self, *parts: Any) -> Condition:
        sides = [_expression(side) for side in parts[::2]]
        signs = [_OPERATORS.get(sign, str(sign)) for sign in parts[1::2]]
        if len(signs) > 1 and {sign[0] for sign in signs} not in ({"<"}, {">"}):
            raise fault(
                "syntax", "A range runs one way, as in 40 <= age < 60. Otherwise use 'and'.", _span(parts)
            )
        pairs = tuple(
            Compare(left, sign, right, place=_span((left, right)))
            for left, sign, right in zip(sides, signs, sides[1:], strict=False)
        )
        return pairs[0] if len(pairs) == 1 else self.both(*pairs)

    def negation(self, word: Token, node: Node) -> Negation:
        return Negation(_condition(node), place=place_of(word).to(node.place))

    def both(self, *nodes: Node) -> Several:
        return Several(len(nodes), tuple(map(_condition, nodes)), place=_span(nodes))

    def either(self, *nodes: Node) -> Several:
        return replace(self.both(*nodes), needed=1)

    def bracketed(self, opening: Token, node: Node, closing: Token) -> Node:
        return replace(node, place=place_of(opening).to(place_of(closing)))

    def at_least(self, words: Token, count: Token, _: Token, *rest: Any) -> Condition:
        nodes, needed = rest[:-1], self.number(count).value
        if needed % 1 or not 1 <= needed <= len(nodes):
            message = f"'at least' needs a whole number from 1 to {len(nodes)}, the conditions in its list."
            raise fault("syntax", message, place_of(count))
        place = place_of(words).to(place_of(rest[-1]))
        return replace(self.both(*nodes), needed=int(needed), place=place)

    def confidence(self, _: Token, number: Token, percent: Token | None, __: Token) -> float:
        value, place = _Builder(has_list=False).number(number).value, place_of(number)
        if not 0 < value <= 100:
            message = "A confidence is above 0% and at most 100%. To argue against, write 'then not'."
            raise fault("confidence", message, place)
        if percent is None:
            fix = f"{value * 100 if value <= 1 else value:g}%"
            raise fault("confidence", f"A confidence is in per cent. Did you mean {fix}?", place, fix)
        return float(Decimal(repr(value)) / 100)

    def fact(self, _: Token, name: Name, kind: Token | None, words: Token | None, node: Node | None) -> Fact:
        return Fact(name, _condition(node) if node else None, unquoted(kind or "[]"), unquoted(words or "''"))

    def rule(self, _: Token, name: Name | Number, node: Node, *ending: Any) -> Rule:
        negated, conclusion, sign, level, confidence = ending
        operator = _OPERATORS.get(sign, sign)
        if operator not in (None, "=", "!="):
            message = f"A conclusion names one level with =. For 'higher', write only: then {conclusion.text}"
            raise fault("syntax", message, place_of(sign))
        return Rule(
            Name(number_text(name.value), place=name.place) if isinstance(name, Number) else name,
            _condition(node),
            conclusion,
            Text(level.text, place=level.place) if isinstance(level, Name) else level,
            bool(negated) != (operator == "!="),
            confidence or 1.0,
        )

    def learned(self, _: Token, digest: Token) -> str:
        return unquoted(digest)
