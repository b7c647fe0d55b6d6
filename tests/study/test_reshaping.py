"""REDCap's exports and long tables, in training and with a model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import workup
from tests.reading import cells, names, prepared, saved
from workup.core.questions import Unsettled, objections_among
from workup.study.reshaping.reshape import read_reshaped
from workup.tables.table import Reading

_RNG = np.random.default_rng(0)
COUNT = 80
WIDE = pd.DataFrame(
    {
        "patient_id": np.arange(101, 101 + COUNT),
        "age": _RNG.integers(30, 90, COUNT),
        "ill": _RNG.integers(2, size=COUNT),
        "CRP": _RNG.lognormal(2, 1, COUNT).round(1),
        "Sodium": _RNG.normal(140, 3, COUNT).round(),
    }
)
LONG = WIDE.melt(["patient_id", "age", "ill"], var_name="test")
QUICK = {"outcome": "ill", "model": "regression", "validation": "none"}


def questions(data, **reading):
    return objections_among(read_reshaped(data, Reading(**reading)).findings)


@pytest.mark.parametrize(
    "headers",
    [
        ("patient_id", "test", "value"),
        ("Mã BN", "Tên xét nghiệm", "Kết quả"),
        ("住院号", "检验项目", "检验结果"),
        ("USUBJID", "LBTESTCD", "LBSTRESN"),
        ("who", "what", "result"),
        ("MRN", "Analyte", "Conc"),
    ],
)
@pytest.mark.parametrize("by_patient", [True, False])
def test_a_long_table_gets_a_column_for_each_test(headers, by_patient):
    long = LONG.sort_values("patient_id", kind="stable") if by_patient else LONG
    long = long.rename(columns=dict(zip(("patient_id", "test", "value"), headers, strict=True)))
    assert cells(long) == cells(WIDE.rename(columns={"patient_id": headers[0]}))
    assert not questions(long)


def test_what_tells_of_single_results_is_no_predictor():
    is_crp = LONG["test"] == "CRP"
    long = LONG.assign(
        unit=np.where(is_crp, "mg/L", "mmol/L"),
        reference=np.where(is_crp, "0-5", "135-145"),
        flag=np.where(is_crp & (LONG["value"] > 5), "H", None),
        test=LONG["test"].where(LONG.index != 3, "crp"),
    )
    result = prepared(long.drop(index=5).sample(frac=1, random_state=0), outcome="ill")
    assert {variable.name: variable.unit for variable in result.cohort.variables} == {
        "age": "", "CRP": "mg/L", "Sodium": "mmol/L"
    }  # fmt: skip
    assert (result.cohort.n_patients, np.isnan(result.cohort.values).sum()) == (COUNT, 1)


def test_without_headers_to_show_it_a_long_table_is_a_question():
    long = LONG.rename(columns={"test": "kind", "value": "amount"})
    assert [question.code for question in questions(long)] == ["long-table"]
    assert cells(long, answers=("amount=tests",)) == cells(WIDE)
    assert len(cells(long, answers=("amount=rows",))["amount"]) == 2 * COUNT


def test_results_of_different_tests_are_never_one_predictor():
    with pytest.raises(workup.WorkupError, match="Say with --patient"):
        cells(LONG.drop(columns="patient_id"))
    alike = LONG.assign(value=_RNG.normal(30, 5, len(LONG)).round(1)).rename(columns={"test": "enzyme"})
    assert [question.code for question in questions(alike)] == ["long-table"]


def test_repeated_measurements_and_single_tests_are_left_as_they_are():
    visits = LONG.assign(
        test=LONG["test"].map({"CRP": "left", "Sodium": "right"}), value=_RNG.normal(15, 3, len(LONG))
    )
    single = visits.assign(patient_id=np.arange(len(LONG)))
    for frame in (visits.rename(columns={"test": "eye", "value": "pressure"}), single):
        table = read_reshaped(frame, Reading())
        assert (len(table.rows), table.findings) == (len(LONG), ())


REPEATS = """id,date,test,result,ill
1,20/01/2024,CRP,<5,1
1,20/01/2024,Hb,11,1
1,02/02/2024,CRP,7,1
1,13/01/2024,CRP,30,1
1,13/01/2024,Hb,11,1
2,14/01/2024,CRP,4,0
2,14/01/2024,Hb,14,0
"""


@pytest.mark.parametrize(
    ("rule", "crp"),
    [("first", "30,4"), ("last", "7,4"), ("highest", "30,4"), ("lowest", "<5,4"), ("each", "<5,7,30,4")],
)
def test_several_results_of_one_test_are_a_question(tmp_path, rule, crp):
    path = saved(tmp_path, REPEATS)
    (question,) = questions(path)
    assert (question.code, question.columns) == ("several-values", ("result", "CRP"))
    for answers in ((f"result={rule}",), ("result=last", f"CRP={rule}")):
        assert cells(path, answers=answers)["CRP"] == crp.split(",")
        assert not questions(path, answers=answers)
    assert not questions(path, ignore=("CRP",))


def test_a_model_reads_long_and_wide_tables_alike_and_remembers_the_answer(tmp_path):
    twice = pd.concat([LONG, LONG[LONG["test"] == "CRP"].assign(value=0.1)])
    workup.fit(twice, answer="value=highest", **QUICK).model.save(tmp_path / "m.workup")
    model = workup.load(tmp_path / "m.workup")
    expected = workup.fit(WIDE, **QUICK).model.predict(WIDE)["risk"].to_numpy()
    twice.to_csv(tmp_path / "new.csv", index=False)
    np.testing.assert_allclose(model.predict(tmp_path / "new.csv")["risk"], expected)
    one = twice[twice["patient_id"] == 101].drop(columns="ill")
    for few in (one, pl.from_pandas(one), one.to_dict("records")):
        np.testing.assert_allclose(model.predict(few)["risk"], expected[:1])
    long, wide = (
        workup.validate(model, new.assign(age=new["age"] + 1, ill=new["patient_id"] % 2))
        for new in (twice, WIDE)
    )
    assert long.metrics["auc"] == wide.metrics["auc"]
    with pytest.raises(Unsettled, match="several different values of 'CRP'"):
        workup.fit(WIDE, **QUICK).model.predict(twice)


def export(labelled):
    """Two events and a repeating form. The second record has no CRP at baseline, and no follow-up form."""
    raw = "record_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,redcap_data_access_group,"
    raw += "age,sx___1,crp,entry_complete,hb,labs_complete,stay,dx___1,exit_complete"
    labels = "Record ID,Event Name,Repeat Instrument,Repeat Instance,Data Access Group,"
    labels += "age,Sx (choice=Cough),crp,Complete?,hb,Complete?,stay,Dx (choice=PE),Complete?"
    rows = """
1,{first},,,east,61,{yes},5,{done},,,,,
1,{first},labs,1,east,,,,,11,{done},,,
1,{last},,,east,,{no},50,{done},,,4,{yes},{done}
2,{first},,,west,45,{no},,{done},,,,,
2,{last},,,west,,{no},60,{done},,,,{no},{not_done}
"""
    if labelled:
        events = {"first": "Entry (Arm 1: All)", "last": "Day 30 (Arm 1: All)"}
        return labels + rows.format(
            **events, yes="Checked", no="Unchecked", done="Complete", not_done="Incomplete"
        )
    return raw + rows.format(first="entry_arm_1", last="day30_arm_1", yes=1, no=0, done=2, not_done=0)


@pytest.mark.parametrize("labelled", [False, True])
def test_a_redcap_record_becomes_one_row(tmp_path, labelled):
    path = saved(tmp_path, export(labelled))
    (question,) = questions(path)
    table = read_reshaped(path, Reading(answers=tuple(question.answers[0].settings["answer"])))
    yes, no = ("Checked", "Unchecked") if labelled else ("1", "0")
    read = [
        [column.cell(0), column.cell(1)]
        for name, column in table.columns.items()
        if name not in table.bookkeeping
    ]
    assert read == [
        ["1", "2"],
        ["east", "west"],
        ["61", "45"],
        [yes, no],
        ["5", ""],
        ["11", ""],
        ["4", ""],
        [yes, ""],
    ]
    assert (table.centre, table.rows.tolist()) == (list(table.columns)[4], [2, 5])
    picked = {"crp": table.columns["crp"].picked}
    alone = saved(tmp_path, "\n".join(np.array(export(labelled).splitlines())[[0, 4, 5]]))
    assert cells(alone, wanted=picked)["crp"] == [""]


@pytest.mark.parametrize("header", ["ILL,REDCAP_EVENT_NAME,AGE,RECORD_ID", "ill,Event Name,age,Record Id"])
def test_an_export_that_was_saved_again_in_another_order(tmp_path, header):
    read = cells(saved(tmp_path, f"{header}\n,a,61,1\n1,b,,1\n,a,45,2\n0,b,,2\n"))
    assert list(read.values()) == [["1", "0"], ["a", "a"], ["61", "45"], ["1", "2"]]


def test_an_outcome_that_changes_has_a_question_of_its_own(tmp_path):
    text = "record_id,redcap_event_name,age,crp,ill\n1,a,61,5,0\n1,b,,7,1\n2,a,45,2,0\n"
    path = saved(tmp_path, text)
    assert [one.code for one in questions(path, outcome="ill", answers=("record_id=first",))] == [
        "several-outcomes"
    ]
    read = cells(path, outcome="ill", answers=("record_id=first", "ill=last"))
    assert (read["crp"], read["ill"]) == (["5", "2"], ["1", "0"])
    read = cells(path, outcome="ill", answers=("ill=each",))
    assert (read["age"], read["crp"], read["ill"]) == (["61", "61", "45"], ["5", "7", "2"], ["0", "1", "0"])


def test_form_status_is_left_out_and_the_access_group_is_the_centre():
    flat = WIDE.rename(columns={"patient_id": "record_id"}).assign(
        redcap_data_access_group=_RNG.choice(["east", "west"], COUNT),
        chemo_complete=_RNG.integers(2, size=COUNT),
        entry_complete=_RNG.choice([0, 2], COUNT),
    )
    result = prepared(flat, outcome="ill")
    assert (names(result), result.cohort.centres) == (
        ["age", "CRP", "Sodium", "chemo_complete"],
        ("east", "west"),
    )
    kept = prepared(flat, outcome="ill", keep="entry_complete,redcap_data_access_group")
    assert (len(names(kept)), kept.cohort.centres) == (6, ())
