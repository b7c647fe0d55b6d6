"""What would flatter a model is asked about, all at once, and every answer lets the work go on."""

import numpy as np
import pandas as pd
import pytest

import workup
from tests.reading import cohort_with, found, names, prepared, values
from workup.core.questions import Unsettled
from workup.study.file import with_answer

RNG = np.random.default_rng(0)
EVENT, LOST = RNG.exponential(900, 400), RNG.uniform(100, 1500, 400)
TIME, DIED = np.minimum(EVENT, LOST).round(), (EVENT < LOST) * 1


def asked(table, **flags):
    return {
        one.columns[0]: one.code for one in workup.check(pd.DataFrame(table), outcome="y", **flags).questions
    }


@pytest.mark.parametrize(
    "header",
    [
        "days",
        "time",
        "futime",
        "OS_months",
        "Follow-up (d)",
        "rfstime",
        "t",
        "Thời gian theo dõi",
        "随访时间",
        "days_in_study",
        "PFS_m",
        "pyears",
        "last_contact",
    ],
)
def test_follow_up_time_is_a_question(header):
    table = cohort_with(400, y=DIED, **{header: TIME})
    assert asked(table) == {header: "follow-up-time"}
    assert not asked(table, ignore=header)
    assert found(prepared(table, outcome="y", keep=header), "follow-up-time") == {header}


def test_follow_up_that_ends_with_the_study_is_known_under_any_header():
    time = np.minimum(np.minimum(EVENT, 2 * LOST), 730).round()
    assert asked(cohort_with(400, y=(EVENT.round() == time) * 1, q=time)) == {"q": "follow-up-time"}


def test_other_times_and_ceilings_are_not():
    rng = np.random.default_rng(1)
    columns = {
        "weeks": rng.integers(26, 42, 400) - 2 * DIED,
        "year": rng.integers(1990, 2010, 400) - 3 * DIED,
        "days since onset": TIME,
        "prothrombin time": rng.normal(13, 2, 400) - DIED,
        "fever_days": rng.poisson(4 + 2 * DIED),
        "spo2": np.minimum(rng.normal(99, 5, 400) - 6 * DIED, 100).round(),
    }
    assert not asked(cohort_with(400, y=DIED, **columns))


def test_a_number_that_nearly_tells_the_outcome_is_a_question():
    rng = np.random.default_rng(1)
    marker, slips = rng.normal(6.2, 1, 500).round(1), rng.random(500) < 0.008
    for y in (
        (marker >= 6.5) ^ slips,
        (np.abs(marker - 6.2) > 1) ^ slips,
        marker * 18 + rng.normal(0, 1, 500),
    ):
        assert asked(cohort_with(500, y=y, marker=marker)) == {"marker": "outcome-leak"}
    grades = np.where(slips, 0, np.digitize(marker, [5.7, 6.5]))
    assert asked(cohort_with(500, y=grades, marker=marker), kind="ordinal") == {"marker": "outcome-leak"}
    y = rng.integers(2, size=500)
    assert not asked(cohort_with(500, y=y, excellent=rng.normal(3 * y)))


def test_rounding_that_goes_with_the_outcome_erases_nothing():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.4
    true = rng.normal(120 + 7 * y, 15)
    pressure = np.where(rng.random(3000) < np.where(y, 0.1, 0.7), true.round(-1), true.round())
    assert (
        values(prepared(cohort_with(3000, y=y, sbp=pressure), outcome="y"), "sbp").tolist()
        == pressure.tolist()
    )


def test_a_pile_in_one_class_alone_is_a_question():
    table = cohort_with(600)
    true = np.random.default_rng(1).normal(133 + 6 * table["y"], 15).round()
    fill = np.median(true[table["y"] == 0]).round()
    table["marker"] = np.where((table["y"] == 0) & (np.arange(600) % 2 == 0), fill, true)
    assert asked(table) == {"marker": "outcome-leak"}
    assert not np.isnan(values(prepared(table, outcome="y", answer="marker=measured"), "marker")).any()
    gaps = np.isnan(values(prepared(table, outcome="y", answer="marker=filled"), "marker"))
    assert gaps.tolist() == (table["marker"] == fill).tolist()


def test_every_question_comes_at_once_and_the_answers_are_kept(tmp_path):
    table = cohort_with(400, y=np.where(DIED, "dead", "left"), days=TIME, **{"cause, coded": DIED * 3 + 2})
    pd.DataFrame(table).to_csv(tmp_path / "a.csv", index=False)
    flags = {"outcome": "y", "model": "regression", "validation": "none"}
    with pytest.raises(Unsettled) as raised:
        workup.fit(tmp_path / "a.csv", **flags)
    assert {one.columns[0] for one in raised.value.questions} == {"y", "days", "cause, coded"}
    for question in raised.value.questions:
        assert all(answer.flags in str(raised.value) for answer in question.answers)
        flags = with_answer(flags, question.answers[0].settings)
    workup.fit(tmp_path / "a.csv", **flags).save(tmp_path / "out")
    assert names(prepared(tmp_path / "out/study.toml")) == ["u", "v"]
    assert "looks like follow-up time, and is left out" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("header", "people"),
    [
        *(
            (header, [f"Zork Quux{letter}" for letter in "abcdefgh"])
            for header in (
                "Pt name",
                "name of patient",
                "Tên bệnh nhân",
                "Họ tên BN",
                "患者",
                "mother's name",
            )
        ),
        (
            "c1",
            [
                f"{family} Thị {given}"
                for family in ("Nguyễn", "Trần")
                for given in ("An", "Bình", "Cúc", "Hà")
            ],
        ),
        ("c1", [family + given for family in "王李张刘" for given in ("伟", "秀英")]),
        (
            "c1",
            [
                f"{family}, {given}"
                for family in ("Smith", "Quux")
                for given in ("Mary", "John", "Zork", "Anna")
            ],
        ),
    ],
)
def test_names_are_never_stored(header, people):
    result = prepared(cohort_with(200, **{header: people * 25}), outcome="y")
    assert not any(name in repr((result.findings, result.study, result.cohort.variables)) for name in people)


def test_words_that_are_no_names_stay():
    columns = {
        "patient": ["inpatient", "outpatient"] * 60,
        "drug name": ["Aspirin", "Heparin", "Warfarin"] * 40,
        "诊断": ["高血压", "肺炎", "黄疸", "白血病", "胃癌", "糖尿病"] * 20,
        "nghề": ["Lao động", "Hưu trí", "Nội trợ", "Học sinh", "Cán bộ", "Lái xe"] * 20,
    }
    assert names(prepared(cohort_with(120, **columns), outcome="y"))[2:] == list(columns)


def test_a_name_that_strayed_into_categories_is_pooled():
    for name in ("Mary Jones", "Nguyễn Văn An", "王秀英"):
        result = prepared(cohort_with(200, referral=[name, *["GP", "ED"] * 99, "GP"]), outcome="y")
        assert set(result.cohort.variables[-1].levels) == {"GP", "ED", "(any other)"}
        assert name not in repr((result.findings, result.study, result.cohort.variables))


@pytest.mark.parametrize("rule", [np.logical_or, np.logical_and])
def test_the_parts_of_a_composite_outcome_are_a_question(rule):
    rng = np.random.default_rng(0)
    stroke, glucose = rng.random(500) < 0.4, rng.normal(6.5, 1, 500).round(1)
    table = cohort_with(500, y=rule(stroke, glucose >= 7), stroke=stroke, glucose=glucose)
    (question,) = workup.check(pd.DataFrame(table), outcome="y").questions
    assert set(question.columns) == {"stroke", "glucose"}
    for answer in question.answers:
        assert not asked(table, **answer.settings)


def test_gaps_filled_within_subgroups_of_the_outcome():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        cohort_with(600, band=rng.integers(6, size=600), crp=rng.lognormal(2, 1, 600).round(1))
    )
    gaps = rng.random(600) < 0.4
    table["crp"] = (
        table["crp"].mask(gaps).groupby([table["y"], table["band"]]).transform(lambda x: x.fillna(x.mean()))
    )
    assert np.isnan(values(prepared(table, outcome="y"), "crp"))[gaps].mean() > 0.9


def test_a_saturation_of_99_is_not_erased_by_another_columns_code():
    rng = np.random.default_rng(0)
    columns = {"nyha": rng.choice([1, 2, 3, 4, 99], 600), "spo2": rng.choice([90, 92, 94, 95, 99], 600)}
    assert asked(cohort_with(600, **columns)) == {"spo2": "possible-code"}
