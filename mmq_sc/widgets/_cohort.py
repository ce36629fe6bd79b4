"""From a sample that looks odd to its cells."""

from functools import cached_property
from typing import Any

import pandas as pd
import traitlets
from anndata import AnnData

from .. import get
from ..data import schema
from ..data.messages import check_choice
from ._cells import CellReader
from ._compare import compare, sides
from ._explorer import Explorer, Options, bar
from ._frame import Frame, Target, counted
from ._heatmap import Atoms, heatmap_height
from ._samples import Embedding, abundance, atom_title

_TOP, _BARS = 280, 64
_CELL_TRAITS = ("selected_samples", "selected_atoms", "markers")


class CohortExplorer(Explorer):
    """Explore a cohort in linked panels: samples, their cells, the atoms, and an atom's abundance by group.

    Click a sample, or drag round several, to set them against the rest. Click an atom to light up its cells.
    Shift adds to a selection. The cohort is never changed.

    Parameters
    ----------
    cohort
        The result of :func:`mmq_sc.tl.quantize`. If it has no LOT embedding, the explorer computes its own.
    samples
        The cells, in any form, read only as they are shown. Without them, only atoms are drawn.
    sample_key
        As in :func:`mmq_sc.tl.quantize`; by default the cohort's.
    **traits
        First values for the traits, which Python can read, set and ``observe``: ``selected_samples``,
        ``selected_atoms`` (a population stands for its atoms), ``color`` (as in :func:`mmq_sc.pl.embedding`),
        ``markers`` (for x and y), ``groupby`` and ``basis``.
    """

    groupby = traitlets.Unicode(None, allow_none=True)
    """The metadata column by which abundance is shown."""
    basis = traitlets.Unicode(schema.LOT)
    """The embedding, as in :func:`mmq_sc.pl.embedding`."""

    def __init__(
        self, cohort: AnnData, samples: Any = None, *, sample_key: str | None = None, **traits: Any
    ) -> None:
        self._embedding = Embedding(cohort)
        self._reader = None if samples is None else CellReader(samples, cohort, sample_key)
        super().__init__(cohort, **traits)
        if "groupby" not in traits:
            self.groupby = next(iter(self.groupings()), None)
        model = self._model = schema.read(cohort).model
        self._shared, height = model.shared, heatmap_height(len(model.markers))

        for_samples: dict[str, Any] = {
            "overlay": lambda panel: panel.outlines(self.selected_samples),
            "pick": lambda names, extend: self._select("selected_samples", names, extend),
        }
        self._panel("embedding", (0, 0, 370, _TOP), self._draw_embedding, ["color", "basis"], **for_samples)
        # A ring in the colour of the atom's cells would be lost among them.
        self._atom_panel("cells", (370, 0, 550, _TOP), self._draw_cells, *_CELL_TRAITS, color=None)
        rows = [self._row(["embedding"], ["cells"])]
        if self._shared:
            self._atom_panel("shares", (0, _TOP, 690, _BARS), self._draw_bars, "selected_samples")
            self._atom_panel("heatmap", (0, _TOP + _BARS, 690, height), lambda f: self._atoms.heatmap(f))
            box, needs = (690, _TOP, 230, _BARS + min(height, 260)), ["selected_atoms", "groupby"]
            self._panel("abundance", box, self._draw_abundance, needs, **for_samples)
            rows.append(self._row(["shares", "heatmap"], ["abundance"]))
        self._start(self._controls(), *rows, traits=[*_CELL_TRAITS, "color", "groupby", "basis"])

    def selected_cells(self) -> pd.DataFrame:
        """Read the selected samples' cells in the selected atoms, or all of them if no atom is selected.

        Returns
        -------
        pandas.DataFrame
            The markers after the recipe, and the columns of :func:`mmq_sc.get.labels`. The index has each
            cell's ``sample`` and its ``row`` in that sample's file or table.
        """
        if self._reader is None:
            raise ValueError("This explorer has no cells; open it with CohortExplorer(cohort, samples)")
        if not self.selected_samples:
            raise ValueError("No sample is selected; click one, or set selected_samples")
        parts = {}
        for name in self.selected_samples:
            labels = get.labels(self._reader.samples, self.cohort, name)
            cells = get.cells(self._reader.samples, name, cohort=self.cohort).set_axis(labels.index)
            wanted = labels[schema.CELL_ATOM].isin(self.selected_atoms or self.cohort.var_names)
            parts[name] = pd.concat([cells[wanted], labels[wanted]], axis=1)
        return pd.concat(parts, names=["sample", "row"])

    @traitlets.validate("groupby")
    def _check_groupby(self, proposal: Any) -> str | None:
        if proposal.value is not None:
            schema.read(self.cohort).column(proposal.value)
        return proposal.value

    @traitlets.validate("basis")
    def _check_basis(self, proposal: Any) -> str:
        basis = proposal.value.removeprefix("X_")
        check_choice("basis", basis, self._embedding.bases())
        return basis

    def _controls(self) -> Any:
        def only(name: str | None) -> None:
            self.selected_samples = [] if name is None else [name]

        def samples() -> Options:
            return [("choose…", None), *((name, name) for name in self.cohort.obs_names)]

        def single() -> str | None:
            return self.selected_samples[0] if len(self.selected_samples) == 1 else None

        def groupings() -> Options:
            return [("nothing", None), *((name, name) for name in self.groupings())]

        def bases() -> Options:
            return [(name, name) for name in self._embedding.bases()]

        self._basis_menu = self._trait_menu("Basis", 105, "basis", bases)
        menus = [
            self._trait_menu("Colour", 160, "color", self._color_options),
            self._basis_menu,
            self._menu("Sample", 155, samples, single, only),
            *self._marker_menus(),
        ]
        return bar(
            *menus, *([self._trait_menu("Group by", 160, "groupby", groupings)] if self._shared else [])
        )

    def _color_options(self) -> Options:
        return [("nothing", None)] + [
            (name if kind == "metadata" else f"{kind} {name}", name)
            for kind, names in self.colorings().items()
            for name in names
        ]

    def _adapt(self) -> None:
        self.__dict__.pop("_atoms", None)
        super()._adapt()
        self.selected_samples = self.cohort.obs_names.intersection(self.selected_samples)
        if self.groupby is not None and self.groupby not in self.cohort.obs:
            self.groupby = next(iter(self.groupings()), None)
        if self.basis not in self._embedding.bases():
            self.basis = schema.LOT
        self._basis_menu.layout.display = None if len(self._embedding.bases()) > 1 else "none"

    def _describe(self) -> str:
        parts = [counted(len(self.selected_samples), "sample")] if self.selected_samples else []
        parts += [atom_title(self.cohort, self.selected_atoms)] if self.selected_atoms else []
        text = f"Selected: {'; '.join(parts)}. Shift adds; a click on nothing clears." if parts else ""
        text = text or "Circles are atoms, with areas by their share of cells."
        if self._reader and self._model.params.get("subset"):
            text += " This cohort has only some of its atoms, so their cells cannot be told from the others."
        if not self._shared:
            method = self._model.method
            text += (
                f" With method={method!r} each sample has its own atoms, so there is no heatmap, choice of "
                "atoms or abundance; for those, quantize with the default method."
            )
        return text + ("" if self._reader else " Pass samples to see cells.")

    @cached_property
    def _atoms(self) -> Atoms:
        return Atoms(self.cohort)

    def _draw_embedding(self, frame: Frame) -> list[Target]:
        return self._embedding.draw(frame, self.color, self.basis)

    def _draw_cells(self, frame: Frame) -> list[Target]:
        shown = sides(schema.read(self.cohort), self.selected_samples, self.markers, self._reader)
        names, atoms = self.cohort.var_names, self._atoms if self._shared else None
        return compare(
            frame, shown, self.markers, atoms, names.tolist(), names.get_indexer(self.selected_atoms)
        )

    def _draw_bars(self, frame: Frame) -> list[Target]:
        return self._atoms.bars(frame, self.selected_samples)

    def _draw_abundance(self, frame: Frame) -> list[Target]:
        return abundance(frame, self.cohort, self.selected_atoms, self.groupby)
