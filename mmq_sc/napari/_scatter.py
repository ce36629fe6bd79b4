"""Points that are placed by two markers, as in a dot plot."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Layer, Points
from numpy.typing import NDArray

from ..core.transforms import arcsinh
from ..data.messages import unknown
from ._notes import noted, notes

_watched: WeakSet[Any] = WeakSet()


def scatter(
    features: pd.DataFrame, axes: Sequence[str], cofactor: float | None = None, **known: Any
) -> tuple[NDArray[Any], dict[str, Any]]:
    """Give the data and the options of a Points layer. What else is `known` goes into its notes."""
    places = _places(features, axes, cofactor)
    return places, {
        "features": features,
        "metadata": noted(axes=list(axes), cofactor=cofactor, **known),
        "axis_labels": tuple(axes[::-1]),
        "size": _dot_size(places),
        # With a lower limit, napari draws small dots as nothing but their border.
        "canvas_size_limits": (0, 10),
        "border_width": 0,
        "border_color": "transparent",
        "blending": "translucent_no_depth",
    }


def is_scatter(layer: Layer) -> bool:
    """Tell a dot plot from points that have places of their own."""
    return notes(layer).axes is not None


def place(layer: Points, axes: Sequence[str], cofactor: float | None) -> None:
    """Move a dot plot's points to other markers or another scale. Its features stay as they are."""
    own = notes(layer)
    if (own.axes, own.cofactor) != (list(axes), cofactor):
        for marker in axes:
            if marker not in layer.features:
                raise unknown(f"marker in layer {layer.name!r} named", marker, layer.features.columns)
        own.axes, own.cofactor = list(axes), cofactor
        layer.data = _places(layer.features, axes, cofactor)
        layer.size, layer.axis_labels = _dot_size(layer.data), tuple(axes[::-1])


def fit(viewer: Viewer, layers: Sequence[Layer]) -> None:
    """Fill the canvas with some layers, or with all. Dot plots get room for their axes."""
    viewer.fit_to_view(layers=list(layers) or None, margin=0.22 if any(map(is_scatter, layers)) else 0.05)


def keep_axes(viewer: Viewer) -> None:
    """Point y upwards and rule labelled axes for as long as the viewer holds only dot plots."""
    viewer = getattr(viewer, "__wrapped__", viewer)  # a widget's proxy has no lasting identity
    layers, camera = viewer.layers, viewer.scene.camera
    if layers.events in _watched:
        return
    _watched.add(layers.events)
    grid, text = viewer.scene.overlays["coordinate_grid"], viewer.canvas.overlays["text"]
    # The grid's own labels would give markers a unit of length.
    wanted = [
        (camera, "orientation2d", ("up", "right")),
        (grid, "visible", True),
        (grid, "axis_labels", False),
        (text, "visible", True),
        (text, "position", "bottom_center"),
        (text, "gridded", True),
        (text, "text", ""),
    ]
    before: list[tuple[Any, str, Any]] = []

    def update() -> None:
        plots = len(layers) > 0 and all(map(is_scatter, layers))
        if plots != bool(before):
            settings = wanted if plots else before.copy()
            before[:] = [(owner, name, getattr(owner, name)) for owner, name, _ in wanted if plots]
            for setting in settings:
                setattr(*setting)
        if plots:
            text.text = "x: {1}    y: {0}".format(*layers[-1].axis_labels)

    def frame() -> None:
        if before:
            fit(viewer, layers)

    for event in (layers.events.inserted, layers.events.removed, viewer.dims.events.axis_labels):
        event.connect(update)
    layers.events.inserted.connect(frame)
    update()


def _places(features: pd.DataFrame, axes: Sequence[str], cofactor: float | None) -> NDArray[Any]:
    places = np.ascontiguousarray(features[list(axes[::-1])].to_numpy(np.float32))
    if cofactor is not None:
        places = arcsinh(places, cofactors=np.full(2, cofactor))
    # One point without a place would leave the whole layer without an extent.
    return np.nan_to_num(places, posinf=0, neginf=0)


def _dot_size(places: NDArray[Any]) -> float:
    span = float(np.ptp(places[:: len(places) // 10_000 + 1], axis=0).max()) if len(places) else 0
    return (span or 1) / float(np.clip(np.sqrt(len(places)), 110, 220))
