"""What the plugin remembers of a layer, and the columns that it writes into the layer's features."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from napari.layers import Layer

from ..data import schema
from ..data.step import Step

ENRICHMENT = "enrichment"
RESULTS = (schema.CELL_ATOM, schema.POPULATION, schema.CELL_DISTANCE, ENRICHMENT)


@dataclass
class Notes:
    """The entry ``layer.metadata["mmq"]``."""

    markers: list[str] | None = None
    """The features that are offered for a fit, if they are known."""
    recipe: tuple[Step, ...] = ()
    """The steps that the features have been through."""
    cofactor: float | None = None
    """If the features are linear intensities, the cofactor that they are shown with."""
    axes: list[str] | None = None
    """The markers on x and y, if the points are placed by their markers."""
    columns: dict[str, str] = field(default_factory=dict)
    """The feature that holds each of the plugin's results."""


def notes(layer: Layer) -> Notes:
    """Give a layer's notes; blank ones, which are not stored, if it has none."""
    return layer.metadata.get(schema.UNS) or Notes()


def noted(**values: Any) -> dict[str, Notes]:
    """Make the metadata of a new layer."""
    return {schema.UNS: Notes(**values)}


def write_results(layer: Layer, results: dict[str, Any]) -> None:
    """Set results as features, or with ``None`` remove them. A name that the user has gets a prefix."""
    columns = layer.metadata.setdefault(schema.UNS, Notes()).columns
    features = layer.features.copy(deep=False)
    for result, values in results.items():
        name = columns.pop(result, None)
        if values is None:
            features = features.drop(columns=[name] if name in features else [])
            continue
        if name is None:
            name = result
            while name in features:
                name = f"{schema.UNS}_{name}"
        features[name], columns[result] = values, name
    layer.features = features


def read_result(layer: Layer, result: str) -> pd.Series:
    """Give a result that :func:`write_results` has set."""
    name = notes(layer).columns.get(result)
    if name not in layer.features:
        raise ValueError(f"Layer {layer.name!r} has lost its feature {result!r}; attach its cells again")
    return layer.features[name]
