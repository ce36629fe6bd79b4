"""The widget that makes a cohort of the selected layers."""

from functools import partial
from typing import Any

import pandas as pd
from anndata import AnnData
from napari import Viewer
from napari.layers import Image, Layer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QSpinBox, QVBoxLayout, QWidget

from .. import pp, tl
from ..data.limits import MAX_ATOMS
from ..data.samples import Samples
from ._controls import SHEETS, Cofactor, PathField, Text, button, form, row
from ._dock import cohort_dock
from ._layers import PixelSource, layer_samples, selected_layers
from ._notes import notes
from ._session import sample_places
from ._status import Status

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class QuantizeWidget(QWidget):
    """Fits atoms to the selected layers, each a sample, and opens the result in the cohort dock."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.viewer, self.status, self.summary = napari_viewer, Status(), Text()
        self.channels = QCheckBox("The images are channels of one sample")
        self.markers, self.cofactor = QListWidget(), Cofactor()
        self.n_atoms, self.n_populations = _count(1, 100), _count(0, 0)
        self.markers.setStyleSheet("::indicator:unchecked { border: 1px solid gray; margin: 1px }")
        self.n_populations.setSpecialValueText("automatic")
        self.sheet = PathField("optional: groups, by file or sample_id", SHEETS)
        self.run_button = button("Quantize", self._run)
        self.all_button = button("All", partial(self._check_all, _CHECKED))
        self.none_button = button("None", partial(self._check_all, _UNCHECKED))
        self._offered: tuple[list[str], float | None] = [], None
        self._usable = False

        layout = QVBoxLayout(self)
        layout.addWidget(self.summary)
        layout.addWidget(self.channels)
        layout.addLayout(form({"Markers to fit": row(self.all_button, self.none_button)}))
        layout.addWidget(self.markers, 1)
        options = {"Cofactor": self.cofactor, "Atoms": self.n_atoms, "Populations": self.n_populations}
        layout.addLayout(form(options | {"Sample sheet": self.sheet}))
        layout.addWidget(self.run_button)
        layout.addWidget(self.status)

        # Selecting a range of layers may send an event for each.
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._describe)
        self.viewer.layers.selection.events.changed.connect(self._describe_soon)
        self.channels.toggled.connect(self._describe_soon)
        self.status.changed.connect(self._enable)
        self._describe()

    def chosen_markers(self) -> list[str]:
        return [item.text() for item in self._items() if item.checkState() == _CHECKED]

    def _items(self) -> list[QListWidgetItem]:
        return self.markers.findItems("", Qt.MatchFlag.MatchContains)

    def _check_all(self, state: Qt.CheckState) -> None:
        for item in self._items():
            item.setCheckState(state)

    def _describe_soon(self, _: object = None) -> None:
        self._soon.start()

    def _describe(self) -> None:
        """Say what the selection would give, and offer its markers."""
        layers = selected_layers(self.viewer)
        self.channels.setVisible(len(layers) > 1 and all(isinstance(layer, Image) for layer in layers))
        try:
            samples = self._samples(layers)
        except ValueError as error:
            self._usable = False
            self.summary.setText(str(error))
        else:
            first: Any = next(iter(samples.sources.values()))
            self._usable = True
            unit = "pixels" if isinstance(first, PixelSource) else "cells"
            count = f"{len(samples):,} samples" if len(samples) > 1 else "1 sample"
            self.summary.setText(f"Selected: {count}, {samples.n_cells.sum():,} {unit}")
            self._offer(samples, notes(first.layer).cofactor)
        self._enable()

    def _offer(self, samples: Samples, cofactor: float | None) -> None:
        """Fill in the markers and the cofactor. The user's choices stay while the layers offer the same."""
        markers = samples.panel.index.tolist()
        if markers != self._offered[0]:
            self.markers.clear()
            self.markers.addItems(markers)
            for item in self._items():
                item.setCheckState(_CHECKED if item.text() in samples.markers else _UNCHECKED)
        if (markers, cofactor) != self._offered:
            self.cofactor.offer(cofactor)
        self._offered = markers, cofactor

    def _enable(self) -> None:
        self.run_button.setEnabled(self._usable and not self.status.busy)

    def _samples(self, layers: list[Layer], sheet: str = "") -> Samples:
        return layer_samples(
            layers, channels=self.channels.isChecked() and not self.channels.isHidden(), sheet=sheet
        )

    def _run(self) -> None:
        with self.status.reporting():
            samples, markers = (
                self._samples(selected_layers(self.viewer), self.sheet.path),
                self.chosen_markers(),
            )
            if not markers:
                raise ValueError("Tick the markers to fit")
            if self.cofactor.cofactor is not None:
                samples = pp.arcsinh(samples, self.cofactor.cofactor, markers=markers)
            work = partial(
                _quantize, samples, markers, self.n_atoms.value(), self.n_populations.value() or None
            )
            self.status.run("Quantizing", work, partial(self._show, samples))

    def _show(self, samples: Samples, found: tuple[AnnData, pd.DataFrame]) -> None:
        cohort_dock(self.viewer).load(found[0], samples, places=found[1])


def _quantize(
    samples: Samples, markers: list[str], n_atoms: int, n_populations: int | None
) -> tuple[AnnData, pd.DataFrame]:
    cohort = tl.quantize(samples, n_atoms, markers=markers)
    tl.populations(cohort, n_populations)
    if cohort.n_obs > 1:
        tl.lot_embed(cohort)
    return cohort, sample_places(cohort)


def _count(least: int, value: int) -> QSpinBox:
    box = QSpinBox()
    box.setRange(least, MAX_ATOMS)
    box.setValue(value)
    return box
