"""A network simplex for dense transport problems, in exact integer arithmetic.

Costs and masses are rounded to about 50 bits, so there is no tolerance and no drift. Every source gets one
extra unit of mass, far below that rounding: then no arc of a basis is ever empty, so pivots cannot cycle.

Nodes are the ``m`` targets, padding up to whole vectors, and then the ``n`` sources. The basis is a tree in
which each node holds the arc to its ``parent``, that arc's ``flow``, and the times at which a walk around the
tree takes the arc down (``enter``) and up (``leave``). A subtree is then an interval of times, and moving it
shifts intervals, which the processor does for many nodes at once. The reduced cost of an arc is its cost,
plus its target's ``price``, minus its source's.

The solver is one file because numba's cache notices changes only in the file of the kernel itself.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy import int64, uint32, uint64
from numpy.typing import NDArray

from .jit import kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Numbers = NDArray[np.int32]

OPTIMAL, NOT_FINITE, TOO_WIDE, UNPROVED = range(4)

_HUGE = 1 << 62
_COARSE = 1024.0

# Nothing here allocates, and counting references would cost more than a pivot.
_part = register_jitable(_nrt=False, error_model="numpy")


class Tree(NamedTuple):
    """A basis, by node."""

    parent: NDArray[np.uint32]
    enter: NDArray[np.uint32]
    leave: NDArray[np.uint32]
    flow: Integers
    price: Integers


class Scratch(NamedTuple):
    """Memory for one problem at a time."""

    costs: Integers
    row: Floats
    coordinates: Floats
    """Markers, padded to a multiple of four, by nodes."""
    mass: Integers
    left: Integers
    point: Integers
    """Each node's place among its measure's points."""
    node: Integers
    """The reverse, for the targets' points and then the sources'; -1 without mass."""
    order: Integers


def workspace(n: int, m: int, n_markers: int) -> tuple[Tree, Scratch]:
    """Make room for problems between up to ``n`` and ``m`` points."""
    size = _padded(n) + _padded(m)
    times, wide = _aligned(3, size, uint32), _aligned(8, size, int64)
    reals, costs = _aligned(-(-n_markers // 4) * 4 + 1, size, np.float64), _aligned(n, _padded(m), int64)
    scratch = Scratch(
        costs.ravel(), reals[0], reals[1:], wide[2], wide[3], wide[4], wide[5], wide[6:].ravel()
    )
    return Tree(times[0], times[1], times[2], wide[0], wide[1]), scratch


def _aligned(rows: int, columns: int, dtype: Any) -> NDArray[Any]:
    buffer = np.zeros(rows * columns + 16, dtype)
    first = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[first : first + rows * columns].reshape(rows, columns)


@kernel(_nrt=False)
def solve_each(
    source: Floats, mass: Floats, points: Floats, weights: Floats, plans: Any, tree: Tree, s: Scratch
) -> int:
    """Fill ``plans`` for each target, starting from the moves that it already lists. Stop at a failure."""
    unit = 1
    while unit <= 2 * len(source):
        unit *= 2
    for t in range(len(points)):
        m = _load(points[t], weights[t], _zero(), _zero(), _HUGE // 2 // unit, s)
        width = _padded(m)
        n = _load(source, mass, width, points.shape[1], _HUGE // 2 // unit, s)
        if n == 0 or m == 0:
            return NOT_FINITE
        scale = _fill_costs(n, m, s)
        if not scale > 0:
            return TOO_WIDE if scale == 0 else NOT_FINITE
        _first_tree(n, m, unit, plans.rows[t], plans.columns[t], points.shape[1], tree, s)
        _optimize(n, m, tree, s.costs)
        if not _proved(n, m, unit, tree, s):
            return UNPROVED
        _report(n, m, _HUGE // 2 // unit, scale, tree, s, plans, t)
    return OPTIMAL


@_part
def _zero() -> Any:
    """Give 0 as a plain integer: for a literal, numba would compile each callee a second time."""
    return int64(0)


@_part
def _padded(count: int) -> int:
    return (count + 31) & ~31


@_part
def _load(points: Floats, weights: Floats, first: int, offset: int, total: int, s: Scratch) -> int:
    """Make nodes of the points that have mass, with whole masses that add up to ``total``. Count them."""
    node, heaviest, missing = first, first, total
    for point in range(len(points)):
        s.node[offset + point] = -1
        if not 0 <= weights[point] < 2:
            return 0
        if weights[point] > 0:
            s.node[offset + point], s.point[node] = node, point
            s.mass[node] = max(int(weights[point] * total + 0.5), 1)
            missing -= s.mass[node]
            heaviest = node if s.mass[node] > s.mass[heaviest] else heaviest
            for marker in range(points.shape[1]):
                s.coordinates[marker, node] = points[point, marker]
            node += 1
    s.mass[heaviest] += missing
    return node - first if abs(missing) < 1e-8 * total else 0


@_part
def _fill_costs(n: int, m: int, s: Scratch) -> float:
    """Scale the costs so that no sum along a path overflows, and give the scale.

    It is NaN for points that are not finite, and 0 if most costs are lost in the rounding of the largest.
    """
    width, xs, row = _padded(m), s.coordinates, s.row
    for node in range(width + n):
        row[node] = 0.0
    for marker in range(len(xs)):
        values, origin = xs[marker], xs[marker, 0]
        for node in range(m, width):
            values[node] = origin
        for node in range(width + n):
            row[node] += (values[node] - origin) ** 2
    reach = 1e-250
    for node in range(width + n):
        if not row[node] < 1e300:
            return np.nan
        reach = max(reach, row[node])
    scale, blurred = _HUGE / (8 * (n + m) * reach), 0
    for i in range(n):
        noise = 0.0
        for j in range(width):
            row[j] = 0.0
        for marker in range(0, len(xs), 4):
            ya, yb, yc, yd = xs[marker], xs[marker + 1], xs[marker + 2], xs[marker + 3]
            a, b, c, d = ya[width + i], yb[width + i], yc[width + i], yd[width + i]
            noise += 1e-24 * (a * a + b * b + c * c + d * d)
            for j in range(width):
                row[j] += ((ya[j] - a) ** 2 + (yb[j] - b) ** 2) + ((yc[j] - c) ** 2 + (yd[j] - d) ** 2)
        costs = s.costs[i * width :]
        for j in range(width):
            costs[j] = int64(row[j] * scale)
            blurred += (row[j] > noise) & (row[j] * scale < _COARSE) & (j < m)
    return scale if 2 * blurred <= n * m else 0.0


@_part
def _least(costs: Integers, price: Integers, i: int, width: int) -> int:
    """Give the least cost plus price from one source."""
    own, least = costs[i * width :], _HUGE
    for j in range(width):
        least = min(least, own[j] + price[j])
    return least


@_part
def _target_at(costs: Integers, price: Integers, i: int, width: int, value: int) -> int:
    own, found = costs[i * width :], 0
    for j in range(width):
        found = max(found, j if own[j] + price[j] == value else 0)
    return found


@_part
def _first_tree(
    n: int, m: int, unit: int, rows: Numbers, columns: Numbers, offset: int, tree: Tree, s: Scratch
) -> None:
    """Fill the listed moves, and then let the sources take turns at their nearest target with room.

    Each move exhausts one node, which hangs from the other. A solved tree's moves give that tree again.
    """
    parent, enter, leave, flow, price = tree
    width, left, order = _padded(m), s.left, s.order
    for node in range(width + _padded(n)):
        left[node] = s.mass[node] * unit + (node >= width)
        price[node] = 0 if node < m else _HUGE
        enter[node], leave[node] = 0, 2
    left[0] += n
    count = listed = i = root = _zero()
    while count < n + m - 1:
        if listed < len(rows) and rows[listed] >= 0:
            source, target = s.node[offset + rows[listed]], s.node[columns[listed]]
            listed += 1
            if source < 0 or target < 0 or left[source] == 0 or left[target] == 0:
                continue
        else:
            i = i + 1 if i + 1 < n else 0
            if left[width + i] == 0:
                continue
            source, target = width + i, _target_at(s.costs, price, i, width, _least(s.costs, price, i, width))
        amount = min(left[source], left[target])
        left[source] -= amount
        left[target] -= amount
        child, root = (source, target) if left[source] == 0 else (target, source)
        parent[child], flow[child], price[child], order[count] = root, amount, _HUGE, child
        leave[root] += leave[child]  # for now, the time that a subtree takes
        count += 1

    price[root], left[root] = 0, 1  # from here on, the time of a node's next child
    for step in range(count):
        node = order[count - 1 - step]
        above = int64(parent[node])
        enter[node], left[node] = left[above], left[above] + 1
        left[above] += leave[node]
        leave[node] = left[above] - 1
        cost = s.costs[(max(node, above) - width) * width + min(node, above)]
        price[node] = price[above] + (cost if node >= width else -cost)


@_part
def _optimize(n: int, m: int, tree: Tree, costs: Integers) -> None:
    """Pivot on the best arc of the next few sources, until none of them has one that gains."""
    width, price = _padded(m), tree.price
    n_rows = 3 + n // width  # so that looking for an arc takes about as long as a pivot
    i = quiet = _zero()
    while quiet < n:
        best = chosen = _zero()
        for _ in range(n_rows):
            reduced = _least(costs, price, i, width) - price[width + i]
            chosen, best = i if reduced < best else chosen, min(best, reduced)
            i = i + 1 if i + 1 < n else 0
        quiet += n_rows
        if best < 0:
            target = _target_at(costs, price, chosen, width, best + price[width + chosen])
            _pivot(uint64(width + chosen), uint64(target), best, uint64(width), width + _padded(n), tree)
            quiet = 0


@_part
def _pivot(source: Any, target: Any, reduced: int, width: Any, size: int, tree: Tree) -> None:
    """Send mass along a new arc and round its cycle, and hang the subtree that is cut off from that arc."""
    parent, enter, leave, flow, price = tree
    amount, cut, top = _HUGE, source, source
    while not (enter[top] <= enter[target] and enter[target] <= leave[top]):
        room = flow[top] if top >= width else _HUGE
        cut, amount, top = top if room < amount else cut, min(amount, room), uint64(parent[top])
    node = target
    while node != top:
        room = flow[node] if node < width else _HUGE
        cut, amount, node = node if room < amount else cut, min(amount, room), uint64(parent[node])
    for node in (source, target):
        change = amount
        while node != top:
            flow[node] -= change
            change, node = -change, uint64(parent[node])

    inside, outside, change = (source, target, reduced) if cut >= width else (target, source, -reduced)
    first, last, turn, after = (
        int64(enter[cut]),
        int64(leave[cut]),
        int64(enter[inside]),
        int64(enter[outside]),
    )
    span = last - first + 1
    for v in range(size):
        price[v] += change if uint32(enter[v] - first) < uint32(span) else 0

    # The subtree's walk is rotated to start at ``inside``, and trades places with the times that it passes.
    if after < first:
        start, passed, n_passed, shift = after + 1, after + 1, first - after - 1, span
    else:
        start, passed, n_passed, shift = after + 1 - span, last + 1, after - last, -span
    late, early = uint32(start - turn), uint32(start - turn + span - 2)
    for times in (enter, leave):
        for v in range(size):
            step = uint32(shift) if uint32(times[v] - passed) < uint32(n_passed) else uint32(0)
            step = late if uint32(times[v] - first) < uint32(span) else step
            times[v] += early if uint32(times[v] - first) <= uint32(turn - first) else step

    # Arcs between ``inside`` and the cut now point the other way, so each passes to the node above.
    node, above, down, up = inside, outside, uint32(start), uint32(start + span - 1)
    while above != cut:
        following = uint64(parent[node])
        parent[node] = above
        enter[node], leave[node], flow[node], down, up, amount = (
            down, up, amount, leave[node], enter[node], flow[node],
        )  # fmt: skip
        node, above = following, node


@_part
def _proved(n: int, m: int, unit: int, tree: Tree, s: Scratch) -> bool:
    """Round the extra units away, list the arcs with children first, and check the duality conditions.

    The plan is optimal if it moves exactly the given masses, on arcs whose reduced cost is 0, and no arc's is
    negative.
    """
    width, left, order, price = _padded(m), s.left, s.order, tree.price
    for time in range(2 * (n + m)):
        order[time] = -1
    for k in range(n + m):
        node = k if k < m else k - m + width
        left[node] = s.mass[node]
        if tree.enter[node] > 0:
            order[tree.leave[node]] = node
    faults, count = 0, 0
    for time in range(2 * (n + m)):
        node = order[count] = order[time]
        count += node >= 0
    for arc in range(count):
        node = order[arc]
        source, target = max(node, int64(tree.parent[node])), min(node, int64(tree.parent[node]))
        amount = tree.flow[node] = int64(uint64(tree.flow[node] + unit // 2) // uint64(unit))
        left[source] -= amount
        left[target] -= amount
        faults += int(
            amount < 0 or s.costs[(source - width) * width + target] + price[target] != price[source]
        )
    for j in range(m):
        faults += left[j] != 0
    for i in range(n):
        faults += left[width + i] != 0 or _least(s.costs, price, i, width) < price[width + i]
    return faults == 0 and count == n + m - 1


@_part
def _report(n: int, m: int, total: int, scale: float, tree: Tree, s: Scratch, plans: Any, t: int) -> None:
    width, xs, shifts, cost = _padded(m), s.coordinates, plans.shifts[t], 0.0
    for arc in range(n + m - 1):
        node = s.order[arc]
        source, target = max(node, int64(tree.parent[node])), min(node, int64(tree.parent[node]))
        mass, share, square = tree.flow[node] / total, tree.flow[node] / s.mass[source], 0.0
        plans.rows[t, arc], plans.columns[t, arc], plans.mass[t, arc] = s.point[source], s.point[target], mass
        for marker in range(len(xs)):
            step = xs[marker, target] - xs[marker, source]
            square += step * step
            if marker < shifts.shape[1]:
                shifts[s.point[source], marker] += share * step
        cost += mass * square
    plans.cost[t] = cost
    for node in range(width, width + n):
        plans.prices[t, s.point[node]] = tree.price[node] / scale
