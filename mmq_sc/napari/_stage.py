"""The samples that are in the viewer."""

from collections.abc import Iterator, Sequence

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ._opening import Tile
from ._painting import Painting
from ._scatter import fit, is_scatter, keep_axes


class Stage:
    """Tiles by sample. Those that were opened come and go with the selection; the user's layers stay."""

    def __init__(self, viewer: Viewer) -> None:
        self.viewer, self._gridded = viewer, False
        self.opened: dict[str, list[Tile]] = {}
        self.adopted: dict[str, Tile] = {}
        self._borrowed: list[Layer] = []

    def tiles(self) -> Iterator[Tile]:
        yield from self.adopted.values()
        for tiles in self.opened.values():
            yield from tiles

    def paint(self, painting: Painting) -> None:
        for tile in self.tiles():
            tile.painter.paint(painting)

    def adopt(self, tiles: dict[str, Tile], borrowed: Sequence[Layer]) -> None:
        """Take on samples that are the user's own layers, which are `borrowed`."""
        self.adopted, self._borrowed = tiles, list(borrowed)
        self._add([layer for tile in tiles.values() for layer in tile.layers])

    def piled(self) -> bool:
        """Say whether the first adopted sample shares its place with another."""
        first, *others = (tile.layers[-1] for tile in self.adopted.values())
        return any(_overlap(first, other) for other in others)

    def focus(self, names: Sequence[str]) -> None:
        """Go to some adopted samples, and hide the others that lie in the same place."""
        chosen = [self.adopted[name] for name in names]
        layers = [layer for tile in chosen for layer in tile.layers]
        self._add(layers)
        for name, tile in self.adopted.items():
            top = tile.layers[-1]
            shown = name in names or not any(_overlap(top, other.layers[-1]) for other in chosen)
            tile.show(shown)
        if chosen:
            self.viewer.layers.selection = {tile.layers[-1] for tile in chosen}
        fit(self.viewer, layers or [tile.layers[-1] for tile in self.adopted.values()])

    def show(self, samples: dict[str, list[Tile]]) -> None:
        """Replace the opened samples: images side by side, and dot plots in napari's grid."""
        tiles = [tile for own in samples.values() for tile in own]
        layers = [layer for tile in tiles for layer in tile.layers]
        former = [layer for own in self.opened.values() for tile in own for layer in tile.layers]
        self.opened = samples
        _lay_out([tile for tile in tiles if not is_scatter(tile.layers[-1])])
        self._add(layers)
        self._remove(former, layers)  # last, or napari shows its welcome screen in between
        plots = sum(map(is_scatter, layers))
        if plots:
            keep_axes(self.viewer)
        if (plots > 1) != self._gridded:
            self._gridded = self.viewer.canvas.grid.enabled = plots > 1
        for layer in filter(is_scatter, layers):
            layer.name_overlay.visible = True
        if layers:
            fit(self.viewer, layers)

    def clear(self) -> None:
        """Remove every layer that the plugin made."""
        self.show({})
        self._remove([layer for tile in self.tiles() for layer in tile.layers], self._borrowed)
        self.adopted, self._borrowed = {}, []

    def _add(self, layers: Sequence[Layer]) -> None:
        for layer in layers:
            if layer not in self.viewer.layers:
                self.viewer.add_layer(layer)

    def _remove(self, layers: Sequence[Layer], kept: Sequence[Layer]) -> None:
        for layer in layers:
            if layer not in kept and layer in self.viewer.layers:
                self.viewer.layers.remove(layer)


def _lay_out(tiles: Sequence[Tile]) -> None:
    if tiles:
        step = 1.05 * np.max([tile.layers[-1].data.shape for tile in tiles], axis=0)
        for position, tile in enumerate(tiles):
            for layer in tile.layers:
                layer.translate = np.round(step * divmod(position, int(np.ceil(np.sqrt(len(tiles))))))


def _overlap(one: Layer, other: Layer) -> bool:
    first, second = one.extent.world[:, -2:], other.extent.world[:, -2:]
    return is_scatter(one) or bool((first[0] < second[1]).all() and (second[0] < first[1]).all())
