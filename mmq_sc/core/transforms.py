"""The scales of cytometry, each column with its own parameters, on chunks of cells."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel
from .views import read_only

Array = NDArray[Any]
LogicleParameters = tuple[float, ...]
"""T, W, M and A, as GatingML 2.0 names them."""

_F = np.float32
# Minimax fits, highest power first: (asinh(x) - x) / x^3 in x^2 up to 1, and
# (log(1 + f) - f) / f^2 while 1 + f is within a factor sqrt(2) of 1.
_ASINH = tuple(
    map(
        _F,
        (
            -0.00119247624,
            0.00622990588,
            -0.0157319955,
            0.0279029612,
            -0.0441150602,
            0.0749449199,
            -0.16666469,
        ),
    )
)
_LOG = tuple(
    map(
        _F,
        (
            0.0873354945,
            -0.144418434,
            0.149793013,
            -0.1655234,
            0.199536124,
            -0.250024908,
            0.333342255,
            -0.49999982,
        ),
    )
)
_SQRT_HALF_BITS = int(_F(0.5**0.5).view(np.int32))
_LOG_TWO = _F(np.log(2))
_TILE_ROWS = 64
_KNOTS_PER_UNIT = 512
_LAST_KNOT = 32


def arcsinh(values: Array, cofactors: Array) -> Array:
    """Give ``asinh(values / cofactors)``. A column whose cofactor is 0 stays as it is."""
    if values.dtype != np.float32:
        result = values / np.where(cofactors > 0, cofactors, 1)
        return np.arcsinh(result, out=result, where=True if cofactors.all() else cofactors > 0)
    result = np.empty(values.shape, np.float32)
    if values.size:
        _arcsinh(read_only(values.ravel()), np.tile(cofactors.astype(np.float32), _TILE_ROWS), result.ravel())
    return result


@kernel(fastmath={"contract"})
def _arcsinh(values: Array, cofactors: Array, result: Array) -> None:
    """Work on the flat chunk, with no branch or library call, so that the loop fills the vector lanes."""
    for start in range(0, len(values), len(cofactors)):
        source, target = values[start : start + len(cofactors)], result[start : start + len(cofactors)]
        for i in range(len(source)):
            x = abs(source[i] / cofactors[i])
            square = x * x
            series = _ASINH[0]
            for coefficient in _ASINH[1:]:
                series = series * square + coefficient

            # log(x + sqrt(x^2 + 1)), of which half is taken first, against overflow.
            root = np.sqrt(square + _F(1))
            bits = _F(_F(0.5) * x + _F(0.5) * (root if x < _F(1e9) else x)).view(np.int32)
            exponent = np.int32(bits - _SQRT_HALF_BITS) >> 23
            f = np.int32(bits - (exponent << 23)).view(np.float32) - _F(1)
            log = _LOG[0]
            for coefficient in _LOG[1:]:
                log = log * f + coefficient
            log = _F(np.int32(exponent + 1)) * _LOG_TWO + (f * f * log + f)

            size = x * square * series + x if x < _F(1) else log
            plain = (cofactors[i] == 0) | (not x < _F(np.inf))
            target[i] = source[i] if plain else np.copysign(size, source[i])


def logicle(values: Array, parameters: dict[int, LogicleParameters]) -> Array:
    """Put some columns on the logicle scale.

    The scale has no closed form, and solving for each value is slow. Against an arcsinh it is nearly a
    straight line, so it is solved on a grid of those and interpolated, to within 1e-6.
    """
    cofactors = np.zeros(values.shape[1])
    for column, own in parameters.items():
        cofactors[column] = _logicle_table(*own)[0]
    result = arcsinh(values, cofactors)
    for column, own in parameters.items():
        _interpolate(result, column, _logicle_table(*own)[1])
    return result


@lru_cache(maxsize=256)
def _logicle_table(t: float, w: float, m: float, a: float) -> tuple[float, Array]:
    from flowutils.transforms import logicle as solve

    cofactor = t / 10 ** (m - w)
    knots = np.arange(_LAST_KNOT * _KNOTS_PER_UNIT + 1) / _KNOTS_PER_UNIT
    return cofactor, solve(cofactor * np.sinh(knots), None, t=t, w=w, m=m, a=a)


@kernel
def _interpolate(values: Array, column: int, table: Array) -> None:
    """Look a column up in place. The scale is symmetric about 0, and straight beyond the table."""
    for row in range(len(values)):
        value = values[row, column]
        if np.isfinite(value):
            place = abs(value) * np.float64(_KNOTS_PER_UNIT)
            knot = min(int(place), len(table) - 2)
            rise = table[knot] - table[0] + (place - knot) * (table[knot + 1] - table[knot])
            values[row, column] = table[0] + np.copysign(rise, value)


def standardize(values: Array, centers: Array, spreads: Array) -> Array:
    """Give ``(values - centers) / spreads``, worked out in float64 and kept in the values' own type."""
    result = np.empty(values.shape, values.dtype)
    _standardize(values, centers, 1 / spreads, result)
    return result


@kernel
def _standardize(values: Array, centers: Array, factors: Array, result: Array) -> None:
    for row in range(len(values)):
        for column in range(len(centers)):
            result[row, column] = (values[row, column] - centers[column]) * factors[column]
