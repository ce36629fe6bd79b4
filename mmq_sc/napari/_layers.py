"""From a user's layers to Samples."""

import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Image, Labels, Layer, Points
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from ..data import recipe
from ..data.convert import Converted
from ..data.limits import check_markers, check_memory
from ..data.matrix import ArraySource, MatrixSource
from ..data.messages import listed
from ..data.metadata import constant_columns
from ..data.panel import default_panel
from ..data.samples import Samples
from ..data.tissue import OBJECT
from ..io._sheet import describe_samples, match_files, name_samples, read_sheet
from ._notes import RESULTS, notes

_GROUPS = ("string", "categorical", "boolean")
_LABEL_COLUMNS = ("index", "label", OBJECT)
_PLACE_OR_ID = re.compile(r"index|label|object|frame|[txyz]|(centroid|bbox|axis)([-_ ].*)?", re.IGNORECASE)


class FeatureSource(ArraySource):
    """The numeric features of a Points or Labels layer, as they are now."""

    def __init__(self, layer: Points | Labels) -> None:
        self.layer, own = layer, notes(layer)
        features = layer.features.drop(columns=list(own.columns.values()), errors="ignore")
        self.n_rows = len(features)
        rows = np.flatnonzero(object_ids(layer) > 0) if isinstance(layer, Labels) else None
        numbers = features.select_dtypes("number")
        self.described = features.loc[:, [infer_dtype(column) in _GROUPS for _, column in features.items()]]
        super().__init__(numbers, tuple(map(str, numbers.columns)), rows)
        self.intensities = own.cofactor is not None


class PixelSource(MatrixSource):
    """The pixels of one Image layer with channels, or of several layers that are a channel each."""

    def __init__(self, layers: Sequence[Image]) -> None:
        self.layer, self._arrays = layers[0], [full_size(layer) for layer in layers]
        shape, self._axis = tuple(self._arrays[0].shape), 0
        if len(layers) > 1:
            if any(layer.rgb for layer in layers) or len({array.shape for array in self._arrays}) > 1:
                raise ValueError("To be channels of one sample, the images must be gray and of one shape")
            self.shape, markers = shape, [layer.name for layer in layers]
        elif self.layer.rgb:
            self.shape, markers, self._axis = shape[:-1], ["red", "green", "blue", "alpha"][: shape[-1]], -1
        elif len(shape) == 2:
            self.shape, markers = shape, ["gray"]
        else:
            self.shape, markers = shape[1:], [f"channel{number + 1}" for number in range(shape[0])]
        check_markers(len(markers))
        n_bytes = prod(self.shape) * (len(markers) * self.layer.dtype.itemsize + 24)
        check_memory(n_bytes, f"The pixels of {self.layer.name!r}", "crop the image")
        super().__init__(tuple(markers), slice(0, prod(self.shape)))

    @cached_property
    def _pixels(self) -> NDArray[Any]:
        # The layers may be lazy, so they are first read in the worker.
        values = np.asarray(self._arrays[0] if len(self._arrays) == 1 else self._arrays)
        return (
            values.reshape(len(self.markers), -1).T if self._axis == 0 else values.reshape(self.n_cells, -1)
        )

    def open(self) -> AbstractContextManager[Any]:
        return nullcontext(self._pixels)


def selected_layers(viewer: Viewer) -> list[Layer]:
    """Give the selected layers in the order of the list; the selection itself has none."""
    return [layer for layer in viewer.layers if layer in viewer.layers.selection]


def full_size(layer: Image | Labels) -> Any:
    """Give a layer's array at its finest scale."""
    return layer.data[0] if layer.multiscale else layer.data


def object_ids(layer: Labels) -> NDArray[np.int64]:
    """Give the label of each row of a layer's features."""
    features = layer.features
    column = next((name for name in _LABEL_COLUMNS if name in features), None)
    if column is None:
        if len(features) <= full_size(layer).max():
            raise ValueError(
                f"The features of {layer.name!r} do not say which label each row describes, and are too few "
                "to count from label 0; add a column 'index' that holds the labels"
            )
        return np.arange(len(features))
    ids = pd.to_numeric(features[column], errors="coerce")
    if not (ids % 1 == 0).all() or ids.duplicated().any():
        raise ValueError(
            f"Feature {column!r} of {layer.name!r} must hold each row's own label, a whole number"
        )
    return ids.to_numpy(np.int64)


def layer_samples(layers: Iterable[Layer], *, channels: bool = False, sheet: str = "") -> Samples:
    """Make a sample of each layer with cells; if there is none, of each image, or of all as `channels`."""
    layers = list(layers)
    cells = [layer for layer in layers if isinstance(layer, Points | Labels) and layer.features.shape[1]]
    images = [layer for layer in layers if isinstance(layer, Image)]
    if cells:
        sources: list[Any] = [FeatureSource(layer) for layer in cells]
    elif images:
        sources = [PixelSource(images)] if channels else [PixelSource([image]) for image in images]
    else:
        raise ValueError("Select Points or Labels layers that have features, or Image layers")
    recipes = {recipe.dump(notes(source.layer).recipe): source.layer for source in sources}
    if len(recipes) > 1:
        told = [f"{layer.name!r}: {recipe.describe(notes(layer).recipe)}" for layer in recipes.values()]
        raise ValueError(
            f"The layers have been through different steps ({'; '.join(told)}); select like ones"
        )

    named = {source.layer.name: source for source in sources}
    described = [(s.described if cells else None, {name: s.rows}) for name, s in named.items()]
    metadata = constant_columns(described)
    if sheet:
        names, table = _join_sheet({name: source.layer for name, source in named.items()}, sheet)
        metadata = metadata.loc[names].set_axis(table.index).assign(**table)
        named = {new: named[old] for new, old in zip(table.index, names, strict=True)}
    return Samples(Converted(named, metadata, _panel(sources), notes(sources[0].layer).recipe))


def _panel(sources: Sequence[FeatureSource | PixelSource]) -> pd.DataFrame:
    """List the markers that all layers have. Ids, places and earlier results are not fitted unless chosen."""
    shared = set.intersection(*(set(source.markers) for source in sources))
    if not shared:
        names = listed(source.layer.name for source in sources)
        raise ValueError(f"No numeric feature or channel is in all of {names}; select layers that are alike")
    panel = default_panel([marker for marker in sources[0].markers if marker in shared])
    if (known := notes(sources[0].layer).markers) is not None:
        left_out = ~panel.index.isin(known)
    else:
        left_out = panel.index.isin([*RESULTS, "alpha"]) | panel.index.map(_PLACE_OR_ID.fullmatch).notna()
    panel.loc[left_out, "marker_class"] = "none"
    return panel


def _join_sheet(layers: dict[str, Layer], path: str) -> tuple[list[str], pd.DataFrame]:
    """Give the layers' names and their rows, in one order. The sheet may list more than is open."""
    sheet = read_sheet(path)
    files = {Path(layer.source.path): name for name, layer in layers.items() if layer.source.path}
    if "file" in sheet and len(files) == len(layers):
        is_open = list(map(bool, match_files(sheet["file"].tolist(), list(files))))
        paths, table = name_samples(list(files), sheet[is_open])
        return [files[path] for path in paths.values()], table
    if "sample_id" in sheet:
        sheet = sheet[sheet["sample_id"].isin(layers)]
    table = describe_samples(layers, sheet, "layer")
    return table.index.tolist(), table
