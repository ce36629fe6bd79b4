"""All the results of a differential test at a glance."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.image import AxesImage

from .. import get
from ..data import schema
from ..data.limits import check_count
from ..data.messages import unknown
from ..data.samples import as_list
from ._canvas import Canvas, Drawn, Target, beside, dot_size, extent, name_points, plain, title
from ._colors import DIVERGING, DOWN, UP, as_groups, group_colors, unit_name
from ._key import Key, dot
from ._matrix import Track, arrange, divide, heatmap, z_scores

_QUIET = "#b0b0b0"
_MOST_FOLD = 4  # a population that one group lacks would wash out the colours of all others


def volcano(
    cohort: AnnData,
    key: str | None = None,
    *,
    group: str | Sequence[str] | None = None,
    alpha: float = 0.05,
    n_labels: int = 10,
    ncols: int = 3,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw each test's effect against its adjusted p-value.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.differential_abundance` or :func:`mmq_sc.tl.differential_state`.
    key
        ``"abundance"``, ``"state"`` or the ``key_added`` of either; by default the first that the cohort has.
    group
        The compared groups to draw, a panel each; by default all.
    alpha
        The false discovery rate.
    n_labels
        Name this many of the most significant, as far as there is room.
    ncols
        The number of panels in a row.
    ax, show
        Where to draw (one Axes for each panel), and whether to show the plot or return its Axes.
    """
    table = _read(cohort, key)
    parts, n_labels = _comparisons(table, group), check_count("n_labels", n_labels, 0)
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha!r}")
    shown = pd.concat(parts.values())
    reach = 1.25 * max(shown["effect"].abs().fillna(0).max(), 1e-3)
    top = 1.12 * -np.log10(max(min(shown["padj"].fillna(1).min(), alpha), 1e-300))

    canvas = Canvas(ax, len(parts), size=(3.8, 3.4), ncols=ncols)
    for panel, (heading, part) in zip(canvas.axes, parts.items(), strict=True):
        part = part.dropna(subset="padj").sort_values("pvalue", kind="stable")
        places = np.column_stack([part["effect"], -np.log10(part["padj"].clip(lower=1e-300))])
        found = (part["padj"] < alpha).to_numpy()
        colors = np.where(found, np.where(part["effect"] > 0, UP, DOWN), _QUIET)
        panel.scatter(
            places[:, 0], places[:, 1], c=colors.tolist(), s=min(dot_size(len(part)), 26), lw=0, alpha=0.85
        )
        panel.axhline(-np.log10(alpha), color="0.4", lw=0.7, ls="--")
        panel.set(xlim=(-reach, reach), ylim=(-0.03 * top, top))
        panel.set(xlabel=plain(table.attrs["effect"]), ylabel="\N{MINUS SIGN}log10 adjusted p")
        title(panel, heading)
        named = part[found].head(n_labels)
        names = unit_labels(cohort, named[table.attrs["level"]], table.attrs["level"])
        if "marker" in part:
            names = [f"{marker} in {name}" for marker, name in zip(named["marker"], names, strict=True)]
        name_points(panel, names, places[found][:n_labels], places)
    entries = [("higher", dot(UP)), ("lower", dot(DOWN)), ("not significant", dot(_QUIET))]
    Key(canvas.corner).legend(f"FDR {100 * alpha:g}%", entries)
    return canvas.finish(show)


def differential_heatmap(
    cohort: AnnData,
    key: str | None = None,
    *,
    group: str | Sequence[str] | None = None,
    n_top: int = 30,
    alpha: float = 0.05,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw the effects in the most significant atoms or populations, with a dot for each discovery.

    For abundance, each sample's share is drawn beside them. For state, there is a column per marker, and a
    panel per compared group. What could not be tested is grey.

    Parameters
    ----------
    cohort, key, group, alpha
        As in :func:`volcano`.
    n_top
        The most rows to draw.
    ax, show
        Where to draw (one Axes for each panel), and whether to show the plot or return its Axes.
    """
    table = _read(cohort, key)
    parts, level = _comparisons(table, group), table.attrs["level"]
    ranked = pd.concat(parts.values()).sort_values("pvalue", kind="stable")
    units = pd.Index(ranked[level].unique()[: check_count("n_top", n_top)], name=level)
    draw = _state_heatmap if "marker" in table else _abundance_heatmap
    canvas, margin, image = draw(cohort, table, parts, units, alpha, ax)
    clipped = "marker" not in table and image.norm.vmax == _MOST_FOLD
    margin.colorbar(image, table.attrs["effect"], extend="both" if clipped else "neither")
    margin.legend(None, [(f"adjusted p < {alpha:g}", dot("black", size=4))])
    return canvas.finish(show)


def unit_labels(cohort: AnnData, names: Sequence[str], level: str) -> list[str]:
    """Name atoms together with their populations."""
    if level != "atom" or schema.POPULATION not in cohort.var:
        return [unit_name(name, level) for name in names]
    populations = cohort.var[schema.POPULATION]
    return [f"{unit_name(name, level)} ({populations[name]})" for name in names]


def _state_heatmap(
    cohort: AnnData,
    table: pd.DataFrame,
    parts: dict[str, pd.DataFrame],
    units: pd.Index,
    alpha: float,
    ax: Target,
) -> tuple[Canvas, Key, AxesImage]:
    level, markers = units.name, table["marker"].unique()
    grids = [part.pivot(index=level, columns="marker", values=["effect", "padj"]) for part in parts.values()]
    effects = pd.concat([grid["effect"].loc[units] for grid in grids], axis=1)
    units, norm = arrange(effects), _centred(effects)
    size = extent(len(markers), 0.22, 1.8, 9), extent(len(units), 0.2, 1, 9)
    canvas = Canvas(ax, len(parts), size=size, ncols=2 if size[0] < 3.5 else 1)
    for panel, heading, grid in zip(canvas.axes, parts, grids, strict=True):
        shown = _labelled(cohort, grid["effect"].loc[units, markers])
        image = heatmap(panel, shown, (f"{level}s", "markers"), cmap=DIVERGING, norm=norm)
        _mark(panel, grid["padj"].loc[units, markers] < alpha)
        title(panel, heading)
    return canvas, Key.shared(canvas), image


def _abundance_heatmap(
    cohort: AnnData,
    table: pd.DataFrame,
    parts: dict[str, pd.DataFrame],
    units: pd.Index,
    alpha: float,
    ax: Target,
) -> tuple[Canvas, Key, AxesImage]:
    level, groups = units.name, tested_groups(cohort, table)
    effects, padj = (
        pd.DataFrame({name: part.set_index(level)[column] for name, part in parts.items()}).loc[units]
        for column in ("effect", "padj")
    )
    units = effects.mean(axis=1).sort_values(ascending=False).index
    shares = z_scores(np.sqrt(get.weights(cohort, level=level)[units]))
    shares = shares.loc[arrange(shares, groups, cluster=False)]
    track = Track(groups, group_colors(cohort, str(groups.name)) if groups.dtype == "category" else None)

    canvas = Canvas(ax, size=(extent(len(shares), 0.18, 2, 6.5), extent(len(units), 0.2, 1.4, 9)))
    scale: Any = {"cmap": "PuOr_r", "norm": CenteredNorm(halfrange=2.5)}
    image = heatmap(
        canvas.ax, _labelled(cohort, shares.T), (f"{level}s", "samples"), columns=[track], **scale
    )
    divide(canvas.ax, "x", groups[shares.index])
    width = extent(len(parts), 0.2, 0.2, 3)
    side = beside(canvas.ax, "right", 0.1, width)
    changes = heatmap(
        side, effects.loc[units], ("", "groups"), cmap=DIVERGING, norm=_centred(effects, _MOST_FOLD)
    )
    side.set(yticks=[], ylabel="")
    _mark(side, padj.loc[units] < alpha)
    margin = Key(canvas.ax, width + 0.1)
    track.explain(margin)
    margin.colorbar(image, "√share (z-score)", extend="both")
    return canvas, margin, changes


def tested_groups(cohort: AnnData, table: pd.DataFrame) -> pd.Series:
    """Give the column that was tested: as groups with the reference first, or as numbers."""
    name, reference = table.attrs["groupby"], table.attrs["reference"]
    column = schema.read(cohort).column(name)
    if reference is None:
        return column.astype(float)
    groups = as_groups(column)
    return groups.cat.reorder_categories(sorted(groups.cat.categories, key=lambda group: group != reference))


def _read(cohort: AnnData, key: str | None) -> pd.DataFrame:
    schema.read(cohort)
    if key is None:
        key = (
            schema.STATE if schema.STATE in cohort.uns and schema.ABUNDANCE not in cohort.uns else "abundance"
        )
    if key not in cohort.uns:
        key = {"abundance": schema.ABUNDANCE, "state": schema.STATE}.get(key, key)
    record = cohort.uns.get(key, {})
    is_state = key == schema.STATE or (
        isinstance(record, Mapping) and record.get("tool") == "differential_state"
    )
    return (get.state if is_state else get.abundance)(cohort, key=key)


def _comparisons(table: pd.DataFrame, group: str | Sequence[str] | None) -> dict[str, pd.DataFrame]:
    """Split a table by compared group, under titles."""
    known, reference = table.attrs["groups"] or [], table.attrs["reference"]
    chosen = known if group is None else [schema.label(name) for name in as_list(group)]
    for name in chosen:
        if name not in known:
            raise unknown("compared group", name, known)
    if reference is None:
        return {table.attrs["groupby"]: table}
    return {
        f"{name} vs {reference}": table[table["group"] == name] if "group" in table else table
        for name in chosen
    }


def _labelled(cohort: AnnData, table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(unit_labels(cohort, table.index, table.index.name))


def _centred(effects: pd.DataFrame, most: float = np.inf) -> CenteredNorm:
    return CenteredNorm(halfrange=min(effects.abs().fillna(0).to_numpy().max(), most) or 1)


def _mark(ax: Axes, found: pd.DataFrame) -> None:
    rows, columns = np.nonzero(found.to_numpy(bool))
    ax.scatter(columns, rows, s=12, c="black", edgecolors="white", linewidths=0.4)
