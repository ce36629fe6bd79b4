"""Read cells from h5ad files and zarr stores, in pieces."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import zarr
from anndata.io import read_elem, sparse_dataset
from scipy import sparse

from ..core.gather import gather
from ..data import recipe, schema
from ..data.convert import Selection, representation_markers
from ..data.messages import unknown
from ..data.panel import marker_classes
from ..data.source import Index, Values
from ._files import suffix
from ._source import AnnotatedSource, by_piece

_PIECE_VALUES = 1 << 22
_SCATTERED = 32
"""Rows that are further apart than this are read one by one."""


class StoreSource(AnnotatedSource):
    """``X``, a layer or a representation of a stored AnnData."""

    def __init__(self, path: Path, selection: Selection) -> None:
        super().__init__(path)
        with _opened(self.path) as store:
            if _holds_cohort(store):
                raise ValueError(f"{path} is a cohort and has no cells; open it with anndata")
            self._key = _matrix_key(store, selection, path)
            self.layers, matrix = tuple(store.get("layers", ())), store[self._key]
            if self._key.startswith("obsm/"):
                # Tables are rare in obsm, and have no shape until they are read.
                matrix = read_elem(matrix) if _encoding(matrix) == "dataframe" else _lazy(matrix)
                self.markers = representation_markers(matrix, str(selection.use_rep))
                self.n_cells = int(matrix.shape[0])
                return
            self.n_cells, var = int(_lazy(matrix).shape[0]), read_elem(store["var"])
            if self._key == "X" and f"uns/{recipe.RECIPE_KEY}" in store:
                self.applied = recipe.load(str(read_elem(store[f"uns/{recipe.RECIPE_KEY}"])))
        self.markers, self.processed = tuple(map(str, var.index.tolist())), bool(self.applied)
        if "channel" in var:
            self.channels, self.intensities = tuple(map(str, var["channel"])), True
        if "marker_class" in var:
            self.classes = tuple(marker_classes(self.markers, var["marker_class"]))

    def annotations(self) -> pd.DataFrame:
        self.check_unchanged()
        with _opened(self.path) as store:
            return read_elem(store["obs"])

    def _read(self, columns: Index, rows: Index) -> Iterator[Values]:
        with _opened(self.path) as store:
            stored = store[self._key]
            encoding, width = _encoding(stored), len(self.markers)
            if encoding == "dataframe":
                names = np.asarray(stored.attrs["column-order"])[columns]
                matrix = np.column_stack([read_elem(stored[name])[rows] for name in names])
                yield gather(matrix, slice(None), np.arange(len(columns)))
                return
            matrix = _lazy(stored)
            if encoding == "csc_matrix":  # stored by column, so the wanted ones are read once
                matrix = sparse.hstack(
                    [matrix[:, column : column + 1] for column in columns.tolist()]
                ).tocsr()
                columns, width = np.arange(len(columns)), len(columns)
            elif encoding == "csr_matrix":
                width = max(stored["data"].shape[0] // max(matrix.shape[0], 1), len(columns))
            step = max(_PIECE_VALUES // width, 1)
            for _, part in by_piece(rows, np.arange(0, matrix.shape[0], step)):
                yield _rows_of(matrix, rows[part], columns)


def is_cohort(path: Path) -> bool:
    """Tell a saved result from a file of cells."""
    with _opened(path) as store:
        return _holds_cohort(store)


def _holds_cohort(store: Any) -> bool:
    return f"obsm/{schema.WEIGHTS}" in store


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        store = zarr.open_group(path, mode="r") if suffix(path) == ".zarr" else h5py.File(path, "r")
    except (OSError, ValueError) as error:
        raise ValueError(
            f"Cannot read {path} ({error}); write it again with anndata, or leave it out"
        ) from None
    try:
        yield store
    finally:
        if isinstance(store, h5py.File):
            store.close()


def _matrix_key(store: Any, selection: Selection, path: Path) -> str:
    if "obs" not in store or _encoding(store["obs"]) != "dataframe":
        raise ValueError(f"{path} is not an AnnData, or is in an early format; write it again with anndata")
    representation = None if selection.use_rep == "X" else selection.use_rep
    for group, name in (("obsm", representation), ("layers", selection.layer)):
        if name is not None:
            if f"{group}/{name}" not in store:
                raise unknown(f"entry in the {group} of {path} named", name, store.get(group, ()))
            return f"{group}/{name}"
    if "X" not in store or _encoding(store["X"]) == "null":
        raise ValueError(f"{path} has no X; choose its values with layer= or use_rep=")
    return "X"


def _encoding(stored: Any) -> str:
    return str(stored.attrs.get("encoding-type"))


def _lazy(stored: Any) -> Any:
    return sparse_dataset(stored) if _encoding(stored) in ("csr_matrix", "csc_matrix") else stored


def _rows_of(matrix: Any, rows: Index, columns: Index) -> Values:
    first, stop = int(rows[0]), int(rows[-1]) + 1
    if stop - first > _SCATTERED * len(rows):
        wanted, rows = np.unique(rows, return_inverse=True)
        block = matrix[wanted]
    else:
        block, rows = matrix[first:stop], rows - first
    if sparse.issparse(block):
        block, columns = block[:, columns].toarray(), np.arange(len(columns))
    return gather(block, rows, columns)
