"""Small simulated cohorts for the statistics, laid out from counts so that the truth is known."""

import numpy as np
import pandas as pd

from mmq_sc.data import schema


def from_counts(counts, obs, *, atoms=None, rng=0, shift=0.0):
    """Give each sample means that scatter around the atoms as those of its cells would."""
    rng, (n_samples, n_atoms) = np.random.default_rng(rng), counts.shape
    atoms = np.random.default_rng(0).normal(0, 2, (n_atoms, 2)) if atoms is None else atoms
    n_cells, params = counts.sum(axis=1), {"method": "subsampled"}
    markers = [f"CD{i + 1}" for i in range(atoms.shape[1])]
    model = schema.Model(
        atoms, list(map(str, range(n_atoms))), markers, ["pS6/7"], "[]", params, 25.0, np.inf
    )
    noise = np.sqrt(0.01 + 0.25 / np.maximum(counts, 1))[:, :, None]
    means = (
        np.c_[atoms, np.ones(n_atoms)] + shift + noise * rng.normal(size=(*counts.shape, len(markers) + 1))
    )
    error = 0.25 * len(markers) * (1 - (counts > 0).sum(axis=1) / n_cells)
    means[counts == 0] = np.nan
    rows = schema.Rows(counts / n_cells[:, None], means, n_cells, error + 0.02, error)
    return schema.build(model, rows, pd.DataFrame(obs, index=[f"s{i:04}" for i in range(n_samples)]))


def study(n=8, *, n_atoms=30, depths=(3000, 3000), fold=1.0, spread=0.25, patients=0.0, shift=0.0, rng=0):
    """Give ``n`` samples of "ctrl" and of "stim", whose atoms have ``fold`` times the cells and a shift."""
    rng, stim = np.random.default_rng(rng), np.repeat([False, True], n)
    rates = np.geomspace(1, 0.05, n_atoms) * rng.lognormal(0, spread, (2 * n, n_atoms))
    rates *= np.tile(rng.lognormal(0, patients, (n, n_atoms)), (2, 1))
    rates[stim] *= fold
    counts = rng.multinomial(np.repeat(depths, n), rates / rates.sum(axis=1, keepdims=True))
    obs = {"condition": np.where(stim, "stim", "ctrl"), "patient": np.tile(np.arange(n), 2)}
    return from_counts(counts, obs, rng=rng, shift=stim[:, None, None] * shift)


def folds(changes, n_atoms=30):
    return np.array([changes.get(atom, 1.0) for atom in range(n_atoms)])
