"""Fit the atoms that all samples share."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..core.kmeans import fit_atoms, refine_atoms
from ..core.nearest import Tally, nearest
from ..core.progress import track
from ..core.search import Search
from ..data.messages import listed
from ..data.source import Values
from ._passes import Block, Passes, tally_block

Floats = NDArray[np.float64]

_HELD_BYTES = 256 << 20
_MOST_POOLED_PASSES = 30
_RARE_SHARE = 0.002
"""The share of cells, those furthest from their atoms, that rare atoms are fitted to."""
_MOST_RARE_CELLS = 200_000


def fit_draw(passes: Passes, points: Values, weights: Floats, n_atoms: int, seed: int) -> Floats:
    """Fit atoms to a draw."""
    atoms = fit_atoms(points, weights, n_atoms, seed, passes.workers)
    if len(atoms) < n_atoms:
        whole = len(points) == passes.n_cells.sum()
        origin, other_way = ("in", "") if whole else ("drawn from", ", or raise n_cells")
        raise ValueError(
            f"n_atoms={n_atoms} is more than the {len(atoms)} distinct cells {origin} sample "
            f"{listed((cells.name for cells in passes.readers), 3)}; ask for at most {len(atoms)}{other_way}"
        )
    return atoms


def fit_pooled(passes: Passes, atoms: Floats) -> Floats:
    """Go on from the draw's atoms with Lloyd steps over every cell."""
    blocks = _held(passes)

    def count(atoms: Floats) -> Tally:
        total = Tally(Search(atoms))
        for block, (tally,) in zip(
            blocks, passes.map(partial(tally_block, [total.search]), blocks, None), strict=True
        ):
            total.table += tally.table / passes.n_cells[block.sample]
            advance(1)
        return total

    with track("Fitting all cells", _MOST_POOLED_PASSES * len(blocks)) as advance:
        return refine_atoms(atoms, count, most=_MOST_POOLED_PASSES)


def fit_rare(passes: Passes, points: Values, atoms: Floats, n_rare: int, seed: int) -> Floats:
    """Fit more atoms to the cells, among all cells, that ``atoms`` fit worst."""
    total = int(passes.n_cells.sum())
    wanted = int(np.clip(_RARE_SHARE * total, 10 * n_rare, _MOST_RARE_CELLS))
    # The draw tells how far is far, so that workers send back few cells.
    floor = np.quantile(nearest(points, atoms)[1], max(1 - 3 * wanted / total, 0))
    found: list[Floats] = []
    for part in passes.map(
        partial(_far_cells, Search(atoms), floor, wanted), passes.blocks(), "Seeking rare cells"
    ):
        found.append(part)
        if sum(map(len, found)) > 3 * wanted:
            found = [_furthest(found, wanted)]
    far = _furthest(found, wanted)[:, 1:]
    rare = fit_atoms(far, None, n_rare, seed, passes.workers) if len(far) else far
    if len(rare) < n_rare:
        raise ValueError(
            f"Only {len(rare)} distinct cells lie far from the first atoms; lower n_rare to that"
        )
    return rare


def _held(passes: Passes) -> list[Block]:
    """Keep in memory as many of the blocks that cost something to read as a fixed budget allows."""
    blocks, room, chosen = passes.blocks(), _HELD_BYTES, []
    for index, block in enumerate(blocks):
        if passes.workers.client is None and block.cells.costly:
            room -= (block.stop - block.start) * len(passes.markers) * 8
            chosen += [index] if room > 0 else []
    for index, held in zip(chosen, passes.map(Block.hold, [blocks[i] for i in chosen], None), strict=True):
        blocks[index] = held
    return blocks


def _far_cells(search: Search, floor: float, most: int, block: Block) -> Floats:
    """Give the cells further than ``floor`` from their atoms, each after its distance."""
    found = [np.empty((0, 1 + search.atoms.shape[1]))]
    for chunk in block.chunks():
        distances = nearest(chunk, search)[1]
        block.cells.require_finite(distances)
        rows = np.flatnonzero(distances > floor)
        found.append(np.column_stack([distances[rows], chunk[rows]]))
    return _furthest(found, most)


def _furthest(found: list[Floats], most: int) -> Floats:
    joined = np.concatenate(found)
    return joined[np.argsort(-joined[:, 0], kind="stable")[:most]]
