import numpy as np
import pandas as pd
import pytest

from tests.reading import cohort_with, found, prepared
from workup.audit.check import check
from workup.core.questions import Question
from workup.errors import WorkupError


def outcome_of(cells, **flags):
    repeats = -(-24 // len(cells))
    return prepared(cohort_with(len(cells) * repeats, y=list(cells) * repeats), outcome="y", **flags)


@pytest.mark.parametrize(
    ("cells", "flags", "kind", "y"),
    [
        ([1, 0], {}, "binary", [1, 0]),
        (["Y", "no", "1", "FALSE", "yes"], {}, "binary", [1, 0, 1, 0, 1]),
        ([True, False], {}, "binary", [1, 0]),
        (["Có", "không"], {}, "binary", [1, 0]),
        (["+", "-"], {}, "binary", [1, 0]),
        (["positive", "neg", "POS"], {}, "binary", [1, 0, 1]),
        (["Du\u031bo\u031bng ti\u0301nh", "am tinh"], {}, "binary", [1, 0]),
        (["阴性", "阳性"], {}, "binary", [0, 1]),
        (["Ác tính", "Lành tính"], {}, "binary", [1, 0]),
        (["alive", "dead", "Died"], {}, "binary", [0, 1, 1]),
        (["Checked", "Unchecked"], {}, "binary", [1, 0]),
        (["BB", "Bb", "bb"], {"positive": "bb"}, "binary", [0, 0, 1]),
        ([1, 0], {"positive": 0}, "binary", [0, 1]),
        (["cancer", "normal", "Cancer"], {"positive": "cancer"}, "binary", [1, 0, 1]),
        ([1, 2], {"positive": "1.0"}, "binary", [1, 0]),
        ([0, 1, 2, 3, 4], {"positive": "1,2,3,4"}, "binary", [0, 1, 1, 1, 1]),
        (["yes, severe", "well"], {"positive": "yes, severe"}, "binary", [1, 0]),
        ([10, 2, 1], {"kind": "ordinal"}, "ordinal", [2, 1, 0]),
        ([1, 2, 3], {"levels": [3, 2, 1]}, "ordinal", [2, 1, 0]),
        (["mild", "none", "severe"], {"levels": "none,mild,severe"}, "ordinal", [1, 0, 2]),
        (["flu", "cold", "covid"], {}, "categorical", [2, 0, 1]),
        ([1, 2, 9], {"levels": "1,2,9", "kind": "categorical"}, "categorical", [0, 1, 2]),
        ([0, 1, 5], {"kind": "continuous"}, "continuous", [0, 1, 5]),
        ([0.5, 1, 2], {}, "continuous", [0.5, 1, 2]),
        (range(11), {}, "continuous", list(range(11))),
    ],
)
def test_what_is_read(cells, flags, kind, y):
    cohort = outcome_of(cells, **flags).cohort
    assert (cohort.outcome.kind, cohort.y[: len(y)].tolist()) == (kind, y)


@pytest.mark.parametrize(
    ("cells", "flags", "message"),
    [
        (["cancer", "normal"], {}, "--positive"),
        (["T", "N"], {}, "--positive"),
        ([1, 2], {}, "--positive"),
        ([1, 2], {"levels": "1,2"}, "--positive"),
        ([1, 2], {"positive": 3}, "'3' is not a value of 'y', which holds '1', '2'"),
        ([1, 2], {"positive": "1,2"}, "every value"),
        ([0, 1, 2], {}, "--kind"),
        ([0, 1, 2], {"kind": "binary"}, "--positive"),
        ([0, 1, 2], {"kind": "ordinal", "positive": 1}, "only one"),
        ([0, 1, 9], {"positive": 1}, "--missing y=9"),
        (["none", "mild", "severe"], {"kind": "ordinal"}, "--levels"),
        (["none", "mild", "severe"], {"levels": "none,mild"}, "rows 3, 6.*'severe' is not among"),
        (["yes", "no", "yse"], {}, "something else"),
        (["a", "b", "c"], {"kind": "continuous"}, "rows 1, 4.*not a number"),
        ([*"01" * 20, "l"], {"positive": 1}, "row 41.*'l' is not a number"),
        ([1], {}, "same outcome"),
        (["Y", "yes"], {}, "same outcome"),
        (["?"], {}, "missing in every row"),
        (range(51), {"kind": "categorical"}, "more than 50 levels"),
    ],
)
def test_what_is_asked(cells, flags, message):
    with pytest.raises(WorkupError, match=message):
        outcome_of(cells, **flags)


@pytest.mark.parametrize("cells", [["cancer", "normal"], [0, 1, 2], ["yes", "no", "maybe"]])
def test_each_answer_to_a_doubt_settles_it(cells):
    data = pd.DataFrame(cohort_with(24, y=cells * (24 // len(cells))))
    (question,) = (one for one in check(data, outcome="y").findings if isinstance(one, Question))
    cohorts = [prepared(data, outcome="y", **answer.settings).cohort for answer in question.answers]
    assert len({(one.outcome.kind, one.outcome.levels) for one in cohorts}) == len(question.answers) > 1


def test_rows_without_an_outcome_are_counted():
    result = outcome_of([0, 1, None, -9])
    assert result.cohort.y.tolist() == [0, 1] * 6
    (finding,) = (one for one in result.findings if one.code == "no-outcome")
    assert finding.message.startswith("Left out for having no outcome: 12 rows. That is 50% of 24.")


def test_no_class_is_dropped_for_being_rare():
    result = outcome_of(np.repeat(range(5), [80, 60, 40, 6, 3]).tolist(), kind="ordinal")
    assert np.bincount(result.cohort.y.astype(int)).tolist() == [80, 60, 40, 6, 3]
    assert found(result, "rare-class") == {"y"}


def test_only_an_ordered_categorical_gives_the_order():
    grades = pd.Categorical(["mild", "none", "severe"] * 8, ["none", "mild", "severe"], ordered=True)
    result = prepared(pd.DataFrame(cohort_with(24, y=grades)), outcome="y")
    assert (result.cohort.outcome.kind, result.cohort.outcome.levels) == (
        "ordinal",
        ("none", "mild", "severe"),
    )
    with pytest.raises(WorkupError, match="--levels"):
        prepared(pd.DataFrame(cohort_with(24, y=grades.as_unordered())), outcome="y", kind="ordinal")
