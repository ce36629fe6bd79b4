"""Read one sample's cells through its recipe."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.draw import spread_rows
from ..core.seeds import named_seed
from .matrix import ArraySource
from .messages import UnknownName, closest, listed
from .source import Index, Source, Values, pick_rows
from .step import Step


class Cells:
    """One sample on chosen markers, with the recipe applied as it is read. This is what workers are sent."""

    def __init__(self, name: str, source: Source, steps: Sequence[Step], markers: Sequence[str]) -> None:
        needed = tuple(markers)
        for step in reversed(steps):
            needed = tuple(dict.fromkeys((*needed, *step.inputs(source, needed))))
        self.name, self.source, self.markers = name, source, markers
        self.drops_cells = any(step.drops_cells for step in steps)
        self.costly = bool(steps) or source.path is not None
        self._columns = find_columns(name, source, needed)
        self._operations = [(step.bind(name, source, needed), step.drops_cells) for step in steps]

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[Values]:
        """Yield the cells that the recipe keeps among the source's rows ``start:stop``."""
        return (values for values, _ in self.masked_chunks(start, stop))

    def masked_chunks(
        self, start: int = 0, stop: int | None = None
    ) -> Iterator[tuple[Values, NDArray[np.bool_] | None]]:
        """Yield the kept cells of each chunk, and a mask over its rows (``None`` if no step drops any)."""
        stop = self.source.n_cells if stop is None else stop
        return map(self._prepare, self.source.chunks(self._columns, start, stop))

    def take(self, rows: Index) -> Values:
        """Read some ascending rows, counted among the kept cells."""
        if self.drops_cells:
            return pick_rows(self.chunks(), rows)
        return self._prepare(self.source.take(self._columns, rows))[0]

    def draw(self, n_cells: int, size: int, seed: int) -> Values:
        """Read at most ``size`` of the ``n_cells`` kept cells, chosen by the seed and the sample's id."""
        if size >= n_cells:
            return self.read()
        return self.take(spread_rows(n_cells, size, named_seed(seed, self.name) % 2**63))

    def require_finite(self, values: NDArray[Any]) -> None:
        """If values that came from these cells hold NaN or Inf, say which markers are at fault."""
        if np.isfinite(values).all():
            return
        counts = sum((~np.isfinite(chunk)).sum(axis=0) for chunk in self.chunks())
        faults = [
            f"{marker!r} ({n:,})" for marker, n in zip(self.markers, np.atleast_1d(counts), strict=True) if n
        ]
        if not faults:
            raise ValueError(f"Sample {self.name!r} has values too large to square; transform or gate them")
        raise ValueError(
            f"Sample {self.name!r} has cells that are NaN or Inf in marker {', '.join(faults[:8])}; drop "
            "those cells with mmq.pp.drop_nonfinite(samples), or leave the marker out"
        )

    def read(self) -> Values:
        """Read every kept cell into a new array."""
        return np.concatenate([np.empty((0, len(self.markers)), np.float32), *self.chunks()])

    def kept(self) -> NDArray[np.bool_]:
        """Mark the source's rows that the recipe keeps."""
        if not self.drops_cells:
            return np.ones(self.source.n_cells, bool)
        return np.concatenate([np.empty(0, bool), *(mask for _, mask in self.masked_chunks())])

    def count(self) -> int:
        """Count the cells that the recipe keeps."""
        return sum(map(len, self.chunks())) if self.drops_cells else self.source.n_cells

    def _prepare(self, values: Values) -> tuple[Values, NDArray[np.bool_] | None]:
        kept = np.ones(len(values), bool) if self.drops_cells else None
        for operation, drops_cells in self._operations:
            result = operation(values)
            if drops_cells and kept is not None:
                kept[kept.copy()] = result
                result = values.compress(result, axis=0)
            values = result
        return np.ascontiguousarray(values[:, : len(self.markers)]), kept

    def __getstate__(self) -> dict[str, Any]:
        if self.source.path is not None:
            return self.__dict__
        # A sample in memory may be a few rows of a huge object, which must not travel with it.
        values = np.concatenate(list(self.source.chunks(self._columns, 0, self.source.n_cells)))
        own = ArraySource(values, tuple(self.source.markers[column] for column in self._columns))
        return self.__dict__ | {"source": own, "_columns": np.arange(len(self._columns))}


def find_columns(name: str, source: Source, markers: Sequence[str]) -> Index:
    """Locate markers among a sample's columns, by name."""
    columns, missing, repeated = _locate(source.markers, tuple(markers))
    if missing:
        match = closest(missing[0], set(source.markers) - set(markers))
        hint = f"it has {match!r}" if match else f"it has {listed(source.markers)}"
        raise UnknownName(
            f"Sample {name!r} lacks marker {listed(missing)} ({hint}); give it one name in every sample "
            "(for files, one antigen in the panel), or choose the shared ones with markers=[...]"
        )
    if repeated:
        raise ValueError(f"Sample {name!r} has several markers named {listed(repeated)}; rename all but one")
    return columns


@lru_cache(maxsize=64)
def _locate(have: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[Index, list[str], list[str]]:
    last = {marker: column for column, marker in enumerate(have)}
    missing = [marker for marker in wanted if marker not in last]
    repeated = [marker for marker in wanted if len(last) < len(have) and have.count(marker) > 1]
    return np.array([last.get(marker, -1) for marker in wanted], np.intp), missing, repeated
