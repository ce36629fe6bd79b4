"""How hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a serial loop that releases the GIL, once per install.

    Threads come from :mod:`mmq_sc.core.parallel`: numba's own abort or hang under Jupyter, Qt and Dask.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return compiled
