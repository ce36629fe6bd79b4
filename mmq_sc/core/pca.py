"""Principal components that do not depend on the order of the rows."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from .transport import Floats, canonical_order

_EXACT_SIDE = 2_000
_NOISE = 1e-13


class PCA(NamedTuple):
    """A fitted projection. Components past the rank of the data are zero."""

    mean: Floats
    loadings: Floats
    """Components by coordinates."""
    variance: Floats
    variance_ratio: Floats

    def project(self, rows: Floats) -> Floats:
        # Row by row, because a matrix product rounds a row differently according to its place.
        return ((rows - self.mean)[:, None] @ self.loadings.T)[:, 0]


def fit_pca(rows: Floats, n_comps: int) -> PCA:
    """Find up to ``n_comps`` components, and two even for one or two rows, so that they can be plotted."""
    centred = rows[canonical_order(rows)]
    mean = centred.mean(axis=0)
    floor = (_NOISE * np.linalg.norm(centred)) ** 2
    centred -= mean
    n_comps = min(n_comps, max(min(len(rows) - 1, len(mean)), 2))
    found = min(n_comps, *rows.shape)
    squares, loadings = np.zeros(n_comps), np.zeros((n_comps, len(mean)))
    squares[:found], loadings[:found] = _leading(centred, found)
    real = squares > max(_NOISE * squares[0], floor)
    squares[~real], loadings[~real] = 0.0, 0.0
    loadings[real] /= np.linalg.norm(loadings[real], axis=1, keepdims=True)
    total = np.einsum("ij,ij->", centred, centred) or 1.0
    return PCA(mean, oriented(loadings), squares / max(len(rows) - 1, 1), squares / total)


def oriented(vectors: Floats) -> Floats:
    """Fix the arbitrary sign of each row: its largest entry is positive."""
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=1)[:, None], axis=1)
    return np.where(largest < 0, -vectors, vectors)


def _leading(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """Give the largest squared singular values, and their directions at any length."""
    from scipy.linalg import eigh

    side, wide = min(centred.shape), centred.shape[0] < centred.shape[1]
    if side > _EXACT_SIDE:
        from sklearn.utils.extmath import randomized_svd

        _, values, directions = randomized_svd(centred, count, n_oversamples=30, n_iter=5, random_state=0)
        return values**2, directions
    with threadpool_limits(1, "blas"):  # LAPACK's last digits depend on its threads
        gram = centred @ centred.T if wide else centred.T @ centred
        squares, vectors = eigh(gram, subset_by_index=(side - count, side - 1))
        return squares[::-1], (vectors.T @ centred if wide else vectors.T)[::-1]
