import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mmq_sc as mmq


@pytest.fixture
def tables():
    rng = np.random.default_rng(0)
    sizes = {"small": 200, "large": 3000}
    return {
        n: pd.DataFrame(rng.normal(i, (1, 2, 0), (m, 3)), columns=["a", "b", "flat"])
        for i, (n, m) in enumerate(sizes.items())
    }


def test_density_is_the_mean_of_each_samples_histogram(tables):
    limits = [(-1, 3), (-4, 2)]
    found = mmq.get.density(tables, markers=["b", "a"], bins=8, limits=limits)
    each = [np.histogram2d(t["a"], t["b"], 8, limits[::-1])[0] / len(t) for t in tables.values()]
    assert_allclose(found, np.mean(each, axis=0))
    assert_allclose(found.columns, np.arange(-0.75, 3, 0.5))
    assert (found.columns.name, found.index.name) == ("b", "a")


def test_density_is_on_the_cohorts_scale(tables):
    scaled = mmq.pp.arcsinh(tables, 0.1)
    cohort = mmq.tl.quantize(scaled, 4, markers=["a", "b"])
    found = mmq.get.density(tables, "large", markers=["a", "b"], cohort=cohort)
    pd.testing.assert_frame_equal(found, mmq.get.density(scaled, "large", markers=["a", "b"]))


def test_outliers_and_nan_do_not_set_the_limits(tables):
    tables["large"].loc[:2, "a"] = [1e9, np.nan, -np.inf]
    found = mmq.get.density(tables, "large", markers=["a", "flat"])
    assert found.columns.max() < 6
    assert 0.995 < found.to_numpy().sum() <= 1 - 3 / 3000 + 1e-9


def test_distributions_match_numpy(tables):
    found = mmq.get.distributions(tables, bins=20)
    assert list(found.columns) == ["small", "large"]
    for marker in ("a", "b", "flat"):
        centres = found.loc[marker].index.to_numpy()
        width = centres[1] - centres[0]
        for name, table in tables.items():
            counts = np.histogram(table[marker], 20, (centres[0] - width / 2, centres[-1] + width / 2))[0]
            assert_allclose(found.loc[marker, name], counts / len(table) / width)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"markers": ["a"]}, "two markers"),
        ({"markers": ["a", "c"]}, "'c'"),
        ({"markers": ["a", "b"], "bins": 10**6}, "bins must be"),
        ({"markers": ["a", "b"], "limits": [(1, 0), (0, 1)]}, "low to high"),
    ],
)
def test_bad_options_are_refused(tables, options, message):
    with pytest.raises(ValueError, match=message):
        mmq.get.density(tables, **options)
