"""A fact or a rule as a form: lists to choose from, in place of the rule language."""

from decimal import Decimal
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict

from workup.rules.levels import is_yes_no, spelt
from workup.rules.parse import parse_rules
from workup.rules.problems import RulesError
from workup.rules.syntax import (
    Compare,
    Condition,
    Fact,
    KnowledgeBase,
    Name,
    Negation,
    Number,
    Rule,
    Several,
    Text,
)
from workup.rules.write import condition_text
from workup.study.variables import Outcome, Variable
from workup.tables.cells import number_text, tidy
from workup.tables.names import name_key
from workup.web.forms import fields

FORMULA = "formula"
MOST_CONDITIONS = 200
_HOLDS = [("=", "holds"), ("!=", "does not hold")]
_YES_NO = [("=", "is yes"), ("!=", "is no")]
_LEVEL = [("=", "is"), ("!=", "is not")]
_NUMBER = [(">=", "is at least"), (">", "is above"), ("<=", "is at most"), ("<", "is below"), *_LEVEL]


class Terms:
    """The columns and facts that a condition can be about."""

    def __init__(self, knowledge: KnowledgeBase, variables: tuple[Variable, ...], outcome: Outcome) -> None:
        self.outcome = outcome
        self.variables = {name_key(variable.name): variable for variable in variables}
        concluded = [rule.conclusion for rule in knowledge.rules]
        names = [*concluded, *(fact.name for fact in knowledge.facts)]
        self.facts = {name_key(name.text): name.text for name in names}
        self.facts.pop(name_key(outcome.name), None)
        defined = {
            name_key(name.text) for name in (*concluded, *(f.name for f in knowledge.facts if f.condition))
        }
        self.subjects = [
            ("", "Choose…"),
            ("Columns", [(f":{key}", variable.label) for key, variable in self.variables.items()]),
            ("Facts", [(f":{key}", name) for key, name in self.facts.items() if key in defined]),
            ("Other", [(FORMULA, "A formula…")]),
        ]

    def name(self, key: str) -> Name:
        return Name(self.variables[key].name if key in self.variables else self.facts[key])

    def signs(self, key: str) -> list[tuple[str, str]]:
        if (variable := self.variables.get(key)) is None:
            return _HOLDS if key in self.facts else []
        return _YES_NO if is_yes_no(variable) else _LEVEL if variable.levels else _NUMBER

    def row(self, node: Condition) -> dict[str, str]:
        """What the lists cannot say exactly is shown as a formula."""
        match node:
            case Name(name) | Negation(Name(name)) if self.signs(name_key(name)) in (_HOLDS, _YES_NO):
                return {"subject": f":{name_key(name)}", "sign": "=" if isinstance(node, Name) else "!="}
            case Compare(Name(name), sign, Number() | Text() as value):
                key = name_key(name)
                signs = self.signs(key)
                is_level = (
                    signs is _LEVEL and sign in ("=", "!=") and spelt(value) in self.variables[key].levels
                )
                if is_level or (signs is _NUMBER and isinstance(value, Number)):
                    return {"subject": f":{key}", "sign": sign, "value": spelt(value)}
        return {"subject": FORMULA, "value": condition_text(node)}


class ConditionForm(forms.Form):
    """One line of a condition. Its other boxes follow from the subject."""

    use_required_attribute = False

    def __init__(self, terms: Terms, index: int, row: dict[str, str], checking: bool) -> None:
        prefix = f"c{index}"
        data = {f"{prefix}-{name}": value for name, value in row.items()}
        super().__init__(data if checking else None, prefix=prefix, initial=row)
        subject = row.get("subject", "")
        self._terms, self._key = terms, subject.removeprefix(":")
        signs = terms.signs(self._key) if subject.startswith(":") else []
        self.unit = terms.variables[self._key].unit if signs is _NUMBER else ""
        self.fields["subject"] = forms.ChoiceField(choices=terms.subjects, required=False)
        self.fields["subject"].widget.attrs["hx-post"] = ""
        if signs:
            self.fields["sign"] = forms.ChoiceField(choices=signs)
        if signs is _LEVEL:
            self.fields["value"] = forms.ChoiceField(
                choices=fields.options(*terms.variables[self._key].levels)
            )
        elif signs is _NUMBER:
            self.fields["value"] = fields.Number()
        elif subject == FORMULA:
            example = forms.TextInput({"placeholder": "weight / height ^ 2 >= 30", "class": "formula"})
            self.fields["value"] = forms.CharField(widget=example)
        for name, field in self.fields.items():
            field.widget.attrs["aria-label"] = f"{name.title()} of condition {index + 1}"
        self.node: Condition | None = None

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors or not given["subject"]:
            return
        if given["subject"] == FORMULA:
            try:
                self.node = parse_rules(f"fact x: {tidy(given['value'])}").facts[0].condition
            except RulesError as error:
                self.add_error("value", error.problems[0].message)
            return
        name, value = self._terms.name(self._key), given.get("value")
        if value is None:
            self.node = name if given["sign"] == "=" else Negation(name)
        else:
            self.node = Compare(name, given["sign"], Text(value) if isinstance(value, str) else Number(value))


class StatementForm(forms.Form):
    """`data` is only redrawn, not checked, while lines are being added or their subjects chosen."""

    use_required_attribute = False
    needs_condition: ClassVar[bool]

    base = forms.IntegerField(widget=forms.HiddenInput)
    name = forms.CharField(max_length=100)
    needed = forms.ChoiceField(label="How many must hold")
    comment = forms.CharField(label="Note", required=False, widget=forms.Textarea({"rows": 2}))

    def __init__(self, terms: Terms, old: Any, initial: dict[str, Any], data: QueryDict | None) -> None:
        checking = data is not None and "save" in data
        if data is not None:
            initial, rows = data.dict(), _rows_in(data)
        else:
            node = old.condition if old else None
            parts = node.children if isinstance(node, Several) else (node,) if node else ()
            rows = [terms.row(part) for part in parts] if len(parts) <= MOST_CONDITIONS else [terms.row(node)]  # type: ignore[arg-type]
            several = isinstance(node, Several) and node.needed < len(rows)
            initial = initial | {"needed": node.needed if several else "all"}  # type: ignore[union-attr]
            initial |= {"name": old.name.text, "comment": old.comment, **self._initial(old)} if old else {}
        super().__init__(data if checking else None, initial=initial)
        self.conditions = [ConditionForm(terms, *each, checking) for each in enumerate(rows or [{}])]
        counts = [(str(count), f"at least {count} of these") for count in range(2, len(rows))]
        fields.offer(self, "needed", [("all", "all of these"), ("1", "any of these"), *counts])

    def statement(self) -> Fact | Rule | None:
        """None if there is nothing to save yet, or errors to show."""
        if not fields.all_valid(self, *self.conditions):
            return None
        given, nodes = self.cleaned_data, tuple(form.node for form in self.conditions if form.node)
        needed = len(nodes) if given["needed"] == "all" else int(given["needed"])
        if (self.needs_condition and not nodes) or (nodes and needed > len(nodes)):
            self.add_error(None, "Choose what each condition is about.")
            return None
        condition = Several(needed, nodes) if len(nodes) > 1 else next(iter(nodes), None)
        return self._statement(Name(tidy(given["name"])), condition, "\n".join(given["comment"].splitlines()))

    def _initial(self, old: Any) -> dict[str, Any]:
        raise NotImplementedError

    def _statement(self, name: Name, condition: Any, comment: str) -> Fact | Rule:
        raise NotImplementedError


def _rows_in(data: QueryDict) -> list[dict[str, str]]:
    rows = [
        {name: str(data.get(f"c{index}-{name}", "")) for name in ("subject", "sign", "value")}
        for index in range(MOST_CONDITIONS)
        if f"c{index}-subject" in data and data.get("drop") != str(index)
    ]
    return rows + [{}] * ("add" in data and len(rows) < MOST_CONDITIONS)


class FactForm(StatementForm):
    needs_condition = False

    description = forms.CharField(required=False, help_text="What clinicians read at the bedside.")
    type = forms.CharField(required=False, help_text="Such as history or laboratory.")

    def _initial(self, old: Fact) -> dict[str, Any]:
        return {"description": old.description, "type": old.type}

    def _statement(self, name: Name, condition: Condition | None, comment: str) -> Fact:
        return Fact(name, condition, self.cleaned_data["type"], self.cleaned_data["description"], comment)


class RuleForm(StatementForm):
    needs_condition = True

    side = forms.ChoiceField(label="That argues", choices=[("for", "for"), ("against", "against")])
    conclusion = forms.ChoiceField()
    confidence = fields.Number(label="Confidence (%)", min_value=0.01, max_value=100, initial=70)

    def __init__(
        self, terms: Terms, old: Rule | None, initial: dict[str, Any], data: QueryDict | None
    ) -> None:
        super().__init__(terms, old, initial, data)
        outcome = terms.outcome
        name, whole = (
            Name(outcome.name),
            outcome.label if outcome.kind == "binary" else f"A higher {outcome.label}",
        )
        targets: list[tuple[Name, Text | Number | None, str]] = [(name, None, whole)] * (
            outcome.kind != "categorical"
        )
        if outcome.kind != "binary":
            targets += [(name, Text(level), f"{outcome.label}: {level}") for level in outcome.levels]
        targets += [(Name(fact), None, fact) for fact in terms.facts.values()]
        self._targets = {_target(*target[:2]): target for target in targets}
        if old:
            said = old.conclusion.text + (f": {spelt(old.level)}" if old.level else "")
            self._targets.setdefault(_target(old.conclusion, old.level), (old.conclusion, old.level, said))
        fields.offer(self, "conclusion", [(key, target[2]) for key, target in self._targets.items()])

    def _initial(self, old: Rule) -> dict[str, Any]:
        return {
            "side": "against" if old.against else "for",
            "conclusion": _target(old.conclusion, old.level),
            "confidence": number_text(float(Decimal(repr(old.confidence)) * 100)),
        }

    def _statement(self, name: Name, condition: Condition, comment: str) -> Rule:
        given = self.cleaned_data
        conclusion, level, _ = self._targets[given["conclusion"]]
        confidence = float(Decimal(repr(given["confidence"])) / 100)
        return Rule(name, condition, conclusion, level, given["side"] == "against", confidence, comment)


def _target(name: Name, level: Text | Number | None) -> str:
    return name_key(name.text) + (f" = {spelt(level)}" if level else "")
