import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import workup
from tests.cohorts import patients
from workup.sklearn import WorkupClassifier, WorkupRegressor


@parametrize_with_checks([WorkupClassifier(), WorkupRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kind", "estimator"), [("binary", WorkupClassifier), ("continuous", WorkupRegressor)]
)
def test_a_search_over_a_pipeline_gives_the_products_own_numbers(kind, estimator):
    table = patients(kind, gaps=0.1)[0].select("age", "marker", "y")
    x, y = table.drop("y").to_numpy(), table["y"].to_numpy()
    grid = {f"{estimator.__name__.lower()}__settings": [{"penalty": 1e6}, {"penalty": 2}]}
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator("regression")), grid, cv=3).fit(x, y)
    expected = workup.fit(table, outcome="y", penalty=2, validation="none").model.predict(table)[:, 0]
    np.testing.assert_allclose(
        search.predict_proba(x)[:, 1] if kind == "binary" else search.predict(x), expected, 1e-6
    )


def test_a_count_that_was_only_ever_0_or_1_keeps_its_meaning():
    table = patients("continuous")[0]
    x = (table.select("marker").to_numpy() > 0) * 1.0
    none, one, two = WorkupRegressor("regression").fit(x, table["y"]).predict([[0], [1], [2]])
    assert two - one == pytest.approx(one - none) and one > none
