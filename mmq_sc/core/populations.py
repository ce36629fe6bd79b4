"""Merge atoms by hierarchical clustering, and find the markers that tell the clusters apart."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from .linear import Codes, Floats
from .pooling import pool_sums

MOST_POPULATIONS = 30
LARGEST_SHARE = 0.7
LEAST_RANGE = 0.1


def cluster_atoms(atoms: Floats, weights: Floats, n_clusters: int | None) -> Codes:
    """Cut Ward's tree of the atoms, by default where the silhouette is best. The heaviest cluster is 0."""
    if len(atoms) < 2:
        return np.zeros(len(atoms), np.intp)
    distances = pdist(atoms)
    tree = hierarchy.linkage(distances, "ward")
    tree[:, 2] = np.arange(1, len(tree) + 1)  # tied heights would give fewer clusters than asked for

    def cut(count: int) -> Codes:
        return hierarchy.fcluster(tree, len(atoms) - count + 0.5, "distance").astype(np.intp) - 1

    if n_clusters is None:
        square, counts = squareform(distances), range(2, max(min(MOST_POPULATIONS, len(atoms) - 1), 2) + 1)
        scores = np.array([_silhouette(square, cut(count)) for count in counts])
        # Setting a few outlying atoms apart from all the rest scores well, and is of no use.
        lumped = np.array([np.bincount(cut(count), weights).max() > LARGEST_SHARE for count in counts])
        scores[lumped & ~lumped.all()] = -np.inf
        # The best score often goes to one coarse split, and merging by hand is easier than splitting.
        n_clusters = counts[np.flatnonzero(scores >= scores.max() - 0.05)[-1]]
    clusters = cut(n_clusters)
    return np.argsort(np.argsort(-np.bincount(clusters, weights).round(12), kind="stable"))[clusters]


def _silhouette(distances: Floats, clusters: Codes) -> float:
    sizes, own = np.bincount(clusters), (np.arange(len(clusters)), clusters)
    means = pool_sums(distances, clusters) / sizes
    within = means[own] * (sizes / np.maximum(sizes - 1, 1))[clusters]
    means[own] = np.inf
    nearest = means.min(axis=1)
    return float(
        np.mean((nearest - within) / np.maximum(nearest, within).clip(1e-300) * (sizes[clusters] > 1))
    )


def signatures(atoms: Floats, weights: Floats, clusters: Codes) -> list[list[tuple[int, bool]]]:
    """Give each cluster a few markers, each with whether it is high, that set it apart from all the others.

    The first is its most outstanding high marker. Each next one best separates it from the nearest cluster
    that the markers so far do not.
    """
    # A marker that hardly varies, such as CD8 in gated CD8 T cells, has no negative side to be named by.
    ranges = np.ptp(atoms, axis=0)
    varied = np.flatnonzero(ranges >= LEAST_RANGE * np.median(ranges))
    atoms, weights = atoms[:, varied], weights.clip(1e-12)
    centres = (pool_sums(atoms.T * weights, clusters) / np.bincount(clusters, weights)).T
    is_high = centres > [_threshold(values, weights) for values in atoms.T]
    found = []
    for cluster, centre in enumerate(centres):
        standing = centre - centres.mean(axis=0)
        order = np.lexsort((-np.abs(standing), ~is_high[cluster]))
        chosen = list(order[:2])
        for other in np.argsort(np.linalg.norm(centres - centre, axis=1), kind="stable"):
            differs = is_high[other] != is_high[cluster]
            if len(chosen) < 4 and differs.any() and not differs[chosen].any():
                chosen.append(np.argmax(differs * np.abs(centres[other] - centre)))
        chosen.sort(key=lambda marker: not is_high[cluster, marker])
        found.append([(int(varied[marker]), bool(is_high[cluster, marker])) for marker in chosen])
    return found


def _threshold(values: Floats, weights: Floats) -> float:
    """Split a marker's values into low and high where the two differ most (Otsu's rule)."""
    order = np.argsort(values, kind="stable")
    values, weights = values[order], weights[order] / weights.sum()
    below, moment = np.cumsum(weights)[:-1], np.cumsum(weights * (values - weights @ values))[:-1]
    split = np.argmax(moment**2 / (below * (1 - below)).clip(1e-12)) if len(below) else 0
    return float(values[split : split + 2].mean())
