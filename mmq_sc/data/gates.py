"""The steps that drop cells."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..core.polygon import in_polygon
from .source import Source, Values
from .step import Operation, Step

if TYPE_CHECKING:
    from .samples import Samples


@dataclass(frozen=True)
class Gate(Step):
    """Keep the cells that are within all the ranges and in the polygon, or all the others."""

    name = "gate"
    drops_cells = True
    label: str
    ranges: dict[str, list[float | None]]
    axes: list[str]
    polygon: list[list[float]]
    invert: bool

    def inputs(self, source: Source, markers: Sequence[str]) -> Sequence[str]:
        return [*self.ranges, *self.axes]

    def fitted(self, samples: Samples) -> Step:
        if any(isinstance(step, Gate) and step.label == self.label for step in samples.recipe):
            raise ValueError(f"The samples have already been through {self}; give a new gate its own name=")
        return self

    def bind(self, sample: str, source: Source, markers: Sequence[str]) -> Operation:
        return partial(self._keep, {marker: markers.index(marker) for marker in self.inputs(source, markers)})

    def __str__(self) -> str:
        return f"gate ({self.label})"

    def _keep(self, columns: dict[str, int], values: Values) -> NDArray[np.bool_]:
        inside = np.ones(len(values), bool)
        for marker, (low, high) in self.ranges.items():
            own = values[:, columns[marker]].astype(np.float64)
            if low is not None:
                inside &= own >= low
            if high is not None:
                inside &= own < high
        if self.polygon:
            x, y = (values[:, columns[marker]] for marker in self.axes)
            inside &= in_polygon(x, y, np.array(self.polygon))
        return ~inside if self.invert else inside


@dataclass(frozen=True)
class DropNonfinite(Step):
    """Keep the cells that have no NaN or Inf in some markers."""

    name = "drop_nonfinite"
    drops_cells = True
    markers: list[str]

    def inputs(self, source: Source, markers: Sequence[str]) -> Sequence[str]:
        return sorted(set(self.markers) & set(source.markers))

    def bind(self, sample: str, source: Source, markers: Sequence[str]) -> Operation:
        return partial(_finite, np.isin(markers, self.markers))

    def __str__(self) -> str:
        return "drop non-finite cells"


def _finite(checked: NDArray[np.bool_], values: Values) -> NDArray[np.bool_]:
    rows, columns = np.divmod(np.flatnonzero(~np.isfinite(values)), len(checked))
    kept = np.ones(len(values), bool)
    kept[rows[checked[columns]]] = False
    return kept
