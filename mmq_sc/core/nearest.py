"""Send each cell to its nearest atom, and keep count."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel
from .pointers import cache_aligned, padded_tail
from .search import Search
from .simd import WIDE_LANES, add_cell
from .views import read_only

Floats = NDArray[np.float64]

_NO_WEIGHTS = np.empty(0)
_CACHED_VALUES = 1 << 17


class Tally:
    """Running sums over the cells of each atom. The result does not depend on how cells are chunked.

    Cells have ``width`` columns. The first ones are the atoms' markers; the others are only averaged.
    With a ``stack``, every sum has that shape in front.
    """

    def __init__(self, search: Search, width: int | None = None, stack: tuple[int, ...] = ()) -> None:
        self.search, self.atoms = search, search.atoms
        self.width = self.atoms.shape[1] if width is None else width
        self.table = np.zeros((*stack, len(self.atoms), 1 + 2 * self.width))

    def add(self, cells: NDArray[Any], weights: Floats = _NO_WEIGHTS) -> None:
        """Count C-contiguous float cells."""
        for rows, part in _parts(cells, self.search):
            edges = np.array([0, len(part)])
            _add(part, self.search.label(part), weights[rows], edges, self.atoms, self.table[None])

    @property
    def mass(self) -> Floats:
        return self.table[..., 0]

    @property
    def residuals(self) -> Floats:
        """Sums of cell minus atom, atoms by markers. A marker that is not fitted has its atom at 0."""
        return self.table[..., 1 : 1 + self.width]

    @property
    def errors(self) -> Floats:
        """The sum of squared distances from each atom to its cells."""
        return self.table[..., 1 + self.width : 1 + self.width + self.atoms.shape[1]].sum(axis=-1)


def tally_runs(search: Search, cells: NDArray[Any], lengths: Sequence[int]) -> Tally:
    """Give a stack of tallies, one for each run of cells. Small samples cost far less so than one by one."""
    cells, edges = read_only(cells), np.cumsum([0, *lengths])
    tally = Tally(search, cells.shape[1], (len(lengths),))
    _add(cells, search.label(cells), _NO_WEIGHTS, edges, search.atoms, tally.table)
    return tally


def nearest(cells: NDArray[Any], atoms: Floats | Search) -> tuple[NDArray[np.int32], Floats]:
    """Give each cell's atom and its squared distance to it."""
    search = atoms if isinstance(atoms, Search) else Search(atoms)
    labels, distances = np.empty(len(cells), np.int32), np.empty(len(cells))
    for rows, part in _parts(cells, search):
        labels[rows] = search.label(part)
        _measure(part, labels[rows], search.atoms, distances[rows])
    return labels, distances


def batched(chunks: Iterable[NDArray[Any]], n_cells: int) -> Iterator[NDArray[Any]]:
    """Join chunks until they have at least ``n_cells``."""
    held: list[NDArray[Any]] = []
    for chunk in chunks:
        held.append(chunk)
        if sum(map(len, held)) >= n_cells:
            yield held[0] if len(held) == 1 else np.concatenate(held)
            held = []
    if held:
        yield held[0] if len(held) == 1 else np.concatenate(held)


def _parts(cells: NDArray[Any], search: Search) -> Iterator[tuple[slice, NDArray[Any]]]:
    """Cut cells into parts that are still in the cache when they are read again."""
    cells = read_only(cells)
    n_parts = max(len(cells) // max(search.batch, _CACHED_VALUES // cells.shape[1]), 1)
    for part in range(n_parts):
        rows = slice(part * len(cells) // n_parts, (part + 1) * len(cells) // n_parts)
        yield rows, cells[rows]


@kernel
def _add(cells: Any, labels: Any, weights: Any, edges: Any, atoms: Any, tables: Any) -> None:
    """Add the cells between each pair of ``edges`` to their table."""
    width, (n_atoms, n_markers) = cells.shape[1], atoms.shape
    n_groups = -(-width // WIDE_LANES)
    stride = 3 * WIDE_LANES * n_groups
    sums, mass = cache_aligned(np.zeros(n_atoms * stride + 8)), np.empty(n_atoms)
    row_bytes, (first_padded, tail) = width * cells.itemsize, padded_tail(cells, WIDE_LANES)
    address = np.int64(cells.ctypes.data)
    for run in range(len(tables)):
        table = tables[run]
        for atom in range(n_atoms):
            mass[atom] = table[atom, 0]
            for marker in range(width):
                at = np.uint64(atom * stride + marker + marker // WIDE_LANES * 2 * WIDE_LANES)
                sums[at] = atoms[atom, marker] if marker < n_markers else 0.0
                sums[at + np.uint64(WIDE_LANES)] = table[atom, 1 + marker]
                sums[at + np.uint64(2 * WIDE_LANES)] = table[atom, 1 + width + marker]

        for cell in range(edges[run], edges[run + 1]):
            if cell == first_padded:
                address = np.int64(tail.ctypes.data)
            own = np.uint32(labels[np.uint64(cell)])
            weight = weights[np.uint64(cell)] if len(weights) else 1.0
            mass[own] += weight
            add_cell(cells, address, weight, sums, own * stride, n_groups)
            address += row_bytes

        for atom in range(n_atoms):
            table[atom, 0] = mass[atom]
            for marker in range(width):
                at = np.uint64(atom * stride + marker + marker // WIDE_LANES * 2 * WIDE_LANES)
                table[atom, 1 + marker] = sums[at + np.uint64(WIDE_LANES)]
                table[atom, 1 + width + marker] = sums[at + np.uint64(2 * WIDE_LANES)]


@kernel
def _measure(cells: Any, labels: Any, atoms: Any, distances: Any) -> None:
    for cell in range(len(cells)):
        total, own = 0.0, np.uint32(labels[cell])
        for marker in range(atoms.shape[1]):
            total += (cells[cell, marker] - atoms[own, marker]) ** 2
        distances[cell] = total
