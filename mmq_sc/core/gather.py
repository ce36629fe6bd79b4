"""Copy cells from any memory layout into the row-major chunks that the kernels read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel
from .pointers import prefetch, read

Index = NDArray[np.intp]

_ROWS_AHEAD = 48
_NO_ROWS = np.empty(0, np.intp)


def gather(matrix: NDArray[Any], rows: slice | Index, columns: Index) -> NDArray[Any]:
    """Give ``matrix[rows][:, columns]`` as C-contiguous floats, without a copy where that is possible.

    Rows and columns must be in range, and ``rows`` ascending.
    """
    if matrix.dtype != np.float32 and matrix.dtype != np.float64:
        dtype = np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64
        matrix, rows = matrix[rows].astype(dtype), slice(None)
    if isinstance(rows, slice):
        matrix, rows, n_rows = matrix[rows], _NO_ROWS, len(matrix[rows])
        if matrix.flags.c_contiguous and columns.tolist() == list(range(matrix.shape[1])):
            return matrix
    else:
        rows, n_rows = np.ascontiguousarray(rows, np.intp), len(rows)
        if n_rows and rows[-1] >= len(matrix):
            raise IndexError("A sample's cells have changed since the samples were made; make them again")
    if len(columns) and columns.max() >= matrix.shape[1]:
        raise IndexError("A sample's markers have changed since the samples were made; make them again")
    chunk = np.empty((n_rows, len(columns)), matrix.dtype)
    if chunk.size:
        _gather(
            matrix.__array_interface__["data"][0], matrix.strides[0], rows, columns * matrix.strides[1], chunk
        )
    return chunk


@kernel
def _gather(address: int, row_bytes: int, rows: Any, offsets: Any, chunk: Any) -> None:
    n_rows, width = chunk.shape
    if len(rows) == 0 and row_bytes == chunk.itemsize:  # column-major: follow each column for a while
        for start in range(0, n_rows, 128):
            for column in range(width):
                first = address + offsets[column]
                for ahead in range(0, 128 * row_bytes, 64):
                    prefetch(first + (start + 256) * row_bytes + ahead)
                for row in range(start, min(start + 128, n_rows)):
                    chunk[np.uint64(row), column] = read(chunk, first + row * row_bytes)
        return
    for row in range(n_rows):
        later = min(row + _ROWS_AHEAD, n_rows - 1)
        coming = address + (rows[later] if len(rows) else later) * row_bytes
        prefetch(coming + offsets[0])
        prefetch(coming + offsets[width - 1])
        first = address + (rows[row] if len(rows) else row) * row_bytes
        for column in range(width):
            chunk[row, column] = read(chunk, first + offsets[column])


def group_rows(codes: NDArray[np.integer], n_groups: int) -> list[slice | Index]:
    """Find the ascending rows of each group; a slice if they are adjacent."""
    changes = codes[1:] != codes[:-1]
    if np.count_nonzero(changes) < n_groups:
        edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(codes)]]).tolist()
        runs = {int(codes[start]): slice(start, stop) for start, stop in zip(edges, edges[1:], strict=False)}
        if len(runs) == len(edges) - 1:
            return [runs.get(group, _NO_ROWS) for group in range(n_groups)]
    order = np.empty(len(codes), np.int32 if len(codes) < 2**31 else np.int64)
    ends = np.zeros(n_groups + 1, np.int64)
    _counting_sort(codes, order, ends)
    return list(np.split(order, ends[:-2]))


@kernel
def _counting_sort(codes: Any, order: Any, ends: Any) -> None:
    for code in codes:
        ends[np.uint64(code + 1)] += 1
    for group in range(1, len(ends)):
        ends[group] += ends[group - 1]
    for row in range(len(codes)):
        group = np.uint64(codes[row])
        order[np.uint64(ends[group])] = row
        ends[group] += 1
