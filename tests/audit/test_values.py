import numpy as np
import pytest

from tests.reading import cohort_with, found, prepared, values


def normal(mean, sd, rows=200, places=0):
    return np.random.default_rng(1).normal(mean, sd, rows).round(places)


def starting(cells, rest):
    return np.concatenate([cells, rest[len(cells) :]])


@pytest.mark.parametrize(
    ("name", "cells", "rest", "code"),
    [
        ("marker", [-9] * 5, np.abs(normal(1, 1, places=1)), "missing-code"),
        ("marker", [999], normal(50, 10), "missing-code"),
        ("marker", [-9, -8, -7, 888, 999], normal(50, 10), "missing-code"),
        ("marker", [-999], normal(0, 10), "missing-code"),
        ("smoker", [9, 9], np.arange(200) % 2, "missing-code"),
        ("grade", [99], np.arange(200) % 4, "missing-code"),
        ("age", [999], normal(60, 10), "missing-code"),
        ("chol", [999] * 6, normal(240, 45), "missing-code"),
        ("BMI", [0, 0, -1], normal(27, 4, places=1), "missing-code"),
        ("血糖", [0], normal(6, 1, places=1), "missing-code"),
        ("sbp", [16020, -120], normal(130, 15), "impossible-value"),
        ("Height (cm)", [1.7], normal(170, 9), "impossible-value"),
    ],
)
def test_what_is_no_measurement_is_read_as_missing(name, cells, rest, code):
    data = cohort_with(**{name: starting(cells, rest)})
    result = prepared(data, outcome="y")
    assert np.flatnonzero(np.isnan(values(result, name))).tolist() == list(range(len(cells)))
    assert found(result, code) == {name}
    overruled = prepared(data, outcome="y", variables={name: {"overrule": [code]}})
    np.testing.assert_array_equal(values(overruled, name), data[name])


@pytest.mark.parametrize(
    ("name", "cells", "rest"),
    [
        ("base excess", [-9, -9], np.abs(normal(1, 1))),
        ("change", [-9, -9], normal(0, 2.5)),
        ("tendency", [-1] * 30, np.arange(200) % 2),
        ("triglycerides", [999], normal(150, 30)),
        ("creatine kinase", [999], np.exp(normal(4.5, 0.8, places=2)).round()),
        ("age", [99, 0], normal(20, 4)),
        ("age", [], normal(19000, 2000)),
        ("pregnancies", [0] * 40 + [9], np.arange(200) % 5),
        ("cholesterol", [0] * 20, 1 + np.arange(200) % 3),
        ("cholesterol", [], normal(5.2, 1, places=1)),
        ("glucose", [0] * 100, np.tile([100, 250, 500, 1000], 50)),
        ("bmi", [0], normal(0, 1, places=2)),
        ("glucose", [0], normal(1.7, 0.9, places=2) - 1),
        ("Insulin (U/day)", [0] * 90, normal(40, 10)),
        ("height", [1.7], normal(170, 9)),
    ],
)
def test_a_real_value_is_kept(name, cells, rest):
    data = cohort_with(**{name: starting(cells, rest)})
    np.testing.assert_array_equal(values(prepared(data, outcome="y"), name), data[name])
