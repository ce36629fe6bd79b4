"""The paper's baselines, in which each sample has a support of its own."""

from functools import partial

import numpy as np

from ..core.draw import MOST_CELLS
from ..core.kmeans import fit_atoms
from ..core.search import Search
from ..core.seeds import stream
from ..data.cells import Cells
from ..data.schema import Rows
from ._passes import Block, Passes, as_rows, tally_block


def summarise_each(
    passes: Passes, method: str, n_atoms: int, n_markers: int, size: int | None, seed: int
) -> Rows:
    """Quantize every sample by itself. ``size`` caps the cells that ``individual`` fits on."""
    tasks = list(zip(passes.readers, passes.n_cells.tolist(), strict=True))
    one = partial(_summarise, method, n_atoms, n_markers, size or MOST_CELLS, seed)
    weights, means = (
        np.zeros((len(tasks), n_atoms)),
        np.full((len(tasks), n_atoms, len(passes.markers)), np.nan),
    )
    error = np.empty(len(tasks))
    for row, own in zip(np.argsort(passes.user_order), passes.map(one, tasks, "Quantizing"), strict=True):
        used = own.weights.shape[1]
        weights[row, :used], means[row, :used], error[row] = own.weights[0], own.means[0], own.local_error[0]
    return Rows(weights, means, passes.n_cells[passes.user_order], error, error)


def _summarise(
    method: str, n_atoms: int, n_markers: int, size: int, seed: int, task: tuple[Cells, int]
) -> Rows:
    cells, n_cells = task
    if method == "individual":
        drawn = cells.draw(n_cells, max(size, n_atoms), seed)
    else:
        drawn = cells.take(
            np.sort(stream(seed, cells.name).choice(n_cells, min(n_atoms, n_cells), replace=False))
        )
    cells.require_finite(drawn)
    atoms = drawn[:, :n_markers]
    if method == "individual":
        atoms = fit_atoms(atoms, None, min(n_atoms, len(atoms)), seed)
    whole = Block(0, cells, 0, cells.source.n_cells, [drawn] if len(drawn) == n_cells else None)
    (tally,) = tally_block([Search(atoms)], whole)
    rows = as_rows(tally.atoms, tally.mass[None], tally.residuals[None], tally.errors[None])
    if method == "individual":
        return rows
    weights = rows.weights if method == "random" else np.full_like(rows.weights, 1 / len(atoms))
    return Rows(
        weights, np.where(weights[:, :, None] > 0, drawn, np.nan), rows.n_cells, rows.error, rows.error
    )
