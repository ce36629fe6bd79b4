"""Small simulated cohorts for the transport tools, and the same quantities by POT."""

from functools import cache

import numpy as np
import ot
from clouds import clouds
from scipy.spatial.distance import cdist

import mmq_sc as mmq

METHODS = ["subsampled", "pooled", "individual", "random", "empirical"]


@cache
def _quantized(method):
    cohort = mmq.tl.quantize(clouds(), 12, method=method)
    cohort.obs["group"] = ["a", "b/c"] * 3
    return cohort


def small_cohort(method="subsampled"):
    """Six samples in two groups."""
    return _quantized(method).copy()


def measures(cohort, support="local"):
    return [mmq.get.measure(cohort, name, support=support) for name in cohort.obs_names]


def empirical(cells):
    return np.asarray(cells, float), np.full(len(cells), 1 / len(cells))


def _problem(first, second):
    (x, a), (y, b) = first, second
    return np.array(a), np.array(b), cdist(x, y, "sqeuclidean")


def pot_plan(first, second):
    return ot.emd(*_problem(first, second), numItermax=10**8)


def pot_cost(first, second):
    return ot.emd2(*_problem(first, second), numItermax=10**8)


def pot_costs(firsts, seconds):
    return np.array([[pot_cost(first, second) for second in seconds] for first in firsts])
