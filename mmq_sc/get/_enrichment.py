"""Which atoms a group of samples has more of."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..data import schema
from ._cohort import weights


def enrichment(cohort: AnnData, groupby: str, *, level: str = "atom") -> pd.DataFrame:
    """Give log2 of each group's mean share of cells over that of the other samples: atoms by groups.

    This describes, and tests nothing; for that, see :func:`mmq_sc.tl.differential_abundance`. Half a cell of
    the median sample is added to both shares, so that an atom which one side lacks has a finite value.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    groupby
        The column of ``obs`` that holds the groups. Samples without a value are left out.
    level
        ``"atom"`` or ``"population"``.
    """
    data = schema.read(cohort)
    shares, groups = weights(cohort, level=level), data.groups(groupby)
    if len(groups.categories) < 2:
        raise ValueError(
            f"Enrichment compares groups, and {groupby!r} has fewer than two; choose another column"
        )
    members = shares.groupby(groups, observed=True)
    sums, sizes = members.sum().T, members.size().to_numpy()
    others = sums.rsub(sums.sum(axis=1), axis=0) / (sizes.sum() - sizes)
    floor = 0.5 / np.median(data.n_cells)
    return np.log2((sums / sizes + floor) / (others + floor)).set_axis(
        groups.categories.rename(groupby), axis=1
    )
