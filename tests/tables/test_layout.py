"""Headers of several rows, and rows that are no patients."""

import numpy as np
import pytest

from tests.reading import cells, saved
from workup.tables.read import read_table
from workup.tables.table import Reading

_RNG = np.random.default_rng(0)
AGE, CRP = _RNG.integers(30, 90, 60), _RNG.lognormal(2, 1, 60).round(1)
ILL = _RNG.integers(2, size=60)
ROWS = [f"{i + 1},{AGE[i]},{'MF'[i % 2]},{CRP[i]},{ILL[i]}\n" for i in range(60)]
BODY, HEADER = "".join(ROWS), "no,age,sex,crp,ill\n"


def read(folder, text, **reading):
    return read_table(saved(folder, text), Reading(**reading))


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Table 1,,,,\nNo.,Patient,,Tests,Ill\n,Age,Sex,CRP,\n", "No.,Age,Sex,CRP,Ill"),
        ("STT,Đặc điểm,,CRP,Tử vong\n,Tuổi,Giới,(mg/L),\n", "STT,Tuổi,Giới,CRP,Tử vong"),
        ("序号,一般资料,一般资料,CRP,结局\n序号,年龄,性别,CRP,结局\n", "序号,年龄,性别,CRP,结局"),
        (",Mother,,Child,\nno,age,sex,age,ill\n", "no,Mother age,sex,Child age,ill"),
        ("no,Mother,,Child,\n,age,sex,age,ill\n,years,,days,\n", "no,Mother age,sex,Child age,ill"),
        ("no,Entry,,,ill\n,Patient,,Tests,\n,age,sex,crp,\n", HEADER),
        (HEADER + "1,2,3,4,5\n", HEADER),
        ("STT,Tuổi,,Bạch cầu,\n,Nam,Nữ,G/L,%\n", "STT,Tuổi Nam,Tuổi Nữ,Bạch cầu (G/L),Bạch cầu (%)"),
        ("no,age,sex,NEUT,\n,,,10^9/L,%\n", "no,age,sex,NEUT (10^9/L),NEUT (%)"),
        ("no,Liver,,CRP,\n,AST/ALT,sex,Before,After\n", "no,AST/ALT,sex,CRP Before,CRP After"),
        ("no,age,sex,Day,\n,,,1,2\n", "no,age,sex,Day 1,Day 2"),
        (HEADER + "Study number,Age at entry,Sex,C-reactive protein,Final diagnosis\n", HEADER),
        ("Study number,Age at entry,Sex,C-reactive protein,Final diagnosis\n" + HEADER, HEADER),
        ("编号,年龄,性别,C反应蛋白,结局\n" + HEADER, HEADER),
        (HEADER + ",Age at entry,,C-reactive protein,\n", HEADER),
        (HEADER + "no,Age at entry,sex,C-reactive protein,ill\n,years,,mg/L,\n", HEADER),
        (
            HEADER
            + "Number,Age?,Sex?,CRP?,Ill?\n{ImportId:a},{ImportId:b},{ImportId:c},{ImportId:d},{ImportId:e}\n",
            HEADER,
        ),
    ],
)
def test_a_header_of_several_rows(tmp_path, header, names):
    table = read(tmp_path, header + BODY)
    assert list(table.columns) == names.strip().split(",")
    np.testing.assert_array_equal(list(table.columns.values())[3].numbers, CRP)


def test_labels_and_units_are_kept_and_the_outcome_chooses_the_names(tmp_path):
    text = HEADER + "Number,Age at entry,Sex,C-reactive protein,Final diagnosis\n,years,,mg/L,\n" + BODY
    crp = read(tmp_path, text).columns["crp"]
    assert (crp.label, crp.unit) == ("C-reactive protein", "mg/L")
    assert read(tmp_path, text, outcome="final diagnosis").columns["Age at entry"].label == "age"


@pytest.mark.parametrize(
    "first", ["P0,,M,pending,", ",not done,F,not done,", "0,old,M,high,", ",old,M,high,"]
)
def test_a_first_patient_with_words_is_no_header(tmp_path, first):
    assert len(read(tmp_path, f"{HEADER}{first}\n{BODY}").rows) == 61


def summary(label, statistic, digits=2):
    return f"{label},{statistic(AGE):.{digits}f},,{statistic(CRP):.{digits}f},{statistic(ILL):.{digits}f}\n"


def sd(numbers):
    return np.std(numbers, ddof=1)


@pytest.mark.parametrize(
    "foot",
    [
        summary("平均值", np.mean) + summary("标准差", sd) + summary("合计", np.sum),
        summary("TB", np.mean, 1) + summary("ĐLC", sd, 1),
        summary("Moyenne", np.mean) + summary("Écart-type", sd) + "Source: our records\n",
        summary("n", len, 0)
        + summary("Min", np.min)
        + summary("Max", np.max)
        + summary("Q1", lambda x: np.quantile(x, 0.25)),
        summary("Max", np.max),
        summary("count", len) + summary("25%", lambda x: np.quantile(x, 0.25)),
        "Mean,59.5\n",
        "Tổng,,,,30\nTỷ lệ,,,,50%\nn (%),,30 (50%),,\n",
        summary("", np.mean) + summary("", np.median),
        "\n" + summary("", np.sum),
        "Mean ± SD,59.9 ± 16.7,,13.8 ± 9.7,\nRange,30-89,,0.5-80,\n",
        "Trung bình (ĐLC),59.9 (16.7),,13.8 (9.7),\n",
        "Summary statistics,,,,\n" + summary("Mean", np.mean),
    ],
)
@pytest.mark.parametrize("prefix", ["", "P"])
def test_summaries_are_no_patients(tmp_path, foot, prefix):
    body = "".join(prefix + row for row in ROWS)
    assert cells(saved(tmp_path, HEADER + body + foot)) == cells(saved(tmp_path, HEADER + body))


def test_a_summary_with_no_label_is_proved_by_arithmetic(tmp_path):
    body = "".join(f"{a},{c}\n" for a, c in zip(AGE, CRP, strict=True))
    foot = f"{AGE.mean()},{CRP.mean()}\n{sd(AGE):.2f},{sd(CRP):.2f}\n"
    assert len(read(tmp_path, f"age,crp\n{body}{foot}").rows) == 60
    assert len(read(tmp_path, f"age,crp\n{body}{AGE.mean():.0f},{CRP.mean():.1f}\n").rows) == 61


@pytest.mark.parametrize("last", ["Max,50,M,4.1,1", "Min,,F,,0", ",50,M,4.1,1", ",,F,,0\n61,50,M,4.1,1"])
def test_last_patients_who_look_a_little_like_summaries_are_kept(tmp_path, last):
    assert len(read(tmp_path, f"{HEADER}{BODY}{last}\n").rows) == 61 + last.count("\n")


def test_subtotals_and_headers_between_the_patients(tmp_path):
    def total(label, part):
        return f"{label},{AGE[part].sum()},,{CRP[part].sum():.1f},{ILL[part].sum()}\n"

    first, second = "".join(ROWS[:25]), "".join(ROWS[25:])
    clean = cells(saved(tmp_path, HEADER + BODY))
    for text in (
        first
        + total("Ward A total", slice(25))
        + second
        + total("小计", slice(25, 60))
        + total("合计", slice(60)),
        total("Tổng cộng", slice(60)) + BODY,
        first + HEADER + second,
    ):
        assert cells(saved(tmp_path, HEADER + text)) == clean


def test_a_total_gastrectomy_is_no_total(tmp_path):
    body = "".join(
        f"{('Total', 'Subtotal', 'Wedge', 'Wedge', 'Wedge', 'Wedge')[i % 6]},{AGE[i]},{CRP[i]}\n"
        for i in range(55)
    )
    assert len(read(tmp_path, f"resection,age,crp\n{body}").rows) == 55
