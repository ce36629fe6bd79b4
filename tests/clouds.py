"""Small simulated inputs, and plain references that share no code with the package."""

import anndata as ad
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

MARKERS = ["CD3", "CD4", "CD16/56", "HLA-DR"]


def clouds(n_samples=6, n_cells=300, seed=0):
    """Samples of float32 cells that mix five blobs in their own proportions."""
    rng = np.random.default_rng(seed)
    centres = 3 * np.random.default_rng(0).normal(size=(5, len(MARKERS)))
    samples = {}
    for index in range(n_samples):
        blobs = rng.choice(5, n_cells + 17 * index, p=rng.dirichlet(np.full(5, 3)))
        values = centres[blobs] + rng.normal(size=(len(blobs), len(MARKERS))) + 0.2 * rng.normal()
        samples[f"s{index}"] = pd.DataFrame(values.astype(np.float32), columns=MARKERS)
    return samples


def as_anndata(frame, **obs):
    cells = pd.DataFrame(obs, index=np.arange(len(frame)).astype(str))
    return ad.AnnData(frame.to_numpy(copy=True), obs=cells, var=pd.DataFrame(index=frame.columns))


def joined(samples, shuffle=False):
    """One AnnData; shuffled, the samples are interleaved but each keeps the order of its cells."""
    owners = np.repeat(list(samples), [len(frame) for frame in samples.values()])
    if shuffle:
        owners = np.random.default_rng(1).permutation(owners)
    values = np.empty((len(owners), len(MARKERS)), np.float32)
    for name, frame in samples.items():
        values[owners == name] = frame
    return as_anndata(pd.DataFrame(values, columns=MARKERS), sample=pd.Categorical(owners))


def brute_force(cells, atoms):
    distances = cdist(np.asarray(cells, float), np.asarray(atoms, float), "sqeuclidean")
    return distances.argmin(axis=1), distances.min(axis=1)


def assert_same_cohort(first, second):
    """Every number is identical, whatever the order of the samples."""
    second = second[first.obs_names]
    np.testing.assert_array_equal(first.uns["mmq"]["atoms"], second.uns["mmq"]["atoms"])
    assert first.uns["mmq"]["kappa"] == second.uns["mmq"]["kappa"]
    for key in ("mmq_weights", "mmq_means"):
        np.testing.assert_array_equal(first.obsm[key], second.obsm[key])
    for key in ("mmq_n_cells", "mmq_error", "mmq_local_error"):
        np.testing.assert_array_equal(first.obs[key], second.obs[key])
