import numpy as np
import pandas as pd
import pytest
from clouds import MARKERS
from transport_cases import small_cohort

import mmq_sc as mmq


@pytest.mark.parametrize("reference", ["mean", "uniform"])
@pytest.mark.parametrize("by", ["marker", "point", "population", ["population", "marker"]])
def test_parts_sum_to_the_squared_distance_between_group_means(by, reference):
    cohort = small_cohort()
    cohort.obs["dose"] = [0, 5, 10] * 2
    mmq.tl.populations(cohort, 3)
    mmq.tl.lot_embed(cohort, reference=reference)
    mmq.tl.explain(cohort, "dose", reference=5)
    means = mmq.get.embedding(cohort, "lot").groupby(cohort.obs["dose"]).mean()
    totals = mmq.get.explain(cohort, by=by).groupby("group")[["contribution", "share"]].sum()
    expected = ((means.loc[[0, 10]] - means.loc[5]) ** 2).sum(axis=1)
    np.testing.assert_allclose(totals, np.column_stack([expected, [1, 1]]), rtol=1e-12)
    start, end = mmq.get.displacement(cohort, 10)
    assert start.weights @ ((end.points - start.points) ** 2).sum(axis=1) == pytest.approx(expected[10])
    shifts = mmq.get.explain(cohort, group=10).set_index("marker")["shift"]
    np.testing.assert_allclose(shifts[MARKERS], start.weights @ (end.points - start.points))


@pytest.mark.parametrize("reference", ["mean", "barycenter"])
def test_a_planted_shift_is_attributed_to_its_marker_and_population(reference):
    rng, blob = np.random.default_rng(0), np.arange(20_000) % 3
    samples = {}
    for index in range(12):
        cells = 12 * np.eye(4)[blob] + rng.normal(size=(20_000, 4))
        cells[blob == 1, 3] -= 1.5 * (index % 2)
        samples[f"s{index}"] = pd.DataFrame(cells, columns=MARKERS)
    cohort = mmq.tl.quantize(samples, 18)
    cohort.obs["group"] = ["control", "treated"] * 6
    cohort.var["population"] = mmq.get.atoms(cohort).idxmax(axis=1).to_numpy()
    mmq.tl.lot_embed(cohort, reference=reference)
    mmq.tl.explain(cohort, "group")
    top = mmq.get.explain(cohort, by=["population", "marker"]).iloc[0]
    assert top[["group", "population", "marker"]].tolist() == ["treated", "CD4", "HLA-DR"]
    assert top["share"] > 0.9
    assert top["shift"] == pytest.approx(-1.5, abs=0.1)
    assert mmq.get.explain(cohort, by="population").iloc[0]["top_marker"] == "HLA-DR"


def test_stimulation_is_explained_by_signalling_markers(data_dir):
    samples = mmq.datasets.bcr_xl()
    markers = samples.panel.query("marker_class != 'none'").index
    cohort = mmq.tl.quantize(samples, markers=list(markers))
    mmq.tl.lot_embed(cohort)
    mmq.tl.explain(cohort, "condition", reference="Ref")
    table = mmq.get.explain(cohort).set_index("marker")
    assert table.index[0] == "pNFkB"
    assert "pS6" in table.index[:8]
    assert table.loc["pS6", "shift"] > 0


def one_distribution(sizes, method="subsampled"):
    rng = np.random.default_rng(0)
    cells = [rng.normal(size=(size, 4)) + 3 * np.eye(4)[rng.integers(4, size=size)] for size in sizes]
    cohort = mmq.tl.quantize(cells, 30, method=method)
    cohort.obs["group"] = ["a", "b"] * (len(sizes) // 2)
    mmq.tl.lot_embed(cohort)
    mmq.tl.explain(cohort, "group")
    return cohort


def test_a_difference_in_cell_count_alone_explains_no_more_than_chance():
    even = mmq.get.explain(one_distribution([40, 40] * 150))
    with pytest.warns(UserWarning, match="thinned to match"):
        cohort = one_distribution([40, 1_000] * 150)
    uneven, rows = mmq.get.explain(cohort), cohort.obsm["X_lot"]
    unthinned = np.sum((rows[::2].mean(axis=0) - rows[1::2].mean(axis=0)) ** 2)
    assert uneven["contribution"].sum() < 2 * even["contribution"].sum() < unthinned
    assert even.attrs["notice"] is None
    assert "cell count" in uneven.attrs["notice"]


def test_own_atoms_cannot_be_thinned_and_get_a_warning():
    with pytest.warns(UserWarning, match="quantize the same number of cells"):
        one_distribution([40, 400] * 4, "individual")


def test_what_cannot_be_explained_is_refused():
    cohort = small_cohort()
    cohort.obs = cohort.obs.assign(age=np.arange(6.0), site="x")
    with pytest.raises(ValueError, match="run mmq.tl.lot_embed"):
        mmq.tl.explain(cohort, "group")
    mmq.tl.lot_embed(cohort)
    for groupby, reference, message in [
        ("age", None, "holds numbers"),
        ("site", None, "two"),
        ("group", "z", "'z'"),
    ]:
        with pytest.raises(ValueError, match=message):
            mmq.tl.explain(cohort, groupby, reference=reference)
    mmq.tl.explain(cohort, "group")
    mmq.tl.lot_embed(cohort, support="shared")
    with pytest.raises(ValueError, match="refresh it with mmq.tl.explain"):
        mmq.get.explain(cohort)
