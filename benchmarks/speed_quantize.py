"""tl.quantize against k-means by hand: a draw of the same size, fit, predict and count."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import numpy as np
import pandas as pd
from anndata import AnnData
from harness import Row, timed
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin_min

import mmq_sc as mmq

Clouds = list[np.ndarray]
EQUAL_ERROR = 1.005


def simulated(n_samples: int, n_cells: int | tuple[int, int], n_markers: int = 10) -> Clouds:
    """Simulate samples. Other numbers of markers are noisy mixtures of the 10, so they are correlated."""
    clouds = [source.matrix for source in mmq.datasets.simulate(n_samples, n_cells, rng=1).sources.values()]
    if n_markers == 10:
        return clouds
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((10, n_markers), np.float32) / np.float32(3)
    return [x @ mixing + rng.standard_normal((len(x), n_markers), np.float32) / 3 for x in clouds]


def draw(clouds: Clouds, n_atoms: int) -> np.ndarray:
    rng, size = np.random.default_rng(0), max(int(np.mean([len(x) for x in clouds])), 1000 * n_atoms)
    return np.concatenate(
        [x[rng.integers(len(x), size=min(-(-size // len(clouds)), len(x)))] for x in clouds]
    )


def seed_on_few(points: np.ndarray, n_atoms: int, random_state: np.random.RandomState) -> np.ndarray:
    """Spare scikit-learn its k-means++ over every point, which takes minutes at 1,024 atoms."""
    few = points[:: max(len(points) // (20 * n_atoms), 1)]
    return kmeans_plusplus(few, n_atoms, random_state=random_state)[0]


def with_sklearn(clouds: Clouds, n_atoms: int, fit_on: Callable = draw, **options: object) -> np.ndarray:
    model = KMeans(n_atoms, n_init=1, random_state=0, **options)
    model.fit(fit_on(clouds, n_atoms).astype(np.float32, copy=False))
    for x in clouds:
        np.bincount(model.predict(x.astype(np.float32, copy=False)), minlength=n_atoms)
    return model.cluster_centers_


with_quick_sklearn = partial(with_sklearn, init=seed_on_few, max_iter=30)


def with_faiss(clouds: Clouds, n_atoms: int, fit_on: Callable = draw, **options: int) -> np.ndarray:
    model = faiss.Kmeans(clouds[0].shape[1], n_atoms, min_points_per_centroid=1, **options)
    model.train(fit_on(clouds, n_atoms))
    for x in clouds:
        np.bincount(model.index.search(x, 1)[1].ravel(), minlength=n_atoms)
    return model.centroids


def error(clouds: Clouds, atoms: np.ndarray) -> float:
    """Give the mean squared distance to the nearest atom, on the same 400,000 cells for everyone."""
    cells = np.concatenate([x[:: max(len(x) * len(clouds) // 400_000, 1)] for x in clouds]).astype(float)
    return float(np.mean(pairwise_distances_argmin_min(cells, np.asarray(atoms, float))[1] ** 2))


def ours(clouds: Clouds, n_atoms: int, **options: str) -> tuple[float, float]:
    seconds, cohort = timed(partial(mmq.tl.quantize, clouds, n_atoms, **options), repeat=5, budget=3)
    return seconds, error(clouds, cohort.uns["mmq"]["atoms"])


def against(
    work: str, clouds: Clouds, n_atoms: int, peers: dict[str, Callable], **options: str
) -> Iterator[Row]:
    seconds, own = ours(clouds, n_atoms, **options)
    for name, peer in peers.items():
        theirs, atoms = timed(partial(peer, clouds, n_atoms), budget=5)
        yield Row(work, seconds, name, theirs, f"error {own / error(clouds, atoms) - 1:+.2%}")


def against_best(work: str, clouds: Clouds, n_atoms: int, fit_on: Callable = draw, **options: str) -> Row:
    """Compare with the quickest peer whose error is within 0.5% of ours, or else the one nearest to it."""
    seconds, own = ours(clouds, n_atoms, **options)
    peers = {
        "faiss": with_faiss,
        "faiss, longer fit": partial(with_faiss, niter=50, max_points_per_centroid=1000),
        "scikit-learn, quick fit": with_quick_sklearn,
    }
    if n_atoms <= 256:
        peers["scikit-learn"] = with_sklearn
    results = []
    for name, peer in peers.items():
        theirs, atoms = timed(partial(peer, clouds, n_atoms, fit_on), budget=2)
        their_error = error(clouds, atoms)
        results.append((max(their_error / own, EQUAL_ERROR), theirs, name, their_error))
    _, theirs, name, their_error = min(results)
    _, faiss_time, _, faiss_error = results[0]
    plain = f"; default faiss {faiss_time / seconds:.1f}x, error {own / faiss_error - 1:+.2%}"
    return Row(work, seconds, name, theirs, f"error {own / their_error - 1:+.2%}" + plain * (name != "faiss"))


def layouts(clouds: Clouds) -> Iterator[tuple[str, object, dict]]:
    yield "float64", [x.astype(np.float64) for x in clouds], {}
    yield "column-major", [np.asfortranarray(x) for x in clouds], {}
    yield "DataFrames", [pd.DataFrame(x, copy=True) for x in clouds], {}
    yield "10 of 20 markers", [np.repeat(x, 2, axis=1) for x in clouds], {"markers": range(0, 20, 2)}
    owners = np.random.default_rng(0).permutation(np.repeat(np.arange(len(clouds)), [len(x) for x in clouds]))
    cells = np.empty((len(owners), 10), np.float32)
    cells[np.argsort(owners, kind="stable")] = np.concatenate(clouds)
    obs = pd.DataFrame({"sample": pd.Categorical(owners)}, pd.RangeIndex(len(owners)).astype(str))
    yield "one AnnData, samples interleaved", AnnData(cells, obs), {"sample_key": "sample"}


def headline() -> Iterator[Row]:
    clouds = simulated(108, (100_000, 1_000_000))
    work = f"`quantize`: 108 samples, {sum(map(len, clouds)) / 1e6:.0f} million cells, 10 markers, 100 atoms"
    peers = {"scikit-learn": with_sklearn, "scikit-learn, quick fit": with_quick_sklearn, "faiss": with_faiss}
    for row in against(work, clouds, 100, peers):
        yield row
    for name, data, options in layouts(clouds):
        seconds, _ = timed(partial(mmq.tl.quantize, data, **options))
        yield Row(f"the same from {name}", seconds, "our float32 rows", row.ours)
        del data


def shapes() -> Iterator[Row]:
    for n_markers in (3, 10, 30, 60):
        clouds = simulated(40, (100_000, 400_000), n_markers)
        for n_atoms in (16, 100, 1024):
            cells = sum(map(len, clouds)) / 1e6
            yield against_best(
                f"{cells:.0f} million cells, {n_markers} markers, {n_atoms:,} atoms", clouds, n_atoms
            )


def other_methods() -> Iterator[Row]:
    clouds = simulated(24, 100_000)
    work = "`pooled`: 2.4 million cells, 100 atoms"
    yield against_best(work, clouds, 100, lambda clouds, _: np.concatenate(clouds), method="pooled")

    seconds, cohort = timed(partial(mmq.tl.quantize, clouds, method="individual"))
    for name, peer in {"scikit-learn": with_sklearn, "faiss": with_faiss}.items():
        theirs, found = timed(
            lambda peer=peer: [peer([x], 100, lambda own, _: own[0]) for x in clouds], budget=5
        )
        their_error = np.mean([error([x], atoms) for x, atoms in zip(clouds, found, strict=True)])
        note = f"error {cohort.obs['mmq_error'].mean() / their_error - 1:+.2%}"
        yield Row("`individual`: 24 samples of 100,000 cells, 100 atoms", seconds, name, theirs, note)


def small_samples() -> Iterator[Row]:
    peer = {"scikit-learn": with_sklearn}
    images = [adata.X.astype(np.uint8) for adata in mmq.datasets.eurosat().values()]
    yield from against("1,000 EuroSAT images, 16 atoms", images, 16, peer)
    yield from against("5,000 samples of 200 cells, 100 atoms", simulated(5000, 200), 100, peer)
    real = [
        adata[:, adata.var["marker_class"] == "type"].X.copy() for adata in mmq.datasets.bcr_xl().values()
    ]
    yield against_best("BCR-XL: 16 samples, 172,791 cells, 100 atoms", real, 100)


def estimator() -> Iterator[Row]:
    clouds = simulated(36, (50_000, 200_000))
    seconds, _ = timed(partial(mmq.estimators.MeanMeasureQuantizer().fit_transform, clouds))
    theirs, _ = timed(partial(with_sklearn, clouds, 100))
    yield Row("`MeanMeasureQuantizer`: 36 samples", seconds, "scikit-learn", theirs)

    script = (
        "from speed_quantize import *; clouds = simulated(36, (50_000, 200_000)); "
        "mmq.tl.quantize(clouds); print(ours(clouds, 100)[0])"
    )
    with TemporaryDirectory() as cache:
        narrow = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": cache}
        printed = subprocess.check_output(
            [sys.executable, "-c", script], cwd=Path(__file__).parent, env=os.environ | narrow
        )
    yield Row("the same by `quantize`, compiled for AVX2 only", float(printed), "scikit-learn", theirs)


def rows() -> Iterator[Row]:
    for part in (headline, shapes, other_methods, small_samples, estimator):
        yield from part()
