"""Exact distances between all pairs of samples."""

from typing import Any

from anndata import AnnData

from ..core import pairwise
from ..core.parallel import Workers
from ..data import results, schema
from ._transport import check_pairs, check_problem, custom_key


def wasserstein(
    cohort: AnnData,
    *,
    support: str = "local",
    n_jobs: int | None = None,
    client: Any = None,
    key_added: str = schema.WASSERSTEIN,
    copy: bool = False,
) -> AnnData | None:
    """Compute the exact 2-Wasserstein distance between every two samples.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    support
        ``"local"`` moves each atom towards the sample's own mean in it; ``"shared"`` leaves it.
    n_jobs
        Threads to use; all usable cores by default.
    client
        A Dask client to use instead.
    key_added
        Name of the result, in place of ``wasserstein`` below.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``obsp["wasserstein"]`` (distances, not their squares) and ``uns["wasserstein"]``. Read them
        with :func:`mmq_sc.get.distances`.
    """
    data = schema.read(cohort)
    check_pairs(cohort.n_obs, copies=1)
    with Workers(n_jobs, client) as workers:
        check_problem(cohort.n_vars, cohort.n_vars, workers)
        distances = pairwise.wasserstein(data.supports(support), data.weights, workers)
    params = {"support": support, **custom_key(key_added, schema.WASSERSTEIN)}
    return results.store(
        data, key_added, {}, tool="wasserstein", params=params, obsp={key_added: distances}, copy=copy
    )
