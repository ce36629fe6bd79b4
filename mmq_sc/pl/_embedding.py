"""Samples as points, and the distances between them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from ..data import embedding as stored
from ..data import schema
from ..data.limits import check_count
from ..data.samples import as_list
from ._canvas import Canvas, Drawn, Target, dot_size, extent, name_points, plain, title
from ._colors import colormap, group_colors, paint, palette, sample_values
from ._key import Key
from ._matrix import Track, heatmap, leaves


def embedding(
    cohort: AnnData,
    color: str | Sequence[str] | None = None,
    *,
    basis: str = schema.LOT,
    components: tuple[int, int] = (1, 2),
    annotate: bool | Sequence[str] = False,
    size: float | None = None,
    cmap: str | None = None,
    ncols: int = 3,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw each sample as a point.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.lot_embed`, or with another embedding.
    color
        A metadata column; an atom or population, for its share of cells; or a marker, for its mean. A list
        gives a panel for each.
    basis
        ``"lot"`` or ``"kme"``, for their principal components, or another, such as ``"umap"``.
    components
        The components along x and y, counted from 1.
    annotate
        Write the ids of these samples, or with ``True`` of all that have room.
    size
        The area of a point, in points squared.
    cmap
        The name of a colour map for numbers.
    ncols
        The number of panels in a row.
    ax, show
        Where to draw (one Axes for each panel), and whether to show the plot or return its Axes.
    """
    table = coordinates(cohort, basis, components)
    chosen = table.index if annotate is True else [] if annotate is False else as_list(annotate)
    data = schema.read(cohort)
    named = table.iloc[[data.position(name) for name in chosen]]
    colorings = [None if name is None else sample_values(cohort, name) for name in as_list(color)]

    canvas = Canvas(ax, len(colorings), ncols=ncols)
    style: Any = {
        "s": size or dot_size(len(table)),
        "edgecolors": "white",
        "linewidths": 0.4 * (len(table) <= 300),
    }
    for panel, values in zip(canvas.axes, colorings, strict=True):
        x, y = table.to_numpy().T
        panel.set(xlabel=plain(table.columns[0]), ylabel=plain(table.columns[1]))
        if values is None:
            panel.scatter(x, y, c=palette(1)[0], **style)
        elif values.dtype == "category":
            colors = group_colors(cohort, str(values.name))
            panel.scatter(x, y, c=paint(values, colors), **style)
            Key(panel).groups(values.rename(None), colors)
        else:
            shades = colormap(cmap)
            Key(panel).colorbar(panel.scatter(x, y, c=values, cmap=shades, plotnonfinite=True, **style), "")
        if values is not None:
            title(panel, values.name)
        name_points(panel, named.index, named.to_numpy(), table, every=annotate is not True)
    return canvas.finish(show)


def distances(
    cohort: AnnData,
    groupby: str | Sequence[str] | None = None,
    *,
    key: str = schema.WASSERSTEIN,
    cmap: str = "magma_r",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Drawn:
    """Draw the distance between every two samples, ordered by average-linkage clustering.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.wasserstein`.
    groupby
        Metadata columns to annotate the samples with. They do not affect the order.
    key
        As in :func:`mmq_sc.get.distances`: ``"lot"`` draws the distances in that embedding.
    cmap
        The name of a colour map.
    ax, show
        Where to draw, and whether to show the plot or return its Axes.
    """
    table, tracks = get.distances(cohort, key), Track.of_samples(cohort, groupby)
    order = leaves(table.to_numpy(), distances=True)
    side = extent(len(table), 0.2, 2.5, 5.5)

    canvas = Canvas(ax, size=(side, side))
    table = table.iloc[order, order]
    image = heatmap(canvas.ax, table, ("samples", "samples"), rows=tracks, columns=tracks, cmap=cmap, vmin=0)
    margin = Key(canvas.ax)
    embedded = stored.tool_of(cohort, key)
    margin.colorbar(image, f"{key.upper()} distance" if embedded else "Wasserstein distance")
    for track in tracks:
        track.explain(margin)
    return canvas.finish(show)


def coordinates(cohort: AnnData, basis: str, components: tuple[int, int]) -> pd.DataFrame:
    """Give two components, named as they are on the axes."""
    key = basis.removeprefix("X_").removesuffix("_pca")
    if stored.tool_of(cohort, key):
        table, ratio = get.embedding(cohort, f"{key}_pca"), get.variance_ratio(cohort, key)
        table.columns = [f"{key.upper()} {name} ({share:.0%})" for name, share in ratio.items()]
    else:
        table = get.embedding(cohort, basis)
    if table.shape[1] == 1:
        # Two samples span one dimension only.
        table[""] = 0.0
    if np.shape(components) != (2,):
        raise ValueError(f"components must be two numbers, such as (1, 2), not {components!r}")
    return table.iloc[:, [check_count("components", number, 1, table.shape[1]) - 1 for number in components]]
