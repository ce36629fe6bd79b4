"""How the error and the distances between samples change with the number of atoms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from ..core import lot
from ..core.draw import default_size
from ..core.local import estimate_kappa, local_supports
from ..core.parallel import Workers
from ..core.seeds import Seed, as_seed
from ..data import limits
from ..data.samples import as_list, as_samples
from ..data.schema import Floats, Rows
from ._fit import fit_draw
from ._inputs import check_scale, check_size, check_varying, choose_markers
from ._passes import Passes

_STABLE = 0.99
_MOST_COMPARED = 200


def scan_atoms(
    samples: Any,
    n_atoms: Sequence[int] = (16, 32, 64, 128, 256),
    *,
    sample_key: str | None = None,
    markers: Sequence[str] | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    allow_linear: bool = False,
    rng: Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
) -> pd.DataFrame:
    """Compare several numbers of atoms, with the one draw and one pass that a single one needs.

    Parameters
    ----------
    samples
        The cells, in any form.
    n_atoms
        The numbers to try.
    sample_key, markers, layer, use_rep, allow_linear, rng, n_jobs, client
        As in :func:`~mmq_sc.tl.quantize`.

    Returns
    -------
    A row for each number: the samples' mean ``error`` and ``local_error``; ``stability``, the rank
    correlation of the LOT distances between samples (at most 200 of them) with those at the largest number;
    and ``suggested``, true for the smallest number from which stability stays at 0.99 or more. That is
    enough to compare samples; a rare population may need more atoms, or ``n_rare``.
    """
    sizes = sorted({limits.check_count("n_atoms", size, most=limits.MAX_ATOMS) for size in as_list(n_atoms)})
    if len(sizes) < 2:
        raise ValueError("n_atoms must list at least two numbers to compare, as in n_atoms=(16, 64, 256)")
    samples, seed = as_samples(samples, sample_key, layer, use_rep), as_seed(rng)
    fitted, _ = choose_markers(samples, markers, None, allow_linear)
    check_size(len(samples), sum(sizes), len(fitted))
    with Workers(n_jobs, client) as workers:
        passes = Passes(samples, fitted, workers)
        points, weights = passes.draw(default_size(passes.n_cells, sizes[-1]), seed)
        if markers is None:
            check_varying(fitted, points, weights)
        check_scale(samples, fitted, points, allow_linear)
        supports = [fit_draw(passes, points, weights, size, seed) for size in sizes]
        summaries = passes.summarise(supports)
        by_id = np.argsort(passes.user_order)
        compared = by_id[:: -(-len(by_id) // _MOST_COMPARED)]
        distances = [_distances(*fit, compared, workers) for fit in zip(supports, summaries, strict=True)]

    stability = pd.DataFrame(np.column_stack(distances)).corr("spearman").to_numpy()[-1]
    unstable = np.flatnonzero(~(stability[:-1] >= _STABLE))
    columns = {
        "error": [rows.error[by_id].mean() for rows in summaries],
        "local_error": [rows.local_error[by_id].mean() for rows in summaries],
        "stability": stability,
        "suggested": np.arange(len(sizes)) == (unstable[-1] + 1 if len(unstable) else 0),
    }
    return pd.DataFrame(columns, pd.Index(sizes, name="n_atoms"))


def _distances(atoms: Floats, rows: Rows, compared: np.ndarray, workers: Workers) -> Floats:
    kappa, weights = estimate_kappa(rows.counts, rows.error, rows.local_error), rows.weights[compared]
    points = local_supports(atoms, rows.means[compared], rows.counts[compared], kappa)
    return pdist(lot.coordinates(atoms, weights.mean(axis=0), points, weights, workers))
