"""Find the cells of a cohort that was opened from a file."""

from collections.abc import Callable
from pathlib import Path

from anndata import AnnData
from qtpy.QtWidgets import QDialog, QVBoxLayout, QWidget

from .. import io
from ..data import schema
from ..data.convert import Selection
from ..data.samples import Samples
from ..io._files import absolute, find_files
from ..io._pixels import SUFFIXES
from ..io._steinbock import CELLS
from ._controls import SHEETS, PathField, Text, button, form, row


class AttachDialog(QDialog):
    """Asks for the files that the cohort was made from, or takes the selected layers."""

    def __init__(
        self, parent: QWidget, files: Callable[[str, str, str], object], layers: Callable[[str], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Attach cells")
        self.setMinimumWidth(460)
        self.cells = PathField("a folder, a file or a glob")
        self.sheet = PathField("if it gave the samples their ids", SHEETS)
        self.panel = PathField("if it gave the markers their names", SHEETS)
        self.files_button = button(
            "Attach files", lambda: files(self.cells.path, self.sheet.path, self.panel.path)
        )
        self.layers_button = button("Attach the selected layers", lambda: layers(self.sheet.path))
        self.files_button.setEnabled(False)
        self.cells.line.textChanged.connect(lambda: self.files_button.setEnabled(bool(self.cells.path)))
        layout = QVBoxLayout(self)
        layout.addWidget(
            Text("Give the cells as they were read. The cohort's own steps are applied to them.")
        )
        layout.addLayout(form({"Cells": self.cells, "Sample sheet": self.sheet, "Panel": self.panel}))
        layout.addLayout(row(self.layers_button, self.files_button))
        for choice in (self.layers_button, self.files_button):
            choice.clicked.connect(self.accept)
        self.files_button.setDefault(True)


def read_cells(cohort: AnnData, source: str, sheet: str = "", panel: str = "") -> Samples:
    """Open a steinbock folder, images or cell tables, whichever `source` holds."""
    if (absolute(source) / CELLS).is_dir():
        return io.read_steinbock(source, metadata=sheet or None)
    if _has_images(source):
        return io.read_images(source, metadata=sheet or None)
    params = schema.read(cohort).model.params
    chosen = {name: params[name] for name in Selection._fields if name in params}
    # Compensation is one of the cohort's steps, with the matrix that was used then.
    return io.read_samples(source, metadata=sheet or None, panel=panel or None, compensate=False, **chosen)


def _has_images(source: str | Path) -> bool:
    """Say whether there are images and no cytometry files, beside which they would be mere figures."""

    def has(suffixes: tuple[str, ...]) -> bool:
        try:
            return find_files(source, suffixes)[0].suffix.lower() in suffixes
        except ValueError:
            return False

    return has(SUFFIXES) and not has((".fcs", ".lmd", ".h5ad", ".parquet"))
