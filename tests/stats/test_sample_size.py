import numpy as np
import pytest
from scipy import stats

from workup.stats.sample_size import binary_sizes, continuous_sizes, greatest_r2


@pytest.mark.parametrize(
    ("r2", "parameters", "prevalence", "sizes"),
    [
        (0.288, 24, 0.174, (623, 662, 221)),
        (0.55, 24, 0.174, (255, 532, 221)),
        (0.288, 36, 0.174, (934, 992, 221)),
        (0.288, 24, 0.25, (623, 590, 289)),
    ],
)
def test_binary_sizes_are_those_of_pmsampsize(r2, parameters, prevalence, sizes):
    assert binary_sizes(parameters, prevalence, r2) == sizes


def test_greatest_r2():
    assert greatest_r2(0.5) == pytest.approx(0.75)
    assert greatest_r2(0.174) == pytest.approx(0.6032, abs=5e-5)


def test_continuous_sizes_are_those_of_pmsampsize():
    assert continuous_sizes(25, 0.2, 0.6 / 1.9) == (918, 401, 259, 918)


def test_a_variable_outcome_needs_more_patients_for_its_mean():
    n = np.arange(240, 5000)
    precise = stats.t.ppf(0.975, n - 4) * 2.0 * np.sqrt(0.5 / n) <= 0.1
    assert continuous_sizes(3, 0.5, 2.0)[3] == n[precise][0]
