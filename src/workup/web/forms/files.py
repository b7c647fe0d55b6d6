"""Forms that take a file."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from workup.web.forms.fields import Upload


class ReadingForm(forms.Form):
    """What a file may leave in doubt."""

    sheet = forms.CharField(label=_("Sheet"), required=False)
    encoding = forms.CharField(
        label=_("Text encoding"), required=False, help_text="cp1252, cp1258, gbk, utf-16"
    )
    decimal = forms.ChoiceField(
        label=_("Decimal mark"), required=False, choices=[("", "–"), ("point", "1.5"), ("comma", "1,5")]
    )
    header_row = forms.IntegerField(label=_("Header row"), required=False, min_value=1, max_value=50)
    columns = forms.CharField(
        label=_("Column names"), required=False, help_text=_("With commas between them.")
    )
    missing = forms.CharField(label=_("Missing codes"), required=False, help_text="-9, chol=0")

    def flags(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}


class ScoringOptions(ReadingForm):
    patient = forms.CharField(
        label=_("Patient number"), required=False, help_text=_("A column to copy beside the results.")
    )
    ignore = forms.CharField(label=_("Leave out"), required=False, help_text=_("With commas between them."))


class PatientsFile(forms.Form):
    file = Upload(
        label=_("Table of patients"), help_text=_("CSV, Excel, SPSS, Stata, SAS or Parquet, up to 200 MB.")
    )


class NewStudy(PatientsFile):
    title = forms.CharField(max_length=200, help_text="The question, as clinicians will see it.")
    field_order = ("title", "file")


class ModelFile(forms.Form):
    file = Upload(label="Model file", help_text="A model.workup from another Workup.")


class RulesFile(forms.Form):
    base = forms.IntegerField(widget=forms.HiddenInput)
    file = Upload(
        label="Rules file or workbook", help_text="It takes the place of these rules, as a new version."
    )
