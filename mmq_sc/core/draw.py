"""Draw the cells that stand for the mean measure, in which every sample weighs the same."""

import numpy as np
from numpy.typing import NDArray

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


def spread_rows(n_cells: int, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Draw one row from each of ``size`` equal stretches, so that the rows are distinct and ascending."""
    edges = np.arange(size + 1) * n_cells // size
    return edges[:-1] + (rng.random(size) * (edges[1:] - edges[:-1])).astype(np.intp)
