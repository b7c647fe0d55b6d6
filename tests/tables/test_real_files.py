"""Files as researchers saved them, against the readings that come with them."""

from collections import Counter

import pytest

from tests.reading import cells, found, prepared
from workup.errors import WorkupError

FILES = [
    ("electric.sav", {}, (240, 13),
     {"CASEID": "13", "AGE": "40", "CHOL58": "321", "DAYOFWK": "", "FAMHXCVR": "Y"},
     {("EDUYR", ""): 28, ("DAYOFWK", ""): 130, ("CHD", "1"): 120}),
    ("indomethacin_trial.dta", {}, (602, 35), {"id": "1001", "site": "1", "age": "26", "outcome": "1"}, {}),
    ("GHB_L.XPT", {}, (7199, 3), {"SEQN": "130378", "LBXGH": "5.6"},
     {("LBXGH", ""): 484, ("WTPH2YR", "0"): 449}),
    ("CTG.xls", {"sheet": "Raw Data"}, (2126, 40), {"FileName": "Variab10.txt", "LB": "120", "ASTV": "73"},
     {("NSP", "1"): 1655, ("NSP", "2"): 295, ("NSP", "3"): 176}),
    ("CTG.xls", {"sheet": "Data", "columns": tuple(f"c{i}" for i in range(42))}, (2126, 42), {"c9": "120"},
     {("c41", "3"): 176}),
    ("zalizadeh.xlsx", {}, (303, 56), {"Age": "53", "Weight": "90", "Sex": "Male"}, {("Cath", "Cad"): 216}),
    ("wuhan_covid_zh.xlsx", {}, (757, 8), {"PATIENT_ID": "1", "淋巴细胞(%)": "28"}, {("PATIENT_ID", ""): 0}),
    ("tianchi_checkup_gbk.csv", {"encoding": "gbk"}, (1000, 41), {"id": "5733", "性别": "男", "年龄": "54"},
     {("性别", "女"): 548}),
    ("scleroderma_semicolon.csv", {}, (389, 41), {"Id": "N1", "DLNO": "184.5", "KCO": "6.376811594"},
     {("Type", "L"): 198, ("Type", "D"): 141}),
    ("acute_inflammations_utf16.data", {"columns": tuple("abcdefgh")}, (120, 8),
     {"a": "35.5", "b": "no", "c": "yes"}, {}),
]  # fmt: skip


@pytest.mark.parametrize(("name", "reading", "shape", "first", "counts"), FILES)
def test_the_right_reading(shared, name, reading, shape, first, counts):
    read = cells(shared / "data/awkward" / name, **reading)
    assert (len(next(iter(read.values()))), len(read)) == shape
    assert {column: read[column][0] for column in first} == first
    assert {(column, cell): Counter(read[column])[cell] for column, cell in counts} == counts


@pytest.mark.parametrize(
    ("name", "reading", "message"),
    [
        ("CTG.xls", {}, "--sheet"),
        ("CTG.xls", {"sheet": "Data"}, "42 names with --columns"),
        ("tianchi_checkup_gbk.csv", {}, "--encoding"),
        ("acute_inflammations_utf16.data", {}, "--columns .*Name the 8 columns"),
        ("acath_biff2.xls", {}, "Excel 2.*save it again"),
    ],
)
def test_the_message_asks_for_what_is_needed(shared, name, reading, message):
    with pytest.raises(WorkupError, match=message):
        cells(shared / "data/awkward" / name, **reading)


def test_merged_numbers_group_a_patients_rows(shared):
    result = prepared(shared / "data/awkward/wuhan_covid_zh.xlsx", outcome="出院方式")
    cohort = result.cohort
    assert (cohort.n_patients, len(set(cohort.patients[cohort.y == 1]))) == (110, 13)
    assert found(result, "identifier") == {"PATIENT_ID", "RE_DATE", "入院时间", "出院时间"}


def test_the_kind_of_event_gives_the_event_away(shared):
    with pytest.raises(WorkupError, match="straight from 'FIRSTCHD'"):
        prepared(shared / "data/awkward/electric.sav", outcome="CHD")
