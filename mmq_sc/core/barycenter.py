"""Wasserstein barycenters: the measure with the least mean squared distance to several."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .parallel import Workers
from .progress import track
from .transport import Floats, Plans, blocks, canonical_order, problems_per_task, solve

MAX_ITER = 200
TOLERANCE = 1e-6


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
        self._last: Plans | None = None

    def transport(self, source: Floats, mass: Floats) -> Plans:
        parts = blocks(len(self.points), problems_per_task(mass, self.weights), self.workers.n_threads)
        tasks = [
            (self.points[part], self.weights[part], self._last and Plans(*(a[part] for a in self._last)))
            for part in parts
        ]
        solved = self.workers.map(partial(_solve, source, mass), tasks)
        self._last = Plans(*map(np.concatenate, zip(*solved, strict=True)))
        return self._last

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


def _solve(source: Floats, mass: Floats, task: tuple[Floats, Floats, Plans | None]) -> Plans:
    return solve(source, mass, *task, shifts=True)
