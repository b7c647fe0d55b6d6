"""What all forms share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.forms.renderers import TemplatesSetting
from django.utils.text import get_valid_filename
from django.utils.translation import gettext_lazy as _

from workup.errors import WorkupError
from workup.study.columns import as_number
from workup.web.scratch import file_name


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"


def options(*names: str) -> list[tuple[str, str]]:
    return [(name, name) for name in names]


def offer(form: forms.Form, name: str, choices: list[Any]) -> None:
    field = form.fields[name]
    assert isinstance(field, forms.ChoiceField)
    field.choices = choices


def all_valid(*parts: forms.Form) -> bool:
    """Each is checked, so that all errors are shown at once."""
    return not [part for part in parts if not part.is_valid()]


class Number(forms.FloatField):
    """With a decimal point or a decimal comma."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(widget=forms.TextInput({"inputmode": "decimal", "autocomplete": "off"}), **arguments)

    def to_python(self, value: Any) -> Any:
        number = as_number(value, None) if value and value[0] not in "<>≤≥" else None
        return super().to_python(value if number is None else number)


class Upload(forms.FileField):
    too_large = _("This file is over 200 MB, which is the limit.")

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {"data-most": settings.MOST_UPLOAD_BYTES, "data-too-large": self.too_large}

    def validate(self, file: "UploadedFile[bytes] | None") -> None:
        super().validate(file)
        if file is None:
            return
        if (file.size or 0) > settings.MOST_UPLOAD_BYTES:
            raise ValidationError(self.too_large)
        name = Path(file.name or "")
        file.name = get_valid_filename(
            (name.stem[:60].strip(".") or "file") + name.suffix[:10].lower() + "_"
        )[:-1]
        if re.match(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", file.name, re.IGNORECASE):
            # On Windows these are devices.
            file.name = f"_{file.name}"
        # The library would follow a study file to any path on the server that it names.
        if file.name.lower().endswith(".toml"):
            raise ValidationError(_("This is a study file. Upload the table of patients itself."))


@contextmanager
def uploaded(form: forms.Form) -> Iterator[Path]:
    """The form's file, for a while, under its own name, by which the library tells its format and speaks of it."""
    if not form.is_valid():
        raise WorkupError(next(iter(form.errors.values()))[0])
    file = form.cleaned_data["file"]
    with TemporaryDirectory() as folder:
        path = Path(folder, file_name(file.name))
        with path.open("wb") as copy:
            copy.writelines(file.chunks())
        yield path
