"""Embed samples by linearized optimal transport."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from ..core import lot
from ..core.barycenter import Group, free_barycenter
from ..core.parallel import Workers
from ..core.pca import PCA, fit_pca
from ..core.seeds import Seed, as_seed
from ..data import embedding, results, schema
from ..data.limits import check_count, check_memory
from ..data.measure import Measure
from ..data.messages import check_choice
from ..data.schema import Cohort, Floats
from ._transport import check_problem, custom_key

_TOOL = embedding.TOOLS[schema.LOT]
_DRAWN = {"uniform": lot.uniform_points, "gaussian": lot.gaussian_points}


def lot_embed(
    cohort: AnnData,
    *,
    reference: str | Measure | ArrayLike = "mean",
    support: str = "local",
    n_reference: int = 100,
    n_comps: int = 50,
    rng: Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    key_added: str = schema.LOT,
    copy: bool = False,
) -> AnnData | None:
    r"""Give each sample coordinates whose Euclidean distances approximate Wasserstein distances.

    A reference with points :math:`y_j` and weights :math:`\rho_j` is transported to each sample. With
    :math:`T(y_j)` the mean destination of a point's mass, the coordinates are
    :math:`\sqrt{\rho_j}\,(T(y_j) - y_j)`, point by point.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    reference
        ``"mean"`` is the atoms with their mean weights (without shared atoms, a k-means of the samples'
        points); ``"barycenter"`` is the cohort's barycenter; ``"uniform"`` draws points in the samples'
        bounding box, and ``"gaussian"`` with their mean and covariance. Or give a
        :class:`~mmq_sc.Measure`, or points by markers, which then weigh the same.
    support
        ``"local"`` moves each atom towards the sample's own mean in it; ``"shared"`` leaves it.
    n_reference
        How many points ``"uniform"`` and ``"gaussian"`` draw.
    n_comps
        The most principal components to keep.
    rng
        Seed of a reference that is drawn, or fitted by k-means.
    n_jobs
        Threads to use; all usable cores by default.
    client
        A Dask client to use instead.
    key_added
        Name of the result, in place of ``lot`` below.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``obsm["X_lot"]``, its principal components ``obsm["X_lot_pca"]``, and ``uns["lot"]`` with the
        reference and the loadings.
    """
    data, seed = schema.read(cohort), as_seed(rng)
    n_reference, n_comps = check_count("n_reference", n_reference), check_count("n_comps", n_comps)
    points = data.supports(support)
    with Workers(n_jobs, client) as workers:
        if isinstance(reference, str):
            measure = _named_reference(data, points, reference, n_reference, seed, workers)
        else:
            measure = embedding.checked_measure(reference, data.model.markers, "The reference")
        values = embedding.pack_measure(measure)
        rows = _coordinates(data, points, values, workers)
    name = reference if isinstance(reference, str) else "..."
    params = {"reference": name, "support": support, "n_comps": n_comps, "rng": seed}
    params |= {"n_reference": n_reference if name in _DRAWN else None, **custom_key(key_added, schema.LOT)}
    pca = fit_pca(rows, n_comps)
    return embedding.store(data, key_added, rows, pca, values, tool=_TOOL, params=params, copy=copy)


def embed_like(new: AnnData, fitted: AnnData, workers: Workers) -> None:
    """Embed ``new`` on the frozen reference, support and PCA of every LOT result in ``fitted``."""
    data = schema.read(new)
    for key, record in _records(fitted).items():
        rows = _coordinates(data, data.supports(str(record["params"]["support"])), record, workers)
        _store_like(data, key, record, rows, PCA(*(np.array(record[field]) for field in PCA._fields)))


def concat_embeddings(joined: AnnData, parts: Sequence[AnnData]) -> None:
    """Carry over each LOT result that all ``parts``, whose rows ``joined`` has, have on one reference.

    The PCA is kept if the parts share it, and otherwise fitted again.
    """
    data, cohorts = schema.read(joined), [schema.read(part) for part in parts]
    for key, record in _records(parts[0]).items():
        support = record["params"]["support"]
        if not all(
            results.is_current(part, key)
            and key in _records(part.adata)
            and part.adata.uns[key]["params"]["support"] == support
            and (support == "shared" or part.model.kappa == data.model.kappa)
            and _agree(part.adata.uns[key], record, ("points", "weights"))
            for part in cohorts
        ):
            continue
        stored = [embedding.load(part, key) for part in cohorts]
        rows = np.concatenate([own.rows for own in stored])
        frozen = all(_agree(own.record, record, PCA._fields) for own in stored)
        pca = stored[0].pca if frozen else fit_pca(rows, int(record["params"]["n_comps"]))
        _store_like(data, key, record, rows, pca)


def _named_reference(
    data: Cohort, points: Floats, name: str, count: int, seed: int, workers: Workers
) -> Measure:
    check_choice("reference", name, ("mean", "barycenter", *_DRAWN))
    model, shares = data.model, np.ones(len(points))
    _check_size(data, count if name in _DRAWN else data.adata.n_vars, workers)
    if name in _DRAWN:
        drawn = _DRAWN[name](points, data.weights, count, seed)
        return Measure(pd.DataFrame(drawn), np.full(count, 1 / count))
    start, mass = lot.mean_measure(model.atoms, points, data.weights, shares, seed, workers)
    if name == "barycenter":
        start = free_barycenter(Group(points, data.weights, shares, workers), start, mass).points
    return Measure(pd.DataFrame(start, model.atom_names[: len(start)]), mass)


def _coordinates(data: Cohort, points: Floats, reference: Mapping[str, Any], workers: Workers) -> Floats:
    _check_size(data, len(reference["weights"]), workers)
    return lot.coordinates(reference["points"], reference["weights"], points, data.weights, workers)


def _check_size(data: Cohort, n_points: int, workers: Workers) -> None:
    check_problem(n_points, data.adata.n_vars, workers)
    check_memory(
        4 * 8 * len(data.names) * n_points * len(data.model.markers),
        f"Embedding {len(data.names):,} samples on {n_points:,} reference points",
        "use fewer points, as in reference='gaussian', n_reference=100",
    )


def _records(adata: AnnData) -> dict[str, Mapping[str, Any]]:
    stored = adata.uns.items()
    return {
        key: record for key, record in stored if isinstance(record, Mapping) and record.get("tool") == _TOOL
    }


def _agree(first: Mapping[str, Any], second: Mapping[str, Any], fields: Sequence[str]) -> bool:
    return all(np.array_equal(first[field], second[field]) for field in fields)


def _store_like(data: Cohort, key: str, record: Mapping[str, Any], rows: Floats, pca: PCA) -> None:
    values = embedding.pack_measure(embedding.unpack_measure(data, record))
    params = {name: np.asarray(value).item() for name, value in record["params"].items()}
    embedding.store(data, key, rows, pca, values, tool=_TOOL, params=params)
