"""How long the napari dock takes to answer. Run under ``xvfb-run -a`` where there is no display.

Each time ends when the layers are up to date. Drawing them is the graphics card's work, and is left out.
"""

import time
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import napari
from harness import Row, timed
from qtpy.QtWidgets import QApplication

import mmq_sc as mmq


def rows() -> Iterator[Row]:
    yield from _explore("a million cells as points", mmq.datasets.simulate(4, 1_000_000))
    yield from _explore("20,000 cells as points", mmq.datasets.simulate(4, 20_000))
    yield from _explore("a 1,000 x 1,000 image with its mask", mmq.datasets.tissue(4, size=1000))


def _explore(what: str, samples: mmq.Samples) -> Iterator[Row]:
    cohort = mmq.tl.quantize(samples, 100)
    mmq.tl.populations(cohort)
    viewer = napari.Viewer(show=False)
    dock = _settled(mmq.napari.view(cohort, samples, viewer=viewer))
    actions = {
        "Open": ("selected_samples", list(samples)[1:]),
        "Paint": ("painting", ["atom", "enrichment", "distance"]),
        "Highlight an atom in": ("selected_atoms", ["1", "2", "3"]),
    }
    for action, (trait, values) in actions.items():

        def change(trait: str = trait, values: Iterator[str] = cycle(values)) -> None:  # noqa: B008
            setattr(dock.state, trait, next(values))
            _settled(dock)

        yield Row(f"{action} {what}", timed(change)[0], note="simulated")
    viewer.close()


def _settled(dock: Any) -> Any:
    QApplication.processEvents()
    while dock.status.busy:
        time.sleep(0.002)
        QApplication.processEvents()
    if message := dock.status.message.text():
        raise RuntimeError(message)
    return dock


if __name__ == "__main__":
    for row in rows():
        print(f"{row.work}: {row.ours:.2f} s")
