"""Each sample's value in an atom or population, by group."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .. import get
from ..data import results, schema
from ..data.limits import check_count
from ..data.messages import unknown
from ..data.samples import as_list
from ._canvas import Canvas, Drawn, Target, dot_size, extent, inches, name_ticks, plain, title, wrapped
from ._colors import annotation, as_groups, group_colors, levels, palette, result_params
from ._tests import tested_groups, unit_labels


class _Setting(NamedTuple):
    """How samples are compared, and the stored tests if they compared them in the same way."""

    groups: pd.Series
    pairs: pd.Series | None
    level: str
    tests: pd.DataFrame | None


class _Panel(NamedTuple):
    unit: str
    marker: str | None
    values: pd.Series


def abundance(
    cohort: AnnData,
    units: str | Sequence[str] | None = None,
    *,
    groupby: str | None = None,
    paired_by: str | None = None,
    level: str | None = None,
    n_top: int = 8,
    key: str = schema.ABUNDANCE,
    ncols: int = 4,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw each sample's share of cells as boxes by group, with lines between paired samples.

    Adjusted p-values are written above the boxes if the stored test made the same comparison. A continuous
    variable gives a scatter plot.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.differential_abundance`. With `groupby`, no test is needed.
    units
        Atoms or populations, a panel each; by default the most significant, or without a test the largest.
    groupby, paired_by, level
        By default those of the test.
    n_top
        The number of panels when `units` are not named.
    key
        The ``key_added`` of the test.
    ncols
        The number of panels in a row.
    ax, show
        Where to draw (one Axes for each panel), and whether to show the plot or return its Axes.
    """
    setting = _setting(cohort, get.abundance, key, units, groupby, paired_by, level)
    shares = 100 * get.weights(cohort, level=setting.level)
    names = _known(setting.level, units, shares.columns)
    if names is None:
        tests = setting.tests
        ranked = (
            shares.mean().nlargest(shares.shape[1]).index if tests is None else tests[setting.level].unique()
        )
        names = ranked[: check_count("n_top", n_top)]
    return _draw(cohort, setting, [_Panel(name, None, shares[name]) for name in names], ncols, ax, show)


def state(
    cohort: AnnData,
    units: str | Sequence[str] | None = None,
    markers: str | Sequence[str] | None = None,
    *,
    groupby: str | None = None,
    paired_by: str | None = None,
    level: str | None = None,
    n_top: int = 8,
    key: str = schema.STATE,
    ncols: int = 4,
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw each sample's mean of a marker in an atom or population, as in :func:`abundance`.

    Samples that had too few cells for the test are left out.

    Parameters
    ----------
    cohort
        A cohort after :func:`mmq_sc.tl.differential_state`. With `groupby`, `units` and `markers`, no test is
        needed.
    units, markers
        With both, each combination has a panel. Otherwise the `n_top` most significant that match do.
    groupby, paired_by, level, n_top, key, ncols, ax, show
        As in :func:`abundance`.
    """
    setting = _setting(cohort, get.state, key, units, groupby, paired_by, level)
    level, tests = setting.level, setting.tests
    counts = get.counts(cohort, level=level)
    names = _known(level, units, counts.columns)
    wanted = _known("marker", markers, schema.read(cohort).model.all_markers)
    if names is not None and wanted is not None:
        chosen = list(product(names, wanted))
    elif tests is None:
        raise ValueError(
            "No stored test makes this comparison, so name both units and markers, or run "
            "mmq.tl.differential_state first"
        )
    else:
        match = tests[level].isin(names or tests[level]) & tests["marker"].isin(wanted or tests["marker"])
        chosen = (
            tests.loc[match, [level, "marker"]].drop_duplicates().to_numpy()[: check_count("n_top", n_top)]
        )
    least = 1 if tests is None else result_params(cohort, key).get("min_cells", 1)
    panels = [
        _Panel(name, marker, get.means(cohort, marker, level=level)[name].where(counts[name] >= least))
        for name, marker in chosen
    ]
    return _draw(cohort, setting, panels, ncols, ax, show)


def boxes(ax: Axes, values: pd.Series, groups: pd.Series, colors: list[str], pairs: pd.Series | None) -> None:
    """Draw a box and the points of each group, and a line through the samples of each pair."""
    shown = (values.notna() & groups.notna()).to_numpy()
    codes, y = groups.cat.codes.to_numpy()[shown], values.to_numpy(float)[shown]
    # Paired samples share their offset, so that the slope of a line is that of its values.
    owners = np.arange(len(y)) if pairs is None else pairs.cat.codes.to_numpy()[shown]
    x = codes + 0.3 * ((owners * 0.618034 + 0.5) % 1 - 0.5)
    filled = np.unique(codes)
    if len(filled):
        lines = {"color": "0.25", "linewidth": 0.8}
        style: Any = {"whiskerprops": lines, "medianprops": lines | {"linewidth": 1.4}, "patch_artist": True}
        style |= {
            "widths": 0.6,
            "showfliers": False,
            "showcaps": False,
            "manage_ticks": False,
            "zorder": 4 if len(y) > 100 else 2,
        }
        drawn = ax.boxplot([y[codes == code] for code in filled], positions=filled, **style)
        for box, code in zip(drawn["boxes"], filled, strict=True):
            box.set(facecolor=(colors[code], 0.2), edgecolor="0.25", linewidth=0.8)
    if pairs is not None:
        means = (
            pd.DataFrame({"x": x, "y": y}).groupby([owners, codes]).mean().drop(-1, level=0, errors="ignore")
        )
        paths = np.split(means.to_numpy(), np.flatnonzero(np.diff(means.index.get_level_values(0))) + 1)
        ax.add_collection(LineCollection(paths, colors="0.5", lw=0.6, alpha=min(0.7, 15 / len(paths) + 0.05)))
    ax.scatter(x, y, c=[colors[code] for code in codes], s=dot_size(6 * len(y)) / 2 + 1, lw=0, zorder=3)
    ax.set_xlim(-0.6, len(colors) - 0.4)


def _setting(
    cohort: AnnData,
    getter: Callable[..., pd.DataFrame],
    key: str,
    units: Any,
    groupby: str | None,
    paired_by: str | None,
    level: str | None,
) -> _Setting:
    data = schema.read(cohort)
    tests = getter(cohort, key=key) if groupby is None or results.is_current(data, key) else None
    if tests is not None and groupby not in (None, tests.attrs["groupby"]):
        tests = None
    if level is None and units is not None:
        level = "atom" if all(str(name) in cohort.var_names for name in as_list(units)) else _coarsest(cohort)
    if tests is None:
        groups, level = annotation(cohort, str(groupby)), level or _coarsest(cohort)
    else:
        told = tests.attrs
        groups, level, paired_by = (
            tested_groups(cohort, tests),
            level or told["level"],
            paired_by or told["paired_by"],
        )
        same = (level, paired_by) == (told["level"], told["paired_by"])
        tests = tests.sort_values("pvalue", kind="stable") if same else None
    return _Setting(groups, None if paired_by is None else as_groups(data.column(paired_by)), level, tests)


def _coarsest(cohort: AnnData) -> str:
    return next(iter(levels(cohort)), "atom")


def _known(kind: str, names: Any, known: Sequence[str]) -> list[str] | None:
    if names is None:
        return None
    for name in as_list(names):
        if str(name) not in known:
            raise unknown(kind, name, known)
    return list(map(str, as_list(names)))


def _draw(
    cohort: AnnData, setting: _Setting, panels: list[_Panel], ncols: int, ax: Target, show: bool | None
) -> Drawn:
    groups, tests = setting.groups, setting.tests
    names = list(groups.cat.categories) if groups.dtype == "category" else []
    colors = group_colors(cohort, str(groups.name)) if names else {}
    width = extent(len(names), 0.62, 1.7, 7) if names else 2.2
    canvas = Canvas(ax, len(panels), size=(width, 2.0), ncols=min(ncols, int(12 // width)))
    for panel, (unit, marker, values) in zip(canvas.axes, panels, strict=True):
        if names:
            boxes(panel, values, groups, [colors[name] for name in names], setting.pairs)
            name_ticks(panel, "x", names, "groups")
        else:
            panel.scatter(groups, values, s=dot_size(4 * len(values)) / 2 + 1, c=palette(1)[0], lw=0)
            panel.set_xlabel(plain(groups.name))
        panel.set_ylabel("% of cells" if marker is None else wrapped(f"{marker} (mean)", inches(panel)[1]))
        title(panel, unit_labels(cohort, [unit], setting.level)[0])
        if tests is not None:
            own = tests[tests[setting.level] == unit]
            _write_pvalues(panel, own if marker is None else own[own["marker"] == marker], names)
    return canvas.finish(show)


def _write_pvalues(ax: Axes, tests: pd.DataFrame, names: list[str]) -> None:
    room = inches(ax)[0] / max(len(names), 1)
    if room < 0.12:
        return
    upright = room < 0.45
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + (high - low) * (0.6 if upright else 0.2 if "group" in tests else 0.12))
    style: Any = {"ha": "center", "va": "top", "fontsize": "x-small", "rotation": 90 * upright}
    for test in tests.itertuples():
        gap = "\n" if "group" in tests and not upright else " "
        text = f"not{gap}tested" if np.isnan(test.padj) else f"adj. p ={gap}{pvalue_text(test.padj)}"
        if "group" in tests:
            ax.text(names.index(test.group), 0.99, text, transform=ax.get_xaxis_transform(), **style)
        else:
            ax.text(0.5, 0.99, text, transform=ax.transAxes, **style)


def pvalue_text(value: float) -> str:
    """Write a p-value briefly."""
    return f"{value:.2g}" if value >= 1e-3 else f"{value:.0e}".replace("e-0", "e-")
