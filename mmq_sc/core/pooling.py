"""Merge atoms into larger units, such as populations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def pool_sums(values: NDArray[Any], units: NDArray[np.integer]) -> NDArray[Any]:
    """Add up the second axis by unit. Units are numbered from 0, and none is without atoms."""
    order = np.argsort(units, kind="stable")
    starts = np.flatnonzero(np.diff(units[order], prepend=-1))
    return np.add.reduceat(values[:, order], starts, axis=1)


def pool_means(means: NDArray[Any], weights: NDArray[Any], units: NDArray[np.integer]) -> NDArray[np.float64]:
    """Average samples by atoms by markers into samples by units by markers; NaN without weight."""
    weights = weights[:, :, None]
    sums, totals = pool_sums(np.where(weights > 0, means * weights, 0.0), units), pool_sums(weights, units)
    return np.divide(sums, totals, out=np.full(sums.shape, np.nan), where=totals > 0)
