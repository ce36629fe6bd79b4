"""Labels for single cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.nearest import nearest
from ..core.search import Search
from . import schema
from .cells import Cells
from .samples import Samples


@dataclass(frozen=True)
class Labeller:
    """A cohort's atoms and their names, as they were when it was made."""

    model: schema.Model
    populations: pd.Categorical | None

    @classmethod
    def of(cls, cohort: schema.Cohort) -> Self:
        cohort.require_shared("Labelling cells")
        cohort.model.require_whole("label cells with")
        return cls(
            cohort.model, cohort.units("population") if schema.POPULATION in cohort.adata.var else None
        )

    def search(self, cells: Cells) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Give the atom and the distance of each row of a source; -1 and NaN where the recipe drops it."""
        atoms, squares = np.full(cells.source.n_cells, -1, np.int32), np.full(cells.source.n_cells, np.nan)
        start, search = 0, Search(self.model.atoms)
        for chunk, kept in cells.masked_chunks():
            stop = start + len(chunk if kept is None else kept)
            rows = slice(start, stop) if kept is None else start + np.flatnonzero(kept)
            atoms[rows], squares[rows] = nearest(chunk, search)
            cells.require_finite(squares[rows])
            start = stop
        return atoms, np.sqrt(squares, out=squares)

    def table(self, atoms: NDArray[np.int32], distances: NDArray[np.float64]) -> pd.DataFrame:
        """Name the result of :meth:`search`."""
        columns = {schema.CELL_ATOM: pd.Categorical.from_codes(atoms, pd.Index(self.model.atom_names))}
        if self.populations is not None:
            columns[schema.POPULATION] = self.populations.take(atoms, allow_fill=True)
        return pd.DataFrame(columns).assign(**{schema.CELL_DISTANCE: distances})

    def rows_of(self, samples: Samples, name: str) -> pd.DataFrame:
        """Label every row of one sample's source. The samples carry the cohort's recipe."""
        return self.table(*self.search(samples.cells(name, self.model.markers)))
