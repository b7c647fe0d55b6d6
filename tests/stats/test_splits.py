import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from workup.stats.moments import mean_and_sd, quantiles
from workup.stats.splits import bootstrap_counts, deal_folds, hold_out


@given(st.integers(0, 10**6), st.integers(2, 10), st.sampled_from([0, 2, 4]))
def test_patients_stay_whole_and_no_fit_lacks_a_level(seed, folds, levels):
    rng = np.random.default_rng(seed)
    patients = rng.permutation(np.repeat(np.arange(40), rng.integers(1, 4, 40)))
    y = (
        np.minimum(rng.geometric(0.7, len(patients)) - 1, levels - 1) * 1.0
        if levels
        else rng.normal(size=len(patients))
    )
    for dealt in (deal_folds(y, patients, levels, folds, rng), hold_out(y, patients, levels, 0.3, rng)):
        assert len(set(zip(patients, dealt, strict=True))) == 40
        assert not levels or all(set(y[dealt != fold]) == set(y) for fold in range(folds))
    counts = bootstrap_counts(patients, seed, slice(0, 1))[0]
    assert sum(dict(set(zip(patients, counts, strict=True))).values()) == 40
    assert len(set(zip(patients, counts, strict=True))) == 40


def test_levels_are_spread_evenly():
    y, rng = np.repeat([0.0, 1], [80, 20]), np.random.default_rng(0)
    folds = deal_folds(y, np.arange(100), 2, 10, rng)
    assert (np.bincount(folds).tolist(), np.bincount(folds, y).tolist()) == ([10] * 10, [2] * 10)
    held = hold_out(y, np.arange(100), 2, 0.25, rng) == 0
    assert (held.sum(), y[held].sum()) == (25, 5)


def test_a_resample_does_not_depend_on_its_block():
    patients = np.arange(50)
    assert_array_equal(
        bootstrap_counts(patients, 1, slice(0, 9))[4:7], bootstrap_counts(patients, 1, slice(4, 7))
    )


@given(st.integers(0, 10**6))
def test_weights_act_as_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    x, weights, shares = (
        1e6 + rng.normal(size=30).round(1),
        rng.poisson(1, (3, 30)),
        np.array([0, 0.05, 0.5, 1]),
    )
    repeated = [np.repeat(x, counts) for counts in weights]
    assert_allclose(
        quantiles(x[None], weights * 1.0, shares), [np.quantile(one, shares) for one in repeated], 1e-14
    )
    mean, sd = mean_and_sd(x[None, None], weights * 1.0)
    assert_allclose([mean[:, 0], sd[:, 0]], [[*map(np.mean, repeated)], [*map(np.std, repeated)]], 1e-9)
