"""Copy cells from any memory layout into the row-major chunks that the kernels read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel


def gather(
    matrix: NDArray[Any], rows: slice | NDArray[np.integer], columns: NDArray[np.intp]
) -> NDArray[Any]:
    """Give ``matrix[rows][:, columns]`` as C-contiguous floats, without a copy where that is possible."""
    dtype = np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64
    return np.ascontiguousarray(matrix[rows][:, columns], dtype)


def group_rows(codes: NDArray[np.integer], n_groups: int) -> list[slice | NDArray[np.integer]]:
    """Find the ascending rows of each group; a slice if they are adjacent."""
    return [np.flatnonzero(codes == group) for group in range(n_groups)]
