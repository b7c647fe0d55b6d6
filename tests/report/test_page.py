import re
from html.parser import HTMLParser

import polars as pl
import pytest

import workup
from tests.cohorts import KINDS, patients
from workup.report.page import report_html


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("kind", KINDS)
def test_the_report_has_its_figures_and_the_results_numbers_and_needs_no_other_file(kind):
    table, flags = patients(kind)
    result = workup.fit(
        table, **flags, model="regression", resamples=10, solver="gradient_descent", iterations=50
    )
    html = report_html(result.analysis)
    tags = Page(html).tags
    figures = {
        attributes["aria-label"].split(":")[0] for _, attributes in tags if attributes.get("role") == "img"
    }
    expected = (
        {"Predicted against observed"}
        if kind == "continuous"
        else {"ROC curve", "Calibration", "Decision curve"}
    )
    assert figures == expected | {"Gradient descent", "What the model leans on"}
    links = [
        value
        for _, attributes in tags
        for name, value in attributes.items()
        if name.endswith(("href", "src"))
    ]
    assert all(link.startswith(("#", "data:")) for link in links)
    shown = dict(re.findall(r'data-metric="(\w+)".*?<strong>(.*?)</strong>', html, re.DOTALL))
    assert shown.keys() == result.metrics.keys()
    for name, text in shown.items():
        number, scale = text.rstrip("%").replace("−", "-"), 100 if "%" in text else 1
        assert float(number) == round(result.metrics[name].estimate * scale, len(number.partition(".")[2]))


def test_users_text_stays_text():
    levels = ["<script>alert(1)</script>", "$x$", "nặng 重"]
    table = patients("categorical")[0].rename({"age": "<b>age</b>"})
    table = table.with_columns(pl.col("y").cast(int).replace_strict(range(3), levels))
    page = Page(report_html(workup.fit(table, outcome="y", model="regression", resamples=10).analysis))
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    assert "<b>age</b>" in page.text and page.text.count(" $x$") >= 2 and "nặng 重" in page.text
