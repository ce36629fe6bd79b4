"""Differential state: a moderated, weighted linear model of each sample's mean of a marker in a unit."""

from typing import NamedTuple

import numpy as np

from .depth import Counts, confounded_pair, matched_depths, thinned_mean
from .linear import Design, Fit, Floats, fit, moderate, select, t_test
from .pooling import pool_sums

# Candidates for a marker's variance between cells over that between samples. The cohort keeps no variances,
# so this ratio is learnt from how much more the means of few cells scatter.
RATIOS = np.geomspace(1, 4096, 7)
# Variances of means differ widely between atoms, so the others count for little.
MOST_PRIOR_FREEDOM = 2.0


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

    origin = means[np.arange(len(means)), used.argmax(axis=1), None]
    means = means - origin
    # A constant marker still differs by rounding, which is nothing to test.
    varies = ((np.abs(means) > 1e-9 * np.abs(origin)) & used[:, :, None]).any(axis=1)
    fits = [fit(design, means, used * counts / (counts + ratio)) for ratio in RATIOS]
    deviance = [(f.freedom * np.log(f.residual + 1e-300) + f.penalty).sum(axis=0) for f in fits]
    chosen = np.argmin(deviance, axis=0)
    best = select(fits, chosen[None])
    best = best._replace(residual=best.residual * varies)

    testable = (sizes.min(axis=1, keepdims=True) >= 2) & (best.freedom > 0) & varies
    effect = np.where(testable, best.coefficient, np.nan)
    pvalue = np.empty_like(effect)
    for marker, own in enumerate(
        zip(*(np.broadcast_to(field, effect.shape).T for field in best), strict=True)
    ):
        pvalue[:, marker] = _test(effect[:, marker], Fit(*own))

    if (depths := _depths_to_match(design, counts.sum(axis=0))) is not None:
        # In a shallow group only samples that are rich in a unit reach min_cells, and their cells may differ.
        # The effect must also hold with the weights that the deep samples would have had at that depth.
        cells, ratio = np.arange(depths.max() + 1), RATIOS[int(np.median(chosen))]
        weights = thinned_mean(
            (cells >= min_cells) * cells / (cells + ratio), counts, counts.sum(axis=0), depths
        )
        even = fit(design, means, used * weights)
        checked = np.where(even.coefficient * effect < 0, 0.0, even.coefficient)
        again = t_test(checked, even.sandwich, even.effective + MOST_PRIOR_FREEDOM)
        pvalue = np.where(again > pvalue, again, pvalue)
    return State(effect, pvalue, np.broadcast_to(sizes.sum(axis=1, keepdims=True), effect.shape))


def _test(effect: Floats, found: Fit) -> Floats:
    """Test one marker. The weights are estimates, so the variance is never less than the residuals show."""
    variance, prior = moderate(
        found.residual / np.maximum(found.freedom, 1), found.freedom, MOST_PRIOR_FREEDOM
    )
    return t_test(effect, np.maximum(variance * found.unscaled, found.sandwich), found.effective + prior)


def _depths_to_match(design: Design, n_cells: Counts) -> Counts | None:
    """Give the depths that would make the groups alike, if they differ. A slope has a low and a high half."""
    tested = design.columns[:, 0]
    halves = (tested > tested.mean()).astype(np.intp)
    return matched_depths(n_cells, halves) if confounded_pair(n_cells, halves, design.blocks) else None
