"""What holds for every plot."""

from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

import mmq_sc as mmq
from mmq_sc import pl

SCAN = pd.DataFrame(
    {
        "error": [3, 2, 1.5],
        "local_error": [2, 1.5, 1.2],
        "stability": [0.8, 0.97, 1],
        "suggested": [False, True, False],
    },
    pd.Index([16, 32, 64], name="n_atoms"),
)
PLOTS = {
    "embedding": lambda c, s: (c, ["condition", "donor", "3", "CD34"]),
    "distances": lambda c, s: (c, ["condition", "donor"]),
    "atoms": lambda c, s: (c,),
    "weights": lambda c, s: (c, ["condition", "donor"]),
    "populations": lambda c, s: (c, "condition"),
    "sample": lambda c, s: (c, c.obs_names[:2], s),
    "barycenter": lambda c, s: (c,),
    "displacement": lambda c, s: (c,),
    "component": lambda c, s: (c,),
    "explain": lambda c, s: (c, ["population", "marker"]),
    "volcano": lambda c, s: (c,),
    "differential_heatmap": lambda c, s: (c,),
    "abundance": lambda c, s: (c,),
    "state": lambda c, s: (c,),
    "permanova": lambda c, s: (c,),
    "classification": lambda c, s: (c,),
    "dispersion": lambda c, s: (c,),
    "qc": lambda c, s: (c, "condition"),
    "markers": lambda c, s: (s,),
    "scan_atoms": lambda c, s: (SCAN,),
}


def drawn_texts(figure, monkeypatch):
    """Give the box of each text that is really painted."""
    boxes, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            boxes[text] = Text.get_window_extent(text, renderer)

    monkeypatch.setattr(Text, "draw", record)
    figure.canvas.draw()
    return boxes


def test_every_plot_is_listed():
    assert set(PLOTS) == set(pl.__all__) - {"unit_colors", "group_colors"}


@pytest.mark.parametrize("name", PLOTS)
def test_awkward_names_are_neither_clipped_nor_overlapped_and_nothing_changes(name, awkward, monkeypatch):
    samples, cohort = awkward
    keys, obs, var, settings = (
        set(cohort.uns),
        cohort.obs.copy(),
        cohort.var.copy(),
        matplotlib.rcParams.copy(),
    )
    axes = np.ravel(getattr(pl, name)(*PLOTS[name](cohort, samples), show=False))
    assert all(isinstance(ax, Axes) for ax in axes)
    figure = axes[0].figure
    boxes = drawn_texts(figure, monkeypatch)
    assert len(boxes) > 5
    assert [t for t, box in boxes.items() if (box.min < 0).any() or (box.max > figure.bbox.max).any()] == []
    assert [
        (a, b) for a, b in combinations(boxes, 2) if boxes[a].padded(-1).overlaps(boxes[b].padded(-1))
    ] == []
    assert (set(cohort.uns), dict(matplotlib.rcParams)) == (keys, dict(settings))
    assert cohort.obs.equals(obs)
    assert cohort.var.equals(var)


@pytest.mark.parametrize("name", ["atoms", "barycenter", "distances", "differential_heatmap", "dispersion"])
def test_a_given_axes_is_drawn_on_and_pyplot_is_left_alone(name, cohort, samples):
    ax = Figure(layout="constrained", figsize=(9, 6)).subplots()
    assert getattr(pl, name)(*PLOTS[name](cohort, samples), ax=ax) is ax
    ax.figure.draw_without_rendering()
    assert ax.has_data()
    assert pyplot.get_fignums() == []


def test_a_plot_is_shown_by_default(cohort, monkeypatch):
    shown = []
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    assert pl.embedding(cohort) is None
    assert len(shown[0].axes[0].collections[0].get_offsets()) == cohort.n_obs


def test_the_wrong_number_of_axes_or_too_many_panels_is_refused(cohort):
    with pytest.raises(ValueError, match="2 panels; pass a list of 2 Axes"):
        pl.embedding(cohort, ["condition", "donor"], ax=Figure().subplots())
    with pytest.raises(ValueError, match="1 to 100 panels"):
        pl.embedding(cohort, ["condition"] * 101)
    assert pyplot.get_fignums() == []


def test_names_that_cannot_be_read_give_way_to_a_count():
    cohort = mmq.tl.quantize(mmq.datasets.simulate(150, 30), 300)
    ax = pl.weights(cohort, "donor", show=False)
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("150 samples", "300 atoms")
    assert ax.get_legend().get_texts()[-1].get_text() == "and 4 more"


def test_a_stale_result_is_not_drawn(cohort):
    with pytest.raises(ValueError, match="refresh it with mmq.tl.differential_abundance"):
        pl.volcano(cohort[:12].copy())
