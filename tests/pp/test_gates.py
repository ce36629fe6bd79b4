import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path

import mmq_sc as mmq

ARROW = [(-2, -1), (0, 0), (2, -1.5), (0, 2)]


@pytest.fixture
def tables():
    rng = np.random.default_rng(0)
    return {name: pd.DataFrame(rng.normal(size=(3000, 3)), columns=["CD3", "CD4", "DNA"]) for name in "ba"}


@pytest.fixture
def samples(tables):
    samples = mmq.Samples(tables)
    samples.panel.loc["DNA", "marker_class"] = "none"
    return samples


def test_ranges_work_on_left_out_channels_and_on_transformed_values(samples, tables):
    gated = mmq.pp.gate(mmq.pp.arcsinh(samples, 0.1), {"DNA": (-1, 1), "CD3": (2, None)})
    expected = tables["a"].query("-1 <= DNA < 1 and arcsinh(CD3 / 0.1) >= 2")
    assert gated["a"].obs_names.tolist() == expected.index.astype(str).tolist()
    assert gated.n_cells["a"] == len(expected)
    assert gated.markers == ["CD3", "CD4"]


@pytest.mark.parametrize("invert", [False, True])
def test_polygons_agree_with_matplotlib(samples, tables, invert):
    gated = mmq.pp.gate(samples, polygon=ARROW, markers=["DNA", "CD3"], invert=invert)
    inside = Path(ARROW).contains_points(tables["a"][["DNA", "CD3"]])
    np.testing.assert_array_equal(gated["a"].X, tables["a"].loc[inside != invert, ["CD3", "CD4"]])


def test_adjacent_gates_share_no_cell_and_lose_none():
    grid = [np.indices((4, 4)).reshape(2, -1).T]
    halves = [[(0, 0), (4, 0), (4, 4)], [(0, 0), (4, 4), (0, 4)]]
    assert sum(mmq.pp.gate(grid, polygon=half, markers=["0", "1"]).n_cells["0"] for half in halves) == 16
    assert [mmq.pp.gate(grid, {"0": ends}).n_cells["0"] for ends in [(None, 1), (1, None)]] == [4, 12]


def test_only_markers_in_use_drop_a_cell(tables):
    tables["a"].loc[0, "CD3"], tables["a"].loc[1, "CD4"], tables["a"].loc[2, "DNA"] = np.nan, -np.inf, np.nan
    samples = mmq.Samples(tables)
    samples.panel.loc["DNA", "marker_class"] = "none"
    clean = mmq.pp.drop_nonfinite(samples)
    assert clean.n_cells.to_dict() == {"b": 3000, "a": 2998}
    assert clean["a"].obs_names[0] == "2"
    assert mmq.pp.drop_nonfinite(samples, markers="DNA").n_cells["a"] == 2999


def test_counts_follow_the_gates_in_order(samples, tables):
    gated = mmq.pp.gate(mmq.pp.gate(samples, {"DNA": (0, None)}, name="intact"), {"CD4": (50, 60)})
    table = mmq.get.gates(mmq.pp.drop_nonfinite(gated)).query("sample == 'a'")
    intact = (tables["a"]["DNA"] >= 0).sum()
    assert table["gate"].tolist() == ["intact", "50 <= CD4 < 60", "drop non-finite cells"]
    assert table["before"].tolist() == [3000, intact, 0]
    assert table["after"].tolist() == [intact, 0, 0]
    assert table["fraction"].iloc[0] == intact / 3000
    with pytest.raises(ValueError, match="no gate"):
        mmq.get.gates(samples)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs ranges"),
        ({"ranges": {"dna": (0, 1)}}, "did you mean 'DNA'"),
        ({"ranges": {"DNA": (1, 0)}}, "low < high"),
        ({"ranges": {"DNA": (np.nan, 1)}}, "low < high"),
        ({"ranges": {"DNA": (None, None)}}, "low < high"),
        ({"ranges": {"DNA": 3}}, "low < high"),
        ({"polygon": ARROW}, "two different markers"),
        ({"polygon": ARROW[:2], "markers": ["CD3", "CD4"]}, "three or more"),
    ],
)
def test_bad_gates_are_refused(samples, options, message):
    with pytest.raises(ValueError, match=message):
        mmq.pp.gate(samples, **options)
