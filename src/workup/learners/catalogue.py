"""The learners, by the names that users give them."""

from difflib import get_close_matches
from itertools import product
from math import prod
from typing import Any

from pydantic import ValidationError

from workup.errors import WorkupError
from workup.learners.auto import Auto
from workup.learners.discriminant import Discriminant
from workup.learners.informed.kbann import Kbann
from workup.learners.informed.prior import RulesAlone
from workup.learners.learner import Learner
from workup.learners.network.learner import Network
from workup.learners.regression import Regression, Spline
from workup.learners.svm import Svm
from workup.learners.trees import Trees
from workup.learners.tuning import Tuned
from workup.study.settings import ModelSettings

LEARNERS: dict[str, type[Learner]] = {
    "auto": Auto,
    "regression": Regression,
    "spline": Spline,
    "lda": Discriminant,
    "svm": Svm,
    "network": Network,
    "trees": Trees,
    "kbann": Kbann,
    "rules": RulesAlone,
}

MOST_CANDIDATES = 200


def name_of(model: ModelSettings) -> str:
    """Whoever gives a regression's settings, such as a penalty, and names no model, means a regression."""
    given = set(model.model_extra or ())
    implied = given and "name" not in model.model_fields_set and given <= set(Regression.model_fields)
    return "regression" if implied else model.name


def choose_learner(name: str, settings: dict[str, Any]) -> Learner:
    """The learner with these settings. A setting that is a list is tuned over."""
    if name not in LEARNERS:
        raise WorkupError(f"There is no model called {name!r}. Choose one of: {', '.join(LEARNERS)}.")
    lists = {
        key: list(values) for key, values in settings.items() if isinstance(values, list | tuple | range)
    }
    if name == "auto" or not lists:
        return _configured(name, settings)
    count = prod(map(len, lists.values()))
    if not 1 <= count <= MOST_CANDIDATES:
        raise WorkupError(
            f"The lists for {', '.join(lists)} make {count:,} settings to try; there can be 1 to {MOST_CANDIDATES}."
        )
    choices = [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
    candidates = {
        ", ".join(f"{key} = {value}".lower() for key, value in choice.items()): _configured(
            name, settings | choice
        )
        for choice in choices
    }
    return Tuned(candidates=candidates, lists=lists) if len(candidates) > 1 else candidates.popitem()[1]


def _configured(name: str, settings: dict[str, Any]) -> Learner:
    known = list(LEARNERS[name].model_fields)
    try:
        return LEARNERS[name].model_validate(settings)
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0]) if fault["loc"] else ""
        if fault["type"] == "extra_forbidden":
            owners = [other for other, learner in LEARNERS.items() if key in learner.model_fields]
            remedy = f"Its settings are: {', '.join(known)}."
            if owners:
                remedy = f"That is for --model {' or '.join(owners)}."
            elif near := get_close_matches(key, known, 1):
                remedy = f"Did you mean {near[0]}?"
            raise WorkupError(f"The model {name} has no setting {key!r}. {remedy}") from None
        place = f"The setting {key} = {settings[key]!r} of the model {name}" if key else f"The model {name}"
        raise WorkupError(f"{place} cannot be used: {fault['msg'].removeprefix('Value error, ')}.") from None
