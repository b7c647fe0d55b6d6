"""A study file's settings as a form. Keys that it does not show are kept as they are."""

from typing import Any
from zlib import crc32

from django import forms
from django.http import QueryDict

from workup.learners.catalogue import LEARNERS
from workup.study.file import with_answer
from workup.study.settings import as_list
from workup.tables.cells import number_text
from workup.web.forms.fields import Number, all_valid, offer, options
from workup.web.forms.files import ReadingForm
from workup.web.models import Study

_KINDS = [
    ("", "From the data"),
    ("binary", "Yes or no"),
    ("ordinal", "Grades"),
    ("categorical", "Classes"),
    ("continuous", "A quantity"),
]
_ROLES = [
    ("", "Predictor"),
    ("required", "Required predictor"),
    ("keep", "Use despite the audit"),
    ("ignore", "Leave out"),
    ("patient", "Patient number"),
    ("centre", "Centre"),
]
_REPAIRS = [
    ("copied-rows", "Count equal rows as different patients"),
    ("repeated-patients", "Count rows that are alike as different patients"),
    ("missing-code", "Keep what look like missing codes"),
    ("impossible-value", "Keep impossible values"),
    ("unit", "Accept what looks like another unit"),
]
_THRESHOLDS = ("rule_out", "treat", "threshold")


def _listed(value: Any) -> Any:
    """A list as text that `as_list` reads back."""
    if not isinstance(value, list):
        return value
    items = as_list(value)
    return ", ".join(
        '"{}"'.format(item.replace('"', '""')) if {",", '"'} & set(item) else item for item in items
    )


class QuestionForm(forms.Form):
    title = forms.CharField(max_length=200)
    outcome = forms.ChoiceField(required=False, help_text="The column to predict.")
    kind = forms.ChoiceField(label="Kind of outcome", choices=_KINDS, required=False)
    positive = forms.CharField(label="Event", required=False, help_text="The values that count as yes.")
    levels = forms.CharField(label="Grades in order", required=False, help_text="Lowest first, with commas.")


class UseForm(forms.Form):
    population = forms.CharField(required=False, help_text="Whom the model is for.")
    setting = forms.CharField(required=False, help_text="Where they are seen.")
    reference_standard = forms.CharField(required=False, help_text="How the outcome was established.")
    rule_out = Number(label="Rule out below", required=False)
    treat = Number(label="Treat from", required=False)
    threshold = Number(label="Call positive from", required=False)


class AuditForm(ReadingForm):
    overrule = forms.MultipleChoiceField(
        label="Overrule the audit", choices=_REPAIRS, required=False, widget=forms.CheckboxSelectMultiple
    )


class AnswersForm(forms.Form):
    """The audit's open questions, and the answers that no other box shows."""

    def __init__(self, data: QueryDict | None, study: Study) -> None:
        given = study.settings.get("answer", [])
        super().__init__(data)
        self._answers = {}
        for question in study.description.get("questions", []):
            # By what it says, so that a page from before another's change answers no other question.
            name = f"q{crc32(question['message'].encode()):08x}"
            self._answers[name] = {answer["code"]: answer["settings"] for answer in question["answers"]}
            self.fields[name] = forms.ChoiceField(
                label=question["message"],
                label_suffix="",
                choices=[(answer["code"], answer["message"]) for answer in question["answers"]],
                required=False,
                widget=forms.RadioSelect,
            )
        if given:
            self.fields["withdrawn"] = forms.MultipleChoiceField(
                label="Ask again",
                help_text="Answers given earlier.",
                choices=[(answer, ": ".join(answer.rsplit("=", 1))) for answer in given],
                required=False,
                widget=forms.CheckboxSelectMultiple,
            )

    def applied_to(self, settings: dict[str, Any]) -> dict[str, Any]:
        withdrawn = self.cleaned_data.get("withdrawn", [])
        settings = settings | {"answer": [one for one in settings.get("answer", []) if one not in withdrawn]}
        for name, answers in self._answers.items():
            settings = with_answer(settings, answers.get(self.cleaned_data[name], {}))
        return settings


class ColumnForm(forms.Form):
    label = forms.CharField(required=False)
    unit = forms.CharField(required=False)
    type = forms.ChoiceField(
        required=False, choices=[("", "As read"), ("number", "Number"), ("levels", "Levels")]
    )
    role = forms.ChoiceField(label="Use", required=False, choices=_ROLES)
    missing = forms.CharField(label="Missing codes", required=False)
    test = forms.CharField(required=False)
    cost = Number(required=False, min_value=0)

    def __init__(self, data: QueryDict | None, column: dict[str, Any], settings: dict[str, Any]) -> None:
        name = column["name"]
        said = settings.get("variables", {}).get(name, {})
        initial = {key: _listed(value) for key, value in said.items()}
        initial["role"] = next((role for role, _ in _ROLES if name in _names(settings.get(role))), "")
        for test, about in settings.get("tests", {}).items():
            if name in (columns := about.get("columns", [test])):
                priced = name == columns[0] and about.get("cost") is not None
                initial |= {
                    "test": test * (columns != [test]),
                    "cost": number_text(about["cost"]) if priced else "",
                }
        super().__init__(data, prefix=f"c{name.encode().hex()}", initial=initial)
        self.column, self.said = column, said

    def variable(self) -> dict[str, Any]:
        given = self.cleaned_data
        said = self.said | {key: given[key] for key in ("label", "unit", "type")}
        said["missing"] = list(as_list(given["missing"]))
        return {
            key: value
            for key, value in said.items()
            if value and (key, given["type"]) != ("levels", "number")
        }


def _names(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else value or []


class StudyForms:
    def __init__(self, study: Study, data: QueryDict | None) -> None:
        self._settings = settings = study.settings
        initial = {key: _listed(value) for key, value in settings.items()} | {"title": study.title}
        is_quantity = (study.description.get("kind") or settings.get("kind")) == "continuous"
        self._scale = 1 if is_quantity else 100
        initial |= {key: f"{self._scale * settings[key]:.10g}" for key in _THRESHOLDS if key in settings}
        initial["overrule"] = settings.get("overrule")
        columns = study.description.get("columns", [])
        self.question, self.use = QuestionForm(data, initial=initial), UseForm(data, initial=initial)
        for key in _THRESHOLDS:
            self.use.fields[key].help_text = (
                "In the outcome's unit." if is_quantity else "A risk, in per cent."
            )
        if is_quantity:
            del self.use.fields["threshold"]
        self.audit, self.answers = AuditForm(data, initial=initial), AnswersForm(data, study)
        self.columns = [ColumnForm(data, column, settings) for column in columns]
        names = dict.fromkeys([*(column["name"] for column in columns), *_names(settings.get("outcome"))])
        offer(self.question, "outcome", [("", "Choose…"), *options(*names)])

    def settings(self) -> dict[str, Any] | None:
        """None if a form has errors to show."""
        parts = [self.question, self.use, self.audit]
        if not all_valid(*parts, self.answers, *self.columns):
            return None
        given = {key: value for form in parts for key, value in form.cleaned_data.items() if key != "title"}
        given |= {key: list(as_list(given[key])) for key in ("positive", "levels", "columns", "missing")}
        given |= {key: given[key] / self._scale for key in _THRESHOLDS if given.get(key) is not None}
        # While the file cannot be read there are no columns to show, and what was said of them must stay.
        given |= self._about_columns(given["outcome"]) if self.columns else {}
        if any(form.errors for form in self.columns):
            return None
        settings = self.answers.applied_to(self._settings | given)
        return {key: value for key, value in settings.items() if value not in (None, "", [], {})}

    def _about_columns(self, outcome: str) -> dict[str, Any]:
        about: dict[str, Any] = {
            role: None if role in ("patient", "centre") else [] for role, _ in _ROLES[1:]
        }
        about |= {"variables": {}, "tests": {}}
        for form in self.columns:
            name, given = form.column["name"], form.cleaned_data
            if variable := form.variable():
                about["variables"][name] = variable
            role = given["role"] if name != outcome else ""
            if role and isinstance(about[role], list):
                about[role].append(name)
            elif role and about[role]:
                form.add_error("role", f"{about[role]} is that already.")
            elif role:
                about[role] = name
            predicts = name != outcome and role in ("", "required", "keep")
            if predicts and (given["test"] or given["cost"] is not None):
                earlier = self._settings.get("tests", {}).get(given["test"] or name, {})
                unshown = {key: value for key, value in earlier.items() if key != "cost"}
                test = about["tests"].setdefault(given["test"] or name, unshown | {"columns": []})
                test["columns"].append(name)
                if given["cost"] is not None and test.setdefault("cost", given["cost"]) != given["cost"]:
                    form.add_error("cost", "This test has another cost above.")
        return about


class FitForm(forms.Form):
    model = forms.ChoiceField(
        label="Method",
        choices=options(*LEARNERS),
        help_text="auto blends several; regression is the quickest.",
    )
    validation = forms.ChoiceField(
        choices=[("cv", "Cross-validation"), ("bootstrap", "Bootstrap"), ("holdout", "Hold-out")]
    )
    resamples = forms.IntegerField(
        required=False, min_value=1, max_value=100_000, help_text="Blank suits the cohort."
    )
    rules = forms.BooleanField(label="Use the rules", required=False, initial=True)
    cases = forms.BooleanField(label="Add the confirmed cases", required=False, initial=True)

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        last = study.jobs.filter(kind="fit").first()
        super().__init__(data, initial=last.order["flags"] | {"rules": True} if last else None)

    def flags(self) -> dict[str, Any]:
        return {key: self.cleaned_data[key] for key in ("model", "validation", "resamples")}
