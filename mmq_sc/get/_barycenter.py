"""Barycenters, and the way from one measure to another."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.transport import solve
from ..data import results, schema
from ..data.embedding import checked_measure
from ..data.limits import check_memory
from ..data.measure import Measure
from ..data.messages import listed, unknown


def barycenter(cohort: AnnData, group: object = None, *, key: str = schema.BARYCENTER) -> Measure:
    """Give a group's barycenter from :func:`mmq_sc.tl.barycenter`. With one group, it need not be named."""
    data = schema.read(cohort)
    record = results.load(data, key, "barycenter")
    position = group_position(record, group)
    first, count = np.sum(record["n_points"][:position]), record["n_points"][position]
    own = slice(first, first + count)
    points = pd.DataFrame(record["points"][own], data.model.atom_names[:count], data.model.markers, copy=True)
    return Measure(points, np.array(record["weights"][own]))


def barycenters(cohort: AnnData, *, key: str = schema.BARYCENTER) -> pd.DataFrame:
    """Describe each group's barycenter.

    Returns
    -------
    pandas.DataFrame
        By group: ``n_samples``; ``objective``, their mean squared Wasserstein distance to the barycenter;
        whether the search ``converged``; and whether it is ``exact``, that is, proved the best possible on
        its points, which only ``fixed=True`` can be.
    """
    record = results.load(schema.read(cohort), key, "barycenter")
    columns = {name: record[name] for name in ("n_samples", "objective", "converged", "exact")}
    return pd.DataFrame(columns, pd.Index(list(map(str, record["groups"])), name="group"))


def morph(start: Measure, end: Measure) -> Callable[[float], Measure]:
    """Give the shortest way between two measures, as a function of ``t`` from 0 (``start``) to 1 (``end``).

    Each piece of mass moves straight along the optimal plan, which is solved once. Every measure on the way
    has the same weights, and each point is named after the one in ``start`` that it left.
    """
    start = checked_measure(start, None, "start")
    end = checked_measure(end, list(map(str, start.points.columns)), "end")
    check_memory(8 * len(start.weights) * len(end.weights), "This transport", "use measures of fewer points")
    plan = solve(start.points.to_numpy(), start.weights, end.points.to_numpy()[None], end.weights[None])
    moves = plan.mass[0] > 0
    origins, arrivals = start.points.iloc[plan.rows[0, moves]], end.points.to_numpy()[plan.columns[0, moves]]

    def at(t: float) -> Measure:
        if not 0 <= t <= 1:
            raise ValueError(f"t must be from 0 to 1, not {t!r}")
        return Measure((1 - t) * origins + t * arrivals, plan.mass[0, moves])

    return at


def group_position(record: Mapping[str, Any], group: object) -> int:
    """Find a group among those of a stored result. The only one need not be named."""
    groups = list(map(str, record["groups"]))
    if group is None:
        if len(groups) > 1:
            raise ValueError(f"There are several groups; choose one of {listed(groups)} with group=")
        return 0
    if schema.label(group) not in groups:
        raise unknown("group in this result named", group, groups)
    return groups.index(schema.label(group))
