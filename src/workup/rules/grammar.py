"""The grammar of one statement, and its words as people type them."""

import re
from collections.abc import Iterator
from functools import cache

from lark import Lark, Token

from workup.rules.syntax import Place
from workup.tables.cells import tidy

KEYWORDS = ("fact", "rule", "if", "then", "and", "or", "not", "of")

# A name is whatever is not punctuation: \w would leave out the vowel marks of Thai and Hindi.
_LETTER = r"[^\s\x00-\x2f:-@\[-\^`{-\x9f“”„‘’«»「」≥≤≠]"
_NAME = rf"(?![0-9]){_LETTER}+(?:\.{_LETTER}+)*"
_TEXT = r""""(?:[^"\n]|"")*"|'[^'\n]*'|["“”„][^"“”\n]*["“”]|[‘’][^’\n]*’|«[^»\n]*»|「[^」\n]*」"""

# Conditions and arithmetic share one ladder, as a bracket may open either; `parse` tells them apart.
_GRAMMAR = rf"""
?start: fact | rule | learned
fact: FACT name [TYPE] [TEXT] [_COLON either]
rule: RULE (name | number) _COLON _IF either _COMMA? _THEN [NOT] name [COMPARE level] [confidence]
learned: LEARNED TEXT
?level: text | name | number | MINUS number -> negative
confidence: OPEN NUMBER [PERCENT] CLOSE
?either: both (_OR both)*
?both: negated (_AND negated)*
?negated: compare | NOT negated -> negation
?compare: sum (COMPARE sum)*
?sum: product ((PLUS | MINUS) product)*
?product: signed (TIMES signed)*
?signed: power | MINUS signed -> negative
?power: atom (POWER exponent)?
?exponent: atom | MINUS atom -> negative
?atom: name | number | text | OPEN either CLOSE -> bracketed
     | AT_LEAST NUMBER _OF OPEN either (_COMMA either)* CLOSE -> at_least
name: NAME | QUOTED
number: NUMBER
text: TEXT

FACT.2: /fact(?!\.?{_LETTER})/i
RULE.2: /rule(?!\.?{_LETTER})/i
_IF.2: /if(?!\.?{_LETTER})/i
_THEN.2: /then(?!\.?{_LETTER})/i
_AND.2: /and(?!\.?{_LETTER})/i
_OR.2: /or(?!\.?{_LETTER})/i
NOT.2: /not(?!\.?{_LETTER})/i
_OF.2: /of(?!\.?{_LETTER})/i
AT_LEAST.2: /at\s+least(?!{_LETTER})/i
LEARNED.2: /learned\s+from(?!{_LETTER})/i
NAME: /{_NAME}/
QUOTED: /`(?:[^`\n]|``)+`/
TEXT: /{_TEXT}/
TYPE: /\[(?:[^\]\n]|\]\])*\]/
NUMBER: /(?:[0-9]+(?:[.,][0-9]+)*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?/
COMPARE: /<=|>=|<>|!=|==|[<>=≥≤≠]/
PLUS: "+"
MINUS: "-"
TIMES: /[*\/]/
POWER: "^"
PERCENT: "%"
OPEN: "("
CLOSE: ")"
_COLON: ":"
_COMMA: ","
STOP: /[.;]/
COMMENT: /#[^\n]*/
SPACE: /\s+/
STRAY.-1: /./
other: STOP | COMMENT | SPACE | STRAY
"""

# One character for one, so that columns stay true: East Asian keyboards, word processors, the web.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–—×÷⩾⩽≧≦。、【】\u200b\ufeff", "---*/≥≤≥≤.,[]  "
)


@cache
def parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", start=["start", "other"])


def tokens(text: str) -> Iterator[Token]:
    """Names and quoted texts keep their own characters; all else is in plain ASCII."""
    for token in parser().lex(text.translate(_PLAIN)):
        if token.type in ("NAME", "QUOTED", "TEXT", "TYPE", "COMMENT"):
            yield token.update(value=text[token.start_pos : token.end_pos])
        elif token.type != "SPACE":
            yield token


def place_of(token: Token) -> Place:
    return Place(token.line or 0, token.column or 0, token.end_line or 0, token.end_column or 0)


def unquoted(token: str) -> str:
    return tidy(token[1:-1].replace(token[-1] * 2, token[-1]))


def quoted(text: str, marks: str = '""') -> str:
    """The closing mark is doubled wherever the text holds it."""
    doubled = (2 * char if char.translate(_PLAIN) == marks[1] else char for char in tidy(text))
    return marks[0] + "".join(doubled) + marks[1]


def written(name: str) -> str:
    """A name as a rule must have it."""
    plain = name.translate(_PLAIN)
    return name if re.fullmatch(_NAME, plain) and plain.lower() not in KEYWORDS else quoted(name, "``")
