"""Weighted points on two markers, with the size on screen that clicking them needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import NDArray

from ._frame import PIXELS_PER_INCH, Frame, short

Array = NDArray[Any]


def span(*points: Array, margin: float = 0.08) -> Array:
    """Give the limits, for x and for y, that hold all finite points."""
    joined = np.concatenate(points)
    joined = joined[np.isfinite(joined).all(axis=1)]
    low, high = joined.min(axis=0), joined.max(axis=0)
    room = np.where(high > low, margin * (high - low), 0.5)
    return np.column_stack([low - room, high + room])


def plane(frame: Frame, margins: Sequence[float], markers: Sequence[str], limits: Array) -> Axes:
    """Add Axes on two markers."""
    ax = frame.axes(*margins)
    ax.set(xlim=limits[0], ylim=limits[1], xlabel=short(markers[0], 30), ylabel=short(markers[1], 30))
    ax.locator_params(nbins=5)
    return ax


def radii(weights: Array, heaviest: float, largest: float) -> Array:
    """Give radii in pixels, for areas in proportion to the weights. The lightest points stay visible."""
    # Many points of like weight would cover the panel at the full size.
    return np.maximum(largest * np.sqrt(weights / max(heaviest, 0.035)), 1.5).round(1)


def circles(ax: Axes, points: Array, sizes: Array, fills: Any, edge: str, alpha: float = 0.75) -> None:
    """Draw circles of given radii, the smallest on top."""
    order = np.argsort(-sizes, kind="stable")
    colors = np.broadcast_to(to_rgba_array(fills), (len(sizes), 4))[order]
    areas = (2 * sizes[order] * 72 / PIXELS_PER_INCH) ** 2
    x, y = points[order].T
    ax.scatter(x, y, s=areas, c=colors, alpha=alpha, edgecolors=edge, linewidths=0.4, zorder=3)
