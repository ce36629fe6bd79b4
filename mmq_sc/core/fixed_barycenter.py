"""The barycenter on given points, whose weights solve a linear program."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from .barycenter import Barycenter, Group
from .progress import track
from .transport import Floats

_EXACT_POINTS = 12_000
_EXACT_COSTS = 20_000_000
_FIRST_MOVES = 8
_SETTLED = 1e-3
_GAP = 1e-7
_ROUNDING = 1e-12


def fixed_barycenter(group: Group, points: Floats, start: Floats, max_iter: int) -> Barycenter:
    """Find the best weights: by descent, and then exactly if the program is small enough."""
    first = float(group.average(group.transport(points, start).cost))
    if first <= _ROUNDING * points.var(axis=0).sum():
        return Barycenter(points, start, first, converged=True, exact=True)
    mass, converged = _descend(group, points, start, first, max_iter)
    filled, floor = np.count_nonzero(group.weights), -np.inf
    if filled <= _EXACT_POINTS and filled * len(points) <= _EXACT_COSTS:
        mass, floor = _linear_program(group, points, mass, first)
    objective = float(group.average(group.transport(points, mass).cost))
    exact = bool(objective - floor <= _GAP * first)
    return Barycenter(points, mass, objective, converged or exact, exact)


def _descend(group: Group, points: Floats, start: Floats, first: float, n_steps: int) -> tuple[Floats, bool]:
    """Scale the weights against their dual prices, with momentum and ever shorter steps, as Adam does."""
    best, least = start, first
    mass, objectives = 0.99 * start + 0.01 / len(start), [first]
    drift, power = np.zeros((2, len(mass)))
    with track("Barycenter", n_steps) as advance:
        for rate in np.geomspace(0.5, 1e-3, n_steps):
            plans = group.transport(points, mass)
            objectives.append(float(group.average(plans.cost)))
            if objectives[-1] < least:
                best, least = mass, objectives[-1]
            slope = group.average(plans.prices) / first
            slope -= mass @ slope
            drift, power = 0.8 * drift + 0.2 * slope, 0.9 * power + 0.1 * slope**2
            mass = np.maximum(mass * np.exp(-rate * drift / np.sqrt(power + 1e-30)), 1e-9)
            mass /= mass.sum()
            advance(1)
    return best, bool(np.ptp(objectives[-30:]) <= _SETTLED * least)


def _linear_program(group: Group, points: Floats, mass: Floats, unit: float) -> tuple[Floats, float]:
    """Give the best weights and a proved floor for the objective, which is of the order of ``unit``.

    The program starts with the few moves that are cheap near ``mass``, and takes in others as its dual
    solution asks for them.
    """
    owner, atom = np.nonzero(group.weights)
    demand = group.weights[owner, atom]
    costs = cdist(group.points[owner, atom], points, "sqeuclidean")
    plans = group.transport(points, mass)
    reduced = costs - plans.prices[owner]
    moves = np.zeros(costs.shape, bool)
    np.put_along_axis(moves, np.argsort(reduced, axis=1)[:, :_FIRST_MOVES], True, axis=1)
    place = np.cumsum(group.weights > 0).reshape(group.weights.shape) - 1
    sample, move = np.nonzero(plans.mass)
    moves[place[sample, plans.columns[sample, move]], plans.rows[sample, move]] = True
    costs *= group.shares[owner, None] * len(group.shares) / unit
    while True:
        mass, prices = _restricted(costs, moves, owner, demand)
        reduced = costs - prices[owner]
        cheapest = reduced.min(axis=1, where=moves, initial=np.inf)
        wanted = reduced < cheapest[:, None] - 1e-10
        if not wanted.any():
            floor = demand @ reduced.min(axis=1) + prices.sum(axis=0).min()
            return mass, floor * unit / len(group.shares)
        moves |= wanted


def _restricted(
    costs: Floats, moves: NDArray[np.bool_], owner: NDArray[np.intp], demand: Floats
) -> tuple[Floats, Floats]:
    """Solve the program on some moves. Give the weights, and the price of each point in each measure."""
    (n_targets, n_points), n_measures = costs.shape, owner[-1] + 1
    target, point = np.nonzero(moves)
    ones, each = np.ones(len(target)), np.arange(len(target))
    arrives = sparse.coo_array((ones, (target, each)), (n_targets, len(each)))
    leaves = sparse.coo_array(
        (ones, (owner[target] * n_points + point, each)), (n_measures * n_points, len(each))
    )
    supplies = sparse.vstack([-sparse.eye_array(n_points)] * n_measures)
    thread = ThreadPoolExecutor(1)  # HiGHS does not listen for Ctrl-C, and a waiting thread does
    # Masses are counted in units of a typical point's, to which the solver's tolerances are suited.
    solving = thread.submit(
        linprog,
        np.concatenate([costs[target, point], np.zeros(n_points)]),
        A_eq=sparse.block_array([[arrives, None], [leaves, supplies]]),
        b_eq=np.concatenate([demand * n_points, np.zeros(n_measures * n_points)]),
        method="highs-ipm",
    )
    thread.shutdown(wait=False)
    result = solving.result()
    if result.status != 0:
        raise RuntimeError(f"The barycenter's linear program was not solved: {result.message}")
    mass = result.x[-n_points:].clip(0)
    return mass / mass.sum(), result.eqlin.marginals[n_targets:].reshape(n_measures, n_points)
