"""The inner loops of the nearest-atom search, written on LLVM's vector types.

They work on a tile of cells that is transposed, so that each vector lane is a cell. Python loops here
unroll the code; ``for_range`` loops run in it. Rows are read in whole vectors, so up to ``LANES``
values past a tile's last row must be readable.
"""

import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core.cgutils import alloca_once_value, for_range, for_range_slice, get_or_insert_function
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from .pointers import emit_prefetch


def _tile_shape() -> tuple[int, int]:
    """Choose lanes and vectors so that a block of running scores fills the registers without spilling."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    if "+avx512f" in features:
        return 16, 4
    return (8, 3) if platform.machine().lower() in ("x86_64", "amd64") else (4, 4)


LANES, _VECTORS = _tile_shape()
TILE = LANES * _VECTORS
"""Cells that are searched together."""
BLOCK = 4
"""Atoms that are scored together."""
WIDE_LANES = LANES // 2
"""Lanes of float64."""

_F32, _F64, _I32, _I64 = ir.FloatType(), ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_INFINITY_BITS = 0x7F800000


class _Vectors:
    """An IR builder's shorthand for vectors of one length."""

    def __init__(self, builder: ir.IRBuilder, lanes: int) -> None:
        self.builder, self.lanes = builder, lanes

    def at(self, pointer: Any, *terms: Any) -> Any:
        """Advance a pointer by a sum of offsets; a pair is a product."""
        for term in terms:
            factors = [
                _I64(f) if isinstance(f, int) else f for f in (term if isinstance(term, tuple) else (term, 1))
            ]
            pointer = self.builder.gep(pointer, [self.builder.mul(*factors)])
        return pointer

    def load(self, pointer: Any, *terms: Any) -> Any:
        return self.builder.load(self.vector_at(pointer, *terms), align=4)

    def store(self, value: Any, pointer: Any, *terms: Any) -> None:
        self.builder.store(value, self.vector_at(pointer, *terms), align=4)

    def splat(self, scalar: Any) -> Any:
        empty = ir.VectorType(scalar.type, self.lanes)(ir.Undefined)
        return self.shuffle(self.builder.insert_element(empty, scalar, _I32(0)), empty, [0] * self.lanes)

    def shuffle(self, first: Any, second: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(_I32, len(lanes))(lanes))

    def bits_as(self, element: Any, value: Any) -> Any:
        return self.builder.bitcast(value, ir.VectorType(element, self.lanes))

    def to(self, element: Any, value: Any) -> Any:
        """Convert between float32 and float64."""
        convert = self.builder.fpext if element == _F64 else self.builder.fptrunc
        return value if value.type.element == element else convert(value, ir.VectorType(element, self.lanes))

    def call(self, name: str, *values: Any) -> Any:
        kind = values[0].type
        name = f"llvm.{name}.v{self.lanes}{'f32' if kind.element == _F32 else 'i32'}"
        function = get_or_insert_function(
            self.builder.module, ir.FunctionType(kind, [kind] * len(values)), name
        )
        return self.builder.call(function, values)

    def transpose(self, rows: list[Any]) -> list[Any]:
        """Transpose a square by interleaving its two halves, once for each bit of the size."""
        half = self.lanes // 2
        low = [lane + side for lane in range(half) for side in (0, self.lanes)]
        for _ in range(self.lanes.bit_length() - 1):
            rows = [
                self.shuffle(rows[row], rows[row + half], [lane + shift for lane in low])
                for row in range(half)
                for shift in (0, half)
            ]
        return rows

    def vector_at(self, pointer: Any, *terms: Any) -> Any:
        vector = ir.VectorType(pointer.type.pointee, self.lanes)
        return self.builder.bitcast(self.at(pointer, *terms), vector.as_pointer())


def _procedure(emit: Callable[..., None], *kinds: Any) -> tuple[Any, Callable[..., None]]:
    """Give an intrinsic's signature and generator; ``emit`` receives arrays as pointers to their data."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arguments = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(kinds, values, strict=True)
        ]
        emit(builder, *arguments)

    return types.void(*kinds), generate


def _marker_values(v: _Vectors, tile: Any, marker: Any) -> list[Any]:
    return [v.load(tile, (marker, TILE), vector * LANES) for vector in range(_VECTORS)]


def _add_products(v: _Vectors, totals: list[Any], xs: list[Any], ys: list[Any]) -> None:
    for total, x, y in zip(totals, xs, ys, strict=True):
        v.builder.store(v.call("fmuladd", x, y, v.builder.load(total)), total)


@intrinsic
def load_tile(typing: Any, cells: Any, addresses: Any, n_markers: Any, centre: Any, tile: Any) -> Any:
    """Centre the rows at ``TILE`` addresses, which are like those of ``cells``, and transpose them.

    ``tile`` gets a row for each marker and then one of squared norms; it needs ``LANES`` rows to spare.
    """

    def emit(b: Any, cells: Any, addresses: Any, n_markers: Any, centre: Any, tile: Any) -> None:
        v = _Vectors(b, LANES)
        with for_range_slice(b, _I64(0), n_markers, _I64(LANES)) as (marker, _):
            origin = v.to(cells.type.pointee, v.load(centre, marker))
            with for_range_slice(b, _I64(0), _I64(TILE), _I64(LANES)) as (cell, _):
                rows = [b.inttoptr(b.load(v.at(addresses, cell, row)), cells.type) for row in range(LANES)]
                square = [v.to(_F32, b.fsub(v.load(row, marker), origin)) for row in rows]
                for offset, column in enumerate(v.transpose(square)):
                    v.store(column, tile, (marker, TILE), offset * TILE, cell)
        norms = [alloca_once_value(b, v.splat(_F32(0))) for _ in range(_VECTORS)]
        with for_range(b, n_markers) as marker:
            xs = _marker_values(v, tile, marker.index)
            _add_products(v, norms, xs, xs)
        for vector, norm in enumerate(norms):
            v.store(b.load(norm), tile, (n_markers, TILE), vector * LANES)

    return _procedure(emit, cells, addresses, n_markers, centre, tile)


@intrinsic
def search_tile(
    typing: Any, tile: Any, n_markers: Any, packed: Any, n_blocks: Any, mask: Any, ahead: Any, step: Any
) -> Any:
    """Find each cell's nearest atom, and leave its key in the tile's row after the norms.

    ``packed`` is blocks by (1 + markers) by ``BLOCK``: ``|c|^2``, then ``-2c``. A key is the bits of a
    squared distance, which sort as an integer, with the atom's place under ``mask``; so integer minima keep
    the best two. It is negative if float32 cannot be sure which is nearer. Meanwhile later cells are
    fetched, from the address ``ahead`` on, ``step`` bytes at a time.
    """

    def emit(b: Any, tile: Any, n_markers: Any, packed: Any, n_blocks: Any, mask: Any, *fetch: Any) -> None:
        v, vectors, atoms = _Vectors(b, LANES), range(_VECTORS), range(BLOCK)
        mask, ahead, step = b.trunc(mask, _I32), alloca_once_value(b, fetch[0]), fetch[1]
        high = v.splat(b.not_(mask))

        # These live in the tile's spare rows; as locals, LLVM spills them inside the innermost loop.
        def spare(row: int, element: Any) -> list[Any]:
            first = b.bitcast(v.at(tile, (n_markers, TILE), row * TILE), element.as_pointer())
            return [v.vector_at(first, vector * LANES) for vector in vectors]

        norms, best, second = spare(0, _F32), spare(1, _I32), spare(2, _I32)
        for key in (*best, *second):
            b.store(v.splat(_I32(_INFINITY_BITS)), key)
        with for_range(b, n_blocks) as block:
            first_atom = b.mul(block.index, _I64(BLOCK))
            own = v.at(packed, (first_atom, n_markers), first_atom)
            starts = [v.splat(b.load(v.at(own, atom))) for atom in atoms]
            scores = [
                [alloca_once_value(b, b.fadd(start, b.load(norm))) for norm in norms] for start in starts
            ]
            with for_range(b, n_markers) as marker:
                xs = _marker_values(v, tile, marker.index)
                emit_prefetch(b, b.load(ahead))
                b.store(b.add(b.load(ahead), step), ahead)
                for atom in atoms:
                    factor = v.splat(b.load(v.at(own, (marker.index, BLOCK), BLOCK + atom)))
                    _add_products(v, scores[atom], xs, [factor] * _VECTORS)
            numbers = [v.splat(b.trunc(b.add(first_atom, _I64(atom)), _I32)) for atom in atoms]
            for vector in vectors:
                near, far = b.load(best[vector]), b.load(second[vector])
                for atom in atoms:
                    key = b.or_(b.and_(v.bits_as(_I32, b.load(scores[atom][vector])), high), numbers[atom])
                    near, far = v.call("smin", key, near), v.call("smin", v.call("smax", key, near), far)
                b.store(near, best[vector])
                b.store(far, second[vector])

        # A running score stays under |x|^2 + |c|^2 + |x - c|^2 <= 3 (|x|^2 + |x - c|^2), and is rounded by
        # 2^-24 of that for each marker and a few times more. Either score may be off.
        rounding = b.fmul(b.sitofp(b.add(n_markers, _I64(6)), _F32), _F32(3 * 2.0**-23))
        truncation = b.fmul(b.sitofp(b.add(mask, _I32(2)), _F32), _F32(2.0**-23))
        per_norm, per_score = v.splat(rounding), v.splat(b.fadd(rounding, truncation))
        for vector in vectors:
            near, far = (v.bits_as(_F32, b.and_(b.load(key[vector]), high)) for key in (best, second))
            doubt = v.call("fmuladd", b.load(norms[vector]), per_norm, v.splat(_F32(1e-30)))
            doubt = v.call("fmuladd", near, per_score, doubt)
            in_range = b.fcmp_ordered("<", b.fadd(near, b.load(norms[vector])), v.splat(_F32(1e36)))
            sure = b.and_(in_range, b.fcmp_ordered(">", b.fsub(far, near), doubt))
            key = b.load(best[vector])
            b.store(b.select(sure, key, b.or_(key, v.splat(_I32(-(2**31))))), best[vector])

    return _procedure(emit, tile, n_markers, packed, n_blocks, mask, ahead, step)


@intrinsic
def add_cell(
    typing: Any, cells: Any, address: Any, weight: Any, sums: Any, offset: Any, n_groups: Any
) -> Any:
    """Add one cell's weighted residual, and its square, to its atom's sums.

    From ``offset`` on, ``sums`` has for each group of ``WIDE_LANES`` markers the atom, the sum and the sum
    of squares. Nothing is fused, so that every processor rounds alike.
    """

    def emit(b: Any, cells: Any, address: Any, weight: Any, sums: Any, offset: Any, n_groups: Any) -> None:
        v, row = _Vectors(b, WIDE_LANES), b.inttoptr(address, cells.type)
        with for_range(b, n_groups) as group:
            own = v.at(sums, offset, (group.index, 3 * WIDE_LANES))
            residual = b.fsub(v.to(_F64, v.load(row, (group.index, WIDE_LANES))), v.load(own))
            weighted = b.fmul(residual, v.splat(weight))
            for part, term in ((1, weighted), (2, b.fmul(weighted, residual))):
                v.store(b.fadd(v.load(own, part * WIDE_LANES), term), own, part * WIDE_LANES)

    return _procedure(emit, cells, address, weight, sums, offset, n_groups)
