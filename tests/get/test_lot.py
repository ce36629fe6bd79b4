import numpy as np
import pytest
from scipy.spatial.distance import cdist
from transport_cases import measures, small_cohort

import mmq_sc as mmq


@pytest.fixture
def cohort():
    return mmq.tl.lot_embed(small_cohort(), copy=True)


def test_embeddings_are_labelled_and_ours_are_checked(cohort):
    cohort.obsm["X_umap"] = np.ones((6, 2))
    assert mmq.get.embedding(cohort, "umap").columns.tolist() == ["UMAP1", "UMAP2"]
    np.testing.assert_array_equal(mmq.get.embedding(cohort[[3, 1]]), cohort.obsm["X_lot_pca"][[3, 1]])
    assert mmq.get.variance_ratio(cohort).sum() == pytest.approx(1)
    scores = mmq.get.embedding(cohort)
    np.testing.assert_allclose(mmq.get.distances(cohort, "lot"), cdist(scores, scores))
    with pytest.raises(ValueError, match="run mmq.tl.kme_embed"):
        mmq.get.embedding(cohort, "kme_pca")
    with pytest.raises(ValueError, match="no basis 'tsne'"):
        mmq.get.embedding(cohort, "tsne")
    cohort.obsm["X_lot"][0, 0] += 1
    with pytest.raises(ValueError, match="refresh it"):
        mmq.get.embedding(cohort)


def test_the_inverse_of_a_sample_has_its_mean(cohort):
    own = measures(cohort)[2]
    for basis in ("lot", "lot_pca"):
        points, weights = mmq.get.lot_inverse(cohort, mmq.get.embedding(cohort, basis).loc["s2"])
        np.testing.assert_allclose(weights @ points, own.weights @ own.points)
    np.testing.assert_array_equal(mmq.get.lot_inverse(cohort, np.zeros(48)).points, mmq.get.atoms(cohort))
    with pytest.raises(ValueError, match="48 finite LOT coordinates, or up to 5"):
        mmq.get.lot_inverse(cohort, np.zeros(7))


def test_a_component_lies_so_many_deviations_from_the_mean(cohort):
    mean, far = (mmq.get.component(cohort, 2, sd=sd) for sd in (0, -2))
    distance = np.sqrt(mean.weights @ ((far.points - mean.points) ** 2).sum(axis=1))
    assert distance == pytest.approx(2 * mmq.get.embedding(cohort)["PC2"].std())
    with pytest.raises(ValueError, match="from 1 to 5"):
        mmq.get.component(cohort, 0)


def test_gram_and_covariance(cohort):
    rows, covariance = cohort.obsm["X_lot"], mmq.get.covariance(cohort)
    dense = np.cov(rows.T, bias=True)
    np.testing.assert_allclose(np.asarray(covariance), dense, atol=1e-14)
    np.testing.assert_allclose(covariance @ rows[0], dense @ rows[0], atol=1e-14)
    spectrum = np.linalg.eigvalsh(mmq.get.gram(cohort))[::-1] / 6
    np.testing.assert_allclose(covariance.eigenvalues(), spectrum, atol=1e-14)
    np.testing.assert_allclose(mmq.get.gram(cohort, center=False), rows @ rows.T)
    other = mmq.get.covariance(cohort[:4], center=False)
    assert covariance.distance(other) == pytest.approx(np.linalg.norm(dense - rows[:4].T @ rows[:4] / 4))
