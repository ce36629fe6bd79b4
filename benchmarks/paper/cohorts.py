"""Figures 3 and 4: a simulated cohort of the paper's size, and three real ones."""

from collections.abc import Iterator

from mmq_sc import datasets

from .accuracy import Experiment
from .output import Output


def run(output: Output, quick: bool) -> None:
    for name, experiment in _experiments(quick):
        experiment.run(quick)
        experiment.write(output, f"figure3_{name}")
        experiment.draw_components(output, f"figure4_{name}")


def _experiments(quick: bool) -> Iterator[tuple[str, Experiment]]:
    simulated = datasets.simulate(108, (2_000, 20_000) if quick else (100_000, 1_000_000), separation=0.3)
    yield "simulated", Experiment("Simulated cohort", simulated, "condition", (5, 10, 25, 50, 100), "donor")
    yield "bcr_xl", Experiment("BCR-XL", datasets.bcr_xl(), "condition", (5, 10, 25, 50), "patient")
    yield "flowcap", Experiment("FlowCAP AML", datasets.flowcap_aml20(), "diagnosis", (5, 10, 25, 50))
    yield "kidney", Experiment("Kidney IgAN", datasets.kidney_igan(), "status", (5, 10, 25))
