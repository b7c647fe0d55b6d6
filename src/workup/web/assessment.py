"""What a model says of one patient."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

# Python 3.11's own makes all instances wait on one lock.
from django.utils.functional import cached_property

from workup import api
from workup.model.model import REFIT
from workup.model.next_tests import NextTest, could_matter
from workup.rules.bind import bind
from workup.rules.bound import BoundRules
from workup.rules.parse import parse_rules
from workup.rules.syntax import names_in
from workup.rules.trace import trace
from workup.tables.names import name_key
from workup.web.entries import Entries, Field, read_entries
from workup.web.models import Assessment
from workup.web.sentences import Sentences
from workup.web.storage import model_of

_REASONS_SHOWN = 6


@dataclass(frozen=True)
class Reason:
    field: Field
    change: float
    share: float
    """Of the largest change, for drawing."""


class Advice:
    """Each part is worked out when it is first asked for, since saving needs only the prediction."""

    def __init__(
        self, model: api.Model, entries: Entries | list[Field], unavailable: Sequence[str] = ()
    ) -> None:
        """From what was typed, or from a field for each variable that has been read already."""
        self.model = model
        self.fields = entries if isinstance(entries, list) else read_entries(model.reader, entries)
        self.inputs = {field.variable.name: field.value for field in self.fields}
        self.patient = model.reader.from_form(self.inputs)
        # A test that has all its results was available after all.
        undone = [test for test in model.use.tests if any(self.inputs[name] is None for name in test.columns)]
        self.unavailable = [test.name for test in undone if test.name in unavailable]
        self.faulty = [field for field in self.fields if field.error]
        self.known = [field for field in self.fields if field.value is not None]
        self.lacking = [f for f in self.fields if f.value is None and f.variable.name in model.use.required]
        self.has_result = bool(self.known and not self.faulty and not self.lacking)

    @cached_property
    def prediction(self) -> dict[str, Any] | None:
        return _predict(self.model, self.patient) if self.has_result else None

    @property
    def needs_refitting(self) -> bool:
        """Whether an old model's result rests on its faulty way with unknown values."""
        return self.has_result and self.model.needs_refitting and None in self.inputs.values()

    @property
    def unusual(self) -> str:
        """How the patient is unlike those that the model learned from; empty if not."""
        warning = (self.prediction or {}).get("warning") or ""
        return warning.removesuffix(REFIT).removesuffix(". ")

    @cached_property
    def levels(self) -> list[tuple[str, float]]:
        """The probability of each level, where there are more than the event and its absence."""
        names, row = self.model.kind.column_names(self.model.outcome.levels), self.prediction
        if row is None or len(names) == 1:
            return []
        return [(level, row[name]) for level, name in zip(self.model.outcome.levels, names, strict=True)]

    @cached_property
    def level(self) -> str:
        """What the leading figure is the probability of: the event, or the likeliest level."""
        if self.levels:
            return max(self.levels, key=lambda pair: pair[1])[0]
        return "".join(self.model.outcome.levels[-1:])

    @cached_property
    def _column(self) -> str:
        names = self.model.kind.column_names(self.model.outcome.levels)
        return names[self.model.outcome.levels.index(self.level) if self.levels else 0]

    @property
    def predicted(self) -> float | None:
        return self.prediction[self._column] if self.prediction else None

    @cached_property
    def _changes(self) -> list[tuple[str, float]]:
        return self.model.explain(self.patient).select("variable", self._column).rows()

    @property
    def average(self) -> float:
        return self._changes[0][1]

    @cached_property
    def reasons(self) -> list[Reason]:
        fields = {field.variable.name: field for field in self.fields}
        changes = sorted(self._changes[1:], key=lambda pair: -abs(pair[1]))
        largest = max((abs(change) for _, change in changes), default=0) or 1
        shown = changes[:_REASONS_SHOWN]
        return [Reason(fields[name], change, abs(change) / largest) for name, change in shown]

    @property
    def rest(self) -> float | None:
        """Of the weaker reasons, so that what is shown adds up to the result."""
        shown = {reason.field.variable.name for reason in self.reasons}
        others = [change for name, change in self._changes[1:] if name not in shown]
        return sum(others) if others else None

    @property
    def unobtainable(self) -> set[str]:
        """The columns of the tests that are not available."""
        return {
            name for test in self.model.use.tests if test.name in self.unavailable for name in test.columns
        }

    @cached_property
    def ranked_tests(self) -> list[NextTest]:
        """As the library gives them, however little one could do."""
        return self.model.next_tests(self.patient, unavailable=tuple(self.unavailable))

    @cached_property
    def next_tests(self) -> list[NextTest]:
        """Those that a clinician is advised to order."""
        if not (said := self.prediction):
            return []
        levels, thresholds = len(self.model.outcome.levels), self.model.use.thresholds
        interval = 0 if levels else said["high"] - said["low"]
        return [test for test in self.ranked_tests if could_matter(test, levels, thresholds, interval)][:3]

    @cached_property
    def fired(self) -> list[tuple[str, str]]:
        """Each rule that fired, by name and in words."""
        if not self.model.rules:
            return []
        bound = _bound_rules(self.model)
        goals = trace(bound, self.model.reader.read(self.patient).values[:, 0]).goals
        names = {step.rule for goal in goals for step in goal.steps if step.state == "true"}
        words = Sentences(bound.knowledge, self.model.variables, self.model.outcome)
        return [
            (rule.name.text, words.rule(rule)) for rule in bound.knowledge.rules if rule.name.text in names
        ]


def advise_many(model: api.Model, patients: Iterable[Entries], unavailable: Sequence[str]) -> list[Advice]:
    """They are predicted for together, which gives the same numbers sooner."""
    everyone = [Advice(model, entries, unavailable) for entries in patients]
    ready = [advice for advice in everyone if advice.has_result]
    for advice, row in zip(
        ready, model.predict([one.patient for one in ready]).rows(named=True), strict=True
    ):
        advice.prediction = row
    return everyone


def _predict(model: api.Model, inputs: Mapping[str, Any]) -> dict[str, Any]:
    return model.predict(inputs).row(0, named=True)


def reproduces(assessment: Assessment) -> bool:
    """Whether the stored inputs and model still give the stored numbers."""
    model = model_of(assessment.version)
    again, saved = _predict(model, model.reader.from_form(assessment.inputs)), assessment.prediction or {}
    numbers = {name: value for name, value in saved.items() if isinstance(value, float)}
    return all(math.isclose(again.get(name) or 0, value, rel_tol=1e-6) for name, value in numbers.items())


@lru_cache(maxsize=32)
def _bound_rules(model: api.Model) -> BoundRules:
    knowledge = parse_rules(model.rules)
    # The fit accepted these rules, so any other name in them is a column that it set aside.
    known = [*(v.name for v in model.variables), *(fact.name.text for fact in knowledge.facts)]
    keys = {*map(name_key, known), *(name_key(rule.conclusion.text) for rule in knowledge.rules)}
    names = {name_key(name.text): name.text for one in knowledge.conditions() for name in names_in(one)}
    aside = [name for key, name in names.items() if key not in keys]
    return bind(knowledge, model.variables, model.outcome, aside, few_patients=True)
