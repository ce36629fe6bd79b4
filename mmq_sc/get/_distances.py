"""Distances between samples."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..core.pairwise import cell_bounds
from ..core.parallel import Workers
from ..core.transport import solve
from ..data import embedding, results, schema
from ..data.schema import Cohort, Floats
from ..tl._transport import check_pairs, check_problem


def distances(cohort: AnnData, key: str = schema.WASSERSTEIN) -> pd.DataFrame:
    """Give the distance between every two samples.

    Parameters
    ----------
    cohort
        A cohort, or some samples of one.
    key
        ``"wasserstein"`` for the result of :func:`mmq_sc.tl.wasserstein`; ``"lot"`` or ``"kme"`` for
        Euclidean distances in that embedding; or the ``key_added`` of one of these.
    """
    data = schema.read(cohort)
    if embedding.tool_of(cohort, key):
        from scipy.spatial.distance import pdist, squareform

        check_pairs(cohort.n_obs, copies=2)
        return _square(data, squareform(pdist(embedding.load(data, key).rows)))
    record = results.load(data, key, "wasserstein")
    stored = cohort.obsp[key]
    matrix = stored.toarray() if sparse.issparse(stored) else np.array(stored)
    if not _zeros_are_real(data, matrix, str(record["params"]["support"])):
        raise ValueError(
            f"obsp[{key!r}] has 0 between samples that differ, as anndata.concat(pairwise=True) leaves; "
            f"refresh it with {record['call']}"
        )
    return _square(data, matrix)


def wasserstein_bounds(cohort: AnnData, *, n_jobs: int | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    r"""Give the interval that must hold the Wasserstein distance between the cells of every two samples.

    With :math:`D` the distance between two samples' own means in the atoms, and :math:`e` their
    ``mmq_local_error``, the upper bound is :math:`\sqrt{D^2 + e_i + e_j}`. The lower is the larger of
    :math:`D - \sqrt{e_i} - \sqrt{e_j}` and the distance between the samples' means. It takes as long as
    :func:`mmq_sc.tl.wasserstein`, on ``n_jobs`` threads.

    Returns
    -------
    tuple of pandas.DataFrame
        The lower and the upper bounds, samples by samples.
    """
    data = schema.read(cohort)
    if data.model.method in ("random", "empirical"):
        raise ValueError(
            f"The bounds need each sample's mean in each atom, and method={data.model.method!r} keeps "
            "drawn cells instead; quantize with the default method"
        )
    check_pairs(cohort.n_obs, copies=5)
    with Workers(n_jobs) as workers:
        check_problem(cohort.n_vars, cohort.n_vars, workers)
        means = data.means[:, :, : len(data.model.markers)]
        lower, upper = cell_bounds(means, data.weights, data.local_error, workers)
    return _square(data, lower), _square(data, upper)


def _square(data: Cohort, matrix: Floats) -> pd.DataFrame:
    return pd.DataFrame(matrix, data.names, data.names, copy=False)


def _zeros_are_real(data: Cohort, matrix: Floats, support: str) -> bool:
    """Check that each sample has the distances of the first one at 0 from it, and is indeed its twin."""
    twin = matrix.argmin(axis=1)
    doubles = np.flatnonzero(twin != np.arange(len(twin)))
    if not len(doubles):
        return True
    points, weights = data.supports(support), data.weights
    tolerance = 1e-7 * np.abs(points - points[0, 0]).max()
    return np.abs(matrix[doubles] - matrix[twin[doubles]]).max() <= tolerance and all(
        solve(points[i], weights[i], points[twin[i], None], weights[twin[i], None]).cost[0] <= tolerance**2
        for i in doubles
    )
