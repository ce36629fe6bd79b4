"""Read the events of an FCS file in pieces."""

import copy
import mmap
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..core.unpack import unpack_words
from ..data import recipe
from ..data.panel import COMPENSATED
from ..data.source import Index, Values, chunk_rows
from ..data.step import Step
from ._fcs_keywords import Keywords, read_keywords
from ._fcs_layout import read_layout
from ._source import FileSource, by_piece, distinct, marker_names

NOT_INTENSITIES = "mmq_not_intensities"
"""Marks the files that we write from values that no cytometer gave."""
_SPILLOVER_KEYWORDS = ("$spillover", "spill", "$spill", "spillover")

# Mapping spares a copy, but mapped pages count as the process's memory: so map a little at a time.
_WINDOW_BYTES = 1 << 24
_SPARSE_BYTES = 1 << 14


class FcsSource(FileSource):
    """The first data set of an FCS or LMD file."""

    channels: tuple[str, ...]

    def __init__(self, path: Path, *, scale: bool = True) -> None:
        super().__init__(path)
        size = self._stamp[0]
        try:
            with self.path.open("rb") as file:
                keywords, spans = read_keywords(file, size)
            self.layout = read_layout(keywords, spans, size, scale=scale)
            self.applied = _applied_steps(keywords)
        except ValueError as error:
            raise ValueError(
                f"Cannot read {path}: {error}. Copy or export it again, or leave it out"
            ) from None
        self.n_cells = self.layout.n_events
        numbers = range(1, len(self.layout.fields) + 1)
        self.channels = distinct([keywords.get(f"$p{number}n", f"P{number}") for number in numbers])
        self.labels = tuple(keywords.get(f"$p{number}s", "") for number in numbers)
        self.markers = marker_names(self.channels, self.labels)
        # TRANSFORMATION=applied and APPLY COMPENSATION=TRUE are found on raw values too, and mean nothing.
        self.transformed = keywords.get("transformation", "").casefold() == "custom"
        self.intensities = not self.transformed and NOT_INTENSITIES not in keywords
        self.processed = self.transformed or bool(self.applied) or any(map(COMPENSATED.match, self.channels))
        self.spillover = next((keywords[key] for key in _SPILLOVER_KEYWORDS if key in keywords), None)
        # One type for the file, so that a marker's values do not depend on which others are read with it.
        wide = any(field.width == 8 for field in self.layout.fields)
        self._dtype = np.float64 if wide else np.float32

    def keywords(self) -> Keywords:
        """Read all the keywords again; they are too many to keep for every file."""
        self.check_unchanged()
        with self.path.open("rb") as file:
            return read_keywords(file, self._stamp[0])[0]

    def without_gain(self) -> Self:
        """Give the same source with its linear channels as they are stored."""
        result = copy.copy(self)
        fields = tuple(field if field.decades else field._replace(factor=1.0) for field in self.layout.fields)
        result.layout = self.layout._replace(fields=fields)
        return result

    def chunks(self, columns: Index, start: int, stop: int) -> Iterator[Values]:
        size = self.layout.event_bytes
        window = max(_WINDOW_BYTES // size, 1)
        step = min(chunk_rows(len(columns)), window)
        window -= window % step
        starts = np.arange(min(step, max(stop - start, 0))) * size
        for first in range(start, stop, window):
            raw = self._map(first, min(first + window, stop))
            for at in range(0, len(raw), step * size):
                part = raw[at : at + step * size]
                yield self._decode(part, starts[: len(part) // size], columns)

    def take(self, columns: Index, rows: Index) -> Values:
        size = self.layout.event_bytes
        values = np.empty((len(rows), len(columns)), self._dtype)
        for _, part in by_piece(rows, np.arange(0, self.n_cells, max(_WINDOW_BYTES // size, 1))):
            own = rows[part].astype(np.intp, copy=False)
            starts = (own - own[0]) * size
            self._decode(self._map(int(own[0]), int(own[-1]) + 1, starts), starts, columns, values[part])
        return values

    def _map(self, start: int, stop: int, only: Index | None = None) -> NDArray[np.uint8]:
        """Map some events for as long as the array lasts; ``only`` says which bytes begin a wanted one."""
        self.check_unchanged()
        first = self.layout.start + start * self.layout.event_bytes
        lead = first % mmap.ALLOCATIONGRANULARITY
        length = lead + (stop - start) * self.layout.event_bytes
        with self.path.open("rb", buffering=0) as file:
            mapped = mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=first - lead)
        if only is not None and length > _SPARSE_BYTES * len(only) and sys.platform != "win32":
            # Reading ahead would bring the whole file from the disk. Ask for just these pages, all at once.
            mapped.madvise(mmap.MADV_RANDOM)
            for at in (only + lead).tolist():
                into = at % mmap.PAGESIZE
                mapped.madvise(mmap.MADV_WILLNEED, at - into, into + self.layout.event_bytes)
        return np.frombuffer(mapped, np.uint8, offset=lead)

    def _decode(
        self, raw: NDArray[np.uint8], starts: Index, columns: Index, out: Values | None = None
    ) -> Values:
        """Read the events that begin at some bytes."""
        layout = self.layout
        fields = [layout.fields[column] for column in columns.tolist()]
        out = np.empty((len(starts), len(fields)), self._dtype) if out is None else out
        # Values that are not finite are reported later, with their sample and marker.
        with np.errstate(over="ignore", invalid="ignore"):
            if self._dtype == np.float32 and all(field.is_float for field in fields):
                offsets = np.array([field.offset for field in fields], np.intp)
                unpack_words(raw, starts, offsets, layout.big_endian, out.view(np.uint32))
                for column, field in enumerate(fields):
                    if field.factor != 1:
                        out[:, column] *= field.factor
            else:
                events = raw.reshape(-1, layout.event_bytes).take(starts // layout.event_bytes, axis=0)
                for column, field in enumerate(fields):
                    out[:, column] = field.linear(field.decode(events, layout.big_endian))
        return out


def _applied_steps(keywords: Keywords) -> tuple[Step, ...]:
    try:
        return recipe.load(keywords.get(recipe.RECIPE_KEY, "[]"))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(f"its keyword {recipe.RECIPE_KEY.upper()} is not a recipe of this version") from None
