import numpy as np
import pytest
from clouds import brute_force
from scipy.stats import chisquare
from sklearn.cluster import KMeans

import mmq_sc as mmq
from mmq_sc.core.draw import default_size, quotas, spread_rows
from mmq_sc.core.kmeans import fit_atoms


@pytest.mark.parametrize("n_atoms", [5, 40])
def test_error_is_as_low_as_scikit_learns(n_atoms):
    points = mmq.get.cells(mmq.datasets.simulate(9, 3000)).to_numpy()
    theirs = np.mean([KMeans(n_atoms, random_state=seed).fit(points).inertia_ for seed in range(3)])
    assert brute_force(points, fit_atoms(points, None, n_atoms, 0))[1].sum() < 1.005 * theirs


def test_one_atom_is_the_weighted_mean():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(30_000, 3)), rng.random(30_000)
    np.testing.assert_allclose(
        fit_atoms(points, weights, 1, 0)[0], np.average(points, 0, weights), atol=1e-12
    )


@pytest.mark.parametrize("asked", [12, 20])
def test_every_distinct_point_gets_an_atom_however_rare(asked):
    distinct = np.random.default_rng(0).normal(size=(12, 2))
    points = np.repeat(distinct, [20_000, 9000, *[1] * 10], axis=0)
    atoms = fit_atoms(points, None, asked, 0)
    assert len(atoms) == 12
    assert brute_force(distinct, atoms)[1].max() < 1e-20


def test_draw_size_follows_the_design():
    assert default_size(np.array([200_000, 400_000]), 100) == 300_000
    assert default_size(np.array([5_000_000]), 100) == 1_000_000
    assert default_size(np.array([500] * 1000), 100) == 100_000


def test_large_samples_make_up_for_small_ones():
    assert quotas(np.array([10, 1000, 5000]), 610).tolist() == [10, 300, 300]
    assert quotas(np.array([10, 20]), 1000).tolist() == [10, 20]


def test_drawn_rows_are_distinct_and_cover_the_sample():
    draws = np.array([spread_rows(50, 20, key) for key in range(200)])
    assert (np.diff(draws) > 0).all()
    assert set(draws.ravel()) == set(range(50))


def test_drawn_rows_are_uniform_and_independent_within_their_stretches():
    places = spread_rows(800_000, 100_000, 1) % 8
    assert chisquare(np.bincount(8 * places[::2] + places[1::2], minlength=64)).pvalue > 0.001
