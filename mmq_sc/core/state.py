"""Differential state: a moderated, weighted linear model of each sample's mean of a marker in a unit."""

from typing import NamedTuple

import numpy as np

from .depth import Counts
from .linear import Design, Floats, choose, fit, moderate, t_test
from .pooling import pool_sums

# Candidates for a marker's variance between cells over that between samples. The cohort keeps no variances,
# so this ratio is learnt from how much more the means of few cells scatter.
RATIOS = np.geomspace(1, 4096, 7)


class State(NamedTuple):
    """Each array is units by markers, and NaN where there is no test."""

    effect: Floats
    pvalue: Floats
    n_samples: Counts


def compare_means(design: Design, means: Floats, counts: Counts, min_cells: int) -> State:
    """Test whether ``means``, units by samples by markers, follow the design."""
    used = counts >= min_cells
    used &= pool_sums(used.astype(np.intp), design.blocks)[:, design.blocks] > 1
    sizes = pool_sums(used.astype(np.intp), design.groups)

    # Measuring from one sample's value makes a constant marker exactly 0, and so untestable.
    means = means - means[np.arange(len(means)), used.argmax(axis=1), None]
    fits = []
    for ratio in RATIOS:
        weights = used * counts / (counts + ratio)
        typical = weights.sum(axis=1, keepdims=True) / np.maximum(used.sum(axis=1, keepdims=True), 1)
        fits.append(fit(design, means, weights / np.where(typical > 0, typical, 1.0)))
    tiny = np.finfo(np.float64).tiny
    best, _ = choose(fits, np.stack([f.freedom * np.log(f.residual + tiny) + f.penalty for f in fits]))

    varies = ((means != 0) & used[:, :, None]).any(axis=1)
    testable = (sizes.min(axis=1, keepdims=True) >= 2) & (best.freedom > 0) & varies
    variances = best.residual / np.maximum(best.freedom, 1)
    variance, freedom = np.stack(list(map(moderate, variances.T, best.freedom.T)), axis=2)
    effect = np.where(testable, best.coefficient, np.nan)
    n_samples = np.broadcast_to(sizes.sum(axis=1, keepdims=True), effect.shape)
    return State(effect, t_test(effect, variance * best.unscaled, freedom), n_samples)
