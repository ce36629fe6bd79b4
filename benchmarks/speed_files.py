"""Reading FCS files, and the whole way from a folder of them to an embedding. The cohort is simulated."""

import warnings
from array import array
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import flowio
import numpy as np
from harness import Row, timed

import mmq_sc as mmq

N_ATOMS = 100
COFACTOR = 150
OTHER_CHANNELS = ["Time", "FSC-A", "SSC-A"]


def write_file(path: Path, values: np.ndarray, channels: list[str]) -> None:
    with path.open("wb") as file:
        flowio.create_fcs(file, array("f", values.astype(np.float32).tobytes()), channels, channels)


def write_cohort(folder: Path, n_samples: int, n_cells: tuple[int, int]) -> tuple[list[str], int]:
    """Write simulated samples on a linear scale, with the channels that every flow cytometer adds."""
    samples, rng = mmq.datasets.simulate(n_samples=n_samples, n_cells=n_cells), np.random.default_rng(0)
    for name in samples:
        linear = np.sinh(samples.cells(name, samples.markers).read()) * COFACTOR
        others = rng.uniform(0, 1e5, (len(linear), len(OTHER_CHANNELS)))
        write_file(folder / f"{name}.fcs", np.hstack([others, linear]), OTHER_CHANNELS + samples.markers)
    return samples.markers, int(samples.n_cells.sum())


def ours(folder: Path) -> np.ndarray:
    cohort = mmq.tl.quantize(mmq.pp.arcsinh(mmq.io.read_samples(folder), COFACTOR), N_ATOMS)
    mmq.tl.lot_embed(cohort)
    return cohort.obsm["X_lot"]


def by_hand(folder: Path) -> np.ndarray:
    """Take the paper's way with the usual libraries: float32 throughout, one start, a draw for the fit."""
    import ot
    from sklearn.cluster import KMeans

    clouds, rng = [], np.random.default_rng(0)
    for path in sorted(folder.iterdir()):
        data = flowio.FlowData(path)
        events = np.frombuffer(data.events, np.float32).reshape(-1, data.channel_count)
        clouds.append(np.arcsinh(events[:, len(OTHER_CHANNELS) :] / np.float32(COFACTOR)))
    quota = sum(map(len, clouds)) // len(clouds) ** 2
    draw = np.vstack([cloud[rng.integers(0, len(cloud), quota)] for cloud in clouds])
    model = KMeans(N_ATOMS, n_init=1, random_state=0).fit(draw)
    weights = np.array([np.bincount(model.predict(c), minlength=N_ATOMS) / len(c) for c in clouds])
    atoms, mean = model.cluster_centers_.astype(np.float64), weights.mean(axis=0)
    cost = ot.dist(atoms)
    maps = [ot.emd(mean, own, cost) @ atoms / mean[:, None] for own in weights]
    return np.array([(np.sqrt(mean)[:, None] * (own - atoms)).ravel() for own in maps])


def with_flowsom(folder: Path, markers: list[str]) -> np.ndarray:
    """Fit a 10 by 10 map on a draw, and count each file's cells in it. This stops short of an embedding."""
    import anndata as ad
    import readfcs
    from flowsom.models import SOMEstimator

    clouds, rng = [], np.random.default_rng(0)
    for path in sorted(folder.iterdir()):
        adata: ad.AnnData = readfcs.read(str(path))
        clouds.append(np.arcsinh(adata.X[:, adata.var_names.get_indexer(markers)] / COFACTOR))
    quota = sum(map(len, clouds)) // len(clouds) ** 2
    draw = np.vstack([cloud[rng.integers(0, len(cloud), quota)] for cloud in clouds])
    model = SOMEstimator(xdim=10, ydim=10, seed=0).fit(draw)
    return np.array([np.bincount(model.predict(c).astype(int), minlength=N_ATOMS) / len(c) for c in clouds])


def rows(n_samples: int = 108, n_cells: tuple[int, int] = (100_000, 1_000_000)) -> Iterator[Row]:
    import readfcs

    with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        path, folder = Path(scratch, "one.fcs"), Path(scratch, "cohort")
        write_file(path, np.random.default_rng(0).random((1_000_000, 30)), [f"FL{i}-A" for i in range(30)])
        yield Row(
            "read_fcs: 1 million events, 30 channels",
            timed(lambda: mmq.io.read_fcs(path))[0],
            "readfcs",
            timed(lambda: readfcs.read(str(path)))[0],
        )

        # Both sides import and compile on a small cohort first.
        for name, size in (("small", (3, (2_000, 3_000))), ("cohort", (n_samples, n_cells))):
            folder = Path(scratch, name)
            folder.mkdir()
            markers, total = write_cohort(folder, *size)
            own = timed(lambda folder=folder: ours(folder))[0]
            hand = timed(lambda folder=folder: by_hand(folder))[0]
            som = timed(lambda folder=folder, markers=markers: with_flowsom(folder, markers))[0]
        work = f"FCS files to LOT embedding: {n_samples} files, {total / 1e6:.0f} million cells"
        yield Row(work, own, "flowio, numpy, scikit-learn and POT", hand)
        yield Row(work, own, "readfcs and FlowSOM", som, "the peer gives cluster shares, and no embedding")
