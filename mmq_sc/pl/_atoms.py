"""What the atoms are, and how much of each a sample has."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, PowerNorm
from matplotlib.ticker import MaxNLocator

from .. import get
from ..data.messages import unknown
from ..data.samples import as_list
from ._canvas import Canvas, Drawn, beside, extent, name_ticks
from ._colors import DIVERGING, NEUTRAL, unit_colors
from ._key import Key
from ._matrix import Track, arrange, divide, heatmap, strips, unit_order, z_scores

_BARS = 0.6


def atoms(
    cohort: AnnData,
    *,
    level: str = "atom",
    markers: Sequence[str] | None = None,
    state: bool = False,
    scale: bool = False,
    cmap: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Drawn:
    """Draw a heatmap of atoms by markers, with each atom's population and mean share of cells.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    level
        ``"atom"`` or ``"population"``.
    markers
        The columns, in order; by default the fitted markers.
    state
        Add the state markers to the default.
    scale
        Stretch each marker from 0 to 1.
    cmap
        The name of a colour map.
    ax, show
        Where to draw, and whether to show the plot or return its Axes.
    """
    table = get.atoms(cohort, level=level, state=state or markers is not None).loc[unit_order(cohort, level)]
    if markers is not None:
        for marker in as_list(markers):
            if marker not in table:
                raise unknown("marker", marker, table.columns)
        table = table[as_list(markers)]
    if scale:
        table = (table - table.min()) / (table.max() - table.min()).replace(0, 1)
    shares, tracks = 100 * get.weights(cohort, level=level).mean()[table.index], Track.of_atoms(cohort, level)

    canvas = Canvas(ax, size=(extent(table.shape[1], 0.24, 1.5, 9), extent(len(table), 0.2, 1.4, 9)))
    image = heatmap(canvas.ax, table, (f"{level}s", "markers"), rows=tracks, cmap=cmap)
    bars = beside(canvas.ax, "right", 0.08, _BARS)
    edges = np.arange(len(table) + 1) - 0.5
    bars.stairs(shares, edges, orientation="horizontal", fill=True, color=NEUTRAL, lw=0)
    bars.set(ylim=canvas.ax.get_ylim(), yticks=[])
    bars.set_xlabel("% of cells", fontsize="x-small")
    bars.xaxis.set_major_locator(MaxNLocator(2, steps=(1, 2, 5, 10)))
    bars.tick_params(labelsize="small", length=2)
    bars.spines[["top", "right", "left"]].set_visible(False)
    key = Key(canvas.ax, _BARS + 0.1)
    key.colorbar(image, "scaled marker level" if scale else "marker level")
    for track in tracks:
        divide(canvas.ax, "y", track.values[table.index])
        track.explain(key)
    return canvas.finish(show)


def weights(
    cohort: AnnData,
    groupby: str | Sequence[str] | None = None,
    *,
    level: str = "atom",
    scale: bool = False,
    cmap: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Drawn:
    """Draw a heatmap of each sample's share of cells in each atom.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    groupby
        Metadata columns to annotate the samples with. The first also sorts them.
    level
        ``"atom"`` or ``"population"``.
    scale
        Show each atom's z-scores over the samples, so that rare atoms stand out as well.
    cmap
        The name of a colour map.
    ax, show
        Where to draw, and whether to show the plot or return its Axes.
    """
    table = 100 * get.weights(cohort, level=level)
    rows, columns = Track.of_samples(cohort, groupby), Track.of_atoms(cohort, level)
    table = table.loc[arrange(np.sqrt(table), rows[0].values if rows else None), unit_order(cohort, level)]

    canvas = Canvas(ax, size=(extent(table.shape[1], 0.22, 2, 9), extent(len(table), 0.17, 1.5, 5.5)))
    image = heatmap(
        canvas.ax,
        z_scores(table) if scale else table,
        ("samples", f"{level}s"),
        rows=rows,
        columns=columns,
        cmap=cmap or (DIVERGING if scale else None),
        norm=CenteredNorm(halfrange=3) if scale else PowerNorm(0.5, vmin=0),
    )
    if rows:
        divide(canvas.ax, "y", rows[0].values[table.index])
    key = Key(canvas.ax)
    if scale:
        key.colorbar(image, "share (z-score)", extend="both")
    else:
        key.colorbar(image, "% of cells", ticks=MaxNLocator(4))
    for track in (*rows, *columns):
        track.explain(key)
    return canvas.finish(show)


def populations(
    cohort: AnnData,
    groupby: str | Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Drawn:
    """Draw each sample's populations as a stacked bar. For their markers, see :func:`atoms`.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.populations`.
    groupby
        Metadata columns to annotate the samples with. The first also sorts them.
    ax, show
        Where to draw, and whether to show the plot or return its Axes.
    """
    table, colors = 100 * get.weights(cohort, level="population"), unit_colors(cohort, "population")
    tracks = Track.of_samples(cohort, groupby)
    table = table.loc[arrange(table, tracks[0].values if tracks else None, cluster=len(table) > 40)]

    canvas = Canvas(ax, size=(extent(len(table), 0.22, 2, 8), 3.2))
    ax, edges = canvas.ax, np.arange(len(table) + 1) - 0.5
    # The first population is on top, as it is in the legend.
    layers = np.vstack([table.to_numpy(), table.to_numpy()[-1:]]).T[::-1]
    ax.stackplot(edges, layers, colors=list(colors.values())[::-1], step="post", lw=0)
    if len(table) <= 100:
        ax.vlines(edges, 0, 100, color="white", lw=0.8)
    ax.set(xlim=edges[[0, -1]], ylim=(0, 100), ylabel="% of cells")
    name_ticks(ax, "x", table.index, "samples")
    strips(ax, "top", tracks, table.index)
    key = Key(ax)
    for track in tracks:
        track.explain(key)
    key.groups(table.columns.to_series(), colors, marker="s")
    return canvas.finish(show)
