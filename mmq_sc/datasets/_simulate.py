"""A simulated cytometry cohort of blood and bone marrow."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.parallel import Workers
from ..core.seeds import Seed, as_seed, stream
from ..data.limits import MAX_SAMPLES, check_count, check_memory
from ..data.samples import Samples, as_list
from ..data.source import chunk_rows
from ._simulated import SimulatedSource, simulated_samples

MARKERS = ("CD45", "CD34", "CD117", "CD33", "CD13", "CD14", "CD7", "CD19", "CD56", "HLA-DR")
CONDITIONS = ("blood", "healthy marrow", "leukemic marrow")

# Each population's level of each marker, then its percentage in each condition.
_POPULATIONS = {
    "T cells": ((4.6, 0.2, 0.2, 0.2, 0.2, 0.2, 3.9, 0.2, 0.4, 0.5), (24, 10, 7)),
    "B cells": ((4.3, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 3.6, 0.2, 4.0), (5, 3, 2)),
    "NK cells": ((4.4, 0.2, 0.3, 0.2, 0.2, 0.2, 4.3, 0.2, 3.4, 0.4), (5, 2, 1.5)),
    "monocytes": ((4.0, 0.2, 0.2, 4.3, 3.8, 4.2, 0.3, 0.2, 0.5, 3.6), (8, 5, 3)),
    "neutrophils": ((3.1, 0.3, 0.3, 2.2, 4.1, 0.9, 0.3, 0.3, 0.3, 0.3), (56, 36, 20)),
    "myelocytes": ((2.6, 0.3, 1.0, 3.3, 1.7, 0.4, 0.3, 0.3, 0.3, 0.4), (1.2, 26, 15)),
    "erythroblasts": ((0.6, 0.2, 0.9, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.4), (0.5, 13, 8)),
    "B precursors": ((2.7, 1.3, 0.2, 0.2, 0.2, 0.2, 0.2, 3.0, 0.2, 3.7), (0.2, 3.5, 1)),
    "progenitors": ((2.5, 3.9, 3.2, 1.7, 2.2, 0.2, 0.4, 0.2, 0.2, 3.3), (0.1, 1.5, 1)),
    "blasts": ((2.2, 3.3, 3.0, 3.2, 2.9, 0.3, 1.7, 0.2, 1.5, 2.9), (0, 0, 41.5)),
}
_LEVELS = np.array([levels for levels, _ in _POPULATIONS.values()])
_SHARES = np.array([shares for _, shares in _POPULATIONS.values()]).T / 100


def simulate(
    n_samples: int = 36,
    n_cells: int | tuple[int, int] = (4_000, 12_000),
    *,
    separation: float = 1.0,
    rng: Seed = 0,
) -> Samples:
    """Simulate a flow cytometry cohort of blood, healthy marrow and leukemic marrow.

    Ten skewed populations are measured on ten markers, on an arcsinh-like scale that needs no
    transform. Each donor gives one sample of each condition, as at diagnosis and in remission, and
    has marker levels and proportions of their own. The conditions differ in their proportions only.

    Parameters
    ----------
    n_samples
        The number of samples. The three conditions take turns.
    n_cells
        The cells in each sample, or the least and the most, between which sizes are log-uniform.
    separation
        How far apart the conditions are, from 0 (not at all) to 1 (only leukemic marrow has blasts).
    rng
        The seed.

    Returns
    -------
    Samples in memory, as float32. Their metadata are ``condition``, ``donor`` and ``origin``
    (``"simulated"``), and each cell has its ``obs["true_population"]``.
    """
    n_samples = check_count("n_samples", n_samples, most=MAX_SAMPLES)
    span = [check_count("n_cells", size) for size in as_list(n_cells)]
    if len(span) not in (1, 2) or span[0] > span[-1]:
        raise ValueError(f"n_cells must be a number, or the least and the most, not {n_cells!r}")
    if not 0 <= separation <= 1:
        raise ValueError(f"separation must be from 0 to 1, not {separation!r}")
    seed = as_seed(rng)
    sizes = np.exp(stream(seed, "sizes").uniform(np.log(span[0]), np.log(span[-1]), n_samples)).round()
    check_memory(sizes.sum() * 4 * len(MARKERS), "The simulated cells", "ask for fewer samples or cells")

    with Workers() as workers:
        tasks = list(enumerate(map(int, sizes)))
        sources = list(workers.map(partial(_sample, seed, separation), tasks, label="Simulating"))
    donors, conditions = np.divmod(np.arange(n_samples), len(CONDITIONS))
    return simulated_samples(
        sources,
        condition=pd.Categorical.from_codes(conditions, pd.Index(CONDITIONS)).remove_unused_categories(),
        donor=pd.Categorical([f"D{donor + 1:0{len(str(donors[-1] + 1))}}" for donor in donors]),
    )


def _sample(seed: int, separation: float, task: tuple[int, int]) -> SimulatedSource:
    position, n_cells = task
    donor, condition = divmod(position, len(CONDITIONS))
    inborn, rng = stream(seed, f"donor {donor}"), stream(seed, f"sample {position}")

    shares = separation * _SHARES[condition] + (1 - separation) * _SHARES.mean(axis=0)
    shares *= inborn.lognormal(0, 0.2, len(shares)) * rng.lognormal(0, 0.2, len(shares))
    staining = rng.normal(1, 0.025, len(MARKERS))
    levels = _LEVELS * staining + inborn.normal(0, 0.07, _LEVELS.shape)
    levels[-1] += inborn.normal(0, 0.12 * _LEVELS[-1])  # no two leukemias are alike

    labels = rng.choice(len(shares), n_cells, p=shares / shares.sum()).astype(np.int8)
    return SimulatedSource(
        _cells(levels.astype(np.float32), labels, rng), MARKERS, labels, tuple(_POPULATIONS)
    )


def _cells(levels: NDArray[np.float32], labels: NDArray[np.int8], rng: np.random.Generator) -> NDArray:
    values = np.empty((len(labels), len(MARKERS)), np.float32)
    # Negative peaks trail upwards and positive ones downwards.
    skews = np.where(_LEVELS < 1.5, 0.05, -0.04).astype(np.float32)
    step = chunk_rows(len(MARKERS))
    for start in range(0, len(labels), step):
        own, block = labels[start : start + step], values[start : start + step]
        rng.standard_normal(dtype=np.float32, out=block)
        block *= 0.28 + block * skews.take(own, axis=0)
        # A larger cell is brighter in all its markers, which correlates them.
        block += levels.take(own, axis=0) * (1 + 0.05 * rng.standard_normal((len(own), 1), np.float32))
    return values
