"""What every preprocessing step looks like."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from .source import Source, Values

if TYPE_CHECKING:
    from .samples import Samples

Operation = Callable[[Values], NDArray[Any]]


class Step(ABC):
    """One entry of a recipe: a frozen dataclass whose compared fields are plain JSON values.

    A step treats each cell by itself, so it can be applied to any chunk or draw.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    name: ClassVar[str]
    drops_cells: ClassVar[bool] = False

    @abstractmethod
    def bind(self, sample: str, source: Source, markers: Sequence[str]) -> Operation:
        """Give a picklable function for one sample's chunks, whose columns are ``markers``.

        It returns new values, or a mask of the cells to keep if ``drops_cells``, and leaves its input alone.
        """

    @abstractmethod
    def __str__(self) -> str:
        """Describe the step in a few words."""

    def inputs(self, source: Source, markers: Sequence[str]) -> Sequence[str]:
        """Name any other markers that the step must see in order to produce these."""
        return ()

    def rescaled(self) -> Sequence[str]:
        """Name the markers that this step puts on another scale."""
        return ()

    def fitted(self, samples: Samples) -> Step:
        """Check the step against the samples that it is appended to, and learn what it needs from them."""
        return self

    def record(self) -> dict[str, Any]:
        """Give the step as it is stored in a cohort."""
        return {"step": self.name} | {f.name: getattr(self, f.name) for f in fields(self) if f.compare}
