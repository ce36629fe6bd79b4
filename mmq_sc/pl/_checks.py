"""Plots that check the input and the fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from matplotlib.ticker import NullLocator, StrMethodFormatter

from .. import get
from ..data.messages import listed, unknown
from ..data.samples import as_list, as_samples
from ._canvas import (
    Canvas,
    Drawn,
    Target,
    check_panels,
    dot_size,
    extent,
    inches,
    name_points,
    name_ticks,
    wrapped,
)
from ._colors import UP, as_groups, paint, palette
from ._key import Key, dot
from ._matrix import Track, arrange

_ERROR = "mean squared distance"
_MOST_TOLD_APART = 40


def markers(
    samples: Any,
    markers: Sequence[str] | None = None,
    *,
    groupby: str | None = None,
    n_cells: int | None = None,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    ncols: int = 5,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw each marker's distribution, a line per sample, to judge a cofactor or to spot a batch.

    Heights are on a square-root scale, so that a peak at zero does not flatten the rest.

    Parameters
    ----------
    samples
        The cells, in any form. They are drawn as they are after the recipe.
    markers
        A panel each; by default the ``type`` and ``state`` markers.
    groupby
        A metadata column that colours the lines. With more than 40 samples, each group's mean is drawn in
        bold. Without it, up to 20 samples get a colour each.
    n_cells
        The most cells to read from a sample; by default 5,000, and down to 1,000 for large cohorts.
    sample_key, layer, use_rep
        As in :func:`mmq_sc.tl.quantize`.
    ncols
        The number of panels in a row.
    ax, show
        Where to draw (one Axes for each panel), and whether to show the plot or return its Axes.
    """
    samples = as_samples(samples, sample_key, layer, use_rep)
    names = (
        [*samples.markers, *samples.state_markers] if markers is None else list(map(str, as_list(markers)))
    )
    check_panels(len(names))
    if groupby is not None and groupby not in samples.metadata:
        raise unknown("metadata column", groupby, samples.metadata.columns)
    ids = pd.Series(list(samples), name="sample")
    groups = as_groups(ids if groupby is None else samples.metadata[groupby])
    colored = groupby is not None or len(samples) <= 20
    colors = dict(zip(groups.cat.categories, palette(groups.nunique()), strict=True)) if colored else {}
    n_cells = n_cells or int(np.clip(5e5 / len(samples), 1_000, 5_000))
    bins = int(np.clip(1.5 * np.sqrt(samples.n_cells.median()), 15, 60))
    table = get.distributions(samples, names, bins=bins, n_cells=n_cells)

    canvas = Canvas(ax, len(names), size=(1.9, 1.25), ncols=ncols)
    style: Any = {"colors": paint(groups, colors) if colored else palette(1), "linewidths": 0.8}
    style |= {"alpha": float(np.clip(12 / len(samples), 0.06, 0.8)), "rasterized": len(samples) > 100}
    for place, (panel, name) in enumerate(zip(canvas.axes, names, strict=True)):
        heights = np.sqrt(table.loc[name])
        curves = np.stack(np.broadcast_arrays(heights.index.to_numpy(), heights.to_numpy().T), axis=-1)
        panel.add_collection(LineCollection(list(curves), **style))
        if groupby is not None and len(samples) > _MOST_TOLD_APART:
            # Faint lines would hide all but the largest group.
            for group, mean in table.loc[name].T.groupby(groups.to_numpy()).mean().iterrows():
                panel.plot(
                    np.sqrt(mean),
                    c=colors[group],
                    lw=1.4,
                    path_effects=[withStroke(linewidth=2.6, foreground="white")],
                )
        panel.set(xlim=heights.index[[0, -1]], ylim=(0, 1.05 * curves[..., 1].max() or 1), yticks=[])
        panel.set(
            xlabel=wrapped(name, inches(panel)[0] + 0.2), ylabel="" if place % canvas.ncols else "√density"
        )
    if colored:
        Key.shared(canvas).groups(groups, colors)
    return canvas.finish(show)


def qc(
    cohort: AnnData, groupby: str | None = None, *, ax: Sequence[Axes] | None = None, show: bool | None = None
) -> Drawn:
    """Draw each sample's number of cells and quantization error. Those that the atoms fit badly are named.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize` or :func:`mmq_sc.tl.ingest`.
    groupby
        A metadata column that sorts and colours the samples.
    ax, show
        Two Axes to draw on, and whether to show the plot or return them.
    """
    table, tracks = get.qc(cohort), Track.of_samples(cohort, groupby)[:1]
    table = table.loc[arrange(table, tracks[0].values if tracks else None, cluster=False)]
    colors: Any = tracks[0].rgba(table.index) if tracks else palette(1)[0]
    x = np.arange(len(table))

    canvas = Canvas(ax, 2, size=(extent(len(table), 0.2, 3, 8), 1.6), ncols=1)
    for panel, column, label in zip(
        canvas.axes, ("n_cells", "error"), ("cells", f"error\n({_ERROR})"), strict=True
    ):
        panel.vlines(x, 0, table[column], colors=colors, lw=1 if len(x) <= 100 else 0.3, alpha=0.5)
        panel.scatter(x, table[column], c=colors, s=dot_size(2 * len(x)) * 0.7, lw=0, zorder=3)
        panel.set(xlim=(-0.7, len(x) - 0.3), ylim=(0, 1.15 * table[column].max() or 1), xticks=[])
        panel.set_ylabel(label, fontsize="small")
    top, bottom = canvas.axes
    top.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    name_ticks(bottom, "x", table.index, "samples")
    key = Key.shared(canvas)
    for track in tracks:
        track.explain(key)
    poor = table.assign(x=x)[table["poor_fit"]].sort_values("error", ascending=False)
    if len(poor):
        bottom.scatter(poor["x"], poor["error"], s=70, facecolors="none", edgecolors=UP, zorder=4)
        name_points(
            bottom,
            poor.index[:20],
            poor[["x", "error"]].to_numpy()[:20],
            np.column_stack([x, table["error"]]),
        )
        key.legend(None, [("poor fit", dot("none", size=8, edge=UP))])
    return canvas.finish(show)


def scan_atoms(scan: pd.DataFrame, *, ax: Sequence[Axes] | None = None, show: bool | None = None) -> Drawn:
    """Draw the error, and the stability of the distances between samples, against the number of atoms.

    Parameters
    ----------
    scan
        The table that :func:`mmq_sc.tl.scan_atoms` returns.
    ax, show
        Two Axes to draw on, and whether to show the plot or return them.
    """
    needed = ("error", "local_error", "stability", "suggested")
    if not isinstance(scan, pd.DataFrame) or not set(needed) <= set(scan.columns):
        raise ValueError(
            f"Pass the table that mmq.tl.scan_atoms returns; it has the columns {listed(needed)}"
        )
    canvas, (first, second) = Canvas(ax, 2, size=(3, 2.4)), palette(2)
    left, right = canvas.axes
    (shared,) = left.plot(scan["error"], "o-", c=first, ms=4)
    (local,) = left.plot(scan["local_error"], "s-", c=second, ms=4)
    left.set(ylabel=f"error ({_ERROR})", ylim=(0, 1.08 * scan["error"].max() or 1))
    right.plot(scan["stability"], "o-", c="black", ms=4)
    right.set(ylabel="stability of sample distances")
    right.ticklabel_format(axis="y", useOffset=False)
    entries = [("error to shared atoms", shared), ("error to own means", local)]
    for panel in canvas.axes:
        panel.set(xscale="log", xlabel="atoms")
        panel.set_xticks(scan.index, [f"{size:,}" for size in scan.index], rotation=90 * (len(scan) > 7))
        panel.xaxis.set_minor_locator(NullLocator())
    for size in scan.index[scan["suggested"].to_numpy(bool)]:
        lines = [panel.axvline(size, color="0.4", lw=0.8, ls="--") for panel in canvas.axes]
        entries.append((f"suggested: {size:,}", lines[0]))
    Key(right).legend(None, entries, handlelength=1.8)
    return canvas.finish(show)
