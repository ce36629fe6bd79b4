"""Send each cell to its nearest atom, and keep count.

The answer is that of a float64 search, with ties going to the lowest atom: the fast float32 search marks
the few cells that it cannot be sure of, and those are searched again. No distance matrix is formed.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel
from .simd import BLOCK, LANES, TILE, WIDE_LANES, add_cell, load_tile, search_tile

Floats = NDArray[np.float64]

_NO_WEIGHTS, _NO_LABELS = np.empty(0), np.empty(0, np.int32)


class Tally:
    """Running sums over the cells of each atom. The result does not depend on how cells are chunked.

    Cells have ``width`` columns. The first ones are the atoms' markers; the others are only averaged.
    """

    def __init__(self, atoms: Floats, width: int | None = None) -> None:
        self.atoms = np.array(atoms, np.float64, order="C")
        self.width = atoms.shape[1] if width is None else width
        self.table = np.zeros((len(atoms), 1 + 2 * self.width))

    def add(
        self, cells: NDArray[Any], weights: Floats = _NO_WEIGHTS, labels: NDArray[np.int32] = _NO_LABELS
    ) -> None:
        """Count C-contiguous float cells, and fill in their ``labels`` if given."""
        cells = cells.view()
        cells.flags.writeable = False  # one compiled version then serves read-only input too
        _tally(cells, weights, self.atoms, self.table, labels)

    @property
    def mass(self) -> Floats:
        return self.table[:, 0]

    @property
    def residuals(self) -> Floats:
        """Sums of cell minus atom, atoms by markers. A marker that is not fitted has its atom at 0."""
        return self.table[:, 1 : 1 + self.width]

    @property
    def errors(self) -> Floats:
        """The sum of squared distances from each atom to its cells."""
        return self.table[:, 1 + self.width : 1 + self.width + self.atoms.shape[1]].sum(axis=1)


def nearest(
    cells: NDArray[Any], atoms: Floats, tally: Tally | None = None
) -> tuple[NDArray[np.int32], Floats]:
    """Give each cell's atom and its squared distance to it, adding the cells to ``tally`` on the way."""
    tally = tally or Tally(atoms, cells.shape[1])
    labels = np.empty(len(cells), np.int32)
    tally.add(cells, labels=labels)
    differences = cells[:, : atoms.shape[1]] - atoms.take(labels, axis=0)
    return labels, np.einsum("ij,ij->i", differences, differences)


@kernel
def _tally(cells: Any, weights: Any, atoms: Any, table: Any, labels: Any) -> None:
    n_cells, width = cells.shape
    n_atoms, n_markers = atoms.shape
    n_blocks, n_groups = -(-n_atoms // BLOCK), -(-width // WIDE_LANES)
    stride = 3 * WIDE_LANES * n_groups
    mask = BLOCK - 1
    while mask < n_atoms - 1:
        mask = 2 * mask + 1

    # Centring keeps float32 precise when the data lie far from zero.
    centre = np.zeros(n_markers + LANES, np.float32)
    columns = np.empty((n_markers, n_atoms))
    for marker in range(n_markers):
        total = 0.0
        for atom in range(n_atoms):
            columns[marker, atom] = atoms[atom, marker]
            total += atoms[atom, marker]
        centre[marker] = total / n_atoms

    packed = np.zeros((n_blocks, 1 + n_markers, BLOCK), np.float32)
    sums = np.zeros(n_atoms * stride + 8)
    sums = sums[-(np.int64(sums.ctypes.data) // 8) % 8 :]  # whole vectors within cache lines
    mass = np.empty(n_atoms)
    for atom in range(n_atoms, n_blocks * BLOCK):
        packed[atom // BLOCK, 0, atom % BLOCK] = np.inf
    for atom in range(n_atoms):
        norm = 0.0
        for marker in range(n_markers):
            value = atoms[atom, marker] - centre[marker]
            packed[atom // BLOCK, 1 + marker, atom % BLOCK] = -2 * value
            norm += value * value
        packed[atom // BLOCK, 0, atom % BLOCK] = norm
        mass[atom] = table[atom, 0]
        for marker in range(width):
            at = atom * stride + marker + marker // WIDE_LANES * 2 * WIDE_LANES
            sums[at] = atoms[atom, marker] if marker < n_markers else 0.0
            sums[at + WIDE_LANES] = table[atom, 1 + marker]
            sums[at + 2 * WIDE_LANES] = table[atom, 1 + width + marker]

    tile = np.empty((n_markers + LANES) * TILE + 16, np.float32)
    tile = tile[-(np.int64(tile.ctypes.data) // 4) % 16 :]
    padded = np.zeros((TILE + LANES, width), cells.dtype)
    found, point, distances = np.empty(TILE, np.int32), np.empty(n_markers), np.empty(n_atoms)
    row_bytes = width * cells.itemsize
    fetch_step = -(-TILE * row_bytes // (n_blocks * n_markers))
    for start in range(0, n_cells, TILE):
        size = min(TILE, n_cells - start)
        address = np.int64(cells.ctypes.data) + start * row_bytes
        if (n_cells - start - TILE) * width < LANES:  # whole vectors would be read past the end
            for row in range(size):
                for marker in range(width):
                    padded[row, marker] = cells[start + row, marker]
            address = np.int64(padded.ctypes.data)
        load_tile(cells, address, width, n_markers, centre, tile)
        search_tile(tile, n_markers, packed, n_blocks, mask, found, address + TILE * row_bytes, fetch_step)
        for row in range(size):
            if found[row] < 0:
                for marker in range(n_markers):
                    point[marker] = cells[start + row, marker]
                found[row] = squared_distances(point, columns, distances)
            own = np.uint32(found[row])
            weight = weights[np.uint64(start + row)] if len(weights) else 1.0
            mass[own] += weight
            add_cell(cells, address + row * row_bytes, weight, sums, own * stride, n_groups)
        if len(labels):
            for row in range(size):
                labels[start + row] = found[row]

    for atom in range(n_atoms):
        table[atom, 0] = mass[atom]
        for marker in range(width):
            at = atom * stride + marker + marker // WIDE_LANES * 2 * WIDE_LANES
            table[atom, 1 + marker] = sums[at + WIDE_LANES]
            table[atom, 1 + width + marker] = sums[at + 2 * WIDE_LANES]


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
