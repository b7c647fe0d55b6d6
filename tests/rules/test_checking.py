import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

import workup
from tests.rules.making import COMPLETE, bound_from, random_rules
from workup.rules.engine import infer
from workup.rules.parse import parse_rules
from workup.rules.regions import Regions, inside, outline, overlap


def rules(*bodies):
    return parse_rules("\n".join(f"rule R{i}: if {body}" for i, body in enumerate(bodies, 1)))


@pytest.mark.parametrize(
    ("bodies", "expected"),
    [
        (["a > 1 then d", "b > 1 then d"], []),
        (["a > 1 and b < 2 then d (50%)", "2 > b and not a <= 1 then d (40%)"], ["2 warning duplicate"]),
        (["a > 1 then d", "a > 2 and b > 0 then d (40%)"], ["2 warning subsumed"]),
        (["a > 2 then d (40%)", "a > 1 then d (40%)"], ["1 note subsumed"]),
        (["a > 1 then f (50%)", "f then d", "a > 2 then d"], ["3 note subsumed"]),
        (["a > 1 then d (50%)", "a > 1 then not d (20%)"], ["2 warning contradictory"]),
        (["a > 1 then d (50%)", "a > 1 and b > 1 then not d (80%)"], ["2 note contradictory"]),
        (["a > 1 then d", "b > 1 then not d"], ["2 warning contradictory"]),
        (["a > 1 then d", "a <= 1 then not d"], []),
        (['a > 1 then d = "x"', 'b > 1 then d = "y"'], ["2 warning contradictory"]),
        (["a > 60 and a < 40 then d"], ["1 warning never-holds"]),
        (['c = "x" and c = "y" then d'], ["1 warning never-holds"]),
        (["a >= 30 then f", "f and a < 25 then d"], ["2 warning never-holds"]),
        (["a >= 30 then not f", "f then d"], ["1 warning never-holds"]),
        (['c != "x" or c != "y" then d'], ["1 warning always-holds"]),
        (["a > 1 then obese", "obese or obes then d"], ["2 warning undefined-fact"]),
        (["a > 1 then f", "b > 1 then d"], ["1 warning unused-fact"]),
        (["a > 1 or a > 2 and b > 0 then d (50%)", "a > 1 then d (40%)"], ["2 warning duplicate"]),
        (
            ["a > 0 then d (9%)", "a > 1 then d", "a > 2 then d (9%)"],
            ["2 note subsumed", "3 warning subsumed"],
        ),
        (["f then g", "g then f", "g then d"], ["1 error cycle"]),
    ],
)
def test_faults_are_found_without_data(bodies, expected):
    problems = workup.check_rules(rules(*bodies), outcome="d").problems
    assert [f"{p.place.line} {p.severity} {p.code}" for p in problems] == expected


@pytest.mark.parametrize("seed", range(30))
def test_what_is_proved_of_conditions_is_true_of_every_patient(seed):
    bound = bound_from(random_rules(seed)[1])
    regions, holds = Regions(bound), infer(bound, COMPLETE).states == 1
    proved = [(regions.of(rule.condition), row) for rule, row in zip(bound.rules, holds, strict=True)]
    proved += [(regions.of(rule.condition, True), ~row) for rule, row in zip(bound.rules, holds, strict=True)]
    proved = [(region, row) for region, row in proved if region is not None]
    assert proved
    for one, rows in proved:
        for other, other_rows in proved:
            assert not inside(one, other) or (rows <= other_rows).all()
            assert not (one and inside(one, other) and inside(other, one)) or outline(one) == outline(other)
            assert overlap(one, other) or not (rows & other_rows).any()


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=120)
    y = x + rng.normal(size=120)
    return pl.DataFrame(
        {"x": np.where(rng.random(120) < 0.1, np.nan, x), "noise": rng.normal(size=120), "y": y}
    )


def sides(table):
    x, y = table["x"].to_numpy(), table["y"].to_numpy()
    return y[x > 0.3], y[x <= 0.3]


def test_the_interval_for_shares_is_newcombes(table):
    table = table.with_columns((pl.col("y") > 0).cast(int))
    (rule,) = workup.check_rules(rules("x > 0.3 then y"), table).rules
    fired, rest = sides(table)
    expected = confint_proportions_2indep(fired.sum(), len(fired), rest.sum(), len(rest), method="newcomb")
    assert (rule.support[0].low, rule.support[0].high) == pytest.approx(expected)
    assert (rule.fires, rule.does_not_fire, rule.unknown) == (
        len(fired),
        len(rest),
        table["x"].is_nan().sum(),
    )


def test_the_interval_for_means_is_welchs(table):
    (test,) = workup.check_rules(rules("x > 0.3 then y"), table).rules[0].support
    expected = stats.ttest_ind(*sides(table), equal_var=False).confidence_interval()
    assert (test.low, test.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("y", [pl.col("y"), (pl.col("y") > 0).cast(int)])
def test_repeated_visits_do_not_narrow_the_interval(table, y):
    table = table.with_columns(y, who=pl.int_range(120))
    visits = pl.concat([table.with_columns(pl.col("noise") + visit) for visit in range(3)])
    once, thrice = (
        workup.check_rules(rules("x > 0.3 then y"), data, patient="who").rules[0] for data in (table, visits)
    )
    assert thrice.fires == 3 * once.fires
    assert thrice.support[0].low == pytest.approx(once.support[0].low)


def test_a_rule_is_judged_by_the_way_that_it_pushes_the_outcome(table):
    knowledge = rules(
        "x < 0 then low",
        "not low then y (50%)",
        "x > 0.5 then not y (50%)",
        "noise > 0 then y (9%)",
        "x > 9 then y",
    )
    verdicts = [rule.support[0].verdict for rule in workup.check_rules(knowledge, table).rules]
    assert verdicts == ["supported", "supported", "contradicted", "inconclusive", "untested"]


def test_counts_do_not_depend_on_how_the_rows_are_cut(table, monkeypatch):
    knowledge, table = rules(*(f"x > {i / 9} then y (9%)" for i in range(11))), table.head(117)
    whole = workup.check_rules(knowledge, table).to_json(), workup.run_rules(knowledge, table).table()
    monkeypatch.setattr("workup.rules.engine._MOST_NUMBERS", 64)
    assert workup.check_rules(knowledge, table).to_json() == whole[0]
    assert workup.run_rules(knowledge, table).table().equals(whole[1])
    expected = [", ".join(f"R{i + 1}" for i in range(11) if x > i / 9) or None for x in table["x"]]
    assert whole[1]["fired"].to_list() == expected


def test_a_level_written_as_a_conclusion_is_an_error_and_a_fit_tells_of_idle_rules(table, tmp_path):
    table = table.with_columns(y=pl.when(pl.col("y") > 0).then(pl.lit("Ill")).otherwise(pl.lit("Normal")))
    (error,) = workup.check_rules(rules("x > 0 then y", "x > 1 then ill"), table, positive="Ill").errors
    assert (error.place.line, error.fix) == (2, 'y = "Ill"')
    (tmp_path / "a.rules").write_text("rule A: if x > 0 then y\nrule B: if x > 1 then frail")
    flags = {"outcome": "y", "positive": "Ill", "model": "rules", "validation": "none"}
    findings = workup.fit(table, rules=tmp_path / "a.rules", **flags).findings
    assert any("No condition uses 'frail'" in finding.message for finding in findings)


def test_a_rule_on_an_empty_column_is_not_blamed_on_its_units(table):
    checked = workup.check_rules(rules("x > 0 then y", "noise > 0 then y (9%)"), table, ignore="noise")
    assert [problem.code for problem in checked.problems] == ["set-aside"]


def test_an_outcome_coded_in_reverse_contradicts_the_rules(shared):
    knowledge = rules(
        "exang then target (70%)", "oldpeak >= 1 then target (70%)", "ca >= 1 then target (80%)"
    )
    data = shared / "data/studies/heart_kaggle.csv"
    for positive, verdict in ((None, "contradicted"), (0, "supported")):
        checked = workup.check_rules(knowledge, data, positive=positive)
        assert [rule.support[0].verdict for rule in checked.rules] == [verdict] * 3
