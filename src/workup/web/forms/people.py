"""Forms about people."""

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm

from workup.web.models import Person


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
    class Meta:
        model = Person
        fields = ("name", "role", "is_active")
