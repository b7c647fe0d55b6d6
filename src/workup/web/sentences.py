"""Rules, levels and outcomes in a clinician's words."""

import re
from collections.abc import Sequence
from tempfile import gettempdir

from django.utils.translation import gettext as _

from workup.rules.levels import is_yes_no, spelt
from workup.rules.syntax import (
    Arithmetic,
    Compare,
    Condition,
    Expression,
    KnowledgeBase,
    Name,
    Negation,
    Number,
    Rule,
    Several,
)
from workup.study.variables import Outcome, Variable
from workup.tables.cells import ANSWERS, are_answers, key
from workup.tables.names import name_key

CAUTION = "Workup supports a clinician's decision and is not a certified medical device."
SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠", "*": "×", "-": "−"}

_BOXES = {
    "outcome": "Outcome",
    "kind": "Kind of outcome",
    "positive": "Event",
    "levels": "Grades in order",
    "missing": "Missing codes",
    "ignore": "Leave out",
    "keep": "Use despite the audit",
    "patient": "Patient number",
    "centre": "Centre",
    "sheet": "Sheet",
    "encoding": "Text encoding",
    "decimal": "Decimal mark",
    "header-row": "Header row",
    "columns": "Column names",
    "threshold": "Call positive from",
    "validation": "Validation",
    "model": "Method",
    "rules": "Use the rules",
}


def without_flags(message: object) -> str:
    """The library's remedies name flags and tables of a study file. Here each is a box in a form."""
    # An upload goes by its own name, without the folder in which the server read it.
    text = re.sub(re.escape(gettempdir()) + r"[/\\]\w+[/\\]", "", str(message))
    text = text.replace("a [tests] entry", "a “Cost”")
    text = re.sub(r'type = "levels" for it( in the study file)?', "its “Type” to levels", text)
    text = re.sub(
        r"The threshold (\S+) is not a risk\. Write 10% as 0\.1\.",
        lambda said: f"The threshold {100 * float(said[1]):g}% is not a risk. Write 10% as 10.",
        text,
    )
    text = re.sub(r"rule_out \(\S+\) is above treat \(\S+\)", "“Rule out below” is above “Treat from”", text)
    text = re.sub(r"--threshold (0\.\d+)", lambda flag: f"--threshold {100 * float(flag[1]):g}%", text)
    return re.sub(rf"--({'|'.join(_BOXES)})\b", lambda flag: f"“{_BOXES[flag[1]]}”", text)


def level_words(level: str, levels: Sequence[str]) -> str:
    if key(level) in ANSWERS and are_answers({key(one) for one in levels}):
        return _("Yes") if ANSWERS[key(level)] else _("No")
    return level


def outcome_words(outcome: Outcome, level: str) -> str:
    plain = not level or (ANSWERS.get(key(level)) and are_answers({key(one) for one in outcome.levels}))
    return outcome.label if plain else f"{outcome.label}: {level}"


class Sentences:
    def __init__(self, knowledge: KnowledgeBase, variables: Sequence[Variable], outcome: Outcome) -> None:
        self._outcome = outcome
        self._variables = {name_key(variable.name): variable for variable in variables}
        self._facts = {name_key(fact.name.text): fact.description for fact in knowledge.facts}

    def rule(self, rule: Rule) -> str:
        return _("If %(condition)s, that argues %(conclusion)s (%(confidence)s).") % {
            "condition": self.condition(rule.condition),
            "conclusion": self._conclusion(rule),
            "confidence": f"{100 * rule.confidence:.4g}%",
        }

    def _conclusion(self, rule: Rule) -> str:
        outcome, level = self._outcome, spelt(rule.level) if rule.level else ""
        if name_key(rule.conclusion.text) != name_key(outcome.name):
            what = self._value(rule.conclusion) + (level and f" = {level}")
        elif level or outcome.kind == "binary":
            what = outcome_words(outcome, level or outcome.levels[-1])
        else:
            return (_("for a lower %(what)s") if rule.against else _("for a higher %(what)s")) % {
                "what": outcome.label
            }
        return (_("against %(what)s") if rule.against else _("for %(what)s")) % {"what": what}

    def condition(self, node: Condition, within: bool = False) -> str:
        match node:
            case Several(needed, children):
                parts = [self.condition(child, True) for child in children]
                if needed not in (1, len(parts)):
                    return _("at least %(count)s of (%(list)s)") % {"count": needed, "list": "; ".join(parts)}
                word = _("or") if needed == 1 else _("and")
                text = f" {word} ".join(parts)
                return f"({text})" if within else text
            case Negation(child):
                return _("not %(what)s") % {"what": self.condition(child, True)}
            case Compare(left, operator, right):
                variable = self._variables.get(name_key(left.text)) if isinstance(left, Name) else None
                value = self._value(right)
                if variable and is_yes_no(variable):
                    value = level_words(value, variable.levels)
                elif variable and variable.unit and isinstance(right, Number):
                    value += f" {variable.unit}"
                return f"{self._value(left)} {SIGNS.get(operator, operator)} {value}"
        return self._value(node)

    def _value(self, node: Expression, within: bool = False) -> str:
        match node:
            case Name(text) if variable := self._variables.get(name_key(text)):
                return variable.label
            case Name(text):
                return f"“{self._facts.get(name_key(text)) or text.replace('_', ' ')}”"
            case Arithmetic(terms, signs):
                first, *rest = (self._value(term, True) for term in terms)
                steps = "".join(
                    f" {SIGNS.get(sign, sign)} {term}" for sign, term in zip(signs, rest, strict=True)
                )
                return f"({first}{steps})" if within else first + steps
        return spelt(node)
