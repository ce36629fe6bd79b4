"""From samples to a cohort."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.draw import default_size
from ..core.local import error_limit, estimate_kappa
from ..core.parallel import Workers
from ..core.seeds import Seed, as_seed
from ..data import limits, recipe, schema
from ..data.messages import check_choice
from ..data.samples import as_samples
from ._fit import fit_draw, fit_pooled, fit_rare
from ._individual import summarise_each
from ._inputs import check_near, check_scale, check_size, check_varying, choose_markers, given_atoms
from ._passes import Passes

_CHECKED_CELLS = 5000


def quantize(
    samples: Any,
    n_atoms: int = 100,
    *,
    method: str = "subsampled",
    sample_key: str | None = None,
    markers: Sequence[str] | None = None,
    state_markers: Sequence[str] | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    n_cells: int | None = None,
    n_rare: int = 0,
    atoms: Any = None,
    allow_linear: bool = False,
    rng: Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
) -> AnnData:
    """Fit one set of atoms for all samples, and describe each sample by its weights on them.

    The atoms quantize the mean measure, in which every sample weighs the same whatever its size. Cells
    are streamed: a draw for the fit, then one pass that counts every cell.

    Parameters
    ----------
    samples
        :class:`~mmq_sc.Samples`, or anything that they can be made from.
    n_atoms
        The number of atoms. :func:`~mmq_sc.tl.scan_atoms` helps to choose it.
    method
        ``"subsampled"`` fits on a draw, and ``"pooled"`` goes on to fit on all cells. The others are
        baselines that give each sample its own support: ``"individual"`` (k-means), ``"random"`` (random
        cells, weighted by the cells nearest to them) and ``"empirical"`` (random cells of equal weight).
    sample_key
        For one AnnData or DataFrame, the column that says which sample each cell is from.
    markers
        The markers to fit; by default those of class ``type``.
    state_markers
        Markers that only get a mean in each atom; by default those of class ``state``.
    layer, use_rep
        Take the values from this layer, or from this entry of ``obsm``, instead of ``X``.
    n_cells
        The size of the draw. By default the mean sample size, capped at a million, but at least 1,000
        cells for each atom.
    n_rare
        Add this many atoms, fitted to the cells that the others fit worst. It costs one more pass.
    atoms
        Use this support, such as FlowSOM's codes, and fit nothing. A DataFrame names its markers.
    allow_linear
        Accept cytometer intensities that have not been transformed.
    rng
        The seed. It gives the same result for any `n_jobs`, `client` and order of the samples.
    n_jobs
        The number of threads; by default all usable cores.
    client
        A Dask client, whose workers then read the samples.

    Returns
    -------
    The cohort, samples by atoms. ``X`` and ``obsm["mmq_weights"]`` hold the weights, ``obsm["mmq_means"]``
    each sample's own means, ``obs`` the metadata, cell counts and errors, and ``uns["mmq"]`` the atoms and
    the recipe. With `n_rare`, ``var["rare"]`` marks the added atoms.
    """
    check_choice("method", method, schema.METHODS)
    n_atoms = limits.check_count("n_atoms", n_atoms, most=limits.MAX_ATOMS)
    n_rare = limits.check_count("n_rare", n_rare, 0, limits.MAX_ATOMS - n_atoms)
    n_cells = (
        None if n_cells is None else limits.check_count("n_cells", n_cells, n_atoms if atoms is None else 1)
    )
    shared, seed = method in schema.SHARED_METHODS, as_seed(rng)
    if not shared and (n_rare or atoms is not None):
        raise ValueError(f"atoms and n_rare need shared atoms, which method={method!r} does not have")

    samples = as_samples(samples, sample_key, layer, use_rep)
    if markers is None and isinstance(atoms, pd.DataFrame):
        markers = list(atoms.columns)
    fitted, state = choose_markers(samples, markers, state_markers, allow_linear)
    support = None if atoms is None else given_atoms(atoms, samples, fitted)
    n_atoms = n_atoms if support is None else len(support)
    check_size(len(samples), n_atoms + n_rare, len(fitted) + len(state))

    with Workers(n_jobs, client) as workers:
        counting = Passes(samples, fitted + state, workers)
        fitting = Passes(samples, fitted, workers) if state else counting
        size = n_cells or default_size(fitting.n_cells, n_atoms)
        fits = shared and (support is None or n_rare > 0)
        if fits:
            drawn = min(size, int(fitting.n_cells.sum()))
            limits.check_memory(16 * drawn * len(fitted), f"A draw of {drawn:,} cells", "lower n_cells")
        points, weights = fitting.draw(size if fits else _CHECKED_CELLS, seed)
        if markers is None:
            check_varying(fitted, points, weights)
        check_scale(samples, fitted, points, allow_linear)
        if support is not None:
            check_near(support, points)
        if not shared:
            support = np.empty((0, len(fitted)))
            rows = summarise_each(counting, method, n_atoms, len(fitted), n_cells, seed)
        else:
            if support is None:
                support = fit_draw(fitting, points, weights, n_atoms, seed)
                support = fit_pooled(fitting, support) if method == "pooled" else support
            if n_rare:
                support = np.vstack([support, fit_rare(fitting, points, support, n_rare, seed)])
            (rows,) = counting.summarise([support])

    params = {"method": method, "n_atoms": n_atoms, "n_rare": n_rare, "rng": seed, "given": atoms is not None}
    params["n_cells"] = len(points) if fits else n_cells
    model = schema.Model(
        atoms=support,
        atom_names=list(map(str, range(n_atoms + n_rare))),
        markers=fitted,
        state_markers=state,
        recipe=recipe.dump(samples.recipe),
        params=params | samples.selection._asdict(),
        kappa=estimate_kappa(rows.counts, rows.error, rows.local_error) if shared else 0.0,
        error_limit=error_limit(rows.error),
    )
    cohort = schema.build(model, rows, samples.metadata.reindex(list(samples)))
    if n_rare:
        cohort.var[schema.RARE] = np.arange(n_atoms + n_rare) >= n_atoms
    return cohort
