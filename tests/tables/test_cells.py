import pytest

from workup.errors import WorkupError
from workup.tables.cells import is_date, key, limit_of, read_number, tidy
from workup.tables.names import find, find_all


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("4,7", 4.7),
        ("0,123", 0.123),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1,234,567", 1234567),
        ("1\u202f234,5", 1234.5),
        ("1'234", 1234),
        ("−2.5", -2.5),
        ("１２．５", 12.5),
        ("1,5E-3", 0.0015),
        ("1.234E+02", 123.4),
        ("45 %", 45),
        (".7", 0.7),
    ],
)
def test_numbers_as_people_write_them(text, number):
    assert read_number(text) == number


@pytest.mark.parametrize(
    "text", ["1,234", "1.234", "10³", "1_000", "inf", "1e999", "12,34,5", "1.2.3", "½", "1" * 18]
)
def test_no_guess_at_a_doubtful_number(text):
    assert read_number(text) is None


def test_the_mark_settles_only_what_is_in_doubt():
    assert [read_number("1,234", mark) for mark in ("point", "comma")] == [1234, 1.234]
    assert read_number("4,7", "point") == 4.7


def test_limits_are_told_from_bands():
    assert [limit_of(text) for text in ("<0.01", "≥ 60", "＜5", "<b>", "40-49")] == [
        "0.01",
        "60",
        "5",
        None,
        None,
    ]


def test_spellings_share_a_key():
    assert key(" MALE. ") == key("male") == key("ｍａｌｅ")
    assert key("1.0") == key("01") == "1"
    assert key("Nu\u031b\u0303") == key("nữ")
    assert tidy("\x1b[31mred\x1b[0m\x00") == "red"


def test_dates_are_told_from_levels():
    assert all(
        map(is_date, ["2024-01-31", "31/01/24", "31.01.2024", "31 Jan 2024", "01JAN2024", "2024年1月3日"])
    )
    assert not any(map(is_date, ["decile 10", "marker10", "40-49", "120/80", "3+4"]))


def test_names_are_found_or_suggested():
    known = ["Max HR", "CHD, confirmed", "b", "B", "CD4+", "CD4-"]
    assert find_all(["max_hr", "CHD", "confirmed", "B", "cd4-"], known, "") == [
        "Max HR",
        "CHD, confirmed",
        "B",
        "CD4-",
    ]
    with pytest.raises(WorkupError, match="Did you mean 'Max HR'"):
        find("maxhrt", known, "No")
    with pytest.raises(WorkupError, match="any of"):
        find("b ", known, "No")
