"""Put a painting on layers: cells by their features, and pixels by a picture of their atoms."""

from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Image, Labels, Layer, Points
from napari.utils import DirectLabelColormap
from numpy.typing import NDArray

from ..data.schema import CELL_ATOM, CELL_DISTANCE, POPULATION
from ._layers import object_ids
from ._notes import ENRICHMENT, read_result, write_results
from ._painting import DISTANCE_COLORS, Painting

_FADED_AREA = (0.16, 0.16, 0.16, 0.93)


class CellPainter:
    """A Points or Labels layer with a row of features for each cell."""

    def __init__(self, layer: Points | Labels, labels: pd.DataFrame) -> None:
        """Take the result of :func:`mmq_sc.get.labels`, indexed by the rows of the features."""
        self.layers, self._atoms = [layer], labels[CELL_ATOM].cat.categories
        self._written: tuple[Any, ...] | None = None
        labels = labels.reindex(layer.features.index)
        write_results(layer, {name: labels[name] for name in (CELL_ATOM, CELL_DISTANCE)})

    def paint(self, painting: Painting) -> None:
        # The atoms are read back from the features, which follow when the user deletes points.
        (layer,) = self.layers
        atoms = pd.Categorical(read_result(layer, CELL_ATOM), self._atoms).codes
        distances = read_result(layer, CELL_DISTANCE).to_numpy(float)
        if self._written != (results := painting.results()):
            write_results(layer, _by_atom(painting, atoms))
            self._written = results
        if isinstance(layer, Labels):
            _color_labels(layer, object_ids(layer), painting.colors(atoms, distances, _FADED_AREA))
        elif len(atoms):
            # The more the faded points pile up, the fainter each must be, or they bury the others.
            faded = (0.3, 0.3, 0.3, float(np.clip(4_000 / len(atoms), 0.01, 0.5)))
            # napari would otherwise send all the points to the graphics card twice.
            with layer.events.face_color.blocker():
                layer.face_color = painting.colors(atoms, distances, faded)


class PixelPainter:
    """A Labels layer in which label ``k + 1`` is the k-th atom, and an Image layer of the distances."""

    def __init__(self, name: str, shape: tuple[int, ...], labels: pd.DataFrame, **placement: Any) -> None:
        """Take the result of :func:`mmq_sc.get.labels`, indexed by the pixels' places in the flat image."""
        names = labels[CELL_ATOM].cat.categories
        self._atoms, self._distances = np.zeros(shape, np.uint16), np.full(shape, np.nan, np.float32)
        self._atoms.ravel()[labels.index] = labels[CELL_ATOM].cat.codes.to_numpy(np.uint16) + 1
        self._distances.ravel()[labels.index] = labels[CELL_DISTANCE]
        features = {"index": np.arange(len(names)) + 1, CELL_ATOM: names}
        common = {"opacity": 1.0, **placement}
        self.layers: list[Layer] = [
            Image(self._distances, name=f"{name} distance", colormap=DISTANCE_COLORS, rgb=False, **common),
            Labels(self._atoms, name=f"{name} atoms", features=features, **common),
        ]

    def paint(self, painting: Painting) -> None:
        distances, labels = self.layers
        atoms = np.arange(len(painting.atoms))
        write_results(labels, _by_atom(painting, atoms))
        colors = painting.colors(atoms, np.zeros(len(atoms)), _FADED_AREA)
        shown = np.append(False, painting.lit & (painting.farthest is not None))
        colors[shown[1:]] = 0
        # NaN is transparent. Whether a layer is visible is left to the user, and to the choice of sample.
        distances.data = np.where(shown[self._atoms], self._distances, np.float32(np.nan))
        distances.contrast_limits = 0, painting.farthest or 1
        _color_labels(labels, atoms + 1, colors)


def _by_atom(painting: Painting, atoms: NDArray[Any]) -> dict[str, Any]:
    """Give the results that a cell has from its atom; ``None`` for those that the painting lacks."""
    known = {POPULATION: painting.populations, ENRICHMENT: painting.enrichment}
    return {
        name: None if values is None else pd.api.extensions.take(values, atoms, allow_fill=True)
        for name, values in known.items()
    }


def _color_labels(layer: Labels, ids: NDArray[Any], colors: NDArray[Any]) -> None:
    clear = np.zeros(4, np.float32)
    layer.colormap = DirectLabelColormap(
        color_dict=dict(zip(ids.tolist(), colors, strict=True)) | {None: clear}
    )
