"""The table that describes the samples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsorted

from .matrix import Rows
from .messages import warn

Description = tuple[pd.DataFrame | None, Mapping[str, Rows | None]]
"""A table of cell annotations, and the rows of each sample in it (``None`` for all)."""


def constant_columns(descriptions: Sequence[Description]) -> pd.DataFrame:
    """Lift the cell annotations that are constant within every sample."""
    names = [name for _, groups in descriptions for name in groups]
    tables = [(table, groups) for table, groups in descriptions if table is not None]
    columns = {}
    for column in dict.fromkeys(column for table, _ in tables for column in table.columns):
        values: dict[str, Any] = {}
        holders = [(table[column], groups) for table, groups in tables if column in table]
        if all(_collect(series, groups, values) for series, groups in holders):
            dtypes = [series.dtype for series, _ in holders]
            lifted = pd.Series([values.get(name) for name in names], index=names)
            if all(dtype == "category" for dtype in dtypes):
                lifted = lifted.astype(joined_categories(dtypes)).cat.remove_unused_categories()
            columns[column] = lifted
    return pd.DataFrame(columns, index=pd.Index(names))


def joined_categories(dtypes: Sequence[Any]) -> pd.CategoricalDtype:
    """Unite categorical types, keeping the order of their levels."""
    levels = dict.fromkeys(level for dtype in dtypes for level in dtype.categories)
    return pd.CategoricalDtype(list(levels), dtypes[0].ordered)


def _collect(series: pd.Series, groups: Mapping[str, Rows | None], values: dict[str, Any]) -> bool:
    """Note each sample's one value of a column; give up at the first sample that has two."""
    array = series.array
    plain = (
        array.codes if isinstance(array, pd.Categorical) else series.to_numpy() if _is_numpy(series) else None
    )
    for name, rows in groups.items():
        rows = slice(0, len(series)) if rows is None else rows
        own = array[rows] if plain is None else plain[rows]
        if len(own) == 0:
            continue
        if plain is None:
            if len(own[:64].unique()) > 1 or len(own.unique()) > 1:
                return False
        elif not ((own == own[0]).all() or pd.isna(own).all()):
            return False
        values[name] = array[rows.start if isinstance(rows, slice) else rows[0]]
    return True


def _is_numpy(series: pd.Series) -> bool:
    return isinstance(series.dtype, np.dtype) and series.dtype != object


def storable(metadata: pd.DataFrame) -> pd.DataFrame:
    """Copy metadata into the types and names that h5ad and zarr can hold, so that saving never fails."""
    columns = {}
    for column, values in metadata.items():
        name = str(column).replace("/", "_") or "unnamed"
        if name != str(column):
            warn(f"Metadata column {column!r} is named {name!r} in the cohort, so that it can be saved")
        if name in columns:
            raise ValueError(f"Two metadata columns are named {name!r}; rename one")
        values = values.infer_objects()
        if values.dtype.kind == "f" and not isinstance(values.dtype, np.dtype):
            values = values.astype(np.float64)
        elif values.dtype.kind not in "fiub" and not _is_plain_category(values):
            values = values.astype(object).map(str, na_action="ignore")
            values = values.astype(pd.CategoricalDtype(natsorted(values.dropna().unique())))
        columns[name] = values
    return pd.DataFrame(columns, index=metadata.index, copy=True).rename_axis(None)


def _is_plain_category(values: pd.Series) -> bool:
    plain = ("string", "integer", "floating", "boolean")
    return values.dtype == "category" and values.cat.categories.inferred_type in plain
