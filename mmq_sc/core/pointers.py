"""Raw memory access for kernels, so that one compiled loop serves every array layout."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from .jit import kernel


@intrinsic
def read(typing: Any, like: Any, address: Any) -> Any:
    """Read the value at an address, as an element of the array ``like``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.inttoptr(values[1], context.get_data_type(like.dtype).as_pointer())
        return builder.load(pointer, align=1)

    return like.dtype(like, types.int64), generate


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start to bring an address into the cache. Any address is safe."""
    return types.void(types.int64), lambda context, builder, signature, values: emit_prefetch(
        builder, *values
    )


def emit_prefetch(builder: ir.IRBuilder, address: Any) -> None:
    """Write :func:`prefetch` into another intrinsic."""
    pointer, flag = builder.inttoptr(address, ir.IntType(8).as_pointer()), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, flag, flag, flag])
    function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, flag(0), flag(3), flag(1)])


@kernel
def cache_aligned(array: Any) -> Any:
    """Skip up to 64 bytes, so that no vector straddles two cache lines."""
    return array[-np.int64(array.ctypes.data) % 64 // array.itemsize :]


@kernel
def padded_tail(cells: Any, lanes: int) -> tuple[int, Any]:
    """Give the first row from which a vector would be read past the end, and a padded copy from there on."""
    n_cells, width = cells.shape
    first = max(n_cells - 1 - lanes // width, 0)
    tail = np.zeros((n_cells - first) * width + lanes, cells.dtype)
    for row in range(first, n_cells):
        for column in range(width):
            tail[(row - first) * width + column] = cells[row, column]
    return first, tail
