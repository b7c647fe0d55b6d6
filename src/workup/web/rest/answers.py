"""Between the API's JSON and the advice that the Diagnose page shows."""

from typing import Any

from workup.api import Model
from workup.tables.cells import cell_text
from workup.web.assessment import Advice
from workup.web.calls import Refusal
from workup.web.entries import Entries, units_of
from workup.web.models import Study
from workup.web.rest import schemas
from workup.web.turns import turn_at


def described(study: Study, version: int, model: Model) -> schemas.LiveModel:
    use = model.use
    inputs = [
        schemas.Input(**dict(one), required=one.name in use.required, units=list(units_of(one)))
        for one in model.variables
    ]
    about: dict[str, Any] = vars(use) | {
        "tests": [vars(test) for test in use.tests],
        "outcome": dict(model.outcome),
    }
    return schemas.LiveModel(
        id=study.pk, title=study.title, version=version, method=model.method, inputs=inputs, **about
    )


def check_tests(model: Model, wishes: schemas.Wishes) -> None:
    names = {test.name for test in model.use.tests}
    for place, name in enumerate(wishes.unavailable):
        if name not in names:
            raise Refusal(422, {f"unavailable.{place}": "The model has no test of this name."})


def entries_of(patient: schemas.Patient) -> Entries:
    """As if typed into the form, so that one reader decides what is possible for both."""
    return {
        name: (cell_text(one.value), one.unit) if isinstance(one, schemas.Quantity) else (cell_text(one), "")
        for name, one in patient.items()
    }


def misread(advice: Advice, patient: schemas.Patient, place: str) -> dict[str, str]:
    faults = {name: "The model has no input of this name." for name in patient if name not in advice.inputs}
    faults |= {field.variable.name: field.error for field in advice.faulty}
    return {f"{place}.{name}": message for name, message in faults.items()}


def obstacles(advice: Advice, patient: schemas.Patient, place: str) -> dict[str, str]:
    """Why there can be no result."""
    faults = {f"{place}.{field.variable.name}": "The study requires it." for field in advice.lacking}
    faults |= misread(advice, patient, place)
    return faults or ({} if advice.known else {place: "Give at least one of the model's inputs."})


def result_of(advice: Advice, wishes: schemas.Wishes) -> schemas.Result:
    with turn_at(advice.model):
        assert advice.prediction and advice.predicted is not None
        warnings = [*(field.passed_over for field in advice.fields), advice.prediction["warning"]]
        return schemas.Result(
            predicted=advice.predicted,
            level=advice.level,
            numbers={name: advice.prediction[name] for name in advice.model.number_names},
            inputs=advice.inputs,
            not_known=[name for name, value in advice.inputs.items() if value is None],
            warning="; ".join(filter(None, warnings)) or None,
            reasons=_reasons(advice) if wishes.reasons else None,
            next_tests=advice.ranked_tests[:3] if wishes.next_tests else None,
        )


def _reasons(advice: Advice) -> schemas.Reasons:
    changes = [
        schemas.Reason(input=one.field.variable.name, value=one.field.value, change=one.change)
        for one in advice.reasons
    ]
    return schemas.Reasons(average=advice.average, changes=changes, rest=advice.rest or 0)
