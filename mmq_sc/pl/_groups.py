"""How groups of samples differ as wholes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .. import get
from ..data import schema
from ..data.limits import check_count
from ..data.samples import as_list
from ._boxes import boxes, pvalue_text
from ._canvas import Canvas, Drawn, Target, extent, inches, name_ticks, title, wrapped
from ._colors import DOWN, NEUTRAL, UP, palette, unit_name
from ._key import Key, dot
from ._matrix import heatmap

_INTERVAL: dict[str, Any] = {"color": "#c8c8c8", "linewidth": 5}


def explain(
    cohort: AnnData,
    by: str | Sequence[str] = "marker",
    *,
    group: str | Sequence[str] | None = None,
    n_top: int = 15,
    key: str = schema.EXPLAIN,
    ncols: int = 2,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw the largest parts of the squared LOT distance between groups, coloured by their direction.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.explain`.
    by
        As in :func:`mmq_sc.get.explain`, such as ``["population", "marker"]``.
    group
        The groups to draw, a panel each; by default all but the reference.
    n_top
        The most bars to draw.
    key
        The ``key_added`` of the result.
    ncols
        The number of panels in a row.
    ax, show
        Where to draw (one Axes for each panel), and whether to show the plot or return its Axes.
    """
    names = list(get.explain(cohort, key=key)["group"].unique()) if group is None else as_list(group)
    tables = [
        get.explain(cohort, by=by, group=name, key=key).head(check_count("n_top", n_top)) for name in names
    ]
    reference = tables[0].attrs["reference"]

    canvas = Canvas(ax, len(tables), size=(2.8, extent(len(tables[0]), 0.2, 1, 9)), ncols=ncols)
    for panel, name, table in zip(canvas.axes, names, tables, strict=True):
        panel.barh(range(len(table)), 100 * table["share"], color=np.where(table["shift"] > 0, UP, DOWN))
        panel.set(ylim=(len(table) - 0.4, -0.6), xlabel="% of squared LOT distance")
        title(panel, f"{name} vs {reference}")
        name_ticks(panel, "y", _part_names(table), "parts")
    entries = [("higher", dot(UP, marker="s")), ("lower", dot(DOWN, marker="s"))]
    Key(canvas.corner).legend("marker is", entries)
    _notice(canvas.axes[-1], tables[0].attrs["notice"])
    return canvas.finish(show)


def permanova(
    cohort: AnnData, *, key: str = schema.PERMANOVA, ax: Axes | None = None, show: bool | None = None
) -> Drawn:
    """Draw the pseudo-F of the groups against those of permuted labels.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.permanova`.
    key
        The ``key_added`` of the result.
    ax, show
        Where to draw, and whether to show the plot or return its Axes.
    """
    table, permuted = get.permanova(cohort, key=key), get.permutations(cohort, key=key).to_numpy()
    test, pairs = table.iloc[0], table.attrs["paired_by"]
    # Samples that are all alike within their groups give an infinite statistic, which is drawn at the edge.
    everything = np.append(permuted, test["statistic"])
    top = 1.08 * everything[np.isfinite(everything)].max(initial=1)

    canvas = Canvas(ax, size=(3.6, 2.3))
    ax = canvas.ax
    ax.hist(permuted.clip(max=top), bins=60, range=(0, top), color=NEUTRAL)
    observed = ax.axvline(min(test["statistic"], top), color=UP, lw=1.5)
    ax.set(xlabel="pseudo-F", ylabel="permutations")
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    summary = f"R² = {test['r2']:.2f}, p = {pvalue_text(test['pvalue'])}"
    title(ax, f"{test['groupby']}: {summary}")
    shuffled = "permuted" if pairs is None else f"permuted within {pairs}"
    Key(ax).legend(None, [("observed", observed), (shuffled, dot(NEUTRAL, marker="s"))])
    return canvas.finish(show)


def classification(
    cohort: AnnData,
    *,
    key: str | Sequence[str] = schema.CLASSIFY,
    ax: Sequence[Axes] | None = None,
    show: bool | None = None,
) -> Drawn:
    """Draw the accuracy of each split, and the confusion matrix of the held-out predictions.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.classify`.
    key
        The ``key_added`` of the result. Several are compared by balanced accuracy; the matrix is
        the first one's.
    ax, show
        Two Axes to draw on, and whether to show the plot or return them.
    """
    keys = as_list(key)
    tables, counts = [get.classification(cohort, key=k) for k in keys], get.confusion(cohort, key=keys[0])
    if len(keys) == 1:
        scores, label = (
            {"plain": tables[0]["accuracy"], "balanced": tables[0]["balanced_accuracy"]},
            "accuracy",
        )
    else:
        scores = {k: table["balanced_accuracy"] for k, table in zip(keys, tables, strict=True)}
        label = "balanced accuracy"
    values = pd.concat(scores.values(), ignore_index=True)
    owners = pd.Categorical.from_codes(
        np.repeat(range(len(scores)), list(map(len, scores.values()))), list(scores)
    )

    side = extent(len(counts), 0.3, 2.5, 7)
    canvas = Canvas(ax, 2, size=(side, side))
    left, right = canvas.axes
    boxes(left, values, pd.Series(owners), [palette(1)[0]] * len(scores), None)
    name_ticks(left, "x", scores, "results")
    left.axhline(1 / len(counts), color="0.4", lw=0.7, ls="--")
    left.text(-0.55, 1 / len(counts) + 0.015, "chance, if balanced", fontsize="x-small", color="0.3")
    left.set(ylim=(0, 1.04), ylabel=f"{label} on held-out samples")
    title(left, f"{len(tables[0]):,} splits")
    _confusion(right, counts)
    _notice(left, counts.attrs["notice"])
    return canvas.finish(show)


def dispersion(
    cohort: AnnData, *, key: str = schema.DISPERSION, ax: Axes | None = None, show: bool | None = None
) -> Drawn:
    """Draw the mean squared distances within and between groups, with the intervals for unquantized cells.

    More than six groups give a heatmap, without the intervals.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.dispersion`.
    key
        The ``key_added`` of the result.
    ax, show
        Where to draw, and whether to show the plot or return its Axes.
    """
    table, label = get.dispersion(cohort, key=key), "mean squared Wasserstein distance"
    groups = table.loc[table["statistic"] == "WCSS", "group"].tolist()
    if len(groups) > 6:
        pairs = table[table["statistic"] != "SS"]
        pairs = pairs.assign(other=pairs["other"].where(pairs["statistic"] == "BCSS", pairs["group"]))
        half = pairs.pivot(index="group", columns="other", values="value").reindex(
            index=groups, columns=groups
        )
        side = extent(len(groups), 0.25, 2.5, 7)
        canvas = Canvas(ax, size=(side, side))
        image = heatmap(canvas.ax, half.fillna(half.T), ("groups", "groups"), cmap="magma_r", vmin=0)
        Key(canvas.ax).colorbar(image, label)
    else:
        canvas, rows = Canvas(ax, size=(3.6, extent(len(table), 0.27, 0.7, 6))), np.arange(len(table))
        entries = [("quantized samples", dot("black"))]
        if table["upper"].notna().any():
            canvas.ax.hlines(rows, table["lower"], table["upper"], **_INTERVAL)
            entries.append(("bounds for their cells", Line2D([], [], **_INTERVAL)))
        canvas.ax.scatter(table["value"], rows, c="black", s=28, zorder=3, clip_on=False)
        canvas.ax.set(xlim=(0, None), ylim=(len(table) - 0.5, -0.5), xlabel=label)
        forms = {"SS": "all samples", "WCSS": "within {}", "BCSS": "{} vs {}"}
        names = [forms[row.statistic].format(row.group, row.other) for row in table.itertuples()]
        name_ticks(canvas.ax, "y", names)
        Key(canvas.ax).legend(None, entries)
    _notice(canvas.ax, table.attrs["notice"])
    return canvas.finish(show)


def _confusion(ax: Axes, counts: pd.DataFrame) -> None:
    shares = 100 * counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    image = heatmap(ax, shares, ("classes", "classes"), cmap="Blues", vmin=0, vmax=100)
    ax.set(xlabel="predicted", ylabel="true")
    title(ax, counts.attrs["target"])
    if min(inches(ax)) / len(counts) > 0.2:
        for row, column in zip(*np.nonzero(counts.to_numpy()), strict=True):
            color = "white" if shares.iat[row, column] > 55 else "black"
            ax.text(
                column, row, f"{counts.iat[row, column]:,}", ha="center", va="center", c=color, size="small"
            )
    Key(ax).colorbar(image, "% of true class")


def _notice(ax: Axes, notice: str | None) -> None:
    """Write a tool's warning under its plot, so that it travels with the picture."""
    if notice:
        text = wrapped(notice, inches(ax)[0] + 0.4, "x-small")
        place: Any = {"xy": (0, 0), "xycoords": ("axes fraction", ax.xaxis.get_tightbbox), "xytext": (0, -8)}
        ax.annotate(text, **place, textcoords="offset points", va="top", fontsize="x-small", color=UP)


def _part_names(table: pd.DataFrame) -> list[str]:
    levels = [level for level in ("point", "population") if level in table]
    if not levels:
        return table["marker"].tolist()
    places = [", ".join(map(unit_name, names, levels)) for names in table[levels].to_numpy()]
    if "marker" in table:
        return [f"{marker} in {place}" for marker, place in zip(table["marker"], places, strict=True)]
    return [f"{place} (mostly {marker})" for marker, place in zip(table["top_marker"], places, strict=True)]
