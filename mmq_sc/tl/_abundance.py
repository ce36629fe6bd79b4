"""Test which atoms or populations hold a different share of the cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from anndata import AnnData

from ..core.abundance import compare_shares, discount_composition
from ..core.depth import Counts
from ..core.linear import Design, Floats
from ..core.pooling import pool_sums
from ..data import schema
from ._design import compare
from ._differential import adjust, store_tests
from ._transport import custom_key


def differential_abundance(
    cohort: AnnData,
    groupby: str,
    *,
    reference: Any = None,
    paired_by: str | None = None,
    covariates: str | Sequence[str] = (),
    level: str = "atom",
    key_added: str = schema.ABUNDANCE,
    copy: bool = False,
) -> AnnData | None:
    """Test which atoms or populations hold a different share of the cells.

    The sample is the unit. Log counts, brought to a common depth, go into a linear model with precision
    weights and moderated variances. A share that only gave way to another population's is not reported.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    groupby
        The column of ``obs`` to test: groups, or floats for a slope. Samples without a value are left out.
    reference
        The group that each other one is compared with; the first by default. It makes any column groups.
    paired_by
        The column that matched samples share, such as the patient.
    covariates
        Columns to adjust for, such as batch or age.
    level
        ``"atom"``, or ``"population"`` after :func:`mmq_sc.tl.populations`.
    key_added
        Name of the result, in place of ``differential_abundance`` below.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``uns["differential_abundance"]``. Read it with :func:`mmq_sc.get.abundance`.
    """
    data = schema.read(cohort)
    units = data.units(level)
    comparison = compare(data, groupby, reference, paired_by, covariates)
    counts = pool_sums(data.counts, units.codes).T
    found = [_test(design, counts[:, rows], comparison.unit) for rows, design in comparison.contrasts]
    return store_tests(
        data,
        comparison,
        found,
        level=level,
        effect="log2 fold change",
        key=key_added,
        tool="differential_abundance",
        options=custom_key(key_added, schema.ABUNDANCE),
        copy=copy,
    )


def _test(design: Design, counts: Counts, unit: float) -> dict[str, Floats]:
    n_cells = counts.sum(axis=0)
    found, shares = compare_shares(design, counts, n_cells), counts / n_cells
    pvalue = discount_composition(design, counts, found)
    columns = {"effect": found.effect / unit, "pvalue": pvalue, "padj": adjust(pvalue)}
    columns |= {"pvalue_share": found.pvalue, "padj_share": adjust(found.pvalue), "mean": shares.mean(axis=1)}
    if design.groups.any():
        columns["mean_reference"], columns["mean_group"] = (
            pool_sums(shares, design.groups) / np.bincount(design.groups)
        ).T
    return columns
