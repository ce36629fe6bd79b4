"""What the simulated cohorts share: cells of known population, and a mark that they are simulated."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from ..data.convert import Converted
from ..data.matrix import ArraySource
from ..data.panel import default_panel
from ..data.samples import Samples
from ..data.source import Source, Values


class SimulatedSource(ArraySource):
    """Cells in memory, each with the code of the population that it was drawn from."""

    def __init__(
        self, values: Values, markers: tuple[str, ...], labels: NDArray[Any], populations: tuple[str, ...]
    ) -> None:
        super().__init__(values, markers)
        self.labels, self.populations = labels, populations

    def obs(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"true_population": pd.Categorical.from_codes(self.labels, pd.Index(self.populations))}
        )


def simulated_samples(sources: Sequence[Source], **columns: Any) -> Samples:
    """Name and describe simulated samples."""
    names = [f"sim{number:03}" for number in range(1, len(sources) + 1)]
    metadata = pd.DataFrame(columns, index=names).assign(origin="simulated").astype({"origin": "category"})
    panel = default_panel(sources[0].markers)
    return Samples(Converted(dict(zip(names, sources, strict=True)), metadata, panel, ()))
