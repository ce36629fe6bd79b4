"""Pick 32-bit values out of packed records, in either byte order."""

import numpy as np
from numpy.typing import NDArray

from .jit import kernel


@kernel
def unpack_words(
    raw: NDArray[np.uint8],
    starts: NDArray[np.intp],
    offsets: NDArray[np.intp],
    big_endian: bool,
    out: NDArray[np.uint32],
) -> None:
    """Set ``out[i, j]`` to the word at byte ``starts[i] + offsets[j]``, which need not be aligned."""
    # Unsigned positions spare the test for negative indices, so that the four loads become one.
    one, two, three = np.uintp(1), np.uintp(2), np.uintp(3)
    for i in range(len(starts)):
        start = starts[i]
        for j in range(len(offsets)):
            at = np.uintp(start + offsets[j])
            a, b = np.uint32(raw[at]), np.uint32(raw[at + one])
            c, d = np.uint32(raw[at + two]), np.uint32(raw[at + three])
            word = np.uint32(a | b << 8 | c << 16 | d << 24)
            if big_endian:
                word = np.uint32(word << 24 | (word & 0xFF00) << 8 | (word >> 8) & 0xFF00 | word >> 24)
            out[i, j] = word
