"""What the sources that read files have in common."""

import copy
from pathlib import Path
from typing import Self

from ..data.compensation import ChannelSource
from ..data.step import Step


class FileSource(ChannelSource):
    """A sample in a file, of which only the header has been read."""

    path: Path
    classes: tuple[str, ...] | None = None
    """Each marker's class, if the file records it."""
    described: frozenset[int] = frozenset()
    """The columns that describe cells, and are no markers."""
    applied: tuple[Step, ...] = ()
    """The steps that the values have been through, if the file records them."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._stamp = self._current_stamp()

    def renamed(self, markers: tuple[str, ...]) -> Self:
        """Give the same source with other names for its columns."""
        result = copy.copy(self)
        result.markers = markers
        return result

    def check_unchanged(self) -> None:
        """Refuse to read a file by a header that it no longer has."""
        if self._current_stamp() != self._stamp:
            raise ValueError(f"{self.path} has changed since it was opened; call mmq.io.read_samples again")

    def _current_stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns
