"""Wasserstein distances between all pairs of measures, and what they say of the cells behind them."""

from itertools import combinations_with_replacement
from math import isqrt

import numpy as np

from .parallel import Workers
from .transport import Floats, blocks, canonical_order, problems_per_task, solve


def wasserstein(points: Floats, weights: Floats, workers: Workers) -> Floats:
    """Give the 2-Wasserstein distance (not squared) between every two measures."""
    # Which of two measures is the source changes the last digits, so their content decides it.
    order = canonical_order(weights, points)
    points, weights = points[order], weights[order]
    sides = blocks(
        len(order), isqrt(problems_per_task(weights, weights, len(order) ** 2, 8 * workers.n_threads))
    )
    tiles = list(combinations_with_replacement(sides, 2))
    tasks = [(points[a], weights[a], points[b], weights[b], a == b) for a, b in tiles]
    distances = np.zeros((len(order), len(order)))
    for (a, b), tile in zip(tiles, workers.map(_tile, tasks, label="Wasserstein distances"), strict=True):
        distances[np.ix_(order[a], order[b])] = tile
        distances[np.ix_(order[b], order[a])] = tile.T
    return distances


def cell_bounds(means: Floats, weights: Floats, errors: Floats, workers: Workers) -> tuple[Floats, Floats]:
    """Bound the distance between the cells of every two samples from below and from above.

    ``means`` are each sample's own means in its atoms (anything where the weight is 0), and ``errors`` its
    cells' mean squared distance to them.
    """
    from scipy.spatial.distance import cdist

    means = np.where(weights[:, :, None] > 0, means, 0.0)
    distances = wasserstein(means, weights, workers)
    centres, radii = (weights[:, :, None] * means).sum(axis=1), np.sqrt(errors)
    upper = np.sqrt(distances**2 + np.add.outer(errors, errors))
    np.fill_diagonal(upper, 0.0)
    lower = np.maximum(distances - np.add.outer(radii, radii), cdist(centres, centres))
    return np.minimum(lower, upper), upper


def _tile(task: tuple[Floats, Floats, Floats, Floats, bool]) -> Floats:
    sources, masses, points, weights, on_diagonal = task
    costs = np.zeros((len(sources), len(points)))
    for row, (source, mass) in enumerate(zip(sources, masses, strict=True)):
        first = row + 1 if on_diagonal else 0
        costs[row, first:] = solve(source, mass, points[first:], weights[first:]).cost
    return np.sqrt(costs + costs.T if on_diagonal else costs)
