"""Sources over things that can be sliced by row: arrays, tables and the matrices of an AnnData."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..core.gather import gather, gather_columns
from .source import CHUNK_VALUES, Index, Source, Values, chunk_rows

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
            read = _reader(matrix, columns)
            # Each read from a store has a price, and brings all the columns.
            step = chunk_rows(len(columns)) if _seeks(matrix) else 16 * chunk_rows(len(self.markers))
            for first in range(start, stop, step):
                yield read(self._locate(slice(first, min(first + step, stop))))

    def take(self, columns: Index, rows: Index) -> Values:
        with self.open() as matrix:
            if _seeks(matrix):
                return _reader(matrix, columns)(self._locate(rows))
        return super().take(columns, rows)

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


def _seeks(matrix: Any) -> bool:
    return isinstance(matrix, np.ndarray | pd.DataFrame)


def _reader(matrix: Any, columns: Index) -> Callable[[Rows], Values]:
    if isinstance(matrix, pd.DataFrame):
        return _table_reader(matrix, columns)
    if isinstance(matrix, np.ma.MaskedArray):
        return lambda rows: gather(np.ma.filled(matrix[rows].astype(float), np.nan), slice(None), columns)
    if isinstance(matrix, np.ndarray):
        return partial(gather, np.asarray(matrix), columns=columns)
    return partial(_read_stored, matrix, columns)


def _table_reader(frame: pd.DataFrame, columns: Index) -> Callable[[Rows], Values]:
    # Asking pandas for a column costs more than converting a small table whole.
    if frame.size <= CHUNK_VALUES and (values := frame.to_numpy()).dtype.kind in "fiu":
        return partial(gather, values, columns=columns)
    series = [frame.iloc[:, column] for column in columns]
    if all(isinstance(column.dtype, np.dtype) for column in series):
        return partial(gather_columns, [column.to_numpy() for column in series])
    return lambda rows: np.column_stack(
        [column.array[rows].to_numpy(np.float64, na_value=np.nan) for column in series]
    )


def _read_stored(matrix: Any, columns: Index, rows: Rows) -> Values:
    block = matrix[rows]
    if hasattr(block, "compute"):
        block = block.compute(scheduler="synchronous")
    if sparse.issparse(block):
        block, columns = block[:, columns].toarray(), np.arange(len(columns))
    return gather(np.asarray(block), slice(None), columns)
