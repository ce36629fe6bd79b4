"""Linearized optimal transport: each measure as the displacement that takes a reference to it."""

from functools import partial

import numpy as np

from .parallel import Workers
from .transport import Floats, canonical_order, solve, split


def coordinates(reference: Floats, mass: Floats, points: Floats, weights: Floats, workers: Workers) -> Floats:
    """Give ``sqrt(mass) * (image - reference)`` for each measure, point by point, in one row."""
    parts = split(mass, weights, workers.n_threads)
    tasks = [(points[part], weights[part]) for part in parts]
    rows = np.empty((len(points), reference.size))
    found = workers.map(partial(_coordinates, reference, mass), tasks, label="LOT embedding")
    for part, block in zip(parts, found, strict=True):
        rows[part] = block
    return rows


def displaced(reference: Floats, mass: Floats, row: Floats) -> Floats:
    """Move the reference's points by one row of coordinates. Points without mass stay."""
    root = np.sqrt(mass)[:, None]
    return reference + np.divide(
        row.reshape(reference.shape), root, np.zeros(reference.shape), where=root > 0
    )


def mean_measure(
    atoms: Floats, points: Floats, weights: Floats, shares: Floats, seed: int, workers: Workers
) -> tuple[Floats, Floats]:
    """Quantize the mixture of the measures: on the shared ``atoms``, or if there are none by k-means."""
    weights = weights * shares[:, None]
    if len(atoms):
        mass = np.sort(weights, axis=0).sum(axis=0)
        return np.array(atoms), mass / mass.sum()

    from scipy.spatial import KDTree

    from .kmeans import fit_atoms

    n_atoms, filled = weights.shape[1], weights > 0
    pooled, mass = points[filled], weights[filled]
    order = canonical_order(pooled, mass)
    pooled, mass = pooled[order], mass[order]
    centres = np.unique(pooled, axis=0)
    if len(centres) > n_atoms:
        centres = np.asarray(fit_atoms(pooled, mass, n_atoms, seed, workers), np.float64)
    mass = np.bincount(KDTree(centres).query(pooled)[1], mass, len(centres))
    return centres, mass / mass.sum()


def uniform_points(points: Floats, weights: Floats, count: int, seed: int) -> Floats:
    """Draw points evenly in the bounding box of the measures."""
    filled = points[weights > 0]
    return np.random.default_rng(seed).uniform(
        filled.min(axis=0), filled.max(axis=0), (count, points.shape[2])
    )


def gaussian_points(points: Floats, weights: Floats, count: int, seed: int) -> Floats:
    """Draw points from the normal law with the mean and covariance of the measures' mixture."""
    order = canonical_order(weights, points)
    pooled, mass = points[order].reshape(-1, points.shape[2]), weights[order].ravel()
    mean = np.average(pooled, axis=0, weights=mass)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(pooled.T, aweights=mass, bias=True)))
    # The symmetric root is the one that does not depend on the signs of the eigenvectors.
    root = (axes * np.sqrt(variances.clip(0))) @ axes.T
    return mean + np.random.default_rng(seed).standard_normal((count, len(mean))) @ root


def _coordinates(reference: Floats, mass: Floats, task: tuple[Floats, Floats]) -> Floats:
    shifts = solve(reference, mass, *task, shifts=True).shifts
    return (np.sqrt(mass)[:, None] * shifts).reshape(len(shifts), -1)
