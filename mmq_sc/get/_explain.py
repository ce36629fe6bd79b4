"""The parts of the difference between groups."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..data import embedding, results, schema
from ..data.measure import Measure
from ..data.messages import check_choice
from ._barycenter import group_position
from ._stats import labelled


def explain(
    cohort: AnnData, *, by: str | Sequence[str] = "marker", group: object = None, key: str = schema.EXPLAIN
) -> pd.DataFrame:
    """Give the parts of the squared LOT distance from the reference group to each other, largest first.

    Parameters
    ----------
    cohort
        A cohort on which :func:`mmq_sc.tl.explain` was run.
    by
        ``"marker"``, ``"point"`` (of the LOT reference; by default the atoms), ``"population"``, or a list
        such as ``["population", "marker"]``.
    group
        One group; by default all of them.
    key
        The ``key_added`` of the result.

    Returns
    -------
    pandas.DataFrame
        ``group``; the columns in ``by``; ``contribution``, which sums to the group's squared distance;
        its ``share`` of that; and ``shift``, the mean move in the marker's units, positive if the group is
        higher than the reference. Without ``"marker"`` in ``by``, the shift is that of ``top_marker``, which
        contributes most. ``attrs["notice"]`` is a sentence if the groups differ in cell count, and
        otherwise ``None``.
    """
    data = schema.read(cohort)
    record = results.load(data, key, "explain")
    levels = [by] if isinstance(by, str) else list(dict.fromkeys(by))
    for level in levels or [str(by)]:
        check_choice("by", level, ("marker", "point", "population"))
    positions = range(len(record["groups"])) if group is None else [group_position(record, group)]
    tables = [_parts(data, record, position, levels) for position in positions]
    return labelled(pd.concat(tables, ignore_index=True), record, "groupby", "reference", "notice")


def displacement(
    cohort: AnnData, group: object = None, *, key: str = schema.EXPLAIN
) -> tuple[Measure, Measure]:
    """Give the mean of the reference group and that of ``group`` as measures that match point for point.

    ``group`` may be left out when there is only one besides the reference.
    """
    data = schema.read(cohort)
    record = results.load(data, key, "explain")
    start, end = record["start"], record["ends"][group_position(record, group)]
    return embedding.unpack_measure(data, record, start), embedding.unpack_measure(data, record, end)


def _parts(data: schema.Cohort, record: Mapping[str, Any], position: int, levels: list[str]) -> pd.DataFrame:
    markers, mass = data.model.markers, np.repeat(record["weights"], len(data.model.markers))
    difference = record["ends"][position] - record["start"]
    cells = pd.DataFrame(
        {
            "point": np.repeat(list(map(str, record["point_names"])), len(markers)),
            "marker": markers * len(record["weights"]),
            "contribution": difference**2,
            "moved": difference * np.sqrt(mass),
            "mass": mass,
        }
    )
    if "population" in levels:
        cells["population"] = np.repeat(_populations(data, record), len(markers))
    places = [level for level in levels if level != "marker"]
    table = (
        cells.groupby([*places, "marker"], sort=False)[["contribution", "moved", "mass"]].sum().reset_index()
    )
    table["shift"] = (table["moved"] / table["mass"]).fillna(0.0)
    extra = []
    if "marker" not in levels:
        parts = table.groupby(places, sort=False)["contribution"]
        table = table.assign(contribution=parts.transform("sum"), top_marker=table["marker"]).loc[
            parts.idxmax()
        ]
        extra = ["top_marker"]
    table = table.assign(
        group=str(record["groups"][position]), share=table["contribution"] / (difference @ difference or 1.0)
    )
    table = table.sort_values("contribution", ascending=False, kind="stable")
    return table[["group", *levels, "contribution", "share", "shift", *extra]]


def _populations(data: schema.Cohort, record: Mapping[str, Any]) -> np.ndarray:
    """Name each reference point's population: its atom's, or that of the atom nearest to where it is sent."""
    from scipy.spatial.distance import cdist

    populations = np.asarray(data.units("population"))
    if record["on_atoms"]:
        return populations
    start = embedding.unpack_measure(data, record, record["start"]).points
    return populations[cdist(start, data.model.atoms).argmin(axis=1)]
