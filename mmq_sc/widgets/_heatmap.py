"""Panels in which each column is an atom."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from .. import get, pl
from ..data import schema
from ..pl._canvas import plain
from ..pl._colors import DOWN, NEUTRAL, UP, atom_populations, paint
from ..pl._key import Key
from ..pl._matrix import heatmap as draw_table
from ..pl._matrix import unit_order
from ._frame import Frame, Target, clipped, counted

_LEFT, _RIGHT, _BELOW = 74, 62, 42
_STRIP = 15
_LETTERS = 10
_TOP_MARKERS = 3
_MOST_NAMED_MARKERS = 60


def heatmap_height(n_markers: int) -> int:
    """Give the pixels in which so many markers can be read, unless they are too many to name."""
    return max(_BELOW + 11 * n_markers, 200) if n_markers <= _MOST_NAMED_MARKERS else 300


def _row_names(markers: list[str]) -> list[str]:
    """Fit names into the margin. If they are too long, leave out a word that all of them begin with."""
    word = f"{markers[0].partition('_')[0]}_"
    if max(map(len, markers)) > _LETTERS and all(name.startswith(word) for name in markers):
        markers = [name.removeprefix(word) for name in markers]
    return [clipped(name, _LETTERS) for name in markers]


class Atoms:
    """The atoms of a cohort as it is now, in the order of its heatmaps."""

    def __init__(self, cohort: AnnData) -> None:
        schema.read(cohort).require_shared("The heatmap of atoms")
        self.order = unit_order(cohort)
        self.table = get.atoms(cohort).loc[self.order]
        self.shares = 100 * get.weights(cohort)[self.order]
        self.populations = atom_populations(cohort)
        self.colors = {} if self.populations is None else pl.unit_colors(cohort, "population")
        values, markers = self.table.to_numpy(), self.table.columns.to_list()
        highest = np.argsort(np.median(values, axis=0) - values, axis=1)[:, :_TOP_MARKERS]
        named = [""] * len(values) if self.populations is None else self.populations[self.order].tolist()
        self.tips = {
            atom: f"atom {atom}{name and ': '}{name}\n{share:.2g}% of cells on average\n"
            + ", ".join(f"{markers[column]} {row[column]:.1f}" for column in top)
            for atom, name, share, row, top in zip(
                self.order, named, self.shares.mean(), values, highest, strict=True
            )
        }

    def fills(self, default: str) -> list[str]:
        """Give each atom the colour of its population."""
        if self.populations is None:
            return [default] * len(self.order)
        return paint(self.populations[self.order], self.colors)

    def heatmap(self, frame: Frame, *, scale: bool = False) -> list[Target]:
        """Draw markers by atoms, over a strip of populations that can be clicked too."""
        table, names = self.table, _row_names(self.table.columns.tolist())
        if scale:
            table = (table - table.min()) / (table.max() - table.min()).replace(0, 1)
        ax = frame.axes(_LEFT, 2, _RIGHT, _BELOW)
        image = draw_table(ax, table.T.set_axis(names).rename_axis(columns=None), ("markers", "atoms"))
        if len(table) > 28:
            ax.tick_params(axis="x", labelrotation=90, pad=2)
        Key(ax, -0.06).colorbar(image, "scaled expression" if scale else "expression")
        if self.populations is None:
            ax.set_xlabel(ax.get_xlabel() or "atom")
            return self._columns(frame, ax, self.tips)
        ax.xaxis.label.set_visible(False)
        top = frame.height - _STRIP - 3 if len(ax.get_xticks()) else frame.height - _BELOW + 4
        return self._columns(frame, ax, self.tips) + self._strip(frame, self.populations, top)

    def bars(self, frame: Frame, samples: Sequence[str]) -> list[Target]:
        """Draw each atom's mean share, or how far its share in some samples is from that in the rest."""
        ax, inside = frame.axes(_LEFT, 17, _RIGHT, 3), self.shares.index.isin(samples)
        heights, tips, colors, title = self.shares.mean(), self.tips, self.fills(NEUTRAL), "Mean % of cells"
        if inside.any() and not inside.all():
            own, rest = self.shares[inside].mean(), self.shares[~inside].mean()
            heights, title = own - rest, "% of cells in the selection, minus % in the rest"
            colors = np.where(heights > 0, UP, DOWN).tolist()
            pairs = zip(self.order, own, rest, strict=True)
            tips = {atom: f"{tips[atom]}\nselection {a:.2g}%, rest {b:.2g}%" for atom, a, b in pairs}
        width = 0.75 * 0.8 * (frame.width - _LEFT - _RIGHT) / len(heights)
        ax.vlines(np.arange(len(heights)), 0, heights, colors, lw=width)
        ax.axhline(0, color=NEUTRAL, lw=0.6)
        ax.set(xlim=(-0.5, len(heights) - 0.5), xticks=[])
        ax.spines["bottom"].set_visible(False)
        ax.locator_params("y", nbins=3)
        frame.write(_LEFT, 8, title, ha="left", fontsize="small")
        return self._columns(frame, ax, tips)

    def _columns(self, frame: Frame, ax: Axes, tips: dict[str, str]) -> list[Target]:
        top, bottom = sorted(frame.places(ax, [(0, y) for y in ax.get_ylim()])[:, 1].tolist())
        step = (frame.width - _LEFT - _RIGHT) / len(self.order)
        return [
            Target([atom], tips[atom], _LEFT + step * place, (top + bottom) / 2, step / 2, (bottom - top) / 2)
            for place, atom in zip(np.arange(0.5, len(self.order)).tolist(), self.order, strict=True)
        ]

    def _strip(self, frame: Frame, populations: pd.Series, top: float) -> list[Target]:
        ax = frame.axes(_LEFT, top, _RIGHT, frame.height - top - _STRIP)
        ax.imshow(to_rgba_array(self.fills(NEUTRAL))[None], aspect="auto", interpolation="nearest")
        ax.set_axis_off()
        frame.write(_LEFT - 4, top + _STRIP / 2, "population", ha="right", fontsize="small")
        left, middle, means, targets = float(_LEFT), top + _STRIP / 2, self.shares.mean(), []
        for name, members in groupby(self.order, populations.get):
            atoms = list(members)
            half = len(atoms) * (frame.width - _LEFT - _RIGHT) / len(self.order) / 2
            if half >= 14:
                light = to_rgba_array(self.colors[name])[0, :3] @ (0.3, 0.59, 0.11) > 0.5
                room = int(half / 3.4)
                label = name if len(name) <= room else f"{name[: room - 1].rstrip()}…"
                frame.write(left + half, middle + 0.5, plain(label), fontsize=7, color="k" if light else "w")
            tip = f"{name}\n{counted(len(atoms), 'atom')}, {means[atoms].sum():.3g}% of cells on average"
            targets.append(Target(atoms, tip, left + half, middle, half, _STRIP / 2))
            left += 2 * half
        return targets
