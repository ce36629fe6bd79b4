"""Store a tool's result in the cohort with a record of its input, and refuse it once that has changed."""

import warnings
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData, ImplicitModificationWarning
from numpy.typing import NDArray

from . import schema
from .messages import UnknownName
from .schema import Cohort, label, text_array


def editable(adata: AnnData) -> AnnData:
    """Make a view a cohort of its own, in place, so that writing to it cannot reach its parent."""
    if adata.is_view:
        with warnings.catch_warnings(action="ignore", category=ImplicitModificationWarning):
            adata.uns = adata.copy().uns
    return adata


def store(
    cohort: Cohort,
    key: str,
    values: Mapping[str, Any],
    *,
    tool: str,
    params: Mapping[str, Any],
    obs: Sequence[str | None] = (),
    var: Sequence[str] = (),
    reads: Sequence[str] = (),
    obsm: Mapping[str, NDArray[Any]] | None = None,
    obsp: Mapping[str, NDArray[Any]] | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Write a finished result to ``uns[key]``, and give what the tool returns.

    ``values`` are arrays, numbers, text, lists of text, or DataFrames with fixed column names. ``params``
    are the options of the call, as the user would type them again. ``obs``, ``var`` and ``reads`` name the
    columns and the ``obsm`` entries that the result depends on.

    A result with ``obsm`` or ``obsp`` entries describes each sample, so it stays valid for a subset of the
    samples. Any other is a summary, valid only for exactly these samples.
    """
    if not isinstance(key, str) or not key or "/" in key or key == schema.UNS:
        raise ValueError(f"key_added must be text without '/', and not {schema.UNS!r}; got {key!r}")
    adata = cohort.adata.copy() if copy else editable(cohort.adata)
    columns = [column for column in obs if column is not None]
    depends = {"obs": columns, "var": list(var), "obsm": [*reads, *(obsm or ())], "obsp": list(obsp or ())}
    options = {name: value for name, value in params.items() if value is not None}
    arguments = "".join(f", {name}={value!r}" for name, value in options.items())
    record = {name: _plain(value) for name, value in values.items() if value is not None} | {
        "tool": tool,
        "call": f"mmq.tl.{tool}(cohort{arguments})",
        "params": {name: _plain(value) for name, value in options.items()},
        "input": {name: text_array(keys) for name, keys in depends.items()}
        | {"rows": _fingerprints(cohort, depends, obsm or {}), "by_sample": bool(obsm or obsp)},
    }
    adata.obsm.update(obsm or {})
    adata.obsp.update(obsp or {})
    adata.uns[key] = record
    return adata if copy else None


def load(cohort: Cohort, key: str, tool: str) -> Mapping[str, Any]:
    """Give the result in ``uns[key]``, if it still describes this cohort."""
    record = cohort.adata.uns.get(key)
    if not isinstance(record, Mapping) or record.get("tool") != tool:
        raise UnknownName(f"This cohort has no result {key!r} of tl.{tool}; run mmq.tl.{tool}(cohort) first")
    if not is_current(cohort, key):
        raise ValueError(
            f"The result in uns[{key!r}] was computed from other samples or annotations than this cohort "
            f"now has; refresh it with {record['call']}"
        )
    return record


def is_current(cohort: Cohort, key: str) -> bool:
    """Say whether ``uns[key]`` holds a result that describes this cohort."""
    record = cohort.adata.uns.get(key)
    if not isinstance(record, Mapping) or "input" not in record:
        return False
    depends = record["input"]
    if any(
        name not in getattr(cohort.adata, part)
        for part in ("obs", "var", "obsm", "obsp")
        for name in depends[part]
    ):
        return False
    rows = _fingerprints(cohort, depends, {})
    if depends["by_sample"]:
        return bool(np.isin(rows, depends["rows"]).all())
    return np.array_equal(np.sort(rows), np.sort(depends["rows"]))


def _fingerprints(cohort: Cohort, depends: Mapping[str, Any], new: Mapping[str, Any]) -> NDArray[np.uint64]:
    """Hash, for each sample, everything that a result was computed from."""
    adata = cohort.adata
    common = [
        cohort.model.id,
        repr(cohort.model.kappa),
        *(_texts(adata.var[name]) for name in depends["var"]),
    ]
    start = blake2b(repr(common).encode(), digest_size=8)
    columns = [_texts(adata.obs[name]) for name in depends["obs"]]
    blocks = [cohort.weights, cohort.error, *(new[k] if k in new else adata.obsm[k] for k in depends["obsm"])]
    numbers = np.ascontiguousarray(np.column_stack([np.asarray(block) for block in blocks]), "<f8")
    digests = []
    for row, values in enumerate(numbers):
        digest = start.copy()
        digest.update(values.tobytes() + repr([column[row] for column in columns]).encode())
        digests.append(digest.digest())
    return np.frombuffer(b"".join(digests), "<u8").copy()


def _texts(column: pd.Series) -> list[str | None]:
    # Saving turns text into categories, so values are compared as text.
    return [None if pd.isna(value) else label(value) for value in column.tolist()]


def _plain(value: Any) -> Any:
    """Put a value in the form in which it comes back from h5ad and zarr."""
    if isinstance(value, list | tuple | pd.Index):
        return text_array(value) if all(isinstance(item, str) for item in value) else np.array(value)
    return value
