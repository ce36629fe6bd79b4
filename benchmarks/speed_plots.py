"""Each plot of a simulated cohort of 1,002 samples and 100 atoms, from the call to the saved PNG."""

from collections.abc import Iterator
from functools import partial
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from harness import Row, timed
from matplotlib import pyplot

import mmq_sc as mmq

GROUPS = "condition"


def rows() -> Iterator[Row]:
    matplotlib.use("agg")
    samples = mmq.datasets.simulate(1_002, 2_000)  # three for each donor
    cohort = mmq.tl.quantize(samples)
    mmq.tl.lot_embed(cohort)
    mmq.tl.populations(cohort)
    mmq.tl.barycenter(cohort, GROUPS)
    mmq.tl.explain(cohort, GROUPS)
    mmq.tl.permanova(cohort, GROUPS)
    mmq.tl.classify(cohort, GROUPS)
    mmq.tl.differential_abundance(cohort, GROUPS, paired_by="donor")
    mmq.tl.differential_state(cohort, GROUPS, paired_by="donor")

    plain = ("atoms", "barycenter", "displacement", "component", "explain", "abundance", "state")
    plain += ("volcano", "differential_heatmap", "permanova", "classification")
    calls = {name: partial(getattr(mmq.pl, name), cohort) for name in plain}
    for name in ("embedding", "weights", "populations", "qc"):
        calls[name] = partial(getattr(mmq.pl, name), cohort, GROUPS)
    calls["distances"] = partial(mmq.pl.distances, cohort, GROUPS, key="lot")
    calls["sample"] = partial(mmq.pl.sample, cohort, cohort.obs_names[0], samples)
    calls["markers"] = partial(mmq.pl.markers, samples, groupby=GROUPS)
    for name, call in calls.items():
        yield Row(f"`pl.{name}`: 1,002 samples", timed(partial(_save, call))[0])


def _save(plot: Any) -> None:
    figure = np.ravel(plot(show=False))[0].figure
    figure.savefig(BytesIO(), format="png")
    pyplot.close(figure)
