"""What the sources that read files have in common."""

import copy
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ..data.compensation import ChannelSource
from ..data.matrix import Rows
from ..data.panel import secondary_channels
from ..data.source import Index, Values, chunk_rows
from ..data.step import Step

_ROWS_AT_ONCE = 1 << 20


class FileSource(ChannelSource):
    """A sample in a file, of which only the header has been read."""

    path: Path
    classes: tuple[str, ...] | None = None
    """Each marker's class, if the file records it."""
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


class AnnotatedSource(FileSource):
    """The cells of a file that also describes them, and so may hold several samples."""

    _rows: Rows | None = None

    @abstractmethod
    def annotations(self) -> pd.DataFrame:
        """Read what describes the cells of the whole file."""

    @abstractmethod
    def _read(self, columns: Index, rows: Index) -> Iterator[Values]:
        """Yield some ascending rows of the file, in pieces of bounded size."""

    def part(self, rows: Rows | None) -> Self:
        """Give one of the samples in the file."""
        if rows is None:
            return self
        result = copy.copy(self)
        result._rows = rows
        result.n_cells = int(rows.stop - rows.start) if isinstance(rows, slice) else len(rows)
        return result

    def obs(self) -> pd.DataFrame:
        return self.annotations().iloc[slice(None) if self._rows is None else self._rows]

    def chunks(self, columns: Index, start: int, stop: int) -> Iterator[Values]:
        step = chunk_rows(len(columns))
        for first in range(start, stop, _ROWS_AT_ONCE):
            for piece in self._pieces(columns, np.arange(first, min(first + _ROWS_AT_ONCE, stop))):
                yield from (piece[at : at + step] for at in range(0, len(piece), step))

    def take(self, columns: Index, rows: Index) -> Values:
        return np.concatenate([np.empty((0, len(columns)), np.float32), *self._pieces(columns, rows)])

    def _pieces(self, columns: Index, rows: Index) -> Iterator[Values]:
        self.check_unchanged()
        if self._rows is not None:
            rows = rows + self._rows.start if isinstance(self._rows, slice) else self._rows[rows]
        return self._read(columns, rows) if len(columns) else iter([np.empty((len(rows), 0), np.float32)])


def by_piece(rows: Index, starts: Sequence[int] | Index) -> Iterator[tuple[int, slice]]:
    """Share ascending rows among the pieces of a file that begin at these rows."""
    for piece, (first, last) in enumerate(pairwise([*np.searchsorted(rows, starts).tolist(), len(rows)])):
        if first < last:
            yield piece, slice(first, last)


def marker_names(channels: Sequence[str], labels: Sequence[str]) -> tuple[str, ...]:
    """Name each channel by its label, ``$PnS``, unless that is missing or names another channel too."""
    secondary = secondary_channels(tuple(channels))
    primary = {label for channel, label in zip(channels, labels, strict=True) if channel not in secondary}
    names = [
        channel
        if not label or channel.casefold() == "time" or (channel in secondary and label in primary)
        else label
        for channel, label in zip(channels, labels, strict=True)
    ]
    counts = Counter(names)
    return distinct([name if counts[name] == 1 else own for name, own in zip(names, channels, strict=True)])


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Add the channel's number to names that are repeated."""
    counts = Counter(names)
    return tuple(name if counts[name] == 1 else f"{name} (P{n})" for n, name in enumerate(names, 1))
