"""How embeddings, their principal components and the LOT reference are kept in a cohort."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.lot import displaced
from ..core.pca import PCA
from . import results, schema
from .measure import Measure
from .messages import listed
from .schema import Cohort, Floats

TOOLS = {schema.LOT: "lot_embed", schema.KME: "kme_embed"}


class Embedding(NamedTuple):
    """A stored embedding that describes the cohort."""

    rows: Floats
    pca: PCA
    record: Mapping[str, Any]


def store(
    cohort: Cohort, key: str, rows: Floats, pca: PCA, values: Mapping[str, Any], **options: Any
) -> AnnData | None:
    """Write an embedding with its principal components. ``options`` go to :func:`results.store`."""
    obsm = {schema.embedding_key(key): rows, schema.pca_key(key): pca.project(rows)}
    return results.store(cohort, key, {**values, **pca._asdict()}, obsm=obsm, **options)


def tool_of(adata: AnnData, key: str) -> str | None:
    """Name the tool that made, or by default would make, the embedding ``key``; ``None`` for others' keys."""
    record = adata.uns.get(key)
    tool = record.get("tool") if isinstance(record, Mapping) else None
    return tool if tool in TOOLS.values() else TOOLS.get(key)


def load(cohort: Cohort, key: str, tool: str | None = None) -> Embedding:
    """Read the embedding in ``uns[key]``, which must be ``tool``'s if one is named."""
    record = results.load(cohort, key, tool or tool_of(cohort.adata, key) or TOOLS[schema.LOT])
    rows = np.asarray(cohort.adata.obsm[schema.embedding_key(key)], np.float64)
    return Embedding(rows, PCA(*(np.array(record[field]) for field in PCA._fields)), record)


def pack_measure(measure: Measure) -> dict[str, Any]:
    """Give a reference as values that can be stored."""
    return {
        "points": np.array(measure.points, np.float64, order="C"),
        "weights": np.array(measure.weights),
        "point_names": list(map(str, measure.points.index)),
    }


def unpack_measure(cohort: Cohort, record: Mapping[str, Any], row: Floats | None = None) -> Measure:
    """Give a stored reference, moved by one ``row`` of LOT coordinates if there is one."""
    points, weights = np.array(record["points"]), np.array(record["weights"])
    if row is not None:
        points = displaced(points, weights, row)
    return Measure(pd.DataFrame(points, list(map(str, record["point_names"])), cohort.model.markers), weights)


def checked_measure(given: Any, markers: list[str] | None, what: str) -> Measure:
    """Check a user's Measure, table or array of points, and put its columns in the order of ``markers``."""
    points, weights = given if isinstance(given, Measure) else (given, None)
    if isinstance(points, pd.DataFrame) and not isinstance(points.columns, pd.RangeIndex):
        points = points.rename(columns=str)
        markers = list(points.columns) if markers is None else markers
        if missing := [marker for marker in markers if marker not in points]:
            raise ValueError(f"{what} lacks marker {listed(missing)}; it has {listed(points.columns)}")
        points = points[markers]
    values = np.asarray(points, np.float64)
    if values.ndim != 2 or not values.size or (markers is not None and values.shape[1] != len(markers)):
        expected = "markers" if markers is None else f"the {len(markers)} markers ({listed(markers, 3)})"
        raise ValueError(f"{what} must be a table of points by {expected}; it has shape {values.shape}")
    if not np.isfinite(values).all():
        raise ValueError(f"{what} has NaN or Inf among its points; leave those points out")
    weights = np.ones(len(values)) if weights is None else weights
    table = pd.DataFrame(values, points.index if isinstance(points, pd.DataFrame) else None, markers)
    return Measure(table, checked_weights(weights, len(values), f"{what}'s weights"))


def checked_weights(given: Any, count: int, what: str) -> Floats:
    """Check a user's weights, and make them sum to 1."""
    weights = np.array(given, np.float64)
    if weights.shape != (count,) or not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise ValueError(f"{what} must be {count:,} finite numbers, none negative and not all zero")
    total = np.sort(weights).sum()
    return weights if abs(total - 1) < 1e-14 else weights / total
