import numpy as np
import pytest
from sklearn.decomposition import PCA

from mmq_sc.core import pca


@pytest.mark.parametrize("exact_side", [2000, 10])
@pytest.mark.parametrize("shape", [(40, 90), (90, 40)])
def test_components_are_scikit_learns(shape, exact_side, monkeypatch):
    monkeypatch.setattr(pca, "_EXACT_SIDE", exact_side)
    rows = 100 + np.random.default_rng(0).normal(size=shape) * 0.8 ** np.arange(shape[1])
    ours, theirs = pca.fit_pca(rows, 5), PCA(5, svd_solver="full").fit(rows)
    np.testing.assert_allclose(ours.project(rows), theirs.transform(rows), atol=1e-8)
    np.testing.assert_allclose(ours.variance, theirs.explained_variance_)
    np.testing.assert_allclose(ours.variance_ratio, theirs.explained_variance_ratio_)


def test_rows_that_differ_by_rounding_have_no_components():
    fitted = pca.fit_pca(np.full((7, 5), 0.1), 50)
    assert not fitted.loadings.any()
    assert not fitted.variance_ratio.any()
