"""Exact optimal transport between weighted points, for the squared Euclidean cost.

Many measures are held as ``points`` (measures by points by markers) and ``weights`` (measures by points,
each row summing to 1). Points of weight 0 take no part.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_COSTS_PER_TASK = 2_000_000


class Plans(NamedTuple):
    """Optimal plans from one source to several targets, each as a padded list of moves."""

    rows: NDArray[np.int32]
    """Targets by moves: the source point that mass leaves."""
    columns: NDArray[np.int32]
    """The target point that it reaches."""
    mass: Floats
    cost: Floats
    """The squared 2-Wasserstein distance to each target."""
    prices: Floats
    """Targets by source points: the dual solution, which is the cost's gradient in the source's weights."""
    images: Floats
    """Targets by source points by markers: the mean destination of each point's mass, or the point itself."""


def solve(source: Floats, mass: Floats, points: Floats, weights: Floats, start: Plans | None = None) -> Plans:
    """Transport one measure to each of several."""
    import ot
    from scipy.spatial.distance import cdist

    count, n, m = len(points), len(source), points.shape[1]
    plans = Plans(
        np.zeros((count, n + m), np.int32),
        np.zeros((count, n + m), np.int32),
        np.zeros((count, n + m)),
        np.zeros(count),
        np.zeros((count, n)),
        np.repeat(source[None], count, axis=0),
    )
    for t in range(count):
        cost = cdist(source, points[t], "sqeuclidean")
        scale = cost.max() or 1.0
        plan, log = ot.emd(np.array(mass), np.array(weights[t]), cost / scale, numItermax=10**9, log=True)
        if log["result_code"] != 1:
            raise RuntimeError("A transport problem was not solved to optimality")
        i, j = np.nonzero(plan)
        plans.rows[t, : len(i)], plans.columns[t, : len(i)], plans.mass[t, : len(i)] = i, j, plan[i, j]
        plans.cost[t], plans.prices[t] = plan[i, j] @ cost[i, j], log["u"] * scale
        plans.images[t, mass > 0] = (plan @ points[t])[mass > 0] / mass[mass > 0, None]
    return plans


def canonical_order(*arrays: Floats) -> NDArray[np.intp]:
    """Order rows by their content, so that sums over them do not depend on how the samples came."""
    rows = np.hstack([array.reshape(len(array), -1) for array in arrays])
    return np.argsort(
        np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0], kind="stable"
    )


def problems_per_task(mass: Floats, weights: Floats) -> int:
    """Say how many problems between such measures a worker takes at once: a fraction of a second's work."""
    n, m = (np.count_nonzero(side) * side.shape[-1] / side.size for side in (mass, weights))
    return max(int(_COSTS_PER_TASK / (n * m + 200)), 1)


def blocks(count: int, most: int, least_blocks: int = 1) -> list[slice]:
    """Cut a range into even blocks of at most ``most``; into ``least_blocks`` if it is that long."""
    n_blocks = min(max(-(-count // most), least_blocks), count)
    return [slice(count * i // n_blocks, count * (i + 1) // n_blocks) for i in range(n_blocks)]
