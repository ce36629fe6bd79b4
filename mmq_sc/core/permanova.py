"""Permutational analysis of variance on distances (Anderson 2001)."""

from typing import NamedTuple

import numpy as np

from .linear import Codes, Floats
from .pooling import pool_sums
from .progress import track

BATCH_VALUES = 1 << 19


class Permanova(NamedTuple):
    """The outcome of one test."""

    statistic: float
    """The pseudo-F."""
    r2: float
    """The groups' share of the sum of squares within blocks."""
    pvalue: float
    null: Floats
    """The pseudo-F of each permutation."""


def group_basis(groups: Codes, blocks: Codes) -> Floats:
    """Give orthonormal columns that span the differences between groups within blocks."""
    indicators = groups == np.arange(groups.max() + 1)[:, None]
    vectors, sizes, _ = np.linalg.svd(_within(indicators * 1.0, blocks).T, full_matrices=False)
    return vectors[:, sizes > 1e-8]


def permanova(
    distances: Floats, basis: Floats, blocks: Codes, n_permutations: int, rng: np.random.Generator
) -> Permanova:
    """Test whether groups differ, by permuting their basis within blocks, which keeps it orthonormal."""
    gram = _within(_within(-0.5 * distances**2, blocks).T, blocks)
    total, explained = np.trace(gram), np.sum(basis * (gram @ basis))
    if total <= 0:
        return Permanova(np.nan, np.nan, 1.0, np.empty(0))

    home = np.argsort(np.argsort(blocks, kind="stable"))
    batch, sums = max(BATCH_VALUES // basis.size, 1), [np.array([explained])]
    with track("Permuting", n_permutations) as advance:
        for start in range(0, n_permutations, batch):
            keys = blocks + rng.random((min(batch, n_permutations - start), len(blocks)))
            shuffled = basis[np.argsort(keys, axis=1)[:, home].T]
            sums.append(np.einsum("spt,spt->p", shuffled, np.tensordot(gram, shuffled, 1)))
            advance(len(keys))
    r2 = np.concatenate(sums) / total
    freedom = len(blocks) - (blocks.max() + 1) - basis.shape[1]
    statistics = r2 / np.maximum(1 - r2, 1e-15) * freedom / basis.shape[1]
    return Permanova(float(statistics[0]), float(r2[0]), float(np.mean(r2 >= r2[0] - 1e-10)), statistics[1:])


def _within(table: Floats, blocks: Codes) -> Floats:
    return table - (pool_sums(table, blocks) / np.bincount(blocks))[:, blocks]
