"""A knowledge base as it is written, before it meets any data. Places and comments do not affect equality."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Operator: TypeAlias = Literal["<", "<=", "=", "!=", ">=", ">"]
MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", "=": "=", "!=": "!=", ">=": "<=", ">": "<"}


@dataclass(frozen=True, order=True)
class Place:
    """Lines and columns count from 1, and the end is just past the last character. Line 0 is no place."""

    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0

    def to(self, last: Place) -> Place:
        return Place(self.line, self.column, last.end_line, last.end_column)


@dataclass(frozen=True)
class Node:
    place: Place = field(default=Place(), compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Name(Node):
    """A column, a fact or the outcome."""

    text: str


@dataclass(frozen=True)
class Number(Node):
    value: float


@dataclass(frozen=True)
class Text(Node):
    """A level, in quotation marks."""

    text: str


@dataclass(frozen=True)
class Arithmetic(Node):
    """Worked from left to right. The signs between the terms are all of + -, all of * /, or one ^."""

    terms: tuple[Expression, ...]
    signs: tuple[str, ...]


@dataclass(frozen=True)
class Compare(Node):
    left: Expression
    operator: Operator
    right: Expression


@dataclass(frozen=True)
class Negation(Node):
    child: Condition


@dataclass(frozen=True)
class Several(Node):
    """`and` needs all of its children, `or` needs one, and `at least` says how many."""

    needed: int
    children: tuple[Condition, ...]


Expression: TypeAlias = Name | Number | Text | Arithmetic
Condition: TypeAlias = Name | Compare | Negation | Several


@dataclass(frozen=True)
class Fact(Node):
    """Without a condition, it only describes something that rules conclude."""

    name: Name
    condition: Condition | None = None
    type: str = ""
    description: str = ""
    comment: str = field(default="", compare=False)


@dataclass(frozen=True)
class Rule(Node):
    name: Name
    condition: Condition
    conclusion: Name
    level: Text | Number | None = None
    against: bool = False
    confidence: float = 1.0
    """Above 0, and at most 1."""
    comment: str = field(default="", compare=False)


@dataclass(frozen=True)
class KnowledgeBase:
    facts: tuple[Fact, ...] = ()
    rules: tuple[Rule, ...] = ()
    learned_from: tuple[str, ...] = ()
    """The hashes of the data that these rules were revised on."""
    heading: str = field(default="", compare=False)
    """The comment at the top of the file."""
    source: str = field(default="", compare=False)

    def conditions(self) -> list[Condition]:
        statements: list[Fact | Rule] = [*self.facts, *self.rules]
        return [statement.condition for statement in statements if statement.condition]


def parts(node: Condition | Expression) -> Iterator[Condition | Expression]:
    """The node and all that is within it, in reading order."""
    yield node
    inner: tuple[Condition | Expression, ...] = ()
    match node:
        case Several(_, children) | Arithmetic(children):
            inner = children
        case Compare(left, _, right):
            inner = left, right
        case Negation(child):
            inner = (child,)
    for part in inner:
        yield from parts(part)


def names_in(node: Condition | Expression) -> list[Name]:
    return [part for part in parts(node) if isinstance(part, Name)]
