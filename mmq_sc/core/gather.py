"""Copy cells from any memory layout into the row-major chunks that the kernels read."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel
from .pointers import prefetch, read

Index = NDArray[np.intp]

_ROWS_AHEAD = 48
_NO_ROWS = np.empty(0, np.intp)
_CHANGED = "The cells have changed shape since the samples were made; make them again"


def gather(matrix: NDArray[Any], rows: slice | Index, columns: Index) -> NDArray[Any]:
    """Give ``matrix[rows][:, columns]`` as C-contiguous floats, without a copy where that is possible."""
    if matrix.dtype != np.float32 and matrix.dtype != np.float64:
        matrix, rows = matrix[rows].astype(_exact_float([matrix.dtype])), slice(None)
    chosen = columns.tolist()
    if isinstance(rows, slice) and matrix.flags.c_contiguous and chosen == list(range(matrix.shape[1])):
        return matrix[rows]
    if max(chosen, default=-1) >= matrix.shape[1]:
        raise IndexError(_CHANGED)
    return _copy(matrix, _address(matrix) + columns * matrix.strides[1], rows)


def gather_columns(columns: Sequence[NDArray[Any]], rows: slice | Index) -> NDArray[Any]:
    """Give some rows of separate columns, such as a DataFrame's, as C-contiguous floats."""
    dtype = _exact_float([column.dtype for column in columns])
    if any(column.dtype != dtype or column.strides != columns[0].strides for column in columns):
        columns, rows = [column[rows].astype(dtype) for column in columns], slice(None)
    return _copy(columns[0], np.array(list(map(_address, columns))), rows)


def _exact_float(dtypes: list[np.dtype]) -> type:
    return np.float32 if all(np.can_cast(dtype, np.float32) for dtype in set(dtypes)) else np.float64


def _address(array: NDArray[Any]) -> int:
    return array.__array_interface__["data"][0]


def _copy(like: NDArray[Any], addresses: Index, rows: slice | Index) -> NDArray[Any]:
    """Copy ascending rows from columns that start at ``addresses``, and otherwise are ``like`` an array's."""
    if isinstance(rows, slice):
        span = range(len(like))[rows]
        addresses, rows, n_rows = addresses + span.start * like.strides[0], _NO_ROWS, len(span)
    else:
        rows, n_rows = np.ascontiguousarray(rows, np.intp), len(rows)
        if n_rows and rows[-1] >= len(like):
            raise IndexError(_CHANGED)
    chunk = np.empty((n_rows, len(addresses)), like.dtype)
    if chunk.size:
        _gather(addresses, like.strides[0], rows, chunk)
    return chunk


@kernel
def _gather(addresses: Any, row_bytes: int, rows: Any, chunk: Any) -> None:
    n_rows, width = chunk.shape
    if len(rows) == 0 and row_bytes == chunk.itemsize:  # column-major: follow each column for a while
        for start in range(0, n_rows, 128):
            for column in range(width):
                first = addresses[column]
                for ahead in range(0, 128 * row_bytes, 64):
                    prefetch(first + (start + 256) * row_bytes + ahead)
                for row in range(start, min(start + 128, n_rows)):
                    chunk[np.uint64(row), column] = read(chunk, first + row * row_bytes)
        return
    for row in range(n_rows):
        later = min(row + _ROWS_AHEAD, n_rows - 1)
        coming = (rows[later] if len(rows) else later) * row_bytes
        prefetch(addresses[0] + coming)
        prefetch(addresses[width - 1] + coming)
        offset = (rows[row] if len(rows) else row) * row_bytes
        for column in range(width):
            chunk[row, column] = read(chunk, addresses[column] + offset)


def group_rows(codes: NDArray[np.integer], n_groups: int) -> list[slice | Index]:
    """Find the ascending rows of each group; a slice if they are adjacent."""
    changes = codes[1:] != codes[:-1]
    if np.count_nonzero(changes) < n_groups:
        edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(codes)]]).tolist()
        runs = {int(codes[start]): slice(start, stop) for start, stop in pairwise(edges)}
        if len(runs) == len(edges) - 1:
            return [runs.get(group, _NO_ROWS) for group in range(n_groups)]
    order = np.empty(len(codes), np.int32 if len(codes) < 2**31 else np.int64)
    ends = np.zeros(n_groups + 1, np.int64)
    counting_sort(codes, order, ends)
    return list(np.split(order, ends[:-2]))


@kernel
def counting_sort(codes: Any, order: Any, ends: Any) -> None:
    """Fill in the rows in order of their codes, and where each code ends; ``ends`` has one zero to spare."""
    for code in codes:
        ends[np.uint64(code + 1)] += 1
    for group in range(1, len(ends)):
        ends[group] += ends[group - 1]
    for row in range(len(codes)):
        own = np.uint64(codes[row])
        order[np.uint64(ends[own])] = row
        ends[own] += 1
