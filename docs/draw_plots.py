"""Draw the gallery of plots.md from simulated data: ``python docs/draw_plots.py``."""

from io import BytesIO
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import pyplot
from PIL import Image

import mmq_sc as mmq
from mmq_sc import pl, tl

FOLDER = Path(__file__).parent / "figures" / "plots"


def save(name: str, axes: object) -> None:
    figure, png = np.ravel(axes)[0].figure, BytesIO()
    figure.savefig(png, format="png", dpi=80)
    pyplot.close(figure)
    small = Image.open(png).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    small.save(FOLDER / f"{name}.png", optimize=True)


def main() -> None:
    matplotlib.use("agg")
    FOLDER.mkdir(parents=True, exist_ok=True)
    samples, groupby, group = mmq.datasets.simulate(18, (6_000, 9_000)), "condition", "leukemic marrow"
    cohort = tl.quantize(samples, 30)
    tl.lot_embed(cohort)
    tl.wasserstein(cohort)
    tl.populations(cohort, 8)
    tl.barycenter(cohort, groupby)
    tl.explain(cohort, groupby, reference="healthy marrow")
    tl.permanova(cohort, groupby, paired_by="donor")
    tl.classify(cohort, groupby, group_key="donor")
    tl.dispersion(cohort, groupby)
    for test in (tl.differential_abundance, tl.differential_state):
        test(cohort, groupby, reference="healthy marrow", paired_by="donor", level="population")

    save("markers", pl.markers(samples, ["CD45", "CD34", "CD33", "CD7"], groupby=groupby, show=False))
    save("scan_atoms", pl.scan_atoms(tl.scan_atoms(samples), show=False))
    save("sample", pl.sample(cohort, "sim003", samples, markers=["CD45", "CD33"], show=False))
    save("atoms", pl.atoms(cohort, level="population", show=False))
    for plot in (pl.qc, pl.embedding, pl.weights, pl.populations, pl.distances):
        save(plot.__name__, plot(cohort, groupby, show=False))
    save("volcano", pl.volcano(cohort, group="blood", show=False))
    for plot in (pl.explain, pl.displacement):
        save(plot.__name__, plot(cohort, group=group, show=False))
    for plot in (pl.abundance, pl.state):
        save(plot.__name__, plot(cohort, n_top=3, show=False))
    for plot in (pl.barycenter, pl.component, pl.differential_heatmap):
        save(plot.__name__, plot(cohort, show=False))
    for plot in (pl.permanova, pl.classification, pl.dispersion):
        save(plot.__name__, plot(cohort, show=False))


if __name__ == "__main__":
    main()
