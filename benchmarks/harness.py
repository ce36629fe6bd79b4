"""Time our code and a peer side by side."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Row(NamedTuple):
    """One comparison. Without a peer, the row is a plain time."""

    work: str
    ours: float
    peer: str = ""
    theirs: float = float("nan")
    note: str = ""


def timed(function: Callable[[], Any], repeat: int = 3, budget: float = 8.0) -> tuple[float, Any]:
    """Give the best wall time of a few calls, and the last result. Slow calls are not repeated."""
    times = []
    while len(times) < repeat and sum(times) < budget:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result
