"""Read a few cells of a few samples, when they are first looked at."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import get
from ..core.nearest import nearest
from ..data import schema
from ..data.convert import Selection
from ..data.messages import listed
from ..data.replay import like_cohort
from ..data.samples import Samples
from ._circles import Array

MOST_SAMPLES = 16
_CELLS = 2**14


class Drawn(NamedTuple):
    """Cells on two markers, the position of each one's atom (or -1), and the number of their samples."""

    points: Array
    atoms: Array
    n_samples: int


class CellReader:
    """The cells behind a cohort."""

    def __init__(self, samples: Any, cohort: AnnData, sample_key: str | None) -> None:
        model = schema.read(cohort).model
        self.samples = like_cohort(samples, model, Selection(sample_key))
        if not any(name in self.samples for name in cohort.obs_names):
            raise ValueError(
                f"These samples ({listed(self.samples, 3)}) are none of the cohort's "
                f"({listed(cohort.obs_names, 3)}); pass those that it was made from"
            )
        self._read = lru_cache(256)(partial(_read, self.samples, model))

    def draw(self, names: Sequence[str], markers: Sequence[str]) -> Drawn:
        """Give equally many cells of each of a few of these samples, as far as they have them."""
        chosen = few([name for name in names if name in self.samples])
        # Few different sizes, so that most draws are in the cache.
        size = _CELLS >> max(len(chosen) - 1, 0).bit_length()
        parts = [self._read(name, tuple(markers), size) for name in chosen]
        points, atoms = zip((np.empty((0, 2)), np.empty(0, int)), *parts, strict=True)
        return Drawn(np.concatenate(points), np.concatenate(atoms), len(chosen))


def few(names: Sequence[str], most: int = MOST_SAMPLES) -> list[str]:
    """Choose samples by a hash of their ids: as if at random, yet alike for selections that are alike."""
    ids = np.array(names, object)
    return ids[np.argsort(pd.util.hash_array(ids))[:most]].tolist()


def _read(
    samples: Samples, model: schema.Model, name: str, markers: tuple[str, ...], size: int
) -> tuple[Array, Array]:
    table = get.cells(samples, name, markers=[*model.markers, *markers], n_cells=size)
    values = np.ascontiguousarray(table)
    # On a subset of the atoms, the nearest one is not a cell's own.
    whole = model.shared and not model.params.get("subset")
    atoms = nearest(values, model.atoms)[0] if whole else np.full(len(values), -1)
    return values[:, [table.columns.get_loc(marker) for marker in markers]], atoms
