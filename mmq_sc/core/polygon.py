"""Which points lie in a polygon."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

Floats = NDArray[np.float64]


def in_polygon(x: NDArray[Any], y: NDArray[Any], vertices: Floats) -> NDArray[np.bool_]:
    """Mark the points inside, by the even-odd rule. Like a range, it holds its lower and left edges."""
    inside = np.zeros(len(x), bool)
    x, y = x.astype(np.float64), y.astype(np.float64)
    for edge in zip(vertices.tolist(), np.roll(vertices, 1, axis=0).tolist(), strict=True):
        # From the lower end, so that polygons that share an edge agree on every point near it.
        (x0, y0), (x1, y1) = sorted(edge, key=lambda vertex: vertex[1])
        if y0 < y1:
            _cross(x, y, x0, y0, y1, (x1 - x0) / (y1 - y0), inside)
    return inside


@kernel
def _cross(x: Floats, y: Floats, x0: float, y0: float, y1: float, slope: float, inside: NDArray[Any]) -> None:
    for i in range(len(x)):
        inside[i] ^= (y0 <= y[i]) & (y[i] < y1) & (x[i] < x0 + slope * (y[i] - y0))
