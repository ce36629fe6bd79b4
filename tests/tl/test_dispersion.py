import numpy as np
import ot
import pytest
from studies import study

import mmq_sc as mmq


def clouds():
    rng = np.random.default_rng(0)
    return [rng.normal(rng.normal(0, 2, 2), rng.uniform(0.5, 1), (80, 2)) for _ in range(7)]


def test_values_follow_the_definitions_and_bounds_hold_the_cells():
    cells, groups = clouds(), np.array(list("abcabab"))
    cohort = mmq.tl.quantize(cells, 12)
    cohort.obs["group"] = groups
    mmq.tl.dispersion(cohort, "group")
    table = mmq.get.dispersion(cohort)
    assert table["statistic"].tolist() == ["SS"] + 3 * ["WCSS"] + 3 * ["BCSS"]
    assert table.attrs["notice"] is None

    measures = [mmq.get.measure(cohort, name) for name in cohort.obs_names]
    points = [(measure.points.to_numpy(), measure.weights.copy()) for measure in measures]
    quantized = np.array([[ot.emd2(a, b, ot.dist(x, y)) for y, b in points] for x, a in points])
    exact = np.array([[ot.emd2([], [], ot.dist(x, y)) for y in cells] for x in cells])
    for row in table.itertuples():
        first = np.full(7, True) if row.statistic == "SS" else groups == row.group
        pairs = np.ix_(first, groups == row.other if row.statistic == "BCSS" else first)
        assert row.value == pytest.approx(quantized[pairs].mean(), abs=1e-9)
        assert row.lower - 1e-9 <= exact[pairs].mean() <= row.upper + 1e-9


def test_stored_distances_are_used_unless_another_support_is_named():
    cohort = study(3)
    mmq.tl.wasserstein(cohort, support="shared")
    mmq.tl.dispersion(cohort, bounds=False)
    mmq.tl.dispersion(cohort, support="local", key_added="local")
    shared, local = mmq.get.dispersion(cohort), mmq.get.dispersion(cohort, key="local")
    assert shared["value"].item() == pytest.approx((cohort.obsp["wasserstein"] ** 2).mean())
    assert shared["value"].item() != pytest.approx(local["value"].item())
    assert (shared.attrs["support"], local.attrs["support"]) == ("shared", "local")
    assert shared["upper"].isna().all()


def test_drawn_cells_have_no_bounds():
    cohort = mmq.tl.quantize(clouds(), 12, method="empirical")
    mmq.tl.dispersion(cohort)
    assert mmq.get.dispersion(cohort)[["value", "lower", "upper"]].count().tolist() == [1, 0, 0]


def test_it_says_when_groups_differ_in_cell_count():
    cohort = study(4, depths=(100, 2000))
    with pytest.warns(
        UserWarning, match="cell count .medians of 100 in 'ctrl' and 2,000 in 'stim'"
    ) as caught:
        mmq.tl.dispersion(cohort, "condition")
    assert mmq.get.dispersion(cohort).attrs["notice"] == str(caught[0].message)
