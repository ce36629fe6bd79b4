"""One palette for atoms, populations and groups of samples, shared by plots, widgets and napari."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps, rcParams
from matplotlib.colors import Colormap, hsv_to_rgb, to_hex
from natsort import natsorted

from .. import get
from ..data import schema
from ..data.messages import unknown
from ..tl._design import FEW_LEVELS

MISSING = "#d3d3d3"
MISSING_LABEL = "NA"
NEUTRAL = "#7f7f7f"
UP, DOWN = "#c0392b", "#2166ac"
DIVERGING = "RdBu_r"

# Not the groups' colours, since both often share a plot. They begin with Paul Tol's "muted" scheme.
_POPULATIONS = (
    *("#44aa99", "#cc6677", "#ddcc77", "#88ccee", "#aa4499", "#999933", "#5544aa", "#882255", "#117733"),
    *("#ee8866", "#6688cc", "#ffaabb", "#bbcc33", "#8c5a2b", "#bb99dd", "#225566", "#99ddbb", "#dd3311"),
)


def palette(n: int) -> list[str]:
    """Give the colours that scanpy gives to `n` categories; where it would turn grey, go on in hues."""
    cycle = rcParams["axes.prop_cycle"].by_key().get("color", [])
    if n <= len(cycle):
        return [to_hex(color) for color in cycle[:n]]
    if n > 102:
        return _hues(n)
    from scanpy.plotting import palettes

    colors = next(p for p in (palettes.default_20, palettes.default_28, palettes.default_102) if len(p) >= n)
    return [to_hex(color) for color in colors[:n]]


def colormap(name: Any) -> Colormap:
    """Give a colour map, by default matplotlib's, in which missing values are grey."""
    return colormaps.get_cmap(name).with_extremes(bad=MISSING)


def unit_colors(cohort: AnnData, level: str = "atom") -> dict[str, str]:
    """Give each atom, or with ``level="population"`` each population, its colour as hex."""
    units = schema.read(cohort).units(level)
    if level == "atom":
        return _named(cohort, schema.CELL_ATOM, units.categories, _hues(len(units)))
    colors = [*_POPULATIONS, *_hues(len(units.categories) - len(_POPULATIONS))]
    return _named(cohort, schema.POPULATION, units.categories, colors)


def group_colors(cohort: AnnData, column: str) -> dict[str, str]:
    """Give each group of a metadata column its colour as hex, in the order of the legend."""
    values = schema.read(cohort).column(column)
    # Stored colours follow all the categories, used or not.
    colors = _named(cohort, column, _categorical(values).categories)
    return {name: colors[name] for name in as_groups(values).cat.categories}


def compared_colors(cohort: AnnData, key: str, names: Iterable[str]) -> dict[str, str]:
    """Colour the groups of the result in ``uns[key]`` as its ``groupby`` column is coloured."""
    groupby, names = result_params(cohort, key).get("groupby"), list(names)
    colors = {} if groupby is None else group_colors(cohort, groupby)
    return {name: colors.get(name, palette(1)[0]) for name in names}


def result_params(cohort: AnnData, key: str) -> Mapping[str, Any]:
    """Give the options of the call that stored ``uns[key]``, once a getter has accepted that result."""
    return cohort.uns[key]["params"]


def as_groups(values: pd.Series) -> pd.Series:
    """Read a column as groups named by text."""
    return pd.Series(_categorical(values).remove_unused_categories(), values.index, name=values.name)


def annotation(cohort: AnnData, column: str) -> pd.Series:
    """Give a metadata column as groups, unless it holds numbers that are plainly a quantity."""
    values = schema.read(cohort).column(column)
    if values.dtype.kind in "fiu" and values.nunique() > 1:
        known = values.dropna()
        if known.is_unique or known.nunique() > FEW_LEVELS or (known % 1).any():
            return values.astype(float)
    return as_groups(values)


def sample_values(cohort: AnnData, color: str) -> pd.Series:
    """Give what colours each sample: a metadata column, the share of an atom or population, or a marker.

    The result is categorical or float, and its name is the title for a legend or colour bar.
    """
    data, color = schema.read(cohort), str(color)
    if color in cohort.obs.columns:
        # As in scanpy, floats get a colour bar even if they are few.
        return (
            cohort.obs[color].astype(float)
            if cohort.obs[color].dtype.kind == "f"
            else annotation(cohort, color)
        )
    known = list(cohort.obs.columns)
    for level in levels(cohort):
        shares = get.weights(cohort, level=level)
        if color in shares:
            return (100 * shares[color]).rename(f"{unit_name(color, level)} (% of cells)")
        known += list(shares)
    if color in data.model.all_markers:
        return get.means(cohort)[color].rename(f"{color} (mean)")
    raise unknown("metadata column, atom, population or marker", color, [*known, *data.model.all_markers])


def levels(cohort: AnnData) -> list[str]:
    """List the levels that this cohort can be described at, the coarsest first."""
    if not schema.read(cohort).model.shared:
        return []
    return ["population", "atom"] if schema.POPULATION in cohort.var else ["atom"]


def atom_populations(cohort: AnnData) -> pd.Series | None:
    """Give each atom's population, if they have been named."""
    if "population" not in levels(cohort):
        return None
    return pd.Series(schema.read(cohort).units("population"), cohort.var_names, name=schema.POPULATION)


def unit_name(name: str, level: str) -> str:
    """Write an atom or population so that a bare number says what it is."""
    return f"{level} {name}" if name.isdigit() else name


def paint(groups: pd.Series, colors: dict[str, str]) -> list[str]:
    """Give each entry the colour of its group."""
    return [colors.get(group, MISSING) for group in groups.tolist()]


def _categorical(values: pd.Series) -> pd.Categorical:
    groups = pd.Categorical(values)
    if values.dtype != "category":
        groups = groups.reorder_categories(natsorted(groups.categories))
    return groups.rename_categories([schema.label(name) for name in groups.categories])


def _named(cohort: AnnData, key: str, names: pd.Index, default: list[str] | None = None) -> dict[str, str]:
    stored = cohort.uns.get(f"{key}_colors", ())
    colors = stored if len(stored) >= len(names) else default or palette(len(names))
    return {name: to_hex(color) for name, color in zip(names, colors, strict=False)}


def _hues(n: int) -> list[str]:
    """Step round the colour wheel by the golden angle, in shades that show on white and on black."""
    steps = np.arange(n)
    saturation, value = np.array([(0.8, 0.85), (0.45, 0.95), (0.9, 0.62)])[steps % 3].T
    return [
        to_hex(rgb) for rgb in hsv_to_rgb(np.column_stack([(0.58 + steps * 0.381966) % 1, saturation, value]))
    ]
