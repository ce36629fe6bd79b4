"""Read FCS files and saved cohorts. Any other file is declined, so that other plugins get it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import pandas as pd

from .. import io
from ..data.limits import check_memory
from ..data.samples import Samples, as_list
from ..io._stores import is_cohort
from ..pl._colors import palette
from ._notes import notes
from ._scatter import is_scatter, keep_axes, scatter

Paths = str | list[str]
Reader = Callable[[Paths], list[tuple[Any, ...]]]

_METAL = re.compile(r"\d\)?D[id]$")
_MASS_COFACTOR, _FLOW_COFACTOR = 5.0, 150.0


def fcs_reader(path: Paths) -> Reader | None:
    """Accept files that begin as FCS files do."""
    return _read_fcs if all(_begins(Path(name), b"FCS") for name in as_list(path)) else None


def cohort_reader(path: Paths) -> Reader | None:
    """Accept one h5ad file, if it holds a cohort."""
    first, *others = as_list(path)
    try:
        return _read_cohort if not others and is_cohort(Path(first)) else None
    except ValueError:
        return None


def _begins(path: Path, start: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(start)) == start


def _read_fcs(path: Paths) -> list[tuple[Any, ...]]:
    viewer = napari.current_viewer()
    layers: list[tuple[Any, ...]] = []
    shown = [] if viewer is None else [notes(layer) for layer in viewer.layers if is_scatter(layer)]
    for file in as_list(path):
        samples = io.read_samples(file)
        (name,), markers = samples, samples.panel.index.tolist()
        n_cells = samples.sources[name].n_cells
        check_memory(n_cells * (4 * len(markers) + 200), f"The points of {file}", "quantize it in a notebook")
        features = pd.DataFrame(samples.cells(name, markers).read(), columns=markers, copy=False)
        axes, cofactor = _first_axes(samples), _first_cofactor(samples)
        # Files that are opened one after another are to be compared, so they share their axes.
        for other in shown:
            if set(other.axes or ()) <= set(markers) and (other.cofactor is None) == (cofactor is None):
                axes, cofactor = other.axes or axes, other.cofactor
        data, options = scatter(features, axes, cofactor, markers=samples.markers, recipe=samples.recipe)
        color = palette(10)[(len(shown) + len(layers)) % 10]
        layers.append((data, options | {"name": name, "face_color": color}, "points"))
    if viewer is not None:
        keep_axes(viewer)
    return layers


def _first_axes(samples: Samples) -> list[str]:
    markers = sorted(samples.markers, key=lambda marker: not marker.upper().startswith("CD"))
    return (2 * list(dict.fromkeys([*markers, *samples.panel.index])))[:2]


def _first_cofactor(samples: Samples) -> float | None:
    (source,) = samples.sources.values()
    if source.transformed or any(step.rescaled() for step in samples.recipe):
        return None
    return _MASS_COFACTOR if samples.panel["channel"].map(_METAL.search).notna().any() else _FLOW_COFACTOR


def _read_cohort(path: Paths) -> list[tuple[Any, ...]]:
    from ._dock import cohort_dock

    viewer = napari.current_viewer()
    if viewer is None:
        raise ValueError("A cohort opens in a napari window, and there is none; use anndata.read_h5ad")
    cohort_dock(viewer).open(as_list(path)[0])
    return [(None,)]  # napari's sign for a file that was read, and has no layers
