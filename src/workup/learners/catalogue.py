"""The learners, by the names that users give them."""

from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from workup.errors import WorkupError
from workup.learners.learner import Learner
from workup.learners.regression import Regression, Spline

LEARNERS: dict[str, type[Learner]] = {
    "regression": Regression,
    "spline": Spline,
}


def choose_learner(name: str, settings: dict[str, Any]) -> Learner:
    if name not in LEARNERS:
        raise WorkupError(f"There is no model called {name!r}. Choose one of: {', '.join(LEARNERS)}.")
    known = list(LEARNERS[name].model_fields)
    try:
        return LEARNERS[name].model_validate(settings)
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0]) if fault["loc"] else ""
        if fault["type"] == "extra_forbidden":
            near = get_close_matches(key, known, 1)
            remedy = f"Did you mean {near[0]}?" if near else f"Its settings are: {', '.join(known)}."
            raise WorkupError(f"The model {name} has no setting {key!r}. {remedy}") from None
        place = f"The setting {key} = {settings[key]!r} of the model {name}" if key else f"The model {name}"
        raise WorkupError(f"{place} cannot be used: {fault['msg'].removeprefix('Value error, ')}.") from None
