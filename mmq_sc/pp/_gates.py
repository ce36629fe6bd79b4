"""Drop cells."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..data.gates import DropNonfinite, Gate
from ..data.samples import Samples, as_list, as_samples
from ._markers import chosen, is_number, known


def gate(
    samples: Any,
    ranges: Mapping[str, tuple[float | None, float | None]] | None = None,
    *,
    polygon: ArrayLike | None = None,
    markers: Sequence[str] | None = None,
    invert: bool = False,
    name: str | None = None,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
) -> Samples:
    """Keep the cells within some ranges, in a polygon, or both.

    Any channel can be gated on, also one that is left out of the fit. Its values are those that the recipe
    gives so far. :func:`mmq_sc.get.gates` counts the cells before and after.

    Parameters
    ----------
    samples
        Samples in any form. They are not changed.
    ranges
        From marker to ``(low, high)``, which keeps ``low <= x < high``. ``None`` leaves an end open.
    polygon
        Three or more ``(x, y)`` vertices.
    markers
        The polygon's x and y markers.
    invert
        Drop the cells in the gate, and keep the others.
    name
        What to call the gate. By default, a description of it.
    sample_key, layer, use_rep
        As for :class:`mmq_sc.Samples`.

    Returns
    -------
    The samples with one more step in their recipe. No cell is read.
    """
    samples = as_samples(samples, sample_key, layer, use_rep)
    if not isinstance(ranges, Mapping | None) or (not ranges and polygon is None):
        raise ValueError("A gate needs ranges, as in {'CD45': (2, None)}, or a polygon with its two markers")
    named = zip(known(samples, ranges or ()), (ranges or {}).values(), strict=True)
    limits = {marker: _limits(marker, ends) for marker, ends in named}
    axes = [] if markers is None else known(samples, as_list(markers))
    vertices = [] if polygon is None and not axes else _vertices(polygon, axes)
    if name is None:
        parts = [_describe(marker, *limits[marker]) for marker in sorted(limits)]
        parts += [f"polygon on {axes[0]} and {axes[1]}"] if axes else []
        name = ("outside " if invert else "") + ", ".join(parts)
    return samples.with_step(Gate(str(name), limits, axes, vertices, bool(invert)))


def drop_nonfinite(
    samples: Any,
    *,
    markers: Sequence[str] | None = None,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
) -> Samples:
    """Drop the cells that have a NaN or an infinite value.

    Parameters
    ----------
    samples
        Samples in any form. They are not changed.
    markers
        The markers to look at. By default, the ``type`` and ``state`` markers.
    sample_key, layer, use_rep
        As for :class:`mmq_sc.Samples`.

    Returns
    -------
    The samples with one more step in their recipe. No cell is read.
    """
    samples = as_samples(samples, sample_key, layer, use_rep)
    return samples.with_step(DropNonfinite(chosen(samples, markers)))


def _limits(marker: str, ends: Any) -> list[float | None]:
    pair = as_list(ends)
    if len(pair) == 2:
        low, high = None if pair[0] == -np.inf else pair[0], None if pair[1] == np.inf else pair[1]
        given = [end for end in (low, high) if end is not None]
        if given and all(map(is_number, given)) and (len(given) == 1 or given[0] < given[1]):
            return [None if end is None else float(end) for end in (low, high)]
    raise ValueError(
        f"The range of marker {marker!r} must be (low, high) with low < high, or with None for one open end, "
        f"not {ends!r}"
    )


def _vertices(polygon: Any, axes: list[str]) -> list[list[float]]:
    if len(axes) != 2 or axes[0] == axes[1]:
        raise ValueError("A polygon lies on two different markers; name its x and y with markers=[...]")
    vertices = np.asarray(polygon, np.float64)
    if vertices.shape[1:] != (2,) or len(vertices) < 3 or not np.isfinite(vertices).all():
        raise ValueError("polygon must be three or more finite (x, y) vertices")
    return vertices.tolist()


def _describe(marker: str, low: float | None, high: float | None) -> str:
    if high is None:
        return f"{marker} >= {low:g}"
    return f"{marker} < {high:g}" if low is None else f"{low:g} <= {marker} < {high:g}"
