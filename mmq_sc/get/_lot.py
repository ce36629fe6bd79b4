"""Embeddings of the samples, and the way back from them to cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from ..data import embedding as stored
from ..data import schema
from ..data.limits import check_count, check_memory
from ..data.measure import Measure
from ..data.messages import unknown
from ..data.schema import Floats
from ..tl._transport import check_pairs

_LOT_TOOL = stored.TOOLS[schema.LOT]


@dataclass(frozen=True)
class Covariance:
    """The covariance operator ``factor.T @ factor``, kept as its factor.

    ``covariance @ vector`` applies it, and ``numpy.asarray(covariance)`` forms the matrix.
    """

    factor: Floats
    """Samples by coordinates."""

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the matrix."""
        return self.factor.shape[1], self.factor.shape[1]

    def eigenvalues(self) -> Floats:
        """Give the eigenvalues that can differ from 0, largest first."""
        return np.linalg.svdvals(self.factor) ** 2

    def distance(self, other: "Covariance") -> float:
        """Give the Hilbert-Schmidt distance to another operator on the same reference."""
        # In a basis of the two factors' rows, both are small matrices.
        basis = np.linalg.qr(np.vstack([self.factor, other.factor]).T, mode="r")
        mine, theirs = np.hsplit(basis, [len(self.factor)])
        return float(np.linalg.norm(mine @ mine.T - theirs @ theirs.T))

    def __matmul__(self, vectors: ArrayLike) -> Floats:
        return self.factor.T @ (self.factor @ np.asarray(vectors))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        check_memory(8 * self.shape[0] ** 2, "This covariance matrix", "use its factor, or apply it with @")
        return np.asarray(self.factor.T @ self.factor, dtype)


def embedding(cohort: AnnData, basis: str = "lot_pca") -> pd.DataFrame:
    """Give samples by components from ``obsm["X_" + basis]``.

    ``basis`` is ``"lot_pca"``, ``"lot"``, ``"kme_pca"`` or ``"kme"``, which are refused if they no longer
    describe the cohort, or any other, such as scanpy's ``"umap"``.
    """
    data = schema.read(cohort)
    basis = basis if schema.embedding_key(basis) in cohort.obsm else basis.removeprefix("X_")
    key = basis if stored.tool_of(cohort, basis) else basis.removesuffix("_pca")
    if stored.tool_of(cohort, key):
        rows, pca, _ = stored.load(data, key)
        values = rows if key == basis else pca.project(rows)
    elif schema.embedding_key(basis) in cohort.obsm:
        values = np.asarray(cohort.obsm[schema.embedding_key(basis)])
    else:
        raise unknown("basis", basis, [name[2:] for name in cohort.obsm if name.startswith("X_")])
    prefix = "PC" if basis.endswith("pca") else basis.upper()
    return pd.DataFrame(values, data.names, _numbered(prefix, values.shape[1]), copy=True)


def variance_ratio(cohort: AnnData, key: str = schema.LOT) -> pd.Series:
    """Give each principal component's share of the variance, among the samples on which it was fitted."""
    ratio = stored.load(schema.read(cohort), key).pca.variance_ratio
    return pd.Series(ratio, _numbered("PC", len(ratio)), name="variance_ratio")


def reference(cohort: AnnData, *, key: str = schema.LOT) -> Measure:
    """Give the reference of a LOT embedding."""
    data = schema.read(cohort)
    return stored.unpack_measure(data, stored.load(data, key, _LOT_TOOL).record)


def lot_inverse(
    cohort: AnnData, point: ArrayLike, *, pca: bool | None = None, key: str = schema.LOT
) -> Measure:
    """Turn any point of a LOT embedding back into a measure: the reference, moved by it.

    Parameters
    ----------
    cohort
        A cohort on which :func:`mmq_sc.tl.lot_embed` was run.
    point
        A row like those of ``obsm["X_lot"]``, or its first few principal components.
    pca
        Whether ``point`` is in principal components. By default, if it is shorter than a row, or labelled
        as by :func:`mmq_sc.get.embedding`.
    key
        The ``key_added`` of the embedding.
    """
    data = schema.read(cohort)
    _, fitted, record = stored.load(data, key, _LOT_TOOL)
    row, (n_comps, width) = np.asarray(point, np.float64), fitted.loadings.shape
    if pca is None:
        pca = row.size != width or (isinstance(point, pd.Series) and "PC1" in point.index)
    if row.ndim != 1 or not np.isfinite(row).all() or not (len(row) <= n_comps if pca else len(row) == width):
        raise ValueError(
            f"point must be {width:,} finite LOT coordinates, or up to {n_comps} principal components; "
            f"it has shape {row.shape}"
        )
    return stored.unpack_measure(
        data, record, fitted.mean + row @ fitted.loadings[: len(row)] if pca else row
    )


def component(cohort: AnnData, component: int = 1, *, sd: float = 2.0, key: str = schema.LOT) -> Measure:
    """Give the measure that lies ``sd`` standard deviations from the mean along a principal component.

    Components count from 1. The measures for any ``sd``, also negative or 0, match point for point.
    """
    variance = stored.load(schema.read(cohort), key, _LOT_TOOL).pca.variance
    point = np.zeros(check_count("component", component, 1, len(variance)))
    point[-1] = sd * np.sqrt(variance[component - 1])
    return lot_inverse(cohort, point, pca=True, key=key)


def gram(cohort: AnnData, *, center: bool = True, key: str = schema.LOT) -> pd.DataFrame:
    """Give the inner product of every two samples in an embedding, about their mean if ``center``."""
    rows = _rows(cohort, key, center)
    check_pairs(len(rows), copies=1)
    return pd.DataFrame(rows @ rows.T, cohort.obs_names, cohort.obs_names, copy=False)


def covariance(cohort: AnnData, *, center: bool = True, key: str = schema.LOT) -> Covariance:
    """Give the covariance operator of an embedding, without forming its matrix.

    It is the mean of the samples' outer products, about their mean if ``center``.
    """
    rows = _rows(cohort, key, center)
    return Covariance(rows / np.sqrt(len(rows)))


def _rows(cohort: AnnData, key: str, center: bool) -> Floats:
    rows = stored.load(schema.read(cohort), key).rows
    return rows - rows.mean(axis=0) if center else rows


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]
