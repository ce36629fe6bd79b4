import numpy as np
import pytest
from scipy.spatial.distance import cdist
from transport_cases import pot_cost

from mmq_sc.core import simplex
from mmq_sc.core.transport import solve


def _weights(rng, count, kind):
    weights = {
        "equal": np.ones(count),
        "counts": rng.integers(0, 3, count).astype(float),
        "skewed": 10 ** rng.uniform(-20, 0, count),
        "random": rng.random(count),
    }[kind]
    weights[rng.integers(count)] = 1
    return weights / weights.sum()


def _points(rng, shape, kind):
    return {
        "normal": rng.normal(size=shape),
        "lattice": rng.integers(0, 3, shape).astype(float),
        "one place": np.ones(shape),
    }[kind]


def _dense(plans, target, shape):
    plan, used = np.zeros(shape), plans.mass[target] > 0
    plan[plans.rows[target, used], plans.columns[target, used]] = plans.mass[target, used]
    return plan


@pytest.mark.parametrize("layout", ["normal", "lattice", "one place"])
@pytest.mark.parametrize("masses", ["equal", "counts", "skewed", "random"])
def test_plans_are_feasible_and_cost_what_pot_finds(layout, masses):
    rng = np.random.default_rng(0)
    for n, m, d in [
        (1, 1, 1),
        (1, 7, 2),
        (7, 1, 3),
        (2, 2, 1),
        (32, 32, 4),
        (33, 31, 5),
        (12, 96, 2),
        (130, 65, 9),
    ]:
        x, a = _points(rng, (n, d), layout), _weights(rng, n, masses)
        ys, bs = _points(rng, (8, m, d), layout), np.array([_weights(rng, m, masses) for _ in range(8)])
        plans = solve(x, a, ys, bs, shifts=True)
        for t, (y, b) in enumerate(zip(ys, bs, strict=True)):
            plan, costs = _dense(plans, t, (n, m)), cdist(x, y, "sqeuclidean")
            np.testing.assert_allclose(plan.sum(axis=1), a, rtol=0, atol=1e-13)
            np.testing.assert_allclose(plan.sum(axis=0), b, rtol=0, atol=1e-13)
            np.testing.assert_allclose(a[:, None] * (x + plans.shifts[t]), plan @ y, atol=1e-12)
            dual = a @ plans.prices[t] + b @ (costs - plans.prices[t, :, None])[a > 0].min(axis=0)
            for value in ((plan * costs).sum(), dual, pot_cost((x, a), (y, b))):
                assert plans.cost[t] == pytest.approx(value, abs=1e-10)


def test_equal_measures_are_at_exactly_zero():
    rng = np.random.default_rng(1)
    x, a = rng.integers(0, 4, (50, 2)) / 3, _weights(rng, 50, "counts")
    plans = solve(x, a, x[None], a[None], shifts=True)
    assert plans.cost[0] == 0
    assert not plans.shifts.any()


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (1, 1e6)])
def test_units_and_offset_do_not_matter(scale, offset):
    rng = np.random.default_rng(2)
    (x, y), a = rng.normal(size=(2, 40, 3)), _weights(rng, 40, "random")
    cost = solve(x * scale + offset, a, y[None] * scale + offset, a[None]).cost[0]
    assert cost / scale**2 == pytest.approx(pot_cost((x, a), (y, a)), rel=1e-8)


def test_a_far_point_is_solved_exactly_or_refused():
    rng = np.random.default_rng(3)
    (x, y), a = rng.normal(size=(2, 40, 3)), np.full(40, 1 / 40)
    expected = pot_cost((x[1:], a[1:] * 40 / 39), (y[1:], a[1:] * 40 / 39)) * 39 / 40
    x[0] = y[0] = 1e4
    assert solve(x, a, y[None], a[None]).cost[0] == pytest.approx(expected, rel=1e-9)
    for far in (1e8, 1e30):
        x[0] = y[0] = far
        with pytest.raises(ValueError, match="further out.*arcsinh"):
            solve(x, a, y[None], a[None])


def test_any_start_gives_the_optimum_and_batches_change_nothing():
    rng = np.random.default_rng(4)
    x, a = rng.normal(size=(30, 3)), _weights(rng, 30, "counts")
    ys, bs = rng.normal(size=(6, 45, 3)), np.array([_weights(rng, 45, "counts") for _ in range(6)])
    plans = solve(x, a, ys, bs)
    for t in range(6):
        np.testing.assert_array_equal(solve(x, a, ys[[t]], bs[[t]]).mass[0], plans.mass[t])
    for source in ((x, a), (x + 0.1 * rng.normal(size=x.shape), a), (-x, _weights(rng, 30, "counts"))):
        warm = solve(*source, ys, bs, (plans.rows, plans.columns))
        np.testing.assert_allclose(warm.cost, [pot_cost(source, to) for to in zip(ys, bs, strict=True)])


@pytest.mark.parametrize(
    ("value", "mass"),
    [
        (np.nan, [0.5, 0.5]),
        (np.inf, [0.5, 0.5]),
        (0, [0, 0]),
        (0, [1.5, -0.5]),
        (0, [1, 1]),
        (0, [np.nan, 1]),
    ],
)
def test_bad_problems_raise(value, mass):
    bad, good = (np.array([[value], [1.0]]), np.array(mass)), (np.array([[0.0], [2.0]]), np.full(2, 0.5))
    for source, (points, weights) in ((bad, good), (good, bad)):
        with pytest.raises(ValueError, match="finite points"):
            solve(*source, points[None], weights[None])


def test_a_plan_that_is_not_optimal_fails_its_proof(monkeypatch):
    rng = np.random.default_rng(5)
    (x, y), a = rng.normal(size=(2, 6, 2)), np.full(6, 1 / 6)
    monkeypatch.setattr(simplex, "solve_each", simplex.solve_each.py_func)
    monkeypatch.setattr(simplex, "_optimize", lambda *_: None)
    with pytest.raises(RuntimeError, match="proved optimal"):
        solve(x, a, y[None], a[None])
