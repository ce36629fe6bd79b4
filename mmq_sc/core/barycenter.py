"""Wasserstein barycenters: the measure with the least mean squared distance to several."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .parallel import Workers
from .progress import track
from .transport import Floats, Moves, Plans, canonical_order, solve, split

MAX_ITER = 300
TOLERANCE = 1e-7


class Barycenter(NamedTuple):
    """A barycenter, and how it was reached."""

    points: Floats
    weights: Floats
    objective: float
    """The weighted mean of the squared distances from exactly this measure."""
    converged: bool
    exact: bool
    """Whether the objective is proved to be the least possible."""


class Group:
    """The measures to average, with their ``shares``. Each solve starts from the one before."""

    def __init__(self, points: Floats, weights: Floats, shares: Floats, workers: Workers) -> None:
        order = canonical_order(weights, points, shares)
        order = order[shares[order] > 0]
        self.points, self.weights = points[order], weights[order]
        self.shares, self.workers = shares[order] / shares[order].sum(), workers
        self._parts = split(self.weights.mean(axis=0), self.weights, workers.n_threads)
        self._starts: list[Moves | None] = [None] * len(self._parts)

    def transport(self, source: Floats, mass: Floats) -> Plans:
        tasks = [
            (self.points[part], self.weights[part], start)
            for part, start in zip(self._parts, self._starts, strict=True)
        ]
        solved = list(self.workers.map(partial(_solve, source, mass), tasks))
        self._starts = [(plans.rows, plans.columns) for plans in solved]
        return Plans(*map(np.concatenate, zip(*solved, strict=True)))

    def average(self, values: Floats) -> Floats:
        return np.einsum("i,i...->...", self.shares, values)


def free_barycenter(
    group: Group, start: Floats, mass: Floats, max_iter: int = MAX_ITER, tol: float = TOLERANCE
) -> Barycenter:
    """Move each point to the mean of its images until a step would gain under ``tol`` of the objective."""
    points = start
    with track("Barycenter", max_iter) as advance:
        for step in range(max_iter + 1):
            plans = group.transport(points, mass)
            objective = float(group.average(plans.cost))
            shift = group.average(plans.shifts)
            converged = mass @ (shift**2).sum(axis=1) <= tol * objective + _rounding(points)
            if converged or step == max_iter:
                break
            points = points + shift
            advance(1)
    return Barycenter(points, mass, objective, bool(converged), exact=False)


def _rounding(points: Floats) -> float:
    return float(1e-14 * np.linalg.norm(points)) ** 2


def _solve(source: Floats, mass: Floats, task: tuple[Floats, Floats, Moves | None]) -> Plans:
    return solve(source, mass, *task, shifts=True)
