"""Panels of a known size in inches, on a figure that grows to hold their labels."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import ScaledTranslation, Transform, blended_transform_factory

from ..data.limits import check_count

Drawn = Axes | list[Axes] | None
Target = Axes | Sequence[Axes] | None

MAX_PANELS = 100
_LONGEST_NAME = 90
_SMALLEST_FONT = 5.5
_PAD = 0.08
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_OFFSETS = np.vstack([reach * _SIDES for reach in (4, 10, 17, 25, 35)])
_LEADER = {"arrowstyle": "-", "color": "0.45", "lw": 0.5, "shrinkA": 0, "shrinkB": 2.5, "patchA": None}


class Canvas:
    """The Axes of one plot: the caller's, or new ones that are laid out when the plot is finished."""

    def __init__(
        self, ax: Target, n: int = 1, *, size: tuple[float, float] = (3.4, 3.2), ncols: int = 3
    ) -> None:
        check_panels(n)
        self._own, self._size, self.ncols = ax is None, size, min(check_count("ncols", ncols), n)
        if ax is None:
            from matplotlib import pyplot

            figure = pyplot.figure(figsize=size, layout="none")
            self.axes = [figure.add_axes((0, 0, 1, 1)) for _ in range(n)]
        else:
            self.axes = [ax] if isinstance(ax, Axes) else list(np.ravel(np.asarray(ax, object)))
            if len(self.axes) != n:
                raise ValueError(f"This plot has {n} panels; pass a list of {n} Axes as ax, or leave it out")
        for panel in self.axes:
            panel.grid(False)
            panel.spines[["top", "right"]].set_visible(False)
            panel.tick_params(labelsize="small")
        self.ax, self._spanning = self.axes[0], False

    @property
    def corner(self) -> Axes:
        """The top right panel, which carries what all panels share."""
        return self.axes[self.ncols - 1] if self._own else self.axes[-1]

    def span(self) -> float:
        """Let what is beside the corner reach down past other rows, and give the inches that it may take."""
        self._spanning = True
        return inches(self.corner)[1] * (-(-len(self.axes) // self.ncols) if self._own else 1)

    def finish(self, show: bool | None) -> Drawn:
        """Show the plot, or give its Axes."""
        if self._own:
            self._arrange()
        if show is None:
            scanpy = sys.modules.get("scanpy")
            show = self._own and (scanpy is None or scanpy.settings.autoshow)
        if not show:
            return self.ax if len(self.axes) == 1 else self.axes
        from matplotlib import pyplot

        pyplot.show()
        return None

    def _arrange(self) -> None:
        # matplotlib's layout engines shrink the panels instead, down to nothing if the names are long.
        figure: Any = self.ax.figure
        rows, columns = np.divmod(np.arange(len(self.axes)), self.ncols)
        margins = np.zeros((rows[-1] + 1, self.ncols, 4))
        for panel, row, column in zip(self.axes, rows, columns, strict=True):
            outer: Any = panel.get_tightbbox()
            margins[row, column] = np.abs(outer.extents - panel.bbox.extents) / figure.dpi + _PAD
        reach = margins[0, :, 3].max() + self._size[1] + margins[0, -1, 1]
        if self._spanning and rows[-1]:
            bare: Any = self.corner.get_tightbbox(bbox_extra_artists=[])
            margins[0, -1, 1] = (self.corner.bbox.y0 - bare.y0) / figure.dpi + _PAD
        left, right = margins[:, :, [0, 2]].max(axis=0).T
        below, above = margins[:, :, [1, 3]].max(axis=1).T
        width, height = self._size
        ends, floors = np.cumsum(left + width + right), np.cumsum(above + height + below)
        whole = np.array([ends[-1], max(floors[-1], reach)])
        figure.set_size_inches(whole)
        for panel, row, column in zip(self.axes, rows, columns, strict=True):
            x, y = ends[column] - right[column] - width, whole[1] - floors[row] + below[row]
            panel.set_position(tuple(np.array([x, y, width, height]) / np.tile(whole, 2)))


def check_panels(n: int) -> None:
    """Refuse more panels than anyone can look at."""
    if not 1 <= n <= MAX_PANELS:
        raise ValueError(f"A plot has 1 to {MAX_PANELS} panels, and this one would have {n:,}; choose some")


def plain(text: object) -> str:
    """Make a user's name safe to draw: never mathtext, on one line, and cut in the middle if very long."""
    line = " ".join(str(text).split())
    if len(line) > _LONGEST_NAME:
        line = f"{line[: _LONGEST_NAME // 2]}…{line[1 - _LONGEST_NAME // 2 :]}"
    return line.replace("$", r"\$")


def wrapped(text: object, length: float, size: str = "medium") -> str:
    """Make text safe to draw, in lines that are about `length` inches long."""
    letters = max(int(72 * length / (0.6 * FontProperties(size=size).get_size_in_points())), 8)
    return "\n".join(map(plain, textwrap.wrap(str(text), letters, max_lines=8, break_on_hyphens=False)))


def title(ax: Axes, text: object) -> None:
    """Give a panel a title that stays over it."""
    ax.set_title(wrapped(text, inches(ax)[0] + 0.2), fontsize="medium")


def inches(ax: Axes) -> tuple[float, float]:
    """Give the width and height of a panel."""
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def extent(n: int, each: float, least: float, most: float) -> float:
    """Give the inches for `n` rows or columns."""
    return float(np.clip(n * each, least, most))


def from_corner(ax: Any, x: float, y: float) -> Transform:
    """Measure in inches from a point of a panel, which is given in fractions of it."""
    return ax.figure.dpi_scale_trans + ScaledTranslation(x, y, ax.transAxes)


def beside(ax: Axes, side: str, gap: float, thickness: float) -> Axes:
    """Add a narrow Axes along one side of a panel, at a distance in inches."""
    far = side in ("right", "top")
    start, ruler = gap if far else -gap - thickness, from_corner(ax, far, far)
    if side in ("left", "right"):
        inset = ax.inset_axes(
            (start, 0, thickness, 1), transform=blended_transform_factory(ruler, ax.transAxes)
        )
    else:
        inset = ax.inset_axes(
            (0, start, 1, thickness), transform=blended_transform_factory(ax.transAxes, ruler)
        )
    inset.grid(False)
    return inset


def small_font() -> float:
    """Give the size of tick labels in points."""
    return FontProperties(size="small").get_size_in_points()


def name_ticks(ax: Axes, along: str, names: Iterable[object], plural: str = "") -> None:
    """Write a name at 0, 1, 2 and so on. If they cannot all be read, say how many there are instead."""
    labels = [plain(name) for name in names]
    axis, length = (ax.xaxis, inches(ax)[0]) if along == "x" else (ax.yaxis, inches(ax)[1])
    room = 72 * length / max(len(labels), 1)
    size = min(small_font(), room / 1.1)
    if size < _SMALLEST_FONT:
        axis.set_ticks([])
        axis.set_label_text(f"{len(labels):,} {plural}")
        return
    letters = (room / size - 0.3) / 0.62 if along == "x" else np.inf
    broken = [textwrap.wrap(label, int(min(letters, 999)) or 1, break_long_words=False) for label in labels]
    upright = any(len(lines) > 2 or any(len(line) > letters for line in lines) for lines in broken)
    labels = labels if upright else ["\n".join(lines) for lines in broken]
    axis.set_ticks(range(len(labels)), labels, fontsize=size, rotation=90 if upright else 0)
    axis.set_tick_params(length=0)


def dot_size(n: int) -> float:
    """Give the area of a dot, in points squared, for a panel that has `n` of them."""
    return float(np.clip(9_000 / max(n, 1), 3, 48))


def name_points(ax: Axes, names: Iterable[object], places: Any, others: Any, *, every: bool = False) -> None:
    """Write names near points, clear of each other and of the `others`, the first ones first.

    A name that finds no room is left out, unless `every` one is wanted.
    """
    ax.autoscale_view()
    size, frame = 0.88 * small_font(), np.array(ax.bbox.extents) * 72 / ax.figure.dpi
    spots, dots = (
        ax.transData.transform(np.reshape(p, (-1, 2))) * 72 / ax.figure.dpi for p in (places, others)
    )
    dots = np.unique(dots.round(), axis=0)
    taken, written = np.hstack([dots - 2.5, dots + 2.5]), np.empty((0, 4))
    for name, place, spot in zip(names, places, spots, strict=True):
        label = plain(name)
        half = np.array([0.31 * size * len(label), 0.55 * size])
        centres = spot + _OFFSETS + np.sign(_OFFSETS) * half
        low, high = centres - half, centres + half
        apart = (low[:, None] >= taken[:, 2:]) | (high[:, None] <= taken[:, :2])
        free = apart.any(axis=2).all(axis=1) & ((low >= frame[:2]) & (high <= frame[2:] + 4)).all(axis=1)
        leaders = np.linspace(spot, spot + _OFFSETS, 9, axis=1)
        crossing = (leaders[:, :, None] > written[:, :2]) & (leaders[:, :, None] < written[:, 2:])
        free &= ~np.any(crossing.all(axis=3), axis=(1, 2))
        if not (free.any() or every):
            continue
        best = free.argmax()
        across, up = np.sign(_OFFSETS[best])
        style: Any = {"ha": ("center", "left", "right")[across], "va": ("center", "bottom", "top")[up]}
        if best >= len(_SIDES):
            style["arrowprops"] = _LEADER | {"relpos": ((1 - across) / 2, (1 - up) / 2)}
        ax.annotate(label, place, _OFFSETS[best], textcoords="offset points", fontsize=size, **style)
        written = np.vstack([written, [*low[best], *high[best]]])
        taken = np.vstack([taken, written[-1], np.tile(leaders[best], 2)])
