"""Test which markers differ within atoms or populations."""

from collections.abc import Sequence
from typing import Any

from anndata import AnnData

from ..core.pooling import pool_means, pool_sums
from ..core.state import compare_means
from ..data import schema
from ..data.limits import check_count
from ..data.messages import unknown
from ._design import compare
from ._differential import adjust, store_tests
from ._transport import custom_key


def differential_state(
    cohort: AnnData,
    groupby: str,
    *,
    reference: Any = None,
    paired_by: str | None = None,
    covariates: str | Sequence[str] = (),
    level: str = "atom",
    markers: str | Sequence[str] | None = None,
    min_cells: int = 3,
    key_added: str = schema.STATE,
    copy: bool = False,
) -> AnnData | None:
    """Test which markers differ within each atom or population.

    The sample is the unit. Its mean of the marker goes into a linear model in which means of few cells
    weigh less, and variances are moderated across atoms.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    groupby, reference, paired_by, covariates, level
        As for :func:`mmq_sc.tl.differential_abundance`.
    markers
        The markers to test; by default all, fitted and state.
    min_cells
        A sample with fewer cells in an atom or population is left out of its tests.
    key_added
        Name of the result, in place of ``differential_state`` below.
    copy
        Return a copy of the cohort with the result, and leave this one alone.

    Returns
    -------
    AnnData or None
        Sets ``uns["differential_state"]``. Read it with :func:`mmq_sc.get.state`.
    """
    data, min_cells = schema.read(cohort), check_count("min_cells", min_cells)
    units, known = data.units(level), data.model.all_markers
    chosen = (
        known if markers is None else [markers] if isinstance(markers, str) else [*dict.fromkeys(markers)]
    )
    if strangers := [marker for marker in chosen if marker not in known]:
        raise unknown("marker", strangers[0], known)
    if not chosen:
        raise ValueError("markers is empty; name some, or leave it out to test all")
    comparison = compare(data, groupby, reference, paired_by, covariates)

    means = data.means[:, :, [known.index(marker) for marker in chosen]]
    means = pool_means(means, data.counts, units.codes).transpose(1, 0, 2)
    counts, found = pool_sums(data.counts, units.codes).T, []
    for rows, design in comparison.contrasts:
        effect, pvalue, n_samples = compare_means(design, means[:, rows], counts[:, rows], min_cells)
        found.append(
            {
                "effect": effect / comparison.unit,
                "pvalue": pvalue,
                "padj": adjust(pvalue),
                "n_samples": n_samples,
            }
        )
    options = {"markers": None if markers is None else chosen, "min_cells": min_cells}
    return store_tests(
        data,
        comparison,
        found,
        level=level,
        markers=chosen,
        effect="difference in mean",
        key=key_added,
        tool="differential_state",
        options=options | custom_key(key_added, schema.STATE),
        copy=copy,
    )
