"""The steps that put markers on another scale."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..core import transforms
from ..core.moments import mixed_moments, moments
from ..core.parallel import Workers
from .cells import Cells
from .messages import listed
from .source import Source
from .step import Operation, Step

if TYPE_CHECKING:
    from .samples import Samples

Statistics = dict[str, list[float]]
"""Each marker's mean and standard deviation."""


class OfLinearValues(Step):
    """A transform that makes sense only on intensities as they were measured."""

    def fitted(self, samples: Samples) -> Step:
        _refuse_repeat(self, samples.recipe)
        if marked := [name for name, source in samples.sources.items() if source.transformed]:
            raise ValueError(
                f"The file of sample {listed(marked)} is marked as already transformed, so {self.name} would "
                "transform it twice; leave this step out, or read the original files"
            )
        return self


@dataclass(frozen=True)
class Arcsinh(OfLinearValues):
    """The inverse hyperbolic sine of each marker over its cofactor."""

    name = "arcsinh"
    cofactors: dict[str, float]

    def bind(self, sample: str, source: Source, markers: Sequence[str]) -> Operation:
        return partial(transforms.arcsinh, cofactors=np.array([self.cofactors.get(m, 0.0) for m in markers]))

    def rescaled(self) -> Sequence[str]:
        return list(self.cofactors)

    def __str__(self) -> str:
        return f"arcsinh (cofactor {_span(self.cofactors.values())})"


@dataclass(frozen=True)
class Logicle(OfLinearValues):
    """The logicle scale, with each marker's T, W, M and A."""

    name = "logicle"
    parameters: dict[str, list[float]]

    def bind(self, sample: str, source: Source, markers: Sequence[str]) -> Operation:
        own = {column: tuple(self.parameters[m]) for column, m in enumerate(markers) if m in self.parameters}
        return partial(transforms.logicle, parameters=own)

    def rescaled(self) -> Sequence[str]:
        return list(self.parameters)

    def __str__(self) -> str:
        columns = zip("twma", zip(*self.parameters.values(), strict=True), strict=True)
        return f"logicle ({', '.join(f'{letter} {_span(values)}' for letter, values in columns)})"


@dataclass(frozen=True)
class Scale(Step):
    """Zero mean and unit variance: over the cohort that it was first fitted on, or in each sample."""

    name = "scale"
    markers: list[str]
    per_sample: bool
    overall: Statistics | None = None
    by_sample: dict[str, Statistics] = field(default_factory=dict, compare=False, repr=False)

    def fitted(self, samples: Samples) -> Step:
        _refuse_repeat(self, [step for step in samples.recipe if isinstance(step, Scale)])
        if self.overall is not None:
            return self
        readers = [
            samples.cells(name, [marker for marker in self.markers if marker in source.markers])
            for name, source in samples.sources.items()
        ]
        with Workers() as workers:
            found = list(workers.map(self._moments, readers, label="Scaling"))
        if self.per_sample:
            by_sample = {name: self._statistics(*own) for name, own in zip(samples, found, strict=True)}
            return replace(self, by_sample=by_sample)
        return replace(self, overall=self._statistics(*mixed_moments(*np.stack(found, axis=1))))

    def bind(self, sample: str, source: Source, markers: Sequence[str]) -> Operation:
        statistics = self.by_sample[sample] if self.overall is None else self.overall
        centers, spreads = np.reshape([statistics.get(m, (0.0, 1.0)) for m in markers], (-1, 2)).T.copy()
        return partial(transforms.standardize, centers=centers, spreads=spreads)

    def rescaled(self) -> Sequence[str]:
        return self.markers

    def __str__(self) -> str:
        return "scale (per sample)" if self.per_sample else "scale (over the cohort)"

    def _moments(self, cells: Cells) -> np.ndarray:
        # A marker that the sample lacks is an error only where it is used.
        found, own = np.full((2, len(self.markers)), np.nan), set(cells.markers)
        found[:, [marker in own for marker in self.markers]] = moments(cells.chunks(), len(own))
        return found

    def _statistics(self, means: np.ndarray, variances: np.ndarray) -> Statistics:
        pairs = np.column_stack([np.nan_to_num(means), np.sqrt(np.where(variances > 0, variances, 1))])
        return dict(zip(self.markers, pairs.tolist(), strict=True))


def _refuse_repeat(step: Step, earlier_steps: Iterable[Step]) -> None:
    for earlier in earlier_steps:
        if again := sorted(set(earlier.rescaled()) & set(step.rescaled())):
            raise ValueError(
                f"Marker {listed(again)} has already been through {earlier}, so {step.name} would "
                "transform it twice; start again from the samples as they were read, or name other markers "
                "with markers=[...]"
            )


def _span(values: Iterable[float]) -> str:
    low, *others = sorted(set(values))
    return f"{low:g} to {others[-1]:g}" if others else f"{low:g}"
