"""Means and variances of columns, of one sample and of a cohort."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

Floats = NDArray[np.float64]


def moments(chunks: Iterable[NDArray[Any]], n_columns: int) -> tuple[Floats, Floats]:
    """Give the mean and variance of each column's finite values; NaN if it has none.

    Values are added one by one, so the chunks' sizes do not matter. They are taken from the column's first
    value, which keeps a large offset harmless and a constant's variance exactly 0.
    """
    origins = np.full(n_columns, np.nan)
    counts, sums, squares = np.zeros((3, n_columns))
    for chunk in chunks:
        for column in np.flatnonzero(np.isnan(origins)):
            finite = np.isfinite(chunk[:, column])
            if finite.any():
                origins[column] = chunk[finite.argmax(), column]
        _add(chunk, origins, counts, sums, squares)
    counts = np.where(counts > 0, counts, np.nan)
    return origins + sums / counts, np.maximum(squares / counts - (sums / counts) ** 2, 0)


@kernel
def _add(values: NDArray[Any], origins: Floats, counts: Floats, sums: Floats, squares: Floats) -> None:
    for row in range(len(values)):
        for column in range(len(origins)):
            offset = values[row, column] - origins[column]
            finite = np.isfinite(offset)
            offset = offset if finite else 0.0
            counts[column] += finite
            sums[column] += offset
            squares[column] += offset * offset


def mixed_moments(means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Give the moments of samples (rows) that all weigh the same, whatever their order. NaN is left out."""
    origins = np.fmin.reduce(means, axis=0)
    mean = origins + _average(means - origins)
    return mean, _average(variances + (means - mean) ** 2)


def _average(values: Floats) -> Floats:
    counts = np.isfinite(values).sum(axis=0)
    return np.nancumsum(np.sort(values, axis=0), axis=0)[-1] / np.where(counts > 0, counts, np.nan)
