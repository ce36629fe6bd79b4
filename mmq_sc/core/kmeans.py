"""Fit atoms to weighted points: Lloyd's algorithm, from a small share of the points up to all of them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel
from .nearest import Tally
from .parallel import Workers
from .progress import track
from .search import Search, squared_distances
from .seeding import seed_atoms
from .seeds import stream

Floats = NDArray[np.float64]

_SEED_POINTS_PER_ATOM = 20
_STAGES = ((100, 24), (400, 14), (1500, 8))
"""Points per atom, and steps, before all the points are used."""
_FINAL_STEPS = 5
_STRIDE = 1.7
"""Going past the mean about halves the number of steps."""
_MERGE_DISCOUNT = 0.5
"""Neighbours close the gap that a merge leaves, so it costs less than Ward's formula says."""
_WORK_PER_TASK = 2e7
_WORTH_PRUNING = 1e7
"""Pairs of a point and an atom in a step, from which hubs repay being made anew for each step."""


def fit_atoms(
    points: NDArray[Any], weights: Floats | None, n_atoms: int, seed: int, workers: Workers | None = None
) -> Floats:
    """Give ``n_atoms`` atoms for finite points, heaviest first; fewer if there are fewer distinct points."""
    points = np.ascontiguousarray(points)
    weights = np.full(len(points), 1 / len(points)) if weights is None else weights / weights.sum()
    rng = stream(seed, "fit")
    thin = partial(_thin, points, weights, rng.random(len(points)) / weights)

    for size in (max(_SEED_POINTS_PER_ATOM * n_atoms, 1000), np.inf):
        some, their_weights = thin(size)
        atoms = some[seed_atoms(some, their_weights, n_atoms, rng)].astype(np.float64)
        if len(atoms) == n_atoms:
            break

    schedule: list[tuple[float, int]] = []
    steps_left = _FINAL_STEPS
    for per_atom, steps in _STAGES:
        size = per_atom * max(n_atoms, 32)
        if 1.5 * size < len(points):
            schedule.append((size, steps))
        else:
            steps_left = max(steps_left, steps + _FINAL_STEPS // 2)
    schedule.append((np.inf, steps_left))
    with track("Fitting atoms" if workers else None, sum(steps for _, steps in schedule)) as advance:
        for size, steps in schedule:
            tasks = _split(*thin(size), atoms)
            prunes = min(size, len(points)) * len(atoms) > _WORTH_PRUNING
            for step in range(steps):
                tally = _count(tasks, workers, Search(atoms, prunes))
                prunes = tally.search.prunes
                atoms = improve(tally, last=step == steps - 1, relocate=step % 3 == 1 and step < steps - 3)
                advance(1)
    return atoms[np.argsort(-tally.mass, kind="stable")]


def refine_atoms(
    atoms: Floats, count: Callable[[Floats], Tally], tolerance: float = 1e-4, most: int = 30
) -> Floats:
    """Take Lloyd steps until one could remove less than ``tolerance`` of the error. ``count`` is one pass."""
    for step in range(most):
        tally = count(atoms)
        filled = tally.mass > 0
        gain = (tally.residuals[filled] ** 2 / tally.mass[filled, None]).sum()
        last = bool(gain <= tolerance * tally.errors.sum()) or step == most - 1
        atoms = improve(tally, last=last, relocate=False)
        if last:
            break
    return atoms


def improve(tally: Tally, *, last: bool, relocate: bool) -> Floats:
    """Take one Lloyd step. The ``last`` one lands on the means; ``relocate`` escapes local minima."""
    atoms = tally.atoms.copy()
    _move(atoms, tally.table, 1.0 if last or relocate else _STRIDE)
    if relocate and len(atoms) > 2:
        _relocate(atoms, tally.table)
    return atoms


def _thin(points: NDArray[Any], weights: Floats, ranks: Floats, size: float) -> tuple[NDArray[Any], Floats]:
    """Keep about ``size`` points, each with a chance in proportion to its weight, and reweigh them."""
    if size >= len(points):
        return points, weights
    rows = np.flatnonzero(ranks < size)
    return points.take(rows, axis=0), np.maximum(weights[rows], 1 / size)


def _split(points: NDArray[Any], weights: Floats, atoms: Floats) -> list[tuple[NDArray[Any], Floats]]:
    """Cut points into tasks by the work alone, so that sums do not depend on the number of threads."""
    work = len(points) * (len(atoms) + 32) * (atoms.shape[1] + 3)
    enough_to_prune = len(points) / (400 * len(atoms) ** 0.5)
    n_tasks = 2 ** int(np.log2(np.clip(min(work / _WORK_PER_TASK, enough_to_prune), 1, 64)))
    return list(zip(np.array_split(points, n_tasks), np.array_split(weights, n_tasks), strict=True))


def _count(tasks: list[tuple[NDArray[Any], Floats]], workers: Workers | None, search: Search) -> Tally:
    def count(task: tuple[NDArray[Any], Floats]) -> Tally:
        tally = Tally(search)
        tally.add(*task)
        return tally

    if workers is None or len(tasks) == 1:
        total, *others = map(count, tasks)
    else:
        total, *others = workers.map(count, tasks, batch=-(-len(tasks) // workers.n_threads), local=True)
    for other in others:
        total.table += other.table
    return total


@kernel
def _move(atoms: Any, table: Any, stride: float) -> None:
    for atom in range(len(atoms)):
        if table[atom, 0] > 0:
            for marker in range(atoms.shape[1]):
                atoms[atom, marker] += stride * table[atom, 1 + marker] / table[atom, 0]


@kernel
def _relocate(atoms: Any, table: Any) -> None:
    """Merge the atoms that are cheapest to merge, and split the widest ones, while that lowers the error."""
    n_atoms, n_markers = atoms.shape
    gain, axis, reach = np.zeros(n_atoms), np.zeros(n_atoms, np.int64), np.zeros(n_atoms)
    cost, partner = np.zeros(n_atoms), np.zeros(n_atoms, np.int64)
    columns, distances = np.empty((n_markers, n_atoms)), np.empty(n_atoms)
    for atom in range(n_atoms):
        for marker in range(n_markers):
            columns[marker, atom] = atoms[atom, marker]
    for atom in range(n_atoms):
        mass, partner[atom] = table[atom, 0], atom
        if mass == 0:
            continue
        for marker in range(n_markers):
            squares = table[atom, 1 + n_markers + marker]
            # Halving a normal distribution removes 2 / pi of its variance.
            removed = 2 / np.pi * (squares - table[atom, 1 + marker] ** 2 / mass)
            if removed > max(gain[atom], 1e-9 * squares):
                gain[atom], axis[atom], reach[atom] = removed, marker, np.sqrt(removed / mass)
        squared_distances(atoms[atom], columns, distances)
        cost[atom] = np.inf
        for other in range(n_atoms):
            ward = distances[other] * mass * table[other, 0] / (mass + table[other, 0])
            if ward < cost[atom] and other != atom and table[other, 0] > 0:
                cost[atom], partner[atom] = ward, other

    used = np.zeros(n_atoms, np.bool_)
    while True:
        spare = wide = -1
        for atom in range(n_atoms):
            if not (used[atom] or used[partner[atom]]) and (spare < 0 or cost[atom] < cost[spare]):
                spare = atom
        if spare < 0:
            return
        kept = partner[spare]
        used[spare] = used[kept] = True
        for atom in range(n_atoms):
            if not used[atom] and (wide < 0 or gain[atom] > gain[wide]):
                wide = atom
        if wide < 0 or gain[wide] <= _MERGE_DISCOUNT * cost[spare]:
            return
        used[wide] = True
        share = table[spare, 0] / (table[spare, 0] + table[kept, 0]) if kept != spare else 0.0
        for marker in range(n_markers):
            atoms[kept, marker] += share * (atoms[spare, marker] - atoms[kept, marker])
            atoms[spare, marker] = atoms[wide, marker]
        atoms[spare, axis[wide]] -= reach[wide]
        atoms[wide, axis[wide]] += reach[wide]
