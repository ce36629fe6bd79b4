"""Kernel mean embeddings: coordinates whose distances are the maximum mean discrepancy."""

from collections.abc import Callable
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial.distance import pdist
from threadpoolctl import threadpool_limits

from .parallel import Workers
from .pca import oriented
from .transport import Floats, blocks, canonical_order

Kernel = Callable[[Floats, Floats], Floats]

_MEDIAN_POINTS = 1_000
_TILE_POINTS = 400


def gaussian(x: Floats, y: Floats, bandwidth: float) -> Floats:
    """Give ``exp(-|x - y|^2 / (2 bandwidth^2))`` for every two points."""
    x, y = (x - x[0]) / bandwidth, (y - x[0]) / bandwidth
    left = np.column_stack([x, -0.5 * (x**2).sum(axis=1), np.ones(len(x))])
    right = np.column_stack([y, np.ones(len(y)), -0.5 * (y**2).sum(axis=1)])
    exponents = left @ right.T
    return np.exp(exponents, out=exponents)


def median_distance(points: Floats, weights: Floats) -> float:
    """Give the median distance between two distinct points of the mixture, from an even draw."""
    order = canonical_order(weights, points)
    levels = np.cumsum(weights[order])
    drawn = np.searchsorted(levels, (np.arange(_MEDIAN_POINTS) + 0.5) * levels[-1] / _MEDIAN_POINTS)
    sample, atom = np.divmod(drawn, weights.shape[1])
    distances = pdist(points[order[sample], atom])
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def embed_shared(atoms: Floats, weights: Floats, kernel: Kernel) -> Floats:
    """Embed measures on the same atoms, in at most as many coordinates as there are atoms."""
    with threadpool_limits(1, "blas"):
        return (weights[:, None] @ _root(_checked(kernel, atoms, atoms)))[:, 0]


def embed(points: Floats, weights: Floats, kernel: Kernel, workers: Workers) -> Floats:
    """Embed measures with their own points, in at most as many coordinates as there are measures."""
    order = canonical_order(weights, points)
    points, weights = points[order], weights[order]
    sides = blocks(len(order), max(_TILE_POINTS * len(order) // int(np.count_nonzero(weights)), 1))
    packed = [_pack(points[side], weights[side]) for side in sides]
    tiles = list(combinations_with_replacement(range(len(sides)), 2))
    gram = np.empty((len(order), len(order)))
    with threadpool_limits(1, "blas"):
        products = workers.map(partial(_products, kernel, packed), tiles, label="Kernel means", batch=16)
        for (a, b), tile in zip(tiles, products, strict=True):
            gram[sides[a], sides[b]], gram[sides[b], sides[a]] = tile, tile.T
        return _root(gram)[np.argsort(order)]


def _pack(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Give the points that have mass, and a matrix that averages over each measure's."""
    sample, atom = np.nonzero(weights)
    averages = np.zeros((len(weights), len(sample)))
    averages[sample, np.arange(len(sample))] = weights[sample, atom]
    return points[sample, atom], averages


def _products(kernel: Kernel, packed: list[tuple[Floats, Floats]], tile: tuple[int, int]) -> Floats:
    (x, left), (y, right) = packed[tile[0]], packed[tile[1]]
    return left @ _checked(kernel, x, y) @ right.T


def _checked(kernel: Kernel, x: Floats, y: Floats) -> Floats:
    values = np.asarray(kernel(x, y), np.float64)
    if values.shape != (len(x), len(y)):
        raise ValueError(
            f"kernel(x, y) must give a value for every two rows, here shape {(len(x), len(y))}, "
            f"not {values.shape}"
        )
    return values


def _root(gram: Floats) -> Floats:
    """Give rows whose inner products are ``gram``."""
    if not np.isfinite(gram).all():
        raise ValueError("The kernel gave NaN or Inf; choose another kernel or bandwidth")
    values, vectors = np.linalg.eigh(gram)
    if values[0] < -1e-6 * values[-1]:
        raise ValueError("This kernel is not positive definite, so it has no embedding; try 'gaussian'")
    kept = max(np.count_nonzero(values > 1e-16 * values[-1]), 1)
    return oriented(vectors.T[::-1][:kept]).T * np.sqrt(values[::-1][:kept])
