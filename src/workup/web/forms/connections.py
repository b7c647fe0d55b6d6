"""Forms for the programs that connect: their tokens, their keys, and the codes in their records."""

import re
from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict

from workup.errors import WorkupError
from workup.web.hooks.callers import public_keys
from workup.web.hooks.fhir import LOINC
from workup.web.hooks.sources import Source
from workup.web.models import Caller, Person, Role, Token
from workup.web.tokens import USUAL_DAYS


class NewToken(forms.ModelForm):  # type: ignore[type-arg]
    days = forms.ChoiceField(
        label="Expires",
        choices=[*((days, f"After {days} days") for days in (7, 30, USUAL_DAYS, 365)), ("never", "Never")],
        initial=USUAL_DAYS,
        required=False,
    )

    class Meta:
        model = Token
        fields = ("name", "role")

    def __init__(self, holder: Person, data: QueryDict | None) -> None:
        super().__init__(data)
        roles = [(role.value, role.label) for role in Role if role <= holder.role]
        self.fields["role"] = forms.TypedChoiceField(choices=roles, coerce=int)

    def clean_days(self) -> int | None:
        days = self.cleaned_data["days"]
        return None if days == "never" else int(days or USUAL_DAYS)


class NewCaller(forms.ModelForm):  # type: ignore[type-arg]
    language = forms.ChoiceField(label="Language of the cards", choices=settings.LANGUAGES, required=False)

    class Meta:
        model = Caller
        fields = ("name", "issuer", "tenant", "language", "keys")

    def clean_language(self) -> str:
        return self.cleaned_data["language"] or "en"

    def clean_keys(self) -> dict[str, Any]:
        try:
            return public_keys(self.cleaned_data["keys"])
        except WorkupError as error:
            raise forms.ValidationError(str(error)) from None


class Codes(forms.Form):
    codes = forms.CharField(required=False, max_length=1000)
    days = forms.IntegerField(min_value=1, max_value=36_500)

    def __init__(self, source: Source, data: QueryDict | None) -> None:
        codes = ", ".join(code.removeprefix(f"{LOINC}|") for code in source.codes)
        # Boxes go by their column, so that a model approved meanwhile cannot shift codes to another input.
        super().__init__(data, initial={"codes": codes, "days": source.days}, prefix=source.variable.name)

    def clean_codes(self) -> tuple[str, ...]:
        codes = self.cleaned_data["codes"].replace(",", " ").split()
        if not all(re.fullmatch(r"[0-9]{1,7}-[0-9]|[a-z]+:[^|]+\|[^|]+", code) for code in codes):
            raise forms.ValidationError("Give LOINC codes such as 2093-3, or others as system|code.")
        return tuple(code if "|" in code else f"{LOINC}|{code}" for code in codes)
