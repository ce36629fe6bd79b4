"""The table that describes the samples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsorted

from .matrix import Rows
from .messages import warn
from .source import CHUNK_VALUES

Description = tuple[pd.DataFrame | None, Mapping[str, Rows | None]]
"""A table of cell annotations, and the rows of each sample in it (``None`` for all)."""


def constant_columns(descriptions: Sequence[Description], sample_key: str | None = None) -> pd.DataFrame:
    """Lift the cell annotations that are constant within every sample."""
    names = [name for _, groups in descriptions for name in groups]
    tables = [
        (table, groups, table.get(sample_key) if sample_key else None)
        for table, groups in descriptions
        if table is not None
    ]
    columns = {}
    for column in dict.fromkeys(column for table, *_ in tables for column in table.columns):
        values: dict[str, Any] = {}
        holders = [(table[column], groups, keys) for table, groups, keys in tables if column in table]
        if all(_collect(*holder, values) for holder in holders):
            dtypes = [series.dtype for series, *_ in holders]
            lifted = pd.Series([values.get(name) for name in names], index=names)
            if all(dtype == "category" for dtype in dtypes):
                lifted = lifted.astype(joined_categories(dtypes)).cat.remove_unused_categories()
            columns[column] = lifted
    return pd.DataFrame(columns, index=pd.Index(names))


def joined_categories(dtypes: Sequence[Any]) -> pd.CategoricalDtype:
    """Unite categorical types, keeping the order of their levels."""
    levels = dict.fromkeys(level for dtype in dtypes for level in dtype.categories)
    return pd.CategoricalDtype(list(levels), dtypes[0].ordered)


def _collect(
    series: pd.Series, groups: Mapping[str, Rows | None], keys: pd.Series | None, values: dict[str, Any]
) -> bool:
    """Note each sample's one value of a column; give up at the first sample that has two."""
    array = series.array
    plain = array.codes if isinstance(array, pd.Categorical) else array
    if isinstance(series.dtype, np.dtype) and series.dtype != object:
        plain = series.to_numpy()
    spans = {name: slice(0, len(series)) if rows is None else rows for name, rows in groups.items()}
    firsts = {name: rows.start if isinstance(rows, slice) else rows[0] for name, rows in spans.items()}
    if len(series) == 0:
        return True
    if keys is not None and keys.dtype == "category" and isinstance(plain, np.ndarray):
        constant = keys.name == series.name or _follows(plain, keys.array.codes, list(firsts.values()))
    else:
        # A glance at the first rows settles most columns that vary.
        constant = all(
            _is_constant(plain[rows][:64]) and _is_constant(plain[rows]) for rows in spans.values()
        )
    if constant:
        values.update({name: array[row] for name, row in firsts.items()})
    return constant


def _is_constant(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return bool((values == values[0]).all() or pd.isna(values).all())
    return len(values.unique()) == 1


def _follows(values: np.ndarray, codes: np.ndarray, firsts: list[int]) -> bool:
    """Compare each row with its sample's first, in the order of memory, however the samples interleave."""
    expected = np.zeros(int(codes[firsts].max()) + 1, values.dtype)
    expected[codes[firsts]] = values[firsts]
    parts = (slice(start, start + CHUNK_VALUES) for start in range(0, len(values), CHUNK_VALUES))
    gaps = bool(pd.isna(expected).any())
    return all(np.array_equal(expected.take(codes[part]), values[part], equal_nan=gaps) for part in parts)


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
