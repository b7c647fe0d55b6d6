import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import workup
from tests.cohorts import KINDS, noise, patients

NUMBERS = pl.col(pl.Float64)


def fitted(kind="binary", rows=200, gaps=0.0, **flags):
    table, needed = patients(kind, rows, gaps=gaps)
    return workup.fit(table, **needed, **{"model": "regression", "validation": "none", **flags}).model, table


@pytest.fixture(scope="module")
def model():
    return fitted()[0]


@pytest.mark.parametrize("kind", KINDS)
def test_one_patient_gets_one_answer_alone_in_a_batch_or_from_the_file(kind, tmp_path):
    model, table = fitted(kind, gaps=0.3, model="spline")
    batch = model.predict(table)
    assert batch.select(NUMBERS).null_count().sum_horizontal().item() == 0
    alone = pl.concat(model.predict(patient) for patient in table.head(12).to_dicts())
    assert_frame_equal(alone, batch.head(12), rel_tol=1e-12, abs_tol=1e-12)
    model.save(tmp_path / "model.workup")
    assert_frame_equal(workup.load(tmp_path / "model.workup").predict(table), batch, check_exact=True)


def test_pandas_in_gives_pandas_out_with_its_index(model):
    table = patients(seed=1, rows=5)[0]
    answer = model.predict(table.to_pandas().set_index(np.arange(10, 15)))
    assert answer.index.tolist() == [10, 11, 12, 13, 14]
    assert answer["risk"].tolist() == model.predict(table)["risk"].to_list()
    assert list(answer)[:3] == ["risk", "low", "high"]


def test_a_risks_interval_is_the_wald_interval():
    model, table = fitted(penalty=0)
    frame = table.to_pandas()
    expected = (
        smf.logit("y ~ age + marker + pain + smoker", frame).fit(disp=0).get_prediction(frame).summary_frame()
    )
    assert_allclose(
        model.predict(table).select("risk", "low", "high"),
        expected[["predicted", "ci_lower", "ci_upper"]],
        1e-6,
    )


def test_tests_not_done_are_averaged_over_as_a_refit_would():
    model, table = fitted(rows=4000)
    history = table.select("age", "smoker")
    refit = workup.fit(
        table.select("age", "smoker", "y"), outcome="y", model="regression", validation="none"
    ).model
    averaged, expected = model.predict(history), refit.predict(history)["risk"]
    at_medians = model.predict(history.with_columns(marker=table["marker"].median(), pain=pl.lit("some")))[
        "risk"
    ]
    assert (averaged["risk"] - expected).abs().mean() < 0.015 < 0.05 < (at_medians - expected).abs().mean()
    assert set(averaged["not_known"]) == {"marker, pain"}
    after = model.predict(table)["risk"]
    assert 0.92 < after.is_between(averaged["low_if_tested"], averaged["high_if_tested"]).mean() < 0.98


def test_a_quantitys_interval_allows_for_tests_not_done():
    model, _ = fitted("continuous", rows=2000)
    new = patients("continuous", 3000, seed=1, gaps=0.6)[0]
    answer = model.predict(new)
    assert 0.935 < new["y"].is_between(answer["low"], answer["high"]).mean() < 0.965


def test_a_bad_row_gets_a_reason_and_the_others_go_on(model):
    good = {"age": 61, "marker": 0.2, "pain": "some", "smoker": "no"}
    answer = model.predict(
        [good, good | {"pain": "crushing"}, good | {"marker": "high"}, good | {"marker": 9}]
    )
    assert answer["risk"].is_null().to_list() == [False, True, True, False]
    assert "crushing" in answer["refused"][1] and "marker" in answer["refused"][2]
    assert answer["warning"][0] is None and "marker" in answer["warning"][3]


def test_the_file_holds_nothing_that_grows_with_the_patients(tmp_path):
    shapes = []
    for rows in (100, 3000):
        fitted(rows=rows, gaps=0.2, validation="cv")[0].save(tmp_path / "model.workup")
        with zipfile.ZipFile(tmp_path / "model.workup") as archive:
            arrays = [name for name in archive.namelist() if name != "manifest.json"]
            shapes += [np.load(io.BytesIO(archive.read(name)), allow_pickle=False).shape for name in arrays]
            assert len(archive.read("manifest.json")) < 8000
    assert max(size for shape in shapes for size in shape) < 60


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)


def pickled():
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}], object))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, _: manifest.update(format_version=99), "format 99, which is newer"),
        (lambda manifest, _: manifest.update(format="other"), "not a Workup model"),
        (lambda manifest, _: manifest["model"].pop("outcome"), "damaged: outcome"),
        (lambda manifest, _: manifest["model"]["fitted"]["predictor"].pop("slopes"), "damaged: .*slopes"),
        (lambda manifest, _: manifest["model"]["variables"].pop(), "damaged"),
        (lambda _, members: members.pop("arrays/0.npy"), "damaged: .*arrays/0.npy is absent"),
        (lambda _, members: members.update({"arrays/0.npy": pickled()}), "damaged"),
    ],
)
def test_a_faulty_file_is_refused_by_name(model, tmp_path, change, message):
    path = tmp_path / "heart.workup"
    model.save(path)
    rewritten(path, change)
    with pytest.raises(workup.WorkupError, match=rf"heart\.workup .*{message}"):
        workup.load(path)


def test_a_cut_or_altered_file_never_gives_other_numbers(model, tmp_path):
    path, patient = tmp_path / "heart.workup", {"age": 70}
    model.save(path)
    whole, expected, refused = path.read_bytes(), model.predict(patient), 0
    for place in range(0, len(whole), 37):
        for data in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            path.write_bytes(data)
            try:
                assert_frame_equal(workup.load(path).predict(patient), expected)
            except workup.WorkupError as error:
                refused += "heart.workup" in str(error)
    assert refused > 1.5 * len(whole) / 37


def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    path = tmp_path / "model.workup"
    model.save(path)
    old = path.read_bytes()

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", full_disk)
    with pytest.raises(workup.WorkupError, match="No space left"):
        model.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]


def test_no_patients_give_an_empty_table(model):
    assert model.predict([]).shape == (0, 8)


@pytest.mark.parametrize("flags", [{"model": "spline"}, {"penalty": 0}, {"model": "trees"}])
def test_a_wide_cohort_gets_neither_a_tiny_interval_nor_an_absurd_one(flags):
    def cohort(seed, rows):
        return noise(seed, rows, 40).with_columns(
            y=2 * pl.col("column_0") + np.random.default_rng(seed + 100).normal(size=rows)
        )

    new = cohort(99, 200)
    for seed in range(12):
        answer = workup.fit(cohort(seed, 30), outcome="y", validation="none", **flags).model.predict(new)
        assert new["y"].is_between(answer["low"], answer["high"]).mean() > 0.7
        assert "penalty" in flags or (answer["high"] - answer["low"]).mean() < 16


def test_a_remark_about_one_patient_stays_out_of_the_model():
    remarks = ["ok"] * 198 + ["told partner", "ring 0113 555 0000"]
    table = patients()[0].with_columns(note=pl.Series([*remarks[:199], "ok"]), other=pl.Series(remarks))
    result = workup.fit(table, outcome="y", model="regression", validation="none")
    assert result.to_dict()["predictors"] == ("age", "marker", "pain", "smoker")
