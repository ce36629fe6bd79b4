"""Single cells, for plots and exports."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.parallel import Workers
from ..core.seeds import Seed, as_seed
from ..data import schema
from ..data.convert import Selection
from ..data.labels import Labeller
from ..data.limits import check_count
from ..data.panel import named_markers
from ..data.replay import like_cohort
from ..data.samples import as_list, as_samples


def cells(
    samples: Any,
    sample: str | Sequence[str] | None = None,
    *,
    markers: Sequence[str] | None = None,
    n_cells: int | None = None,
    cohort: AnnData | None = None,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Read cells after the recipe: cells by markers, indexed by the id of each cell's sample.

    Parameters
    ----------
    samples
        The cells, in any form.
    sample
        One id or several; by default all.
    markers
        By default the ``type`` and ``state`` markers, or the cohort's.
    n_cells
        Draw at most this many cells from each sample, reading only those where the file allows it.
    cohort
        Put the cells on this cohort's scale, by applying the steps that they lack.
    sample_key, layer, use_rep
        As in :func:`~mmq_sc.tl.quantize`.
    rng
        The seed of the draw.
    """
    selection, seed = Selection(sample_key, layer, use_rep), as_seed(rng)
    n_cells = None if n_cells is None else check_count("n_cells", n_cells)
    model = None if cohort is None else schema.read(cohort).model
    chosen = as_samples(samples, *selection) if model is None else like_cohort(samples, model, selection)
    chosen = chosen if sample is None else chosen.subset(as_list(sample))
    if markers is None:
        markers = [*chosen.markers, *chosen.state_markers] if model is None else model.all_markers
    else:
        markers = named_markers(chosen.panel, markers)
    names = list(dict.fromkeys(markers))
    with Workers() as workers:
        counts = chosen.count(workers)

        def read(name: str) -> np.ndarray:
            return chosen.cells(name, names).draw(counts[name], n_cells or counts[name], seed)

        parts = list(workers.map(read, list(chosen), label="Reading cells", batch=-(-len(chosen) // 64)))
    owners = pd.Categorical.from_codes(
        np.repeat(np.arange(len(parts)), list(map(len, parts))), pd.Index(chosen)
    )
    return pd.DataFrame(np.concatenate(parts), pd.CategoricalIndex(owners, name="sample"), names)


def labels(samples: Any, cohort: AnnData, sample: str, *, sample_key: str | None = None) -> pd.DataFrame:
    """Give one sample's ``atom``, ``population`` (if named) and ``atom_distance``, a row per cell.

    The index is the cell's row in the sample's file or table; cells that a gate drops are absent.
    """
    labeller = Labeller.of(schema.read(cohort))
    table = labeller.rows_of(like_cohort(samples, labeller.model, Selection(sample_key)), sample)
    return table[table[schema.CELL_ATOM].notna()]
