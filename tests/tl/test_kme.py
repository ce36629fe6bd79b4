import numpy as np
import pytest
from scipy.spatial.distance import cdist
from transport_cases import METHODS, measures, small_cohort

import mmq_sc as mmq
from mmq_sc.core import kernel_mean


def _squared_mmd(own, kernel):
    gram = np.array([[a @ kernel(x.to_numpy(), y.to_numpy()) @ b for y, b in own] for x, a in own])
    return np.add.outer(gram.diagonal(), gram.diagonal()) - 2 * gram


@pytest.mark.parametrize(("method", "support"), [("subsampled", "shared"), *((m, "local") for m in METHODS)])
def test_distances_are_the_mmd(method, support, monkeypatch):
    monkeypatch.setattr(kernel_mean, "_TILE_POINTS", 30)
    cohort = small_cohort(method)
    mmq.tl.kme_embed(cohort, support=support)
    own, bandwidth = measures(cohort, support), cohort.uns["kme"]["bandwidth"]
    expected = _squared_mmd(own, lambda x, y: np.exp(-cdist(x, y, "sqeuclidean") / (2 * bandwidth**2)))
    np.testing.assert_allclose(mmq.get.distances(cohort, "kme") ** 2, expected, atol=1e-13)

    points, mass = (np.concatenate(parts) for parts in zip(*own, strict=True))
    apart, pairs = cdist(points, points), np.outer(mass, mass)
    assert np.average(apart < bandwidth, weights=pairs * (apart > 0)) == pytest.approx(0.5, abs=0.03)


def _laplacian(x, y):
    return np.exp(-cdist(x, y, "cityblock") / x.shape[1])


@pytest.mark.parametrize("kernel", ["laplacian", _laplacian])
def test_other_kernels(kernel):
    cohort = small_cohort()
    mmq.tl.kme_embed(cohort, kernel=kernel)
    expected = _squared_mmd(measures(cohort), _laplacian)
    np.testing.assert_allclose(mmq.get.distances(cohort, "kme") ** 2, expected, atol=1e-13)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": cdist}, "not positive definite"),
        ({"kernel": lambda x, y: 1.0}, "every two rows"),
        ({"kernel": "gauss"}, "one of 'gaussian'"),
        ({"kernel": "linear", "bandwidth": 1}, "belongs to"),
        ({"bandwidth": 0}, "positive number"),
    ],
)
def test_bad_kernels_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mmq.tl.kme_embed(small_cohort(), **options)
