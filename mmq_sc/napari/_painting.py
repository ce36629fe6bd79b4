"""The colors of cells. They depend on the cohort alone, so that they mean the same in every sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import traitlets
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_hex, to_rgba_array
from numpy.typing import NDArray

from .. import get, pl
from ..data import schema
from ..data.messages import check_choice
from ..pl._colors import atom_populations, paint
from ..widgets._model import Selection

PAINTINGS = ("atom", "population", "enrichment", "distance")
DISTANCE_COLORS = "viridis"
# The plots' blue and red, about a gray instead of a white that would outshine them on a black canvas.
_ENRICHMENT_COLORS = LinearSegmentedColormap.from_list("enrichment", ["#2f9bff", "#606060", "#ff4a38"], 255)
_SHADES = 256


class Exploration(Selection):
    """The explorers' selection, and how the cells are painted."""

    painting = traitlets.Unicode("atom")
    """``"atom"``, ``"population"``, ``"enrichment"`` or ``"distance"``."""
    group = traitlets.Tuple(default_value=None, allow_none=True)
    """The metadata column and the group in it whose enrichment is painted."""
    outlines = traitlets.Bool(False)
    """Whether only the outlines of masks are painted, so that the image shows."""

    def groups(self) -> list[tuple[str, str]]:
        """List all that `group` can be. Unlike for a test, one sample may be a group."""
        data, obs = schema.read(self.cohort), self.cohort.obs
        pairs = [name for name in self.columns() if len(obs) == 2 and obs[name].dtype == "category"]
        return [(name, group) for name in self.groupings() or pairs for group in data.groups(name).categories]

    @traitlets.default("group")
    def _first_group(self) -> tuple[str, str] | None:
        return next(iter(self.groups()), None)

    @traitlets.validate("painting")
    def _check_painting(self, proposal: Any) -> str:
        check_choice("painting", proposal.value, PAINTINGS)
        if proposal.value == "population":
            schema.read(self.cohort).units("population")
        if proposal.value == "enrichment" and self.group is None:
            raise ValueError(
                "Enrichment compares groups, and these samples have none; give them a sample sheet"
            )
        return proposal.value

    @traitlets.validate("group")
    def _check_group(self, proposal: Any) -> tuple[str, str]:
        column, group = proposal.value
        check_choice("group", schema.label(group), get.enrichment(self.cohort, column).columns)
        return column, schema.label(group)


@dataclass(frozen=True)
class Painting:
    """One state of an exploration, as colors."""

    atoms: NDArray[np.float32]
    """Each atom's RGBA. When distances are painted, these only stand for the atoms in the dock."""
    lit: NDArray[np.bool_]
    """The atoms that are not faded."""
    legend: dict[str, str]
    caption: str
    populations: pd.Categorical | None
    enrichment: NDArray[np.float64] | None
    farthest: float | None
    """The end of the color scale, if distances are painted."""

    @classmethod
    def of(cls, state: Exploration) -> "Painting":
        cohort, kind = state.cohort, state.painting
        colors, populations = list(pl.unit_colors(cohort).values()), atom_populations(cohort)
        legend, caption, enrichment, farthest = {}, "", None, None
        if kind == "population" and populations is not None:
            legend = pl.unit_colors(cohort, "population")
            colors = paint(populations, legend)
        elif kind == "enrichment":
            column, group = state.group
            enrichment = get.enrichment(cohort, column)[group].to_numpy()
            most = float(np.clip(np.ceil(np.abs(enrichment).max()), 1, 3))
            colors = _ENRICHMENT_COLORS(0.5 + enrichment / (2 * most))
            legend, caption = (
                steps(_ENRICHMENT_COLORS, -most, most),
                f"Share in {group} over that in the others, log2",
            )
        elif kind == "distance":
            farthest = float(f"{2 * np.sqrt(get.qc(cohort)['error'].median()):.2g}") or 1.0
            legend, caption = (
                steps(colormaps[DISTANCE_COLORS], 0, farthest),
                "Distance from each cell to its atom",
            )
        lit = cohort.var_names.isin(state.selected_atoms or cohort.var_names)
        named = None if populations is None else populations.array
        return cls(
            to_rgba_array(colors).astype(np.float32), lit, legend, caption, named, enrichment, farthest
        )

    def results(self) -> tuple[Any, ...]:
        """Give what goes into the features, in a form that can be compared."""
        enrichment = None if self.enrichment is None else self.enrichment.tolist()
        return None if self.populations is None else self.populations.tolist(), enrichment

    def colors(
        self, atoms: NDArray[Any], distances: NDArray[Any], faded: tuple[float, ...]
    ) -> NDArray[np.float32]:
        """Give each cell its RGBA. `faded` is the color outside the selection; atom -1 is not painted."""
        if self.farthest is None:
            table, codes = self.atoms, atoms
        else:
            table = colormaps[DISTANCE_COLORS](np.linspace(0, 1, _SHADES))
            codes = np.fmin(distances * (_SHADES / self.farthest), _SHADES - 1).astype(np.intp)
        codes = np.where(atoms < 0, -1, np.where(self.lit[atoms], codes, -2))
        return np.vstack([table, faded, np.zeros(4)]).astype(np.float32).take(codes, axis=0)


def steps(shades: Colormap, low: float, high: float) -> dict[str, str]:
    """Give the legend of a color map, as five values."""
    return {f"{low + at * (high - low):.3g}": to_hex(shades(at)) for at in np.linspace(0, 1, 5)}
