"""Shrinkage LDA that stays quick when coordinates outnumber samples, and the splits that score it."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from .linear import Codes, Floats

ATTEMPTS = 200


def shrinkage_lda(train: Floats, classes: Codes, test: Floats) -> Floats:
    """Give each test row's score for each class, numbered from 0; the highest wins.

    This is scikit-learn's ``LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")``: each class's
    covariance is shrunk towards its diagonal by the Ledoit-Wolf rule. Their pool is a diagonal plus a matrix
    of rank below the number of rows, so Woodbury's identity solves it without forming it.
    """
    sizes = np.bincount(classes)
    priors = sizes / len(train)
    rows = train[np.argsort(classes, kind="stable")]
    means, diagonal = np.empty((len(sizes), train.shape[1])), np.zeros(train.shape[1])
    factors, spread = [], np.zeros(train.shape[1])
    for k, block in enumerate(np.split(rows, np.cumsum(sizes)[:-1])):
        means[k] = block.mean(axis=0)
        block -= means[k]
        variance = np.einsum("ij,ij->j", block, block) / len(block)
        varies = variance > (len(block) * np.finfo(np.float64).eps * means[k]) ** 2
        scale = np.where(varies, variance, 1.0)
        shrinkage = _ledoit_wolf(block / np.sqrt(scale))
        diagonal += priors[k] * shrinkage * varies.mean() * scale
        spread += priors[k] * variance
        factors.append(np.sqrt((1 - shrinkage) / len(train)))
    centre = priors @ means
    means -= centre
    # Classes of one or two rows get no shrinkage, which would leave the covariance singular.
    spread += priors @ means**2
    root = np.sqrt(np.maximum(diagonal, 1e-9 * spread + 1e-12 * (spread.mean() or 1.0)))
    rows /= root
    rows *= np.repeat(factors, sizes)[:, None]
    targets = (means / root).T
    if len(rows) < rows.shape[1]:
        solved = targets - rows.T @ _solve_ridge(rows @ rows.T, rows @ targets)
    else:
        solved = _solve_ridge(rows.T @ rows, targets)
    coefficients = solved / root[:, None]
    return (test - centre) @ coefficients - 0.5 * (targets * solved).sum(axis=0) + np.log(priors)


def _solve_ridge(gram: Floats, targets: Floats) -> Floats:
    gram[np.diag_indices_from(gram)] += 1
    # numpy's factorization releases the GIL, so that splits run side by side.
    return linalg.cho_solve((np.linalg.cholesky(gram).T, False), targets, check_finite=False)


def _ledoit_wolf(rows: Floats) -> float:
    """Give the share by which to shrink the covariance of centred rows."""
    n_rows, n_columns = rows.shape
    gram = rows @ rows.T if n_rows < n_columns else rows.T @ rows
    lengths, squares = np.einsum("ij,ij->i", rows, rows), np.vdot(gram, gram) / n_rows**2
    distance = squares - lengths.mean() ** 2 / n_columns
    noise = ((lengths**2).mean() - squares) / n_rows
    return float(np.clip(noise / distance, 0, 1)) if distance > 0 else 0.0


def stratified_splits(
    classes: Codes, units: Codes, n_splits: int, test_size: float, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Mark the test samples of each split. Samples of one unit, such as a patient, stay together.

    Units are stratified by the rarest class that they hold, and every class is left something to train on.
    """
    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    strata = np.full(units.max() + 1, len(rarity))
    np.minimum.at(strata, units, rarity[classes])
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    splits = []
    for _ in range(ATTEMPTS * n_splits):
        held = np.zeros(len(strata), bool)
        for own in members:
            size = np.clip(round(test_size * len(own)), 1, len(own) - 1)
            held[rng.permutation(own)[: size if len(own) > 1 else int(rng.random() < test_size)]] = True
        if held.any() and len(np.unique(classes[~held[units]])) == len(rarity):
            splits.append(held[units])
        if len(splits) == n_splits:
            return np.array(splits)
    raise ValueError(
        "No split leaves every class something to train on; lower test_size, or merge rare classes"
    )
