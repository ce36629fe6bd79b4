"""The typical sample of a cohort, or of each group."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from ..core.barycenter import MAX_ITER, TOLERANCE, Barycenter, Group, free_barycenter
from ..core.lot import mean_measure
from ..core.parallel import Workers
from ..core.seeds import Seed, as_seed
from ..data import results, schema
from ..data.embedding import checked_weights
from ..data.limits import check_count, check_memory
from ..data.messages import listed, warn
from ..data.schema import Cohort, Floats
from ._design import complete_rows
from ._transport import check_problem, custom_key


def barycenter(
    cohort: AnnData,
    groupby: str | None = None,
    *,
    support: str = "local",
    fixed: bool = False,
    weights: str | Mapping[str, float] | ArrayLike | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOLERANCE,
    rng: Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    key_added: str = schema.BARYCENTER,
    copy: bool = False,
) -> AnnData | None:
    """Find the measure with the least mean squared Wasserstein distance to the samples of each group.

    It starts at the atoms, carries the group's mean weights, and moves its points to a local optimum.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    groupby
        A column of ``obs``. Without one, all samples are one group, ``"all"``.
    support
        ``"local"`` moves each atom towards the sample's own mean in it; ``"shared"`` leaves it.
    fixed
        Keep the points and optimize the weights instead. That is done exactly for up to 12,000 filled
        atoms in a group, and by descent beyond.
    weights
        How much each sample counts: a column of ``obs``, numbers by sample id, or numbers in the cohort's
        order. All count the same by default.
    max_iter
        The most steps to take.
    tol
        Stop moving the points when a step would gain less than this share of the objective.
    rng
        Seed of the k-means that gives the starting points when there are no shared atoms.
    n_jobs
        Threads to use; all usable cores by default.
    client
        A Dask client to use instead.
    key_added
        Name of the result, in place of ``barycenter`` below.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``uns["barycenter"]``. Read it with :func:`mmq_sc.get.barycenter` and
        :func:`mmq_sc.get.barycenters`.
    """
    data, seed, max_iter = schema.read(cohort), as_seed(rng), check_count("max_iter", max_iter)
    if not isinstance(tol, Real) or not tol >= 0:
        raise ValueError(f"tol must be a number of at least 0, not {tol!r}")
    members = _members(data, groupby, _shares(data, weights))
    check_memory(6 * data.means.nbytes, "This barycenter", "choose fewer samples, or quantize on fewer atoms")
    points, found = data.supports(support), {}
    with Workers(n_jobs, client) as workers:
        check_problem(cohort.n_vars, cohort.n_vars, workers)
        for name, (rows, shares) in members.items():
            group = Group(points[rows], data.weights[rows], shares, workers)
            start = mean_measure(data.model.atoms, group.points, group.weights, group.shares, seed, workers)
            found[name] = _find(group, start, fixed, max_iter, tol)
    if unfinished := [name for name, result in found.items() if not result.converged]:
        warn(f"The barycenter of {listed(unfinished)} did not converge in {max_iter} steps; raise max_iter")

    column = weights if isinstance(weights, str) else None
    params = {"groupby": groupby, "support": support, "fixed": bool(fixed), "max_iter": max_iter, "tol": tol}
    params |= {"weights": None if weights is None else column or "...", "rng": seed}
    params |= custom_key(key_added, schema.BARYCENTER)
    values = _packed(found) | {"n_samples": [np.count_nonzero(shares) for _, shares in members.values()]}
    return results.store(
        data, key_added, values, tool="barycenter", params=params, obs=[groupby, column], copy=copy
    )


def _find(group: Group, start: tuple[Floats, Floats], fixed: bool, max_iter: int, tol: float) -> Barycenter:
    if not fixed:
        return free_barycenter(group, *start, max_iter, tol)
    from ..core.fixed_barycenter import fixed_barycenter

    return fixed_barycenter(group, *start, max_iter)


def _shares(data: Cohort, weights: Any) -> Floats:
    if weights is None:
        return np.ones(len(data.names))
    if isinstance(weights, str):
        weights = pd.to_numeric(data.column(weights), errors="coerce")
    if isinstance(weights, Mapping | pd.Series):
        by_name = {str(name): value for name, value in weights.items()}
        if missing := [name for name in data.names if name not in by_name]:
            raise ValueError(
                f"weights has no value for sample {listed(missing)}; give one for every sample id"
            )
        weights = [by_name[name] for name in data.names]
    return checked_weights(weights, len(data.names), "weights, one for each sample,")


def _members(data: Cohort, groupby: str | None, shares: Floats) -> dict[str, tuple[Any, Floats]]:
    rows = {"all": np.arange(len(shares))}
    if groupby is not None:
        known = complete_rows(data, [groupby])
        groups = data.groups(groupby)[known]
        rows = {name: known[groups.codes == code] for code, name in enumerate(groups.categories)}
    if empty := [name for name, own in rows.items() if not shares[own].any()]:
        raise ValueError(f"Every sample of group {listed(empty)} has weight 0; leave the group out")
    return {name: (own, shares[own]) for name, own in rows.items()}


def _packed(found: Mapping[str, Barycenter]) -> dict[str, Any]:
    """Stack the groups' points, whose numbers may differ when there are no shared atoms."""
    points, weights, objective, converged, exact = zip(*found.values(), strict=True)
    return {
        "groups": list(found),
        "n_points": [len(own) for own in weights],
        "points": np.concatenate(points),
        "weights": np.concatenate(weights),
        "objective": objective,
        "converged": converged,
        "exact": exact,
    }
