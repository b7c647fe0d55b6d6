import json
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from PIL import Image
from python_calamine import CalamineWorkbook
from scipy.special import logit

import workup
from tests.cohorts import KINDS, noise, patients
from tests.report.reading import Page, limits, shows
from workup.report.wording import METRICS

QUICK = {"model": "regression", "folds": 3, "resamples": 3}


def headline(result):
    return result.report().partition("<h2>")[2].partition("</h2>")[0]


@pytest.mark.parametrize("kind", KINDS)
def test_the_numbers_in_the_report_are_those_in_results_json(kind, fitted, tmp_path):
    page = Page(fitted(kind).save(tmp_path).read_text(encoding="utf-8"))
    results = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    details, metrics = results["details"], [name for name in METRICS if name in results["metrics"]]
    assert len(metrics) == len(results["metrics"])
    for name, (title, *cells) in zip(metrics, page.body("performance"), strict=True):
        one = results["metrics"][name]
        assert title.startswith(METRICS[name][0])
        shows(" ".join(cells), *limits(one), one["baseline"], one["apparent"])
    for group, (title, rows, *cells) in zip(results["groups"], page.body("subgroups"), strict=True):
        assert (title, int(rows)) == (group["name"] + " too few" * (group["rows"] < 10), group["rows"])
        skill = group["metrics"]["r2" if kind == "continuous" else "auc"]
        shows(cells[kind == "binary"], *limits(skill) * (group["rows"] >= 10))
    pairs = zip(results["coefficients"], details["equation"], strict=True)
    order = list(dict.fromkeys(row["equation"] for row in results["coefficients"]))
    pairs = sorted(pairs, key=lambda pair: order.index(pair[0]["equation"]))
    for (row, term), (title, *cells) in zip(pairs, page.body("coefficients"), strict=True):
        assert title.startswith(row["term"])
        shows(" ".join(cells[:3]), row["coefficient"], term["standardised"], row["inference"]["se"])
    age = details["characteristics"][1]
    shows(page.body("characteristics")[kind == "continuous"][1], age["median"], age["q1"], age["q3"])
    if kind == "binary":
        for one, (threshold, *cells) in zip(details["thresholds"], page.body("thresholds"), strict=True):
            shows(threshold, one["threshold"])
            for cell, figure in zip(cells, one["metrics"].values(), strict=True):
                shows(cell, *limits(figure))
        score = results["thorough"]["points"]
        for name, (_, *cells) in zip(score["metrics"], page.body("points-performance"), strict=True):
            for cell, part in zip(cells, ("metrics", "full", "difference"), strict=True):
                shows(cell, *limits(score[part][name]))
    elif kind != "continuous":
        for cut, row in zip(details["cuts"], page.body("cuts"), strict=True):
            shows(row[3], *limits(cut["metrics"]["calibration_slope"]))
        for counts, row in zip(results["confusion"], page.body("confusion"), strict=True):
            shows(" ".join(row[1:-1]), *counts)


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_has_what_applies_and_needs_no_other_file(kind, fitted):
    page = Page(fitted(kind).report())
    curves = {"predicted", "residuals"} if kind == "continuous" else {"roc", "calibration", "decision"}
    always = {
        "flow",
        "distributions",
        "normal-plot",
        "subgroups",
        "instability",
        "importance",
        "effects",
        "forest",
    }
    own = {"nomogram"} if kind != "categorical" else set()
    assert set(page.figures) - {"learning-curve"} == always | curves | own
    assert ("thresholds" in page.sections) == ("points" in page.sections) == (kind == "binary")
    assert not {"rules", "comparison", "panels", "update", "case-mix", "training"} & set(page.sections)
    links = [link for _, tag in page.tags for name, link in tag.items() if name.endswith(("href", "src"))]
    ids = {"#" + tag["id"] for _, tag in page.tags if "id" in tag}
    assert all(link in ids or link.startswith("data:") for link in links)
    items = page.body("tripod")
    assert len(items) == 52 and {int(item[0].rstrip("abcdefg")) for item in items} == set(range(1, 28))
    assert (
        dict(item[::2] for item in items).items() >= {"17": "Authors to supply", "10": "Sample size"}.items()
    )


def test_the_verdict_calls_a_useless_model_useless_and_only_that(fitted):
    assert "useless" in headline(workup.fit(noise(0, 150, 4), outcome="y", **QUICK))
    assert "useless" not in headline(fitted("binary"))
    three = patients("continuous", seed=4)[0].head(3)
    assert "too few" in headline(workup.validate(fitted("continuous").model, three))
    unknown = workup.fit(noise(0, 150, 4), outcome="y", model="regression", validation="none")
    assert "not validated" in headline(unknown) and "performance" not in Page(unknown.report()).sections


def test_the_methods_say_what_was_run(fitted):
    text = Page(fitted("binary").report()).text
    said = [
        "logistic regression with no penalty",
        "4-fold cross-validation, repeated 2 times",
        "Rubin",
        "Sullivan",
    ]
    assert all(words in text for words in said) and fitted("binary").to_dict()["data_hash"] in text
    assert "Sullivan" not in Page(fitted("ordinal").report()).text and "the rules were written" not in text


def test_a_choice_of_predictors_made_beforehand_is_not_said_to_be_repeated(fitted):
    report = workup.fit(noise(0, 150, 4), outcome="y", preselected=True, **QUICK).report()
    assert report.count("repeated in each resample, but not the earlier choice of predictors") == 2
    assert "no value of the model" in report and "no value of the model" not in fitted("binary").report()
    assert "<code>--penalty 0</code>." in report


def test_the_verdict_names_the_event_and_a_threshold_that_no_one_reaches():
    table = noise(0, 150, 2).with_columns(y=pl.Series(["Well"] * 120 + ["Ill"] * 30))
    report = workup.fit(table, outcome="y", positive="Ill", threshold=0.9, **QUICK).report()
    assert "y, Ill against Well, from" in report and "it calls no one positive" in report
    assert "<code>--threshold</code>" in report


def test_patients_and_not_their_visits_count_toward_a_validation(fitted):
    visits = patients(seed=3, rows=300)[0].with_columns(who=pl.int_range(300) // 3)
    fewest = min(visits.group_by("y").agg(pl.col("who").n_unique())["who"])
    text = Page(workup.validate(fitted("binary").model, visits, patient="who").report()).text
    assert f"The rarest outcome has {fewest}, which falls short" in text


def test_users_text_stays_text_and_no_identifier_appears(tmp_path):
    levels = ["<script>alert(1)</script>", "$x$", "=1+1 nặng 重"]
    table = patients("categorical")[0].rename({"age": "<b>age</b>", "marker": "../$y$\x01"})
    table = table.with_columns(
        pl.col("y").cast(int).replace_strict(range(3), levels),
        mrn=pl.format("MRN{}", pl.int_range(7000, 7200)),
    )
    page = Page(
        workup.fit(table, outcome="y", title="<i>t", **QUICK).save(tmp_path).read_text(encoding="utf-8")
    )
    assert not {"script", "b", "i"} & {tag for tag, _ in page.tags} and "<b>age</b>" in page.text
    drawn = {
        file.name: "".join(ElementTree.parse(file).getroot().itertext())
        for file in tmp_path.glob("figures/*")
    }
    roc = next(text for name, text in drawn.items() if "roc" in name)
    assert "$x$" in roc and "nặng 重" in roc and "<script>" in roc
    book = CalamineWorkbook.from_path(tmp_path / "tables.xlsx")
    cells = [
        cell
        for name in book.sheet_names
        for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for cell in row
    ]
    assert levels[2] in cells
    everything = [page.text, (tmp_path / "results.json").read_text(encoding="utf-8"), *drawn.values(), *cells]
    assert not any("MRN7" in str(text) for text in everything)


def test_every_table_and_figure_is_saved_and_no_earlier_figure_is_left(fitted, tmp_path):
    result = fitted("binary")
    page = Page(result.save(tmp_path).read_text(encoding="utf-8"))
    assert [file.stem[10:] for file in sorted(tmp_path.glob("figures/*"))] == page.figures
    book = CalamineWorkbook.from_path(tmp_path / "tables.xlsx")
    sheets = {
        name.partition(" ")[2]: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }
    assert sheets.keys() == page.tables.keys() | {"importance"}
    auc = result.metrics["auc"]
    assert sheets["performance"][2][:2] == list(METRICS["auc"])
    assert sheets["performance"][2][2:5] == pytest.approx([auc.estimate, auc.low, auc.high], rel=1e-14)

    (tmp_path / "figures/mine.svg").touch()
    (tmp_path / "model.workup").unlink()
    workup.check(patients()[0]).save(tmp_path, png=True)
    names = {f"figure-0{name}.{form}" for name in ("1-flow", "2-distributions") for form in ("svg", "png")}
    assert {file.name for file in tmp_path.glob("figures/*")} == names | {"mine.svg"}
    with Image.open(tmp_path / "figures/figure-01-flow.png") as image:
        assert round(image.info["dpi"][0]) == 300 and image.width == pytest.approx(8.6 * 300, abs=3)
        assert np.ptp(np.array(image)) > 200


def test_a_check_counts_the_rows_left_out_and_spares_a_models_folder(fitted, tmp_path):
    table = patients()[0].with_columns(pl.when(pl.int_range(200) >= 7).then("y"))
    checked = workup.check(table, outcome="y")
    for result in (checked, workup.fit(table, outcome="y", model="regression", validation="none")):
        text = Page(result.report()).text
        assert all(
            words in text for words in ("200 rows in the data", "7 rows left out", "193 patients analysed")
        )
    before = fitted("binary").save(tmp_path).read_bytes()
    with pytest.raises(workup.WorkupError, match="holds a model"):
        checked.save(tmp_path)
    assert (tmp_path / "report.html").read_bytes() == before


def test_a_notebook_gets_the_report_in_a_frame(fitted):
    ((tag, attributes),) = Page(fitted("binary")._repr_html_()).tags
    assert tag == "iframe" and Page(attributes["srcdoc"]).tables == Page(fitted("binary").report()).tables


def test_rules_are_set_against_the_data_and_the_network_is_drawn(tmp_path):
    rules = tmp_path / "y.rules"
    rules.write_text("rule R1: if age > 60 and marker > 0 then frail\nrule R2: if frail then y (70%)\n")
    table, flags = patients()
    result = workup.fit(table, **flags, rules=rules, **QUICK)
    page, compared = Page(result.report()), {one["name"]: one for one in result.to_dict()["comparison"]}
    for title, auc, *_ in page.body("rules-and-data"):
        shows(auc, *limits(compared[title.lower()]["metrics"]["auc"]))
    fires = table.filter(pl.col("age") > 60, pl.col("marker") > 0)
    shows(" ".join(page.body("rules")[1][1:3]), len(fires), fires["y"].mean())
    assert "Confirm, and state, that the rules were written before" in page.text
    workup.fit(table, **flags, rules=rules, model="kbann", validation="none").save(tmp_path)
    units = set(ElementTree.parse(next(tmp_path.glob("figures/*network.svg"))).getroot().itertext())
    assert units == {"age > 60", "marker > 0", "all of 2", "frail", "y"}


def test_another_hospital_gets_its_case_mix_its_score_and_its_update(fitted):
    table = (
        patients(seed=5, rows=300)[0].filter((pl.col("y") == 1) | (pl.int_range(300) % 4 == 0)).drop("smoker")
    )
    result = workup.validate(
        fitted("binary").model, table.with_columns(old=pl.col("age") // 10), compare="old"
    )
    page, results = Page(result.report()), result.to_dict()
    assert (
        "risks are worse than one figure for everyone" in headline(result)
        and "Apparent" not in page.tables["performance"][0]
    )
    shows(page.body("existing-score")[2][1], *limits(results["rival"]["difference"]))
    shows(page.body("case-mix")[0][2], table["age"].mean())
    assert page.body("case-mix")[-1][2] == "not measured"

    updated = workup.update(fitted("binary").model, table, folds=3, resamples=3)
    patient = {"age": 60, "marker": 0, "pain": "none", "smoker": "no"}
    old, new = (one.model.predict(patient)["risk"][0] for one in (fitted("binary"), updated))
    terms = {"Intercept": 1, "The old score": logit(old), "age": 60}
    lines = Page(updated.report()).body("change")
    added = sum(float(value.replace("−", "-")) * terms.get(term, 0) for term, value in lines)
    assert added == pytest.approx(logit(new) - logit(old), abs=0.005) and added > 0.5


def test_a_panel_shows_each_cost_the_components_and_the_patients_who_differ():
    table, flags = patients()
    tests = {"age": {"cost": 1}, "marker": {"cost": 9}, "pain": {"cost": 2}, "smoker": {"cost": 4}}
    result = workup.panel(
        table, **flags, **QUICK, tests=tests, treat=0.5, margin=0.05, new=patients(seed=1)[0]
    )
    page, results = Page(result.report()), result.to_dict()
    panels = results["panels"]
    assert {"cost", "chosen", "pca"} <= set(page.figures)
    for name, points in (("stepwise", panels["stepwise"]), ("by-pca", panels["by_pca"])):
        for point, row in zip(points, page.body(name), strict=True):
            shows(" ".join(row[1:3]), point["cost"], *limits(point["metrics"]["auc"]))
    shows(page.body("strategy")[0][1], panels["strategy"]["cost"])
    shows(" ".join(row[1] for row in page.body("eigenvalues")), *panels["pca"]["eigenvalues"])
    differing = [one["patient"] for one in results["disagreements"]]
    assert differing and [int(row[0]) for row in page.body("disagreements")] == differing
