"""Heatmaps: the order of their rows, and the strips that annotate them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from .. import get
from ..data.samples import as_list
from ._canvas import beside, name_ticks, plain
from ._colors import annotation, atom_populations, colormap, group_colors, paint, unit_colors
from ._key import Key

_STRIP = 0.13
_MOST_CLUSTERED = 3_000
_MOST_OPTIMISED = 250
_UNDER: dict[str, Any] = {"ha": "center", "va": "top", "rotation": 90}
_BEFORE: dict[str, Any] = {"ha": "right", "va": "center"}


class Track:
    """One annotation of a heatmap's rows or columns: groups with their colours, or numbers."""

    def __init__(self, values: pd.Series, colors: dict[str, str] | None = None) -> None:
        self.values, self.colors = values, colors
        self.scale = ScalarMappable(Normalize(), colormap("cividis"))

    @classmethod
    def of_samples(cls, cohort: AnnData, names: str | Sequence[str] | None) -> list["Track"]:
        columns = [] if names is None else [annotation(cohort, name) for name in as_list(names)]
        return [cls(v, group_colors(cohort, str(v.name)) if v.dtype == "category" else None) for v in columns]

    @classmethod
    def of_atoms(cls, cohort: AnnData, level: str) -> list["Track"]:
        populations = atom_populations(cohort) if level == "atom" else None
        return [] if populations is None else [cls(populations, unit_colors(cohort, "population"))]

    def rgba(self, names: pd.Index) -> NDArray[Any]:
        values = self.values.loc[names]
        if self.colors is None:
            return self.scale.to_rgba(np.ma.masked_invalid(values.to_numpy()))
        return to_rgba_array(paint(values, self.colors))

    def explain(self, key: Key) -> None:
        if self.colors is None:
            key.colorbar(self.scale, str(self.values.name))
        else:
            key.groups(self.values, self.colors, marker="s")


def heatmap(
    ax: Axes,
    table: pd.DataFrame,
    plurals: tuple[str, str],
    *,
    rows: Sequence[Track] = (),
    columns: Sequence[Track] = (),
    cmap: Any = None,
    **options: Any,
) -> AxesImage:
    """Draw a table with its names, and a strip for each annotation of its rows and columns."""
    colors = colormap(cmap)
    image = ax.imshow(table.to_numpy(float), cmap=colors, aspect="auto", interpolation="nearest", **options)
    ax.spines[:].set_visible(False)
    ax.set(ylabel=_axis_label(table.index), xlabel=_axis_label(table.columns))
    name_ticks(ax, "y", table.index, plurals[0])
    name_ticks(ax, "x", table.columns, plurals[1])
    strips(ax, "left", rows, table.index)
    strips(ax, "top", columns, table.columns)
    return image


def strips(ax: Axes, side: str, tracks: Sequence[Track], names: pd.Index) -> None:
    """Draw annotations along the left or the top of a panel, and move its labels clear of them."""
    for place, track in enumerate(tracks):
        inset = beside(ax, side, 0.03 + place * (_STRIP + 0.02), _STRIP)
        rgba = track.rgba(names)
        inset.imshow(rgba[:, None] if side == "left" else rgba[None], aspect="auto", interpolation="nearest")
        inset.set_axis_off()
        if len(tracks) > 1:
            x, y, style = (0.5, 0, _UNDER) if side == "left" else (0, 0.5, _BEFORE)
            inset.text(
                x, y, f"{plain(track.values.name)} ", transform=inset.transAxes, size="x-small", **style
            )
    if side == "left" and tracks:
        clearance = 3 + 72 * len(tracks) * (_STRIP + 0.02)
        ax.tick_params(axis="y", pad=clearance)
        ax.yaxis.labelpad = 4 if len(ax.get_yticks()) else 4 + clearance


def divide(ax: Axes, along: str, groups: pd.Series) -> None:
    """Rule a white line wherever the group changes, unless the groups are mere slivers."""
    if groups.dtype == "category" and groups.nunique() <= 40:
        for edge in np.flatnonzero(np.diff(groups.cat.codes)):
            (ax.axvline if along == "x" else ax.axhline)(edge + 0.5, color="white", lw=1)


def arrange(table: pd.DataFrame, groups: pd.Series | None = None, *, cluster: bool = True) -> pd.Index:
    """Order a table's rows by group, and within each so that like lies next to like."""
    order = leaves(np.nan_to_num(table.to_numpy(float))) if cluster else np.arange(len(table))
    names = table.index[order]
    return names if groups is None else groups.loc[names].sort_values(kind="stable").index.rename(names.name)


def leaves(values: NDArray[Any], *, distances: bool = False) -> NDArray[np.intp]:
    """Order points, or the rows of a matrix of distances, as the leaves of an average-linkage tree."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import pdist, squareform

    if len(values) < 3:
        return np.arange(len(values))
    if not distances and len(values) > _MOST_CLUSTERED:
        # A tree needs all pairs; rows this thin only need a trend.
        centred = values - values.mean(axis=0)
        return np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1])
    pairs = squareform(values, checks=False) if distances else pdist(values)
    return leaves_list(linkage(pairs, "average", optimal_ordering=len(values) <= _MOST_OPTIMISED))


def unit_order(cohort: AnnData, level: str = "atom") -> pd.Index:
    """Give the order that atoms have in every heatmap: by population, then by likeness."""
    table = get.atoms(cohort, level=level)
    return arrange(table, atom_populations(cohort)) if level == "atom" else table.index


def z_scores(table: pd.DataFrame) -> pd.DataFrame:
    """Put each column on its own colour scale."""
    return (table - table.mean()) / table.std(ddof=0).replace(0, 1)


def _axis_label(names: pd.Index) -> str:
    return plain(names.name) if names.name in ("atom", "population") else ""
