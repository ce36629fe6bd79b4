"""Legends and colour bars, stacked to the right of a panel."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from ._canvas import Canvas, from_corner, inches, plain, small_font, wrapped
from ._colors import MISSING, MISSING_LABEL

_MOST_ENTRIES = 48
_GAP = 0.14
_SPACING: dict[str, Any] = {"handletextpad": 0.4, "handlelength": 1.2, "labelspacing": 0.3}


class Key:
    """The margin that explains a panel. Each item goes under the last, or starts a new column."""

    def __init__(self, ax: Axes, left: float = 0.0, height: float | None = None) -> None:
        self._ax, self._height = ax, height or inches(ax)[1]
        self._x, self._y, self._widest = left + _GAP, 0.0, 0.0

    @classmethod
    def shared(cls, canvas: Canvas) -> "Key":
        """Give the margin that explains all the panels of a plot."""
        return cls(canvas.corner, height=canvas.span())

    def colorbar(self, mappable: Any, label: str, **options: Any) -> Colorbar:
        """Add a colour bar; `options` go to matplotlib."""
        length = 1.3
        self._reserve(length)
        bounds = (self._x, -self._y - length, 0.12, length)
        inset = self._ax.inset_axes(bounds, transform=from_corner(self._ax, 1, 1))
        inset.grid(False)
        bar = self._ax.figure.colorbar(mappable, cax=inset, **options)
        bar.set_label(wrapped(label, length + 0.3, "small"), fontsize="small")
        inset.tick_params(labelsize="small", length=2)
        inset.spines[:].set_linewidth(0.5)
        self._advance(*self._measure(inset))
        return bar

    def groups(self, groups: pd.Series, colors: Mapping[str, str], marker: str = "o") -> None:
        """Add a legend for the groups that occur in a column, and for its missing values."""
        present = set(groups.dropna())
        entries = [(name, color) for name, color in colors.items() if name in present]
        if len(entries) > _MOST_ENTRIES:
            rest = len(entries) - _MOST_ENTRIES + 2
            entries = [*entries[:-rest], (f"and {rest:,} more", "none")]
        if groups.isna().any():
            entries.append((MISSING_LABEL, MISSING))
        self.legend(groups.name, [(name, dot(color, marker=marker)) for name, color in entries])

    def legend(self, title: object, entries: Sequence[tuple[str, Artist]], **options: Any) -> None:
        """Add a legend of names and their symbols."""
        ax, (names, handles) = self._ax, zip(*entries, strict=True)
        legend = Legend(
            ax,
            handles,
            [plain(name) for name in names],
            title=plain(title) if title else None,
            ncols=int(np.ceil(len(names) / max(self._height / 0.16, 16))),
            loc="upper left",
            alignment="left",
            frameon=False,
            fontsize="small",
            title_fontsize=small_font(),
            borderaxespad=0,
            borderpad=0,
            columnspacing=1,
            **_SPACING | options,
        )
        if ax.get_legend() is None:
            ax.legend_ = legend
        else:
            ax.add_artist(legend).set_clip_on(False)
        width, height = self._measure(legend)
        self._reserve(height)
        legend.set_bbox_to_anchor((self._x, -self._y), from_corner(ax, 1, 1))
        self._advance(width, height)

    def _measure(self, artist: Any) -> tuple[float, float]:
        return tuple(artist.get_tightbbox().size / self._ax.figure.dpi)

    def _reserve(self, height: float) -> None:
        if self._y and self._y + height > self._height + 0.3:
            self._x, self._y, self._widest = self._x + self._widest + _GAP, 0.0, 0.0

    def _advance(self, width: float, height: float) -> None:
        self._y, self._widest = self._y + height + _GAP, max(self._widest, width)


def dot(color: str, *, marker: str = "o", size: float = 6.5, edge: str = "none") -> Line2D:
    """Make a symbol for a legend."""
    return Line2D([], [], ls="", marker=marker, ms=size, mfc=color, mec=edge, mew=0.6)
