import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from mmq_sc.core.depth import confounded_pair, expected_log, matched_depths, thin, thinned_log
from mmq_sc.core.linear import Design, fit, moderate, t_test


@pytest.mark.parametrize("n_blocks", [1, 8])
def test_fit_agrees_with_statsmodels(n_blocks):
    rng = np.random.default_rng(0)
    groups, blocks = np.repeat([0, 1], 16), np.arange(32) % n_blocks
    design = Design(np.c_[groups, rng.normal(size=(32, 2))], blocks, groups)
    values, weights = rng.normal(size=(5, 32, 3)), rng.lognormal(size=(5, 32))
    weights[1, :5], values[1, :5] = 0, np.nan
    found = fit(design, values, weights)
    pvalues = t_test(found.coefficient, found.unscaled * found.residual / found.freedom, found.freedom)

    columns = np.c_[design.columns, np.eye(n_blocks)[blocks]]
    for unit, response in np.ndindex(5, 3):
        used = weights[unit] > 0
        expected = sm.WLS(values[unit, used, response], columns[used], weights[unit, used]).fit()
        assert found.coefficient[unit, response] == pytest.approx(expected.params[0])
        assert pvalues[unit, response] == pytest.approx(expected.pvalues[0])
        assert found.sandwich[unit, response] == pytest.approx(expected.HC2_se[0] ** 2)
        information = np.linalg.slogdet(expected.model.wexog.T @ expected.model.wexog)[1]
        assert found.penalty[unit, 0] == pytest.approx(information - np.log(weights[unit, used]).sum())


def test_only_what_the_samples_determine_is_estimated():
    groups, values = np.repeat([0, 1], 4), np.random.default_rng(0).normal(size=(2, 8, 1))
    design = Design(np.c_[groups, np.ones(8)], np.zeros(8, int), groups)
    found = fit(design, values, np.array([np.ones(8), groups]))
    assert found.coefficient[0, 0] == pytest.approx(values[0, 4:].mean() - values[0, :4].mean())
    assert found.freedom[0, 0] == 6
    assert np.isnan(found.coefficient[1, 0])


def test_moderation_recovers_its_prior():
    rng, freedom = np.random.default_rng(0), np.full(40_000, 4.0)
    variances = 2 * rng.f(4, 7, len(freedom))
    shrunk, prior = moderate(variances, freedom, 50)
    assert prior == pytest.approx(7, rel=0.1)
    np.testing.assert_allclose(shrunk, (7 * 2 + 4 * variances) / 11, rtol=0.06)
    assert moderate(variances, freedom, 3)[1] == 3


@pytest.mark.parametrize("share", [0.0, 0.002, 0.1, 0.9, 1.0])
@pytest.mark.parametrize("total", [100, 130, 2000])
def test_thinned_log_has_one_expectation_at_every_depth(share, total):
    counts, depth, steps = np.arange(total + 1), np.array(100), np.arange(1, 101)
    mean = stats.binom.pmf(counts, total, share) @ thinned_log(counts, np.array(total), depth)
    closed_form = ((1 - (1 - share) ** steps) / steps).sum()
    assert mean == pytest.approx(closed_form, abs=1e-9)
    assert expected_log(np.array(share), depth) == pytest.approx(closed_form, abs=1e-8)


def test_thinned_means_scatter_as_those_of_fewer_cells():
    rng, counts = np.random.default_rng(0), np.full((4000, 2), 100)
    means = rng.normal(0, 0.2, (4000, 2, 1))
    fewer, noisier = thin(counts, means, np.full(4000, 4.0), np.full(4000, 30), [rng] * 4000)
    assert (fewer.sum(axis=1) == 30).all()
    assert (noisier[:, :, 0] ** 2 * fewer).mean() == pytest.approx(4, rel=0.05)


def test_matching_gives_groups_the_same_depths():
    n_cells, groups = np.array([50, 900, 200, 100, 800, 700]), np.repeat([0, 1], 3)
    assert matched_depths(n_cells, groups).tolist() == [50, 800, 200, 50, 800, 200]


@pytest.mark.parametrize(
    ("n_cells", "pair"),
    [
        ([2000] * 3 + [100] * 3, (1, 0)),
        ([500] * 6, None),
        ([500] * 3 + [510] * 3, None),
        ([100, 5000, 900, 300, 9000, 700], None),
    ],
)
def test_confounding_must_be_large_and_beyond_chance(n_cells, pair):
    assert confounded_pair(np.array(n_cells), np.repeat([0, 1], 3), np.zeros(6, int)) == pair
