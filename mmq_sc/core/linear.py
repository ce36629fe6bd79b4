"""Weighted linear models for many atoms at once, with variances moderated across them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from .pooling import pool_sums

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

CHUNK_VALUES = 1 << 18


class Design(NamedTuple):
    """What is known of each sample in a comparison."""

    columns: Floats
    """Samples by terms, each of about unit spread. The first is tested; there is no intercept."""
    blocks: Codes
    """Each block, such as a patient, has an intercept of its own."""
    groups: Codes
    """0 for the reference and 1 for the other group; all 0 for a continuous variable."""


class Fit(NamedTuple):
    """Least squares for the tested term. Each array is units (atoms or populations) by responses, or by 1."""

    coefficient: Floats
    """NaN where the samples with weight do not determine it."""
    unscaled: Floats
    """The coefficient's variance if the weights were exact inverse variances."""
    residual: Floats
    """The weighted sum of squared residuals."""
    freedom: Floats
    penalty: Floats
    """The part of -2 log restricted likelihood that depends on the weights alone."""
    sandwich: Floats
    """The coefficient's variance from the residuals themselves (HC2), which does not trust the weights."""
    effective: Floats
    """Its degrees of freedom, which are few if a few samples decide the coefficient."""


def fit(design: Design, values: Floats, weights: Floats) -> Fit:
    """Regress units by samples by responses on the design. Values of weight 0 are left out, even NaN."""
    step = max(CHUNK_VALUES // (values.shape[1] * (values.shape[2] + design.columns.shape[1])), 1)
    parts = [_fit(design, values[i : i + step], weights[i : i + step]) for i in range(0, len(values), step)]
    return Fit(*map(np.concatenate, zip(*parts, strict=True)))


def fit_plain(design: Design, values: Floats) -> Fit:
    """Regress one value per sample, without weights."""
    return fit(design, values[None, :, None], np.ones((1, len(values))))


def _fit(design: Design, values: Floats, weights: Floats) -> Fit:
    used = weights > 0
    totals = pool_sums(weights, design.blocks)
    divisors = np.where(totals > 0, totals, 1.0)

    def within_blocks(table: Floats) -> Floats:
        # Taking out block means equals a column per block, and stays cheap with hundreds of patients.
        means = pool_sums(table * weights[:, :, None], design.blocks) / divisors[:, :, None]
        return (table - means[:, design.blocks]) * np.sqrt(weights)[:, :, None]

    x, y = within_blocks(design.columns[None]), within_blocks(np.where(used[:, :, None], values, 0.0))
    eigenvalues, vectors = np.linalg.eigh(x.mT @ x)
    kept = eigenvalues > 1e-11 * totals.sum(axis=1, keepdims=True)
    eigenvalues, vectors = np.where(kept, eigenvalues, 1.0), vectors * kept[:, None]
    inverse = (vectors / eigenvalues[:, None]) @ vectors.mT
    coefficient = inverse @ (x.mT @ y)
    y -= x @ coefficient
    determined = (vectors[:, 0] ** 2).sum(axis=1, keepdims=True) > 1 - 1e-6
    freedom = used.sum(axis=1) - (totals > 0).sum(axis=1) - kept.sum(axis=1)
    penalty = np.log(eigenvalues).sum(axis=1) + np.log(divisors).sum(axis=1)
    penalty -= np.log(np.where(used, weights, 1.0)).sum(axis=1)
    y **= 2
    solved = x @ inverse
    pulls = solved[:, :, 0] ** 2
    leverage = weights / divisors[:, design.blocks] + (solved * x).sum(axis=2)
    n_effective = pulls.sum(axis=1) ** 2 / np.maximum((pulls**2).sum(axis=1), 1e-300)
    return Fit(
        np.where(determined, coefficient[:, 0], np.nan),
        np.where(determined, inverse[:, 0, :1], np.nan),
        y.sum(axis=1),
        freedom[:, None].astype(np.float64),
        penalty[:, None],
        ((pulls / np.maximum(1 - leverage, 1e-9))[:, None] @ y)[:, 0],
        (n_effective * freedom / np.maximum(used.sum(axis=1), 1))[:, None],
    )


def select(fits: list[Fit], chosen: Codes) -> Fit:
    """Take each result from the fit that ``chosen`` numbers; it broadcasts to units by responses."""
    fields = (np.stack(field) for field in zip(*fits, strict=True))
    return Fit(*(np.take_along_axis(field, chosen[None], axis=0)[0] for field in fields))


def moderate(variance: Floats, freedom: Floats, most: float) -> tuple[Floats, float]:
    """Shrink variances towards a common value, and give the degrees of freedom gained, up to ``most``.

    This is limma's empirical Bayes rule (Smyth 2004): a scaled F distribution is fitted to the variances by
    the moments of their logarithms. The prior never counts for more than the other variances can tell.
    """
    known = (freedom > 0) & (variance > 0)
    if known.sum() < 3:
        return variance, 0.0
    half = freedom[known] / 2
    logs = np.log(variance[known]) - special.digamma(half) + np.log(half)
    excess = logs.var(ddof=1) - special.polygamma(1, half).mean()
    prior = min(most, known.sum() - 1.0)
    if excess > special.zeta(2, prior / 2):  # zeta(2, x) is the trigamma function
        prior = 2 * optimize.brentq(lambda x: special.zeta(2, x) - excess, 1e-6, prior / 2)
    common = np.exp(logs.mean() + special.digamma(prior / 2) - np.log(prior / 2))
    return (prior * common + freedom * variance) / (prior + freedom), prior


def t_test(coefficient: Floats, variance: Floats, freedom: Floats | float) -> Floats:
    """Give the two-sided p-value; NaN where there is no variance to judge by."""
    return 2 * special.stdtr(
        freedom, -np.abs(coefficient) / np.sqrt(np.where(variance > 0, variance, np.nan))
    )
