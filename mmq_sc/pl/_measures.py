"""Samples, barycenters and the moves between them, on two markers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from ..data import schema
from ..data.measure import Measure
from ..data.samples import as_list
from ._canvas import Canvas, Drawn, Target, check_panels
from ._colors import NEUTRAL, UP, compared_colors, result_params
from ._key import dot
from ._plane import MOST_ARROWS, Plane, cells, faintest


def sample(
    cohort: AnnData,
    sample: str | Sequence[str],
    samples: Any = None,
    *,
    markers: Sequence[str] | None = None,
    support: str = "local",
    sample_key: str | None = None,
    ncols: int = 3,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw a sample's atoms as circles sized by their weights, over the density of its cells.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`.
    sample
        A sample's id, or a list for a panel each.
    samples
        The cells, in any form. Without them, only the atoms are drawn.
    markers
        Two fitted markers; by default the most varied, and the one that adds most to it.
    support
        As in :func:`mmq_sc.get.measure`.
    sample_key
        As in :func:`mmq_sc.tl.quantize`.
    ncols
        The number of panels in a row.
    ax, show
        Where to draw (one Axes for each panel), and whether to show the plot or return its Axes.
    """
    names = as_list(sample)
    check_panels(len(names))
    measures = [get.measure(cohort, name, support=support) for name in names]
    plane = Plane(cohort, markers, measures)
    options: Any = {"markers": plane.markers, "cohort": cohort, "sample_key": sample_key}
    tables = []
    if samples is not None:
        plane.include(get.density(samples, names, n_cells=5_000, **options))
        bins = int(np.clip(np.sqrt(get.qc(cohort)["n_cells"][list(map(str, names))].median()), 30, 120))
        tables = [get.density(samples, name, bins=bins, limits=plane.limits, **options) for name in names]

    canvas = Canvas(ax, len(names), ncols=ncols)
    for panel, name, measure in zip(canvas.axes, names, measures, strict=True):
        plane.circles(panel, measure, plane.colors(measure, UP))
        plane.frame(panel, name)
    key = plane.explain(canvas.corner)
    if tables:
        most, least = max(table.to_numpy().max() for table in tables) or 1, max(map(faintest, tables))
        images = [cells(panel, table, most, least) for panel, table in zip(canvas.axes, tables, strict=True)]
        key.colorbar(
            images[0],
            "relative cell density",
            format="{x:g}",
            ticks=[0.001, 0.01, 0.1, 0.5, 1] if least > most / 10 else None,
        ).minorticks_off()
    return canvas.finish(show)


def barycenter(
    cohort: AnnData,
    groups: str | Sequence[str] | None = None,
    *,
    markers: Sequence[str] | None = None,
    overlay: bool = False,
    key: str = schema.BARYCENTER,
    ncols: int = 3,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw each group's barycenter as circles sized by their weights, on the same scales.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.barycenter`.
    groups
        The groups to draw; by default all.
    markers
        Two fitted markers; by default as in :func:`sample`.
    overlay
        Draw all groups in one panel, as is also done when `ax` is one Axes.
    key
        The ``key_added`` of the result.
    ncols
        The number of panels in a row.
    ax, show
        Where to draw, and whether to show the plot or return its Axes.
    """
    sizes = get.barycenters(cohort, key=key)["n_samples"]
    names = list(sizes.index) if groups is None else [schema.label(name) for name in as_list(groups)]
    measures = {name: get.barycenter(cohort, name, key=key) for name in names}
    labels = {name: f"{name} (n = {sizes[name]:,})" for name in names}
    overlay = (overlay or isinstance(ax, Axes)) and len(names) > 1
    check_panels(len(names))
    plane, colors = Plane(cohort, markers, measures.values()), compared_colors(cohort, key, sizes.index)

    canvas = Canvas(ax, 1 if overlay else len(names), ncols=ncols)
    if overlay:
        for name, measure in measures.items():
            plane.circles(canvas.ax, measure, colors[name], alpha=0.5)
        plane.frame(canvas.ax)
        entries = [(labels[name], dot(colors[name])) for name in names]
        plane.explain(canvas.ax).legend(result_params(cohort, key).get("groupby"), entries)
    else:
        for panel, (name, measure) in zip(canvas.axes, measures.items(), strict=True):
            plane.circles(panel, measure, plane.colors(measure, colors[name]))
            plane.frame(panel, labels[name])
        plane.explain(canvas.corner)
    return canvas.finish(show)


def displacement(
    cohort: AnnData,
    group: str | Sequence[str] | None = None,
    *,
    markers: Sequence[str] | None = None,
    key: str = schema.EXPLAIN,
    ncols: int = 3,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw arrows that show where mass moves from the reference group (circles) to another.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.explain`.
    group
        The groups to draw, a panel each; by default all but the reference.
    markers
        Two fitted markers; by default those that contribute most.
    key
        The ``key_added`` of the result.
    ncols
        The number of panels in a row.
    ax, show
        Where to draw (one Axes for each panel), and whether to show the plot or return its Axes.
    """
    names = list(get.explain(cohort, key=key)["group"].unique()) if group is None else as_list(group)
    moves = [get.displacement(cohort, name, key=key) for name in names]
    start = result_params(cohort, key)["reference"]
    titles = [f"{start} → {schema.label(name)}" for name in names]
    return _moves(cohort, moves, titles, markers, ncols, ax, show)


def component(
    cohort: AnnData,
    component: int | Sequence[int] = 1,
    *,
    sd: float = 2.0,
    markers: Sequence[str] | None = None,
    key: str = schema.LOT,
    ncols: int = 3,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw what a principal component means in cells: arrows from the mean sample (circles) along it.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.lot_embed`.
    component
        The component, counted from 1, or a list for a panel each.
    sd
        How far to go, in standard deviations. It may be negative.
    markers
        Two fitted markers; by default those that move most.
    key
        The ``key_added`` of the embedding.
    ncols
        The number of panels in a row.
    ax, show
        Where to draw (one Axes for each panel), and whether to show the plot or return its Axes.
    """
    numbers = as_list(component)
    moves = [
        (get.component(cohort, n, sd=0, key=key), get.component(cohort, n, sd=sd, key=key)) for n in numbers
    ]
    titles = [f"mean → {sd:+g} SD along PC{number}" for number in numbers]
    return _moves(cohort, moves, titles, markers, ncols, ax, show)


def _moves(
    cohort: AnnData,
    moves: list[tuple[Measure, Measure]],
    titles: list[str],
    markers: Sequence[str] | None,
    ncols: int,
    ax: Target,
    show: bool | None,
) -> Drawn:
    check_panels(len(moves))
    if markers is None and moves[0][0].points.shape[1] > 1:
        work: Any = sum(start.weights @ (end.points - start.points) ** 2 for start, end in moves)
        markers = list(work.nlargest(2).index)
    plane = Plane(cohort, markers, [measure for move in moves for measure in move])
    canvas = Canvas(ax, len(moves), ncols=ncols)
    for panel, (start, end), title in zip(canvas.axes, moves, titles, strict=True):
        plane.circles(panel, start, plane.colors(start, NEUTRAL), alpha=0.25)
        plane.arrows(panel, start, end, plane.colors(start, UP))
        plane.frame(
            panel, title + (f", the {MOST_ARROWS} largest moves" if len(start.weights) > MOST_ARROWS else "")
        )
    plane.explain(canvas.corner)
    return canvas.finish(show)
