"""Figure 2: a rare population, on shared atoms and on each sample's own."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mmq_sc as mmq

from .output import Output

METHODS = {"pooled": "Mean measure quantization", "individual": "Individual quantization"}


def run(output: Output, quick: bool) -> None:
    samples = mmq.datasets.rare_population()
    conditions = samples.metadata["condition"]
    rare = {name: cells.X[cells.obs["true_population"] == "E"] for name, cells in samples.items()}
    center = np.vstack(list(rare.values())).mean(axis=0)
    table = {"Share of the points": [f"{len(rare[name]) / n:.3f}" for name, n in samples.n_cells.items()]}

    figure = Figure((9, 6), layout="constrained")
    for axes, (method, label) in zip(
        figure.subplots(2, 3, sharex=True, sharey=True), METHODS.items(), strict=True
    ):
        cohort = mmq.tl.quantize(samples, 5, method=method)
        table[label] = []
        for ax, (name, cells) in zip(axes, samples.items(), strict=True):
            points, weights = mmq.get.measure(
                cohort, name, support="shared" if method == "pooled" else "local"
            )
            ax.scatter(*cells.X.T, s=4, c=cells.obs["true_population"].cat.codes, cmap="Set2", vmin=0, vmax=8)
            ax.scatter(*points.to_numpy().T, s=3000 * weights, facecolors="none", edgecolors="black")
            ax.scatter(*points.to_numpy().T, s=3, color="black")
            for atom, place in points.iterrows():
                ax.annotate(atom, place, (4, 3), textcoords="offset points", fontsize=8, fontweight="bold")
            ax.set(title=conditions[name], aspect="equal")
            near = np.linalg.norm(points - center, axis=1) < 1
            table[label].append(f"{weights[near].sum():.3f}" if near.any() else "no atom")
        axes[0].set_ylabel(label)
    output.figure("figure2", figure)
    output.table(
        "figure2",
        pd.DataFrame(table, conditions).T.rename_axis(index="Fifth population", columns=None),
        "The weight of the atom that lies within distance 1 of the population's centre.",
    )
