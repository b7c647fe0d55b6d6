from functools import cache

import pytest

import workup
from tests.cohorts import patients


@pytest.fixture(scope="session")
def fitted():
    """One unpenalised fit of each kind, with gaps and two repeats; its report is drawn once."""

    @cache
    def fit(kind):
        table, flags = patients(kind, gaps=0.1)
        return workup.fit(table, **flags, penalty=0, folds=4, resamples=8, thorough=kind == "binary")

    return fit
