"""One cohort in one viewer: makes the layers follow the selection."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from napari import Viewer
from napari.layers import Labels

from .. import tl
from ..core.progress import track
from ..data import results, schema
from ..data.convert import Selection
from ..data.messages import listed
from ..data.replay import like_cohort
from ..data.samples import Samples
from ..pl._embedding import coordinates
from ._layers import FeatureSource, PixelSource
from ._notes import notes
from ._opening import Tile, layer_tile, open_sample, sample_labels
from ._painting import Exploration, Painting
from ._scatter import fit, is_scatter, place
from ._stage import Stage
from ._status import Status

MOST_OPEN = 9
_OPENING = "Opening"


def sample_places(cohort: AnnData, basis: str = schema.LOT) -> pd.DataFrame:
    """Give the samples' two coordinates. A missing or stale LOT embedding is computed on a copy."""
    data = schema.read(cohort)
    if cohort.n_obs == 1:
        return pd.DataFrame(np.zeros((1, 2)), data.names, ["", ""])
    if basis == schema.LOT and not results.is_current(data, basis):
        cohort = tl.lot_embed(cohort, copy=True)
    return coordinates(cohort, basis, (1, 2))


class Session:
    """The state of an exploration, the cells behind it, and their layers."""

    def __init__(self, viewer: Viewer, status: Status, cohort: AnnData, places: pd.DataFrame) -> None:
        self.state, self.places = Exploration(cohort), places
        self.stage, self._status = Stage(viewer), status
        self.samples: Samples | None = None
        self.painting: Painting | None = None
        if schema.POPULATION in cohort.var:
            self.state.painting = "population"

    def attach(self, data: Any) -> None:
        """Take the cohort's cells. Layers are painted at once; other samples are opened when selected."""
        cohort = self.state.cohort
        checked = schema.read(cohort)
        checked.require_shared("Painting cells")
        samples = like_cohort(data, checked.model, Selection())
        if not (names := [name for name in cohort.obs_names if name in samples]):
            raise ValueError(
                f"None of these samples ({listed(samples, 3)}) is in the cohort "
                f"({listed(cohort.obs_names, 3)}); give the sample sheet that named them"
            )
        samples.cells(names[0], checked.model.all_markers)  # says now if a marker is missing
        self.close()
        if isinstance(samples.sources[names[0]], FeatureSource | PixelSource):
            work = partial(_each, names, partial(sample_labels, cohort, samples))
            self._status.run(_OPENING, work, partial(self._adopt, samples.subset(names)))
            return
        self.state.selected_samples = self.state.selected_samples or names[0]
        self.samples = samples
        self.show_samples()

    def _adopt(self, samples: Samples, labels: list[pd.DataFrame]) -> None:
        sources: list[Any] = list(samples.sources.values())
        tiles = dict(zip(samples, map(layer_tile, sources, labels), strict=True))
        self.stage.adopt(tiles, [source.layer for source in sources])
        self.paint()
        if axes := notes(sources[0].layer).axes:
            self.state.markers = axes if set(axes) <= set(self.state.all_markers) else self.state.markers
            self.show_markers()
        self.state.selected_samples = list(samples)[:1] if self.stage.piled() else []
        self.samples = samples
        self.show_samples()

    def close(self) -> None:
        """Stop any work, and remove the layers that were made for this cohort."""
        self._status.drop()
        self.stage.clear()
        self.samples = None

    def paint(self) -> None:
        self.painting = Painting.of(self.state)
        self.stage.paint(self.painting)

    def uses_markers(self) -> bool:
        return any(tile.backdrop or is_scatter(tile.layers[-1]) for tile in self.stage.tiles())

    def masks(self) -> list[Labels]:
        return [tile.layers[-1] for tile in self.stage.tiles() if isinstance(tile.layers[-1], Labels)]

    def outline(self) -> None:
        for mask in self.masks():
            mask.contour = int(self.state.outlines)

    def show_samples(self) -> None:
        """Bring the selected samples into view, reading those that are not there yet."""
        names, samples, cohort = self.state.selected_samples, self.samples, self.state.cohort
        if samples is None:
            self._status.say("To see a sample's cells, attach them" if names and self.painting else "")
            return
        if absent := [name for name in names if name not in samples]:
            raise ValueError(f"The attached cells lack sample {listed(absent)}; attach all of the cohort's")
        if self.stage.adopted:
            self.stage.focus(names)
            return
        if len(names) > MOST_OPEN:
            raise ValueError(f"At most {MOST_OPEN} samples are opened at a time; select fewer")
        present, markers, painting = dict(self.stage.opened), self.state.markers, self.painting
        assert painting is not None  # only a cohort with shared atoms takes cells

        def read(name: str) -> list[Tile]:
            if name in present:
                return present[name]
            tiles = open_sample(cohort, samples, name, markers)
            for tile in tiles:
                tile.painter.paint(painting)
            return tiles

        def show(tiles: list[list[Tile]]) -> None:
            self.stage.show(dict(zip(names, tiles, strict=True)))
            if self.state.outlines:
                self.outline()
            # The user may have chosen on while the cells were read.
            if self.painting is not painting:
                self.paint()
            if self.state.markers != markers:
                self.show_markers()

        self._status.run(_OPENING, lambda: _each(names, read), show)

    def show_markers(self) -> None:
        """Move dot plots to the chosen markers, and show these channels of images."""
        markers, tiles = self.state.markers, list(self.stage.tiles())
        if plots := [tile.layers[-1] for tile in tiles if is_scatter(tile.layers[-1])]:
            for layer in plots:
                place(layer, markers, notes(layer).cofactor)
            fit(self.stage.viewer, plots)
        if backdrops := [tile.backdrop for tile in tiles if tile.backdrop]:

            def show(found: list[Any]) -> None:
                for backdrop, channels in zip(backdrops, found, strict=True):
                    backdrop.show(markers, channels)

            self._status.run(
                "Reading channels", lambda: _each(backdrops, lambda own: own.read(markers)), show
            )


def _each(items: list[Any], read: Callable[[Any], Any]) -> list[Any]:
    """Read one thing after another, with progress and so with a chance to cancel."""
    found = []
    with track(_OPENING, len(items)) as advance:
        for item in items:
            advance(0)
            found.append(read(item))
            advance(1)
    return found
