"""Find each cell's nearest atom, with the answer of a float64 search and ties going to the lowest atom.

A fast float32 search marks the few cells that it cannot be sure of, and those are searched again. With
many atoms, cells are first sorted by their nearest *hub*, one of a few well-spread atoms. By the triangle
inequality, a cell's atom is then no further from the hub than twice the cell, so most atoms can be skipped.
No distance matrix is formed, and neither shortcut changes a label.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .gather import counting_sort
from .jit import kernel
from .pointers import cache_aligned, padded_tail, prefetch
from .seeding import seed_atoms
from .simd import BLOCK, LANES, TILE, load_tile, search_tile

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

_BANDS = 16
"""Cells of a hub are sorted into bands of distance, since a tile must search as far as its furthest cell."""
_CELLS_PER_HUB = 512
_MOST_PACKED_VALUES = 1 << 23
_NONE = np.empty(0, np.int32)


class _Packed(NamedTuple):
    """Atoms as seen from each of some centres, nearest first."""

    centres: NDArray[np.float32]
    blocks: NDArray[np.float32]
    atoms: Ints
    reach: NDArray[np.float32]
    """The squared distance from the centre that a cell must exceed for each block to matter."""


class Search:
    """A set of atoms, prepared for searching. Threads can share it."""

    def __init__(self, atoms: NDArray[Any], prunes: bool = True) -> None:
        self.atoms = np.array(atoms, np.float64, order="C")
        self._columns = self.atoms.T.copy()
        self._whole = _from_mean(self.atoms)
        self._n_hubs = BLOCK * round(len(atoms) ** 0.5 / BLOCK)
        self._n_hubs = min(self._n_hubs, _MOST_PACKED_VALUES // self.atoms.size)
        self.prunes = prunes and self._n_hubs >= BLOCK and self._pays(len(atoms) / 3)
        """Whether to sort by hub. It is given up on data in which it skips too little."""

    def __reduce__(self) -> tuple[type, tuple[Floats, bool]]:
        return Search, (self.atoms, self.prunes)

    @property
    def batch(self) -> int:
        """How many cells a search needs at a time, to be at its fastest."""
        return _CELLS_PER_HUB * self._n_hubs if self.prunes else 1

    def label(self, cells: NDArray[Any]) -> Ints:
        """Give the atom of each row of read-only, C-contiguous floats whose first columns are the markers."""
        labels, whole = np.empty(len(cells), np.int32), np.array([0, len(cells)], np.int32)
        if not self.prunes or 3 * len(cells) < self.batch:
            _search(cells, _NONE, whole, *self._whole, self._columns, labels)
            return labels
        hubs, around = self._hubs
        _search(cells, _NONE, whole, *hubs, self._columns[:0], labels)
        order, edges = np.empty_like(labels), np.empty(len(around.centres) + 1, np.int32)
        _sort_by_hub(labels, _key_mask(hubs.atoms.shape[1]), order, edges)
        searched = _search(cells, order, edges, *around, self._columns, labels)
        self.prunes = self._pays(searched / len(cells))
        return labels

    def _pays(self, searched: float) -> bool:
        """Weigh the atoms that are skipped against the price of sorting, in multiply-adds for each cell."""
        n_atoms, n_markers = self.atoms.shape
        return (n_atoms - self._n_hubs - searched) * (n_markers + 2.5) > 450 + 23 * n_markers

    @cached_property
    def _hubs(self) -> tuple[_Packed, _Packed]:
        chosen = seed_atoms(self.atoms, np.ones(len(self.atoms)), self._n_hubs, np.random.default_rng(0))
        hubs = self.atoms[chosen]
        centres = np.zeros((len(hubs), hubs.shape[1] + LANES), np.float32)
        distances = np.empty((len(hubs), len(self.atoms)))
        with np.errstate(over="ignore", invalid="ignore"):
            centres[:, :-LANES] = hubs
            for centre, own in zip(centres[:, :-LANES].astype(np.float64), distances, strict=True):
                squared_distances(centre, self._columns, own)
            order = distances.argsort(axis=1).astype(np.int32)
            radii = np.sqrt(np.take_along_axis(distances, order[:, ::BLOCK], axis=1))
            # The first radius is the hub's own rounding to float32; the slack covers that of the norms.
            reach = (0.999 * ((radii - radii[:, :1]) / 2) ** 2 - 1e-30).astype(np.float32)
        return _from_mean(hubs), _Packed(centres, _pack(self.atoms, centres, order), order, reach)


def _from_mean(atoms: Floats) -> _Packed:
    centre, order = _centre(atoms), np.arange(len(atoms), dtype=np.int32)[None]
    return _Packed(centre, _pack(atoms, centre, order), order, np.empty((1, 0), np.float32))


@kernel
def _centre(atoms: Any) -> Any:
    """Centring keeps float32 precise when the data lie far from zero."""
    centre = np.zeros((1, atoms.shape[1] + LANES), np.float32)
    for atom in range(len(atoms)):
        for marker in range(atoms.shape[1]):
            centre[0, marker] += (atoms[atom, marker] - centre[0, marker]) / (atom + 1)
    return centre


@kernel
def _pack(atoms: Any, centres: Any, order: Any) -> Any:
    n_atoms, n_markers = atoms.shape
    n_blocks = -(-n_atoms // BLOCK)
    blocks = np.zeros((len(centres), n_blocks, 1 + n_markers, BLOCK), np.float32)
    for centre in range(len(centres)):
        for place in range(n_blocks * BLOCK):
            block, lane, norm = blocks[centre, place // BLOCK], place % BLOCK, np.inf
            if place < n_atoms:
                atom, norm = atoms[order[centre, place]], 0.0
                for marker in range(n_markers):
                    value = atom[marker] - centres[centre, marker]
                    block[1 + marker, lane] = -2 * value
                    norm += value * value
            block[0, lane] = norm
    return blocks


@kernel
def _key_mask(n_atoms: int) -> int:
    mask = BLOCK - 1
    while mask < n_atoms - 1:
        mask = 2 * mask + 1
    return mask


@kernel
def _search(
    cells: Any,
    order: Any,
    edges: Any,
    centres: Any,
    blocks: Any,
    atoms: Any,
    reach: Any,
    columns: Any,
    labels: Any,
) -> int:
    """Search, from each centre, the cells between its ``edges`` in ``order``; give the pairs scored.

    Without ``columns``, give keys instead of labels, whether or not they are sure.
    """
    n_markers, row_bytes = blocks.shape[2] - 1, cells.shape[1] * cells.itemsize
    mask, scored = _key_mask(atoms.shape[1]), 0
    tile = cache_aligned(np.empty((n_markers + LANES) * TILE + 16, np.float32))
    norms = tile[n_markers * TILE :]
    keys = tile[(n_markers + 1) * TILE :].view(np.int32)
    rows, addresses = np.empty(TILE, np.uint32), np.empty(TILE, np.int64)
    point, distances = np.empty(n_markers), np.empty(atoms.shape[1])
    first_padded, tail = padded_tail(cells, LANES)
    base = np.int64(cells.ctypes.data)
    for centre in range(len(centres)):
        stop, own, packed, origin = edges[centre + 1], atoms[centre], blocks[centre], centres[centre]
        for start in range(edges[centre], stop, TILE):
            size, tail_base = min(TILE, stop - start), np.int64(tail.ctypes.data) - first_padded * row_bytes
            # Each loop over lanes is kept so plain that it compiles to a few vector instructions.
            if len(order):
                for lane in range(size):
                    rows[lane] = order[np.uint64(start + lane)]
            else:
                for lane in range(TILE):
                    rows[lane] = start + lane
            for lane in range(size, TILE):
                rows[lane] = rows[0]
            for lane in range(TILE):
                addresses[lane] = (base if rows[lane] < first_padded else tail_base) + rows[lane] * row_bytes
            load_tile(cells, addresses, n_markers, origin, tile)

            n_blocks, ahead = len(packed), addresses[TILE - 1]
            step = -(-TILE * row_bytes // (n_blocks * n_markers))
            if len(order):
                n_blocks, step = _blocks_in_reach(norms, reach[centre]), 0
                for later in range(start + TILE, min(start + 2 * TILE, len(order))):
                    for offset in range(0, row_bytes, 64):
                        prefetch(base + order[np.uint64(later)] * row_bytes + offset)
            search_tile(tile, n_markers, packed, n_blocks, mask, ahead, step)
            scored += n_blocks * BLOCK * TILE

            signs = np.int32(0)
            for lane in range(TILE):
                signs |= keys[lane]
            if len(order):
                for lane in range(size):
                    labels[rows[lane]] = own[np.uint32(min(keys[lane] & mask, len(own) - 1))]
            else:
                kept = mask if len(columns) else -1
                for lane in range(size):
                    labels[np.uint64(start + lane)] = keys[lane] & kept
            for lane in range(size if signs < 0 and len(columns) else 0):
                if keys[lane] < 0:
                    for marker in range(n_markers):
                        point[marker] = cells[rows[lane], marker]
                    labels[rows[lane]] = squared_distances(point, columns, distances)
    return scored


@kernel
def _blocks_in_reach(norms: Any, reach: Any) -> int:
    bits = np.int32(0)
    for lane in range(TILE):
        bits = max(bits, np.float32(norms[lane]).view(np.int32))
    furthest, n_blocks = np.int32(bits).view(np.float32), 1
    while n_blocks < len(reach) and not reach[n_blocks] > furthest:
        n_blocks += 1
    return n_blocks


@kernel
def _sort_by_hub(keys: Any, mask: int, order: Any, edges: Any) -> None:
    """Sort cells by hub, and then by the leading bits of their distance: quarters of an octave."""
    n_hubs, n_sampled, lowest = len(edges) - 1, min(len(keys), 256), 0
    for cell in range(n_sampled):
        lowest += keys[cell * (len(keys) // n_sampled)] >> 21 & 1023
    lowest = lowest // n_sampled - _BANDS // 2
    for cell in range(len(keys)):
        band = min(max((keys[cell] >> 21 & 1023) - lowest, 0), _BANDS - 1)
        keys[cell] = min(keys[cell] & mask, n_hubs - 1) * _BANDS + band
    ends = np.zeros(n_hubs * _BANDS + 1, np.int64)
    counting_sort(keys, order, ends)
    edges[0] = 0
    for hub in range(n_hubs):
        edges[hub + 1] = ends[(hub + 1) * _BANDS - 1]


@kernel
def squared_distances(point: Any, columns: Any, distances: Any) -> int:
    """Fill in a point's float64 distance to each atom, given markers by atoms; give the first nearest."""
    n_markers, n_atoms = columns.shape
    for atom in range(n_atoms):
        distances[atom] = 0.0
    for marker in range(n_markers):
        value = point[marker]
        for atom in range(n_atoms):
            difference = value - columns[marker, atom]
            distances[atom] += difference * difference
    best, least = 0, np.inf
    for atom in range(n_atoms):
        if distances[atom] < least:
            best, least = atom, distances[atom]
    return best
