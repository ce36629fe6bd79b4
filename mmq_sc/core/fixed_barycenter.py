"""The barycenter on given points, whose weights solve a linear program."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from .barycenter import Barycenter, Group
from .progress import track
from .transport import Floats

_EXACT_POINTS = 4_000
_EXACT_COSTS = 4_000_000
_FIRST_MOVES = 5
_GAP = 1e-7


def fixed_barycenter(group: Group, points: Floats, start: Floats, max_iter: int, tol: float) -> Barycenter:
    """Find the best weights: by descent, and then exactly if the program is small enough."""
    mass, converged = _descend(group, points, start, max_iter, tol)
    filled, floor = np.count_nonzero(group.weights), -np.inf
    if filled <= _EXACT_POINTS and filled * len(points) <= _EXACT_COSTS:
        mass, floor = _linear_program(group, points, mass)
    objective = float(group.average(group.transport(points, mass).cost))
    exact = objective - floor <= _GAP * objective
    return Barycenter(points, mass, objective, converged or exact, exact)


def _descend(group: Group, points: Floats, start: Floats, max_iter: int, tol: float) -> tuple[Floats, bool]:
    """Take multiplicative steps down the dual prices, shorter each time that they stop gaining."""
    best, least = start, group.average(group.transport(points, start).cost)
    mass, rate, failures = 0.99 * start + 0.01 / len(start), 0.5, 0
    with track("Barycenter", max_iter) as advance:
        for _ in range(max_iter):
            plans = group.transport(points, mass)
            objective, slope = group.average(plans.cost), group.average(plans.prices)
            if objective < least:
                best, least = mass, objective
            else:
                failures += 1
                rate *= 0.5 if failures % 3 == 0 else 1.0
            slope -= mass @ slope
            spread = np.sqrt(mass @ slope**2)
            if rate * spread <= 100 * tol * least or least == 0:
                return best, True
            mass = np.maximum(mass * np.exp((-rate * slope / spread).clip(-1, 1)), 1e-12)
            mass /= mass.sum()
            advance(1)
    return best, False


def _linear_program(group: Group, points: Floats, mass: Floats) -> tuple[Floats, float]:
    """Give the best weights and a proved floor for the objective.

    The program starts with the few moves that are cheap near ``mass``, and takes in others as its dual
    solution asks for them.
    """
    owner, atom = np.nonzero(group.weights)
    demand = group.weights[owner, atom]
    costs = cdist(group.points[owner, atom], points, "sqeuclidean")
    plans = group.transport(points, mass)
    unit = float(group.average(plans.cost))
    if unit == 0:
        return mass, 0.0
    reduced = costs - plans.prices[owner]
    moves = np.argsort(np.argsort(reduced, axis=1), axis=1) < _FIRST_MOVES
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
    # Masses are counted in units of a typical point's, to which the solver's tolerances are suited.
    result = linprog(
        np.concatenate([costs[target, point], np.zeros(n_points)]),
        A_eq=sparse.block_array([[arrives, None], [leaves, supplies]]),
        b_eq=np.concatenate([demand * n_points, np.zeros(n_measures * n_points)]),
        method="highs-ipm",
    )
    if result.status != 0:
        raise RuntimeError(f"The barycenter's linear program was not solved: {result.message}")
    mass = result.x[-n_points:].clip(0)
    return mass / mass.sum(), result.eqlin.marginals[n_targets:].reshape(n_measures, n_points)
