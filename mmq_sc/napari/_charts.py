"""The dock's two clickable charts, and their legends, in the viewer's theme."""

import html
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.backend_bases import MouseButton, MouseEvent
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from napari.utils.theme import get_theme
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QApplication, QListWidget, QListWidgetItem, QSizePolicy

from .. import get, pl
from ..pl._canvas import dot_size, plain
from ..pl._colors import MISSING, atom_populations, paint, palette, sample_values
from ..pl._matrix import unit_order
from ._painting import Painting, steps

Picked = Callable[[str | None, bool], object]
"""Takes the name that was clicked, if any, and whether to add it to the selection."""

_FONT = 7.5
_REACH = 12
_LONGEST_MARKER = 14
_ADDING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


class Chart(FigureCanvasQTAgg):
    """One Axes whose parts have names: hovering tells them, and clicking picks them."""

    def __init__(self, picked: Picked) -> None:
        super().__init__(Figure(dpi=96))
        self.ax = self.figure.add_subplot()
        self.setMinimumSize(240, 130)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._picked, self._ink, self._paper = picked, "white", "black"
        self.mpl_connect("button_press_event", self._press)
        self.mpl_connect("motion_notify_event", self._hover)
        self.mpl_connect("resize_event", self._arrange)

    def sizeHint(self) -> QSize:
        return QSize(340, 220)

    def reset(self, theme: str) -> None:
        """Clear the chart, and take on a theme's colors."""
        colors = get_theme(theme)
        self._ink, self._paper = colors.text.as_hex(), colors.background.as_hex()
        self.ax.clear()
        self.ax.grid(False)
        self.figure.set_facecolor(self._paper)
        self.ax.set_facecolor(self._paper)
        self.ax.spines[:].set_color(colors.primary.as_hex())
        self.ax.tick_params(colors=self._ink, labelsize=_FONT, length=0)

    def name_at(self, event: MouseEvent) -> str | None:
        raise NotImplementedError

    def describe(self, name: str, event: MouseEvent) -> str:
        return name

    def _arrange(self, _: object = None) -> None:
        raise NotImplementedError

    def _margins(self, left: float, bottom: float) -> None:
        """Leave room for labels, in points. A layout engine would measure them again at every click."""
        width, height = 72 * self.figure.get_size_inches()
        x, y = min(left / width, 0.5), min(bottom / height, 0.5)
        self.ax.set_position((x, y, 0.99 - x, 0.99 - y))

    def _press(self, event: Any) -> None:
        if event.button == MouseButton.LEFT and not event.dblclick:
            self._picked(self.name_at(event), bool({"ctrl", "shift", "cmd"} & event.modifiers))

    def _hover(self, event: Any) -> None:
        name = self.name_at(event)
        self.setToolTip("" if name is None else as_tooltip(self.describe(name, event)))
        self.setCursor(Qt.CursorShape.ArrowCursor if name is None else Qt.CursorShape.PointingHandCursor)


class Embedding(Chart):
    """Each sample as a point."""

    def __init__(self, picked: Picked) -> None:
        super().__init__(picked)
        self.table = pd.DataFrame(np.empty((0, 2)))

    def plot(self, cohort: AnnData, table: pd.DataFrame, color: str | None) -> dict[str, str]:
        """Draw the samples, and give the legend."""
        self.table, values = table, None if color is None else sample_values(cohort, color)
        colors: Any = palette(1)[0]
        legend = {}
        if values is not None and values.dtype == "category":
            legend = pl.group_colors(cohort, str(color))
            colors = paint(values, legend)
        elif values is not None:
            shades = colormaps["viridis"].with_extremes(bad=MISSING)
            colors = shades(Normalize()(np.ma.masked_invalid(values.to_numpy())))
            legend = steps(shades, values.min(), values.max())
        size = dot_size(len(table))
        self.ax.scatter(table.iloc[:, 0], table.iloc[:, 1], s=size, c=colors, linewidths=0)
        self._rings = self.ax.scatter([], [], s=2 * size + 40, facecolors="none", edgecolors=self._ink)
        self.ax.set(xticks=[], yticks=[])
        self.ax.margins(0.08)
        self.ax.set_xlabel(plain(table.columns[0]), color=self._ink, fontsize=_FONT)
        self.ax.set_ylabel(plain(table.columns[1]), color=self._ink, fontsize=_FONT)
        self._arrange()
        return legend

    def mark(self, names: Sequence[str]) -> None:
        self._rings.set_offsets(self.table.loc[list(names)].to_numpy())
        self.draw_idle()

    def name_at(self, event: MouseEvent) -> str | None:
        gaps = np.hypot(*(self.ax.transData.transform(self.table.to_numpy()) - (event.x, event.y)).T)
        return (
            str(self.table.index[np.nanargmin(gaps)])
            if (gaps < _REACH * self.device_pixel_ratio).any()
            else None
        )

    def _arrange(self, _: object = None) -> None:
        self._margins(16, 16)


class Heatmap(Chart):
    """Markers by atoms, under a strip of the atoms' colors."""

    def __init__(self, picked: Picked) -> None:
        super().__init__(picked)
        self.table = pd.DataFrame()

    def plot(self, cohort: AnnData) -> None:
        self.table = table = get.atoms(cohort).loc[unit_order(cohort)]
        self._order, self._populations = cohort.var_names.get_indexer(table.index), atom_populations(cohort)
        self._shares = get.weights(cohort).mean()
        n_atoms, n_markers = table.shape
        scaled = (table - table.min()) / (table.max() - table.min()).replace(0, 1)
        style: Any = {"aspect": "auto", "interpolation": "nearest"}
        across, strip = (-0.5, n_atoms - 0.5), 0.09 * n_markers
        blank = np.zeros((1, n_atoms, 4))
        self.ax.imshow(scaled.T, cmap="magma", vmin=0, vmax=1, **style)
        self._strip = self.ax.imshow(blank, extent=(*across, -0.5 - 0.2 * strip, -0.5 - strip), **style)
        self._veil = self.ax.imshow(blank, extent=(*across, n_markers - 0.5, -0.5 - strip), **style)
        self.ax.set(xlim=across, ylim=(n_markers - 0.5, -0.5 - strip), xticks=[])
        self.ax.set_xlabel(f"{n_atoms:,} atoms: click to highlight", color=self._ink, fontsize=_FONT)
        self.ax.spines[:].set_visible(False)
        self._arrange()

    def mark(self, painting: Painting) -> None:
        veil = np.where(painting.lit[self._order, None], 0, to_rgba(self._paper, 0.7))
        self._strip.set_data(painting.atoms[self._order][None])
        self._veil.set_data(veil[None])
        self.draw_idle()

    def name_at(self, event: MouseEvent) -> str | None:
        if event.xdata is None or self.table.empty:
            return None
        return str(self.table.index[np.clip(round(event.xdata), 0, len(self.table) - 1)])

    def describe(self, name: str, event: MouseEvent) -> str:
        lines = [f"atom {name}, {self._shares[name]:.1%} of cells"]
        if self._populations is not None:
            lines.append(self._populations[name])
        if 0 <= (row := round(event.ydata or 0)) < self.table.shape[1]:
            lines.append(f"{self.table.columns[row]} = {self.table.loc[name].iloc[row]:.3g}")
        return "\n".join(lines)

    def _arrange(self, _: object = None) -> None:
        """Name as many markers as can be read; the tooltip names the rest."""
        names = [
            n if len(n) <= _LONGEST_MARKER else f"{n[: _LONGEST_MARKER - 1]}…" for n in self.table.columns
        ]
        room = max(72 * self.figure.get_figheight() - 16, 1) / (1.1 * max(len(names), 1))
        size = float(np.clip(room, 5.5, _FONT))
        step = int(np.ceil(size / room))
        self.ax.set_yticks(range(0, len(names), step), list(map(plain, names[::step])), fontsize=size)
        widths = (label.get_window_extent().width for label in self.ax.get_yticklabels())
        self._margins(6 + max(widths, default=0) * 72 / self.figure.dpi, 16)


class Legend(QListWidget):
    """Names beside their colors, wrapped into at most four lines that then scroll."""

    def __init__(self, picked: Callable[[str, bool], object] | None = None) -> None:
        super().__init__()
        self.entries: Mapping[str, str] = {}
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setIconSize(QSize(10, 10))
        self.setStyleSheet("QListWidget { background: transparent; border: none }")
        if picked is not None:
            self.itemClicked.connect(
                lambda item: picked(item.text(), bool(QApplication.keyboardModifiers() & _ADDING))
            )

    def fill(self, entries: Mapping[str, str]) -> None:
        if entries != self.entries:
            self.entries = entries
            self.clear()
            for name, color in entries.items():
                swatch = QPixmap(self.iconSize())
                swatch.fill(QColor(color))
                self.addItem(QListWidgetItem(QIcon(swatch), name))
        self.setVisible(bool(entries))
        self._fit()

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        if self.count():
            self.executeDelayedItemsLayout()
            first, last = (self.visualItemRect(self.item(row)) for row in (0, self.count() - 1))
            self.setFixedHeight(min(last.bottom() - first.top(), 4 * first.height()) + 5)


def as_tooltip(text: str) -> str:
    """Make text safe for a tooltip, which Qt reads as HTML if it looks like it."""
    return f"<p style='white-space: pre'>{html.escape(text)}</p>"
