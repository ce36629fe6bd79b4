"""How samples differ from the shared atoms: their local supports, and how large an error is usual."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def local_supports(atoms: Floats, means: Floats, counts: NDArray[np.int64], kappa: float) -> Floats:
    """Move each atom ``n / (n + kappa)`` of the way to the mean of a sample's ``n`` cells in it."""
    filled = counts > 0
    share = np.divide(counts, counts + kappa, out=np.zeros(counts.shape), where=filled)
    return atoms + share[:, :, None] * np.where(filled[:, :, None], means - atoms, 0.0)


def error_limit(errors: Floats) -> float:
    """Call an error unusual from 1.5 times the median, if that is also 4 robust deviations on a log scale."""
    logs = np.log(np.maximum(errors, 1e-24))
    middle = np.median(logs)
    return float(np.exp(middle + max(np.log(1.5), 4 * 1.4826 * np.median(np.abs(logs - middle)))))


def estimate_kappa(counts: NDArray[np.int64], error: Floats, local_error: Floats) -> float:
    """Estimate the variance of cells within an atom over that of the samples' true means around the atom.

    The sum of squares that a sample's own means remove is, in expectation, ``cells * between`` plus
    ``within`` for each atom that it fills. Every sample weighs the same in the estimate of ``between``.
    """
    n_cells, n_filled = counts.sum(axis=1), (counts > 0).sum(axis=1)
    freedom = (n_cells - n_filled).sum()
    within = np.sort(n_cells * local_error).sum() / freedom if freedom else 0.0
    if within <= 0:
        return 0.0
    between = np.sort(error - local_error - within * n_filled / n_cells).mean()
    return float(within / between) if between > 0 else np.inf
