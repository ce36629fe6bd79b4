"""The entry in File > Open Sample."""

from typing import Any

import numpy as np

from ..data.tissue import OBJECT, TissueSource
from ..datasets._tissue import COFACTOR, MARKERS, tissue
from ._notes import noted

_COLUMNS, _STEP = 4, 272
_RED_GREEN_BLUE = ("CD8", "SMA", "PanCK")


def tissue_layers() -> list[tuple[Any, ...]]:
    """Lay out the simulated sections, one condition to a row: a color picture of all, and a mask for each."""
    samples = tissue(raw=True)
    metadata = samples.metadata.sort_values("condition", kind="stable")
    picture = np.zeros((-(-len(samples) // _COLUMNS) * _STEP, _COLUMNS * _STEP, 3), np.uint8)
    layers: list[tuple[Any, ...]] = [(picture, {"name": "simulated: " + ", ".join(_RED_GREEN_BLUE)}, "image")]
    for position, name in enumerate(metadata.index):
        source, cells = samples.sources[name], samples[name]
        assert isinstance(source, TissueSource)
        top, left = _STEP * np.array(divmod(position, _COLUMNS))
        channels = source.regions[0].channels()
        colors = np.stack([channels[marker] for marker in _RED_GREEN_BLUE], axis=-1)
        picture[top : top + len(colors), left : left + len(colors)] = 12 * colors.clip(max=21)
        features = cells.obs.rename(columns={OBJECT: "index"}).drop(columns="image").join(cells.to_df())
        options = {
            "name": name,
            "features": features,
            "translate": (top, left),
            "opacity": 0.25,
            "metadata": noted(markers=list(MARKERS), cofactor=COFACTOR),
        }
        layers.append((source.regions[0].mask(), options, "labels"))
    return layers
