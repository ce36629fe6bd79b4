"""The panel that sets some samples against the rest: their atoms, over their cells."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from .. import get
from ..data import schema
from ..pl._colors import DIVERGING, NEUTRAL
from ..pl._key import Key
from ._cells import MOST_SAMPLES, CellReader, Drawn, few
from ._circles import Array, circles, plane, radii, span
from ._frame import ACCENT, ATOM, Frame, Target, short
from ._heatmap import Atoms

_LEFT, _GAP, _KEY = 40, 10, 66
_MOST_POINTS = 2_000
_CHANGE = ScalarMappable(Normalize(-1, 1), colormaps[DIVERGING])
# The colour is (a - b) / (a + b), which stays finite where one side has no cell.
_TICKS = {-7 / 9: "1/8", -1 / 3: "1/2", 0: "1", 1 / 3: "2", 7 / 9: "8"}


class Side(NamedTuple):
    """Some samples, as one measure and as cells."""

    title: str
    points: Array
    weights: Array
    cells: Drawn | None


def side(
    data: schema.Cohort, names: Sequence[str], title: str, markers: Sequence[str], reader: CellReader | None
) -> Side:
    """Put each atom at the samples' own mean in it. Without shared atoms, pile up the points of a few."""
    if not data.model.shared and len(names) > (
        most := min(MOST_SAMPLES, _MOST_POINTS // data.adata.n_vars + 1)
    ):
        names, title = few(names, most), f"{title} ({most} shown)"
    cells = None if reader is None else reader.draw(names, markers)
    if cells is not None and cells.n_samples < len(names):
        title += f" (cells from {cells.n_samples or 'none'})"
    points, weights = get.average(data.adata, names, markers=markers)
    return Side(title, points.to_numpy(), weights, cells)


def sides(
    data: schema.Cohort, chosen: Sequence[str], markers: Sequence[str], reader: CellReader | None
) -> list[Side]:
    """Give the chosen samples and the rest, or all samples if that leaves nothing to compare."""
    rest = data.names.difference(chosen).tolist()
    if not chosen or not rest:
        return [side(data, data.names.tolist(), f"All: {len(data.names):,}", markers, reader)]
    title = short(chosen[0], 26) if len(chosen) == 1 else f"Selected: {len(chosen):,}"
    return [
        side(data, chosen, title, markers, reader),
        side(data, rest, f"Rest: {len(rest):,}", markers, reader),
    ]


def compare(
    frame: Frame,
    shown: list[Side],
    markers: Sequence[str],
    atoms: Atoms | None,
    names: Sequence[str],
    lit: Array,
) -> list[Target]:
    """Draw the sides on the same scales. The cells of the atoms at the positions `lit` stand out."""
    clouds = [one.cells.points for one in shown if one.cells is not None and len(one.cells.points)]
    limits = span(
        *(one.points for one in shown), *(np.nanquantile(c, (0.001, 0.999), axis=0) for c in clouds)
    )
    heaviest, width = max(one.weights.max() for one in shown), (frame.width - _LEFT - _GAP - _KEY) / 2
    compared = atoms is not None and len(shown) == 2
    fills: Any = ATOM
    if compared:
        own, rest = (one.weights for one in shown)
        fills = _CHANGE.to_rgba((own - rest) / np.maximum(own + rest, 1e-300))
    elif atoms is not None:
        fills = np.array(atoms.fills(ATOM))[atoms.order.get_indexer(names)].tolist()

    targets = []
    for place, one in enumerate(shown):
        left = _LEFT + place * (width + _GAP)
        ax = plane(frame, (left, 24, frame.width - left - width, 38), markers, limits)
        ax.set_title(one.title)
        if place:
            ax.set(ylabel="", yticks=[])
        if one.cells is not None:
            _dots(ax, one.cells, lit, frame.ink)
        sizes = radii(one.weights, heaviest, 11)
        circles(ax, one.points, sizes, fills, frame.ink, 0.25 if len(lit) and clouds else 0.8)
        if atoms is not None:
            shares = zip(
                names, frame.places(ax, one.points).tolist(), sizes.tolist(), one.weights, strict=True
            )
            targets += [
                Target([name], f"{atoms.tips[name]}\n{100 * share:.2g}% of cells here", x, y, size)
                for name, (x, y), size, share in shares
                if share > 0
            ]
    if compared:
        bar = Key(ax, -0.06).colorbar(_CHANGE, "share, selected / rest")
        bar.set_ticks(list(_TICKS), labels=list(_TICKS.values()))
    if len(shown) == 1:
        hint = "Click a sample, or drag round\nseveral, to set them\nagainst the rest."
        frame.hint(_LEFT + width + (width + _KEY) / 2, hint)
    return targets


def _dots(ax: Axes, cells: Drawn, lit: Array, ink: str) -> None:
    inside = np.isin(cells.atoms, lit)
    for points, color, most in (
        (cells.points[~inside], NEUTRAL if len(lit) else ink, 0.5),
        (cells.points[inside], ACCENT, 1.0),
    ):
        # The fewer the cells, the larger and darker each is.
        boldness = np.clip(np.sqrt(1_500 / max(len(points), 1)), 0.3, 1)
        style = {"ms": 0.7 + 1.2 * boldness, "alpha": most * boldness, "mew": 0, "rasterized": True}
        ax.plot(*points.T, "o", color=color, **style)
