"""Differential abundance: a moderated, weighted linear model of log counts at a common depth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .depth import Counts, common_depth, expected_log, thinned_log
from .linear import Codes, Design, Fit, Floats, fit, moderate, select, t_test

LEAST_CELLS = 10
# Atoms of one population vary together, so the others say less about an atom's variance than they seem to.
MOST_PRIOR_FREEDOM = 8.0
# Thinning on to about this many cells makes the scale linear far below a unit's mean share, so that a sample
# that all but lacks the unit is no outlier.
TYPICAL_COUNT = 3
# Candidates for the variance of the log share between samples, beyond that of counting.
DISPERSIONS = np.r_[0.0, np.geomspace(1e-3, 4, 13)]
# The share of units that must move together to be taken as the unchanged background. A majority that rises
# may well be one large population that expands, so it has to be clearer.
MAJORITY_FALLING, MAJORITY_RISING = 0.6, 0.8


class Abundance(NamedTuple):
    """A value for each unit, and NaN where there is no test."""

    effect: Floats
    """The log2 fold change of the unit's share of the cells."""
    pvalue: Floats
    error: Floats
    """The standard error of the effect, for small effects."""


def compare_shares(design: Design, counts: Counts, totals: Counts) -> Abundance:
    """Test whether ``counts / totals``, units by samples, follows the design."""
    totals = np.broadcast_to(totals, counts.shape)
    testable = np.minimum(counts.sum(axis=1), (totals - counts).sum(axis=1)) >= LEAST_CELLS
    results = np.full((len(Abundance._fields), len(counts)), np.nan)
    if testable.any():
        results[:, testable] = _compare(design, counts[testable], np.maximum(totals[testable], 1))
    return Abundance(*results)


def _compare(design: Design, counts: Counts, totals: Counts) -> Abundance:
    # Deep samples know the share better, but only up to the variation between samples.
    trust = totals / (totals + totals.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True))
    share = np.average(counts / totals, axis=1, weights=trust, keepdims=True)
    depth = np.minimum(np.ceil(TYPICAL_COUNT / share), common_depth(totals.min(axis=0), design.groups))
    depth = depth.astype(np.int64)
    logs = _log_ratios(counts, totals, share, depth)

    variances = (1 - share) / (totals * share) + DISPERSIONS[:, None, None] * (1 - share) ** 2
    fits = [fit(design, logs[:, :, None], 1 / variance) for variance in variances]
    units, chosen = (
        np.arange(len(counts)),
        _likely(np.stack([(f.residual + f.penalty).ravel() for f in fits])),
    )
    best = Fit(*map(np.ravel, select(fits, chosen[:, None])))
    coefficient = best.coefficient
    # Residuals are moderated as multiples of what the cohort's typical dispersion would give.
    precision = (1 / variances).mean(axis=2)
    scale = precision[int(np.median(chosen))] / precision[chosen, units]
    factor, prior = moderate(scale * best.residual / best.freedom, best.freedom, MOST_PRIOR_FREEDOM)
    variance, counting = np.maximum(best.unscaled * factor / scale, best.sandwich), fits[0].unscaled.ravel()
    # However alike the samples happen to be, counting noise remains, and its variance is known.
    pvalue = np.fmax(
        t_test(coefficient, variance, best.effective + prior), t_test(coefficient, counting, np.inf)
    )

    effect = coefficient
    if design.groups.any():
        at_reference = logs - np.outer(coefficient, design.groups)
        baseline = np.average(at_reference, axis=1, weights=1 / variances[chosen, units])
        levels = np.column_stack([baseline, baseline + coefficient])
        shares = _shares(levels, share, depth, least=0.5 / totals.sum(axis=1, keepdims=True))
        effect = np.log(shares[:, 1] / shares[:, 0])
    return Abundance(effect / np.log(2), pvalue, np.sqrt(np.maximum(variance, counting)) / np.log(2))


def _likely(deviance: Floats) -> Codes:
    """Pick each unit's place on a grid, from -2 log likelihood at grid points by units.

    A unit's few samples say little, so the other units act as its prior, and the posterior mean is taken.
    """
    likelihood = np.exp((deviance.min(axis=0) - deviance) / 2)
    prior = np.ones((len(deviance), 1))
    for _ in range(20):
        posterior = likelihood * prior
        posterior /= posterior.sum(axis=0)
        prior = posterior.sum(axis=1, keepdims=True) + 1 / len(deviance)
    return np.rint(np.arange(len(deviance)) @ posterior).astype(np.intp)


def _log_ratios(counts: Counts, totals: Counts, share: Floats, depth: Counts) -> Floats:
    """Put counts on a scale that is the log of the share over the mean ``share``, near that mean."""
    depths = np.minimum(totals, depth)
    centre = np.repeat(expected_log(share, depth), counts.shape[1], axis=1)
    short = depths < depth
    centre[short] = expected_log(np.broadcast_to(share, short.shape)[short], depths[short])
    return (thinned_log(counts, totals, depths) - centre) / _slope(share, depths)


def _slope(share: Floats, depths: Counts) -> Floats:
    """Differentiate the expected log count by the log share."""
    return 1 - (1 - share) ** depths


def _shares(levels: Floats, share: Floats, depth: Counts, least: Floats) -> Floats:
    """Undo :func:`_log_ratios` by bisection, so that large fold changes are not understated."""
    target = expected_log(share, depth) + levels * _slope(share, depth)
    low, high = least, np.ones_like(levels)
    for _ in range(36):
        middle = np.sqrt(low * high)
        below = expected_log(middle, depth) < target
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return high


def discount_composition(design: Design, counts: Counts, plain: Abundance) -> Floats:
    """Give p-values that do not credit a unit with a change that others forced on it.

    Shares add up to 1, so all fall when one population expands. Where most units move together, they are
    taken as an unchanged background, and a unit must change both in its share and against that background.
    """
    background = _background(plain.effect, plain.error)
    cells = counts[background].sum(axis=0)
    moved = compare_shares(design, cells[None], counts.sum(axis=0))
    majority = MAJORITY_RISING if moved.effect[0] > 0 else MAJORITY_FALLING
    if not moved.pvalue[0] < 0.05 or background.sum() < majority * np.isfinite(plain.pvalue).sum():
        return plain.pvalue
    relative = compare_shares(design, counts, cells + counts * ~background[:, None])
    return np.maximum(plain.pvalue, np.where(relative.effect * plain.effect > 0, relative.pvalue, 1.0))


def _background(effect: Floats, error: Floats) -> NDArray[np.bool_]:
    """Mark the units whose effect agrees with that of the most closely packed half, if they move as one."""
    ordered = np.sort(effect[np.isfinite(effect)])
    if len(ordered) < 3:
        return np.zeros(len(effect), bool)
    half = len(ordered) // 2
    start = np.argmin(ordered[half:] - ordered[:-half])
    centre = np.median(ordered[start : start + half + 1])
    scores = (effect - centre) / error
    agree = np.abs(scores) < 2.5
    # Noisy effects of all sizes would agree too, but they scatter by more than their errors.
    allowed = max(1.5, (centre / np.median(error[agree])) ** 2 / 4) if agree.any() else 0.0
    return agree & ((scores[agree] ** 2).sum() < allowed * agree.sum())
