"""The passes over cells that tools share: a draw, and a count."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.draw import quotas
from ..core.nearest import Tally, batched, tally_runs
from ..core.parallel import Workers
from ..core.search import Search
from ..data.cells import Cells
from ..data.messages import listed
from ..data.samples import Samples
from ..data.schema import Rows
from ..data.source import Values

Floats = NDArray[np.float64]

_BLOCK_CELLS = 1 << 19
"""Cells summed by one task. It is fixed, so that sums do not depend on who takes them."""
_BATCH_CELLS = 1 << 17
_PACK_VALUES = 1 << 18
_SMALL_SAMPLE = 20_000


@dataclass(frozen=True)
class Block:
    """Some adjacent cells of one sample: the unit of parallel work."""

    sample: int
    cells: Cells
    start: int
    stop: int
    held: Sequence[Values] | None = None

    def chunks(self) -> Iterable[Values]:
        return self.cells.chunks(self.start, self.stop) if self.held is None else self.held

    def hold(self) -> "Block":
        """Keep the cells in memory, for passes to come."""
        return replace(self, held=list(self.chunks()))


class Passes:
    """Samples on chosen markers, ready to be read. Work goes in order of id, whatever the user's order."""

    def __init__(self, samples: Samples, markers: Sequence[str], workers: Workers) -> None:
        self.markers, self.workers = tuple(markers), workers
        self.readers = [samples.cells(name, self.markers) for name in sorted(samples)]
        counts = samples.count(workers)
        self.n_cells = np.array([counts[cells.name] for cells in self.readers], np.int64)
        if empty := [cells.name for cells in self.readers if counts[cells.name] == 0]:
            gated = any(samples.sources[name].n_cells for name in empty)
            raise ValueError(
                f"Sample {listed(empty)} is empty{' after gating' if gated else ''}: it has no cells; "
                "leave it out, as in samples[samples.n_cells > 0]"
            )
        positions = {cells.name: position for position, cells in enumerate(self.readers)}
        self.user_order = np.array([positions[name] for name in samples])

    def blocks(self) -> list[Block]:
        return [
            Block(sample, cells, start, min(start + _BLOCK_CELLS, cells.source.n_cells))
            for sample, cells in enumerate(self.readers)
            for start in range(0, cells.source.n_cells, _BLOCK_CELLS)
        ]

    def map(self, function: Any, tasks: Sequence[Any], label: str | None) -> Iterator[Any]:
        """Run a function on each sample, block or pack, sending small ones to the workers together."""
        enough = _BATCH_CELLS * len(tasks) // int(self.n_cells.sum())
        batch = min(enough, -(-len(tasks) // self.workers.n_threads))
        return self.workers.map(function, tasks, label=label, batch=max(batch, 1))

    def draw(self, size: int, seed: int) -> tuple[Values, Floats]:
        """Draw about ``size`` cells of the mean measure, and give their weights."""
        sizes = quotas(self.n_cells, size)
        tasks = list(zip(self.readers, self.n_cells.tolist(), sizes.tolist(), strict=True))
        points, start = np.zeros((sizes.sum(), len(self.markers)), np.float32), 0
        # A small sample in memory takes less time than threads need to hand each other the GIL.
        quick = self.n_cells.mean() < _SMALL_SAMPLE and not any(cells.costly for cells in self.readers)
        run = Workers(1).map if quick else self.map
        for drawn in run(partial(_draw, seed), tasks, label="Drawing cells"):
            points = points.astype(np.result_type(points, drawn), copy=False)
            points[start : start + len(drawn)] = drawn
            start += len(drawn)
        return points, np.repeat(1 / sizes, sizes)

    def summarise(self, supports: Sequence[Floats]) -> list[Rows]:
        """Count every cell on each set of atoms, in one pass. Rows come in the user's order."""
        shapes = [(len(self.readers), len(atoms)) for atoms in supports]
        counts = [np.zeros(shape) for shape in shapes]
        residuals = [np.zeros((*shape, len(self.markers))) for shape in shapes]
        squares = [np.zeros(shape) for shape in shapes]
        packs = _pack(self.blocks(), len(self.markers), max(map(len, supports)))
        rows = np.argsort(self.user_order)
        for pack, parts in zip(
            packs, self.map(partial(_sums, list(map(Search, supports))), packs, "Counting cells"), strict=True
        ):
            own = rows[[block.sample for block in pack]]
            for index, (mass, residual, square) in enumerate(parts):
                counts[index][own] += mass
                residuals[index][own] += residual
                squares[index][own] += square
        return [as_rows(*parts) for parts in zip(supports, counts, residuals, squares, strict=True)]


def tally_block(searches: Sequence[Search], block: Block) -> list[Tally]:
    """Count a block's cells on each set of atoms."""
    tallies = [Tally(search, len(block.cells.markers)) for search in searches]
    for chunk in batched(block.chunks(), max(search.batch for search in searches)):
        for tally in tallies:
            tally.add(chunk)
    block.cells.require_finite(tallies[0].table)
    return tallies


def as_rows(atoms: Floats, counts: Floats, residuals: Floats, squares: Floats) -> Rows:
    """Turn each sample's sums into weights, means and errors. ``residuals`` is used up."""
    n_cells, divisor = counts.sum(axis=1), np.maximum(counts, 1)
    residuals /= divisor[:, :, None]
    shifts, weights = residuals[:, :, : atoms.shape[1]], counts / n_cells[:, None]
    spread = np.maximum(squares / divisor - np.einsum("ikj,ikj->ik", shifts, shifts), 0)
    shifts += atoms
    residuals[counts == 0] = np.nan
    error, local_error = squares.sum(axis=1) / n_cells, (weights * spread).sum(axis=1)
    return Rows(weights, residuals, n_cells.astype(np.int64), error, local_error, spread=spread)


def _draw(seed: int, task: tuple[Cells, int, int]) -> Values:
    cells, n_cells, size = task
    drawn = cells.draw(n_cells, size, seed)
    cells.require_finite(drawn)
    return drawn


def _pack(blocks: list[Block], n_markers: int, n_atoms: int) -> list[list[Block]]:
    """Put blocks of different samples together while their cells and their sums fit in the cache."""
    packs: list[list[Block]] = []
    room = 0
    for block in blocks:
        size = n_markers * (block.stop - block.start + 2 * n_atoms)
        if size > room or block.start > 0:
            packs.append([])
            room = _PACK_VALUES
        packs[-1].append(block)
        room -= size
    return packs


def _sums(searches: Sequence[Search], pack: list[Block]) -> list[tuple[Floats, Floats, Floats]]:
    if len(pack) == 1:
        tallies = tally_block(searches, pack[0])
    else:
        chunks = [list(block.chunks()) for block in pack]
        cells, lengths = np.concatenate(list(chain(*chunks))), [sum(map(len, own)) for own in chunks]
        tallies = [tally_runs(search, cells, lengths) for search in searches]
        if not np.isfinite(tallies[0].table).all():
            for block, table in zip(pack, tallies[0].table, strict=True):
                block.cells.require_finite(table)
    return [(tally.mass, tally.residuals, tally.errors) for tally in tallies]
