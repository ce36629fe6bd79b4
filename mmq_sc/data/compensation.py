"""Undo the spillover between fluorescence channels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..core.unmix import unmix
from .messages import listed, warn
from .source import Source
from .step import Operation, Step

if TYPE_CHECKING:
    from .samples import Samples

_WAY_OUT = "Pass a matrix as compensate=, or compensate=False to take the values as they are"
_WORST_CONDITION = 1e7  # beyond this, nothing is left of a float32


class ChannelSource(Source):
    """A source that may know its detectors, and their spillover."""

    channels: tuple[str, ...] | None = None
    """The detector behind each marker, if the values are from a cytometer."""
    spillover: str | None = None
    """The file's own matrix, as the FCS keyword spells it."""
    processed: bool = False
    """Whether the file is marked as compensated or transformed."""


@dataclass(frozen=True)
class Compensate(Step):
    """Compensate with one matrix, or, without one, with each file's own.

    ``matrix[i][j]`` is the share of the signal of ``channels[i]`` that is seen in ``channels[j]``.
    """

    name: ClassVar[str] = "compensate"

    channels: list[str] | None = None
    matrix: list[list[float]] | None = None

    def __str__(self) -> str:
        return f"compensate ({'each file by its own' if self.matrix is None else 'by the given'} matrix)"

    def fitted(self, samples: Samples) -> Step:
        bare = [
            name
            for name, source in samples.sources.items()
            if not self.unmixing(source)[0] and not _detectors(source).processed
        ]
        if bare and self.matrix is None:
            warn(
                f"Sample {listed(bare)} has no spillover matrix, and is not compensated as the others are; "
                "to use one matrix for all, pass it to mmq.io.read_samples as compensate="
            )
        return self

    def inputs(self, source: Source, markers: Sequence[str]) -> Sequence[str]:
        mixed = self.unmixing(source)[0]
        return () if set(mixed).isdisjoint(markers) else mixed

    def bind(self, sample: str, source: Source, markers: Sequence[str]) -> Operation:
        mixed, inverse = self.unmixing(source)
        if set(mixed).isdisjoint(markers):
            return np.asarray
        return partial(unmix, np.array([markers.index(marker) for marker in mixed], np.intp), inverse)

    def unmixing(self, source: Source) -> tuple[list[str], NDArray[np.float64]]:
        """Give the markers that spill into each other, if any, and the inverse of their matrix."""
        known = _detectors(source)
        where = source.path or "a sample"
        try:
            if self.channels is not None:
                if known.processed:
                    raise ValueError("the file is marked as compensated or transformed already")
                names, inverse = _invert(self.channels, np.array(self.matrix))
            elif known.spillover is None or known.processed:
                return [], np.empty((0, 0))
            else:
                names, inverse = _own_inverse(known.spillover)
            return _find(names, known.channels or source.markers, source.markers), inverse
        except ValueError as error:
            raise ValueError(f"Cannot compensate {where}: {error}. {_WAY_OUT}") from None


def _detectors(source: Source) -> ChannelSource | type[ChannelSource]:
    """Give what a source knows of its detectors; for other sources, the defaults."""
    return source if isinstance(source, ChannelSource) else ChannelSource


@lru_cache(maxsize=16)
def _own_inverse(keyword: str) -> tuple[list[str], NDArray[np.float64]]:
    count, *parts = (part.strip() for part in keyword.rstrip(", ").split(","))
    try:
        n = int(count)
        numbers = np.array(parts[n:], np.float64)
        # Some instruments list the channels and leave out the numbers when nothing was set.
        matrix = np.eye(len(parts)) if len(parts) == n else numbers.reshape(n, n)
    except ValueError:
        raise ValueError("its spillover keyword is not a count, names and a square of numbers") from None
    return _invert(parts[:n], matrix)


def _invert(names: Sequence[str], matrix: NDArray[np.float64]) -> tuple[list[str], NDArray[np.float64]]:
    """Invert the part of a matrix that differs from the identity."""
    differs = matrix != np.eye(len(matrix))
    used = np.flatnonzero(differs.any(axis=0) | differs.any(axis=1))
    matrix = matrix[np.ix_(used, used)]
    if len(used) and not (np.isfinite(matrix).all() and np.linalg.cond(matrix) < _WORST_CONDITION):
        raise ValueError("the spillover matrix cannot be inverted")
    return [names[i] for i in used.tolist()], np.asarray(np.linalg.inv(matrix), np.float64)


def _find(names: Sequence[str], channels: Sequence[str], markers: Sequence[str]) -> list[str]:
    """Find the marker for each name in a matrix: a channel, a marker, or a channel's number."""
    known = {str(number): marker for number, marker in enumerate(markers, 1)}
    known |= {marker: marker for marker in markers}
    # FlowJo writes a slash in a name as an underscore.
    known |= {channel.replace("/", "_"): marker for channel, marker in zip(channels, markers, strict=True)}
    known |= zip(channels, markers, strict=True)
    known = {name.casefold(): marker for name, marker in known.items()} | known
    names = [name if name in known or name.casefold() not in known else name.casefold() for name in names]
    if absent := [name for name in names if name not in known]:
        raise ValueError(
            f"the spillover matrix names {listed(absent)}, and the channels are {listed(channels)}"
        )
    found = [known[name] for name in names]
    if len(set(found)) < len(found):
        raise ValueError("the spillover matrix names a channel twice")
    return found
