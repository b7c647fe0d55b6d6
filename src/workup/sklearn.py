"""Workup's learners as scikit-learn estimators, for pipelines and searches.

They fit the model alone: no audit, validation or report. NaN is a test not done.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from workup.arrays import Floats
from workup.evidence.workers import one_thread
from workup.learners.catalogue import choose_learner
from workup.model.development import develop
from workup.model.model import Model
from workup.model.procedure import Procedure
from workup.model.use import use_of
from workup.study.cohort import Cohort
from workup.study.settings import Study
from workup.study.variables import KindName, Outcome, Variable

__all__ = ["WorkupClassifier", "WorkupRegressor"]

_ARRAY: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self, model: str = "auto", settings: dict[str, Any] | None = None, random_state: Any = 0
    ) -> None:
        self.model, self.settings, self.random_state = model, settings, random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, x: Floats, y: Floats, kind: KindName, levels: int, groups: Any) -> Self:
        blank: dict[str, Any] = {"label": "", "unit": "", "missing": (), "spellings": {}}
        # A column of 0 and 1 is a yes-or-no sign, so that an unknown one is averaged over those two values.
        signs = [set(column[~np.isnan(column)]) == {0, 1} for column in x.T]
        variables = tuple(
            Variable(name=f"x{index}", levels=("0", "1") * sign, seen=None, bounds=None, **blank)
            for index, sign in enumerate(signs)
        )
        outcome = Outcome(name="y", kind=kind, levels=tuple(map(str, range(levels))), **blank)
        patients = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        learner, _ = choose_learner(self.model, self.settings or {}).usable()
        procedure = Procedure(Cohort(variables, np.array(x.T, order="C"), outcome, y, patients), learner)
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        with one_thread():
            development = develop(procedure, seed)
        self.model_ = Model.of(procedure, development, use_of(Study(), variables, outcome))
        return self

    def _numbers(self, x: Any) -> Floats:
        check_is_fitted(self)
        return self.model_.numbers(validate_data(self, x, reset=False, **_ARRAY).T)


class WorkupClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A classifier.

    Parameters
    ----------
    model, settings
        The learner's name and its settings, as under ``[model]`` in a study file.
    ordinal
        Whether the classes are grades, given as numbers.
    """

    def __init__(
        self,
        model: str = "auto",
        settings: dict[str, Any] | None = None,
        ordinal: bool = False,
        random_state: Any = 0,
    ) -> None:
        super().__init__(model, settings, random_state)
        self.ordinal = ordinal

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` says whose row each is, so that inner folds keep a patient's rows together."""
        X, y = validate_data(self, X, y, ensure_min_samples=2, **_ARRAY)
        check_classification_targets(y)
        if self.ordinal and y.dtype.kind not in "iufb":
            raise ValueError("Grades must be numbers, since the alphabet would put mild before none.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        count = len(self.classes_)
        if count < 2:
            raise ValueError("The outcome has only one class, and a classifier needs two.")
        kind: KindName = "binary" if count == 2 else "ordinal" if self.ordinal else "categorical"
        return self._fit(X, codes.astype(float), kind, count, groups)

    def predict_proba(self, X: Any) -> Floats:
        numbers = self._numbers(X)
        return np.stack([1 - numbers[0], numbers[0]], 1) if len(self.classes_) == 2 else numbers.T

    def predict(self, X: Any) -> Any:
        called = self.predict_proba(X).argmax(1)
        return self.classes_[called]


class WorkupRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A regressor. `model` and `settings` are as under ``[model]`` in a study file."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        X, y = validate_data(self, X, y, ensure_min_samples=2, y_numeric=True, **_ARRAY)
        return self._fit(X, y.astype(float), "continuous", 0, groups)

    def predict(self, X: Any) -> Floats:
        return self._numbers(X)[0]
