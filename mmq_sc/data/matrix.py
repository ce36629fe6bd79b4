"""Sources over things that can be sliced by row: arrays, tables and the matrices of an AnnData."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..core.gather import gather
from .source import Index, Source, Values, chunk_rows

Rows = slice | Index


class MatrixSource(Source):
    """Some rows of a matrix: dense or sparse, in memory, in HDF5 or zarr, or behind Dask."""

    def __init__(self, markers: tuple[str, ...], rows: Rows) -> None:
        self.markers, self.rows = markers, rows
        self.n_cells = int(rows.stop - rows.start) if isinstance(rows, slice) else len(rows)

    @abstractmethod
    def open(self) -> AbstractContextManager[Any]:
        """Lend the whole matrix for the time of one read."""

    def chunks(self, columns: Index, start: int, stop: int) -> Iterator[Values]:
        with self.open() as matrix:
            step = chunk_rows(len(columns)) if isinstance(matrix, np.ndarray) else self._stored_rows()
            for first in range(start, stop, step):
                yield _read(matrix, self._locate(slice(first, min(first + step, stop))), columns)

    def take(self, columns: Index, rows: Index) -> Values:
        with self.open() as matrix:
            if isinstance(matrix, np.ndarray):
                return _read(matrix, self._locate(rows), columns)
        return super().take(columns, rows)

    def _stored_rows(self) -> int:
        # Each read from a table or a store has a price, and brings all the columns.
        return 16 * chunk_rows(len(self.markers))

    def _locate(self, rows: Rows) -> Rows:
        if not isinstance(self.rows, slice):
            return self.rows[rows]
        if isinstance(rows, slice):
            return slice(self.rows.start + rows.start, self.rows.start + rows.stop)
        return rows + self.rows.start


class ArraySource(MatrixSource):
    """A matrix that is at hand."""

    def __init__(self, matrix: Any, markers: tuple[str, ...], rows: Rows | None = None) -> None:
        super().__init__(markers, slice(0, matrix.shape[0]) if rows is None else rows)
        self.matrix = matrix

    def open(self) -> AbstractContextManager[Any]:
        return nullcontext(self.matrix)


def _read(matrix: Any, rows: Rows, columns: Index) -> Values:
    if isinstance(matrix, np.ndarray):
        return gather(np.asarray(matrix), rows, columns)
    if isinstance(matrix, pd.DataFrame):
        block = matrix.iloc[rows, columns]
        dtype = np.float32 if (block.dtypes == np.float32).all() else np.float64
        return gather(block.to_numpy(dtype, na_value=np.nan), slice(None), np.arange(len(columns)))
    block = matrix[rows]
    if hasattr(block, "compute"):
        block = block.compute(scheduler="synchronous")
    if sparse.issparse(block):
        block, columns = block[:, columns].toarray(), np.arange(len(columns))
    return gather(np.asarray(block), slice(None), columns)
