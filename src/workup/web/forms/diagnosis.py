"""The reference standard's answer for a saved patient."""

from typing import Any

import numpy as np
from django import forms
from django.utils.translation import gettext as _

from workup.api import Model
from workup.tables.cells import cell_text
from workup.web.forms.fields import Number
from workup.web.sentences import level_words
from workup.web.templatetags.figures import figure

_FAR = 2
"""In lengths from the average patient's prediction to the end of its 95% interval: about four SDs."""


class Confirmation(forms.Form):
    """An unlikely quantity is taken only if `checked` repeats it, so that a second slip is checked too."""

    def __init__(self, model: Model, data: Any = None) -> None:
        super().__init__(data)
        self.model, outcome = model, model.outcome
        choices = [("", "–"), *((level, level_words(level, outcome.levels)) for level in outcome.levels)]
        label = outcome.label + (outcome.unit and f" ({outcome.unit})")
        self.fields["answer"] = (
            forms.ChoiceField(label=label, choices=choices) if outcome.levels else Number(label=label)
        )

    @property
    def needs_checking(self) -> bool:
        return self.has_error("answer", "unlikely")

    def clean_answer(self) -> str:
        answer = self.cleaned_data["answer"]
        if not self.model.outcome.levels and self.data.get("checked") != self.data["answer"]:
            self._refuse_if_unlikely(answer)
        return cell_text(answer)

    def _refuse_if_unlikely(self, answer: float) -> None:
        unknown = np.full((len(self.model.variables), 1), np.nan)
        usual, low, high = self.model.numbers(unknown)[:3, 0].tolist()
        is_far = not _FAR * (low - usual) <= answer - usual <= _FAR * (high - usual)
        if is_far or answer < 0 <= low:
            ends = {"low": figure(low, self.model.outcome), "high": figure(high, self.model.outcome)}
            message = _(
                "This is far from most patients' (%(low)s to %(high)s). Check the value and its unit."
            )
            raise forms.ValidationError(message % ends, "unlikely")
