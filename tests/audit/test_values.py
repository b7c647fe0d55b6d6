import numpy as np
import polars as pl
import pytest

from tests.reading import cohort_with, found, prepared, values
from workup.audit.elsewhere import read_new_cohort
from workup.core.questions import Unsettled
from workup.study.file import load_study


def normal(mean, sd, rows=200, places=0):
    return np.random.default_rng(1).normal(mean, sd, rows).round(places)


def skewed(log_median, log_sd, places=1):
    return np.exp(normal(log_median, log_sd, places=4)).round(places)


def grades(low, high):
    return low + np.arange(200) % (high - low + 1)


def questions(data, **flags):
    with pytest.raises(Unsettled) as stop:
        prepared(data, outcome="y", **flags)
    return stop.value.questions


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
        ("GCS", [99], grades(3, 15), "missing-code"),
        ("BMI", [0, 0, -1], normal(27, 4, places=1), "missing-code"),
        ("血糖", [0], normal(6, 1, places=1), "missing-code"),
        ("sbp", [16020, -120], normal(130, 15), "impossible-value"),
        ("SpO2 (%)", [105], grades(88, 100), "impossible-value"),
        ("age (years)", [300] * 8, normal(60, 10), "impossible-value"),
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
        ("base excess", [-9, -9], normal(-1, 2.5)),
        ("change", [-9, -9], normal(0, 2.5)),
        ("triglycerides", [999], normal(150, 30)),
        ("creatine kinase", [999], np.exp(normal(4.5, 0.8, places=2)).round()),
        ("age", [99, 0], normal(20, 4)),
        ("age", [], normal(19000, 2000)),
        ("pregnancies", [9, 6, 5, 5], grades(0, 4)),
        ("pain", [], grades(0, 9)),
        ("dilution", [], 2 ** grades(0, 3)),
        ("SpO2", [99] * 50, grades(90, 98)),
        ("tumours", [8] * 9, grades(1, 6)),
        ("age", [], grades(6, 140)),
        ("cholesterol", [0] * 20, 1 + np.arange(200) % 3),
        ("cholesterol", [], normal(5.2, 1, places=1)),
        ("glucose", [0] * 100, np.tile([100, 250, 500, 1000], 50)),
        ("bmi", [0], normal(0, 1, places=2)),
        ("glucose", [0], normal(1.7, 0.9, places=2) - 1),
        ("Insulin (U/day)", [0] * 90, normal(40, 10)),
        ("insulin", [0] * 120, grades(10, 90)),
        ("albumin", [], skewed(3.1, 1.2)),
        ("albumin", [0] * 30, skewed(3.1, 1.2, places=0)),
        ("Tg", [0] * 80, skewed(0.5, 1.5)),
        ("sbp", [15, 25, 40], normal(110, 25)),
        ("CRP", [0] * 20, skewed(2, 1.2, places=0)),
    ],
)
def test_a_real_value_is_kept(name, cells, rest):
    data = cohort_with(**{name: starting(cells, rest)})
    np.testing.assert_array_equal(values(prepared(data, outcome="y"), name), data[name])


@pytest.mark.parametrize(
    ("name", "cells", "rest"),
    [
        ("nyha", [9] * 20, grades(1, 4)),
        ("nyha", [9], grades(1, 4)),
        ("education", [9] * 10, grades(1, 7)),
        ("smoking", [8] * 4 + [9] * 9, grades(1, 3)),
        ("parity", [-1] * 20, grades(0, 4)),
        ("marker", [-1] * 20, skewed(0, 1)),
        ("age", [99] * 15, grades(25, 70)),
        ("age", [99] * 15, np.append(grades(25, 90)[1:], 101)),
        ("chol", [999] * 6, normal(240, 45)),
        ("psa", [99.9] * 12, skewed(1, 0.5)),
        ("marker", [99.9] * 12, skewed(1, 0.5)),
        ("sbp", [0] * 12, normal(120, 25)),
        ("Nhịp tim", [0] * 12, normal(90, 15)),
    ],
)
def test_a_number_that_may_be_a_code_is_asked_about(name, cells, rest):
    data = cohort_with(**{name: starting(cells, rest)})
    (question,) = questions(data)
    as_code, as_real = (values(prepared(data, outcome="y", **one.settings), name) for one in question.answers)
    np.testing.assert_array_equal(as_code, starting([np.nan] * len(cells), rest))
    np.testing.assert_array_equal(as_real, data[name])


@pytest.mark.parametrize(
    ("name", "cells", "rest", "converted"),
    [
        ("age", [300] * 8, normal(60, 10), None),
        ("height", [1.7], normal(170, 9), 170),
        ("glucose", [5.551] * 50, normal(110, 20), 100),
        ("temperature", [98.6, 98.6], normal(37, 0.8, places=1), 37),
    ],
)
def test_a_value_that_only_the_likeliest_unit_excludes_is_asked_about(name, cells, rest, converted):
    data = cohort_with(**{name: starting(cells, rest)})
    (question,) = questions(data)
    meant = {"mistakes": np.nan, "as-written": cells[0]} | ({"convert": converted} if converted else {})
    assert {answer.code for answer in question.answers} == set(meant)
    for answer in question.answers:
        result = prepared(data, outcome="y", **answer.settings)
        np.testing.assert_allclose(values(result, name), starting([meant[answer.code]] * len(cells), rest))
        assert all(f"{cells[0]:g}" not in finding.message for finding in result.findings)


def test_a_habit_carries_to_columns_in_doubt_and_to_no_others():
    data = cohort_with(
        glucose=starting([0] * 5, normal(120, 20)),
        sbp=starting([0] * 12, normal(125, 20))[::-1],
        insulin=starting([0] * 90, skewed(4.8, 0.5, places=0)),
        pregnancies=grades(0, 11),
        smoker=starting([9] * 4, grades(0, 1)),
        nyha=starting([9] * 20, grades(1, 4)),
    )
    assert found(prepared(data, outcome="y"), "missing-code") == {
        "glucose",
        "sbp",
        "insulin",
        "smoker",
        "nyha",
    }
    np.testing.assert_array_equal(values(prepared(data, outcome="y", answer="sbp=real"), "sbp"), data["sbp"])
    one_slip = data | {"glucose": starting([0], normal(120, 20))}
    assert [question.columns for question in questions(one_slip)] == [("sbp",)]


def test_a_result_beyond_a_limit_is_no_code():
    psa = [">99.9"] * 20 + ["99.9"] * 3 + ["-9"] * 2 + [str(one) for one in skewed(1, 0.5)[25:]]
    result = prepared(cohort_with(psa=psa), outcome="y")
    np.testing.assert_array_equal(values(result, "psa")[:25], [99.9] * 23 + [np.nan] * 2)


def test_codes_with_no_order_become_levels_or_are_remarked_on():
    columns = {"race": grades(1, 3), "血型": grades(1, 4), "trend": grades(-1, 1)[::-1], "q7": grades(1, 5)}
    data = cohort_with(**columns, grade=grades(1, 7))
    result = prepared(data, outcome="y")
    assert [len(variable.levels) for variable in result.cohort.variables[2:]] == [3, 4, 3, 0, 0]
    assert found(result, "possible-levels") == {"q7"}
    said = prepared(data, outcome="y", variables={name: {"type": "number"} for name in columns})
    assert not any(variable.levels for variable in said.cohort.variables)
    assert not found(said, "possible-levels")


def test_another_hospitals_codes_are_judged_as_in_training():
    old = cohort_with(nyha=grades(1, 4), sbp=starting([0] * 9, normal(120, 20)), albumin=grades(0, 1))
    cohort = prepared(old, outcome="y", answer="sbp=real").cohort
    new = pl.DataFrame(old | {"nyha": starting([9] * 10, grades(1, 4)), "albumin": np.zeros(200)})

    def read(**flags):
        return read_new_cohort(cohort.variables, cohort.outcome, *load_study(new, **flags)).cohort.values

    with pytest.raises(Unsettled, match="'nyha' is 9 in 10 rows") as stop:
        read()
    (question,) = stop.value.questions
    assert np.isnan(read(**question.answers[0].settings)).sum(1).tolist() == [0, 0, 10, 0, 0]
