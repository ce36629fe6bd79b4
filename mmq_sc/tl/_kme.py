"""Embed samples by their kernel means."""

from functools import partial
from numbers import Real

import numpy as np
from anndata import AnnData

from ..core import kernel_mean
from ..core.kernel_mean import Kernel
from ..core.parallel import Workers
from ..core.pca import fit_pca
from ..data import embedding, schema
from ..data.limits import check_count
from ..data.messages import check_choice
from ._transport import check_pairs, custom_key


def kme_embed(
    cohort: AnnData,
    *,
    kernel: str | Kernel = "gaussian",
    bandwidth: float | None = None,
    support: str = "local",
    n_comps: int = 50,
    n_jobs: int | None = None,
    key_added: str = schema.KME,
    copy: bool = False,
) -> AnnData | None:
    r"""Give each sample coordinates whose Euclidean distances are the maximum mean discrepancy (MMD).

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    kernel
        ``"gaussian"`` is :math:`\exp(-\|x - y\|^2 / 2h^2)`. Or give any positive definite kernel: a name
        from :mod:`sklearn.metrics.pairwise`, or a function from two arrays of points to their matrix.
    bandwidth
        The Gaussian kernel's :math:`h`. By default, the median distance between the samples' points.
    support
        ``"local"`` moves each atom towards the sample's own mean in it; ``"shared"`` leaves it, and takes
        a time in proportion to the number of samples, not to its square.
    n_comps
        The most principal components to keep.
    n_jobs
        Threads to use; all usable cores by default.
    key_added
        Name of the result, in place of ``kme`` below.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``obsm["X_kme"]``, its principal components ``obsm["X_kme_pca"]``, and ``uns["kme"]`` with the
        ``bandwidth`` and the loadings.
    """
    data, n_comps = schema.read(cohort), check_count("n_comps", n_comps)
    params = {"kernel": "..." if callable(kernel) else kernel, "bandwidth": bandwidth, "support": support}
    params |= {"n_comps": n_comps, **custom_key(key_added, schema.KME)}
    if support != "shared":
        check_pairs(cohort.n_obs, copies=5)
    points = data.supports(support)
    if kernel == "gaussian" and bandwidth is None:
        bandwidth = kernel_mean.median_distance(points, data.weights)
    function = _kernel(kernel, bandwidth)
    with Workers(n_jobs) as workers:
        if support == "shared":
            rows = kernel_mean.embed_shared(data.model.atoms, data.weights, function)
        else:
            rows = kernel_mean.embed(points, data.weights, function, workers)
    pca, tool = fit_pca(rows, n_comps), embedding.TOOLS[schema.KME]
    return embedding.store(
        data, key_added, rows, pca, {"bandwidth": bandwidth}, tool=tool, params=params, copy=copy
    )


def _kernel(kernel: str | Kernel, bandwidth: float | None) -> Kernel:
    if kernel == "gaussian":
        if not isinstance(bandwidth, Real) or not 0 < bandwidth < np.inf:
            raise ValueError(
                f"bandwidth must be a positive number, or None for the median, not {bandwidth!r}"
            )
        return partial(kernel_mean.gaussian, bandwidth=float(bandwidth))
    if bandwidth is not None:
        raise ValueError(
            "bandwidth belongs to kernel='gaussian'; give another kernel's as part of a function"
        )
    if callable(kernel):
        return kernel

    from sklearn.metrics.pairwise import kernel_metrics

    check_choice("kernel", kernel, ("gaussian", *kernel_metrics()))
    return kernel_metrics()[kernel]
