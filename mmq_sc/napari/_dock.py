"""The cohort dock: samples, atoms, and the choice of how cells are painted."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anndata
import pandas as pd
from anndata import AnnData
from napari import Viewer
from qtpy.QtWidgets import QCheckBox, QFileDialog, QSizePolicy, QVBoxLayout, QWidget

from .. import tl
from ..data import schema
from ..data.messages import listed
from ..io._stores import is_cohort
from ..pl._colors import atom_populations, unit_name
from ._attach import AttachDialog, read_cells
from ._charts import Embedding, Heatmap, Legend
from ._controls import Choice, Text, button, form, row
from ._layers import layer_samples, selected_layers
from ._painting import PAINTINGS, Exploration
from ._session import MOST_OPEN, Session, sample_places
from ._status import Status

_COHORTS = "Cohorts (*.h5ad)"
_EMPTY = "No cohort yet. Open a saved one, or make one from layers with Plugins > mmq-sc > Quantize."


class CohortDock(QWidget):
    """The sample embedding and the atom heatmap, linked to the layers of a viewer."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.viewer, self.status = napari_viewer, Status()
        self.session: Session | None = None
        self.title, self.caption = Text(_EMPTY), Text()
        self.embedding = Embedding(partial(self._pick, "selected_samples"))
        self.heatmap = Heatmap(partial(self._pick, "selected_atoms"))
        self.sample_legend, self.cell_legend = Legend(), Legend(self._pick_population)
        self.sample = Choice(partial(self._set, "selected_samples"))
        self.color, self.painting, self.group = (
            Choice(partial(self._set, trait)) for trait in ("color", "painting", "group")
        )
        self.axes = [Choice(lambda _: self._set("markers", [axis.value for axis in self.axes])) for _ in "xy"]
        self.sample.setPlaceholderText("click a point")
        self.color.setPlaceholderText("nothing")
        self.outlines = QCheckBox("Outlines")
        self.outlines.clicked.connect(partial(self._set, "outlines"))
        self.populations_button = button("Find populations", self._find_populations)
        self.attach_dialog = AttachDialog(self, self._attach_files, self._attach_layers)
        self.open_button, self.save_button = button("Open…", self._ask_open), button("Save…", self._ask_save)
        self.attach_button = button("Attach cells…", self.attach_dialog.open)

        self._body, self._cells = QWidget(), QWidget()
        painting = row(self.painting, self.group, self.populations_button)
        cells = [self.heatmap, form({"Paint by": painting, "Markers": row(*self.axes, self.outlines)})]
        _stack(self._cells, *cells, self.caption, self.cell_legend)
        samples = [form({"Sample": self.sample, "Color by": self.color}), self.embedding, self.sample_legend]
        _stack(self._body, *samples, self._cells)
        files = row(self.open_button, self.attach_button, self.save_button)
        layout = _stack(self, self.title, self._body, files, self.status)
        layout.setContentsMargins(6, 2, 6, 6)
        layout.addStretch()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._enable()
        self.status.changed.connect(self._enable)
        self.viewer.events.theme.connect(self.refresh)

    @property
    def state(self) -> Exploration:
        """What is selected, and how it is shown, as traits."""
        return self._session().state

    @property
    def cohort(self) -> AnnData:
        """The cohort that is shown."""
        return self.state.cohort

    def load(self, cohort: AnnData, samples: Any = None, *, places: pd.DataFrame | None = None) -> None:
        """Show a cohort. `places` are the samples' two coordinates, by default from the LOT embedding."""
        places = sample_places(cohort) if places is None else places
        session = Session(self.viewer, self.status, cohort, places)
        if self.session is not None:
            self.session.close()
            self.state.unobserve_all()
        self.session = session
        self.state.observe(
            self._changed, ["selected_samples", "selected_atoms", "markers", "painting", "group", "outlines"]
        )
        self.state.observe(self.refresh, "color")
        self.refresh()
        if samples is not None:
            session.attach(samples)

    def open(self, path: str | PathLike[str]) -> None:
        """Read a saved cohort in the background, and show it."""

        def read() -> tuple[AnnData, pd.DataFrame]:
            if not is_cohort(Path(path)):  # it may be a huge file of cells
                raise ValueError(f"{path} is not a cohort; make one from cells with mmq.tl.quantize")
            cohort = anndata.read_h5ad(path)
            return cohort, sample_places(cohort)

        self.status.run("Reading the cohort", read, lambda found: self.load(found[0], places=found[1]))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the cohort as h5ad. A failure leaves an earlier file as it was."""
        path = Path(path)
        path = path if path.suffix.lower() == ".h5ad" else path.with_name(f"{path.name}.h5ad")
        with TemporaryDirectory(dir=path.parent) as folder:
            self.cohort.copy().write_h5ad(Path(folder, path.name))
            Path(folder, path.name).replace(path)
        self.status.say(f"Saved {path.name}")

    def refresh(self, _: object = None) -> None:
        """Draw everything again, as after changing the cohort in a notebook."""
        if self.session is None:
            return
        cohort, state = self.cohort, self.state
        data = schema.read(cohort)
        self.embedding.reset(self.viewer.theme)
        self.sample_legend.fill(self.embedding.plot(cohort, self.session.places, state.color))
        colorings = dict.fromkeys(name for names in state.colorings().values() for name in names)
        self.color.offer(colorings, state.color, lambda name: unit_name(name, "atom"))
        if data.model.shared:
            self.heatmap.reset(self.viewer.theme)
            self.heatmap.plot(cohort)
            self.session.paint()
        self._enable()
        self._mark()

    def _changed(self, change: Any) -> None:
        session = self._session()
        follow = {"selected_samples": session.show_samples, "markers": session.show_markers}
        follow["outlines"] = session.outline
        with self.status.reporting():
            follow.get(change.name, session.paint)()
        self._mark()

    def _mark(self) -> None:
        """Make the controls and the charts say what the state says."""
        state, painting = self.state, self._session().painting
        self.sample.offer(self.cohort.obs_names, next(iter(state.selected_samples), None))
        names, n_samples = state.selected_samples, self.cohort.n_obs
        several = f"; selected: {listed(names, MOST_OPEN)}" if len(names) > 1 else ""
        self.title.setText(f"{n_samples:,} sample{'s' * (n_samples > 1)}{several}")
        self.embedding.mark(state.selected_samples)
        if painting is None:
            return
        self.heatmap.mark(painting)
        self.painting.offer(PAINTINGS, state.painting)
        self.group.offer(state.groups(), state.group, lambda pair: f"{pair[1]} ({pair[0]})")
        self.group.setVisible(state.painting == "enrichment")
        self.populations_button.setVisible(painting.populations is None and state.painting != "enrichment")
        for axis, marker in zip(self.axes, state.markers, strict=True):
            axis.offer(state.all_markers, marker)
        self.outlines.setChecked(state.outlines)
        self.caption.setText(painting.caption)
        self.caption.setVisible(bool(painting.caption))
        self.cell_legend.fill(painting.legend)

    def _enable(self) -> None:
        shared = self.session is not None and self.session.painting is not None
        self._body.setVisible(self.session is not None)
        self._cells.setVisible(shared)
        for axis in self.axes:
            axis.setEnabled(self.session is not None and self.session.uses_markers())
        self.outlines.setVisible(self.session is not None and bool(self.session.masks()))
        self.attach_button.setEnabled(shared)
        self.save_button.setEnabled(self.session is not None)

    def _session(self) -> Session:
        if self.session is None:
            raise ValueError(_EMPTY)
        return self.session

    def _set(self, trait: str, value: Any) -> None:
        self._try(setattr, self.state, trait, value)
        self._mark()

    def _try(self, action: Callable[..., object], *arguments: Any) -> None:
        self.status.say("")
        with self.status.reporting():
            action(*arguments)

    def _pick(self, trait: str, name: str | None, adding: bool) -> None:
        # A click that misses every sample closes nothing.
        if name is not None or trait == "selected_atoms":
            self._select(trait, [] if name is None else [name], adding)

    def _pick_population(self, name: str, adding: bool) -> None:
        populations = atom_populations(self.cohort)
        if self.state.painting == "population" and populations is not None:
            self._select("selected_atoms", populations.index[populations == name].tolist(), adding)

    def _select(self, trait: str, names: list[str], adding: bool) -> None:
        """Toggle some names in a selection, or make them all of it. A second click on atoms lets them go."""
        before, clicked = set(getattr(self.state, trait)), set(names)
        if adding:
            self._set(trait, before - clicked if clicked <= before else before | clicked)
        elif before != clicked:
            self._set(trait, names)
        elif trait == "selected_atoms":
            self._set(trait, [])
        else:
            self._try(self._session().show_samples)

    def _find_populations(self) -> None:
        self._try(tl.populations, self.cohort)
        self.refresh()
        self._set("painting", "population")

    def _attach_files(self, *paths: str) -> None:
        self.status.run("Reading headers", partial(read_cells, self.cohort, *paths), self._session().attach)

    def _attach_layers(self, sheet: str) -> None:
        selected = selected_layers(self.viewer)
        channels = set(schema.read(self.cohort).model.markers) <= {layer.name for layer in selected}
        self._try(lambda: self._session().attach(layer_samples(selected, channels=channels, sheet=sheet)))

    def _ask_open(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a cohort", "", _COHORTS)[0]:
            self.open(path)

    def _ask_save(self) -> None:
        if path := QFileDialog.getSaveFileName(self, "Save the cohort", "cohort.h5ad", _COHORTS)[0]:
            self._try(self.save, path)


def cohort_dock(viewer: Viewer) -> CohortDock:
    """Bring the viewer's one cohort dock to the front, opening it if need be."""
    frame, dock = viewer.window.add_plugin_dock_widget("mmq-sc", "Cohort", tabify=True)
    frame.show()
    frame.raise_()
    return dock


def _stack(owner: QWidget, *parts: Any) -> QVBoxLayout:
    """Put widgets and layouts one under another. Charts, and what holds them, take the spare height."""
    layout = QVBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        if not isinstance(part, QWidget):
            layout.addLayout(part)
        elif isinstance(part, Embedding):
            layout.addWidget(part, 2)
        else:
            layout.addWidget(part, 3 if isinstance(part, Heatmap) or part.findChild(Heatmap) else 0)
    return layout
