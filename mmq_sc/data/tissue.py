"""Samples whose cells were segmented from one or more images."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .cells import find_columns
from .source import Index, Source, Values

IMAGE, OBJECT = "image", "Object"
"""The columns of ``obs`` that say which image a cell is in, and which number it has in the mask."""
CENTROID = ("centroid-0", "centroid-1")


class Region(ABC):
    """One image, its mask, and the table of the cells that were measured in it."""

    name: str
    table: Source

    @abstractmethod
    def obs(self) -> pd.DataFrame:
        """Give each row of the table its ``Object``, and what else is known of it."""

    @abstractmethod
    def mask(self) -> NDArray[np.integer] | None:
        """Give each pixel's object, or 0. The mask may have objects that the table lacks."""

    @abstractmethod
    def channels(self) -> dict[str, NDArray[Any]]:
        """Give each marker's picture; none if the image is not there."""


class TissueSource(Source):
    """The cells of several regions, one after another. Markers are matched by name."""

    intensities = True

    def __init__(self, regions: Sequence[Region]) -> None:
        self.regions = list(regions)
        self.markers, self.path = regions[0].table.markers, regions[0].table.path
        self._starts = np.cumsum([0, *(region.table.n_cells for region in regions)]).tolist()
        self.n_cells = self._starts[-1]

    def spans(self) -> Iterator[tuple[Region, slice]]:
        """Yield each region with its rows."""
        return zip(self.regions, map(slice, self._starts, self._starts[1:]), strict=False)

    def chunks(self, columns: Index, start: int, stop: int) -> Iterator[Values]:
        for region, rows in self.spans():
            first, last = max(start, rows.start) - rows.start, min(stop, rows.stop) - rows.start
            if first < last:
                own = find_columns(region.name, region.table, [self.markers[column] for column in columns])
                yield from region.table.chunks(own, first, last)

    def obs(self) -> pd.DataFrame:
        names = [region.name for region in self.regions]
        tables = [region.obs() for region in self.regions]
        obs = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
        codes = np.repeat(np.arange(len(names)), np.diff(self._starts))
        obs.insert(0, IMAGE, pd.Categorical.from_codes(codes, names))
        return obs.set_axis(obs[IMAGE].astype(str) + "_" + obs[OBJECT].astype(str))
