import numpy as np
import ot
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from transport_cases import METHODS, measures, pot_cost, pot_costs, small_cohort

import mmq_sc as mmq
from mmq_sc.core import fixed_barycenter


def _objective(cohort, **options):
    return mmq.get.barycenters(mmq.tl.barycenter(cohort, copy=True, **options)).iloc[0]


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_the_objective_is_that_of_the_stored_measure(method, fixed):
    cohort = small_cohort(method)
    mmq.tl.barycenter(cohort, "group", fixed=fixed)
    table = mmq.get.barycenters(cohort)
    assert table.index.tolist() == ["a", "b/c"]
    for group, row in table.iterrows():
        costs = pot_costs([mmq.get.barycenter(cohort, group)], measures(cohort[cohort.obs["group"] == group]))
        assert row.tolist() == [3, pytest.approx(costs.mean()), True, fixed]


def test_free_support_with_sample_weights_is_pots():
    cohort, shares = small_cohort(), np.arange(6) / 15
    points, weights = zip(*((own.points.to_numpy(), own.weights) for own in measures(cohort)), strict=True)
    mass = shares @ np.array(weights)
    expected = ot.lp.free_support_barycenter(points, weights, mmq.get.atoms(cohort).to_numpy(), mass, shares)
    cohort.obs["share"] = 7 * shares
    for given in (shares, "share", cohort.obs["share"][::-1], cohort.obs["share"].to_dict()):
        mmq.tl.barycenter(cohort, weights=given)
        np.testing.assert_allclose(mmq.get.barycenter(cohort).points, expected, atol=1e-9)
        np.testing.assert_allclose(mmq.get.barycenter(cohort).weights, mass)


def test_fixed_support_is_the_linear_programs_and_says_when_it_is_not(monkeypatch):
    cohort = small_cohort()
    atoms, weights = mmq.get.atoms(cohort).to_numpy(), mmq.get.weights(cohort).to_numpy()
    best = ot.lp.barycenter(weights.T, cdist(atoms, atoms, "sqeuclidean")).clip(0)
    least = pot_costs([(atoms, best / best.sum())], measures(cohort, "shared")).mean()
    monkeypatch.setattr(fixed_barycenter, "_FIRST_MOVES", 1)
    mmq.tl.barycenter(cohort, fixed=True, support="shared", max_iter=1)
    np.testing.assert_array_equal(mmq.get.barycenter(cohort).points, atoms)
    assert mmq.get.barycenters(cohort).iloc[0].tolist() == [6, pytest.approx(least, rel=1e-7), True, True]
    monkeypatch.setattr(fixed_barycenter, "_EXACT_POINTS", 0)
    found = _objective(cohort, fixed=True, support="shared")
    assert found.tolist() == [6, pytest.approx(least, rel=1e-3), True, False]


def test_stopping_early_is_reported():
    with pytest.warns(UserWarning, match="did not converge"):
        assert not _objective(small_cohort("individual"), max_iter=1, tol=0)["converged"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2]}, "6 finite numbers"),
        ({"weights": "group"}, "6 finite numbers"),
        ({"weights": {"s0": 1}}, "no value for sample 's1'"),
        ({"weights": [1, 0] * 3, "groupby": "group"}, "'b/c' has weight 0"),
        ({"groupby": "grop"}, "did you mean 'group'"),
        ({"tol": -1}, "tol"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mmq.tl.barycenter(small_cohort(), **options)


def test_reading_needs_a_group_and_the_same_samples():
    cohort = small_cohort()
    cohort.obs["dose"] = [0.0, 1.0, 0.0, 1.0, np.nan, 1.0]
    with pytest.warns(UserWarning, match="Left out.*'s4'"):
        mmq.tl.barycenter(cohort, "dose")
    assert mmq.get.barycenters(cohort)["n_samples"].to_dict() == {"0": 2, "1": 3}
    pd.testing.assert_frame_equal(
        mmq.get.barycenter(cohort, 1).points, mmq.get.barycenter(cohort, "1").points
    )
    with pytest.raises(ValueError, match="several groups"):
        mmq.get.barycenter(cohort)
    with pytest.raises(ValueError, match="refresh it with mmq.tl.barycenter"):
        mmq.get.barycenter(cohort[:4], 1)


def test_a_morph_is_a_geodesic():
    start, end = measures(small_cohort("individual"))[:2]
    at = mmq.get.morph(start, end._replace(points=end.points.iloc[:, ::-1]))
    for t in (0, 0.3, 1):
        expected = np.array([t, 1 - t]) ** 2 * pot_cost(start, end)
        np.testing.assert_allclose(pot_costs([at(t)], [start, end])[0], expected, atol=1e-10)
    with pytest.raises(ValueError, match="from 0 to 1"):
        at(1.5)
