"""Figure 6, on EuroSAT, and our defaults against the paper's methods at 16 atoms."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import timed
from joblib import Parallel, delayed, parallel_config
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import mmq_sc as mmq

from .accuracy import DEFAULTS, INDIVIDUAL_DEFAULTS, METHODS, SHRUNK, Experiment
from .output import Output, machine

N_ATOMS = 16
SHARED_SHRUNK = "Subsampled MMQ, shrinkage LDA"


def run(output: Output, quick: bool) -> None:
    samples = mmq.datasets.eurosat(20 if quick else 100)
    experiment = Experiment("EuroSAT", samples, "land_cover", (4, 8, N_ATOMS, 32, 64))
    experiment.run(quick)
    experiment.write(output, "figure6")

    accuracy = 100 * pd.DataFrame(experiment.scores).mean().xs(N_ATOMS, level=1)
    cohort = mmq.tl.quantize(samples, N_ATOMS)
    mmq.tl.lot_embed(cohort, reference="uniform", support="shared")
    mmq.tl.classify(cohort, experiment.target, n_splits=experiment.n_splits)
    accuracy[SHARED_SHRUNK] = 100 * mmq.get.classification(cohort)["accuracy"].mean()
    others = accuracy[
        [METHODS["subsampled"], SHARED_SHRUNK, METHODS["individual"], INDIVIDUAL_DEFAULTS, SHRUNK]
    ]
    table = {"Accuracy": others.map("{:.1f}%".format)}
    table["Our defaults, in points"] = (accuracy[DEFAULTS] - others).map("{:+.1f}".format)

    images = [samples.cells(name, samples.markers).read() for name in samples]
    ours = timed(lambda: mmq.tl.quantize(images, N_ATOMS))[0]
    # On so many small problems, scikit-learn is best on one thread, in one process or in one for each core.
    tasks = list(map(delayed(_individual), images))
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1):
        Parallel(n_jobs=-1)(tasks)  # starts the processes, which is not timed
        theirs = min(timed(partial(Parallel(n_jobs), tasks))[0] for n_jobs in (-1, 1))
    output.table(
        "eurosat_16",
        pd.DataFrame(table).rename_axis("Method"),
        f"At {N_ATOMS} atoms, our defaults reach {accuracy[DEFAULTS]:.1f}%. With the pixels in memory, on "
        f"{machine()}, `tl.quantize` takes {ours:.2f} s. Individual quantization with scikit-learn's "
        f"`KMeans`, at its best, takes {theirs:.1f} s, which is {theirs / ours:.0f} times as long.",
    )


def _individual(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # open sea has few colours
        fitted = KMeans(N_ATOMS, random_state=0).fit(pixels)
    return fitted.cluster_centers_, np.bincount(fitted.labels_) / len(pixels)
