"""What the tests by atom or population have in common."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ..core.linear import Floats
from ..data import results, schema
from ._design import Comparison


def adjust(pvalues: Floats) -> Floats:
    """Give Benjamini-Hochberg values. NaN stays out of the correction."""
    from scipy.stats import false_discovery_control

    adjusted, tested = pvalues.copy(), ~np.isnan(pvalues)
    adjusted[tested] = false_discovery_control(pvalues[tested])
    return adjusted


def store_tests(
    data: schema.Cohort,
    comparison: Comparison,
    found: Sequence[Mapping[str, NDArray[Any]]],
    *,
    level: str,
    effect: str,
    key: str,
    tool: str,
    options: Mapping[str, Any],
    copy: bool,
    markers: list[str] | None = None,
) -> AnnData | None:
    """Store each contrast's columns, which are by unit (and by ``markers``), as one tidy table."""
    levels = comparison.levels
    axes = {level: data.units(level).categories, "group": levels[1:] or [""]}
    axes |= {} if markers is None else {"marker": markers}
    grid = np.meshgrid(*(np.arange(len(names)) for names in axes.values()), indexing="ij")
    table = {
        axis: pd.Categorical.from_codes(codes.ravel(), pd.Index(names, dtype=object))
        for (axis, names), codes in zip(axes.items(), grid, strict=True)
        if axis != "group" or len(levels) > 2
    }
    table |= {name: np.stack([own[name] for own in found], axis=1).ravel() for name in found[0]}
    params = {
        "groupby": comparison.groupby,
        "reference": levels[0] if levels else None,
        "paired_by": comparison.paired_by,
        "covariates": comparison.covariates or None,
        "level": level,
    }
    values = {
        "table": pd.DataFrame(table).rename(index=str),
        "groups": levels[1:] or None,
        "effect": effect if levels else f"{effect} per unit of {comparison.groupby}",
    }
    obs = [comparison.groupby, comparison.paired_by, *comparison.covariates]
    var = [schema.POPULATION] if level == "population" else []
    return results.store(
        data, key, values, tool=tool, params={**params, **options}, obs=obs, var=var, copy=copy
    )
