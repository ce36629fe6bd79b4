"""Merge atoms into populations and name them, by eye."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import ipywidgets
import pandas as pd
import traitlets
from anndata import AnnData

from .. import get, tl
from ..data import results, schema
from ..tl._populations import UNASSIGNED
from ._circles import circles, plane, radii, span
from ._explorer import Explorer, bar
from ._frame import ATOM, Frame, Target, counted
from ._heatmap import Atoms, heatmap_height
from ._panel import Text

_BARS = 64
_COLORS = f"{schema.POPULATION}_colors"


class _State(NamedTuple):
    """All that :func:`mmq_sc.tl.populations` changes in a cohort."""

    populations: pd.Series | None
    colors: Any

    @classmethod
    def of(cls, cohort: AnnData) -> "_State":
        names = cohort.var.get(schema.POPULATION)
        return cls(None if names is None else names.copy(), cohort.uns.get(_COLORS))

    def restore(self, cohort: AnnData) -> None:
        results.editable(cohort)
        if self.populations is not None:
            cohort.var[schema.POPULATION] = self.populations.copy()
        elif schema.POPULATION in cohort.var:
            del cohort.var[schema.POPULATION]
        cohort.uns.pop(_COLORS, None)
        if self.colors is not None:
            cohort.uns[_COLORS] = self.colors


class AtomAnnotator(Explorer):
    """Select atoms on the heatmap, or on two markers, and merge them into named populations.

    Each step sets ``var["population"]`` through :func:`mmq_sc.tl.populations`, and can be undone. The widget
    shows the one call that gives its result; paste that into the notebook, so that it can be rerun.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`, with or without populations. It is changed in place.
    **traits
        First values for the traits ``selected_atoms``, ``markers`` (for x and y) and ``scale``.
    """

    scale = traitlets.Bool(False)
    """Stretch each marker of the heatmap from 0 to 1."""

    def __init__(self, cohort: AnnData, **traits: Any) -> None:
        data = schema.read(cohort)
        data.require_shared("AtomAnnotator")
        super().__init__(cohort, **traits)
        self._history: list[_State] = []
        self._written = _State.of(cohort)
        self._code = Text(kind="code")

        height = max(heatmap_height(len(data.model.markers)), 250)
        self._atom_panel("shares", (0, 0, 650, _BARS), lambda frame: self._atoms.bars(frame, ()))
        self._atom_panel(
            "heatmap", (0, _BARS, 650, height), lambda f: self._atoms.heatmap(f, scale=self.scale), "scale"
        )
        self._atom_panel("atoms", (650, 0, 270, _BARS + 250), self._draw_atoms, "markers")
        row = self._row(["shares", "heatmap"], ["atoms"])
        self._start(self._controls(), row, self._code, traits=["selected_atoms", "markers", "scale"])

    @property
    def mapping(self) -> dict[str, list[str]]:
        """The atoms of each population, as :func:`mmq_sc.tl.populations` takes them."""
        return _mapping(self.cohort)

    @property
    def code(self) -> str:
        """The call that gives the present populations."""
        lines = "".join(f"    {name!r}: {atoms!r},\n" for name, atoms in self.mapping.items())
        return f"mmq.tl.populations(cohort, mapping={{\n{lines}}})" if lines else "# No atom has a name yet."

    def merge(self, name: str) -> None:
        """Give the selected atoms a name, which may be a population's already, and clear the selection."""
        name, chosen = str(name).strip(), set(self.selected_atoms)
        if not chosen:
            raise ValueError("No atom is selected; click some, or drag across them")
        if not name:
            raise ValueError("Type a name for the selected atoms first")
        before = self.mapping or {UNASSIGNED: self.cohort.var_names.tolist()}
        mapping: dict[str, list[str]] = {}
        for old, atoms in before.items():
            mapping[old] = [atom for atom in atoms if atom not in chosen]
            if not mapping[old] and name not in before:
                # A population that is renamed keeps its place, and so its colour.
                mapping.setdefault(name, [])
        self._write(mapping | {name: [*mapping.get(name, ()), *self.selected_atoms]})

    def cluster(self, n_populations: int | None = None) -> None:
        """Replace the populations by those that :func:`mmq_sc.tl.populations` finds, as a start."""
        clustered: Any = tl.populations(self.cohort, n_populations, copy=True)
        self._write(_mapping(clustered))

    def undo(self) -> None:
        """Take back the last step."""
        self._catch_up()
        if not self._history:
            raise ValueError("There is nothing to undo")
        self._history.pop().restore(self.cohort)
        self._written = _State.of(self.cohort)
        self.refresh()

    def _write(self, mapping: Mapping[str, list[str]]) -> None:
        self._catch_up()
        self._history.append(_State.of(self.cohort))
        # The order of the populations, and so their colours, depends on those that were there before. Going
        # from the first state gives what the shown call gives when the notebook is rerun.
        self._history[0].restore(self.cohort)
        tl.populations(self.cohort, mapping=mapping)
        self._written = _State.of(self.cohort)
        with self._quietly():
            self.selected_atoms = []
        self.refresh()

    def _controls(self) -> ipywidgets.HBox:
        scale = ipywidgets.Checkbox(description="Scale", indent=False, layout={"width": "auto"})
        traitlets.link((self, "scale"), (scale, "value"))

        def merge(text: str) -> None:
            self.merge(text)
            name.send("clear")

        name = self._entry("Merge and name", "Name of the population", merge)
        self._undo = self._button("Undo", self.undo)
        count = ipywidgets.BoundedIntText(
            min(10, self.cohort.n_vars), min=1, max=self.cohort.n_vars, layout={"width": "55px"}
        )
        cluster = self._button("Cluster into", lambda: self.cluster(count.value))
        return bar(name, self._undo, cluster, count, scale, *self._marker_menus())

    def _adapt(self) -> None:
        self.__dict__.pop("_atoms", None)
        now, written = _State.of(self.cohort), self._written.populations
        if not (now.populations is None if written is None else written.equals(now.populations)):
            # Another cell has named the atoms; its work is not ours to undo.
            self._history, self._written = [], now
        self._undo.disabled, self._code.value = not self._history, self.code

    def _describe(self) -> str:
        if self.selected_atoms:
            share = self._atoms.shares[self.selected_atoms].sum(axis=1).mean()
            return f"Selected: {counted(len(self.selected_atoms), 'atom')}, with {share:.3g}% of cells."
        left = len(self.mapping.get(UNASSIGNED, ()) if self.mapping else self.cohort.var_names)
        return f"Click atoms or drag across them; Shift adds. {counted(left, 'atom')} without a name."

    @cached_property
    def _atoms(self) -> Atoms:
        return Atoms(self.cohort)

    def _draw_atoms(self, frame: Frame) -> list[Target]:
        atoms = self._atoms
        points = get.atoms(self.cohort, state=True).loc[atoms.order, self.markers].to_numpy()
        weights = atoms.shares.mean().to_numpy() / 100
        ax, sizes = (
            plane(frame, (42, 17, 8, 42), self.markers, span(points)),
            radii(weights, weights.max(), 12),
        )
        circles(ax, points, sizes, atoms.fills(ATOM), frame.ink)
        spots = zip(atoms.order, frame.places(ax, points).tolist(), sizes.tolist(), weights, strict=True)
        return [Target([atom], atoms.tips[atom], x, y, size) for atom, (x, y), size, share in spots if share]


def _mapping(cohort: AnnData) -> dict[str, list[str]]:
    if schema.POPULATION not in cohort.var:
        return {}
    units = schema.read(cohort).units("population")
    return {name: cohort.var_names[units == name].tolist() for name in units.categories}
