"""Multiply some columns of a chunk by a small matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

_BLOCK = 64


def unmix(columns: NDArray[np.intp], inverse: NDArray[np.float64], values: NDArray[Any]) -> NDArray[Any]:
    """Give a copy of ``values`` in which ``columns`` are multiplied by ``inverse``.

    Unlike with BLAS, a cell's result does not depend on its place in the chunk, and NaN stays in the columns.
    """
    result = np.array(values, order="C")
    _multiply(result, columns, inverse.astype(values.dtype, order="C"))
    return result


@kernel
def _multiply(values: NDArray[Any], columns: NDArray[np.intp], inverse: NDArray[Any]) -> None:
    n = len(columns)
    seen, total = np.zeros((n, _BLOCK), values.dtype), np.empty(_BLOCK, values.dtype)
    for first in range(0, len(values), _BLOCK):
        block = values[first : first + _BLOCK]
        for j in range(n):
            column = np.uintp(columns[j])
            for i in range(len(block)):
                seen[j, i] = block[i, column]
        for k in range(n):
            for i in range(_BLOCK):
                total[i] = 0
            for j in range(n):
                share = inverse[j, k]
                if share != 0:
                    for i in range(_BLOCK):
                        total[i] += share * seen[j, i]
            column = np.uintp(columns[k])
            for i in range(len(block)):
                block[i, column] = total[i]
