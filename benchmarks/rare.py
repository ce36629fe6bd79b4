"""How well a planted rare population is recovered: python benchmarks/rare.py."""

from pathlib import Path

import numpy as np
from flowsom.models import SOMEstimator
from sklearn.cluster import KMeans
from speed_quantize import Clouds, draw, simulated

import mmq_sc as mmq

SHARE, SEEDS = 0.0002, range(3)


def plant(clouds: Clouds, seed: int) -> tuple[Clouds, np.ndarray]:
    """Replace a few cells of a fifth of the samples by a phenotype that is clear of the others."""
    rng, cells = np.random.default_rng(seed), np.concatenate(clouds)[::5]
    low, high = np.quantile(cells, [0.25, 0.99], axis=0)
    phenotypes = np.where(rng.random((20, len(low))) < 0.5, low, high)
    centre = max(phenotypes, key=lambda point: np.linalg.norm(cells - point, axis=1).min())
    planted, truth = [], []
    for index, x in enumerate(clouds):
        n = max(round(SHARE * len(x)), 10) if index % 5 == 2 else 0
        planted.append(np.vstack([rng.normal(centre, 0.3, (n, len(centre))).astype(x.dtype), x[n:]]))
        truth.append(np.arange(len(x)) < n)
    return planted, np.concatenate(truth)


def f1(clouds: Clouds, truth: np.ndarray, atoms: np.ndarray) -> float:
    cohort = mmq.tl.quantize(clouds, atoms=atoms)
    labels = np.concatenate(
        [mmq.get.labels(clouds, cohort, name)["atom"].cat.codes for name in cohort.obs_names]
    )
    found = (2 * np.bincount(labels, truth) > np.bincount(labels))[labels]
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


METHODS = {
    "`n_atoms=100, n_rare=20`": lambda x, seed: mmq.tl.quantize(x, 100, n_rare=20, rng=seed).uns["mmq"][
        "atoms"
    ],
    "`n_atoms=120`": lambda x, seed: mmq.tl.quantize(x, 120, rng=seed).uns["mmq"]["atoms"],
    "scikit-learn k-means": lambda x, seed: KMeans(120, random_state=seed).fit(draw(x, 120)).cluster_centers_,
    "FlowSOM": lambda x, seed: SOMEstimator(xdim=11, ydim=11, seed=seed).fit(draw(x, 120)).codes,
}

if __name__ == "__main__":
    bcr_xl = mmq.datasets.bcr_xl()
    cohorts = {
        "Simulated, 30 samples of 100,000 cells": simulated(30, 100_000),
        "BCR-XL with simulated cells spiked in": [
            adata[:, bcr_xl.markers].X.copy() for adata in bcr_xl.values()
        ],
    }
    lines = [f"| F1 | {' | '.join(METHODS)} |", "|---|" + "--:|" * len(METHODS)]
    for name, clouds in cohorts.items():
        trials = [plant(clouds, seed) for seed in SEEDS]
        scores = [
            np.mean([f1(*trials[seed], fit(trials[seed][0], seed)) for seed in SEEDS])
            for fit in METHODS.values()
        ]
        lines.append(f"| {name} | {' | '.join(f'{score:.2f}' for score in scores)} |")
        print(lines[-1], flush=True)
    (Path(__file__).parents[1] / "docs" / "tables" / "rare.md").write_text("\n".join(lines) + "\n")
