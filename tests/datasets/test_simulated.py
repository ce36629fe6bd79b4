import numpy as np
import ot
import pytest

import mmq_sc as mmq


def shares(samples, population):
    found = [(cells.obs["true_population"] == population).mean() for cells in samples.values()]
    return samples.metadata.assign(share=found).groupby("condition", observed=True)["share"].mean()


def test_the_cohort_is_seeded_and_marked_as_simulated():
    samples = mmq.datasets.simulate(7, (50, 500), rng=3)
    assert samples.n_cells.between(50, 500).all()
    assert samples.n_cells.nunique() > 1
    assert (samples.metadata["origin"] == "simulated").all()
    assert samples["sim007"].X.dtype == np.float32
    assert len(samples.markers) == 10
    np.testing.assert_array_equal(samples["sim002"].X, mmq.datasets.simulate(7, (50, 500), rng=3)["sim002"].X)
    first, second = (mmq.datasets.simulate(1, 50, rng=seed)["sim001"].X for seed in (0, 1))
    assert not np.array_equal(first, second)


def test_labels_describe_the_cells():
    cells = mmq.datasets.simulate(3, 5000)["sim003"]
    means = cells.to_df().groupby(cells.obs["true_population"], observed=True).mean()
    assert means["CD14"].idxmax() == "monocytes"
    assert means["CD45"].idxmin() == "erythroblasts"


def test_separation_moves_the_conditions_together():
    apart = shares(mmq.datasets.simulate(60, 500), "blasts")
    assert apart["blood"] == apart["healthy marrow"] == 0
    assert apart["leukemic marrow"] > 0.3
    assert np.ptp(shares(mmq.datasets.simulate(60, 500, separation=0), "blasts")) < 0.04


@pytest.mark.parametrize(
    "options", [{"n_samples": 0}, {"n_cells": (9, 2)}, {"n_cells": 10**12}, {"separation": 2}]
)
def test_bad_requests_are_refused(options):
    with pytest.raises(ValueError, match="must be|memory"):
        mmq.datasets.simulate(**options)


def test_closed_forms_match_transport_between_the_points():
    samples = mmq.datasets.gaussians(4, 4000, n_markers=3)
    truth, clouds = mmq.datasets.closed_forms(samples), [cells.X for cells in samples.values()]
    bures = [[ot.gaussian.empirical_bures_wasserstein_distance(a, b) for b in clouds] for a in clouds[:1]]
    np.testing.assert_allclose(truth.distances[0, 1:], np.ravel(bures)[1:], atol=0.08)
    assert truth.dispersion == pytest.approx((truth.distances**2).mean())

    mean, covariance = ot.gaussian.empirical_bures_wasserstein_barycenter(clouds)
    np.testing.assert_allclose(truth.barycenter[0], np.ravel(mean), atol=0.05)
    np.testing.assert_allclose(truth.barycenter[1] ** 2 * np.eye(3), covariance, atol=0.05)

    # With a standard normal reference, LOT is an isometry on these Gaussians.
    points = np.sqrt(3) * np.vstack([np.eye(3), -np.eye(3)])
    rows = truth.lot(points)
    np.testing.assert_allclose(np.linalg.norm(rows[:, None] - rows, axis=-1), truth.distances)
    assert np.trace(truth.covariance(points)) == pytest.approx(truth.dispersion / 2)


def test_seeds_are_trials_of_the_same_gaussians():
    first, second = mmq.datasets.gaussians(rng=0), mmq.datasets.gaussians(rng=1)
    assert first.metadata.equals(second.metadata)
    assert not np.array_equal(first["sim001"].X, second["sim001"].X)
    with pytest.raises(ValueError, match="only for"):
        mmq.datasets.closed_forms(mmq.datasets.rare_population())


def test_the_rare_population_is_common_rare_and_absent():
    found = shares(mmq.datasets.rare_population(20_000), "E")
    np.testing.assert_allclose(found[["common", "rare", "absent"]], [0.2, 0.02, 0], rtol=0.15)
