"""Exact optimal transport between weighted points, for the squared Euclidean cost.

Many measures are held as ``points`` (measures by points by markers) and ``weights`` (measures by points,
each row summing to 1). Points of weight 0 take no part.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Moves = tuple[NDArray[np.int32], NDArray[np.int32]]

MAX_POINTS = 100_000
_COSTS_PER_TASK = (200_000, 4_000_000)


class Plans(NamedTuple):
    """Optimal plans from one source to several targets, each as a list of moves; some carry no mass."""

    rows: NDArray[np.int32]
    """Targets by moves: the source point that mass leaves."""
    columns: NDArray[np.int32]
    """The target point that it reaches."""
    mass: Floats
    cost: Floats
    """The squared 2-Wasserstein distance to each target."""
    prices: Floats
    """Targets by source points: the dual solution, which is the cost's gradient in the source's weights."""
    shifts: Floats
    """Targets by source points by markers: the mean move of each point's mass, if asked for."""


def solve(
    source: Floats,
    mass: Floats,
    points: Floats,
    weights: Floats,
    start: Moves | None = None,
    *,
    shifts: bool = False,
) -> Plans:
    """Transport one measure to each of several. Every plan is proved optimal, or this raises.

    ``start`` holds the ``rows`` and ``columns`` of similar problems, such as before the source was moved.
    """
    from . import simplex

    count, (n, n_markers), m = len(points), source.shape, points.shape[1]
    if (mass.shape, weights.shape, points.shape[2]) != ((n,), (count, m), n_markers):
        raise ValueError("Transport needs a weight for each point, and the same markers on both sides")
    if max(n, m) > MAX_POINTS:
        raise ValueError(
            f"Transport takes measures of up to {MAX_POINTS:,} points, not {max(n, m):,}; use fewer"
        )
    moves = np.full((2, count, n + m), -1, np.int32)
    if start is not None:
        moves[:] = start
    plans = Plans(
        moves[0],
        moves[1],
        np.zeros((count, n + m)),
        np.zeros(count),
        np.zeros((count, n)),
        np.zeros((count, n, n_markers if shifts else 0)),
    )
    # One kind of array, so that the kernel is compiled once.
    arrays = (np.require(array, np.float64, ["C", "W"]) for array in (source, mass, points, weights))
    status = simplex.solve_each(*arrays, plans, *simplex.workspace(n, m, n_markers))
    if status == simplex.NOT_FINITE:
        raise ValueError("Transport needs finite points, and weights that are not negative and sum to 1")
    if status == simplex.TOO_WIDE:
        raise ValueError(
            "A few points lie about a million times further out than the rest are apart, too far for exact "
            "transport; transform the markers (mmq.pp.arcsinh) or gate those cells out (mmq.pp.gate)"
        )
    if status != simplex.OPTIMAL:
        raise RuntimeError("A transport plan could not be proved optimal; please report this as a bug")
    return plans


def canonical_order(*arrays: Floats) -> NDArray[np.intp]:
    """Order rows by their content, so that sums over them do not depend on how the samples came."""
    rows = np.hstack([array.reshape(len(array), -1) for array in arrays])
    return np.argsort(
        np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0], kind="stable"
    )


def split(mass: Floats, weights: Floats, n_threads: int) -> list[slice]:
    """Share out the problems from one source to each row of ``weights``."""
    return blocks(len(weights), problems_per_task(mass, weights, len(weights), n_threads))


def problems_per_task(mass: Floats, weights: Floats, count: int, n_tasks: int) -> int:
    """Say how many of ``count`` problems a worker takes at once, to make about ``n_tasks`` tasks.

    A task is long enough to be worth handing over, and short enough for Ctrl-C to be prompt.
    """
    n, m = (np.count_nonzero(side) * side.shape[-1] / side.size for side in (mass, weights))
    least, most = (int(costs / (n * m + 200)) for costs in _COSTS_PER_TASK)
    return max(min(max(-(-count // n_tasks), least), most), 1)


def blocks(count: int, most: int) -> list[slice]:
    """Cut a range into even blocks of at most ``most``."""
    n_blocks = -(-count // most)
    return [slice(count * i // n_blocks, count * (i + 1) // n_blocks) for i in range(n_blocks)]
