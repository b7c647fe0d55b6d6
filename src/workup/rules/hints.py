"""From a word that the grammar did not expect to what its writer most likely meant."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from itertools import takewhile

from lark import Token

from workup.rules.grammar import KEYWORDS, place_of
from workup.rules.problems import RulesError, fault
from workup.rules.syntax import Place
from workup.tables.cells import quote

_FORMS = {
    "RULE": "A rule reads: rule R1: if age >= 65 and smoker then disease (70%)",
    "FACT": 'A fact reads: fact obese [body size] "BMI of 30 or more": bmi >= 30',
    "LEARNED": 'The statement reads: learned from "hash"',
}
_SIGNS = {"=>": ">=", "=<": "<=", "> =": ">=", "< =": "<=", "! =": "!=", "* *": "^", "- >": "then"}
_WORDS = {"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not", "→": "then", "is": "="}
_INSERTED = {"_COLON": ":", "_IF": "if", "_OF": "of"}


def unexpected(statement: Sequence[Token], at: int, expected: Collection[str]) -> RulesError:
    """`at` is the index of the token, or the statement's length if it ended too soon."""
    message, place, fix = _hint(statement, at, expected)
    return fault("syntax", message, place, fix)


def _hint(statement: Sequence[Token], at: int, expected: Collection[str]) -> tuple[str, Place, str | None]:
    kinds = [token.type for token in statement]
    last = statement[max(at - 1, 0)]
    before = place_of(last)
    gap = Place(before.end_line, before.end_column, before.end_line, before.end_column)
    form = _FORMS.get(kinds[0], _FORMS["RULE"])
    ended = at == len(statement)
    unclosed = kinds[:at].count("OPEN") > kinds[:at].count("CLOSE")
    if unclosed and "CLOSE" in expected and (ended or kinds[at] == "_THEN"):
        return "A closing bracket is missing.", gap, ")"
    if ended:
        if kinds[0] == "RULE" and "_THEN" not in kinds:
            return f"This rule has no 'then'. {form}", gap, None
        return f"Something is missing after {quote(str(last))}. {form}", gap, None

    token, kind, place = str(statement[at]), kinds[at], place_of(statement[at])
    shown = quote(token)
    for typed, meant in _SIGNS.items():
        if (pair := typed.replace(" ", "")) == last + token:
            return f"Write {meant} for {pair}.", before.to(place), meant
    if token in "\"'`“”„‘’«»「」[":
        return f"The mark {token} is not closed on its line.", place, None
    if token.lower() in _WORDS and at:
        twice = token in "&|" and list(statement[at + 1 : at + 2]) == [token]
        place = place.to(place_of(statement[at + twice]))
        return f"Write {_WORDS[token.lower()]!r} for {shown}.", place, _WORDS[token.lower()]
    if kind == "NAME":
        # After a whole statement, a word on a new line is meant to begin the next.
        fresh = not at or (place.line > before.end_line and "$END" in expected)
        words = [word for word in KEYWORDS if {word.upper(), f"_{word.upper()}"} & {*expected}]
        if near := get_close_matches(token.lower(), ["fact", "rule"] if fresh else words, 1, 0.65):
            return f"{shown} is not expected here. Did you mean {near[0]!r}?", place, near[0]
        if fresh:
            return (
                f"A statement begins with 'fact' or 'rule', and a comment with #, not {shown}.",
                place,
                None,
            )
    if not at or (kind == "_IF" and "$END" in expected):
        return f"A statement begins with 'fact' or 'rule', not {shown}. {_FORMS['RULE']}", place, None
    if "_THEN" in kinds[:at] and kind in ("_AND", "_OR", "_COMMA"):
        return "A rule has one conclusion, and its confidence in brackets. " + form, place, None
    if "_THEN" in kinds[:at] and kinds[at : at + 2] == ["NUMBER", "PERCENT"]:
        return "A confidence goes in brackets.", place.to(place_of(statement[at + 1])), f"({token}%)"
    if last.type == "NUMBER" and kind in ("NAME", "PERCENT") and kinds[at - 2] in ("COMPARE", "MINUS"):
        return (
            f"{shown} follows a number. Leave units out, and join conditions with 'and' or 'or'.",
            place,
            None,
        )
    words_run = list(takewhile(lambda word: word.type in ("NAME", "NUMBER", "_OF"), statement[at - 1 :]))
    if len(words_run) > 1 and (at > 2 or "_COLON" in kinds[at:]) and "_OF" not in expected:
        fix = "`" + " ".join(words_run) + "`"
        if kinds[at - 2] == "COMPARE":
            fix = fix.replace("`", '"')
        message = f"Write {fix} if these words belong together; if not, 'and', 'or' or 'then' is missing."
        return message, before.to(place_of(words_run[-1])), fix
    for name, word in _INSERTED.items():
        if name in expected and (len(expected) == 1 or at <= 4) and "_COLON" not in kinds[at:]:
            return f"{word!r} is missing before {shown}. {form}", gap, word if word == ":" else f" {word}"
    if token.lower() in KEYWORDS and "NAME" in expected:
        message = f"Something is missing before {shown}. If it is a column's name, write `{token}`."
        return message, place, None
    return f"{shown} is not expected here. {form}", place, None
