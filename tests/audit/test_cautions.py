import numpy as np
import pytest
from scipy import stats

from tests.reading import cohort_with, found, names, prepared
from workup.audit.cautions import chance_of_shares, patients_needed


def test_an_ordinary_cohort_raises_no_alarm():
    rng = np.random.default_rng(0)
    columns = {"crp": rng.lognormal(2, 1.2, 3000), "visits": rng.poisson(2, 3000), "sex": ["m", "f"] * 1500}
    assert [finding.code for finding in prepared(cohort_with(3000, **columns), outcome="y").findings] == [
        "outcome"
    ]


def test_constant_and_empty_columns_are_set_aside():
    result = prepared(cohort_with(sex=["F"] * 200, dose=[5] * 200, test=[None] * 200), outcome="y")
    assert (names(result), found(result, "constant"), found(result, "nearly-empty")) == (
        ["u", "v"],
        {"sex", "dose"},
        {"test"},
    )


def test_collinear_columns_are_named_and_kept():
    data = cohort_with(w=np.random.default_rng(5).normal(size=200))
    for extra, expected in (
        (data["u"] + 2 * data["v"], {"u", "v", "x"}),
        (data["u"] + data["w"] / 20, {"u", "w", "x"}),
        (data["u"].round(1), {"u", "x"}),
    ):
        result = prepared(data | {"x": extra}, outcome="y")
        assert (found(result, "collinear"), len(names(result))) == (expected, 4)


def test_outliers_other_units_and_rare_levels_are_reported():
    rng = np.random.default_rng(0)
    columns = {
        "marker": np.append(rng.normal(10, 1, 199), 100),
        "sbp": np.append(rng.integers(100, 170, 198), [16, 17.5]),
        "pain": ["none", "some"] * 99 + ["nome", "none"],
    }
    result = prepared(cohort_with(**columns), outcome="y")
    assert [found(result, code) for code in ("outlier", "unit", "rare-level")] == [
        {"marker"},
        {"sbp"},
        {"pain"},
    ]
    assert not np.isnan(result.cohort.values).any()


def test_a_stated_unit_that_does_not_fit_is_reported_and_no_value_lost():
    result = prepared(cohort_with(**{"chol (mg/dL)": np.linspace(3, 8, 200)}), outcome="y")
    assert (found(result, "unit"), np.isnan(result.cohort.values).any()) == ({"chol (mg/dL)"}, False)


def test_gaps_that_track_the_outcome_or_the_centre():
    data, site = cohort_with(400), np.arange(400) % 4
    data["u"] = np.where((data["y"] == 0) & (np.arange(400) % 3 > 0), np.nan, data["u"])
    data["v"] = np.where(site == 3, np.nan, data["v"])
    # Without a third predictor, the rows that lack both would be left out.
    data["w"] = np.random.default_rng(1).normal(size=400)
    result = prepared(data | {"site": site}, outcome="y", centre="site")
    assert (found(result, "missing-by-outcome"), found(result, "missing-by-centre")) == ({"u"}, {"v"})
    assert names(result) == ["u", "v", "w"]


@pytest.mark.parametrize(("counts", "sizes"), [([10, 28], [100, 100]), ([5, 20, 12, 22], [60, 80, 90, 70])])
def test_the_test_of_shares_is_close_to_scipys(counts, sizes):
    counts, sizes = np.array(counts), np.array(sizes)
    expected = stats.chi2_contingency([counts, sizes - counts], correction=False).pvalue
    assert chance_of_shares(counts, sizes) == pytest.approx(expected, rel=0.2)


def test_the_sample_size_counts_parameters_not_columns():
    result = prepared(
        cohort_with(pain=list("abcd") * 50, y=[0, 1, 1, 0, 1] * 20 + [0, 1, 0, 0, 1] * 20), outcome="y"
    )
    # At a prevalence of one half, shrinkage of 0.9 needs 375 patients and the overall risk 385.
    assert patients_needed(result.cohort) == (385, 5)
    assert "385 patients" in next(f.message for f in result.findings if f.code == "sample-size")


def test_each_set_of_dependent_columns_is_told_apart():
    a, b, arm = np.random.default_rng(1).integers(2, size=(3, 200))
    result = prepared(cohort_with(a=a, b=b, total=a + b, arm=arm, placebo=1 - arm), outcome="y")
    sets = [finding.columns for finding in result.findings if finding.code == "collinear"]
    assert sets == [("a", "b", "total"), ("arm", "placebo")]


def test_a_hospital_used_as_a_predictor_is_pointed_out():
    data = cohort_with(site=["A", "B"] * 100)
    assert found(prepared(data, outcome="y"), "centre") == {"site"}
    assert not any(
        found(prepared(data, outcome="y", **{flag: "site"}), "centre") for flag in ("centre", "keep")
    )
