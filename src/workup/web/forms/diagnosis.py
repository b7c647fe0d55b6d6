"""The reference standard's answer for a saved patient."""

from typing import Any

from django import forms

from workup.study.variables import Outcome
from workup.tables.cells import cell_text
from workup.web.forms.fields import Number
from workup.web.sentences import level_words


class Confirmation(forms.Form):
    def __init__(self, outcome: Outcome, data: Any = None) -> None:
        super().__init__(data)
        choices = [("", "–"), *((level, level_words(level, outcome.levels)) for level in outcome.levels)]
        label = outcome.label + (outcome.unit and f" ({outcome.unit})")
        self.fields["answer"] = (
            forms.ChoiceField(label=label, choices=choices) if outcome.levels else Number(label=label)
        )

    def clean_answer(self) -> str:
        return cell_text(self.cleaned_data["answer"])
