"""How far apart samples are, overall and within and between groups."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.pooling import pool_sums
from ..data import results, schema
from ..get._distances import distances, wasserstein_bounds
from ._depth import depth_notice
from ._design import check_levels, complete_rows
from ._transport import custom_key
from ._wasserstein import wasserstein


def dispersion(
    cohort: AnnData,
    groupby: str | None = None,
    *,
    support: str | None = None,
    bounds: bool = True,
    n_jobs: int | None = None,
    key_added: str = schema.DISPERSION,
    copy: bool = False,
) -> AnnData | None:
    """Average the squared Wasserstein distance over all pairs (SS), within groups (WCSS) and between (BCSS).

    Samples with few cells look more dispersed, so this warns if the groups differ in cell count.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    groupby
        The column of ``obs`` that names the groups. Samples without a value count towards SS only.
    support
        ``"local"`` or ``"shared"``. By default the cohort's Wasserstein distances are used as they are, or
        computed on local supports if it has none.
    bounds
        Also give the interval that must hold each value for the unquantized cells, which solves every pair
        once more. The methods ``"random"`` and ``"empirical"`` have none.
    n_jobs
        Threads for computing distances; all usable cores by default.
    key_added
        Name of the result, in place of ``dispersion`` below.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``uns["dispersion"]``. Read it with :func:`mmq_sc.get.dispersion`.
    """
    data, notice = schema.read(cohort), None
    everyone = data.names.argsort()
    if groupby is not None:
        rows = complete_rows(data, [groupby])
        groups = data.groups(groupby)[rows]
        levels, codes = list(groups.categories), groups.codes.astype(np.intp)
        check_levels(groupby, len(levels))
        notice = depth_notice(groupby, levels, codes, data.n_cells[rows], "Small samples look more dispersed")

    source, stored = cohort, results.is_current(data, schema.WASSERSTEIN)
    if not stored or support not in (None, cohort.uns[schema.WASSERSTEIN]["params"]["support"]):
        source = wasserstein(
            cohort, support="local" if support is None else support, n_jobs=n_jobs, copy=True
        )
    matrices = {"value": distances(source)}
    if bounds and data.model.method not in ("random", "empirical"):
        matrices["lower"], matrices["upper"] = wasserstein_bounds(cohort, n_jobs=n_jobs)
    squares = {name: matrix.to_numpy() ** 2 for name, matrix in matrices.items()}

    overall = {name: [square[np.ix_(everyone, everyone)].mean()] for name, square in squares.items()}
    table = pd.DataFrame({"statistic": "SS", **overall})
    if groupby is not None:
        own, pairs, sizes = np.arange(len(levels)), np.triu_indices(len(levels), 1), np.bincount(codes)
        first, second = np.r_[own, pairs[0]], np.r_[own, pairs[1]]
        by_group = pd.DataFrame({"statistic": np.where(first == second, "WCSS", "BCSS")})
        by_group["group"] = np.take(levels, first)
        by_group["other"] = pd.Series(np.take(levels, second)).where(first != second)
        for name, square in squares.items():
            sums = pool_sums(pool_sums(square[np.ix_(rows, rows)], codes).T, codes)
            by_group[name] = (sums / np.outer(sizes, sizes))[first, second]
        table = pd.concat([table, by_group], ignore_index=True)
    table = table.astype(dict.fromkeys(table.columns.difference(list(squares)), "category"))

    params: dict[str, object] = {
        "groupby": groupby,
        "support": str(source.uns[schema.WASSERSTEIN]["params"]["support"]),
    }
    params |= {"bounds": None if bounds else False, **custom_key(key_added, schema.DISPERSION)}
    values = {"table": table.rename(index=str), "notice": notice}
    return results.store(data, key_added, values, tool="dispersion", params=params, obs=[groupby], copy=copy)
