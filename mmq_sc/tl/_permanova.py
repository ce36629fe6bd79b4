"""Test whether groups of samples differ as a whole."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from threadpoolctl import threadpool_limits

from ..core import permanova as core
from ..core.depth import confounded_pair
from ..core.linear import Floats
from ..core.seeds import Seed, as_seed, stream
from ..data import embedding, results, schema
from ..data.limits import check_count
from ..get._distances import distances
from ._depth import thinned
from ._design import confounded, group_codes, paired_rows
from ._lot import lot_embed
from ._transport import check_pairs, custom_key
from ._wasserstein import wasserstein

MAX_PERMUTATIONS = 10**7
KEPT_PERMUTATIONS = 10_000


def permanova(
    cohort: AnnData,
    groupby: str,
    *,
    paired_by: str | None = None,
    distance: str | None = None,
    n_permutations: int = 999,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str = schema.PERMANOVA,
    copy: bool = False,
) -> AnnData | None:
    """Test whether groups of samples differ as a whole, by permuting their labels (PERMANOVA).

    Samples with few cells lie further from all others. So if the groups differ in cell count, the deeper
    ones are thinned to match, and the distances are computed again. Without shared atoms, such groups are
    refused.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    groupby
        The column of ``obs`` that names the groups. Samples without a value are left out.
    paired_by
        The column that matched samples share. Labels are permuted only among those.
    distance
        ``"wasserstein"`` or ``"lot"``, computed if the cohort lacks it, or the ``key_added`` of either tool.
        By default, Wasserstein distances if the cohort has them, and otherwise LOT.
    n_permutations
        The smallest possible p-value is one over this number plus one.
    rng
        Seed of the permutations and the thinning.
    n_jobs
        Threads for computing distances; all usable cores by default.
    key_added
        Name of the result, in place of ``permanova`` below.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``uns["permanova"]``. Read it with :func:`mmq_sc.get.permanova`.
    """
    data, seed = schema.read(cohort), as_seed(rng)
    n_permutations = check_count("n_permutations", n_permutations, most=MAX_PERMUTATIONS)
    rows, blocks = paired_rows(data, [groupby], paired_by)
    levels, groups = group_codes(data, groupby, rows)
    check_pairs(len(rows), copies=5)
    basis = core.group_basis(groups, blocks)
    if basis.shape[1] < len(levels) - 1:
        raise confounded(repr(groupby), [paired_by])
    if distance is None:
        distance = schema.WASSERSTEIN if schema.WASSERSTEIN in cohort.obsp else schema.LOT
    is_lot, record = _stored(data, distance)

    # An empirical measure keeps no more cells than atoms, however many the sample had.
    sizes = np.minimum(data.n_cells, cohort.n_vars) if data.model.method == "empirical" else data.n_cells
    uneven = confounded_pair(sizes[rows], groups, blocks) is not None
    if uneven:
        data.require_shared(f"{groupby!r} is confounded with cell count, and allowing for that")
    part = thinned(data, rows, groups, seed) if uneven else cohort[rows]
    if uneven or record is None:
        matrix = _computed(part, is_lot, record, n_jobs)
    else:
        matrix = distances(part, distance).to_numpy()

    with threadpool_limits(1, "blas"):  # the last digits depend on the threads
        found = core.permanova(matrix, basis, blocks, n_permutations, stream(seed, "permanova"))
    row = {"statistic": found.statistic, "r2": found.r2, "pvalue": found.pvalue}
    row |= {"n_samples": len(rows), "n_groups": len(levels), "thinned": uneven}
    params: dict[str, Any] = {"groupby": groupby, "paired_by": paired_by, "distance": distance}
    params |= {"n_permutations": n_permutations, "rng": seed, **custom_key(key_added, schema.PERMANOVA)}
    values = {"table": pd.DataFrame(row, index=["0"]), "null": found.null[:KEPT_PERMUTATIONS].copy()}
    return results.store(
        data, key_added, values, tool="permanova", params=params, obs=[groupby, paired_by], copy=copy
    )


def _stored(data: schema.Cohort, key: str) -> tuple[bool, Mapping[str, Any] | None]:
    """Say whether ``key`` names a LOT embedding or Wasserstein distances, and give it if it is stored."""
    tool = embedding.tool_of(data.adata, key)
    if tool == embedding.TOOLS[schema.KME]:
        raise ValueError(
            f"distance must name Wasserstein distances or a LOT embedding, and {key!r} is neither"
        )
    if key in (schema.LOT, schema.WASSERSTEIN) and key not in data.adata.uns:
        return bool(tool), None
    return bool(tool), results.load(data, key, tool or "wasserstein")


def _computed(part: AnnData, is_lot: bool, record: Mapping[str, Any] | None, n_jobs: int | None) -> Floats:
    """Give the distances among ``part``, with the support and reference of the stored ones, if any."""
    options: dict[str, Any] = {"n_jobs": n_jobs, "copy": True}
    if record is not None:
        options["support"] = str(record["params"]["support"])
    if not is_lot:
        return distances(wasserstein(part, **options)).to_numpy()
    reference = "mean" if record is None else embedding.unpack_measure(schema.read(part), record)
    return distances(lot_embed(part, reference=reference, n_comps=1, **options), schema.LOT).to_numpy()
