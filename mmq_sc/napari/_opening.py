"""Read one sample, and make the layers that show it. No viewer is touched, so a worker can do this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from napari.layers import Image, Labels, Layer, Points
from numpy.typing import NDArray

from .. import get
from ..data import schema
from ..data.limits import check_memory
from ..data.samples import Samples
from ..data.tissue import IMAGE, OBJECT, TissueSource
from ..io._images import ImageSource
from ..io._pixels import read_pixels
from ._layers import PixelSource
from ._notes import noted
from ._painters import CellPainter, PixelPainter
from ._scatter import scatter

Channels = dict[str, NDArray[Any]]


class Backdrop:
    """Two channels of an image, in green and magenta. The others are read again when they are chosen."""

    def __init__(self, name: str, read: Callable[[], Channels], channels: Channels) -> None:
        self.name, self._read = name, read
        self.layers = [
            Image(next(iter(channels.values())), colormap=color, blending="additive")
            for color in ("green", "magenta")
        ]

    def read(self, markers: Sequence[str], channels: Channels | None = None) -> Channels:
        """Copy out some channels, so that the rest of the image is let go."""
        channels = channels or self._read()
        return {marker: channels[marker].copy() for marker in markers if marker in channels}

    def show(self, markers: Sequence[str], channels: Channels) -> None:
        for layer, marker in zip(self.layers, markers, strict=True):
            picture = channels.get(marker, np.zeros(layer.data.shape, np.uint8))
            # A few hot pixels would leave all the others black.
            top = float(np.quantile(np.nan_to_num(picture[::2, ::2]).astype(np.float32), 0.995))
            layer.data, layer.name = picture, f"{self.name} {marker}"
            layer.reset_contrast_limits_range()
            layer.contrast_limits = 0, top if top > 0 else 1


@dataclass
class Tile:
    """Layers that lie on top of each other."""

    painter: CellPainter | PixelPainter
    backdrop: Backdrop | None = None
    under: list[Layer] = field(default_factory=list)

    @property
    def layers(self) -> list[Layer]:
        return [*self.under, *(self.backdrop.layers if self.backdrop else ()), *self.painter.layers]

    def show(self, shown: bool) -> None:
        for layer in self.layers:
            layer.visible = shown


def open_sample(cohort: AnnData, samples: Samples, name: str, markers: Sequence[str]) -> list[Tile]:
    """Show a sample's masks over its images, or its pixels, or else its cells as a dot plot."""
    source = samples.sources[name]
    n_bytes = source.n_cells * (4 * len(schema.read(cohort).model.all_markers) + 200)
    check_memory(n_bytes, f"The layers of sample {name!r}", "look at it with mmq.pl.sample")
    labels = sample_labels(cohort, samples, name)
    if isinstance(source, ImageSource):
        return [_pixels(name, source, labels, markers)]
    features = get.cells(samples, name, cohort=cohort).set_axis(labels.index)
    known = {"markers": features.columns.tolist(), "recipe": samples.recipe}
    if (obs := source.obs()) is not None:
        features = features.join(obs.reset_index(drop=True).drop(columns=features.columns, errors="ignore"))
    if isinstance(source, TissueSource) and (
        tiles := _tissue(name, source, features, labels, markers, known)
    ):
        return tiles
    data, options = scatter(features, markers, **known)
    return [Tile(CellPainter(Points(data, name=name, **options), labels.reset_index(drop=True)))]


def sample_labels(cohort: AnnData, samples: Samples, name: str) -> pd.DataFrame:
    """Label a sample's cells, if they are those that the cohort counted."""
    labels, counts = get.labels(samples, cohort, name), get.counts(cohort).loc[name].to_numpy()
    found = np.bincount(labels[schema.CELL_ATOM].cat.codes, minlength=len(counts))
    # Another machine's rounding may move a few cells across a border.
    if np.abs(found - counts).sum() > 2 + 0.002 * counts.sum():
        raise ValueError(
            f"These {found.sum():,} cells of sample {name!r} do not fall into the atoms as the "
            f"{counts.sum():,} that the cohort counted; attach the cells that it was made from, or map these "
            "with mmq.tl.ingest"
        )
    return labels


def layer_tile(source: Any, labels: pd.DataFrame) -> Tile:
    """Show the labels on the user's layer that the cells or pixels came from."""
    layer = source.layer
    if isinstance(source, PixelSource):
        n = len(source.shape)
        placement = {part: getattr(layer, part)[-n:] for part in ("scale", "translate", "units")}
        placement |= {
            "rotate": layer.rotate[-n:, -n:],
            "affine": layer.affine.affine_matrix[-n - 1 :, -n - 1 :],
        }
        return Tile(PixelPainter(layer.name, source.shape, labels, **placement), under=[layer])
    if len(layer.features) != source.n_rows:
        raise ValueError(f"Layer {layer.name!r} has gained or lost cells since it was read; quantize again")
    if isinstance(layer, Labels):
        layer.opacity = 1.0  # what lies beneath would tint the colors
    return Tile(CellPainter(layer, labels.set_axis(np.arange(source.n_rows)[source.rows][labels.index])))


def _tissue(
    name: str,
    source: TissueSource,
    features: pd.DataFrame,
    labels: pd.DataFrame,
    markers: Sequence[str],
    known: dict[str, Any],
) -> list[Tile]:
    tiles = []
    for region, rows in source.spans():
        if (mask := region.mask()) is None:
            return []
        title = region.name if name in region.name else f"{name} {region.name}"
        title = title if len(source.regions) > 1 else name
        own = slice(*labels.index.searchsorted((rows.start, rows.stop)))
        table = features.iloc[own].drop(columns=IMAGE).rename(columns={OBJECT: "index"})
        layer = Labels(mask, name=title, features=table, opacity=1.0, metadata=noted(**known))
        painter = CellPainter(layer, labels.iloc[own].reset_index(drop=True))
        tiles.append(Tile(painter, _backdrop(title, region.channels, markers)))
    return tiles


def _pixels(name: str, source: ImageSource, labels: pd.DataFrame, markers: Sequence[str]) -> Tile:
    painter = PixelPainter(name, source.header.shape, labels.set_axis(source.obs().index[labels.index]))
    if source.header.channels[:3] != ("red", "green", "blue"):
        return Tile(painter, _backdrop(name, partial(_channels, source), markers))
    return Tile(painter, under=[Image(np.dstack(list(_channels(source).values())), name=name, rgb=True)])


def _channels(source: ImageSource) -> Channels:
    planes = read_pixels(source.path, source.header).T.reshape(-1, *source.header.shape)
    return dict(zip(source.markers, planes, strict=True))


def _backdrop(name: str, read: Callable[[], Channels], markers: Sequence[str]) -> Backdrop | None:
    if not (channels := read()):
        return None
    backdrop = Backdrop(name, read, channels)
    backdrop.show(markers, backdrop.read(markers, channels))
    return backdrop
