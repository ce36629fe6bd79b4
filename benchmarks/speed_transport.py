"""Transport tools beside POT, on a simulated cohort of the paper's size."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import ot
from anndata import AnnData
from harness import Row, timed
from sklearn.decomposition import PCA

import mmq_sc as mmq

Filled = list[tuple[np.ndarray, np.ndarray]]

# Atoms, and samples: fewer where POT would take minutes.
SHAPES = ((16, 108), (32, 108), (100, 108), (256, 18), (1024, 4))
PIVOTS = 10**8


def filled(cohort: AnnData) -> Filled:
    """Give each sample without its empty atoms, which is how POT is fastest."""
    measures = (mmq.get.measure(cohort, name) for name in cohort.obs_names)
    return [(points.to_numpy()[weights > 0], weights[weights > 0]) for points, weights in measures]


def pot_distances(measures: Filled) -> np.ndarray:
    pairs = combinations(measures, 2)
    return np.sqrt([ot.emd2(a, b, ot.dist(x, y), numItermax=PIVOTS) for (x, a), (y, b) in pairs])


def pot_lot(measures: Filled, reference: np.ndarray, mass: np.ndarray) -> np.ndarray:
    sums = np.array([ot.emd(mass, b, ot.dist(reference, y), numItermax=PIVOTS) @ y for y, b in measures])
    shifts = (sums / mass[:, None] - reference) * np.sqrt(mass)[:, None]
    return PCA(50, random_state=0).fit_transform(shifts.reshape(len(measures), -1))


def distance_rows(cohort: AnnData, shape: str) -> Iterator[Row]:
    theirs, expected = timed(partial(pot_distances, filled(cohort)))
    for n_jobs, threads in ((None, ""), (1, ", one thread")):
        ours, _ = timed(partial(mmq.tl.wasserstein, cohort, n_jobs=n_jobs))
        found = mmq.get.distances(cohort).to_numpy()[np.triu_indices(cohort.n_obs, 1)]
        note = f"largest difference {np.abs(found - expected).max():.0e}"
        yield Row(f"wasserstein: {shape}{threads}", ours, "loop over ot.emd2", theirs, note)


def barycenter_row(cohort: AnnData, shape: str) -> Row:
    measures, mass = filled(cohort), mmq.get.weights(cohort).mean().to_numpy()
    start, mass = mmq.get.atoms(cohort).to_numpy()[mass > 0], mass[mass > 0]
    points, weights = map(list, zip(*measures, strict=True))
    theirs, found = timed(partial(ot.lp.free_support_barycenter, points, weights, start, mass))
    ours, _ = timed(partial(mmq.tl.barycenter, cohort))
    objective = np.mean([ot.emd2(mass, b, ot.dist(found, y), numItermax=PIVOTS) for y, b in measures])
    excess = mmq.get.barycenters(cohort)["objective"].item() / objective - 1
    note = f"objective {excess:+.4%} against POT's"
    return Row(f"barycenter: {shape}", ours, "ot.lp.free_support_barycenter", theirs, note)


def large_cohort_rows() -> Iterator[Row]:
    cohort = mmq.tl.quantize(mmq.datasets.simulate(n_samples=1002, n_cells=(2000, 4000)), 100)
    shape = f"{cohort.n_obs:,} samples, 100 atoms"
    ours, _ = timed(partial(mmq.tl.lot_embed, cohort))
    reference, mass = mmq.get.reference(cohort)
    theirs, _ = timed(partial(pot_lot, filled(cohort), reference.to_numpy(), mass))
    yield Row(f"lot_embed: {shape}", ours, "loop over ot.emd, scikit-learn PCA", theirs)
    ours, _ = timed(lambda: (mmq.tl.explain(cohort, "condition"), mmq.get.explain(cohort)))
    yield Row(f"explain: {shape}", ours)


def rows() -> Iterator[Row]:
    samples = mmq.datasets.simulate(n_samples=108, n_cells=(20_000, 60_000))
    for n_atoms, n_samples in SHAPES:
        cohort = mmq.tl.quantize(samples, n_atoms)[:n_samples].copy()
        shape = f"{n_samples} samples, {n_atoms:,} atoms"
        yield from distance_rows(cohort, shape)
        yield barycenter_row(cohort, shape)
    yield from large_cohort_rows()
