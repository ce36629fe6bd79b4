"""Panels in which each point is a sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .. import get, pl, tl
from ..data import embedding as stored
from ..data import results, schema
from ..pl._boxes import boxes
from ..pl._canvas import dot_size, name_ticks
from ..pl._colors import NEUTRAL, as_groups, sample_values
from ._frame import Frame, Target, clipped, counted, folded, short

_MOST_LEGEND_ENTRIES = 16
_MOST_TIP_COLUMNS = 5
_MOST_GROUPS = 40


class Embedding:
    """The samples in a basis. If the cohort lacks a LOT embedding, one is computed on a copy."""

    def __init__(self, cohort: AnnData) -> None:
        self._cohort, self._copy = cohort, None

    def with_lot(self) -> AnnData:
        """Give the cohort, or its embedded copy with the cohort's present annotations."""
        cohort = self._cohort
        if results.is_current(schema.read(cohort), schema.LOT):
            return cohort
        if self._copy is None or not self._copy.obs_names.equals(cohort.obs_names):
            self._copy = tl.lot_embed(cohort, copy=True)
        copy: Any = self._copy
        copy.obs, copy.var = cohort.obs.copy(), cohort.var.copy()
        copy.uns.update({key: value for key, value in cohort.uns.items() if key.endswith("_colors")})
        return copy

    def bases(self) -> list[str]:
        """List the bases to choose from."""
        names = [key[2:] for key in self._cohort.obsm if key.startswith("X_")]
        others = [name for name in names if not stored.tool_of(self._cohort, name.removesuffix("_pca"))]
        own = [name for name in names if stored.tool_of(self._cohort, name)]
        return list(dict.fromkeys([schema.LOT, *own, *others]))

    def draw(self, frame: Frame, color: str | None, basis: str, components: Any = (1, 2)) -> list[Target]:
        """Draw :func:`mmq_sc.pl.embedding`, shrunk to leave room for its legend."""
        cohort = self.with_lot() if basis == schema.LOT else self._cohort
        ax = frame.axes(48, 24, 10, 38)
        pl.embedding(cohort, color, basis=basis, components=components, ax=ax)
        ax.locator_params(nbins=5)
        ax.set_title(short("Samples" if color is None else sample_values(cohort, color).name, 40))
        if (legend := ax.get_legend()) and len(legend.texts) > _MOST_LEGEND_ENTRIES:
            legend.remove()
        elif legend:
            for text in legend.texts:
                name = text.get_text().replace(r"\$", "$")
                text.set_text(folded(name, 12) if len(legend.texts) <= 8 else short(name, 14))
        ax.collections[0].set_linewidth(0)
        outer: Any = ax.get_tightbbox()
        left, _, right, _ = np.abs(outer.extents - ax.bbox.extents) * (frame.width - 58) / ax.bbox.width
        frame.move(ax, left + 4, 24, right + 10, 38)
        values = None if color is None else sample_values(cohort, color)
        return _targets(frame, ax, cohort.obs_names, _tips(cohort, values))


def abundance(frame: Frame, cohort: AnnData, atoms: Sequence[str], groupby: str | None) -> list[Target]:
    """Draw each sample's share of cells in some atoms, by group."""
    data = schema.read(cohort)
    data.require_shared("Abundance by group")
    if not atoms:
        frame.hint(frame.width / 2, "Click an atom to see\nits abundance by group.")
        return []
    shares = (100 * get.weights(cohort)[list(atoms)].sum(axis=1)).rename("% of cells")
    groups = as_groups(pd.Series("all", data.names) if groupby is None else data.column(groupby))
    if not 1 <= groups.nunique() <= _MOST_GROUPS:
        raise ValueError(
            f"{groupby!r} has {groups.nunique():,} values; group by a column with 1 to {_MOST_GROUPS}"
        )
    colors = {"all": NEUTRAL} if groupby is None else pl.group_colors(cohort, groupby)
    ax = frame.axes(52, 24, 8, 42)
    boxes(ax, shares, groups, list(colors.values()), None)
    for line in ax.lines:
        line.set_color(NEUTRAL)
    for box in ax.patches:
        box.set_edgecolor(NEUTRAL)
    ax.collections[-1].set(sizes=[dot_size(5 * len(shares)) / 2 + 3])
    room = int((frame.width - 60) / len(colors) / 6)
    if all(len(word) <= room for name in colors for word in name.split()):
        ax.set_xticks(range(len(colors)), [folded(name, max(room, 1)) for name in colors])
    else:
        name_ticks(ax, "x", [clipped(name, 14) for name in colors], "groups")
        frame.move(ax, 52, 24, 8, 22 + 6 * min(max(map(len, colors)), 14))
    ax.set(ylabel="% of cells", title=short(atom_title(cohort, atoms), 30))
    ax.locator_params("y", nbins=5)
    shown = groups.notna().to_numpy()
    return _targets(frame, ax, data.names[shown], np.array(_tips(cohort, shares))[shown].tolist())


def atom_title(cohort: AnnData, atoms: Sequence[str]) -> str:
    """Name some atoms: by their population if they are exactly one."""
    if schema.POPULATION in cohort.var:
        names = cohort.var[schema.POPULATION]
        name = names[atoms[0]]
        if set(names.index[names == name]) == set(atoms):
            return str(name)
    return f"atom {atoms[0]}" if len(atoms) == 1 else counted(len(atoms), "atom")


def _targets(frame: Frame, ax: Axes, names: pd.Index, tips: list[str]) -> list[Target]:
    dots: Any = ax.collections[-1]
    radius = round(float(np.sqrt(dots.get_sizes()[0])) * 2 / 3, 1)
    places = frame.places(ax, np.asarray(dots.get_offsets())).tolist()
    return [
        Target([name], tip, x, y, radius)
        for name, tip, (x, y) in zip(names, tips, places, strict=True)
        if np.isfinite(x + y)
    ]


def _tips(cohort: AnnData, values: pd.Series | None) -> list[str]:
    """Describe each sample by its id, what the panel shows of it, and its first few metadata."""
    obs = cohort.obs
    own = [name for name in obs if name != "file" and not str(name).startswith(f"{schema.UNS}_")]
    columns = ({} if values is None else {values.name: values}) | {
        name: obs[name] for name in own[:_MOST_TIP_COLUMNS]
    }
    lines = [
        [f"{name}: {_value(value)}" for value in column.tolist()]
        for name, column in (columns | {"cells": obs[schema.N_CELLS].map("{:,}".format)}).items()
    ]
    return ["\n".join(row) for row in zip(cohort.obs_names, *lines, strict=True)]


def _value(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) and abs(value) < 100 else schema.label(value)
