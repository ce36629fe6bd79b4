"""What every kind of input looks like from inside: rows of numbers that can be read in pieces."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Values = NDArray[np.floating]
"""Cells by markers: float32 or float64, C-contiguous, and possibly the user's own memory."""
Index = NDArray[np.intp]

CHUNK_VALUES = 1 << 17


def chunk_rows(n_columns: int) -> int:
    """Say how many cells to handle at a time so that they stay in the processor's cache."""
    return max(CHUNK_VALUES // max(n_columns, 1), 256)


def pick_rows(chunks: Iterable[Values], rows: Index) -> Values:
    """Collect ascending rows from a stream of chunks."""
    picked, offset = [], 0
    for chunk in chunks:
        first, last = np.searchsorted(rows, (offset, offset + len(chunk)))
        picked.append(chunk[rows[first:last] - offset])
        offset += len(chunk)
    return np.concatenate(picked)


class Source(ABC):
    """One sample's cells before the recipe. It holds no file open between reads, and is thread-safe."""

    markers: tuple[str, ...]
    """The name of each column."""
    n_cells: int
    path: Path | None = None
    """The file that is read, if any. Such a source must pickle small: Dask workers read it themselves."""
    intensities: bool = False
    """Whether the values came from a cytometer, and so may still need a transform."""
    transformed: bool = False
    """Whether the file says that its values have been transformed."""
    layers: tuple[str, ...] = ()
    """The layers of the AnnData that the values are from."""

    @abstractmethod
    def chunks(self, columns: Index, start: int, stop: int) -> Iterator[Values]:
        """Yield rows ``start:stop`` of some columns, in order, about :func:`chunk_rows` at a time."""

    def take(self, columns: Index, rows: Index) -> Values:
        """Read some ascending rows. Sources that can seek override this."""
        return pick_rows(self.chunks(columns, 0, self.n_cells), rows)

    def obs(self) -> pd.DataFrame | None:
        """Give what else is known of each cell, such as its name or place."""
        return None
