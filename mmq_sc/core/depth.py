"""Put samples of unequal depth (number of cells) on an equal footing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .jit import kernel
from .linear import Codes, Design, Floats, fit_plain, t_test

Counts = NDArray[np.int64]

LEAST_RATIO = 1.2
MANY_CELLS = 10**12


def confounded_pair(n_cells: Counts, groups: Codes, blocks: Codes) -> tuple[int, int] | None:
    """Give the shallowest and the deepest group, if they differ by a fifth or more and beyond chance."""
    logs, sizes = np.log(n_cells), np.bincount(groups)
    order = np.argsort(np.bincount(groups, logs) / sizes, kind="stable")
    shallow, deep = int(order[0]), int(order[-1])
    if shallow == deep:
        return None
    rows = np.isin(groups, (shallow, deep))
    is_deep = (groups[rows] == deep).astype(np.intp)
    design = Design(is_deep[:, None] * 1.0, np.unique(blocks[rows], return_inverse=True)[1], is_deep)
    found = fit_plain(design, logs[rows])
    variance = found.unscaled * (found.residual / np.maximum(found.freedom, 1) + 1e-12)
    pvalue = t_test(found.coefficient, variance, found.freedom).item() * special.comb(len(sizes), 2)
    return (shallow, deep) if pvalue < 0.05 and found.coefficient.item() > np.log(LEAST_RATIO) else None


def common_depth(n_cells: Counts, groups: Codes) -> int:
    """Give a depth that nine in ten samples of every group reach."""
    return int(min(np.quantile(n_cells[groups == g], 0.1, method="lower") for g in np.unique(groups)))


def matched_depths(n_cells: Counts, groups: Codes) -> Counts:
    """Lower each sample's depth so that all groups have the same distribution of depths."""
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    depths = n_cells.copy()
    for rows in members:
        ranked, shares = (
            rows[np.argsort(n_cells[rows], kind="stable")],
            (np.arange(len(rows)) + 0.5) / len(rows),
        )
        quantiles = [np.quantile(n_cells[other], shares, method="inverted_cdf") for other in members]
        depths[ranked] = np.min(quantiles, axis=0)
    return depths


def thin(
    counts: Counts, means: Floats, spread: Floats, depths: Counts, streams: Sequence[np.random.Generator]
) -> tuple[Counts, Floats]:
    """Give the counts and means that each sample might have had with only ``depths`` of its cells.

    Counts are drawn exactly. The cells are gone, so a mean gets the Gaussian noise that dropping them would
    add; ``spread`` is each sample's variance of one marker within an atom.
    """
    fewer, noisier = np.empty_like(counts), np.empty_like(means)
    for row, rng in enumerate(streams):
        fewer[row] = rng.multivariate_hypergeometric(counts[row], depths[row])
        added = 1 / np.maximum(fewer[row], 1) - 1 / np.maximum(counts[row], 1)
        noisier[row] = means[row] + rng.normal(size=means.shape[1:]) * np.sqrt(spread[row] * added)[:, None]
    return fewer, np.where(fewer[:, :, None] > 0, noisier, np.nan)


def thinned_log(counts: Counts, totals: Counts, depths: Counts) -> Floats:
    """Average the log count over all ways to keep ``depths`` of ``totals`` cells; the arrays broadcast.

    The logarithm of a small count is biased, by an amount that depends on the depth. This average has the
    same expectation at any depth from ``depths`` up, as thinning does, yet it uses every cell and no random
    number. The harmonic number ``1 + 1/2 + ... + 1/count`` serves as the logarithm, since it is defined at 0.
    """
    harmonic = special.digamma(np.arange(depths.max(initial=0) + 1) + 1.0) + np.euler_gamma
    return thinned_mean(harmonic, counts, totals, depths)


def thinned_mean(table: Floats, counts: Counts, totals: Counts, depths: Counts) -> Floats:
    """Average ``table[count]`` over all ways to keep ``depths`` of ``totals`` cells; the arrays broadcast."""
    arrays = np.broadcast_arrays(counts, totals, depths)
    flat = (np.array(array, np.float64).ravel() for array in arrays)
    return _hypergeometric_mean(table, *flat).reshape(arrays[0].shape)


def expected_log(share: Floats, depths: Counts) -> Floats:
    """Give the expectation of :func:`thinned_log` in a sample with this true share."""
    return thinned_log(np.rint(share * MANY_CELLS).astype(np.int64), np.array(MANY_CELLS), depths)


@kernel
def _hypergeometric_mean(table: Floats, counts: Floats, totals: Floats, depths: Floats) -> Floats:
    means = np.empty(len(counts))
    for i in range(len(counts)):
        count, others, depth = counts[i], totals[i] - counts[i], depths[i]
        mode = int((depth + 1) * (count + 1) / (totals[i] + 2))
        mass, total = 1.0, table[mode]
        # Probabilities relative to the mode's, outwards until they no longer matter.
        k, chance = mode, 1.0
        while chance > 1e-13 and k < min(count, depth):
            chance *= (count - k) * (depth - k) / ((k + 1) * (others - depth + k + 1))
            k += 1
            mass, total = mass + chance, total + chance * table[k]
        k, chance = mode, 1.0
        while chance > 1e-13 and k > max(0.0, depth - others):
            chance *= k * (others - depth + k) / ((count - k + 1) * (depth - k + 1))
            k -= 1
            mass, total = mass + chance, total + chance * table[k]
        means[i] = total / mass
    return means
