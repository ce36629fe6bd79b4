"""Lend an array without letting it be changed."""

from typing import Any

from numpy.typing import NDArray


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Give a read-only view. A kernel that gets only these is compiled once, whatever the user's array."""
    view = array.view()
    view.flags.writeable = False
    return view
