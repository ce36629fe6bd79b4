"""Choose the first atoms among the cells, by greedy k-means++."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

_TRIALS = 3
_GROUP = 64


def seed_atoms(
    points: NDArray[Any], weights: NDArray[Any], n_atoms: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Give the rows of ``n_atoms`` well-spread points, or of all distinct points if there are fewer."""
    # Each sum runs down one lane of a group, so the choice is the same for any vector width.
    n_groups = -(-len(points) // _GROUP)
    centred = np.subtract(points.T, points[:1].T, dtype=np.float64, order="C")
    columns, masses = (
        np.zeros((points.shape[1], n_groups * _GROUP), np.float32),
        np.zeros(n_groups * _GROUP, np.float32),
    )
    columns[:, : len(points)] = centred / (np.abs(centred).max() or 1.0)
    masses[: len(points)] = weights / weights.max()
    chosen = np.empty(n_atoms, np.intp)
    return chosen[: _seed(columns, masses, rng.random((n_atoms, _TRIALS)), chosen)]


@kernel
def _seed(columns: Any, masses: Any, luck: Any, chosen: Any) -> int:
    n_markers, n_points = columns.shape
    costs, trial, best = masses.copy(), np.empty(n_points, np.float32), np.empty(n_points, np.float32)
    lanes, best_lanes = np.empty(_GROUP), np.empty(_GROUP)
    total = _sum_lanes(costs, lanes)
    for atom in range(len(chosen)):
        if total == 0:
            return atom
        least = np.inf
        for target in luck[atom]:
            point = _find(costs, lanes, target * total)
            for row in range(n_points):
                trial[row] = 0
            for marker in range(n_markers):
                value = columns[marker, point]
                for row in range(n_points):
                    difference = columns[marker, row] - value
                    trial[row] += difference * difference
            for row in range(n_points):
                cost = trial[row] * masses[row]
                trial[row] = cost if atom == 0 or cost < costs[row] else costs[row]
            remaining = _sum_lanes(trial, best_lanes)
            if remaining < least:
                least, chosen[atom] = remaining, point
                best, trial = trial, best
        costs, best = best, costs
        total = _sum_lanes(costs, lanes)
    return len(chosen)


@kernel
def _sum_lanes(costs: Any, lanes: Any) -> float:
    for lane in range(_GROUP):
        lanes[lane] = 0
    for start in range(0, len(costs), _GROUP):
        for lane in range(_GROUP):
            lanes[lane] += costs[np.uint64(start + lane)]
    total = 0.0
    for lane in range(_GROUP):
        total += lanes[lane]
    return total


@kernel
def _find(costs: Any, lanes: Any, target: float) -> int:
    """Find the point at which the running sum of costs passes ``target``; never one without cost."""
    found = 0
    for lane in range(_GROUP):
        if lanes[lane] > 0:
            found = lane
            if target < lanes[lane]:
                break
            target -= lanes[lane]
    for row in range(found, len(costs), _GROUP):
        if costs[row] > 0:
            found = row
            target -= costs[row]
            if target < 0:
                break
    return found
