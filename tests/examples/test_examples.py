import subprocess
import sys

import pytest

from tests.reading import assert_same_cohort, found, prepared
from workup.errors import WorkupError
from workup.examples import NAMES, write_example

SHAPES = {
    "heart": ("binary", 13, 303),
    "diabetes": ("binary", 8, 768),
    "progression": ("continuous", 10, 442),
    "liver": ("ordinal", 15, 412),
}


@pytest.mark.parametrize("name", NAMES)
def test_an_example_is_ready_to_fit(tmp_path, name):
    result = prepared(write_example(name, tmp_path / name))
    assert (result.cohort.outcome.kind, *result.cohort.values.shape) == SHAPES[name]
    assert all(variable.label != variable.name for variable in result.cohort.variables)
    assert result.study.credit
    assert not found(result, "outcome-leak") | found(result, "impossible-value") | found(result, "identifier")


def test_the_diabetes_example_is_the_published_cohort(tmp_path, shared):
    blanks = prepared(shared / "data/suite/pima.csv", outcome="diabetes", ignore="fold")
    assert_same_cohort(prepared(write_example("diabetes", tmp_path)), blanks)


def test_a_changed_file_is_left_alone(tmp_path):
    study = write_example("heart", tmp_path)
    assert write_example("heart", tmp_path) == study
    study.write_text("# mine")
    (tmp_path / "heart.csv").unlink()
    with pytest.raises(WorkupError, match="nothing was written"):
        write_example("heart", tmp_path)
    assert (study.read_text(), (tmp_path / "heart.csv").exists()) == ("# mine", False)


def test_an_unknown_example_lists_the_known(tmp_path):
    with pytest.raises(WorkupError, match="heart, diabetes"):
        write_example("../study", tmp_path)


def test_listing_examples_needs_no_numerical_library():
    code = "import sys, workup.examples; print({'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
