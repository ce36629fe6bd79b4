"""Draw the cells that stand for the mean measure, in which every sample weighs the same."""

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

MOST_CELLS = 1_000_000
CELLS_PER_ATOM = 1_000


def default_size(n_cells: NDArray[np.int64], n_atoms: int) -> int:
    """Give the mean sample size, capped, but enough for this many atoms."""
    return max(min(int(n_cells.mean()), MOST_CELLS), CELLS_PER_ATOM * n_atoms)


def quotas(n_cells: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    """Share ``size`` cells equally among samples; what small samples cannot give, the others make up."""
    ascending = np.sort(n_cells)
    given = np.cumsum(ascending) - ascending
    shares = -(-(size - given) // np.arange(len(ascending), 0, -1))
    enough = ascending >= shares
    return np.minimum(n_cells, shares[enough.argmax()]) if enough.any() else n_cells


@kernel
def spread_rows(n_cells: int, size: int, key: int) -> NDArray[np.intp]:
    """Draw one row from each of ``size`` equal stretches, so that the rows are distinct and ascending.

    Chance comes from SplitMix64, since making a NumPy generator takes longer than reading a small sample.
    """
    rows, state = np.empty(size, np.intp), np.uint64(key)
    for stretch in range(size):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        first, last = stretch * n_cells // size, (stretch + 1) * n_cells // size
        rows[stretch] = first + np.int64((bits ^ bits >> np.uint64(31)) % np.uint64(last - first))
    return rows
