"""A study file's settings as a form. Keys that it does not show are kept as they are."""

from dataclasses import replace
from math import inf
from typing import Any

from django import forms
from django.http import QueryDict

from workup.learners.catalogue import LEARNERS
from workup.study.settings import as_list
from workup.web import settings_history, studies
from workup.web.forms.answers import AnswersForm
from workup.web.forms.boxes import OF_THE_OUTCOME, ROLES, boxes_of, columns_in, names_in, prefix_of
from workup.web.forms.fields import Number, all_valid, offer, options
from workup.web.forms.files import ReadingForm
from workup.web.models import Study
from workup.web.outcomes import THRESHOLDS, Target

LISTS = ("positive", "levels", "columns", "missing")
_KINDS = [
    ("", "From the data"),
    ("binary", "Yes or no"),
    ("ordinal", "Grades"),
    ("categorical", "Classes"),
    ("continuous", "A quantity"),
]
_REPAIRS = [
    ("copied-rows", "Count equal rows as different patients"),
    ("repeated-patients", "Count rows that are alike as different patients"),
    ("missing-code", "Keep what look like missing codes"),
    ("impossible-value", "Keep impossible values"),
    ("unit", "Accept what looks like another unit"),
]


class QuestionForm(forms.Form):
    title = forms.CharField(max_length=200, help_text="Clinicians see it as soon as you save.")
    outcome = forms.ChoiceField(required=False, help_text="The column to predict.")
    kind = forms.ChoiceField(label="Kind of outcome", choices=_KINDS, required=False)
    positive = forms.CharField(label="Event", required=False, help_text="The values that count as yes.")
    levels = forms.CharField(label="Grades in order", required=False, help_text="Lowest first, with commas.")


class _Threshold(Number):
    def to_python(self, value: Any) -> Any:
        return super().to_python(value and value.rstrip("%％ "))


class UseForm(forms.Form):
    population = forms.CharField(required=False, help_text="Whom the model is for.")
    setting = forms.CharField(required=False, help_text="Where they are seen.")
    reference_standard = forms.CharField(required=False, help_text="How the outcome was established.")
    rule_out = _Threshold(label=THRESHOLDS["rule_out"], required=False)
    treat = _Threshold(label=THRESHOLDS["treat"], required=False)
    threshold = _Threshold(label=THRESHOLDS["threshold"], required=False)

    def explain(self, outcome: Target) -> None:
        for name in THRESHOLDS.keys() & self.fields.keys():
            hint = "In the outcome's unit." if outcome.is_quantity else "A risk, in per cent."
            self.fields[name].help_text = self[name].help_text = hint

    def check(self, thresholds: dict[str, float], outcome: Target) -> None:
        """`thresholds` are as the settings hold them: a risk is a fraction."""
        self.explain(outcome)
        for name, value in thresholds.items():
            if not outcome.is_quantity and not 0 < value < 1:
                self.add_error(name, "Give a risk above 0 and below 100 per cent. Write 10% as 10.")
        if not self.errors and thresholds.get("rule_out", -inf) > thresholds.get("treat", inf):
            self.add_error("rule_out", f"This cannot be above “{THRESHOLDS['treat']}”.")


class AuditForm(ReadingForm):
    overrule = forms.MultipleChoiceField(
        label="Overrule the audit", choices=_REPAIRS, required=False, widget=forms.CheckboxSelectMultiple
    )


class ColumnForm(forms.Form):
    label = forms.CharField(required=False)
    unit = forms.CharField(required=False)
    type = forms.ChoiceField(
        required=False, choices=[("", "As read"), ("number", "Number"), ("levels", "Levels")]
    )
    role = forms.ChoiceField(label="Use", required=False, choices=ROLES)
    missing = forms.CharField(label="Missing codes", required=False)
    test = forms.CharField(required=False)
    cost = Number(required=False, min_value=0)

    def __init__(
        self, data: QueryDict | None, column: dict[str, Any], settings: dict[str, Any], boxes: dict[str, Any]
    ) -> None:
        prefix = prefix_of(column["name"])
        initial = {name: boxes.get(f"{prefix}-{name}") for name in self.base_fields}
        super().__init__(data, prefix=prefix, initial=initial)
        self.column, self.said = column, settings.get("variables", {}).get(column["name"], {})

    def variable(self) -> dict[str, Any]:
        given = self.cleaned_data
        said = self.said | {key: given[key] for key in ("label", "unit", "type")}
        said["missing"] = list(as_list(given["missing"]))
        return {
            key: value
            for key, value in said.items()
            if value and (key, given["type"]) != ("levels", "number")
        }


class StudyForms:
    def __init__(self, study: Study, data: QueryDict | None) -> None:
        self._study, self._latest = study, settings_history.current(study)
        self._settings = settings = study.settings
        self._boxes = boxes = boxes_of(self._latest)
        initial = boxes | {"overrule": list(boxes["overrule"])}
        self.question, self.use = QuestionForm(data, initial=initial), UseForm(data, initial=initial)
        outcome = settings_history.outcome_of(self._latest)
        if outcome.is_quantity:
            del self.use.fields["threshold"]
        self.use.explain(outcome)
        self.audit, self.answers = AuditForm(data, initial=initial), AnswersForm(data, study)
        columns = study.description.get("columns", [])
        self.columns = [ColumnForm(data, column, settings, boxes) for column in columns]
        shown = [column["name"] for column in columns]
        self.absent = [name for name in columns_in(settings) if shown and name not in shown]
        """The columns that the table lacks, whose settings a save drops."""
        names = dict.fromkeys([*shown, *names_in(settings.get("outcome"))])
        offer(self.question, "outcome", [("", "Choose…"), *options(*names)])

    def draft(self) -> studies.Draft | None:
        """None if a form has errors to show."""
        parts = [self.question, self.use, self.audit]
        if not all_valid(*parts, self.answers, *self.columns):
            return None
        given = {key: value for form in parts for key, value in form.cleaned_data.items()}
        title, thresholds = given.pop("title"), {key: given.pop(key) for key in THRESHOLDS if key in given}
        outdated = self._outdated(given["outcome"])
        given |= dict.fromkeys(outdated, "")
        given |= {key: list(as_list(given[key])) for key in LISTS}
        # While the file cannot be read there are no columns to show, and what was said of them must stay.
        given |= self._about_columns(given["outcome"]) if self.columns else {}
        if any(form.errors for form in self.columns):
            return None
        settings = _stated(self.answers.applied_to(self._settings | given))
        draft = studies.drafted(self._latest, studies.data_path(self._study), settings)
        draft = replace(draft, title=title, dropped=[*outdated.values(), *draft.dropped])
        return self._with_typed({key: thresholds[key] for key in thresholds if self._is_edited(key)}, draft)

    def _is_edited(self, name: str) -> bool:
        return self.question.data.get(name, "") != self._boxes.get(name, "")

    def _outdated(self, outcome: str) -> dict[str, str]:
        """The labels of the boxes that still say what they said of another column."""
        if self._boxes.get("outcome") in (None, outcome):
            return {}
        return {
            box.name: str(box.label)
            for box in (*self.question, *self.use)
            if box.name in OF_THE_OUTCOME and box.value() and not self._is_edited(box.name)
        }

    def _with_typed(self, typed: dict[str, float | None], draft: studies.Draft) -> studies.Draft | None:
        """Thresholds that were typed just now are for the outcome as it now is."""
        is_quantity = draft.outcome.is_quantity
        if is_quantity and typed.get("threshold") is not None:
            self.use.add_error("threshold", "The outcome is a quantity, so no patient is called positive.")
        scaled = {key: value if value is None or is_quantity else value / 100 for key, value in typed.items()}
        settings = _stated(draft.settings | scaled)
        self.use.check(
            {key: settings[key] for key in self.use.fields if key in THRESHOLDS and key in settings},
            draft.outcome,
        )
        dropped = [label for label in draft.dropped if label not in {THRESHOLDS[key] for key in typed}]
        return None if self.use.errors else replace(draft, settings=settings, dropped=dropped)

    def _about_columns(self, outcome: str) -> dict[str, Any]:
        about: dict[str, Any] = {role: None if role in ("patient", "centre") else [] for role, _ in ROLES[1:]}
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
            # A column that is left out keeps its test and its cost, for when it is used again.
            may_predict = name != outcome and role not in ("patient", "centre")
            if may_predict and (given["test"] or given["cost"] is not None):
                earlier = self._settings.get("tests", {}).get(given["test"] or name, {})
                unshown = {key: value for key, value in earlier.items() if key != "cost"}
                test = about["tests"].setdefault(given["test"] or name, unshown | {"columns": []})
                test["columns"].append(name)
                if given["cost"] is not None and test.setdefault("cost", given["cost"]) != given["cost"]:
                    form.add_error("cost", "This test has another cost above.")
        return about


def _stated(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value not in (None, "", [], {})}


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
