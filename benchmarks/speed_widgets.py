"""How long the explorers take to redraw, on a simulated cohort of 500 samples and 100 atoms.

A time runs from the change of a trait until every picture is encoded for the browser.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from harness import Row, timed

import mmq_sc as mmq

SAMPLES, ATOMS, CELLS = 500, 100, (4_000, 12_000)
REPEATS = 15


def _redraws(work: str, widget: Any, trait: str, value: Callable[[int], Any]) -> Row:
    """Time a new value each time, so that cells which were not on show have to be read."""
    times = [timed(lambda i=i: setattr(widget, trait, value(i)), repeat=1)[0] for i in range(REPEATS)]
    assert not any(panel.problem for panel in widget._panels.values())
    return Row(work, median(times), note=f"median of {REPEATS}; slowest {max(times):.3f} s")


def rows() -> Iterator[Row]:
    simulated = mmq.datasets.simulate(SAMPLES, CELLS)
    cohort = mmq.tl.quantize(simulated, ATOMS)
    mmq.tl.lot_embed(cohort)
    mmq.tl.populations(cohort, 10)
    ids, atoms, rng = cohort.obs_names, cohort.var_names, np.random.default_rng(0)

    with TemporaryDirectory() as folder:
        for name in ids:
            simulated[name].to_df().to_parquet(Path(folder, f"{name}.parquet"), index=False)
        samples = mmq.io.read_samples(folder)
        seconds, explorer = timed(lambda: mmq.widgets.CohortExplorer(cohort, samples))
        yield Row("CohortExplorer: open, with cells in Parquet files", seconds)
        yield _redraws("CohortExplorer: select a sample", explorer, "selected_samples", lambda i: ids[i])
        yield _redraws(
            "CohortExplorer: select 100 samples",
            explorer,
            "selected_samples",
            lambda _: rng.choice(ids, 100, replace=False),
        )
        yield _redraws("CohortExplorer: select an atom", explorer, "selected_atoms", lambda i: atoms[i])
        yield _redraws("CohortExplorer: colour by an atom", explorer, "color", lambda i: atoms[i])

    annotator = mmq.widgets.AtomAnnotator(cohort)
    yield _redraws("AtomAnnotator: select 10 atoms", annotator, "selected_atoms", lambda i: atoms[i : i + 10])
    transport = mmq.widgets.TransportExplorer(cohort, start=ids[0], end=ids[1])
    yield _redraws("TransportExplorer: choose a sample", transport, "end", lambda i: ids[i + 2])
    yield _redraws("TransportExplorer: move the slider", transport, "t", lambda i: (i + 1) / REPEATS)
