"""Label cells with their atoms."""

from functools import partial
from typing import Any

import numpy as np
from anndata import AnnData

from ..core.parallel import Workers
from ..data import schema
from ..data.convert import AnnDataSource, Selection
from ..data.label_columns import set_labels
from ..data.labels import Labeller
from ..data.replay import like_cohort
from ..data.results import editable
from ..data.samples import Samples


def assign(
    samples: Any,
    cohort: AnnData,
    *,
    sample_key: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    n_jobs: int | None = None,
) -> Samples:
    """Label each cell with its atom, its population and its distance to the atom.

    Sets ``obs["atom"]``, ``obs["atom_distance"]`` (Euclidean, not squared) and, if the atoms have been
    named, ``obs["population"]``. AnnData are labelled in place; cells that a gate drops get no label.
    :class:`~mmq_sc.Samples` label each sample when it is read, as ``samples["p1"]``. A ``population``
    column of your own, such as manual gates, is kept as ``population_original``.

    Parameters
    ----------
    samples
        The cells, in any form. The cohort's steps are applied unless they already carry them.
    cohort
        The result of :func:`~mmq_sc.tl.quantize`.
    sample_key, layer, use_rep
        As in :func:`~mmq_sc.tl.quantize`; by default what the cohort was made with.
    n_jobs
        The number of threads; by default all usable cores.

    Returns
    -------
    The labelled samples, for inputs such as arrays that have no ``obs`` to write to.
    """
    labeller = Labeller.of(schema.read(cohort))
    prepared = like_cohort(samples, labeller.model, Selection(sample_key, layer, use_rep))
    held = {
        name: source
        for name, source in prepared.sources.items()
        if isinstance(source, AnnDataSource) and isinstance(source.adata, AnnData)
    }
    if any(source.adata.is_view and source.adata.isbacked for source in held.values()):
        raise ValueError(
            "A view of a backed AnnData cannot take labels; label the whole, or the view's to_memory()"
        )
    readers = [prepared.cells(name, labeller.model.markers) for name in prepared]
    with Workers(n_jobs) as workers:
        readers = [cells for cells in readers if cells.name in held]
        found = workers.map(labeller.search, readers, label="Labelling cells")
        targets: dict[int, tuple[AnnData, np.ndarray, np.ndarray]] = {}
        for cells, (atoms, distances) in zip(readers, found, strict=True):
            adata, rows = held[cells.name].adata, held[cells.name].rows
            if id(adata) not in targets:
                targets[id(adata)] = adata, np.full(adata.n_obs, -1, np.int32), np.full(adata.n_obs, np.nan)
            targets[id(adata)][1][rows], targets[id(adata)][2][rows] = atoms, distances
    for adata, atoms, distances in targets.values():
        set_labels(editable(adata).obs, labeller.table(atoms, distances))

    for labelled in (prepared, samples):
        if isinstance(labelled, Samples):
            labelled.labeller = partial(labeller.rows_of, prepared)
    return prepared
