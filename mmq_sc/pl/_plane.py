"""Weighted points, cells and arrows on two markers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import ListedColormap, LogNorm, to_rgba_array
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from ..data import schema
from ..data.measure import Measure
from ..data.messages import unknown
from ..data.samples import as_list
from ._canvas import inches, plain, title
from ._colors import atom_populations, paint, unit_colors
from ._key import Key, dot

_CELLS = ListedColormap(colormaps["Greys"](np.linspace(0.1, 0.8, 128)))
_EDGE = "#222222"
MOST_ARROWS = 150


def marker_pair(cohort: AnnData, markers: Sequence[str] | None = None) -> list[str]:
    """Check two fitted markers. By default take the most varied, and the one that adds most to it."""
    data = schema.read(cohort)
    fitted = data.model.markers
    if markers is None:
        if len(fitted) < 2:
            raise ValueError(f"This plot needs two fitted markers, and the cohort has only {fitted[0]!r}")
        step = len(data.names) // 200 + 1
        points = data.supports()[::step].reshape(-1, len(fitted))
        spread = np.cov(points.T, aweights=data.weights[::step].ravel(), ddof=0)
        first = int(spread.diagonal().argmax())
        rest = spread.diagonal() - spread[first] ** 2 / (spread[first, first] or 1)
        rest[first] = -np.inf
        return [fitted[first], fitted[rest.argmax()]]
    names = list(map(str, as_list(markers)))
    if len(names) != 2 or names[0] == names[1]:
        raise ValueError(f"markers must name two different markers, for x and y, not {markers!r}")
    for name in names:
        if name in data.model.state_markers:
            raise ValueError(
                f"{name!r} is a state marker, on which atoms have no position; see it with mmq.pl.state, "
                "or fit it with mmq.tl.quantize(samples, markers=[...])"
            )
        if name not in fitted:
            raise unknown("marker", name, fitted)
    return names


class Plane:
    """Two markers, with the limits and the scale of circles that several measures share."""

    def __init__(self, cohort: AnnData, markers: Sequence[str] | None, measures: Iterable[Measure]) -> None:
        self.markers = marker_pair(cohort, markers)
        points, weights = (np.concatenate(part) for part in zip(*map(self.flat, measures), strict=True))
        low, high = points[weights > 0].min(axis=0), points[weights > 0].max(axis=0)
        margin = np.where(high > low, 0.13 * (high - low), 0.5)
        self.limits = np.column_stack([low - margin, high + margin]).tolist()
        self._heaviest = weights.max()
        self._populations = atom_populations(cohort)
        self._colors = {} if self._populations is None else unit_colors(cohort, "population")
        self._painted = False

    def flat(self, measure: Measure) -> tuple[NDArray[Any], NDArray[Any]]:
        """Give a measure's points on the two markers, and its weights."""
        return measure.points[self.markers].to_numpy(), measure.weights

    def include(self, density: pd.DataFrame) -> None:
        """Widen the limits to hold a density of cells."""
        pairs = zip(self.limits, density.axes[::-1], strict=True)
        self.limits = [[min(low, centres[0]), max(high, centres[-1])] for (low, high), centres in pairs]

    def frame(self, ax: Axes, heading: object = "") -> None:
        """Set a panel's limits, labels and title."""
        ax.set(xlim=self.limits[0], ylim=self.limits[1])
        ax.set(xlabel=plain(self.markers[0]), ylabel=plain(self.markers[1]))
        title(ax, heading)

    def colors(self, measure: Measure, default: str) -> NDArray[Any]:
        """Colour points by population if they are atoms that have one."""
        if self._populations is None or not measure.points.index.isin(self._populations.index).all():
            return to_rgba_array([default] * len(measure.weights))
        self._painted = True
        return to_rgba_array(paint(self._populations[measure.points.index], self._colors))

    def circles(self, ax: Axes, measure: Measure, colors: Any, alpha: float = 0.7) -> PathCollection:
        """Draw points with areas in proportion to their weights, the lightest on top."""
        points, weights = self.flat(measure)
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        fills = np.broadcast_to(to_rgba_array(colors), (len(weights), 4))[order]
        areas = self._area(ax) * weights[order]
        return ax.scatter(
            points[order, 0], points[order, 1], areas, fills, alpha=alpha, edgecolors=_EDGE, linewidths=0.4
        )

    def arrows(self, ax: Axes, start: Measure, end: Measure, colors: NDArray[Any]) -> None:
        """Draw an arrow from each point to its match; the more mass it carries, the bolder it is.

        Of very many, only those with the most mass times squared length are drawn.
        """
        (tails, weights), (heads, _) = self.flat(start), self.flat(end)
        work = weights * ((heads - tails) ** 2).sum(axis=1)
        order = np.argsort(work, kind="stable")[np.count_nonzero(work == 0) :][-MOST_ARROWS:]
        if not len(order):
            return
        boldness = np.sqrt(weights[order] / weights.max())
        fills = np.column_stack([colors[order, :3], 0.35 + 0.65 * boldness])
        shape: Any = {
            "units": "inches",
            "width": 0.016,
            "headwidth": 4,
            "headlength": 4.5,
            "headaxislength": 4,
        }
        moves = (heads - tails)[order]
        ax.quiver(*tails[order].T, *moves.T, color=fills, angles="xy", scale_units="xy", scale=1, **shape)

    def explain(self, ax: Axes) -> Key:
        """Add the legends for the areas and colours of the circles."""
        key = Key(ax)
        steps = np.outer(10.0 ** np.arange(-7, 1), (1, 2, 5)).ravel()
        shares = steps[steps <= self._heaviest][-5::2]
        sizes = np.sqrt(self._area(ax) * shares)
        entries = [
            (f"{100 * share:g}%", dot("none", size=size, edge=_EDGE))
            for share, size in zip(shares, sizes, strict=True)
        ]
        key.legend("share of cells", entries, labelspacing=0.6, handlelength=2.6, handleheight=1.2)
        if self._populations is not None and self._painted:
            key.groups(self._populations, self._colors)
        return key

    def _area(self, ax: Axes) -> float:
        """Give the size of a circle of weight 1: all cover a share of the panel, and none is too large."""
        panel = 72**2 * np.prod(inches(ax))
        return float(panel * min(0.14, 0.009 / self._heaviest))


def cells(ax: Axes, table: pd.DataFrame, most: float, least: float | None = None) -> AxesImage:
    """Draw :func:`mmq_sc.get.density` in greys, on a log scale from `least` (one cell) to `most`."""
    least = np.clip((least or faintest(table)) / most, 1e-3, 0.5)
    edges = [names[[0, -1]] + np.array([-0.5, 0.5]) * (names[1] - names[0]) for names in table.axes[::-1]]
    return ax.imshow(
        np.ma.masked_equal(table.to_numpy(), 0) / most,
        cmap=_CELLS,
        norm=LogNorm(least, 1),
        origin="lower",
        extent=tuple(np.concatenate(edges)),
        aspect="auto",
        interpolation="nearest",
    )


def faintest(table: pd.DataFrame) -> float:
    """Give the least share in a density that is not 0."""
    return float(table.to_numpy().min(where=table.to_numpy() > 0, initial=1))
