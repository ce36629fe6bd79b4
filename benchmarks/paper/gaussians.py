"""Figure 1: quantized Gaussians against their closed forms."""

from collections.abc import Iterator

import numpy as np
import ot
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import mmq_sc as mmq

from .output import Output, by_atoms

ATOMS = (5, 10, 20, 50, 100, 200)
SUPPORTS = {"shared": "shared support (paper)", "local": "local support (default)"}
QUANTITIES = {
    "Barycenter": "Squared $W_2$ to the true one",
    "Dispersion": "Absolute error in SS",
    "Covariance": "Hilbert-Schmidt error",
}


def run(output: Output, quick: bool) -> None:
    n_trials = 3 if quick else 20
    rows = [row for trial in range(n_trials) for row in _errors(trial)]
    errors = pd.DataFrame(rows, columns=["Quantity", "Support", "K", "error"])
    grouped = errors.groupby(["Quantity", "Support", "K"], sort=False)["error"]
    means, margins = grouped.mean().unstack(), stats.t.ppf(0.975, n_trials - 1) * grouped.sem().unstack()

    figure = Figure((11, 3.2), layout="constrained")
    for ax, (quantity, label) in zip(figure.subplots(1, 3), QUANTITIES.items(), strict=True):
        for support, name in SUPPORTS.items():
            mean, margin = means.loc[quantity, support], margins.loc[quantity, support]
            ax.plot(mean, "o-", markersize=4, label=name)
            ax.fill_between(ATOMS, mean - margin, mean + margin, alpha=0.25)
        ax.set(title=quantity, xlabel="Atoms K", ylabel=label, xscale="log", ylim=(0, None))
        ax.set_xticks(ATOMS, map(str, ATOMS))
    figure.axes[0].legend(frameon=False)
    output.figure("figure1", figure)
    table = means.map("{:.3f}".format) + margins.map(" ± {:.3f}".format)
    output.table("figure1", by_atoms(table), f"Mean error over {n_trials} trials, with its 95% interval.")


def _errors(trial: int) -> Iterator[tuple[str, str, int, float]]:
    samples = mmq.datasets.gaussians(rng=trial)
    truth = mmq.datasets.closed_forms(samples)
    center, sigma = truth.barycenter
    barycenter = center + sigma * stats.qmc.MultivariateNormalQMC([0, 0], rng=0).random(2048)
    reference = np.random.default_rng(trial).normal(size=(100, 2))
    for n_atoms in ATOMS:
        cohort = mmq.tl.quantize(samples, n_atoms, method="pooled", rng=trial)
        for support in SUPPORTS:
            mmq.tl.barycenter(cohort, support=support)
            points, weights = mmq.get.barycenter(cohort)
            error = ot.emd2(weights, ot.unif(len(barycenter)), ot.dist(points.to_numpy(), barycenter))
            yield "Barycenter", support, n_atoms, error

            mmq.tl.dispersion(cohort, support=support, bounds=False)
            yield (
                "Dispersion",
                support,
                n_atoms,
                abs(mmq.get.dispersion(cohort)["value"][0] - truth.dispersion),
            )

            mmq.tl.lot_embed(cohort, reference=reference, support=support)
            error = np.linalg.norm(np.asarray(mmq.get.covariance(cohort)) - truth.covariance(reference))
            yield "Covariance", support, n_atoms, error
