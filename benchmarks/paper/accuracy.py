"""The paper's classification experiment (section 5.2), on any cohort."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd
from anndata import AnnData
from harness import timed
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import mmq_sc as mmq

from .output import Output, by_atoms, machine

METHODS = {
    "pooled": "Full MMQ",
    "subsampled": "Subsampled MMQ",
    "individual": "Individual",
    "random": "Random subset",
    "empirical": "Empirical",
}
SHRUNK = "Individual, shrinkage LDA"
DEFAULTS = "mmq_sc defaults"
INDIVIDUAL_DEFAULTS = "Individual, default LOT and LDA"
BASELINES = {"weights": "Weights", "sqrt_weights": "Square roots of weights", "means": "Marker means"}


@dataclass
class Experiment:
    """Accuracy, time and principal components of each method, by the number of atoms."""

    title: str
    samples: mmq.Samples
    target: str
    atoms: Sequence[int]
    group_key: str | None = None
    scores: dict[tuple[str, int], pd.Series] = field(default_factory=dict)
    seconds: dict[tuple[str, int], float] = field(default_factory=dict)
    components: dict[tuple[str, int], pd.DataFrame] = field(default_factory=dict)

    def run(self, quick: bool) -> None:
        self.n_splits = 5 if quick else 30
        for method, label in METHODS.items():
            mmq.tl.quantize(self.samples[:2], 2, method=method)  # compiles
            shared = method in ("pooled", "subsampled")
            for n_atoms in self.atoms:
                quantize = partial(mmq.tl.quantize, self.samples, n_atoms, method=method)
                self.seconds[label, n_atoms], cohort = timed(quantize, budget=1)
                score = partial(self._score, cohort, n_atoms)
                mmq.tl.lot_embed(cohort, reference="uniform", support="shared" if shared else "local")
                self.components[label, n_atoms] = mmq.get.embedding(cohort).iloc[:, :2]
                score(label, classifier=LinearDiscriminantAnalysis())
                if method == "individual":
                    score(SHRUNK)
                    mmq.tl.lot_embed(cohort)
                    score(INDIVIDUAL_DEFAULTS)
                if method == "subsampled":
                    mmq.tl.lot_embed(cohort)
                    score(DEFAULTS)
                    for use_rep, baseline in BASELINES.items():
                        score(baseline, use_rep=use_rep)

    def write(self, output: Output, name: str) -> None:
        """Save the curves of accuracy and time, and their table."""
        scores = pd.DataFrame(self.scores)
        means, spreads, seconds = (
            scores.mean().unstack(),
            scores.std().unstack(),
            pd.Series(self.seconds).unstack(),
        )
        figure = Figure((10.5, 3.4), layout="constrained")
        left, right = figure.subplots(1, 2, sharex=True)
        for label in METHODS.values():
            mean, spread = means.loc[label], spreads.loc[label]
            left.plot(mean, "o-", markersize=4, label=label)
            left.fill_between(self.atoms, mean - spread, (mean + spread).clip(upper=1), alpha=0.12)
            right.plot(seconds.loc[label], "o-", markersize=4)
        left.plot(means.loc[DEFAULTS], "s-", markersize=4, color="black", label=DEFAULTS)
        for label, style in (("Weights", "--"), ("Marker means", ":")):
            left.plot(means.loc[label], style, color="dimgray", label=label)
        left.set(title=self.title, xlabel="Atoms K", ylabel="Accuracy", xscale="log")
        right.set(title=f"Quantization on {machine()}", xlabel="Atoms K", ylabel="Seconds", yscale="log")
        left.set_xticks(self.atoms, map(str, self.atoms))
        right.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        right.yaxis.set_major_formatter("{x:g}")
        left.minorticks_off()
        right.minorticks_off()
        figure.legend(loc="outside right center", frameon=False)
        output.figure(name, figure)

        table = means.map("{:.2f}".format) + spreads.map(" ± {:.2f}".format)
        table = table.loc[[*METHODS.values(), SHRUNK, INDIVIDUAL_DEFAULTS, DEFAULTS, *BASELINES.values()]]
        largest = self.samples.metadata[self.target].value_counts(normalize=True).max()
        output.table(
            name,
            by_atoms(table).rename_axis("Method"),
            f"Accuracy for `{self.target}`: mean ± standard deviation over {self.n_splits} splits of "
            f"{len(self.samples):,} samples, with {self.samples.n_cells.sum():,} points in all. "
            f"Always guessing the largest class gives {largest:.2f}."
            + (
                " The classes differ in their number of points, which a classifier can learn."
                * self.confounded
            ),
        )

    def draw_components(self, output: Output, name: str) -> None:
        """Save the first two principal components of every method and number of atoms."""
        figure = Figure((1.7 * len(self.atoms) + 2, 7.5), layout="constrained")
        axes = figure.subplots(len(METHODS), len(self.atoms))
        classes = self.samples.metadata[self.target]
        for row, label in zip(axes, METHODS.values(), strict=True):
            row[0].set_ylabel(label)
            last = self.components[label, self.atoms[-1]]
            for ax, n_atoms in zip(row, self.atoms, strict=True):
                own = self.components[label, n_atoms]
                own = own * ((own * last).sum().ge(0) * 2 - 1)  # a component's sign is arbitrary
                for level, points in own.groupby(classes, observed=True):
                    ax.scatter(*points.to_numpy().T, s=min(4 + 600 / len(own), 20), linewidths=0, label=level)
                ax.set(xticks=[], yticks=[], title=f"K = {n_atoms}" if ax in axes[0] else "")
        key = figure.legend(
            *axes[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False
        )
        for dot in key.legend_handles:
            dot.set_sizes([30])
        figure.suptitle(f"{self.title}: PC1 and PC2")
        output.figure(name, figure)

    def _score(self, cohort: AnnData, n_atoms: int, label: str, **options: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Variables are collinear")  # more coordinates than samples
            warnings.filterwarnings("ignore", ".*confounded with cell count")  # the caption says so
            mmq.tl.classify(cohort, self.target, group_key=self.group_key, n_splits=self.n_splits, **options)
        splits = mmq.get.classification(cohort)
        self.scores[label, n_atoms], self.confounded = splits["accuracy"], bool(splits.attrs["notice"])
