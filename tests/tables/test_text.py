import csv
import io
import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reading import cells, saved
from workup.core.questions import Unsettled
from workup.errors import WorkupError
from workup.tables import text as text_module
from workup.tables.cells import number_text
from workup.tables.read import read_table
from workup.tables.table import Reading

CLEAN = {"age": ["61", "45", "70"], "crp": ["4.7", "", "12"], "sex": ["m", "f", "m"]}
BODY = "age,crp,sex\n61,4.7,m\n45,,f\n70,12,m\n"


@pytest.mark.parametrize(
    "text",
    [
        "age;crp;sex\n61;4,7;m\n45;?;f\n70;12;m",
        "\ufeff" + BODY.replace("\n", "\r\n"),
        BODY.replace("\n", "\r"),
        "age   crp\tsex\n 61  4.7 m\n45 NA f \n70 12 m\n",
        'age , crp, "sex"\n61 , 4.7, "m"\n45, #DIV/0!, f \n70, 12, m\n',
        "Clinic A, 2024\nExported by the laboratory\n\n" + BODY,
        "sep=,\n" + BODY,
        "Basics,Tests,\nage,crp,sex\nyears,mg/L,\n61,4.7,m\n45,.,f\n70,12,m\n",
        ",age,,crp,sex,\n,,,,,\n,61,,4.7,m,\n\n  \n,45,,n/a,f,\n,70,,12,m,\n,,,,,\n",
        BODY + "Mean,8.35,\n",
        BODY + "\nSource: the clinic's own records\n",
        "| age | crp | sex |\n|---|---|---|\n| 61 | 4.7 | m |\n| 45 | | f |\n| 70 | 12 | m |\n",
    ],
)
def test_a_file_as_saved_reads_as_the_clean_one(tmp_path, text):
    assert cells(saved(tmp_path, text)) == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("61,4.7,m\n45,3,f\n", "(?s)no header.*--header-row 1.*--columns .v1,v2,v3"),
        ("Ann,61,f\nBob,45,m\nCy,50,m\n", "no header"),
        ("yes,no\nno,no\nyes,yes\n", "no header"),
        ("age,crp,age\n1,2,3\n", "'age' heads columns 1 and 3.*--columns"),
        (BODY + "50,3,7,m\n", "row 5 has 4 cells"),
        (BODY + "50,m\n61,2,f\n", "row 5 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "row 3 has 2 cells"),
        (BODY + '50,3,"m\n61,2,f\n62,2,"f\n', "row 5 has a quotation mark"),
        (BODY + '50,3,"m\n61,2,f\n', "row 5 has a quotation mark"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(WorkupError, match=message):
        cells(saved(tmp_path, text))


def test_flags_settle_the_header(tmp_path):
    assert cells(saved(tmp_path, BODY.partition("\n")[2]), columns=tuple(CLEAN)) == CLEAN
    assert cells(saved(tmp_path, BODY.replace("sex", "age")), columns=tuple(CLEAN)) == CLEAN
    assert cells(saved(tmp_path, "1,2\n5,6\n"), header_row=1) == {"1": ["5"], "2": ["6"]}
    with pytest.raises(WorkupError, match=r"2 names, but data\.csv has 3 columns"):
        cells(saved(tmp_path, BODY), columns=("a", "b"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_states_the_encoding(tmp_path, encoding):
    path = saved(tmp_path, "\ufeffTuổi\t上\r\n61\t1\r\n", encoding=encoding)
    assert cells(path) == cells(path, encoding="gbk") == {"Tuổi": ["61"], "上": ["1"]}


def test_an_encoding_is_asked_for_and_never_guessed(tmp_path):
    text = "Creatinine (µmol/L),y\n80,1\n"
    with pytest.raises(Unsettled, match="--encoding cp1252"):
        cells(saved(tmp_path, text, encoding="cp1252"))
    assert cells(tmp_path / "data.csv", encoding="cp1252") == cells(
        saved(tmp_path, text, encoding="utf-8-sig")
    )
    with pytest.raises(WorkupError, match="no --encoding 'hex'"):
        cells(tmp_path / "data.csv", encoding="hex")


@pytest.mark.parametrize(
    ("text", "reading", "expected"),
    [
        ('n,x\n"1,234",2.5\n', {}, "1234"),
        ("n;x\n1,234;2,5\n", {}, "1.234"),
        ("n;x\n1.234;2,5\n", {}, "1234"),
        ("n;x\n1.234;2.5\n", {}, "1.234"),
        ("n,x\n1.234,2\n", {}, "1.234"),
        ('n,x\n"1,234",2\n', {"decimal": "comma"}, "1.234"),
        ("n\tx\n1.234\t2\n", {"decimal": "comma"}, "1234"),
    ],
)
def test_other_cells_show_the_decimal_mark(tmp_path, text, reading, expected):
    column = read_table(saved(tmp_path, text), Reading(**reading)).columns["n"]
    assert column.numbers.tolist() == [float(expected)]


def test_long_record_numbers_stay_apart(tmp_path):
    numbers = ["110101199003070011", "110101199003070012"]
    assert cells(saved(tmp_path, f"id,y\n{numbers[0]},0\n{numbers[1]},1\n"))["id"] == numbers


def test_sparse_patients_at_the_foot_are_kept(tmp_path):
    rows = "".join(f"P{i},{i},{i},{i},{i}\n" for i in range(60))
    assert len(cells(saved(tmp_path, f"id,a,b,c,d\n{rows},5,,,\nP61,,,,\n"))["a"]) == 62


def test_a_level_that_first_appears_late_is_kept(tmp_path):
    column = read_table(saved(tmp_path, "s,n\n" + "a,1\nb,2\n" * 60_000 + "c,3\n"), Reading()).columns["s"]
    assert (column.texts, np.bincount(column.codes).tolist()) == (["a", "b", "c"], [60_000, 60_000, 1])


def test_blocks_agree_whichever_way_each_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(text_module, "BLOCK", 30_000)
    numbers = np.random.default_rng(0).normal(50, 20, 12_000).round(3)
    rows = [[number_text(x), "ab"[i % 2], str(i)] for i, x in enumerate(numbers)]
    expected = dict(zip("xsn", map(list, zip(*rows, strict=True)), strict=True))
    rows[3000][0], expected["x"][3000] = "n/a", ""
    rows[5000][0] = expected["x"][5000] = "typo"
    rows[7000][1], expected["s"][7000] = '"two\nlines, with ""quotes"""', 'two lines, with "quotes"'
    rows[9000][1] = expected["s"][9000] = 'six 6" tall'
    rows.insert(10_000, [])
    path = saved(tmp_path, "x,s,n\n" + "\n".join(map(",".join, rows)))
    assert cells(path) == expected
    assert read_table(path, Reading()).rows[[0, 5000, -1]].tolist() == [2, 5002, 12_002]


NAMES = ["age", "CHD, confirmed", "LDL [mmol/L]", "Tuổi bệnh", "淋巴细胞(%)", "a;b", 'so-called "x"', "=sum"]
LEVELS = ["male", "nữ giới", "男", "typical angina", "a, b", 'say "ah"', "x;y", "+"]
NUMBERS = st.one_of(st.integers(-(10**7), 10**7), st.integers(-(10**8), 10**8).map(lambda n: n / 1000))


@settings(max_examples=150)
@given(st.data())
def test_a_random_table_survives_a_random_dialect(tmp_path_factory, data):
    draw = data.draw
    header = ["first", *draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5, unique=True))]
    count = draw(st.integers(1, 12))
    kinds = [draw(st.sampled_from([NUMBERS, st.sampled_from(LEVELS)])) for _ in header[1:]]
    # The first column shows which mark is the decimal one.
    rows = [[index + 0.5, *(draw(st.none() | kind) for kind in kinds)] for index in range(count)]
    point, group = draw(st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", " ")]))
    gap, pad = draw(st.sampled_from(["", "NA", "?", "n/a", ".", "#N/A"])), draw(st.sampled_from(["", " "]))

    def written(cell):
        if cell is None or isinstance(cell, str):
            return (cell or gap) + pad
        return f"{cell:,}".translate({ord("."): point, ord(","): group}) + pad

    file = io.StringIO()
    csv.writer(
        file,
        delimiter=draw(st.sampled_from(",;\t|")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows(
        [*draw(st.sampled_from([[], [["Ward 5"], []]])), header, *([*map(written, row)] for row in rows)]
    )
    text = unicodedata.normalize(draw(st.sampled_from(["NFC", "NFD"])), file.getvalue())
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030"]))
    path = saved(tmp_path_factory.getbasetemp(), text, "dialect.csv", encoding)
    assert cells(path, encoding=None if encoding.startswith("utf") else encoding) == {
        name: [cell or "" if cell is None or isinstance(cell, str) else number_text(cell) for cell in column]
        for name, column in zip(header, zip(*rows, strict=True), strict=True)
    }


def test_a_cell_is_read_alike_in_a_long_column_and_a_short_one():
    odd = [
        "5.",
        " .5",
        "+7",
        "4,7",
        "1.234",
        "1e20",
        "1E-3",
        "inf",
        "NaN",
        "<0.5",
        "1_0",
        "0x1F",
        "9" * 16,
        "１２",
        None,
    ]
    short, long = (cells(pl.DataFrame({"x": odd * times}), decimal="point")["x"] for times in (1, 200))
    assert long == short * 200
