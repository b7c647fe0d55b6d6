"""Forms about people."""

from copy import copy
from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm
from django.http import QueryDict

from workup.web.models import Person, Role


class FirstAdministrator(BaseUserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = Person
        fields = ("username", "name")


class NewPerson(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Person
        fields = ("username", "name", "role")

    def clean_username(self) -> str:
        name = Person.normalize_username(self.cleaned_data["username"])
        if Person.objects.filter(username__iexact=name).exists():
            raise forms.ValidationError("Someone has this user name already.")
        return name


class PersonChange(forms.ModelForm):  # type: ignore[type-arg]
    """It carries what it first showed, so that an old page changes only what was changed on it."""

    shown = forms.JSONField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = Person
        fields = ("name", "role", "is_active")
        help_texts = {"is_active": "Unticking this ends their sessions, tokens and password links for good."}  # noqa: RUF012

    def __init__(
        self, person: Person, data: QueryDict | None = None, edits: dict[str, Any] | None = None
    ) -> None:
        self.person = person
        self._now = {name: getattr(person, name) for name in (*self.Meta.fields, "times_barred")}
        # Validating writes to the instance.
        super().__init__(data, instance=copy(person), initial={"shown": self._now, **(edits or {})})

    def clean_shown(self) -> dict[str, Any]:
        shown = self.cleaned_data["shown"] or self._now
        if not isinstance(shown, dict) or shown.keys() != self._now.keys():
            raise forms.ValidationError("Open this person's page again.")
        return shown

    def edits(self) -> dict[str, Any]:
        sent = self.cleaned_data
        return {name: sent[name] for name in self.Meta.fields if sent[name] != sent["shown"][name]}

    def clashes(self) -> str:
        """In words, what this page would overwrite unseen."""
        edits = self.edits()
        return self._in_words(
            [name for name in self._theirs() if name in edits and edits[name] != self._now[name]]
        )

    def changed_elsewhere(self) -> str:
        return self._in_words([name for name in self._theirs() if name not in self.edits()])

    def _theirs(self) -> list[str]:
        shown = self.cleaned_data["shown"]
        names = [name for name in self.Meta.fields if shown[name] != self._now[name]]
        # Let back in and barred again, they look unchanged. But this page did not know of that barring.
        barred_again = shown["times_barred"] != self.person.times_barred and not self.person.is_active
        return [*names, "is_active"] if barred_again and "is_active" not in names else names

    def _in_words(self, names: list[str]) -> str:
        person = self.person
        words = {
            "name": f"the full name is now “{person.name}”",
            "role": f"the role is now {Role(person.role).name.lower()}",
            "is_active": f"{person.username} {'may' if person.is_active else 'is barred, and may not'} sign in",
        }
        return "; ".join(words[name] for name in names)
