"""Choose the first atoms among the cells, by greedy k-means++."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

_TRIALS = 3
_GROUP = 64
_STRETCH = 1024
_WORK_PER_CALL = 1 << 28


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
    chosen, luck, costs = np.empty(n_atoms, np.intp), rng.random((n_atoms, _TRIALS)), masses.copy()
    step = max(_WORK_PER_CALL // columns.size, 1)  # between calls, Ctrl-C is heard
    for start in range(0, n_atoms, step):
        stop = min(start + step, n_atoms)
        if (reached := _seed(columns, masses, luck, start, stop, costs, chosen)) < stop:
            return chosen[:reached]
    return chosen


@kernel
def _seed(columns: Any, masses: Any, luck: Any, start: int, stop: int, costs: Any, chosen: Any) -> int:
    n_markers, n_points = columns.shape
    trials, lanes = np.empty((_TRIALS, n_points), np.float32), np.empty(_GROUP)
    points = np.empty(_TRIALS, np.int64)
    for atom in range(start, stop):
        total = _sum_lanes(costs, lanes)
        if total == 0:
            return atom
        for trial in range(_TRIALS):
            points[trial] = _find(costs, lanes, luck[atom, trial] * total)
        # All trials take their turn on a stretch of the points while it is in the cache.
        for first in range(0, n_points, _STRETCH):
            last = min(first + _STRETCH, n_points)
            for trial in range(_TRIALS):
                own = trials[trial, first:last]
                for row in range(len(own)):
                    own[row] = 0
                for marker in range(n_markers):
                    values, value = columns[marker, first:last], columns[marker, points[trial]]
                    for row in range(len(own)):
                        difference = values[row] - value
                        own[row] += difference * difference
        best, least = 0, np.inf
        for trial in range(_TRIALS):
            own = trials[trial]
            for row in range(n_points):
                cost = own[row] * masses[row]
                own[row] = cost if atom == 0 or cost < costs[row] else costs[row]
            remaining = _sum_lanes(own, lanes)
            if remaining < least:
                best, least = trial, remaining
        chosen[atom] = points[best]
        for row in range(n_points):
            costs[row] = trials[best, row]
    return stop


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
